"""The fast Gauss transform: Hermite series on a grid of boxes, translated to Taylor series.

Lengths are in units of √2 bandwidths, which makes the kernel exp(−d²), and boxes have side 1 or 2. For a source at
s from its box's centre and a target at t from the centre of a box c further on, along one axis

    exp(−(c + t − s)²) = Σ_a Σ_b (sᵃ/a!) ((−t)ᵇ/b!) h_{a+b}(c),

where h are the Hermite functions. The kernel is a product over axes, so each is translated in turn.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import eval_hermite, gammaln

from sdpca.kernels.validation import as_bandwidth, as_column, as_number, as_points_and_queries
from sdpca.neighbors.compilation import approximate, inline, kernel

_N_AXES = 3
# Two grids of this size, 1 GB together, exist at once.
_MAX_COEFFICIENTS = 2**26
# |h_n(x)| ≤ _CRAMER · √(2ⁿ n!), by Cramér's inequality.
_CRAMER = 1.09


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
    # Errors e on each of d factors, none above 1, make at most (1 + e)^d − 1.
    axis_error = float(np.expm1(np.log1p(as_number("atol", atol, 1e-12, 0.5)) / n_features))
    cutoff = np.sqrt(-np.log(axis_error))

    corner = points.min(axis=0)
    points, targets = (points - corner) / unit, (targets - corner) / unit
    is_near = np.all((targets > -cutoff) & (targets < points.max(axis=0) + cutoff), axis=1)
    targets = targets[is_near]
    corner = targets.min(axis=0, initial=0)
    points, targets = points - corner, targets - corner
    extent = np.maximum(points.max(axis=0), targets.max(axis=0, initial=0))
    side, order = _choose_boxes(extent, axis_error)
    points, targets, n_boxes = points / side, targets / side, np.floor(extent / side) + 1
    n_reached = int(np.ceil(cutoff / side))

    # Missing axes come first, with one box and one term, so that the innermost loops are the long ones.
    padding = (_N_AXES - n_features, 0)
    orders = np.pad(np.full(n_features, order), padding, constant_values=1)
    grid = np.zeros(np.pad(n_boxes.astype(np.int64), padding, constant_values=1) * orders)
    terms = np.empty((_N_AXES, order))
    _spread(np.pad(points, ((0, 0), padding)), weights, orders, terms, grid)
    shape, translation = grid.shape, _translation(side, order, n_reached)
    for length in shape[padding[0] :]:
        grid = _translate(grid.reshape(length, -1), translation, order, n_reached)
    near_sums, sums = np.empty(len(targets)), np.zeros(len(is_near))
    _gather(np.pad(targets, ((0, 0), padding)), orders, terms, grid.reshape(shape), near_sums)
    sums[is_near] = near_sums
    return sums


def _choose_boxes(extent: np.ndarray, error: float) -> tuple[int, int]:
    """Their side and the order of the series. Larger boxes cost more for each point, but make a smaller grid."""
    for side in (1, 2):
        order = _series_order(side, error)
        if np.sum(np.log((np.floor(extent / side) + 1) * order)) <= np.log(_MAX_COEFFICIENTS):
            return side, order
    raise ValueError(
        f"The points span {extent.max() * np.sqrt(2):.3g} bandwidths, too many for the fast Gauss "
        "transform's grid. Raise atol or use KernelSum."
    )


def _series_order(side: int, error: float) -> int:
    """The fewest terms of each series for which the rest is within `error` anywhere in two boxes."""
    a, b = np.ogrid[:80, :80]
    log_sizes = gammaln(a + b + 1) / 2 + (a + b) * np.log(side / np.sqrt(2)) - gammaln(a + 1) - gammaln(b + 1)
    sizes = _CRAMER * np.exp(log_sizes)
    return next(order for order in range(1, 80) if sizes[np.maximum(a, b) >= order].sum() <= error)


def _translation(side: int, order: int, n_reached: int) -> np.ndarray:
    """Rows for the Hermite terms of the boxes within reach of one box, and columns for its Taylor terms."""
    shift, a, b = np.ogrid[n_reached : -n_reached - 1 : -1, :order, :order]
    functions = eval_hermite(a + b, side * shift) * np.exp(-((side * shift) ** 2.0))
    # Offsets within a box are stored in units of its side.
    return ((-1.0) ** b * float(side) ** (a + b) * functions).reshape(-1, order)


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
                total += terms[0, a] * terms[1, b] * _dot(terms[2], grid[i + a, j + b][k:])
        sums[point] = total


@approximate
def _dot(terms: np.ndarray, line: np.ndarray) -> float:
    total = 0.0
    for power in range(len(terms)):
        total += terms[power] * line[power]
    return total
