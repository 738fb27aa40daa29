"""HTK's parameter files: a 12-byte header, then big-endian frames."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sdpca.speech.corpus.label_lines import HTK_UNITS_PER_SECOND

_HEADER = struct.Struct(">iihH")
_BASE_KIND, _COMPRESSED, _CHECKSUM = 0o77, 0o2000, 0o10000
# All but waveforms and the kinds that hold integers.
_FEATURE_KINDS = (1, 2, 3, 4, 6, 7, 8, 9, 11)
# A compressed file counts its two float32 vectors of scales and offsets as four frames.
_SCALE_FRAMES = 4


class HtkHeader(NamedTuple):
    shape: tuple[int, int]
    hop: float
    is_compressed: bool


def read_htk_header(path: Path) -> HtkHeader:
    with path.open("rb") as stream:
        n_frames, period, frame_bytes, kind = _HEADER.unpack(stream.read(_HEADER.size).ljust(_HEADER.size))
    is_compressed = bool(kind & _COMPRESSED)
    shape = (n_frames - _SCALE_FRAMES * is_compressed, frame_bytes // (2 if is_compressed else 4))
    n_bytes = _HEADER.size + n_frames * frame_bytes + 2 * bool(kind & _CHECKSUM)
    if min(*shape, period) <= 0 or path.stat().st_size != n_bytes:
        raise ValueError("The file is not in HTK's big-endian format, or is cut short.")
    if kind & _BASE_KIND not in _FEATURE_KINDS:
        raise ValueError("The HTK file holds a waveform or integer codes, and not features.")
    return HtkHeader(shape, period / HTK_UNITS_PER_SECOND, is_compressed)


def read_htk(path: Path) -> np.ndarray:
    (n_frames, width), _, is_compressed = read_htk_header(path)
    data = path.read_bytes()[_HEADER.size :]
    if not is_compressed:
        return np.frombuffer(data, ">f4", n_frames * width).reshape(n_frames, width)
    scale, offset = np.frombuffer(data, ">f4", 2 * width).reshape(2, width)
    codes = np.frombuffer(data, ">i2", n_frames * width, offset=8 * width).reshape(n_frames, width)
    return (codes + offset) / scale
