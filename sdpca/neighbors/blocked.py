"""A traversal for high dimensions: matrix products screen the pairs, and the rule measures the survivors.

For a query u and a reference v, both relative to the centre of the query's block, single-precision BLAS
gives g ≈ (1 − γ)|v|² − 2u·v. In whatever order it sums, the error is below γ(|u|² + 2|v|²)/2, where
γ = 4(d + 8)·2⁻²⁴. So if |u − v| ≤ h then g ≤ (1 + γ)h² − (1 − γ)|u|², and no pair that fails this test can
matter. Centring each block keeps γ|u|² small even for clusters far from the origin and from each other.
"""

import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  Numba's BLAS: its threads can be limited only once it is loaded

from sdpca.neighbors.compilation import allocating, approximate, inline, kernel
from sdpca.neighbors.distances import UNDERFLOW
from sdpca.neighbors.traversal import Rule
from sdpca.neighbors.trees import Tree, node_gap

# A tile of this many queries by this many references stays in a core's cache.
BLOCK_SIZE = 400
_RUN = 64
_SINGLE_ROUNDOFF = 2.0**-24
_SINGLE_UNDERFLOW = 2.0**-120


class BlockedSearch:
    """Euclidean search between the leaves of two trees. Call it with a leaf of the query tree."""

    def __init__(self, rule: Rule, queries: Tree, references: Tree) -> None:
        self.rule, self.queries, self.references = rule, queries, references
        self.leaves = np.flatnonzero(references.right == 0)
        self.leaf_means = np.array(
            [_points_of(references, leaf).mean(axis=0) for leaf in self.leaves.tolist()]
        )
        highest = np.maximum(queries.upper[0], references.upper[0])
        extent = np.max(highest - np.minimum(queries.lower[0], references.lower[0]))
        # A power of two, so scaling is exact. It leaves single precision room both to square and to shrink.
        self.scale = float(np.ldexp(1.0, 40 - np.frexp(max(extent, UNDERFLOW))[1]))

    def __call__(self, query_leaf: int) -> None:
        points = _points_of(self.queries, query_leaf)
        n_queries, n_features = points.shape
        # A median, because an outlier would drag the mean away from every other query.
        center = np.median(points[:: 1 + n_queries // 16], axis=0)
        shifted = (points - center) * self.scale
        query_block = np.ones((n_queries, n_features + 1), dtype=np.float32)
        query_block[:, :-1] = -2 * shifted
        # Near leaves first, and among copies those that win ties, so that the horizons shrink early.
        remoteness = np.sum((self.leaf_means - center) ** 2, axis=1)
        leaves = self.leaves[np.lexsort((self.references.lowest_index[self.leaves], remoteness))]
        _screen_leaves(
            self.rule,
            self.queries,
            query_leaf,
            self.references,
            leaves,
            center,
            self.scale,
            query_block,
            np.sum(shifted**2, axis=1),
            np.empty((BLOCK_SIZE, n_features + 1), dtype=np.float32),
            np.zeros(n_queries * BLOCK_SIZE + _RUN, dtype=np.float32),  # the last run may overshoot
        )


def _points_of(tree: Tree, node: int) -> np.ndarray:
    return tree.points[tree.start[node] : tree.stop[node]]


@kernel
def _screen_leaves(
    rule: Rule,
    queries: Tree,
    query_leaf: int,
    references: Tree,
    leaves: np.ndarray,
    center: np.ndarray,
    scale: float,
    query_block: np.ndarray,
    query_squares: np.ndarray,
    reference_block: np.ndarray,
    products: np.ndarray,
) -> None:
    n_queries, n_features = len(query_block), len(center)
    margin = 4 * (n_features + 8) * _SINGLE_ROUNDOFF
    for leaf in leaves:
        if rule.skips_node(query_leaf, references, leaf, node_gap(queries, query_leaf, references, leaf)):
            continue
        start, size = references.start[leaf], references.stop[leaf] - references.start[leaf]
        _fill_block(references.points, start, size, center, scale, 1 - margin, reference_block)
        _multiply(query_block, reference_block, size, products)
        for row in range(n_queries):
            query = queries.start[query_leaf] + row
            offset = n_features * _SINGLE_UNDERFLOW - (1 - margin) * query_squares[row]
            column = 0
            while True:
                horizon = (rule.horizon(query) + UNDERFLOW) * scale
                # With millions of features the error bound no longer holds, and every pair is measured.
                threshold = (1 + margin) * horizon * horizon + offset if margin < 0.5 else np.inf
                column = _next_at_most(products, row * size, size, column, np.float32(threshold))
                if column == size:
                    break
                rule.compare(queries, query, references, start + column, start + column + 1)
                column += 1
        rule.summarize(queries, query_leaf)


@inline
def _fill_block(
    points: np.ndarray,
    start: int,
    size: int,
    center: np.ndarray,
    scale: float,
    shrink: float,
    block: np.ndarray,
) -> None:
    """Write the rows (v, shrink·|v|²)."""
    n_features = len(center)
    for row in range(size):
        for axis in range(n_features):
            block[row, axis] = (points[start + row, axis] - center[axis]) * scale
        block[row, n_features] = shrink * _sum_of_squares(block, row, n_features)


@approximate
def _sum_of_squares(block: np.ndarray, row: int, n_features: int) -> float:
    total = 0.0
    for axis in range(n_features):
        value = np.float64(block[row, axis])
        total += value * value
    return total


@allocating
def _multiply(query_block: np.ndarray, reference_block: np.ndarray, size: int, products: np.ndarray) -> None:
    tile = products[: len(query_block) * size].reshape(len(query_block), size)
    np.dot(query_block, reference_block[:size].T, tile)


@inline
def _next_at_most(products: np.ndarray, row_start: int, size: int, column: int, threshold: np.float32) -> int:
    """The first column of a row, from `column` on, whose value is at most the threshold, or else `size`."""
    # Nearly all runs have no such value. Testing a run without a branch lets it vectorise.
    while column < size:
        found = False
        for step in range(_RUN):
            found |= products[np.uint64(row_start + column + step)] <= threshold
        if found:
            for candidate in range(column, min(column + _RUN, size)):
                if products[row_start + candidate] <= threshold:
                    return candidate
        column += _RUN
    return size
