"""The fast Gauss transform: Hermite series on a grid of boxes, translated to Taylor series.

Lengths are in units of √2 bandwidths, which makes the kernel exp(−d²), and boxes have side 1. For a source
at s from its box's centre and a target at t from the centre of a box c further on, along one axis

    exp(−(c + t − s)²) = Σ_a Σ_b (sᵃ/a!) ((−t)ᵇ/b!) h_{a+b}(c),

where h are the Hermite functions. The kernel is a product over axes, so each is translated in turn.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import eval_hermite, gammaln

from sdpca.kernels.sums.functions import dot
from sdpca.kernels.validation import as_bandwidth, as_column, as_number, as_points_and_queries
from sdpca.neighbors.compilation import inline, kernel

_N_AXES = 3
# Two grids of this size, 1 GB together, exist at once.
_MAX_COEFFICIENTS = 2**26
# |h_n(x)| ≤ _CRAMER · √(2ⁿ n!), by Cramér's inequality.
_CRAMER = 1.09
_FINEST = 1e-12
# In the time of one kernel value, about this many terms of a series are handled, or of a translation.
_SERIES_TERMS_A_VALUE, _TRANSLATED_TERMS_A_VALUE = 2, 10


def fast_gauss_transform(
    X: ArrayLike,
    weights: ArrayLike,
    bandwidth: float,
    *,
    queries: ArrayLike | None = None,
    atol: float = 1e-6,
) -> np.ndarray:
    """Approximate ``Σ_j weights[j] exp(−|query − X[j]|² / 2 bandwidth²)`` in up to three dimensions.

    Every sum is within ``atol * sum(abs(weights))`` of the truth. Time is linear in the points and in the
    volume that they span, measured in bandwidths, so this suits wide kernels and `KernelSum` narrow ones.
    `queries` are by default the rows of X.
    """
    points, targets = as_points_and_queries(X, queries)
    n_features = points.shape[1]
    if n_features > _N_AXES:
        raise ValueError(f"The fast Gauss transform takes up to 3 columns, not {n_features}. Use KernelSum.")
    weights = as_column("weights", weights, len(points))
    unit = np.sqrt(2) * as_bandwidth(bandwidth)
    order, cutoff = _order_and_cutoff(as_number("atol", atol, _FINEST, 0.5), n_features)

    corner = points.min(axis=0)
    points, targets = (points - corner) / unit, (targets - corner) / unit
    is_near = np.all((targets > -cutoff) & (targets < points.max(axis=0) + cutoff), axis=1)
    targets = targets[is_near]
    corner = targets.min(axis=0, initial=0)
    points, targets = points - corner, targets - corner
    extent = np.maximum(points.max(axis=0), targets.max(axis=0, initial=0))
    n_boxes, n_reached = np.floor(extent) + 1, int(np.ceil(cutoff))
    if np.prod(n_boxes * order) > _MAX_COEFFICIENTS:
        raise ValueError(
            f"The points span {extent.max() * np.sqrt(2):.3g} bandwidths, too many for the fast Gauss "
            "transform's grid. Raise atol or use KernelSum."
        )

    # Missing axes come first, with one box and one term, so that the innermost loops are the long ones.
    padding = (_N_AXES - n_features, 0)
    orders = np.pad(np.full(n_features, order), padding, constant_values=1)
    grid = np.zeros(np.pad(n_boxes.astype(np.int64), padding, constant_values=1) * orders)
    terms = np.empty((_N_AXES, order))
    _spread(np.pad(points, ((0, 0), padding)), weights, orders, terms, grid)
    shape, translation = grid.shape, _translation(order, n_reached)
    for length in shape[padding[0] :]:
        grid = _translate(grid.reshape(length, -1), translation, order, n_reached)
    near_sums, sums = np.empty(len(targets)), np.zeros(len(is_near))
    _gather(np.pad(targets, ((0, 0), padding)), orders, terms, grid.reshape(shape), near_sums)
    sums[is_near] = near_sums
    return sums


def beats_tree(points: np.ndarray, queries: np.ndarray, bandwidth: float, atol: float) -> bool:
    """Whether the transform can give these sums, and is likely to be the faster way."""
    n_features = points.shape[1]
    if n_features > _N_AXES or atol < _FINEST:
        return False
    order, cutoff = _order_and_cutoff(atol, n_features)
    n_boxes = np.ptp(np.concatenate([points, queries]), axis=0) / (np.sqrt(2) * bandwidth) + 2
    if n_boxes.max() > _MAX_COEFFICIENTS or np.prod(n_boxes * order) > _MAX_COEFFICIENTS / 8:
        return False
    n_near = np.minimum(2 * cutoff + 1, n_boxes)
    series = (len(points) + len(queries)) * order**n_features / _SERIES_TERMS_A_VALUE
    translations = np.prod(n_boxes * order) * n_near.sum() * order / _TRANSLATED_TERMS_A_VALUE
    return bool(series + translations < len(points) * len(queries) * np.prod(n_near / n_boxes))


@lru_cache(maxsize=16)
def _order_and_cutoff(atol: float, n_features: int) -> tuple[int, float]:
    """The fewest terms of each series, and the least reach along an axis, that keep within `atol`."""
    # Errors e on each of d factors, none above 1, make at most (1 + e)^d − 1.
    error = np.expm1(np.log1p(atol) / n_features)
    a, b = np.ogrid[:80, :80]
    log_sizes = gammaln(a + b + 1) / 2 - (a + b) * np.log(2) / 2 - gammaln(a + 1) - gammaln(b + 1)
    sizes = _CRAMER * np.exp(log_sizes)
    order = next(order for order in range(1, 80) if sizes[np.maximum(a, b) >= order].sum() <= error)
    return order, float(np.sqrt(-np.log(error)))


def _translation(order: int, n_reached: int) -> np.ndarray:
    """Rows for the Hermite terms of the boxes within reach of one box, and columns for its Taylor terms."""
    shift, a, b = np.ogrid[n_reached : -n_reached - 1 : -1, :order, :order]
    return ((-1.0) ** b * eval_hermite(a + b, shift) * np.exp(-(shift**2.0))).reshape(-1, order)


def _translate(grid: np.ndarray, translation: np.ndarray, order: int, n_reached: int) -> np.ndarray:
    """Translate along the first axis and make it the last."""
    result = np.empty(grid.shape[::-1])
    for start in range(0, len(grid), order):
        first = start - n_reached * order
        low, high = max(first, 0), min(first + len(translation), len(grid))
        result[:, start : start + order] = grid[low:high].T @ translation[low - first : high - first]
    return result


@inline
def _fill_terms(point: np.ndarray, orders: np.ndarray, terms: np.ndarray) -> tuple[int, int, int]:
    """Store offsetⁿ/n! for each axis, and return where the point's box starts in the grid."""
    for axis in range(_N_AXES):
        offset, term = point[axis] - np.floor(point[axis]) - 0.5, 1.0
        for power in range(orders[axis]):
            terms[axis, power] = term
            term *= offset / (power + 1)
    return int(point[0]) * orders[0], int(point[1]) * orders[1], int(point[2]) * orders[2]


@kernel
def _spread(
    points: np.ndarray, weights: np.ndarray, orders: np.ndarray, terms: np.ndarray, grid: np.ndarray
) -> None:
    for point in range(len(points)):
        i, j, k = _fill_terms(points[point], orders, terms)
        for a in range(orders[0]):
            for b in range(orders[1]):
                factor, line = weights[point] * terms[0, a] * terms[1, b], grid[i + a, j + b][k:]
                for c in range(orders[2]):
                    line[c] += factor * terms[2, c]


@kernel
def _gather(
    points: np.ndarray, orders: np.ndarray, terms: np.ndarray, grid: np.ndarray, sums: np.ndarray
) -> None:
    for point in range(len(points)):
        i, j, k = _fill_terms(points[point], orders, terms)
        total = 0.0
        for a in range(orders[0]):
            for b in range(orders[1]):
                total += terms[0, a] * terms[1, b] * dot(terms[2], grid[i + a, j + b][k:])
        sums[point] = total
