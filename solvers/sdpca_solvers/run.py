"""What all solvers share while they run: the clock, the best bounds so far, and the final verdict."""

from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from sdpca_solvers.certificate import UpperBound, feasible_axes, upper_bound
from sdpca_solvers.problem import Problem
from sdpca_solvers.solution import Callback, Progress, Solution, Status, relative_gap
from sdpca_solvers.spectrum import Spectrum

# Shares of the tolerance.
_EIGENVALUE_ACCURACY = 0.02
_NEGLIGIBLE_AXES = 0.1


class _Offer(NamedTuple):
    """Weights that are not yet certified, and the upper bound that they should prove."""

    promise: float
    weights: np.ndarray


class Run:
    """A solver offers coordinates and weights; only this class turns them into bounds and a `Solution`."""

    def __init__(
        self,
        problem: Problem,
        *,
        tol: float,
        time_limit: float | None,
        callback: Callback | None,
        rng: np.random.Generator,
        started: float,
    ) -> None:
        self.problem = problem
        self.tol = tol
        self.rng = rng
        self.spectrum = Spectrum(problem, rng)
        self._callback = callback
        self._started = started
        self._time_limit = np.inf if time_limit is None else time_limit
        self._cancelled = False
        self._history: list[Progress] = []
        self._coordinates = np.zeros((problem.n_nodes, 1))
        self._lower = 0.0
        self._proven = UpperBound(np.inf, np.zeros(problem.n_edges), "estimated")
        self._latest: _Offer | None = _Offer(np.inf, 1 / problem.sq_lengths)
        self._most_promising: _Offer | None = None

    @property
    def seconds_left(self) -> float:
        return self._time_limit - (perf_counter() - self._started)

    @property
    def is_solved(self) -> bool:
        return relative_gap(self._lower, self._proven.value) <= self.tol

    def reason_to_stop(self) -> Status | None:
        if self.is_solved:
            return Status.SOLVED
        if self._cancelled:
            return Status.CANCELLED
        return Status.TIME_LIMIT if self.seconds_left <= 0 else None

    def offer_coordinates(self, coordinates: np.ndarray, promise: float = np.inf) -> None:
        """Keep these coordinates if, made feasible, they are the best. They can reach ``promise`` at most."""
        if promise > self._lower:
            feasible = feasible_axes(self.problem, coordinates)
            variance = float(np.trace(self.problem.gram(feasible)))
            if variance > self._lower:
                self._coordinates, self._lower = feasible, variance

    def offer_weights(self, weights: np.ndarray, promise: float = np.inf) -> None:
        """Keep these weights for `certify`. They should prove ``promise``, and can prove no better."""
        self._latest = _Offer(promise, weights.copy())
        best = self._most_promising
        if best is None or not self._lower <= best.promise <= promise:
            self._most_promising = self._latest

    def looks_solved(self) -> bool:
        """Whether certifying the weights on offer would end the run, if they keep their promise."""
        if self._latest is None:
            return False
        return relative_gap(self._lower, self._latest.promise) <= (1 - 2 * _EIGENVALUE_ACCURACY) * self.tol

    def certify(self) -> None:
        """Prove what the latest weights can, and keep them if that is the best bound."""
        if self._latest is None:
            return
        accuracy = _EIGENVALUE_ACCURACY * self.tol
        bound = upper_bound(self.problem, self.spectrum, self._latest.weights, self._coordinates, accuracy)
        if bound.value <= self._proven.value:
            self._proven = bound
        if self._most_promising is self._latest:
            self._most_promising = None
        self._latest = None

    def report(self, rank: int) -> None:
        """End an iteration: record it and tell the callback."""
        proven = self._proven.value
        promised = np.inf if self._latest is None else self._latest.promise
        # A promise below the lower bound is known to be false.
        certified = not self._lower <= promised < proven
        progress = Progress(
            iteration=len(self._history),
            seconds=perf_counter() - self._started,
            lower_bound=self._lower,
            upper_bound=proven if certified else promised,
            rank=rank,
            certified=certified,
        )
        self._history.append(progress)
        if self._callback is not None and self._callback(progress):
            self._cancelled = True

    def execute(self, name: str, solve: Callable[["Run"], Status]) -> Solution:
        """Call ``solve`` and return the best of what it offered, however it ends."""
        status = Status.SOLVED
        if self.problem.n_nodes == 1:
            self._proven = UpperBound(0.0, np.zeros(0), "factorised")
        else:
            try:
                status = solve(self)
            except KeyboardInterrupt:
                status = Status.CANCELLED
        try:
            self._certify_what_is_left()
        except KeyboardInterrupt:
            status = Status.CANCELLED
        assert self.is_solved or status is not Status.SOLVED
        eigenvalues = self._trim_axes(self._proven.value)
        seconds = perf_counter() - self._started
        final = Progress(
            iteration=max(len(self._history) - 1, 0),
            seconds=seconds,
            lower_bound=self._lower,
            upper_bound=self._proven.value,
            rank=len(eigenvalues),
            certified=True,
        )
        return Solution(
            coordinates=self._coordinates,
            multipliers=self._proven.weights,
            eigenvalues=eigenvalues,
            lower_bound=self._lower,
            upper_bound=self._proven.value,
            status=Status.SOLVED if self.is_solved else status,
            certificate=self._proven.certificate,
            merged=np.arange(self.problem.n_nodes),
            solver=name,
            seconds=seconds,
            history=(*self._history[:-1], final),
        )

    def _certify_what_is_left(self) -> None:
        if not self.is_solved:
            self.certify()
        best = self._most_promising
        if not self.is_solved and best is not None and best.promise < self._proven.value:
            self._latest = best
            self.certify()

    def _trim_axes(self, upper: float) -> np.ndarray:
        """Drop trailing axes far below the tolerance, which are the solver's and not the data's.

        Never at the price of being solved. Returns the variances of the axes that stay.
        """
        variances = np.diag(self.problem.gram(self._coordinates))
        kept = np.cumsum(variances)
        enough = kept >= (1 - _NEGLIGIBLE_AXES * self.tol) * kept[-1]
        if self.is_solved:
            enough &= [relative_gap(lower, upper) <= self.tol for lower in kept]
        rank = int(np.argmax(enough)) + 1 if enough.any() else len(kept)
        if rank < len(kept):
            self._coordinates = np.ascontiguousarray(self._coordinates[:, :rank])
            self._lower = float(kept[rank - 1])
        # Rounding can swap axes of equal variance.
        return np.minimum.accumulate(variances[:rank])
