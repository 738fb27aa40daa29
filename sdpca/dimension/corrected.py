"""The bias-corrected estimator: a point between what distances and angles read, and a range around it.

Distances read low in high dimensions, where no sample is dense enough to look even. Angles do not: two
independent directions in d dimensions have a mean squared cosine of 1/d, however few the points. But angles
read high under curvature, since a curved neighbourhood spreads into extra directions. Signs of curvature and
of sparsity decide how far to go from one reading to the other.
"""

from itertools import combinations
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, expit

from sdpca.dimension.estimators import MLE_NEIGHBORS, log_ratios
from sdpca.dimension.neighborhoods import Neighborhoods, Separation

N_INNER, N_OUTER = 6, 32
_MOST_VALUES = 2**21
_MOST_NOISE = 0.5
_OUTER_COLUMN = 5
# In d dimensions, the log of the squared radius grows by this over d from the inner neighbours to all.
_WIDENING = 2 * (digamma(np.arange(1, N_OUTER + 1)).mean() - digamma(np.arange(1, N_INNER + 1)).mean())
# The two readings by angles differ by about this much on flat data.
_CHANCE_GROWTH = 0.03
# If neighbourhoods fill this share of the axes, no sample rules out that the data has them all.
_FULL = 0.9
# Columns (a, b, c, d): the ways to choose two disjoint pairs among the inner neighbours.
_QUADRUPLES = (
    np.array(list(combinations(range(N_INNER), 4)))[:, [0, 1, 2, 3, 0, 2, 1, 3, 0, 3, 1, 2]].reshape(-1, 4).T
)


class Readings(NamedTuple):
    """Arrays of one shape. The first four are dimensions."""

    by_distances: np.ndarray
    by_angles: np.ndarray  # among the inner neighbours
    by_outer_angles: np.ndarray
    across: np.ndarray  # by angles between two neighbourhoods, which differ as the manifold turns
    unevenness: np.ndarray  # the standard deviation of the log density

    @classmethod
    def from_means(cls, means: np.ndarray) -> "Readings":
        """From means of the rows of `statistics`."""
        ratios, radii, squares, inner, outer, across = np.moveaxis(means[..., 1:] / means[..., :1], -1, 0)
        # Ties and runs of related neighbours make distances read high, and leave angles alone.
        by_distances = 1 / np.maximum(ratios, inner)
        unevenness = by_distances * np.sqrt(np.maximum(squares - radii**2, 1e-12))
        return cls(by_distances, 1 / inner, 1 / outer, 1 / across, unevenness)


class Calibration(NamedTuple):
    """Fitted to known manifolds by ``benchmarks/dimension_calibration.py``, which prints these lines."""

    trust: tuple[float, ...] = (-4.73, 7.66, 2.57)
    ends: tuple[float, ...] = (0.19, 4.88, 2.03, 3.03)
    below: tuple[float, ...] = (0.03, 0.75, 0.26, 1.64)
    above: tuple[float, ...] = (0.13, 0.19, 0.0, 0.51)


CALIBRATION = Calibration()


def blend(
    readings: Readings, rank: ArrayLike, noise_share: ArrayLike, constants: Calibration = CALIBRATION
) -> np.ndarray:
    """The dimension. If distances and angles agree, and there is no noise, it is about what both read."""
    distances, angles, outer, across, unevenness = readings
    stretching, filling, bending, noise = constants.ends
    # Curvature inflates distances a little too.
    lowest = np.log(distances) - stretching * np.log(angles / distances)
    # Neighbourhoods that nearly fill their space are only uneven in shape, and have all its dimensions.
    highest = np.log(angles) + np.log(rank / angles) * np.minimum(outer / rank, 1) ** filling
    # What curvature adds grows with the squared radius, so follow that growth back to a radius of zero.
    growth = np.maximum(np.log(np.minimum(outer, across) / angles) - _CHANCE_GROWTH, 0)
    highest = np.maximum(highest - bending * growth / np.expm1(_WIDENING / distances), lowest)
    # Angles are trusted where the manifold hardly turns, and where an uneven density misleads distances.
    base, straight, uneven = constants.trust
    trust = expit(base + straight * np.minimum(outer / across, 1) + uneven * np.log(unevenness))
    # Noise along the manifold adds no dimension.
    noise_across = np.minimum(noise_share, _MOST_NOISE) * np.maximum(1 - angles / rank, 0)
    logs = lowest + trust * (highest - lowest) - noise * noise_across
    return np.minimum(np.maximum(np.exp(logs), np.minimum(distances, 1)), rank)


