"""First iterates: from the graph's low modes, from an earlier answer, or from a checkpoint."""

from typing import NamedTuple

import numpy as np

from sdpca_solvers.certificate.bounds import scale_to_feasible
from sdpca_solvers.linalg.elimination import eliminate
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.solution import Snapshot, WarmStart

_SHIFT = 1e-9
_LEAST_REWEIGHTING = 0.1
# Where only coordinates are given, an edge is taken to pull by this power of its stretch.
_GUESSED_POWER = 8
_STRETCHED_SHARE = 0.01
_SLACK_STRETCH = 0.9
# A start that stretches an edge this much, or keeps less of the distances, takes longer than a fresh one.
_HOPELESS_STRETCH = 30.0
_HOPELESS_DISTANCE = 0.2


class Iterate(NamedTuple):
    coordinates: np.ndarray  # centred
    multipliers: np.ndarray  # weight × squared length; negative where an edge pushes


def cold_start(problem: Problem, rank: int, n_rounds: int, rng: np.random.Generator) -> Iterate:
    """Take the edges as springs under the objective's outward pull, and stiffen those that give most.

    Each edge then yields in proportion to its length, so no short one starts far too long.
    """
    coordinates, weights = rng.standard_normal((problem.n_nodes, rank)), 1 / problem.lengths
    for _ in range(n_rounds):
        coordinates = smoothed(problem, weights, coordinates)
        stretches = problem.stretches(coordinates)
        loads = weights * problem.sq_lengths * stretches**2
        unit = np.sqrt(np.average(stretches**2, weights=loads))
        coordinates /= unit
        weights = weights * np.maximum(stretches / unit, _LEAST_REWEIGHTING)
    return _balanced(problem, coordinates, weights * problem.sq_lengths)


def smoothed(problem: Problem, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One step of inverse iteration with ``L(weights)``, to centred columns of no particular scale."""
    shift = _SHIFT * weights.min() * problem.mass_share
    forces = problem.mass[:, None] * problem.centred(columns)
    columns = problem.centred(eliminate(problem.edges, weights, shift).solve(forces))
    return columns / np.abs(columns).max()


def warm_iterate(problem: Problem, warm_start: WarmStart) -> Iterate | None:
    """The answer in the units of the lengths. None if a cold start is quicker."""
    coordinates, weights = problem.centred(warm_start.coordinates), warm_start.weights
    stretches = problem.stretches(coordinates)
    if weights is not None and not problem.term.has_floor:
        weights = np.maximum(weights, 0.0)
    if problem.term.is_soft and weights is not None and coordinates.any():
        # Edges that gave way say nothing of the unit, and the penalties fix the weights' scale.
        coordinates = scale_to_feasible(problem, coordinates).coordinates
        is_active = problem.term.has_floor | (problem.stretches(coordinates) > _SLACK_STRETCH)
        return Iterate(coordinates, is_active * problem.term.capped(weights) * problem.sq_lengths)
    if weights is not None and weights.max() > 0:
        multipliers = weights * problem.sq_lengths
        # The edges under tension were taut, and a few stretched ones should not slacken them all.
        unit = np.sqrt(np.average(stretches**2, weights=np.maximum(multipliers, 0.0)))
    else:
        unit = np.quantile(stretches, 1 - _STRETCHED_SHARE, method="higher")
        multipliers = problem.lengths * np.minimum(stretches / (unit or 1.0), 1.0) ** _GUESSED_POWER
    if not (unit > 0 and stretches.max() < _HOPELESS_STRETCH * unit and multipliers @ stretches**2 > 0):
        return None
    if problem.kept_distance(coordinates / unit) < _HOPELESS_DISTANCE:
        return None
    if not problem.term.has_floor:
        # What a slack edge has is a barrier's, or the floor that a certificate needs.
        multipliers = np.where(stretches > _SLACK_STRETCH * unit, multipliers, 0.0)
    return _balanced(problem, coordinates / unit, multipliers)


def resumed_iterate(problem: Problem, snapshot: Snapshot) -> Iterate:
    return Iterate(problem.centred(snapshot.coordinates), problem.term.sides @ snapshot.multipliers)


def snapshot_of(problem: Problem, iterate: Iterate, tol: float) -> Snapshot:
    """As an interior point, so that "lowrank" can go on from it too."""
    sides, sq_stretches = problem.term.sides[:, None], problem.stretches(iterate.coordinates) ** 2
    slacks = np.maximum(sides * (problem.term.sq_stretch_limits - sq_stretches), tol)
    return Snapshot(iterate.coordinates, slacks, np.maximum(sides * iterate.multipliers, 0.0))


def _balanced(problem: Problem, coordinates: np.ndarray, multipliers: np.ndarray) -> Iterate:
    """Scaled so that the edges' pull holds the objective's, as at any stationary point."""
    pull = multipliers @ problem.stretches(coordinates) ** 2
    multipliers = multipliers * (problem.variance(coordinates) / pull)
    return Iterate(coordinates, np.minimum(multipliers, problem.term.penalty * problem.sq_lengths))
