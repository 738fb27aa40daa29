"""What a comparison of solvers found, as plain data."""

import math
import os
import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from sdpca_solvers.display import html_summary
from sdpca_solvers.solution import relative_gap

_LIBRARIES = ("sdpca", "numpy", "scipy", "numba", "cvxpy", "scs")


class Bounds(NamedTuple):
    """What an answer was judged to prove, and when the solver had it."""

    seconds: float
    lower_bound: float
    upper_bound: float


@dataclass(frozen=True, kw_only=True)
class Trial:
    """How one solver did at one gap. The bounds, gap, rank and certificate are the judge's, and None without
    an answer. Of several repeats, they are those with the widest gap.

    Attributes
    ----------
    status : str
        "solved" only if every repeat proved ``tol`` within the time limit. ``message`` may say more.
    source : str or None
        What ran under the name: its options, and a checksum of a function's code.
    seconds : float or None
        The median of the ``times`` if it is solved, or else the time of the repeat that failed.
    times : tuple of float
        One for each repeat that proved ``tol``.
    primal_gap : float or None
        The gap between its lower bound and the best upper bound that anyone in the comparison proved.
    primal_seconds : float or None
        When it first had an embedding that was that near, to ``tol``, if within the time limit.
    judged : tuple of (seconds, lower_bound, upper_bound)
        Each answer that was judged on the way.
    history : tuple of (seconds, gap)
        The solver's own running estimate, which is not judged. The gap is None while it has none.
    """

    solver: str
    tol: float
    status: str
    message: str | None = None
    source: str | None = field(default=None, repr=False)
    seconds: float | None = None
    times: tuple[float, ...] = ()
    peak_bytes: int | None = None
    lower_bound: float | None = None
    upper_bound: float | None = None
    gap: float | None = None
    primal_gap: float | None = None
    primal_seconds: float | None = None
    rank: int | None = None
    certificate: str | None = None
    judged: tuple[Bounds, ...] = field(default=(), repr=False)
    history: tuple[tuple[float, float | None], ...] = field(default=(), repr=False)

    def primal_standing(self, upper_bound: float, time_limit: float) -> dict[str, Any]:
        if self.lower_bound is None or not (math.isfinite(self.lower_bound) and math.isfinite(upper_bound)):
            return {"primal_gap": None, "primal_seconds": None}
        near = [
            each.seconds
            for each in self.judged
            if relative_gap(each.lower_bound, upper_bound) <= self.tol and each.seconds <= time_limit
        ]
        return {
            "primal_gap": relative_gap(self.lower_bound, upper_bound),
            "primal_seconds": min(near, default=None),
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """Solvers on one problem.

    Attributes
    ----------
    trials : tuple of Trial
        One for each solver and gap, in the order of the solvers, and from the loosest gap to the tightest.
    upper_bound : float
        The best that is proven, by a solver or by the reference solve.
    rank : int or None
        Of sdpca's reference solve, which runs if an outside solver does.
    threads : int or None
        That each solver was allowed.
    machine : mapping
        The processor, cores, memory, system and library versions.
    problem : mapping or None
        Checksums by which the problem is known again.
    """

    title: str
    n_nodes: int
    n_edges: int
    constraints: str = "inequality"
    max_shrink: float | None = None
    penalty: float | None = None
    time_limit: float
    memory_limit: float = field(default=math.inf, repr=False)
    threads: int | None = None
    random_state: int = field(default=0, repr=False)
    trials: tuple[Trial, ...] = ()
    upper_bound: float = math.inf
    rank: int | None = None
    date: str | None = field(default=None, repr=False)
    machine: Mapping[str, Any] = field(default_factory=dict, repr=False)
    problem: Mapping[str, Any] | None = field(default=None, repr=False)

    @property
    def solvers(self) -> list[str]:
        return list(dict.fromkeys(trial.solver for trial in self.trials))

    @property
    def tols(self) -> list[float]:
        """From the loosest to the tightest."""
        return sorted({trial.tol for trial in self.trials}, reverse=True)

    def trial(self, solver: str, tol: float | None = None) -> Trial:
        """By default, at the tightest gap."""
        for trial in self.trials:
            if (trial.solver, trial.tol) == (solver, self.tols[-1] if tol is None else tol):
                return trial
        raise KeyError(f"There is no trial of {solver!r}{'' if tol is None else f' at a gap of {tol:g}'}.")

    def _repr_html_(self) -> str:
        rows = [
            (each.solver, each.tol, each.status, each.seconds, each.gap, each.rank) for each in self.trials
        ]
        title = f"Solvers on {self.title}: {self.n_nodes:,} nodes, {self.n_edges:,} edges"
        return html_summary(title, rows, columns=("Solver", "Aim", "Status", "Seconds", "Gap", "Rank"))


def describe_machine() -> dict[str, Any]:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    return {
        "processor": model[1] if model else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "memory_bytes": psutil.virtual_memory().total,
        "system": platform.system(),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    }
