"""An index as a file: a NumPy .npz archive without pickles.

Format 1 has three arrays. ``header`` is UTF-8 JSON as bytes, with ``kind``, ``format``, ``labels``,
``settings``, ``hop`` and ``n_segments``. ``values`` is float32, with a row for each frame, and ``codes``
gives each row's position in ``labels``.
"""

import json
import math
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sdpca.io import write_files
from sdpca.speech.features.settings import Settings

_KIND = "sdpca speech index"
_FORMAT = 1
_ARRAYS = ("header", "values", "codes")


class KnownFrames(NamedTuple):
    values: np.ndarray
    codes: np.ndarray
    labels: tuple[str, ...]
    settings: dict[str, Any]  # of the one feature set
    hop: float
    n_segments: int


def save_frames(path: Path, known: KnownFrames) -> None:
    plain = {name: value for name, value in known._asdict().items() if name not in _ARRAYS}
    header = np.frombuffer(json.dumps({"kind": _KIND, "format": _FORMAT, **plain}).encode(), np.uint8)
    write_files(
        {path: lambda stream: np.savez(stream, header=header, values=known.values, codes=known.codes)}
    )


def load_frames(path: Path) -> KnownFrames:
    unusable = f"{path}: The file is damaged, or is not a speech index saved by sdpca"
    try:
        with zipfile.ZipFile(path) as archive:
            text, values, codes = (_read_array(archive, name, path.stat().st_size) for name in _ARRAYS)
        header = json.loads(text.tobytes())
        if header["kind"] != _KIND:
            raise ValueError(header["kind"])
        version = header["format"]
    except OSError as error:
        raise ValueError(f"{path}: The file cannot be read ({error.strerror or error}).") from error
    except (zipfile.BadZipFile, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{unusable}.") from error
    if version != _FORMAT:
        raise ValueError(
            f"{path}: The index has format {version}, and this release reads format {_FORMAT}. Upgrade sdpca."
        )
    try:
        known = KnownFrames(
            values, codes, tuple(header["labels"]), header["settings"], header["hop"], header["n_segments"]
        )
        _check(known)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{unusable} ({str(error).rstrip('.')}).") from error
    return known


def _read_array(archive: zipfile.ZipFile, name: str, n_file_bytes: int) -> np.ndarray:
    """Arrays are stored plainly, so one that claims to be larger than the file is refused unread."""
    with archive.open(f"{name}.npy") as stream:
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if math.prod(shape) * dtype.itemsize > n_file_bytes:
            raise ValueError(f"{name} is larger than the file")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _check(known: KnownFrames) -> None:
    values, codes = known.values, known.codes
    if values.ndim != 2 or values.size == 0 or values.dtype.kind != "f" or not np.isfinite(values).all():
        raise ValueError("its frames are not a matrix of numbers")
    if codes.shape != (len(values),) or codes.dtype.kind != "i":
        raise ValueError("its frames do not have one label each")
    if not 0 <= codes.min() <= codes.max() < len(known.labels):
        raise ValueError("a label has no name")
    if not all(isinstance(label, str) for label in known.labels):
        raise ValueError("a label is not text")
    if not (0 < known.hop < math.inf and 1 <= known.n_segments <= len(values)):
        raise ValueError("its timing is impossible")
    if len(Settings.from_json(known.settings).names) != 1:
        raise ValueError("it names several feature sets")
