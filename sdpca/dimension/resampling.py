"""Intervals from resampling whole units: groups, blocks of time, or single points."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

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
