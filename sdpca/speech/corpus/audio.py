"""Audio files, told by their contents and not by their names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sdpca.speech.corpus import limits
from sdpca.speech.corpus.contents import Utterance
from sdpca.speech.corpus.files import check_regular

if TYPE_CHECKING:
    from soundfile import SoundFile

_HEADER_BYTES = 1024
_BLOCK_SAMPLES = 2**18
_SHORTEN = re.compile(rb"\Aajkg|\ANIST_1A.*sample_coding[^\n]*shorten", re.DOTALL)
_SPHERE_COUNT = re.compile(rb"\ANIST_1A.*sample_count -i (\d+)", re.DOTALL)
# How libsndfile logs a WAV file that ends before its data does.
_WAV_SHORTFALL = re.compile(r"^data : \d+ \(should be \d+\)", re.MULTILINE)


class AudioHeader(NamedTuple):
    sample_rate: int
    n_samples: int
    n_channels: int
    is_cut_short: bool


def read_header(path: Path) -> AudioHeader:
    check_regular(path)
    if path.suffix.lower() in (".raw", ".pcm"):
        raise ValueError("Raw audio does not state its sample rate. Convert it to WAV.")
    with path.open("rb") as stream:
        head = stream.read(_HEADER_BYTES)
    if _SHORTEN.match(head):
        raise ValueError("The audio is compressed with shorten. Convert it with sph2pipe or ffmpeg.")
    with _opened(path) as sound:
        promised = _SPHERE_COUNT.match(head)
        is_cut = int(promised[1]) > sound.frames if promised else _WAV_SHORTFALL.search(sound.extra_info)
        header = AudioHeader(sound.samplerate, sound.frames, sound.channels, bool(is_cut))
    if header.n_samples == 0:
        raise ValueError("The file holds no samples.")
    if not limits.MIN_SAMPLE_RATE <= header.sample_rate <= limits.MAX_SAMPLE_RATE:
        raise ValueError(
            f"The sample rate is {header.sample_rate:,} Hz, and the limits are "
            f"{limits.MIN_SAMPLE_RATE:,} and {limits.MAX_SAMPLE_RATE:,} Hz."
        )
    return header


def read_samples(utterance: Utterance) -> np.ndarray:
    """One channel as float32 at the file's own rate, with full scale at 1."""
    with _opened(utterance.path) as sound:
        if utterance.start:
            sound.seek(round(utterance.start * sound.samplerate))
        samples = np.empty(round(utterance.duration * sound.samplerate), np.float32)
        n_read = 0
        # In blocks, so that a long recording's other channels are never held whole.
        while n_read < len(samples):
            block = sound.read(min(_BLOCK_SAMPLES, len(samples) - n_read), dtype="float32", always_2d=True)
            if not len(block):
                break
            if not np.isfinite(block).all():
                raise ValueError("The audio has samples that are not finite numbers.")
            channel = min(utterance.channel or 0, sound.channels)
            samples[n_read : n_read + len(block)] = block[:, channel - 1] if channel else block.mean(axis=1)
            n_read += len(block)
    return samples[:n_read]


@contextmanager
def _opened(path: Path) -> Iterator["SoundFile"]:
    # Loading libsndfile is left to the commands that read audio.
    import soundfile

    try:
        # Given a name, libsndfile would take any bytes for audio if the extension is .au.
        with path.open("rb") as stream, soundfile.SoundFile(stream) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        cause = error.error_string.strip(". ")
        raise ValueError(f"The file is damaged, or is not WAV, FLAC or SPHERE audio ({cause}).") from error
