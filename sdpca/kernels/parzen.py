"""Logarithms of Parzen estimates, accurate however small the density is."""

import numpy as np
from scipy.special import gammaln, logsumexp

from sdpca.kernels.pairwise import middle, row_blocks, squared_distances
from sdpca.kernels.profiles import apply_profile
from sdpca.kernels.summation import TreeSum

# Terms vanish below 1e-308, which does not matter to a sum above this.
_SMALLEST_SUM = 1e-280


def log_ball_volume(dimension: float) -> float:
    return float(dimension / 2 * np.log(np.pi) - gammaln(dimension / 2 + 1))


class Parzen:
    """Estimates from some points at some queries, for any bandwidths. `left_out` is as for `TreeSum`."""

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
