"""Rounds that minimise the augmented Lagrangian by preconditioned conjugate gradients, at any rank."""

from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from sdpca_solvers.alm.rank import RankPolicy
from sdpca_solvers.alm.rounds import Errors, Round
from sdpca_solvers.alm.settings import Settings
from sdpca_solvers.alm.start import Iterate
from sdpca_solvers.certificate.dual_recovery import reinforced
from sdpca_solvers.certificate.hubs import holding_every_node, is_star_like, star_weights
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.linalg.edge_operators import EdgeOperators, Springs
from sdpca_solvers.linalg.elimination import Elimination, eliminate
from sdpca_solvers.linalg.laplacian import scalar_product
from sdpca_solvers.model.edge_term import updated_weight
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.progress import ProgressWatch


class WorkingSet:
    """Remembers how lately each edge was taut, and how much it moves.

    An edge that is left out and becomes too long gets its multiplier at the round's end, like any other.
    """

    def __init__(self, problem: Problem, settings: Settings, near_optimum: np.ndarray | None) -> None:
        self._problem, self._settings = problem, settings
        self._activity = np.ones(problem.n_edges)
        self._sq_stretches = self._unrest = np.zeros(problem.n_edges)
        if near_optimum is not None:
            self._activity *= settings.least_activity
            self._sq_stretches = problem.stretches(near_optimum) ** 2
            self._unrest = self._unrest + settings.warm_unrest

    def choose(self, sq_stretches: np.ndarray, is_taut: np.ndarray, is_needed: np.ndarray) -> np.ndarray:
        """The edges that may be taut in this round. They span the graph, which bounds the objective."""
        problem, settings = self._problem, self._settings
        self._activity[is_taut] = 1.0
        self._unrest = np.maximum(np.abs(sq_stretches - self._sq_stretches), self._unrest / 2)
        self._sq_stretches = sq_stretches
        is_near = sq_stretches + settings.unrest_margin * self._unrest > 1 - settings.nearly_taut
        is_working = is_near | is_needed | (self._activity > settings.least_activity)
        if problem.term.has_floor or is_working.all():
            return np.arange(problem.n_edges)
        kept = problem.edges[is_working]
        links = sp.coo_array((np.ones(len(kept)), tuple(kept.T)), shape=(problem.n_nodes, problem.n_nodes))
        parts = connected_components(links, directed=False)[1][problem.edges]
        return np.flatnonzero(is_working | (parts[:, 0] != parts[:, 1]))

    def note_taut(self, edges: np.ndarray) -> None:
        """At a round's end, those that were taut at any time in it."""
        self._activity = np.maximum(self._activity / 2, self._settings.least_activity)
        self._activity[edges] = 1.0

    def preconditioner(
        self, working: np.ndarray, weights: np.ndarray, stiffness: np.ndarray, rho: float
    ) -> Elimination:
        """Of ``L + mass``, where ``L`` has the edges' curvature, as if that were alike in all directions."""
        mass, settings, edges = self._problem.mass, self._settings, self._problem.edges[working]
        across = 2 * settings.isotropic_share
        weights = (weights + across * self._activity * stiffness)[working]
        return eliminate(edges, weights, mass, light=settings.light * (1 + across * rho))


_LEFTOVER_SLOPE = 0.02
_MAX_TRIALS = 40
_FASTEST_GROWTH = 4
# The preconditioner makes steps about 1. A direction that needs more than this is rounding noise.
_LONGEST_STEP = 1e6


def descend(operators: EdgeOperators, max_steps: int, must_stop: Callable[[], object]) -> float:
    """Polak and Ribière's method. Returns the share of the gradient's squared norm that is left.

    With exact line searches it does as well as L-BFGS, whose history would take more passes over the factor
    than all the rest of a step.
    """
    sq_norms, leftover, length = [np.inf], 0.0, 1.0
    for _ in range(max_steps):
        sq_norm, overlap = operators.precondition_gradient()
        if not 0 < sq_norm < np.inf or must_stop():
            break
        kept = max((sq_norm - overlap) / sq_norms[-1], 0.0)
        if kept * leftover >= sq_norm / 2:
            kept = 0.0
        variance = operators.turn(kept)
        length, leftover = _line_search(operators, kept * leftover - sq_norm, variance, length)
        if length == 0:
            break
        operators.advance(length)
        sq_norms.append(sq_norm)
    return sq_norms[-1] / sq_norms[1] if len(sq_norms) > 1 else 0.0


