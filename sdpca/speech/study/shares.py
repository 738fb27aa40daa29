"""Intervals for a mean over frames that come in related runs."""

import numpy as np
from scipy.stats import t

from sdpca.speech.study.results import Share


def share(values: np.ndarray, units: np.ndarray, lowest: float = 0.0) -> Share:
    """The mean of values from `lowest` to 1, with a 95% interval from leaving out one unit at a time."""
    mean = float(values.mean())
    unit = np.unique(units, return_inverse=True)[1]
    sizes, sums = np.bincount(unit), np.bincount(unit, values)
    n_units = len(sizes)
    if n_units < 2:
        return Share(mean, None)
    # The jackknife with Student's t stays honest for a handful of speakers, where a bootstrap is too narrow.
    without_each = (sums.sum() - sums) / (len(values) - sizes)
    margin = float(t.ppf(0.975, n_units - 1) * np.sqrt((n_units - 1) * without_each.var()))
    return Share(mean, (max(mean - margin, lowest), min(mean + margin, 1.0)))
