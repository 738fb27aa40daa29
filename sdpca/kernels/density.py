"""Density estimates, as logarithms: in many dimensions the densities themselves leave a float's range."""

import numpy as np
from numpy.typing import ArrayLike

from sdpca.kernels.parzen import Parzen, log_ball_volume
from sdpca.kernels.profiles import RADIAL_KERNELS
from sdpca.kernels.validation import as_bandwidths, as_number, as_points_and_queries
from sdpca.neighbors import nearest_neighbors
from sdpca.neighbors.validation import check_choice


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