def _line_search(
    operators: EdgeOperators, first_slope: float, variance: float, length: float
) -> tuple[float, float]:
    """A minimum along the direction, by Newton's method in a bracket, and the slope that is left there."""
    low, low_slope, high = 0.0, first_slope, np.inf
    for _ in range(_MAX_TRIALS):
        gain, curvature = operators.edge_derivatives(length)
        slope, curvature = first_slope + gain - length * variance, curvature - variance
        if not np.isfinite(slope + curvature) or length > _LONGEST_STEP:
            break
        if abs(slope) <= -_LEFTOVER_SLOPE * first_slope:
            return length, slope
        if slope < 0:
            low, low_slope = length, slope
        else:
            high = length
        farthest = min(high, _FASTEST_GROWTH * length)
        length = length - slope / curvature if curvature > 0 else farthest
        if not low < length < farthest:
            length = farthest if high == np.inf else (low + high) / 2
    return low, low_slope


# Single precision serves while its rounding of a usual edge, and of the shortest, stays below these.
_USUAL_ROUNDING_OF_TOL = 0.05
_WORST_ROUNDING = 1e-3
_LOST_AXIS = 1e-14
_AT_PENALTY = 0.999
# A star's bound is worth proving below this multiple of the present variance.
_HOPEFUL_STAR = 1.1


