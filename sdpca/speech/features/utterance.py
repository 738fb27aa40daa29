"""The features of one utterance, after its resampling, telephone band and noise."""

import math
import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import signal

from sdpca.speech.corpus import Utterance
from sdpca.speech.corpus.audio import read_samples
from sdpca.speech.corpus.contents import Findings
from sdpca.speech.corpus.stored import read_values
from sdpca.speech.features.sets import EXTRACTORS, STORED
from sdpca.speech.features.settings import Settings
from sdpca.speech.features.spectra import USABLE_BAND, hop_samples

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


_FULL_SCALE = 32768
# Half a step of 24-bit audio, on the 16-bit scale.
_SILENT_RANGE = 2**-9
# Float files may hold 16-bit or 32-bit values unscaled. Anything larger would overflow.
_LARGEST_SAMPLE = 2.0**32


class Sound(NamedTuple):
    name: str
    samples: np.ndarray  # on the 16-bit scale
    sample_rate: int


class Analysed(NamedTuple):
    features: dict[str, np.ndarray]
    floored: np.ndarray
    time: np.ndarray
    hop: float


def read_stored_features(utterance: Utterance) -> Analysed:
    assert utterance.stored is not None
    values, hop = read_values(utterance), utterance.stored.hop
    time = (np.arange(len(values)) + 0.5) * hop
    return Analysed({STORED: values}, np.zeros(len(values), bool), time, hop)


def analyse(sound: Sound, settings: Settings) -> Analysed:
    """This reads no file, so it can run on another machine."""
    assert settings.sample_rate is not None
    rate = int(settings.sample_rate)
    samples = _signal(sound, rate, settings)
    names = [name for name in settings.names if name in EXTRACTORS]
    features = {name: EXTRACTORS[name](samples, rate).astype(np.float32) for name in names}
    floored = _is_silent(samples, hop_samples(rate))
    hop = hop_samples(rate) / rate
    return Analysed(features, floored, (np.arange(len(floored)) + 1) * hop, hop)


def read_sound(utterance: Utterance, settings: Settings, findings: Findings) -> Sound:
    assert utterance.sample_rate is not None and settings.sample_rate is not None
    rate = int(settings.sample_rate)
    if utterance.sample_rate < rate:
        raise ValueError(
            f"It is sampled at {utterance.sample_rate:,} Hz, and lacks the upper band of features made at "
            f"{rate:,} Hz. Make all the features at {utterance.sample_rate:,} Hz."
        )
    samples = read_samples(utterance, findings)
    if len(samples) * rate < 2 * hop_samples(rate) * utterance.sample_rate:
        raise ValueError("It is shorter than one 25 ms window.")
    if max(samples.max(), -samples.min()) > _LARGEST_SAMPLE:
        raise ValueError("The audio has samples far beyond full scale, so it is probably damaged.")
    samples *= _FULL_SCALE
    return Sound(utterance.name, samples, utterance.sample_rate)


def _signal(sound: Sound, rate: int, settings: Settings) -> np.ndarray:
    samples = resampled(sound.samples, sound.sample_rate, rate)
    if settings.telephone:
        samples = telephone_band(samples, rate)
    if settings.snr is None:
        return samples
    # Seeded by name, so that an utterance's noise does not depend on the rest of the corpus.
    generator = np.random.default_rng([settings.random_state, zlib.crc32(sound.name.encode())])
    noise = generator.standard_normal(len(samples), dtype=np.float32)
    return with_noise(
        samples, telephone_band(noise, rate) if settings.telephone else noise, float(settings.snr)
    )


def _is_silent(samples: np.ndarray, hop: int) -> np.ndarray:
    """Whether each window is constant: at zero, or at an offset."""
    hops = samples[: len(samples) // hop * hop].reshape(-1, hop)
    high, low = hops.max(axis=1), hops.min(axis=1)
    return np.maximum(high[:-1], high[1:]) - np.minimum(low[:-1], low[1:]) < _SILENT_RANGE
