"""Linear prediction by the autocorrelation method."""

import numpy as np

from sdpca.speech.features.windows import hop_samples, map_windows, tapered

_ORDER = 12
# A little white noise keeps pure tones solvable, and makes all coefficients of digital silence zero.
_RELATIVE_NOISE = 1e-9
_ENERGY_FLOOR = 0.01


def lpc(samples: np.ndarray, rate: int) -> np.ndarray:
    """For each window, the a[1] to a[12] with which the sum of a[k] x[n-k] best predicts x[n]."""
    hop = hop_samples(rate)
    return map_windows(_predictors, samples, 2 * hop, hop)


def _predictors(windows: np.ndarray) -> np.ndarray:
    windows = tapered(windows)
    length = windows.shape[1]
    lags = np.stack([np.vecdot(windows[:, lag:], windows[:, : length - lag]) for lag in range(_ORDER + 1)], 1)
    lags[:, 0] += _RELATIVE_NOISE * lags[:, 0] + _ENERGY_FLOOR
    orders = np.arange(_ORDER)
    return np.linalg.solve(lags[:, np.abs(orders[:, None] - orders)], lags[:, 1:, None])[:, :, 0]