class GradientRounds:
    """A `Minimiser`. In its units an edge pulls with ``multiplier + stiffness·(squared stretch − 1)``."""

    def __init__(
        self,
        run: Run,
        iterate: Iterate,
        ranks: RankPolicy,
        settings: Settings,
        threads: tuple[Executor, int],
        *,
        is_warm: bool,
    ) -> None:
        self.iterate, self.margin = iterate, 0.0
        self._run, self._ranks, self._settings, self._threads = run, ranks, settings, threads
        self._rho = settings.warm_rho if is_warm else settings.first_rho
        self._working_set = WorkingSet(run.problem, settings, iterate.coordinates if is_warm else None)
        self._watch = ProgressWatch()
        self._tried_hubs: set[int] = set()
        self._n_steps = settings.steps
        self._usual_length = np.median(run.problem.lengths)
        self._stiffness: np.ndarray | None = None
        self._weights = iterate.multipliers / run.problem.sq_lengths
        # Of the last round: its axes' variances, and the share of the gradient's squared norm that it left.
        self._variances, self._reduction = np.empty(0), 0.0

    def take_round(self) -> Round | None:
        run, problem, settings = self._run, self._run.problem, self._settings
        coordinates, multipliers = self.iterate
        variance = problem.variance(coordinates)
        radius = np.sqrt(variance / problem.mass.sum())
        # A multiplier is a force times a length, and the force on a node is its distance from the centre.
        reach = np.minimum(problem.lengths, radius)
        reach /= reach.mean()
        scales = np.abs(multipliers) + settings.least_multiplier * variance / problem.n_edges * reach
        stiffness = self._rho * scales
        stiffness = self._stiffness = (
            stiffness if self._stiffness is None else (stiffness + self._stiffness) / 2
        )
        # No edge bears more than the pull on all the nodes.
        floor = np.minimum(
            settings.weight_floor * run.variance_tol * variance / problem.n_edges,
            problem.mass.sum() * radius * problem.lengths,
        )
        self._keep_margin(variance)
        coordinates, updated = self._minimise(stiffness, floor * (reach < settings.short_edge), radius)
        violation = float(np.abs(updated - multipliers) / stiffness @ np.abs(updated) / variance)
        if not (np.isfinite(violation) and np.isfinite(gram := problem.gram(coordinates)).all()):
            return None
        np.clip(updated, -settings.fastest_growth * scales, settings.fastest_growth * scales, out=updated)
        variances, axes = np.linalg.eigh(gram)
        self.iterate, self._variances = Iterate(coordinates @ axes[:, ::-1], updated), variances[::-1]

        weights = (updated + floor) / problem.sq_lengths
        # In each round a few of very many nodes come loose. λ₂ is concave, so a mean holds them all.
        if violation < settings.averaging_from * run.variance_tol:
            weights += settings.memory * (self._weights - weights)
        self._weights = weights
        if is_star_like(problem, weights):
            self._prove_by_star(int(problem.degrees(weights).argmax()), variance)
            weights = holding_every_node(problem, weights)
        weights = reinforced(problem, weights, settings.reinforcement * run.variance_tol * variance)
        weights = problem.term.capped(weights)
        return Round(weights, self._lowest_mode(weights), violation)

    def adapt(self, errors: Errors) -> bool:
        """Stiffer edges hasten the multipliers, and slow the minimisation."""
        settings, tol = self._settings, self._run.variance_tol
        is_ahead = errors.primal < settings.primal_share * tol and errors.dual > errors.primal
        is_lagging = errors.dual > settings.imbalance * errors.primal
        if is_ahead or self._reduction > (settings.good_reduction if is_lagging else settings.poor_reduction):
            self._rho = max(self._rho / settings.rho_factor, settings.least_rho)
        elif self._reduction < settings.good_reduction:
            self._rho = min(self._rho * settings.rho_factor, settings.most_rho)
        idle = self._watch.idle_after(error := errors.primal + errors.dual)
        is_slow = idle > 0 and idle % settings.slow_rounds == 0
        if is_slow:
            self._n_steps = min(2 * self._n_steps, settings.most_steps)
        coordinates = self._ranks.review(
            self.iterate.coordinates, self._variances, self._weights, error, is_slow
        )
        self.iterate = self.iterate._replace(coordinates=coordinates)
        return idle < settings.stalled_rounds

    def _minimise(
        self, stiffness: np.ndarray, constant: np.ndarray, radius: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The new coordinates and multipliers. ``constant`` is a further multiplier, which stays as it is."""
        problem, (coordinates, multipliers) = self._run.problem, self.iterate
        term, sq_lengths, sq_stretches = problem.term, problem.sq_lengths, problem.stretches(coordinates) ** 2
        room = 1 - term.sq_stretch_limits[1] - self.margin * term.is_hard if term.has_floor else np.inf
        # In weights, and in units of the radius, which single precision can hold.
        springs = Springs(
            trial=(multipliers + stiffness * (sq_stretches - 1)) / sq_lengths,
            stiffness=stiffness / sq_lengths * (radius**2 / sq_lengths),
            dead_zone=stiffness * room / sq_lengths,
            penalty=term.penalty,
            constant=constant / sq_lengths,
        )
        working = self._working_set.choose(
            sq_stretches, (springs.trial > 0) | (multipliers != 0), constant > 0
        )
        pulls = (np.maximum(multipliers, 0.0) + constant) / sq_lengths
        # An edge at its penalty pulls no harder when it is stretched.
        felt = np.where(
            np.minimum(springs.trial, multipliers / sq_lengths) > _AT_PENALTY * term.penalty, 0, stiffness
        )
        operators = EdgeOperators(
            coordinates / radius,
            problem.mass,
            problem.edges[working],
            Springs(*(array[working] for array in springs)),
            self._working_set.preconditioner(working, pulls, felt / sq_lengths, self._rho),
            self._axis_scales(),
            self._precision(),
            *self._threads,
        )
        self._reduction = descend(operators, self._n_steps, self._run.reason_to_stop)
        self._working_set.note_taut(working[operators.has_been_taut()])
        coordinates = problem.centred(operators.coordinates())
        coordinates *= radius
        trial = (multipliers + stiffness * (problem.stretches(coordinates) ** 2 - 1)) / sq_lengths
        trial[working] = operators.trial_weights()  # These are free of the coordinates' rounding.
        return coordinates, sq_lengths * updated_weight(trial, springs.dead_zone, springs.penalty)

    def _prove_by_star(self, hub: int, variance: float) -> None:
        run = self._run
        if hub not in self._tried_hubs:
            self._tried_hubs.add(hub)
            weights = star_weights(run.problem, hub)
            if run.problem.term.dual_cost(weights) < min(run.upper_bound, _HOPEFUL_STAR * variance):
                run.offer_weights(weights)
                run.certify()

    def _axis_scales(self) -> np.ndarray:
        """An edge is stiff along itself, so a small axis feels little of that and can take longer steps."""
        coordinates, settings = self.iterate.coordinates, self._settings
        variances = np.einsum("ia,ia->a", coordinates, coordinates)
        felt = settings.least_felt + (variances / variances.max()) ** settings.felt_power
        return (1 + self._rho) / (1 + self._rho * felt)

    def _keep_margin(self, variance: float) -> None:
        """Scaling cannot mend an edge that is too short. A margin costs in proportion to the edges' push."""
        run = self._run
        push = max(-np.minimum(self.iterate.multipliers, 0.0).sum() / variance, 1.0)
        self.margin = min(
            self._settings.band_margin * run.variance_tol / push, run.problem.term.band_width / 4
        )

    def _precision(self) -> type[np.floating]:
        problem, coordinates = self._run.problem, self.iterate.coordinates
        rounding = np.finfo(np.float32).eps * max(coordinates.max(), -coordinates.min())
        accuracy = min(self._run.variance_tol, problem.term.band_width)
        suffices = (
            rounding < _USUAL_ROUNDING_OF_TOL * accuracy * self._usual_length
            and rounding < _WORST_ROUNDING * problem.lengths.min()
        )
        return np.float32 if suffices else np.float64

    def _lowest_mode(self, weights: np.ndarray) -> float:
        """The Rayleigh-Ritz value, which is quick since the axes are orthogonal already."""
        axes, variances = self.iterate.coordinates, self._variances
        rank = np.count_nonzero(variances > _LOST_AXIS * variances[0])
        projected = (axes.T @ scalar_product(self._run.problem.edges, weights, axes))[:rank, :rank]
        norms = np.sqrt(variances[:rank])
        return scipy.linalg.eigvalsh(projected / norms / norms[:, None], subset_by_index=[0, 0])[0]
