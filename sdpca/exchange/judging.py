"""Proven bounds from anyone's answer."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike

from sdpca.exchange.answer_files import gram_factor, read_answer
from sdpca.exchange.export import exported_program
from sdpca.graph import Graph
from sdpca.graph.merging import MergedGraph, pose
from sdpca.io.answers import read_multipliers, read_node_rows
from sdpca.unfolding import unfold
from sdpca.unfolding.options import DEFAULT_PENALTY, check_certificate, check_constraints, check_tol
from sdpca.validation import unmasked
from sdpca_solvers.certificate.assessing import assess
from sdpca_solvers.display import html_summary, proof_facts
from sdpca_solvers.solution import Certificate, CertificateChoice, Solution, Status, relative_gap

_DEFAULT_POSING = {"constraints": "inequality", "max_shrink": 0.01, "penalty": DEFAULT_PENALTY}
# Shares of the tolerance: for the half of an answer that sdpca supplies, and for axes that are only dust.
_SUPPLIED_GAP = 0.1
_NEGLIGIBLE_AXES = 0.1
_MOST_ASYMMETRY = 1e-3


@dataclass(frozen=True, kw_only=True, eq=False)
class Judgement:
    """What an answer proves of the optimum.

    Attributes
    ----------
    lower_bound, upper_bound, certificate
        As in `Solution`.
    tol : float
    rank : int
        The axes that hold all but a tenth of ``tol`` of the variance.
    violation : float
        The largest share of its length by which a hard edge was outside its interval, in the answer as given.
    supplied : {"coordinates", "multipliers"} or None
        The half that the answer lacked, and that `unfold` supplied.
    coordinates, multipliers : array
        The mended answer, which attains the bounds.
    """

    lower_bound: float
    upper_bound: float
    certificate: Certificate
    tol: float
    rank: int
    violation: float
    supplied: Literal["coordinates", "multipliers"] | None = None
    coordinates: np.ndarray = field(repr=False)
    multipliers: np.ndarray = field(repr=False)

    @property
    def gap(self) -> float:
        """``1 - lower_bound / upper_bound``."""
        return relative_gap(self.lower_bound, self.upper_bound)

    @property
    def status(self) -> Literal["solved", "unsolved", "infeasible"]:
        """ "solved" if the gap is proven to be within ``tol``; "infeasible" if no embedding can exist."""
        if self.certificate == "estimated":
            return "unsolved"
        if self.upper_bound == -np.inf:
            return "infeasible"
        return "solved" if self.gap <= self.tol else "unsolved"

    def _repr_html_(self) -> str:
        facts = proof_facts(self) | {
            "Rank": self.rank,
            "Violation": self.violation,
            "Supplied": self.supplied,
        }
        return html_summary(f"Judgement: {self.status}", facts.items())


def judge(
    graph: Graph,
    coordinates: ArrayLike | str | PathLike[str] | None = None,
    multipliers: ArrayLike | str | PathLike[str] | None = None,
    *,
    gram: ArrayLike | str | PathLike[str] | None = None,
    answer: str | PathLike[str] | None = None,
    problem: str | PathLike[str] | None = None,
    tol: float = 1e-3,
    constraints: str | None = None,
    max_shrink: float | None = None,
    penalty: float | None = None,
    time_limit: float | None = None,
    certificate: CertificateChoice = "auto",
) -> Judgement:
    """Prove how near the optimum an answer is, whoever found it.

    Coordinates give the lower bound, once they are centred and scaled to stretch no edge. Multipliers give
    the upper bound. Small faults are mended first: edges just outside their intervals are pulled in, and
    every multiplier is raised a little, where that tightens a bound. If only one half is given, `unfold`
    supplies the other to a tenth of ``tol``, so that the gap measures the given half.

    Parameters
    ----------
    graph : Graph
    coordinates : (n_nodes, n_axes) array or path, optional
        A file's rows are in the graph's order, unless a column ``node`` names them.
    multipliers : (n_edges,) array or path, optional
        A weight on each edge's squared length, in the graph's order. A negative one pushes against the edge's
        least length. Under hard constraints their scale does not matter. A table may name each edge by
        ``source`` and ``target``, beside its ``multiplier``.
    gram : (n_nodes, n_nodes) array or path, optional
        In place of ``coordinates``. Its positive semidefinite part is taken.
    answer : path, optional
        In place of all three: an answer file of CSDP, DSDP, SDPA or SDPLR.
    problem : path, optional
        The file from `export_problem` that it answers, which records the scaling and the constraints. An
        answer to a file from `write_sdpa` can do without it, if the constraints are given.
    tol : float
        The gap that counts as solved. The bounds are proven to a hundredth of it.
    constraints, max_shrink, penalty : optional
        As for `unfold`, and with its defaults, unless ``problem`` records them.
    time_limit : float, optional
        Seconds for supplying a missing half.
    certificate : {"auto", "factorised", "randomised"}
        As for `unfold`.
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"judge takes an sdpca.Graph, not {type(graph)}. Make one with neighbor_graph.")
    check_tol(tol)
    check_certificate(certificate)
    options = {"constraints": constraints, "max_shrink": max_shrink, "penalty": penalty}
    given = {name: value for name, value in options.items() if value is not None}
    posing: dict[str, Any] = _DEFAULT_POSING | given
    check_constraints(**posing)
    has_arrays = any(each is not None for each in (coordinates, multipliers, gram))
    if has_arrays == (answer is not None):
        raise ValueError("Give either an answer file, or any of coordinates, a Gram matrix and multipliers.")
    if answer is not None:
        merged, program = exported_program(graph, None if problem is None else Path(problem), posing, given)
        found = judge_answer(merged, *read_answer(Path(answer), program, merged), tol, certificate)
        if problem is None and found.status == "unsolved":
            warn(
                f"The answer is taken for one to the plain form, under {posing['constraints']} "
                "constraints. If it is not, name the problem file too.",
                stacklevel=2,
            )
        return found
    if problem is not None:
        raise ValueError("A problem file is for an answer file. Arrays are in the graph's own units.")

    if isinstance(coordinates, str | PathLike):
        coordinates = read_node_rows(Path(coordinates), graph.node_names)
    if isinstance(multipliers, str | PathLike):
        multipliers = read_multipliers(Path(multipliers), graph.node_names, graph.edges)
    if isinstance(gram, str | PathLike):
        gram = read_node_rows(Path(gram), None)
    places, weights = checked_answer(graph, coordinates, multipliers, gram)
    merged = pose(graph, **posing)
    if places is not None and weights is not None:
        return judge_answer(merged, places, weights, tol, certificate)
    own = unfold(graph, tol=_SUPPLIED_GAP * tol, time_limit=time_limit, **posing)
    if own.status is Status.CANCELLED:
        raise KeyboardInterrupt
    if places is None:
        return judge_answer(merged, own.coordinates, weights, tol, certificate, "coordinates")
    return judge_answer(merged, places, own.multipliers, tol, certificate, "multipliers")


