"""scikit-learn's `StandardScaler`, for columns of any size and offset."""

from typing import Any, NamedTuple

import numpy as np


class Scales(NamedTuple):
    """``((x - origin) / extent - mean) / deviation``, as saved models state it. Pickles name this class."""

    origin: np.ndarray
    extent: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    @np.errstate(over="ignore")
    def as_scaler(self) -> Any:
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler()
        scaler.mean_, scaler.scale_ = self.origin + self.extent * self.mean, self.extent * self.deviation
        scaler.var_, scaler.n_features_in_ = scaler.scale_**2, len(self.origin)
        return scaler


def fitted_scaler(values: Any) -> Any:
    """Sparse values are not centred, which would fill in their zeros."""
    from sklearn.preprocessing import MaxAbsScaler, StandardScaler

    if not isinstance(values, np.ndarray):
        extent = MaxAbsScaler().fit(values).max_abs_
        extent[extent == 0] = 1
        shrunk = values.copy()
        shrunk.data /= extent[shrunk.indices]
        scaler = StandardScaler(with_mean=False).fit(shrunk)
        zeros = np.zeros_like(extent)
        return Scales(zeros, extent, zeros, scaler.scale_).as_scaler().set_params(with_mean=False)
    # As given, huge or tiny values could not be squared, and a column far from 0 could pass for constant.
    offsets = values - values[0]
    extent = np.abs(offsets).max(axis=0)
    extent[extent == 0] = 1
    scaler = StandardScaler().fit(offsets / extent)
    return Scales(values[0], extent, scaler.mean_, scaler.scale_).as_scaler()
