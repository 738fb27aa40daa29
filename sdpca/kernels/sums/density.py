"""Density estimates, as logarithms: in many dimensions the densities themselves leave a float's range."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, logsumexp

from sdpca.kernels.summation import TreeSum
from sdpca.kernels.sums.functions import RADIAL_KERNELS, apply_profile, middle, row_blocks, squared_distances
from sdpca.kernels.validation import as_bandwidths, as_number, as_points_and_queries
from sdpca.neighbors import nearest_neighbors
from sdpca.neighbors.validation import check_choice

# Terms vanish below 1e-308, which does not matter to a sum above this.
_SMALLEST_SUM = 1e-280


def log_ball_volume(dimension: float) -> float:
    return float(dimension / 2 * np.log(np.pi) - gammaln(dimension / 2 + 1))


class Parzen:
    """Logarithms of estimates at some queries, for any bandwidths. `left_out` is as for `TreeSum`."""

    def __init__(
        self, points: np.ndarray, queries: np.ndarray, left_out: np.ndarray | None, n_jobs: int | None
    ) -> None:
        self._points, self._queries, self._left_out, self._n_jobs = points, queries, left_out, n_jobs
        self._sum = TreeSum(points, queries, left_out)

    def log_density(self, kernel: str, bandwidths: np.ndarray, rtol: float) -> np.ndarray:
        n_points, dimension = self._points.shape
        log_heights = -dimension * np.log(bandwidths / bandwidths.min())
        sums = self._sum(kernel, bandwidths, np.exp(log_heights), rtol, 0.0, self._n_jobs)
        with np.errstate(divide="ignore"):
            logs = np.log(sums)
            if kernel == "gaussian" or log_heights.min() < np.log(_SMALLEST_SUM):
                faint = np.flatnonzero(sums < _SMALLEST_SUM)
                logs[faint] = self._in_logarithms(faint, kernel, bandwidths, log_heights)
        if kernel == "gaussian":
            log_integral = dimension / 2 * np.log(2 * np.pi)
        else:
            log_integral = log_ball_volume(dimension) + np.log(2 / (dimension + 2))
        n_terms = n_points - (self._left_out is not None)
        return logs - log_integral - dimension * np.log(bandwidths.min()) - np.log(n_terms)

    def _in_logarithms(
        self, queries: np.ndarray, kernel: str, bandwidths: np.ndarray, log_heights: np.ndarray
    ) -> np.ndarray:
        logs, origin = np.empty(len(queries)), middle(self._points)
        points = self._points - origin
        for rows in row_blocks(len(queries), len(points)):
            chosen = queries[rows]
            squares = squared_distances(self._queries[chosen] - origin, points) / bandwidths**2
            terms = -squares / 2 if kernel == "gaussian" else np.log(apply_profile(kernel, squares))
            if self._left_out is not None:
                terms[np.arange(len(chosen)), self._left_out[chosen]] = -np.inf
            logs[rows] = logsumexp(terms + log_heights, axis=1)
        return logs


def parzen_log_density(
    X: ArrayLike,
    bandwidth: ArrayLike,
    *,
    queries: ArrayLike | None = None,
    kernel: str = "gaussian",
    rtol: float = 1e-6,
    n_jobs: int | None = None,
) -> np.ndarray:
    """The logarithm of the mean of a normalised kernel placed on each row of X.

    The density is approximate, within a factor ``1 ± rtol``. It is zero, and its logarithm −inf, only
    outside the support of the Epanechnikov kernel. Without `queries` it is taken at the rows of X, each
    leaving itself out. `bandwidth` is one number or one for each row of X.
    """
    check_choice("kernel", kernel, RADIAL_KERNELS)
    points, targets = as_points_and_queries(X, queries)
    if queries is None and len(points) == 1:
        raise ValueError("X has one row, and leaving it out leaves nothing. Pass queries.")
    bandwidths, rtol = as_bandwidths(bandwidth, len(points)), as_number("rtol", rtol, 0, 1)
    left_out = np.arange(len(points)) if queries is None else None
    return Parzen(points, targets, left_out, n_jobs).log_density(kernel, bandwidths, rtol)


def knn_log_density(
    X: ArrayLike, n_neighbors: int, *, queries: ArrayLike | None = None, n_jobs: int | None = None
) -> np.ndarray:
    """The logarithm of k / (n V), where V is the volume of the ball that reaches the k-th nearest row.

    Without `queries` it is taken at the rows of X, each leaving itself out. It is +inf where k rows coincide
    with the query.
    """
    radii = nearest_neighbors(X, n_neighbors, queries=queries, n_jobs=n_jobs)[0][:, -1]
    n_points, dimension = np.shape(X)
    with np.errstate(divide="ignore"):
        log_volumes = log_ball_volume(dimension) + dimension * np.log(radii)
    return np.log(n_neighbors / (n_points - (queries is None))) - log_volumes
