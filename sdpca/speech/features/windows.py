"""Cutting a signal into overlapping windows."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