def judge_answer(
    merged: MergedGraph,
    coordinates: np.ndarray | None,
    multipliers: np.ndarray | None,
    tol: float,
    certificate: CertificateChoice = "auto",
    supplied: Literal["coordinates", "multipliers"] | None = None,
) -> Judgement:
    """Of finite arrays in the graph's numbering. A missing half proves next to nothing."""
    places = np.zeros((merged.graph.n_nodes, 1)) if coordinates is None else coordinates
    places = merged.restrict(places, None).coordinates
    weights = None if multipliers is None else merged.summed_multipliers(multipliers)
    solution, violation = assess(merged.problem, places, weights, tol, certificate)
    if solution.status is Status.CANCELLED:
        raise KeyboardInterrupt
    solution = merged.expand(solution)
    return Judgement(
        lower_bound=solution.lower_bound,
        upper_bound=solution.upper_bound,
        certificate=solution.certificate,
        tol=tol,
        rank=notable_rank(solution, tol),
        violation=violation,
        supplied=supplied,
        coordinates=solution.coordinates,
        multipliers=solution.multipliers,
    )


def notable_rank(solution: Solution, tol: float) -> int:
    """The axes that hold all but a tenth of ``tol`` of the variance. The rest are the solver's dust."""
    held = np.cumsum(solution.eigenvalues)
    return int(np.searchsorted(held, (1 - _NEGLIGIBLE_AXES * tol) * held[-1])) + 1


def checked_answer(
    graph: Graph, coordinates: ArrayLike | None, multipliers: ArrayLike | None, gram: ArrayLike | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Coordinates and multipliers that fit the graph, each if it is given."""
    if coordinates is not None and gram is not None:
        raise ValueError("Give coordinates or a Gram matrix, not both.")
    n_nodes, n_edges = graph.n_nodes, len(graph.edges)
    places, weights = _finite(coordinates, "coordinates"), _finite(multipliers, "multipliers")
    if (matrix := _finite(gram, "Gram matrix")) is not None:
        if matrix.shape != (n_nodes, n_nodes):
            raise ValueError(
                f"The Gram matrix must be {n_nodes:,} by {n_nodes:,}, not of shape {matrix.shape}."
            )
        if np.abs(matrix - matrix.T).max() > _MOST_ASYMMETRY * np.abs(matrix).max():
            raise ValueError("The Gram matrix is not symmetric. If it holds one triangle, fill in the other.")
        places = gram_factor(matrix / 2 + matrix.T / 2)
    if places is not None:
        places = places[:, None] if places.ndim == 1 else places
        if places.ndim != 2 or len(places) != n_nodes or not places.size:
            raise ValueError(
                f"The coordinates need a row for each of {n_nodes:,} nodes, but have shape {places.shape}."
            )
    if weights is not None:
        if weights.shape not in ((n_edges,), (n_edges, 1)):
            raise ValueError(
                f"Each of {n_edges:,} edges needs one multiplier, but they have shape {weights.shape}."
            )
        weights = weights.ravel()
    return places, weights


def _finite(values: ArrayLike | None, name: str) -> np.ndarray | None:
    if values is None:
        return None
    from sklearn.utils import check_array

    try:
        return check_array(
            unmasked(values, name), dtype=np.float64, ensure_2d=False, allow_nd=True, ensure_min_samples=0
        )
    except ValueError as error:
        raise ValueError(f"The {name} must be finite real numbers. {str(error).splitlines()[0]}") from None
