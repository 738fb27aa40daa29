"""Audio files, told by their contents and not by their names, and as long as the sound that they hold."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from sdpca.speech.corpus import limits
from sdpca.speech.corpus.contents import Findings, Utterance
from sdpca.speech.corpus.files import check_regular
from sdpca.speech.corpus.stated_length import (
    Patch,
    PatchedFile,
    is_joined,
    mp3_capacity,
    open_ended,
    true_size,
)

if TYPE_CHECKING:
    from soundfile import SoundFile

_HEADER_BYTES = 1024
_SHORTEN = re.compile(rb"\Aajkg|\ANIST_1A.*sample_coding[^\n]*shorten", re.DOTALL)
_SPHERE_COUNT = re.compile(rb"\ANIST_1A.*sample_count -i (\d+)", re.DOTALL)
# For each compressed format, the frames' worth of samples by which its coder may pad the sound.
_PADDING = {"FLAC": 0, "OGG": 0, "MP3": 4}
_COUNTING_BLOCK = 4096
_TAG_BYTES = 4096

_TOO_SHORT = "Shorter than their headers say, and read as far as they go"
_MISSTATED = "Their headers do not state their true length, so they are read to their end"
_UNREAD_REST = "Read as far as their headers say, though more follows. If it is audio, split the files"
_CANCELLING = (
    "The channels cancel when averaged, as if one were inverted, so only the loudest is read. "
    "To read another, choose a channel"
)


class AudioHeader(NamedTuple):
    """``remark`` starts a note on files whose stated length is not that of their contents."""

    sample_rate: int
    n_samples: int
    n_channels: int
    remark: str | None


def read_header(path: Path) -> AudioHeader:
    check_regular(path)
    if path.suffix.lower() in (".raw", ".pcm"):
        raise ValueError("Raw audio does not state its sample rate. Convert it to WAV.")
    with path.open("rb") as stream:
        head = stream.read(_HEADER_BYTES)
        if _SHORTEN.match(head):
            raise ValueError("The audio is compressed with shorten. Convert it with sph2pipe or ffmpeg.")
        patch = true_size(stream)
        with _opened(stream, patch) as sound:
            rate, n_samples, n_channels, kind = sound.samplerate, sound.frames, sound.channels, sound.format
        if not limits.MIN_SAMPLE_RATE <= rate <= limits.MAX_SAMPLE_RATE:
            raise ValueError(
                f"The sample rate is {rate:,} Hz, and the limits are "
                f"{limits.MIN_SAMPLE_RATE:,} and {limits.MAX_SAMPLE_RATE:,} Hz."
            )
        remark = None
        if kind in _PADDING:
            n_samples, remark = _decoded_length(stream, kind, rate, n_samples)
            remark = _UNREAD_REST if is_joined(stream, kind) else remark
        elif patch:
            remark = _TOO_SHORT if patch.is_reduction else _MISSTATED
        # libsndfile reads SPHERE to the end of the file, whatever it states.
        elif (stated := _SPHERE_COUNT.match(head)) and int(stated[1]) != n_samples:
            remark = _TOO_SHORT if int(stated[1]) > n_samples else _MISSTATED
    if n_samples == 0:
        raise ValueError("The file holds no samples.")
    return AudioHeader(rate, n_samples, n_channels, remark)


def _decoded_length(stream: BinaryIO, kind: str, rate: int, stated: int) -> tuple[int, str | None]:
    """The number of samples in a compressed file, and a remark if it is not the stated one."""
    patch, most = open_ended(stream, rate), 3600 * limits.MAX_CORPUS_HOURS * rate
    padding = _PADDING[kind] * (1152 if rate >= 32_000 else 576)
    # The header is nearly always right, and that can be shown without decoding the file.
    if kind == "MP3":
        # Its decoder complains aloud after a seek.
        if stated <= (mp3_capacity(stream, rate) or -1) <= stated + padding:
            return stated, None
    elif 0 < stated < most:
        with suppress(ValueError), _opened(stream, patch) as sound:
            sound.seek(stated - 1)
            if len(sound.read(2)) == 1:
                return stated, None
    is_whole = True
    with _opened(stream, patch) as sound:
        n_samples = 0
        try:
            while n_samples <= most and len(block := sound.read(_COUNTING_BLOCK, dtype="float32")):
                n_samples += len(block)
        except RuntimeError:
            # A fault at the end of the file is a tag, or a frame that was cut off.
            n_samples, is_whole = sound.tell(), len(stream.read(_TAG_BYTES)) < _TAG_BYTES
            if not is_whole and abs(n_samples - stated) > padding + _COUNTING_BLOCK * (kind == "MP3"):
                raise
    if not is_whole:
        return stated, _UNREAD_REST
    # A field had to be added, so the file states no length, and none is misstated.
    if patch and patch.start == patch.stop:
        return n_samples, None
    if stated - padding // 2 <= n_samples <= stated + padding:
        return min(stated, n_samples), None
    return n_samples, _TOO_SHORT if n_samples < stated < most else _MISSTATED


def read_samples(utterance: Utterance, findings: Findings | None = None) -> np.ndarray:
    """One channel as float32 at the file's own rate, with full scale at 1."""
    assert utterance.sample_rate is not None
    first, n_samples = (round(time * utterance.sample_rate) for time in (utterance.start, utterance.duration))
    samples = np.empty(n_samples, np.float32)
    with utterance.path.open("rb") as stream:
        n_read, audible = _read_into(samples, stream, first, utterance.channel)
        if audible:
            n_read, _ = _read_into(samples, stream, first, audible)
            if findings:
                findings.note(_CANCELLING, utterance.name)
    return samples[:n_read]


