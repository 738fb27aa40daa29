"""Bandwidths chosen from the data. Copies of a point count once, or the best bandwidth would be zero."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from sdpca.kernels.sums.density import Parzen
from sdpca.kernels.sums.functions import RADIAL_KERNELS, middle, spaced_rows, squared_distances
from sdpca.kernels.validation import SHORTEST, as_bandwidth, as_points_and_queries, merge_copies
from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.validation import as_count, check_choice

# How many points the likelihood is averaged over. Each is still predicted from all the others.
N_SCORED = 2000

_N_FOR_MEDIAN = 500
_LIKELIHOOD_RTOL = 1e-5


def median_bandwidth(X: ArrayLike) -> float:
    """The median distance between two different rows, or 1 if all are equal. Above 500 rows, of a sample."""
    return _median_distance(as_points_and_queries(X, None)[0])


def likelihood_bandwidth(X: ArrayLike, *, kernel: str = "gaussian", n_jobs: int | None = None) -> float:
    """The bandwidth whose Parzen estimate gives the highest likelihood to points left out one at a time.

    Above 2,000 distinct rows, a sample of them is scored. Constant columns are ignored.
    """
    points = merge_copies(as_points_and_queries(X, None)[0]).points
    return _likeliest_factor(points, np.ones(len(points)), kernel, n_jobs)


def adaptive_bandwidths(
    X: ArrayLike, *, n_neighbors: int = 15, kernel: str = "gaussian", n_jobs: int | None = None
) -> np.ndarray:
    """A bandwidth for each row, wider where the data is sparse.

    Each is proportional to f^(−1/d) for the nearest-neighbour estimate f, which is to say to the distance
    to the row's `n_neighbors`-th distinct neighbour. The common factor is as in `likelihood_bandwidth`.
    """
    points, _, of_row = merge_copies(as_points_and_queries(X, None)[0])
    k = min(as_count("n_neighbors", n_neighbors), len(points) - 1)
    scales = NeighborIndex(points, n_jobs=n_jobs).nearest(k)[0][:, -1] if k else np.ones(1)
    scales = resolvable(scales)
    return (_likeliest_factor(points, scales, kernel, n_jobs) * scales)[of_row]


def global_bandwidth(choice: Any, rows: np.ndarray, kernel: str, n_jobs: int | None) -> float:
    """The number that an estimator's `bandwidth` stands for."""
    if not isinstance(choice, str):
        return as_bandwidth(choice)
    if choice == "median":
        return _median_distance(rows)
    if choice == "likelihood":
        return likelihood_bandwidth(
            rows, kernel=kernel if kernel in RADIAL_KERNELS else "gaussian", n_jobs=n_jobs
        )
    raise ValueError(f"bandwidth must be a positive number, 'median' or 'likelihood' here, not {choice!r}.")


def resolvable(lengths: np.ndarray) -> np.ndarray:
    """Distances between distinct points, raised to where their squares are safe to divide by."""
    if lengths.max() < SHORTEST:
        raise ValueError(
            f"The rows of X differ by less than {SHORTEST:g}, too little for a kernel. Rescale them."
        )
    return np.maximum(lengths, SHORTEST)


def maximize(score: Callable[[float], float], lowest: float) -> float:
    """The best bandwidth from `lowest` up, for a score that falls without end as the bandwidth grows."""
    scores = [score(lowest)]
    # Three falls in a row, so that a dip between two peaks is crossed.
    while len(scores) - 1 - np.argmax(scores) < 3:
        scores.append(score(lowest * 2.0 ** len(scores)))
    best = int(np.argmax(scores))
    refined = minimize_scalar(
        lambda power: -score(lowest * 2**power), bounds=(max(best - 1, 0), best + 1), options={"xatol": 0.01}
    )
    return float(lowest * 2 ** (refined.x if -refined.fun > scores[best] else best))


def _median_distance(rows: np.ndarray) -> float:
    sample = rows[spaced_rows(len(rows), _N_FOR_MEDIAN)]
    if np.all(sample == sample[0]):
        distinct = merge_copies(rows).points
        return _median_distance(distinct) if len(distinct) > 1 else 1.0
    sample = sample - middle(sample)
    squares = squared_distances(sample, sample)[np.tri(len(sample), k=-1, dtype=bool)]
    distances = np.sqrt(squares[squares > 0])
    return float(resolvable(np.array(np.median(distances) if len(distances) else 0.0)))


def _likeliest_factor(points: np.ndarray, scales: np.ndarray, kernel: str, n_jobs: int | None) -> float:
    check_choice("kernel", kernel, RADIAL_KERNELS)
    if len(points) == 1:
        return 1.0
    points = np.ascontiguousarray(points[:, np.ptp(points, axis=0) > 0])
    distances, nearest = NeighborIndex(points, n_jobs=n_jobs).nearest(min(len(points) - 1, 8))
    gaps = np.min(resolvable(distances) / scales[nearest], axis=1)
    scored = spaced_rows(len(points), N_SCORED)
    if kernel == "gaussian":
        # At the optimum, dimension × bandwidth² is an average of squared distances to other points.
        lowest = np.sqrt(np.mean(gaps[scored] ** 2) / points.shape[1]) / 2
    else:
        # A point outside every other's kernel would have no likelihood at all.
        lowest = gaps.max() * 1.001
    parzen = Parzen(points, points[scored], scored, n_jobs)
    return maximize(
        lambda factor: parzen.log_density(kernel, factor * scales, _LIKELIHOOD_RTOL).mean(), lowest
    )
