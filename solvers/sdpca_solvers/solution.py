"""What every solver reports, while it runs and when it ends, and what it leaves for a later solve."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from sdpca_solvers.display import html_summary, proof_facts
from sdpca_solvers.versioning import current_state, versioned_state

# Format 1 has no penalties, and takes the default.
_PICKLE_VERSION = 2

Certificate = Literal["factorised", "randomised", "estimated"]
CertificateChoice = Literal["auto", "factorised", "randomised"]


class Status(StrEnum):
    """Why a solver stopped. Only ``SOLVED`` says that the gap is within the tolerance."""

    SOLVED = auto()
    MAX_ITER = auto()
    TIME_LIMIT = auto()
    STALLED = auto()
    CANCELLED = auto()
    INFEASIBLE = auto()


def relative_gap(lower_bound: float, upper_bound: float) -> float:
    """``1 - lower_bound / upper_bound``: 0 when both are 0, and infinite with no feasible point.

    Penalties can make both bounds negative, and then their ratio is taken the other way up.
    """
    if lower_bound == -np.inf:
        return np.inf
    if upper_bound > 0:
        return 1.0 - lower_bound / upper_bound
    return 1.0 - upper_bound / lower_bound if lower_bound < 0 else 0.0


def bound_above(lower_bound: float, gap: float) -> float:
    """The upper bound that has this `relative_gap`."""
    return lower_bound / (1 - gap) if lower_bound > 0 else lower_bound * (1 - gap)


def bound_below(upper_bound: float, gap: float) -> float:
    """The lower bound that has this `relative_gap`."""
    return -bound_above(-upper_bound, gap)


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The state of a running solve.

    ``lower_bound`` is attained by feasible coordinates, or is ``-inf`` while none are known. ``upper_bound``,
    and so ``gap``, is a cheap running estimate unless ``certified`` is true.
    """

    iteration: int
    seconds: float
    lower_bound: float
    upper_bound: float
    rank: int
    certified: bool

    @property
    def gap(self) -> float:
        return relative_gap(self.lower_bound, self.upper_bound)


# A true return value stops the solve with the status "cancelled".
Callback = Callable[[Progress], bool | None]


class WarmStart(NamedTuple):
    """An earlier answer, in the numbering of the problem at hand."""

    coordinates: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Solution:
    """An embedding, and bounds on the largest variance that any embedding can reach.

    Attributes
    ----------
    coordinates : (n_nodes, rank) array
        Centred, principal axes first, no hard edge longer than its length. The learned kernel is their
        Gram matrix.
    multipliers : (n_edges,) array
        The dual weights that prove ``upper_bound``, in the order of the graph's edges.
    eigenvalues : (rank,) array
        Of the learned kernel, descending.
    lower_bound, upper_bound : float
        The optimum lies between them. ``lower_bound`` is the summed squared norm of ``coordinates``, less
        their penalties. It is ``-inf`` if they leave some hard edge too short, and ``upper_bound`` is
        ``-inf`` if the multipliers prove that every embedding would.
    status : Status
    certificate : {"factorised", "randomised", "estimated"}
        How the eigenvalue behind ``upper_bound`` was proven: by a factorisation, or by Lanczos's process
        with a chance of error of at most 1e-9. If no proof could finish it is only estimated, and the status
        is not "solved".
    merged : (n_nodes,) array
        Each node's group. Nodes joined by negligible edges share a group and a place.
    solver : str
        The solver that ran, or several, as in "lowrank+alm", if "auto" ran one after the other.
    seconds : float
    history : tuple of Progress
        One record an iteration. The last one holds the final bounds.
    penalties : (n_edges,) array or None
        Under soft constraints, what each edge costs for a unit of squared length outside its interval. No
        multiplier is larger. A hard edge's is infinite.
    """

    coordinates: np.ndarray = field(repr=False)
    multipliers: np.ndarray = field(repr=False)
    eigenvalues: np.ndarray = field(repr=False)
    lower_bound: float
    upper_bound: float
    status: Status
    certificate: Certificate
    merged: np.ndarray = field(repr=False)
    solver: str
    seconds: float
    history: tuple[Progress, ...] = field(repr=False)
    penalties: np.ndarray | None = field(default=None, repr=False)

    @property
    def gap(self) -> float:
        """``1 - lower_bound / upper_bound``: at most this share of the optimum is missing."""
        return relative_gap(self.lower_bound, self.upper_bound)

    def _repr_html_(self) -> str:
        total = self.eigenvalues.sum()
        facts = {
            **proof_facts(self),
            "Nodes": len(self.coordinates),
            "Rank": len(self.eigenvalues),
            "Variance by axis": ", ".join(f"{value / total:.1%}" for value in self.eigenvalues[:5] if total)
            or None,
            "Solver": f"{self.solver}, {self.seconds:.3g} s",
        }
        return html_summary(f"Solution: {self.status}", facts.items())

    def __getstate__(self) -> dict[str, Any]:
        return versioned_state(vars(self), _PICKLE_VERSION)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(current_state(stored, _PICKLE_VERSION, "Solution"))


class Snapshot(NamedTuple):
    """An interior point. Slacks and multipliers have a row for each of the problem's sides."""

    coordinates: np.ndarray
    slacks: np.ndarray
    multipliers: np.ndarray


class Checkpoint(Protocol):
    """Holds one snapshot for each number of sides, as a band's solve begins with its relaxation."""

    def stored(self, n_sides: int) -> Snapshot | None:
        """What an earlier solve left, to be taken over."""

    def keep(self, snapshot: Snapshot) -> None:
        """Called in every iteration. The solver goes on updating the arrays in place."""
