"""The classical estimators, with intervals from resampling whole groups, blocks of time or single points."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import stdtrit

from sdpca.dimension.neighborhoods import Separation
from sdpca.dimension.result import Estimate

_N_RESAMPLES = 200

# From the means of some statistics, along the last axis, to a dimension.
Estimator = Callable[[np.ndarray], np.ndarray]


class Resampler:
    """Draws the resamples once, so that all estimators and scales see the same ones."""

    def __init__(self, units: np.ndarray, queries: np.ndarray, rng: np.random.Generator) -> None:
        """`units` has the unit of each point."""
        # A query whose neighbour is a query too measures the same distance twice, which resampling misses.
        self._overlap = 1 + len(queries) / len(units)
        self._units = np.unique(units[queries], return_inverse=True)[1]
        self.n_units = n = int(self._units.max()) + 1
        draws = rng.multinomial(n, np.full(n, 1 / n), _N_RESAMPLES)
        self._counts = np.vstack([np.ones(n), draws])

    def estimate(self, estimator: Estimator, statistics: np.ndarray, scale: float) -> Estimate:
        """`statistics` has a row for each query."""
        n = self.n_units
        sums = np.column_stack([np.bincount(self._units, column) for column in statistics.T])
        means = self._counts @ sums / (self._counts @ np.bincount(self._units))[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            values = estimator(means)
            dimension, logs = float(values[0]), np.log(values[1:])
        if not 0 < dimension < np.inf:
            return Estimate(np.nan, (np.nan, np.nan), scale)
        logs = logs[np.isfinite(logs)]
        if n < 2 or len(logs) < 2:
            return Estimate(dimension, (np.nan, np.nan), scale)
        # Percentiles of the resamples would be far too narrow for a handful of speakers. Student's t is not.
        factor = float(np.exp(stdtrit(n - 1, 0.975) * np.sqrt(self._overlap * n / (n - 1)) * logs.std()))
        return Estimate(dimension, (dimension / factor, dimension * factor), scale)


MLE_NEIGHBORS = 10
_N_PARTNERS = 2000
_MOST_PAIRS = 4_000_000
# Each slope of the correlation integral is taken while the number of pairs grows by this factor.
_GROWTH = 4
_LARGEST_SHARE = 0.25


def log_ratios(distances: np.ndarray) -> np.ndarray:
    """The mean of log(r_k / r_j) over j < k, as a column. On flat, even data it averages 1 / dimension."""
    return np.mean(np.log(distances[:, -1:] / distances[:, :-1]), axis=1, keepdims=True)


def likelihood(distances: np.ndarray, resampler: Resampler, unit: float) -> Estimate:
    """Levina and Bickel's estimator, pooled over the queries. With two neighbours it is TwoNN."""

    def estimator(means: np.ndarray) -> np.ndarray:
        # On a lattice the ratios are 1 but for rounding.
        return 1 / np.where(means[..., 0] > 1e-9, means[..., 0], np.nan)

    return resampler.estimate(estimator, log_ratios(distances), unit * float(np.median(distances[:, -1])))


def correlation_curve(
    points: np.ndarray,
    separation: Separation,
    queries: np.ndarray,
    shuffled: np.ndarray,
    resampler: Resampler,
    unit: float,
) -> tuple[Estimate, ...]:
    """Grassberger and Procaccia's slope of log(pairs within r) against log(r), from small r to large."""
    partners = shuffled[: min(_N_PARTNERS, max(100, _MOST_PAIRS // len(queries)))]
    distances = cdist(points[queries], points[partners])
    distances[separation.related(queries[:, None], partners)] = np.inf
    ordered = np.sort(distances[np.isfinite(distances)])
    ranks = [min(len(queries), len(ordered) // _GROWTH**2)]
    while 0 < _GROWTH * ranks[-1] <= _LARGEST_SHARE * len(ordered):
        ranks.append(_GROWTH * ranks[-1])
    # The margin keeps distances that are equal but for rounding on one side of each radius.
    radii = ordered[ranks] * (1 + 1e-9) if len(ordered) else ordered
    counts = [np.sum(distances <= radius, axis=1) for radius in radii]

    def slope(step: int) -> Estimate:
        stretch = np.log(radii[step + 1] / radii[step])
        return resampler.estimate(
            lambda means: np.log(means[..., 1] / means[..., 0]) / np.where(stretch > 1e-9, stretch, np.nan),
            np.column_stack(counts[step : step + 2]),
            unit * float(radii[step + 1]),
        )

    return tuple(map(slope, range(len(radii) - 1))) or (Estimate(np.nan, (np.nan, np.nan), np.nan),)
