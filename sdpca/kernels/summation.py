"""Kernel sums by dual-tree traversal, with a guaranteed error."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from sdpca.cores import count_cores
from sdpca.kernels.sums.functions import RADIAL_KERNELS
from sdpca.kernels.sums.rule import FUSED_AXES, Sum, describe_nodes, settle, walk
from sdpca.kernels.validation import as_bandwidths, as_column, as_number, as_points_and_queries
from sdpca.neighbors.trees import build_tree
from sdpca.neighbors.validation import check_choice

# Much larger than for neighbour search: in vector code, a hundred kernel values cost as much as one bound.
_LEAF_SIZE = 256
_QUERY_LEAF_SIZE = 64


class TreeSum:
    """The trees for sums over some points at some queries, for any weights and bandwidths.

    `left_out` gives for each query the index of a point that it ignores, which must be a copy of it.
    """

    def __init__(self, points: np.ndarray, queries: np.ndarray, left_out: np.ndarray | None = None) -> None:
        self._references = tree = build_tree(points, 2.0, "kd", "median", _LEAF_SIZE)
        self._queries = build_tree(queries, 2.0, "kd", "midpoint", _QUERY_LEAF_SIZE) if len(queries) else None
        self._columns = np.zeros((max(FUSED_AXES, points.shape[1]), len(points)))
        self._columns[: points.shape[1]] = tree.points.T
        self._left_out = np.empty(0, dtype=np.int64)
        if left_out is not None and self._queries is not None:
            self._left_out = np.argsort(tree.indices)[left_out[self._queries.indices]]

    def __call__(
        self,
        kernel: str,
        bandwidths: np.ndarray,
        weights: np.ndarray,
        rtol: float,
        atol: float,
        n_jobs: int | None,
    ) -> np.ndarray:
        references, queries = self._references, self._queries
        if queries is None:
            return np.zeros(0)
        result = np.zeros(len(queries.points))
        if not weights.any():
            return result
        precisions, weights = bandwidths[references.indices] ** -2.0, weights[references.indices]
        node_precisions, node_weights = np.empty((2, len(references.start), 2))
        describe_nodes(references, precisions, weights, node_precisions, node_weights)
        sums, floors, spent = np.zeros((3, len(queries.points)))
        node_sums, node_floors = np.zeros((2, len(queries.start)))
        shared = (
            *(kernel == "gaussian", rtol, atol),
            *(self._columns, precisions, weights, node_precisions, node_weights),
            *(queries.points, queries.lower, queries.upper, self._left_out),
            *(sums, floors, spent, node_sums, node_floors),
        )
        walk(lambda: Sum(*shared, np.zeros(_LEAF_SIZE)), queries, references, n_jobs)
        settle(queries, node_sums, sums)
        result[queries.indices] = sums
        return result


class KernelSum(LinearOperator):
    """The matrix ``K[i, j] = k(queries[i], X[j])`` as an operator that never stores it.

    ``KernelSum(...) @ w`` is approximate. Up to rounding, entry i is within
    ``rtol * (K @ abs(w))[i] + atol * sum(abs(w))`` of the truth, for weights of either sign.

    Parameters
    ----------
    X : array-like of shape (n_points, n_features)
    bandwidth : float, or an array with one for each row of X
    queries : array-like of shape (n_queries, n_features), optional
        By default the rows of X.
    kernel : {"gaussian", "epanechnikov"}
        ``exp(−d²/2h²)`` or ``max(0, 1 − d²/h²)``.
    rtol, atol : float
        With ``rtol=0`` the operator is exactly linear: a fixed matrix, every entry within `atol` of K's.
    n_jobs : int, optional
        The number of threads, which does not change the result. By default, one for each core.
    """

    def __init__(
        self,
        X: ArrayLike,
        bandwidth: ArrayLike,
        *,
        queries: ArrayLike | None = None,
        kernel: str = "gaussian",
        rtol: float = 1e-6,
        atol: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        check_choice("kernel", kernel, RADIAL_KERNELS)
        count_cores(n_jobs)
        self._points, self._queries = (rows.copy() for rows in as_points_and_queries(X, queries))
        self._bandwidths = as_bandwidths(bandwidth, len(self._points)).copy()
        self._kernel, self._n_jobs = kernel, n_jobs
        self._rtol, self._atol = as_number("rtol", rtol, 0, 1), as_number("atol", atol, 0, 1)
        self._sum = TreeSum(self._points, self._queries)
        super().__init__(np.float64, (len(self._queries), len(self._points)))

    def _matvec(self, weights: np.ndarray) -> np.ndarray:
        weights = as_column("weights", np.ravel(weights), self.shape[1])
        return self._sum(self._kernel, self._bandwidths, weights, self._rtol, self._atol, self._n_jobs)

    def _adjoint(self) -> "KernelSum":
        if np.ptp(self._bandwidths):
            raise ValueError("A KernelSum has a transpose only if all points have the same bandwidth.")
        return KernelSum(
            self._queries,
            self._bandwidths[0],
            queries=self._points,
            kernel=self._kernel,
            rtol=self._rtol,
            atol=self._atol,
            n_jobs=self._n_jobs,
        )

    _transpose = _adjoint
