"""The public search functions."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.metrics import ANGULAR_METRICS
from sdpca.neighbors.validation import as_radius


def nearest_neighbors(
    X: ArrayLike,
    n_neighbors: int,
    *,
    queries: ArrayLike | None = None,
    metric: str = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    groups: ArrayLike | None = None,
    query_groups: ArrayLike | None = None,
    algorithm: str = "auto",
    tree: str = "kd",
    split: str = "midpoint",
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the exact nearest rows of X, ordered by distance and then by index.

    The result is the same, bit for bit, for every `algorithm`, `tree`, `split` and `n_jobs`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_points, n_features)
        A sparse matrix stays sparse, and gives the result of its dense copy. It takes every metric but
        "mahalanobis", "tangent" and "haversine".
    n_neighbors : int
        Every query must have this many rows to choose from.
    queries : array-like or sparse matrix of shape (n_queries, n_features), optional
        By default the rows of X, each leaving out itself but not its copies.
    metric : str
        "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation", "mahalanobis",
        "haversine", "hamming", "tanimoto" or "tangent".
        The cosine distance is 1 − cos θ, and the correlation distance 1 − r. The haversine distance is the
        angle, in radians, between places given as (latitude, longitude). The hamming distance is the share of
        the columns that differ. The tanimoto distance is Σ|x − y| / Σmax(x, y), for sets as rows of 0 and 1
        or for amounts. The tangent distance is between images, and discounts small shifts, rotations,
        stretches and changes of thickness. It breaks the triangle inequality.
    metric_params : dict, optional
        For minkowski, the exponent "p". For mahalanobis, the covariance "V" or its inverse "VI";
        without either, the covariance is estimated from X. For tangent, the images' "shape" (square by
        default), the "smoothing" in pixels, and "tangents": names of transformations, or matrices. For
        haversine, "degrees": True if the places are in degrees rather than radians.
    groups, query_groups : array-like, optional
        A label for each row of X and of `queries`. A query never matches a row with its own label.
    algorithm : {"auto", "naive", "single_tree", "dual_tree", "blocked"}
        The two trees take neither sparse points nor the hamming, tanimoto and tangent distances.
    tree : {"kd", "ball"}
    split : {"midpoint", "median"}
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Returns
    -------
    distances : float64 array of shape (n_queries, n_neighbors)
    indices : int64 array of shape (n_queries, n_neighbors)
    """
    index = NeighborIndex(
        X, metric, metric_params, algorithm=algorithm, tree=tree, split=split, n_jobs=n_jobs
    )
    lengths, indices = index.nearest(n_neighbors, queries, groups, query_groups)
    return cosine_distances(lengths) if metric in ANGULAR_METRICS else lengths, indices


def radius_neighbors(
    X: ArrayLike,
    radius: float,
    *,
    queries: ArrayLike | None = None,
    metric: str = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    groups: ArrayLike | None = None,
    query_groups: ArrayLike | None = None,
    algorithm: str = "auto",
    tree: str = "kd",
    split: str = "midpoint",
    n_jobs: int | None = None,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Find all rows of X at a distance of at most `radius`, ordered by distance and then by index.

    The other parameters are those of `nearest_neighbors`.

    Returns
    -------
    distances : list of float64 arrays, one for each query
    indices : list of int64 arrays, one for each query
    """
    radius = as_radius(radius)
    index = NeighborIndex(
        X, metric, metric_params, algorithm=algorithm, tree=tree, split=split, n_jobs=n_jobs
    )
    reach = _longest_chord(radius) if metric in ANGULAR_METRICS else radius
    lengths, indices, offsets = index.within(reach, queries, groups, query_groups)
    distances = cosine_distances(lengths) if metric in ANGULAR_METRICS else lengths
    rows = [slice(start, stop) for start, stop in pairwise(offsets.tolist())]
    return [distances[row] for row in rows], [indices[row] for row in rows]


def cosine_distances(chords: np.ndarray) -> np.ndarray:
    # Unlike 1 − u·v, this stays accurate for small angles.
    return np.minimum(chords * chords / 2, 2)


def _longest_chord(radius: float) -> float:
    """The longest chord whose cosine distance, as rounded, is within the radius."""
    if radius >= 2:
        return np.inf
    # The square root is off by at most a unit in the last place.
    root = np.sqrt(2 * radius)
    chords = np.array([np.nextafter(root, 0), root, np.nextafter(root, np.inf)])
    return float(chords[cosine_distances(chords) <= radius].max(initial=0))
