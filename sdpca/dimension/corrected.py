"""The bias-corrected estimator: angles between neighbours, less what curvature adds to them.

Distances read low in high dimensions, where no sample is dense enough to look even. Angles do not: two
independent directions in d dimensions have a mean squared cosine of 1/d, however few the points. But a
curved neighbourhood spreads into extra directions, in proportion to its squared radius. So the angles are
measured in a small neighbourhood and a large one, and followed back to a radius of zero.

In a few dimensions distances are sound, and suffer less from noise than angles do. There they set a ceiling.
"""

from functools import cache
from itertools import combinations

import numpy as np
from scipy.special import digamma

from sdpca.dimension.cubes import MOST_DIMENSIONS, cube_dimension
from sdpca.dimension.neighborhoods import Neighborhoods
from sdpca.dimension.resampling import Resampler
from sdpca.dimension.result import Estimate
from sdpca.dimension.separation import Separation

N_INNER, N_OUTER = 6, 32
_N_QUADRUPLES = 200
# A scale counts if this share of the queries has four unrelated points among the inner neighbours.
_ENOUGH_QUERIES = 0.5
# Going back to zero magnifies noise, so growth counts only beyond this many standard errors.
_SIGNIFICANT = 2.0
# A step between neighbours crosses a gap if it is this share of their growth. By chance, 1 in 2,000 does.
_GAP = 0.4
# Between these shares of neighbourhoods with a gap, the data is too broken up for distances to be trusted.
_GAPS_TOLERATED = (0.15, 0.3)
_MOST_VALUES = 2**21


def corrected(
    points: np.ndarray,
    neighborhoods: Neighborhoods,
    separation: Separation,
    rank: int,
    resampler: Resampler,
    unit: float,
) -> Estimate:
    """NaN if the neighbours are mostly related to each other. Never above `rank`, the linear dimension."""
    distances, neighbors, n_choices = neighborhoods
    n_parts = 1 + neighbors.size * max(points.shape[1], N_OUTER) // _MOST_VALUES
    parts = np.array_split(neighbors, min(n_parts, len(neighbors)))
    cosines = np.vstack([_squared_cosines(points, part, separation) for part in parts])
    usable = np.isfinite(cosines).all(axis=1)
    scale = unit * float(np.median(distances))
    if usable.mean() < _ENOUGH_QUERIES:
        return Estimate(np.nan, (np.nan, np.nan), scale)
    logs = np.log(distances)
    widening = 2 * (logs.mean(axis=1) - logs[:, :N_INNER].mean(axis=1))
    angles = np.column_stack([usable, cosines, widening, logs[:, 1] - logs[:, 0]])
    angles[~usable] = 0
    ranks = np.array([distances.shape[1] // 3, distances.shape[1]])
    shares = np.exp(digamma(ranks) - digamma(n_choices + 1))
    steps = np.diff(logs[:, ranks[0] - 1 :])
    # On even data these are independent and exponential, so one that dwarfs the rest is a gap.
    weighted = steps * np.arange(*ranks)
    unbroken = weighted.max(axis=1) <= _GAP * weighted.sum(axis=1)
    trust = np.interp(1 - unbroken.mean(), _GAPS_TOLERATED, (1, 0))

    def estimator(means: np.ndarray) -> np.ndarray:
        by_angles = _flattened(*(means[:, 3:] / means[:, 2:3]).T)
        ceiling = np.nan_to_num(cube_dimension(means[:, 1] / means[:, 0], *shares), nan=MOST_DIMENSIONS)
        # The ceiling holds up to four dimensions, and is gone at six.
        weight = trust * np.clip((MOST_DIMENSIONS - ceiling) / 2, 0, 1)
        return np.minimum(by_angles - weight * np.maximum(by_angles - ceiling, 0), rank)

    statistics = np.column_stack([unbroken, unbroken * steps.sum(axis=1), angles])
    return resampler.estimate(estimator, statistics, scale)


def _flattened(
    inner: np.ndarray, outer: np.ndarray, widening: np.ndarray, nearest_ratio: np.ndarray
) -> np.ndarray:
    """From the mean squared cosines, the log of their ratio of squared radii, and the mean log(r₂ / r₁)."""
    growth = np.log(inner / outer)
    noise = _SIGNIFICANT * np.nanstd(growth)
    # Unlike subtracting the noise, this leaves strong growth nearly whole.
    growth = np.where(growth > noise, growth - noise**2 / growth, 0)
    at_zero = np.exp(-growth / np.maximum(np.expm1(widening), 1e-9)) / inner
    # The step overshoots on strong curvature. TwoNN has the smallest radius of all, and serves as a floor.
    return np.minimum(np.maximum(at_zero, 1 / nearest_ratio), 1 / inner)


def _squared_cosines(points: np.ndarray, neighbors: np.ndarray, separation: Separation) -> np.ndarray:
    """For each query, the mean cos² between a − b and c − d, over its inner neighbours and over all.

    The query takes no part: near an edge of the data, or in high dimensions, it lies off to one side.
    """
    offsets = points[neighbors] - points[neighbors[:, :1]]
    gram = offsets @ offsets.transpose(0, 2, 1)
    norms = np.einsum("qii->qi", gram)
    related = separation.related(neighbors[:, :, None], neighbors[:, None])
    means = []
    for k in (N_INNER, neighbors.shape[1]):
        a, b, c, d = corners = _quadruples(k)
        products = gram[:, a, c] + gram[:, b, d] - gram[:, a, d] - gram[:, b, c]
        first, second = (norms[:, i] + norms[:, j] - 2 * gram[:, i, j] for i, j in ((a, b), (c, d)))
        usable = (first > 0) & (second > 0)
        for i, j in combinations(corners, 2):
            usable &= ~related[:, i, j]
        with np.errstate(divide="ignore", invalid="ignore"):
            squares = np.minimum((products / first) * (products / second), 1)
            means.append(np.sum(squares, axis=1, where=usable) / usable.sum(axis=1))
    return np.column_stack(means)


@cache
def _quadruples(k: int) -> np.ndarray:
    """Columns (a, b, c, d): the ways to choose two disjoint pairs among k, or a fixed sample of them."""
    pairings = np.array(list(combinations(range(k), 4)))[:, [[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]]]
    return np.random.default_rng(0).permutation(pairings.reshape(-1, 4))[:_N_QUADRUPLES].T
