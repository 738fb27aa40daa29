"""Kernel matrices: dense, truncated to a sparse matrix, or matrix-free."""

from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator

from sdpca.kernels.summation import KernelSum
from sdpca.kernels.sums.functions import (
    RADIAL_KERNELS,
    Kernel,
    apply_profile,
    gaussian,
    reach,
    row_blocks,
    spaced_rows,
)
from sdpca.kernels.sums.hermite import beats_tree, fast_gauss_transform
from sdpca.kernels.sums.rule import walk
from sdpca.neighbors.distances import distance
from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.trees import LEAF_SIZE, Tree, build_tree
from sdpca.neighbors.validation import check_choice


class Dropped(NamedTuple):
    """Bounds the weighted sum of squares of the dropped entries. A pruned box counts at its nearest point."""

    radius: float
    bandwidth: float
    weights: np.ndarray  # by position
    node_weights: np.ndarray
    row_squares: np.ndarray  # for one copy of each query, by position
    node_row_squares: np.ndarray  # likewise, for every query of a node

    def skips_point(self, query: int, references: Tree, node: int, gap: float) -> bool:
        if gap > self.radius:
            self.row_squares[query] += self.node_weights[node] * gaussian(2 * (gap / self.bandwidth) ** 2)
        return gap > self.radius

    def skips_node(self, query_node: int, references: Tree, node: int, gap: float) -> bool:
        # Boxes just beyond the radius hold nearly all of the loss, so they are opened for a tighter bound.
        is_far = gap > self.radius + self.bandwidth
        if is_far:
            largest = gaussian(2 * (gap / self.bandwidth) ** 2)
            self.node_row_squares[query_node] += self.node_weights[node] * largest
        return is_far

    def compare(self, queries: Tree, query: int, references: Tree, start: int, stop: int) -> None:
        for reference in range(start, stop):
            length = distance(queries.points, query, references.points, reference, 2.0)
            if length > self.radius:
                self.row_squares[query] += self.weights[reference] * gaussian(
                    2 * (length / self.bandwidth) ** 2
                )

    def summarize(self, queries: Tree, query_node: int) -> None:
        """A fixed radius leaves nothing to tighten."""

    def horizon(self, query: int) -> float:
        return np.inf


def truncation_bound(
    points: np.ndarray, weights: np.ndarray, bandwidth: float, radius: float, n_jobs: int | None
) -> float:
    """At least the Frobenius norm of what is dropped, with each point repeated `weights` times."""
    tree = build_tree(points, 2.0, "kd", "midpoint", LEAF_SIZE)
    weights = weights[tree.indices]
    running = np.r_[0, np.cumsum(weights)]
    node_weights = running[tree.stop] - running[tree.start]
    rule = Dropped(
        radius, bandwidth, weights, node_weights, np.zeros_like(weights), np.zeros_like(node_weights)
    )
    walk(lambda: rule, tree, tree, n_jobs)
    return float(np.sqrt(weights @ rule.row_squares + node_weights @ rule.node_row_squares))


Matrix: TypeAlias = np.ndarray | sp.csr_array | LinearOperator

METHODS = ("auto", "dense", "sparse", "matrix-free")
# The largest dense matrix that is built without being asked for: 200 MB.
MAX_DENSE = 5000

_SPARSE_ROW_LENGTH = 100
# Above this, matrix products outrun the tree's loops, which seldom prune there anyway.
_MAX_TREE_FEATURES = 16


def choose_method(method: str, kernel: Kernel, points: np.ndarray, tol: float) -> str:
    check_choice("method", method, METHODS)
    if kernel.name == "knn":
        if method not in ("auto", "sparse"):
            raise ValueError('The knn kernel is always sparse. Use method="auto".')
        return "sparse"
    if kernel.name == "polynomial" and method == "sparse":
        raise ValueError('The polynomial kernel cannot be truncated. Use "dense" or "matrix-free".')
    if method != "auto":
        return method
    if len(points) <= MAX_DENSE:
        return "dense"
    if kernel.name == "polynomial":
        return "matrix-free"
    probes = points[spaced_rows(len(points), 128)]
    n_kept = sum(np.count_nonzero(block > tol) for _, block in kernel.blocks(probes, points))
    fits = n_kept / len(probes) <= max(_SPARSE_ROW_LENGTH, MAX_DENSE**2 / len(points))
    return "sparse" if fits else "matrix-free"


