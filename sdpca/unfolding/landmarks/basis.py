"""The matrix Q, which writes every point as a linear function of the landmarks, and MVU over ``Q L Qᵀ``.

Few edges bind, so only those that are found too long enter the program.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from sdpca.neighbors import nearest_neighbors
from sdpca_solvers.available import available_bytes
from sdpca_solvers.barrier.rows import maximise_trace
from sdpca_solvers.linalg.complete import CompleteFactor
from sdpca_solvers.linalg.laplacian import scalar_laplacian, scalar_product
from sdpca_solvers.linalg.threads import sparse_threading
from sdpca_solvers.memory import in_gigabytes
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.solution import relative_gap

# As a share of the trace. It settles the weights where neighbours outnumber dimensions. More makes kinks at
# the landmarks, which hold the whole embedding back.
_RIDGE = 1e-4
# A clump whose points have only each other for neighbours would be free to move without this.
_EDGE_STIFFNESS = 1e-8
_ENTRIES_AT_ONCE = 2**22
_MAX_ROUNDS = 100
_NEW_EDGES_A_LANDMARK = 5
# Edges that are this slack leave the working set. Each does so only once, so the rounds cannot cycle.
_SLACK_STRETCH = 0.9
_DEPENDENT = 1e-12


def reconstruction_weights(points: np.ndarray, n_neighbors: int, n_jobs: int | None) -> sparse.csr_array:
    """LLE's: each row sums to 1, and rebuilds a point from its neighbours as well as it can."""
    n_points, k = len(points), min(n_neighbors, len(points) - 1)
    distances, neighbors = nearest_neighbors(points, k, n_jobs=n_jobs)
    weights = np.empty((n_points, k))
    step = 1 + _ENTRIES_AT_ONCE // (k * max(k, points.shape[1]))
    for first in range(0, n_points, step):
        rows = slice(first, first + step)
        offsets = (points[neighbors[rows]] - points[rows, None]) / distances[rows, -1:, None]
        grams = offsets @ offsets.mT
        grams += _RIDGE * np.linalg.trace(grams)[:, None, None] * np.eye(k)
        weights[rows] = np.linalg.solve(grams, np.ones(k))
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(0, n_points * k + 1, k)
    return sparse.csr_array((weights.ravel(), neighbors.ravel(), starts), shape=(n_points, n_points))


def landmark_basis(
    problem: Problem, weights: sparse.csr_array, landmarks: np.ndarray, max_flops: float = 1e13
) -> np.ndarray:
    """Given the landmarks' places, Q gives the others those that the weights reconstruct best.

    A factorisation of more than ``max_flops``, by default some minutes of one core, is refused.
    """
    n_nodes = problem.n_nodes
    basis = np.zeros((n_nodes, len(landmarks)))
    basis[landmarks, np.arange(len(landmarks))] = 1
    others = np.setdiff1d(np.arange(n_nodes), landmarks)
    if len(others) == 0:
        return basis
    residuals = sparse.eye_array(n_nodes) - weights
    # The rows of (I − W)ᵀ(I − W) sum to zero, so it is the Laplacian of these signed links.
    links = (_EDGE_STIFFNESS * problem.adjacency().sign() - residuals.T @ residuals).tocsr()[others]
    pulls = links[:, landmarks].toarray()
    among = sparse.triu(links[:, others], k=1, format="csr").sorted_indices().tocoo()
    del links
    edges = np.column_stack(among.coords).astype(np.int64)
    with sparse_threading():
        factor = CompleteFactor(len(others), edges, rank=1)
        _check_cost(factor, n_nodes, max_flops)
        factor.update(scalar_laplacian(edges, among.data), pulls.sum(axis=1))
        basis[others] = factor.solve_columns(pulls)
    return basis


def _check_cost(factor: CompleteFactor, n_nodes: int, max_flops: float) -> None:
    if factor.flops > max_flops or factor.peak_bytes > available_bytes():
        raise ValueError(
            f"Tying {n_nodes:,} points to landmarks needs a factor of {in_gigabytes(factor.peak_bytes)} "
            f"and {factor.flops:.1e} operations, which is too much. Use fewer points or neighbours, or MVU."
        )


def best_in_span(
    problem: Problem, basis: np.ndarray, tol: float, report: Callable[[int, float], object]
) -> tuple[np.ndarray, float]:
    """Feasible coordinates whose columns lie in the span of the basis, and their gap to the best such."""
    regions = basis.argmax(axis=1)
    basis, mean_loads = _modes(problem, basis)
    # What holds for every edge holds for their mean. That bounds the program whatever edges it has.
    bounding = np.diag(np.sqrt(mean_loads))
    working, has_left = np.empty(0, dtype=np.intp), np.zeros(problem.n_edges, dtype=bool)
    best, lower, upper, accuracy = np.zeros((problem.n_nodes, 1)), 0.0, np.inf, max(tol / 4, 0.01)
    for number in range(1, _MAX_ROUNDS + 1):
        ends = problem.edges[working]
        rows = (basis[ends[:, 0]] - basis[ends[:, 1]]) / problem.lengths[working, None]
        kernel, bound = maximise_trace(np.r_[bounding, rows], accuracy)
        variances, axes = np.linalg.eigh(kernel)
        # Dropping axes only shortens edges.
        kept = np.cumsum(variances) > tol / 4 * variances.sum()
        coordinates = basis @ (axes[:, kept] * np.sqrt(variances[kept]))
        stretches = problem.stretches(coordinates)
        # Where lengths differ by many orders, rounding can leave no axis at all.
        if kept.any() and (variance := variances[kept].sum() / stretches.max() ** 2) > lower:
            best, lower = coordinates / stretches.max(), variance
        upper = min(upper, bound)
        report(number, gap := float(relative_gap(lower, upper)))
        if gap <= tol:
            break
        leaves = (stretches[working] < _SLACK_STRETCH) & ~has_left[working]
        has_left[working[leaves]] = True
        entering = np.setdiff1d(_longest(problem, stretches, regions), working)
        if len(entering) == 0 and accuracy == tol / 4:
            break
        working = np.r_[working[~leaves], entering]
        accuracy = max(tol / 4, gap / 100) if len(entering) else tol / 4
    return best, gap


def _modes(problem: Problem, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centred orthonormal columns whose mean squared stretches of the edges add up, and those means."""
    basis = problem.centred(basis)
    sq_norms, rotation = np.linalg.eigh(problem.gram(basis))
    independent = sq_norms > _DEPENDENT * sq_norms[-1]
    basis = basis @ (rotation[:, independent] / np.sqrt(sq_norms[independent]))
    weights = 1 / (problem.n_edges * problem.sq_lengths)
    mean_loads, rotation = np.linalg.eigh(basis.T @ scalar_product(problem.edges, weights, basis))
    return basis @ rotation, mean_loads


def _longest(problem: Problem, stretches: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The most stretched edges of each region. Those of the whole would all say the same of one place."""
    long = np.flatnonzero(stretches > 1)
    region = regions[problem.edges[long, 0]]
    order = np.lexsort((-stretches[long], region))
    rank = np.arange(len(order)) - np.searchsorted(region[order], region[order])
    return long[order[rank < _NEW_EDGES_A_LANDMARK]]
