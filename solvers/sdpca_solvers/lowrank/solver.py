"""The outer loop: measure, certify, adapt the rank, step."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from sdpca_solvers.linalg.threads import sparse_threading
from sdpca_solvers.lowrank import rank, start
from sdpca_solvers.lowrank.backend import BackendName, choose_backend
from sdpca_solvers.lowrank.iterate import Iterate
from sdpca_solvers.lowrank.newton import NewtonSystem
from sdpca_solvers.lowrank.repair import repaired
from sdpca_solvers.lowrank.step import Stepper
from sdpca_solvers.run import Run
from sdpca_solvers.solution import Status, WarmStart, relative_gap
from sdpca_solvers.spectrum import Modes

# The share of the tolerance left to the barrier; the rest is for infeasibility and the eigenvalue.
_BARRIER_SHARE = 0.4
# While the barrier is worth more of the objective than this, the modes say little about the final rank.
_FIRST_REVIEW = 0.2
_FIRST_PRUNING = 0.03
_REVIEW_RATIO = 4
# Iterations without progress before the rank is reviewed and systems are solved harder, and before giving up.
_SLOW = 4
_STALLED = 25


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
            if not (value is None and name != "max_iter") and not (isinstance(value, int | np.integer) and value > 0):
                raise ValueError(f"{name} must be a positive integer, not {value!r}.")

    def solve(self, run: Run, warm_start: WarmStart | None) -> Status:
        max_rank = min(self.max_rank or run.problem.n_nodes, rank.largest_rank(run.problem))
        with sparse_threading():
            search = _Search(run, self._first_iterate(run, warm_start, max_rank), self.backend, max_rank)
            try:
                return search.follow_path(self.max_iter)
            except np.linalg.LinAlgError:
                # Rounding has used up the small matrices' definiteness: the tolerance is out of reach.
                return Status.STALLED

    def _first_iterate(self, run: Run, warm_start: WarmStart | None, max_rank: int) -> Iterate:
        problem = run.problem
        if warm_start is None:
            layout = start.shortest_path_layout(problem, self.rank and min(self.rank, max_rank), run.rng)
            return start.cold_iterate(problem, layout[:, :max_rank])
        run.offer_coordinates(warm_start.coordinates[:, :max_rank])
        return start.warm_iterate(problem, run.spectrum, warm_start, max_rank, run.tol, run.rng)


class _Search:
    def __init__(self, run: Run, iterate: Iterate, backend: BackendName, max_rank: int) -> None:
        self._run = run
        self._backend = backend
        self._max_rank = max_rank
        self._next_review = _FIRST_REVIEW
        self._may_prune = True
        self._adopt(iterate)

    def follow_path(self, max_iter: int) -> Status:
        run = self._run
        for iteration in range(max_iter + 1):
            modes = self._measure()
            # If this proof fails, L(w) has a low mode that the coordinates miss.
            is_certifying = run.looks_solved()
            if is_certifying:
                run.certify()
            run.report(self._iterate.rank)
            if reason := run.reason_to_stop():
                return reason
            if self._idle >= _STALLED:
                return Status.STALLED
            if iteration == max_iter:
                break
            is_slow = self._idle > 0 and self._idle % _SLOW == 0
            if is_slow:
                self._stepper.try_harder()
            if resized := self._review_rank(modes, is_urgent=is_certifying or is_slow):
                self._adopt(resized)
                modes = self._measure()
            self._stepper.advance(self._iterate, modes.values[0], _BARRIER_SHARE * run.tol)
        return Status.MAX_ITER

    def _adopt(self, iterate: Iterate) -> None:
        run, problem = self._run, self._run.problem
        self.__dict__.pop("_stepper", None)  # Free the old factor before the new one is made.
        backend = choose_backend(problem, run.spectrum, iterate.rank, self._backend)
        system = NewtonSystem(problem, iterate.rank, backend.factor, run.reason_to_stop)
        self._iterate = iterate
        self._stepper = Stepper(system, backend, problem.n_edges)
        self._best_error = np.inf
        self._idle = 0

    def _measure(self) -> Modes:
        """Offer the iterate to the run, and note whether it is progress."""
        run, iterate, system = self._run, self._iterate, self._stepper.system
        system.linearise(iterate)
        variance = np.trace(system.gram)
        if not np.isfinite(variance + iterate.complementarity):
            raise np.linalg.LinAlgError("The iterate is not finite.")
        modes = run.spectrum.within(system.laplacian.weights, iterate.coordinates)
        lower = variance / (1 + system.excess.max())
        upper = iterate.multipliers.sum() / modes.values[0]
        run.offer_coordinates(iterate.coordinates, lower)
        run.offer_weights(system.laplacian.weights, upper)
        if (room := run.tol - relative_gap(variance, upper)) > 0 and not run.looks_solved():
            run.offer_coordinates(repaired(run.problem, iterate.coordinates, min(room, run.tol) / 2))
        self._barrier = iterate.complementarity / variance
        error = upper / lower - 1
        self._idle = 0 if error < 0.9 * self._best_error else self._idle + 1
        if self._idle == 0:
            self._best_error = error
        return modes

    def _review_rank(self, modes: Modes, is_urgent: bool) -> Iterate | None:
        run, iterate = self._run, self._iterate
        is_due = self._barrier < self._next_review
        if is_due:
            self._next_review = self._barrier / _REVIEW_RATIO
            may_prune = self._may_prune and self._barrier < _FIRST_PRUNING
            if may_prune and (smaller := rank.pruned(run.problem, iterate, modes)):
                return smaller
        has_spare_axis = modes.values[-1] > rank.SPARE_MODE
        if not (is_urgent or (is_due and not has_spare_axis)):
            return None
        larger = rank.grown(run.problem, run.spectrum, iterate, modes.values[0], run.tol, self._max_rank)
        if larger:
            self._may_prune = False  # Or the two could alternate for ever.
            self._next_review = np.inf
        return larger
