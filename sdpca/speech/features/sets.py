"""The feature sets by name. Each takes samples on the 16-bit scale, and their rate.

The auditory spectrum behind NRAF-style features is made by band-pass filters, differences between
neighbouring channels, half-wave rectification, smoothing and a logarithm.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.signal import iirpeak

from sdpca.speech.features.spectra import USABLE_BAND, MelAnalysis, cepstra_with_deltas, hop_samples, lpc
from sdpca_solvers.compiling import njit

_N_FILTERS = 27
_LOWEST_HZ = 76.0
_HIGHEST_HZ = 6887.0
# The published bank is for audio at 16 kHz.
_HIGHEST_SHARE_OF_RATE = _HIGHEST_HZ / 16_000
# About what rounding to 16 bits leaves in the narrowest channel.
_AMPLITUDE_FLOOR = 0.003


def centre_frequencies(rate: int) -> np.ndarray:
    """A quarter octave apart. At lower rates they close up, so that all stay below Nyquist."""
    return np.geomspace(_LOWEST_HZ, min(_HIGHEST_HZ, _HIGHEST_SHARE_OF_RATE * rate), _N_FILTERS)


def auditory_spectrum(samples: np.ndarray, rate: int) -> np.ndarray:
    """Log energies in 26 channels, for the same windows as the other features."""
    taper = np.hamming(2 * hop_samples(rate))
    amplitudes = _smoothed_channels(samples, _resonators(rate), taper / taper.sum())
    # Twice the logarithm of an amplitude is that of an energy, so distances compare with those of MFCCs.
    return 2 * np.log(np.maximum(amplitudes, _AMPLITUDE_FLOOR))


@cache
def _resonators(rate: int) -> np.ndarray:
    """The rows are g, a1 and a2 of y[n] = g (x[n] - x[n-2]) - a1 y[n-1] - a2 y[n-2]."""
    centres = centre_frequencies(rate)
    ratio = centres[1] / centres[0]
    # Each is as wide as the step to the next.
    filters = [iirpeak(centre, np.sqrt(ratio) / (ratio - 1), fs=rate) for centre in centres]
    return np.array([(b[0], a[1], a[2]) for b, a in filters]).T.copy()


@njit(cache=True, nogil=True)
def _smoothed_channels(samples: np.ndarray, resonators: np.ndarray, taper: np.ndarray) -> np.ndarray:
    """One pass, so that the 27 filtered signals are never stored."""
    gain, a1, a2 = resonators[0], resonators[1], resonators[2]
    hop, n_filters = len(taper) // 2, len(gain)
    n_hops = len(samples) // hop
    # Each hop ends one window and begins the next. The first and last rows are half windows.
    sums = np.zeros((n_hops + 1, n_filters - 1))
    last, before = np.zeros(n_filters), np.zeros(n_filters)
    x1 = x2 = float(samples[0])
    for block in range(n_hops):
        ending, beginning = sums[block], sums[block + 1]
        for step in range(hop):
            x0 = float(samples[block * hop + step])
            # The offset keeps the filters from decaying into slow subnormal numbers in digital silence.
            drive = x0 - x2 + 1e-30
            x1, x2 = x0, x1
            for k in range(n_filters):
                output = gain[k] * drive - a1[k] * last[k] - a2[k] * before[k]
                before[k] = last[k]
                last[k] = output
            falling, rising = taper[hop + step], taper[step]
            for k in range(n_filters - 1):
                rectified = max(last[k + 1] - last[k], 0.0)
                ending[k] += falling * rectified
                beginning[k] += rising * rectified
    return sums[1:-1]


STORED = "stored"


class _Titles(dict[str, str]):
    def __missing__(self, name: str) -> str:
        """A user's own set goes by its name."""
        return name


FEATURE_TITLES = _Titles(
    mfcc="MFCC", nraf="NRAF-style", logmel="Log-mel", lpc="LPC", fft="FFT", stored="Ready-made"
)


@cache
def _mel_analysis(rate: int) -> MelAnalysis:
    hop = hop_samples(rate)
    return MelAnalysis(rate, 2 * hop, hop, n_filters=27, low=20, high=USABLE_BAND * rate / 2)


def logmel(samples: np.ndarray, rate: int) -> np.ndarray:
    return _mel_analysis(rate).log_energies(samples)


def fft(samples: np.ndarray, rate: int) -> np.ndarray:
    return _mel_analysis(rate).log_powers(samples)


def mfcc(samples: np.ndarray, rate: int) -> np.ndarray:
    return cepstra_with_deltas(logmel(samples, rate))


def nraf(samples: np.ndarray, rate: int) -> np.ndarray:
    return cepstra_with_deltas(auditory_spectrum(samples, rate))


EXTRACTORS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "mfcc": mfcc,
    "nraf": nraf,
    "logmel": logmel,
    "lpc": lpc,
    "fft": fft,
}