def margins(
    readings: Readings,
    dimension: ArrayLike,
    rank: ArrayLike,
    noise_share: ArrayLike,
    constants: Calibration = CALIBRATION,
) -> tuple[np.ndarray, np.ndarray]:
    """The factors by which the truth may lie below and above `dimension`. They grow as the readings part."""
    distances, angles, outer, *_ = readings
    gulf, noise = np.log(angles / distances), np.minimum(noise_share, _MOST_NOISE)
    filling = np.log(np.divide(rank, dimension)) * np.minimum(outer / rank, 1) ** 4
    below = 1, np.log(np.maximum(dimension / distances, 1)), gulf, noise
    above = 1, np.log(np.maximum(angles / dimension, 1)), gulf, filling
    factors = np.exp([sum(map(mul, constants.below, below)), sum(map(mul, constants.above, above))])
    return factors[0], np.maximum(
        factors[1], (outer >= _FULL * np.asarray(rank)) * np.divide(rank, dimension)
    )


def point_readings(rows: np.ndarray, distances: np.ndarray, rank: int) -> np.ndarray:
    """A rough dimension for each query, from its row of `statistics` and all its neighbours' distances."""
    by_distances = 1 / np.maximum(log_ratios(distances)[:, 0], 1 / rank)
    by_angles = 1 / np.maximum(rows[:, _OUTER_COLUMN], 1 / rank)
    # Beside a denser part with fewer dimensions, the neighbours are that part's, and so are their angles.
    is_own = (rows[:, 0] > 0) & (by_distances < 2 * by_angles)
    # Weighted by their precision. A gap among the neighbours makes distances read low, and is no dimension.
    return np.where(is_own, np.cbrt(by_angles**2 * np.maximum(by_distances, by_angles / 2)), by_distances)


def statistics(
    points: np.ndarray, queries: np.ndarray, neighborhoods: Neighborhoods, separation: Separation
) -> np.ndarray:
    """A row for each query. It starts with 1, or is all 0 if its neighbours are mostly related."""
    distances, neighbors, _ = neighborhoods
    n_parts = min(1 + neighbors.size * max(points.shape[1], N_OUTER) // _MOST_VALUES, len(queries) // 2)
    parts = np.array_split(np.arange(len(queries)), max(n_parts, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        angles = np.vstack([_angles(points, queries[part], neighbors[part], separation) for part in parts])
    ratios, radii = log_ratios(distances[:, :MLE_NEIGHBORS]), np.log(distances[:, MLE_NEIGHBORS - 1])
    rows = np.column_stack([np.ones(len(queries)), ratios, radii, radii**2, angles])
    rows[~np.isfinite(rows).all(axis=1)] = 0
    return rows


def _angles(
    points: np.ndarray, queries: np.ndarray, neighbors: np.ndarray, separation: Separation
) -> np.ndarray:
    """Directions join two neighbours. The query takes no part: in high dimensions it lies off to one side."""
    offsets = points[neighbors] - points[queries, None]
    apart = ~separation.related(neighbors[:, :, None], neighbors[:, None])

    near = offsets[:, :N_INNER]
    gram = near @ near.transpose(0, 2, 1)
    norms = np.einsum("qii->qi", gram)
    a, b, c, d = _QUADRUPLES
    products = gram[:, a, c] + gram[:, b, d] - gram[:, a, d] - gram[:, b, c]
    first, second = (norms[:, i] + norms[:, j] - 2 * gram[:, i, j] for i, j in ((a, b), (c, d)))
    usable = (first > 0) & (second > 0)
    for i, j in combinations(_QUADRUPLES, 2):
        usable &= apart[:, i, j]
    inner = _mean(np.minimum((products / first) * (products / second), 1), usable)

    half = neighbors.shape[1] // 2
    starts, ends = slice(half), slice(half, 2 * half)
    directions = offsets[:, starts] - offsets[:, ends]
    directions /= np.sqrt(np.einsum("qij,qij->qi", directions, directions))[..., None]
    sound = np.einsum("qii->qi", apart[:, starts, ends])
    usable = apart[:, starts] & apart[:, ends]
    usable = usable[..., starts] & usable[..., ends] & sound[:, None] & sound[:, :, None]
    outer = _mean((directions @ directions.transpose(0, 2, 1)) ** 2, usable)
    others = np.roll(directions, 1, axis=0).transpose(0, 2, 1)
    across = _mean((directions @ others) ** 2, np.broadcast_to(sound[:, :, None], usable.shape))
    return np.column_stack([inner, outer, across])


def _mean(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    axes = tuple(range(1, values.ndim))
    return np.where(usable, values, 0).sum(axis=axes) / usable.sum(axis=axes)
