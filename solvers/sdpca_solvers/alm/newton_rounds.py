"""Rounds that minimise by Newton's method, for a thin answer that is right but for many small, local changes.

A stream's new points make such changes. Each makes some slack edge taut, and the worst of them would cut an
interior step short, while gradient steps would need hundreds to cross a surface. A round takes one Newton
step, for what is smooth, and then settles the nodes one by one, which finds the taut edges.
"""

from functools import cached_property

import numpy as np

from sdpca_solvers.alm.proximal import ProximalSystem, outer_forces
from sdpca_solvers.alm.rounds import Errors, Round
from sdpca_solvers.alm.settling import Schedule, SmoothedSprings, settle
from sdpca_solvers.alm.start import Iterate
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.linalg.laplacian import incidence_of
from sdpca_solvers.linalg.threads import side_by_side
from sdpca_solvers.preconditioner import BackendName, Preconditioner, choose_preconditioner

# An edge's stiffness in a sweep, over the summed weights at a node nearby.
_STIFFNESS = 1.5
# As a share of the median. Where all nodes are new, there is no tension to go by.
_LEAST_TENSION = 0.01
_PLACING_SWEEPS = 6
_FIRST_VISITS = 24.0
_LATER_VISITS = 14.0
_HELD_SWEEPS = 2
# Multiples of the barrier.
_FIRST_ACCURACY = 5.0
_LATER_ACCURACY = 2.0
_TRUST = 2.0
_BARRIER_DECREASE = 0.25
# Shares of the tolerance.
_LAST_BARRIER = 0.2
_BARRIER_OF_AN_AXIS = 0.03
_BARRIER_OF_ALL_AXES = 0.25
# Below this gap the rounds crawl, and interior steps no longer jam.
REACH = 5e-4
_LEAST_TRUST = 1e-3
_HOPELESS_VIOLATION = 0.03
_PROGRESS = 0.8


