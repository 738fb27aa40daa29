"""First iterates: from shortest paths, or from an earlier answer."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from sdpca_solvers.lowrank.iterate import Iterate, interior_iterate
from sdpca_solvers.lowrank.rank import SPARE_MODE
from sdpca_solvers.problem import Problem
from sdpca_solvers.run import Run
from sdpca_solvers.solution import WarmStart

_LANDMARKS = 24
_MAX_FIRST_RANK = 8
_MAX_FIRST_RANK_IF_WIDE = 3
# An axis of the shortest-path layout counts towards the first rank above this share of the largest.
_NOTABLE_AXIS = 0.02
_JITTER = 0.02
_DEAD_AXIS = 1e-10


def shortest_path_layout(problem: Problem, rank: int | None, rng: np.random.Generator) -> np.ndarray:
    """Landmark MDS on graph distances. Without a ``rank``, its spectrum chooses one."""
    n_landmarks = min(_LANDMARKS, problem.n_nodes)
    landmarks = rng.choice(problem.n_nodes, n_landmarks, replace=False, p=problem.mass_share)
    distances = dijkstra(problem.adjacency(), indices=landmarks).T
    unit = distances.max()
    products = problem.centred(-0.5 * (distances / unit) ** 2)
    products -= products.mean(axis=1, keepdims=True)
    sq_singular_values, rotation = np.linalg.eigh(problem.gram(products))
    singular_values, rotation = np.sqrt(np.abs(sq_singular_values[::-1])), rotation[:, ::-1]
    if rank is None:
        notable = np.count_nonzero(singular_values > _NOTABLE_AXIS * singular_values[0])
        rank = int(np.clip(notable, 2, _MAX_FIRST_RANK_IF_WIDE if problem.is_wide else _MAX_FIRST_RANK))
    n_axes = min(rank, np.count_nonzero(singular_values > 1e-6 * singular_values[0]))
    # The landmarks stand for all the mass, which turns singular values into the kernel's eigenvalues.
    scales = unit * (problem.mass.sum() / n_landmarks) ** 0.25 / np.sqrt(singular_values[:n_axes])
    # Nodes at equal distances from every landmark coincide, and by symmetry would never part.
    return shaken(problem, products @ (rotation[:, :n_axes] * scales), rank, rng)


def cold_iterate(problem: Problem, coordinates: np.ndarray) -> Iterate:
    ones = np.ones(problem.sq_stretch_limits.shape)
    return interior_iterate(problem, coordinates, slacks=ones, multipliers=0 * ones, barrier=1.0)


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
    if weights is None or coordinates.shape[1] <= _MAX_FIRST_RANK:
        return _MAX_FIRST_RANK
    modes = run.spectrum.within(weights, coordinates).values
    return max(int(np.count_nonzero(modes < SPARE_MODE * modes[0])), _MAX_FIRST_RANK)


def shaken(problem: Problem, coordinates: np.ndarray, rank: int, rng: np.random.Generator) -> np.ndarray:
    """Cut or padded to ``rank`` axes, or ``n_nodes − 1``, with noise that is small against every edge."""
    rank = min(rank, problem.n_nodes - 1)
    padded = np.pad(coordinates[:, :rank], ((0, 0), (0, max(rank - coordinates.shape[1], 0))))
    shortest = np.full(problem.n_nodes, np.inf)
    for ends in problem.edges.T:
        np.minimum.at(shortest, ends, problem.lengths)
    return padded + _JITTER * shortest[:, None] * rng.standard_normal((problem.n_nodes, rank))
