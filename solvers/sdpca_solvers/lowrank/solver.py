"""The solver's options and its entry point."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from sdpca_solvers.linalg.threads import sparse_threading
from sdpca_solvers.lowrank import rank, start
from sdpca_solvers.lowrank.backend import BackendName
from sdpca_solvers.lowrank.iterate import Iterate
from sdpca_solvers.lowrank.search import Search
from sdpca_solvers.run import Run
from sdpca_solvers.solution import Status, WarmStart


@dataclass(frozen=True, kw_only=True)
class LowRank:
    """The solver, with its options.

    Attributes
    ----------
    backend : {"auto", "direct", "matrix-free"}
    rank : int, optional
        The rank to start from. By default the graph's shortest paths suggest one.
    max_rank : int, optional
    max_iter : int
    """

    backend: BackendName = "auto"
    rank: int | None = None
    max_rank: int | None = None
    max_iter: int = 300

    def __post_init__(self) -> None:
        if self.backend not in get_args(BackendName):
            raise ValueError(f"backend must be one of {get_args(BackendName)}, not {self.backend!r}.")
        for name in ("rank", "max_rank", "max_iter"):
            value = getattr(self, name)
            if not (value is None and name != "max_iter") and not (
                isinstance(value, int | np.integer) and value > 0
            ):
                raise ValueError(f"{name} must be a positive integer, not {value!r}.")

    def solve(self, run: Run, warm_start: WarmStart | None) -> Status:
        max_rank = min(self.max_rank or run.problem.n_nodes, rank.largest_rank(run.problem))
        with sparse_threading():
            iterate = self._first_iterate(run, warm_start, max_rank)
            return Search(run, iterate, self.backend, max_rank).follow_path(self.max_iter)

    def _first_iterate(self, run: Run, warm_start: WarmStart | None, max_rank: int) -> Iterate:
        problem = run.problem
        if warm_start is None:
            layout = start.shortest_path_layout(problem, self.rank and min(self.rank, max_rank), run.rng)
            return start.cold_iterate(problem, layout[:, :max_rank])
        return start.warm_iterate(run, warm_start, max_rank)
