"""First iterates, from an earlier answer."""

import numpy as np

from sdpca_solvers.lowrank.iterate import Iterate, interior_iterate
from sdpca_solvers.lowrank.rank import SPARE_MODE
from sdpca_solvers.lowrank.start import MAX_FIRST_RANK, cold_iterate, shaken, shortest_path_layout
from sdpca_solvers.run import Run
from sdpca_solvers.solution import WarmStart

_DEAD_AXIS = 1e-10


def warm_iterate(run: Run, warm_start: WarmStart, max_rank: int) -> Iterate:
    """Resume with a barrier in proportion to how far the given answer is from solving this problem."""
    problem = run.problem
    weights = None if warm_start.weights is None else np.maximum(warm_start.weights, 0.0)
    coordinates = problem.centred(warm_start.coordinates)
    variances, axes = np.linalg.eigh(problem.gram(coordinates))
    coordinates = coordinates @ axes[:, variances > _DEAD_AXIS * variances[-1]][:, -max_rank:]
    if coordinates.shape[1] == 0:
        return cold_iterate(problem, shortest_path_layout(problem, None, run.rng)[:, :max_rank])
    run.offer_coordinates(coordinates)
    coordinates = coordinates[:, -_axes_worth_keeping(run, coordinates, weights) :]
    # The answer may come in other units.
    coordinates /= problem.stretches(coordinates).max()
    sq_stretches = problem.stretches(coordinates) ** 2
    lowest = 0.0 if weights is None else run.spectrum.within(weights, coordinates).values[0]
    if weights is None or not lowest > 0:
        rank = min(max(coordinates.shape[1], 2), max_rank)
        return cold_iterate(
            problem, shaken(problem, coordinates / np.sqrt(sq_stretches.mean()), rank, run.rng)
        )
    multipliers = weights * problem.sq_lengths / lowest
    gap = 1 - np.trace(problem.gram(coordinates)) / multipliers.sum()
    # The edges that carry the multipliers were taut, and a few stretched ones should not slacken them all.
    tautness = np.average(sq_stretches, weights=multipliers)
    slacks = 1 - sq_stretches / tautness
    barrier = max(gap, run.tol) / 4
    return interior_iterate(
        problem, coordinates / np.sqrt(tautness), slacks[None], multipliers[None], barrier
    )


def _axes_worth_keeping(run: Run, coordinates: np.ndarray, weights: np.ndarray | None) -> int:
    """A step costs the cube of the rank, and other solvers' answers have hundreds of axes."""
    if weights is None or coordinates.shape[1] <= MAX_FIRST_RANK:
        return MAX_FIRST_RANK
    modes = run.spectrum.within(weights, coordinates).values
    return max(int(np.count_nonzero(modes < SPARE_MODE * modes[0])), MAX_FIRST_RANK)
