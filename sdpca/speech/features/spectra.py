"""Short-time analysis: windows, mel filters as the HTK Book defines them, linear prediction and cepstra."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, sparse

HOP_SECONDS = 0.0125
PREEMPHASIS = 0.97
# Resampling and recorders' own filters spoil the last few per cent below Nyquist.
USABLE_BAND = 0.95

_BLOCK_FRAMES = 1024


def hop_samples(rate: int) -> int:
    """A window is two hops long."""
    return round(HOP_SECONDS * rate)


def map_windows(
    function: Callable[[np.ndarray], np.ndarray], samples: np.ndarray, length: int, hop: int
) -> np.ndarray:
    """Apply a function to the whole windows, as float64 rows, in blocks that keep memory small."""
    windows = sliding_window_view(samples, length)[::hop]
    blocks = range(0, len(windows), _BLOCK_FRAMES)
    return np.concatenate(
        [function(windows[first : first + _BLOCK_FRAMES].astype(float)) for first in blocks]
    )


def tapered(windows: np.ndarray, preemphasis: float = PREEMPHASIS, remove_mean: bool = True) -> np.ndarray:
    """Pre-emphasis within each window, as HTK does it, and then a Hamming taper."""
    if remove_mean:
        windows = windows - windows.mean(axis=1, keepdims=True)
    previous = np.concatenate([windows[:, :1], windows[:, :-1]], axis=1)
    return (windows - preemphasis * previous) * np.hamming(windows.shape[1])


# About what rounding to 16 bits leaves in the weakest filter.
_ENERGY_FLOOR = 0.01


@dataclass(frozen=True)
class MelAnalysis:
    """``length`` and ``hop`` are in samples, and ``low`` and ``high`` are the bank's outer edges in Hz."""

    rate: int
    length: int
    hop: int
    n_filters: int
    low: float
    high: float
    preemphasis: float = PREEMPHASIS
    remove_mean: bool = True

    def log_energies(self, samples: np.ndarray) -> np.ndarray:
        return map_windows(self._of_windows, samples, self.length, self.hop)

    def log_powers(self, samples: np.ndarray) -> np.ndarray:
        """The spectrum that the filters are applied to, from 0 Hz to Nyquist."""
        return np.log(np.maximum(map_windows(self._powers, samples, self.length, self.hop), _ENERGY_FLOOR))

    def _of_windows(self, windows: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(self._powers(windows) @ self._filters, _ENERGY_FLOOR))

    def _powers(self, windows: np.ndarray) -> np.ndarray:
        spectra = fft.rfft(tapered(windows, self.preemphasis, self.remove_mean), self._n_fft)
        return spectra.real**2 + spectra.imag**2

    @property
    def _n_fft(self) -> int:
        return 1 << (self.length - 1).bit_length()

    @cached_property
    def _filters(self) -> sparse.csc_array:
        peaks, spacing = np.linspace(_mel(self.low), _mel(self.high), self.n_filters + 2, retstep=True)
        bins = _mel(fft.rfftfreq(self._n_fft, 1 / self.rate))
        return sparse.csc_array(np.maximum(1 - np.abs(bins[:, None] - peaks[1:-1]) / spacing, 0))


def _mel(hertz: float | np.ndarray) -> np.ndarray:
    return 1127 * np.log1p(np.divide(hertz, 700))


_ORDER = 12
# A little white noise keeps pure tones solvable, and makes all coefficients of digital silence zero.
_RELATIVE_NOISE = 1e-9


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


_N_COEFFICIENTS = 13


def cepstra_with_deltas(log_energies: np.ndarray) -> np.ndarray:
    """c0 to c12 by an orthonormal DCT, then their deltas, then their accelerations.

    There is no lifter, so a distance between cepstra is one between smoothed log spectra.
    """
    cepstra = fft.dct(log_energies, norm="ortho")[:, :_N_COEFFICIENTS]
    deltas = _slopes(cepstra)
    return np.hstack([cepstra, deltas, _slopes(deltas)])


def _slopes(frames: np.ndarray) -> np.ndarray:
    """The slope of a line fitted over five frames, with the first and last frames repeated."""
    padded = frames[np.clip(np.arange(-2, len(frames) + 2), 0, len(frames) - 1)]
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
