"""A time limit that compiling does not use up, shared between the solver and the proof of its last answer."""

import math
from functools import cached_property
from threading import RLock, get_ident
from time import perf_counter

import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from sdpca_solvers.certificate.spectrum import Spectrum
from sdpca_solvers.linalg.laplacian import scalar_product
from sdpca_solvers.model.problem import Problem


class Clock:
    """Starts when it is made. Solves that share one share its limit."""

    def __init__(self, time_limit: float | None = None) -> None:
        self.time_limit = math.inf if time_limit is None else time_limit
        self._started = perf_counter()
        self._work_started = _WORKING_TIME.now()

    @property
    def seconds(self) -> float:
        """As on the wall."""
        return perf_counter() - self._started

    @property
    def working_seconds(self) -> float:
        """Without those in which Numba compiled, or loaded compiled code."""
        return _WORKING_TIME.now() - self._work_started

    @property
    def seconds_left(self) -> float:
        return self.time_limit - self.working_seconds


class _WorkingTime(event.Listener):
    """Stands still while any thread holds Numba's compiler lock, or waits for it.

    Whose thread it is does not matter: the compiler is mostly Python, so it holds up all the others.
    """

    def __init__(self) -> None:
        self._lock = RLock()
        self._compiling: set[int] = set()
        self._paused_at = self._paused_for = 0.0

    def now(self) -> float:
        with self._lock:
            # Ctrl-C in the wait for the compiler leaves a start without an end.
            self._note_if_done()
            return (self._paused_at if self._compiling else perf_counter()) - self._paused_for

    def on_start(self, _: event.Event) -> None:
        with self._lock:
            if not self._compiling:
                self._paused_at = perf_counter()
            self._compiling.add(get_ident())

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            self._note_if_done()

    def _note_if_done(self) -> None:
        # The compiler's lock is re-entrant, and `is_locked` asks about this thread alone.
        if get_ident() in self._compiling and not global_compiler_lock.is_locked():
            self._compiling.remove(get_ident())
            if not self._compiling:
                self._paused_for += perf_counter() - self._paused_at


_WORKING_TIME = _WorkingTime()
event.register("numba:compiler_lock", _WORKING_TIME)


# In the time of one product with the Laplacian, which is measured: finding and proving λ₂; for each axis,
# making the answer feasible and turning it; and, for each edge, the operations of a factorisation.
_PROOF_PRODUCTS = 2500
_PRODUCTS_AN_AXIS = 80
_FLOPS_AN_EDGE = 20
_LARGEST_SHARE = 0.5
# The last proof always gets this many seconds, so that even a limit of 0 gives true bounds on a small graph.
_LEAST_SECONDS = 1.0


class ProofBudget:
    def __init__(self, problem: Problem, spectrum: Spectrum, clock: Clock) -> None:
        self._problem, self._spectrum, self._clock = problem, spectrum, clock
        self._overtime = 0.0

    def solver_seconds_left(self, rank: int) -> float:
        if self._clock.time_limit == np.inf:
            return np.inf
        reserve = (self._proof_products + _PRODUCTS_AN_AXIS * rank) * self._seconds_a_product
        return self._clock.seconds_left - min(reserve, _LARGEST_SHARE * self._clock.time_limit)

    def begin_closing(self) -> None:
        self._overtime = max(_LEAST_SECONDS - self._clock.seconds_left, 0.0)

    def is_spent(self) -> bool:
        return self._clock.seconds_left + self._overtime <= 0

    @cached_property
    def _proof_products(self) -> float:
        flops = self._spectrum.complete_factor.flops if self._spectrum.is_demanding else 0
        return _PROOF_PRODUCTS + flops / (_FLOPS_AN_EDGE * max(self._problem.n_edges, 1))

    @cached_property
    def _seconds_a_product(self) -> float:
        problem, times = self._problem, [self._clock.working_seconds]
        for _ in range(3):
            scalar_product(problem.edges, problem.sq_lengths, problem.mass[:, None])
            times.append(self._clock.working_seconds)
        return float(np.diff(times).min())
