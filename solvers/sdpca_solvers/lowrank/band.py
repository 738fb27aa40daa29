"""The search under equality constraints, where each edge's length stays within a band.

The optimum buckles into many small dimensions. At a low rank the search ends near it, but with multipliers that
those dimensions would show to be infeasible. So the coordinates and the bound are sought separately.
"""

from dataclasses import dataclass

import numpy as np

from sdpca_solvers.backend import BackendName, choose_backend
from sdpca_solvers.lowrank import start
from sdpca_solvers.lowrank.blending import prove_with_blends
from sdpca_solvers.lowrank.iterate import BARRIER_SHARE, Iterate
from sdpca_solvers.lowrank.newton import NewtonSystem
from sdpca_solvers.lowrank.step import Stepper
from sdpca_solvers.repair import repaired
from sdpca_solvers.run import Run
from sdpca_solvers.solution import Status

# The search at one rank ends once this many iterations gain less than a share of the tolerance in variance or,
# while edges are too short, less than a share of the violations.
_WINDOW = 10
_LEAST_GAIN = 0.1
_LEAST_HEALING = 0.2
_REPAIR_SHARE_OF_BAND = 0.01


@dataclass
class BandSearch:
    """Searches one rank at a time, within ``iterations_left`` for all of them.

    ``safe_weights`` are positive, with ``λ₂ ≥ 1``: those of the relaxation without least lengths.
    """

    run: Run
    safe_weights: np.ndarray
    backend: BackendName
    iterations_left: int

    def search_from(self, coordinates: np.ndarray) -> tuple[Status, np.ndarray]:
        """Returns why the search at this rank ended, and its last signed weights."""
        iterate = start.cold_iterate(self.run.problem, coordinates)
        status = self._follow_path(iterate)
        weights = iterate.weights(self.run.problem)
        if not self.run.verdict:
            prove_with_blends(self.run, self.safe_weights, weights)
        return self.run.verdict or status, weights

    def _follow_path(self, iterate: Iterate) -> Status:
        run, problem = self.run, self.run.problem
        backend = choose_backend(problem, run.spectrum, iterate.rank, self.backend)
        system = NewtonSystem(problem, iterate.rank, backend, run.reason_to_stop)
        stepper = Stepper(system, backend, problem)
        width = np.min(1 - problem.sq_stretch_limits[1])
        watch = _Watch(run.tol)
        while True:
            system.linearise(iterate)
            variance = np.trace(system.gram)
            barrier = iterate.complementarity / variance
            if not np.isfinite(barrier):
                return Status.STALLED
            run.offer_coordinates(iterate.coordinates, variance / system.sq_stretches.max())
            run.offer_coordinates(repaired(problem, iterate.coordinates, _REPAIR_SHARE_OF_BAND * width))
            if reason := run.end_iteration(iterate.rank):
                return reason
            errors = np.abs(system.residuals).max(axis=0)
            if watch.has_settled(variance, np.linalg.norm(errors), run.embedding.lower_bound):
                return Status.STALLED
            if self.iterations_left == 0:
                return Status.MAX_ITER
            self.iterations_left -= 1
            # Negative weights make the step's model concave, and with none an edge turns for free. An edge
            # that its linearisation has misled is held back by the part of its multipliers that cancels.
            weights = system.laplacian.weights
            np.maximum(weights, 0.0, out=weights)
            weights += np.minimum(errors, 1.0) * iterate.multipliers.min(axis=0) / problem.sq_lengths
            try:
                # A barrier that falls faster than the violations jams the iterate against a narrow band.
                stepper.advance(iterate, 1.0, max(BARRIER_SHARE * run.tol, min(barrier, errors.max())))
            except np.linalg.LinAlgError:
                return Status.STALLED


class _Watch:
    """Compares each iterate with the one a window earlier."""

    def __init__(self, tol: float) -> None:
        self._tol = tol
        self._seen: list[tuple[float, float]] = []

    def has_settled(self, variance: float, violation: float, lower_bound: float) -> bool:
        least = min(violation, self._seen[-1][1]) if self._seen else violation
        self._seen.append((variance, least))
        if len(self._seen) <= _WINDOW:
            return False
        variance_before, least_before = self._seen[-1 - _WINDOW]
        negligible = _LEAST_GAIN * self._tol * variance
        gain = variance - variance_before
        if lower_bound >= variance - negligible:
            return abs(gain) <= negligible
        is_healing = least < (1 - _LEAST_HEALING) * least_before
        return not is_healing and not (lower_bound > 0 and gain > negligible)