def support(kernel: Kernel, tol: float) -> float:
    """The distance beyond which a radial kernel counts as zero."""
    return kernel.bandwidth * reach(kernel.name, tol if kernel.name == "gaussian" else 0.0)


def kernel_matrix(kernel: Kernel, points: np.ndarray, method: str, tol: float, n_jobs: int | None) -> Matrix:
    if method == "dense":
        return kernel.matrix(points)
    if method == "matrix-free":
        return _operator(kernel, points, points, tol, n_jobs)
    rows = _sparse_rows(kernel, points, NeighborIndex(points, n_jobs=n_jobs), tol)
    return (rows + rows.T) / 2 if kernel.name == "knn" else rows


def kernel_product(
    kernel: Kernel,
    queries: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    method: str,
    tol: float,
    n_jobs: int | None,
) -> np.ndarray:
    """The kernel between new points and `points`, approximated as in `kernel_matrix`, times `weights`."""
    if method == "dense":
        return kernel.product(queries, points, weights)
    if method == "matrix-free":
        return _operator(kernel, queries, points, tol, n_jobs) @ weights
    index = NeighborIndex(points, n_jobs=n_jobs)
    blocks = row_blocks(len(queries), _SPARSE_ROW_LENGTH)
    return np.concatenate([_sparse_rows(kernel, queries[rows], index, tol) @ weights for rows in blocks])


def frobenius_error(
    kernel: Kernel, points: np.ndarray, counts: np.ndarray, method: str, tol: float, n_jobs: int | None
) -> float:
    """A bound on the Frobenius norm of the error of `kernel_matrix`, with points repeated `counts` times."""
    if method == "sparse" and kernel.name == "gaussian":
        return truncation_bound(points, counts, kernel.bandwidth, support(kernel, tol), n_jobs)
    return tol * float(counts.sum()) if method == "matrix-free" and _suits_tree(kernel, points) else 0.0


def _suits_tree(kernel: Kernel, points: np.ndarray) -> bool:
    return kernel.name in RADIAL_KERNELS and points.shape[1] <= _MAX_TREE_FEATURES


def _operator(
    kernel: Kernel, queries: np.ndarray, points: np.ndarray, tol: float, n_jobs: int | None
) -> LinearOperator:
    shape = (len(queries), len(points))
    # A wide kernel leaves the tree nothing to prune. Either way, each entry is within `tol`.
    if kernel.name == "gaussian" and beats_tree(points, queries, kernel.bandwidth, tol):
        transform = partial(
            fast_gauss_transform, points, bandwidth=kernel.bandwidth, queries=queries, atol=tol
        )
        return LinearOperator(shape, lambda weights: transform(weights.ravel()), dtype=np.float64)
    if _suits_tree(kernel, points):
        return KernelSum(
            points, kernel.bandwidth, queries=queries, kernel=kernel.name, rtol=0, atol=tol, n_jobs=n_jobs
        )
    product = partial(kernel.product, queries, points)
    return LinearOperator(shape, product, matmat=product, dtype=np.float64)


def _sparse_rows(kernel: Kernel, queries: np.ndarray, index: NeighborIndex, tol: float) -> sp.csr_array:
    if kernel.name == "knn":
        # One more, since a training point finds itself.
        k = min(kernel.n_neighbors + 1, index.n_points)
        columns = index.nearest(k, queries)[1].ravel()
        values, offsets = np.ones(len(columns)), np.arange(len(queries) + 1) * k
    else:
        distances, columns, offsets = index.within(support(kernel, tol), queries)
        values = apply_profile(kernel.name, np.square(distances, out=distances), kernel.bandwidth)
    return sp.csr_array((values, columns, offsets), shape=(len(queries), index.n_points))