class NewtonRounds:
    """A `Minimiser` for inequalities, whose multipliers a barrier keeps positive.

    Attributes
    ----------
    barrier : float
        Its share of the objective.
    violation : float
        The mean excess of the squared stretches, weighted by tension.
    has_advanced : bool
        False while the change has been too large for these rounds, and nothing is worth going on from.
    """

    margin = 0.0

    def __init__(
        self, run: Run, coordinates: np.ndarray, weights: np.ndarray, barrier: float, backend: BackendName
    ) -> None:
        """Edges without a weight are new. The others are at about their lengths, where they have tension."""
        problem = run.problem
        self._run, self._backend, self._incidence = run, backend, incidence_of(problem)
        self.coordinates, self.weights = np.array(coordinates, order="C"), weights.copy()
        self.barrier, self.violation, self._tol = barrier, 0.0, max(run.tol, REACH)
        variance, rank = problem.variance(coordinates), coordinates.shape[1]
        self._barrier_units = problem.barrier_shares * (variance / problem.n_edges)
        # Wider than the path's, so that the modes of small axes stay above 1 while they settle.
        self._axis_barrier = min(_BARRIER_OF_AN_AXIS, _BARRIER_OF_ALL_AXES / rank) * self._tol * variance
        self.has_advanced, self._errors, self._n_refuted = False, [np.inf, np.inf], 0
        self._choose_stiffnesses()

    @property
    def iterate(self) -> Iterate:
        return Iterate(self.coordinates, self.weights * self._run.problem.sq_lengths)

    def take_round(self) -> Round | None:
        if not (self.has_advanced or self._settle_first()):
            return None
        earlier = self.coordinates.copy(), self.weights.copy(), self.barrier, self.violation
        system = self._linearised()
        self.barrier = max(_BARRIER_DECREASE * self.barrier, _LAST_BARRIER * self._tol)
        system.step(self.coordinates, self._springs())
        if not self._settle(Schedule(_LATER_VISITS, _LATER_ACCURACY * self.barrier, _HELD_SWEEPS)):
            self.coordinates, self.weights, self.barrier, self.violation = earlier
            return None
        self.has_advanced = True
        weights, modes = system.balanced(self.coordinates, self.weights)
        self._preconditioner.factor.release()  # The certificate may need the room.
        lowest = self._run.spectrum.rayleigh_ritz(weights, np.c_[self.coordinates, modes]).values[0]
        return Round(weights, lowest, self.violation)

    def adapt(self, errors: Errors) -> bool:
        """Interior steps take over where the rank must grow, and below `REACH`."""
        self._errors.append(error := errors.primal + errors.dual)
        self._n_refuted += errors.is_refuted
        is_done = self._n_refuted > 1 or (self._run.tol < REACH and error < REACH)
        return not is_done and error < _PROGRESS * self._errors[-3]

    def _settle_first(self) -> bool:
        self._settle(Schedule(_PLACING_SWEEPS * self._is_new.mean(), 1.0, 0), only=self._is_new)
        return side_by_side(
            lambda: self._settle(Schedule(_FIRST_VISITS, _FIRST_ACCURACY * self.barrier, 0)),
            lambda: self._preconditioner,  # Its analysis takes as long as these sweeps.
            size=self.coordinates.shape[1] * self._run.problem.n_edges,
        )

    @cached_property
    def _preconditioner(self) -> Preconditioner:
        run = self._run
        return choose_preconditioner(run.problem, run.spectrum, self.coordinates.shape[1], self._backend)

    def _choose_stiffnesses(self) -> None:
        """In proportion to the tension nearby, which varies widely between a graph's middle and its rim."""
        problem, incidence = self._run.problem, self._incidence
        tensions = incidence.means(self.weights.take(incidence.edges)) * np.diff(incidence.starts)
        self._is_new = tensions == 0
        least = _LEAST_TENSION * np.median(tensions[~self._is_new])
        for _ in range(2):
            tensions = incidence.means(tensions.take(incidence.neighbors))
        tensions = np.maximum(tensions, least)
        ends = tensions.take(problem.edges[:, 0]) + tensions.take(problem.edges[:, 1])
        self._stiffnesses = _STIFFNESS / 2 * ends / problem.sq_lengths

    def _springs(self) -> SmoothedSprings:
        barriers = self.barrier * self._barrier_units
        return SmoothedSprings(self._run.problem.sq_lengths, self.weights, self._stiffnesses, barriers)

    def _linearised(self) -> ProximalSystem:
        return ProximalSystem(
            self._run.problem,
            self._preconditioner,
            self._run.reason_to_stop,
            self.coordinates,
            self._springs(),
            self._axis_barrier,
            lowest_mode=self._run.spectrum.rayleigh_ritz(self.weights, self.coordinates).values[0],
            trust=max(_TRUST * self.barrier, _LEAST_TRUST),
        )

    def _settle(self, schedule: Schedule, only: np.ndarray | None = None) -> bool:
        """Returns whether the edges are then near their lengths."""
        problem, coordinates, springs = self._run.problem, self.coordinates, self._springs()
        forces = outer_forces(problem, coordinates, self._axis_barrier)
        is_awake = np.ones(problem.n_nodes, dtype=np.bool_) if only is None else only
        settle(
            self._incidence, springs, forces, problem.mass, schedule, is_awake, only is not None, coordinates
        )
        if only is not None:
            return True
        coordinates -= problem.mass_share @ coordinates
        # No edge has more slack than its length, but rounding can lose the weight of a very slack one.
        np.maximum(self.weights, springs.barriers / problem.sq_lengths / 2, out=self.weights)
        multipliers = self.weights * problem.sq_lengths
        excess = np.maximum(problem.stretches(coordinates) ** 2 - 1, 0.0)
        self.violation = float(multipliers @ excess / multipliers.sum())
        return self.violation < _HOPELESS_VIOLATION
