"""From log energies to cepstra and their changes in time."""

import numpy as np
from scipy import fft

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