def _read_into(
    samples: np.ndarray, stream: BinaryIO, first: int, channel: int | None
) -> tuple[int, int | None]:
    """How many samples there were and, if the channels cancel in their mean, the loudest channel."""
    with _reaching(stream, first + len(samples)) as sound:
        if first:
            sound.seek(first)
        n_read, energies, cancelled = 0, np.zeros(sound.channels), 0.0
        # A second at a time, so that a long recording's other channels are never held whole.
        while n_read < len(samples):
            block = sound.read(min(sound.samplerate, len(samples) - n_read), dtype="float32", always_2d=True)
            if not len(block):
                break
            if not np.isfinite(block).all():
                raise ValueError("The audio has samples that are not finite numbers.")
            if channel or sound.channels == 1:
                samples[n_read : n_read + len(block)] = block[:, min(channel or 1, sound.channels) - 1]
            else:
                samples[n_read : n_read + len(block)] = mean = block.mean(axis=1)
                energies += (each := len(block) * block.var(axis=0, dtype=float))
                # The sum of unrelated channels has the sum of their energies. Half of that is cancelling.
                if len(block) * mean.var(dtype=float) * sound.channels**2 < each.sum() / 2:
                    cancelled += each.sum()
            n_read += len(block)
    return n_read, int(energies.argmax()) + 1 if cancelled > energies.sum() / 4 else None


@contextmanager
def _reaching(stream: BinaryIO, stop: int) -> Iterator["SoundFile"]:
    """The file, opened so that no stated length ends the reading before sample ``stop``."""
    with _opened(stream, true_size(stream)) as sound:
        if stop <= sound.frames:
            yield sound
            return
        rate = sound.samplerate
    with _opened(stream, open_ended(stream, rate) or true_size(stream)) as sound:
        yield sound


@contextmanager
def _opened(stream: BinaryIO, patch: Patch | None) -> Iterator["SoundFile"]:
    # Loading libsndfile is left to the commands that read audio.
    from soundfile import LibsndfileError

    stream.seek(0)
    try:
        # Given a name, libsndfile would take any bytes for audio if the extension is .au.
        with _sound_class()(PatchedFile(stream, patch) if patch else stream) as sound:
            yield sound
    except LibsndfileError as error:
        cause = error.error_string.strip(". ")
        raise ValueError(f"The file is damaged, or is not WAV, FLAC or SPHERE audio ({cause}).") from error


@cache
def _sound_class() -> type["SoundFile"]:
    from soundfile import SoundFile

    class Sequential(SoundFile):
        def seekable(self) -> bool:
            """Otherwise soundfile seeks after every read, which fails at an end that was not stated."""
            return False

    return Sequential
