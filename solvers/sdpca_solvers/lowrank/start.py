"""Iterates to start a path from: strictly inside the cones, but not feasible."""

import numpy as np

from sdpca_solvers.certificate.run import Run
from sdpca_solvers.layout import first_layout, shaken, shortest_path_layout
from sdpca_solvers.linalg.threads import side_by_side
from sdpca_solvers.lowrank.iterate import Iterate
from sdpca_solvers.lowrank.settings import Settings
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.solution import Snapshot

# An axis with less of the largest's variance is lost to rounding, and would leave G singular.
_LOST_AXIS = 1e-14


def first_iterate(run: Run, rank: int | None, max_rank: int, settings: Settings) -> Iterate:
    """For inequalities. Without a ``rank``, the layout chooses one."""
    layout = side_by_side(
        lambda: first_layout(run.problem, rank and min(rank, max_rank), run.rng),
        lambda: run.spectrum.complete_factor,  # Its analysis, which the path needs first.
        size=run.problem.n_edges,
    )
    return cold_iterate(run.problem, layout[:, :max_rank], settings)


def band_iterate(run: Run, rank: int, settings: Settings, *, is_warm: bool) -> Iterate:
    """The relaxation's answer is no start: where it has crumpled, edges cannot find their way out again."""
    if is_warm and run.embedding.shortfall <= 0:
        layout = shaken(run.problem, run.embedding.coordinates, rank, run.rng)
    else:
        layout = shortest_path_layout(run.problem, rank, run.rng)
    return cold_iterate(run.problem, layout, settings)


def interior_iterate(
    problem: Problem,
    coordinates: np.ndarray,
    slacks: np.ndarray,
    multipliers: np.ndarray,
    barrier: float,
    settings: Settings,
) -> Iterate:
    """Move off the boundary until the barrier is worth the share ``barrier`` of the objective, or more."""
    coordinates = np.ascontiguousarray(problem.centred(coordinates))
    variances, axes = np.linalg.eigh(problem.gram(coordinates))
    if variances[0] < _LOST_AXIS * variances[-1]:
        coordinates = coordinates @ axes[:, variances >= _LOST_AXIS * variances[-1]]
    n_pairs = problem.term.n_barrier_rows * problem.n_edges
    target = problem.barrier_shares * (barrier * problem.variance(coordinates) / n_pairs)
    # A taut edge gives way by its slack, and a loose one by its multiplier.
    slacks = np.maximum(slacks, target / np.maximum(multipliers, target / min(np.sqrt(barrier), 1.0)))
    multipliers = np.maximum(multipliers, target / slacks)
    if problem.term.is_soft:
        slacks, multipliers = _with_excesses(problem, coordinates, slacks, multipliers, target, barrier)
    gram = problem.gram(coordinates)
    axis_barrier = settings.axis_barrier * np.vdot(slacks, multipliers) / len(gram)
    return Iterate(coordinates, slacks, multipliers, axis_barrier * np.linalg.inv(gram))


def _with_excesses(
    problem: Problem,
    coordinates: np.ndarray,
    slacks: np.ndarray,
    multipliers: np.ndarray,
    target: np.ndarray,
    barrier: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Add the rows of soft edges, and keep the multipliers as far from their caps as they are from 0."""
    term, caps = problem.term, problem.term.multiplier_caps
    values = term.sides[:, None] * (problem.stretches(coordinates) ** 2 - term.sq_stretch_limits)
    rooms, least_room = caps - multipliers, np.minimum(target / min(np.sqrt(barrier), 1.0), caps / 2)
    excesses = np.where(rooms < caps / 2, values + slacks, 0.0)
    excesses = np.maximum(excesses, target / np.maximum(rooms, least_room))
    rooms = np.maximum(rooms, target / excesses)
    multipliers = np.where(rooms < 0.75 * caps, caps - rooms, multipliers)
    return np.r_[np.maximum(slacks, target / multipliers), excesses], np.r_[multipliers, rooms]


def cold_iterate(problem: Problem, coordinates: np.ndarray, settings: Settings) -> Iterate:
    """With no knowledge of which edges are taut."""
    ones = np.ones(problem.term.sq_stretch_limits.shape)
    return interior_iterate(
        problem, coordinates, slacks=ones, multipliers=0 * ones, barrier=1.0, settings=settings
    )


def resumed_iterate(problem: Problem, snapshot: Snapshot, max_rank: int, settings: Settings) -> Iterate:
    """The iterate of which ``snapshot`` was taken, less its smallest axes if they are past ``max_rank``."""
    coordinates, slacks, multipliers = snapshot
    centred = problem.centred(coordinates)
    barrier = np.vdot(slacks, multipliers) / problem.variance(centred)
    if coordinates.shape[1] > max_rank:
        coordinates = coordinates @ np.linalg.eigh(problem.gram(centred)).eigenvectors[:, -max_rank:]
    return interior_iterate(problem, coordinates, slacks, multipliers, barrier / 100, settings)
