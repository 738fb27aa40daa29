"""What happens to a signal before its analysis: resampling, the telephone band, noise."""

import math
from functools import lru_cache

import numpy as np
from scipy import signal

from sdpca.speech.features.windows import USABLE_BAND

TELEPHONE_RATE = 8_000
_TELEPHONE_BAND = (300.0, 3400.0)
# With these, resampling is flat over the usable band. SciPy's default filter is not.
_ZERO_CROSSINGS = 64
_KAISER_BETA = 8.0


def resampled(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    if rate == new_rate:
        return samples
    common = math.gcd(rate, new_rate)
    up, down = new_rate // common, rate // common
    # Filtered, an offset would ripple, and constant silence would no longer be constant.
    offset = np.median(samples)
    return signal.resample_poly(samples - offset, up, down, window=_antialias_filter(max(up, down))) + offset


def telephone_band(samples: np.ndarray, rate: int) -> np.ndarray:
    """Filtered forwards and backwards, so that nothing moves against its label."""
    return signal.sosfiltfilt(_telephone_filter(rate), samples).astype(np.float32)


def with_noise(samples: np.ndarray, noise: np.ndarray, snr: float) -> np.ndarray:
    """The noise is scaled to lie ``snr`` decibels below the signal's mean power, pauses included."""
    gain = math.sqrt(samples.var(dtype=float) / noise.var(dtype=float)) * 10 ** (-snr / 20)
    return samples + gain * noise


@lru_cache(maxsize=8)
def _antialias_filter(factor: int) -> np.ndarray:
    taps = signal.firwin(2 * _ZERO_CROSSINGS * factor + 1, 1 / factor, window=("kaiser", _KAISER_BETA))
    return taps.astype(np.float32)


@lru_cache(maxsize=8)
def _telephone_filter(rate: int) -> np.ndarray:
    band = np.minimum(_TELEPHONE_BAND, USABLE_BAND * rate / 2)
    return signal.butter(4, band, "bandpass", fs=rate, output="sos")
