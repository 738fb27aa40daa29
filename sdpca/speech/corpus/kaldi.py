"""Kaldi's lists (wav.scp, feats.scp, segments, utt2spk) and its archives of matrices.

Kaldi's own readers run a file name that ends in ``|`` as a command, and print their errors.
"""

import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from sdpca.io.cells import quoted
from sdpca.io.limits import check_array_size
from sdpca.speech.corpus.files import numbered_lines, parse_time


class Stretch(NamedTuple):
    name: str
    start: float
    end: float | None
    channel: int | None  # from 1


def read_list(path: Path) -> list[tuple[str, str]]:
    """Each line's key, with the rest of the line."""
    return [(key, value) for _, key, value in _entries(path)]


def read_stretches(path: Path) -> dict[str, list[Stretch]]:
    """The utterances that a ``segments`` file cuts from each recording."""
    stretches: dict[str, list[Stretch]] = {}
    for line, name, value in _entries(path):
        if len(fields := value.split()) not in (3, 4):
            raise ValueError(
                f"Line {line} is not 'utterance recording start end', with or without a channel."
            )
        # Kaldi writes -1 for the end of the recording.
        end = None if fields[2].rstrip("0").rstrip(".") == "-1" else parse_time(fields[2], line)
        channel = _channel(fields[3], line) if len(fields) == 4 else None
        stretches.setdefault(fields[0], []).append(Stretch(name, parse_time(fields[1], line), end, channel))
    return stretches


def _channel(field: str, line: int) -> int:
    if field.upper() in ("A", "B"):
        return 1 + "AB".index(field.upper())
    if not field.isdecimal() or len(field) > 4:
        raise ValueError(
            f"Line {line}: {quoted(field)} is not a channel. Count them from 0, or write A or B."
        )
    return int(field) + 1


def locate(target: str, script: Path) -> Path:
    """The file that an entry of a script names.

    Kaldi's paths start from wherever the recipe ran, and data gets moved. So a path is tried from each
    folder above the script, and then ever shorter ends of it from the script's own folder.
    """
    if target.startswith("|") or target.endswith("|") or target == "-":
        raise ValueError("The entry is a shell pipe, and those are never run. Save its output as a file.")
    path = Path(os.fsdecode(target.replace("\\", "/").encode()))
    tries = [folder / path for folder in script.parents]
    tries += (script.parent.joinpath(*path.parts[first:]) for first in range(1, len(path.parts)))
    found = next(filter(Path.is_file, tries), None)
    if found is None:
        raise ValueError(f"There is no file {target}.")
    return found


def _entries(path: Path) -> Iterator[tuple[int, str, str]]:
    for line, text in numbered_lines(path):
        if not text.startswith("# "):
            key, *rest = text.split(maxsplit=1)
            if not rest:
                raise ValueError(f"Line {line} has a key with nothing after it. Separate the two by a space.")
            yield line, key, rest[0]


_LONGEST_KEY = 1024
_VALUE_TYPES = {b"FM": "<f4", b"DM": "<f8", b"CM": "u1", b"CM2": "<u2", b"CM3": "u1"}
# In a CM matrix these byte values stand for a column's least value, its quartiles and its greatest.
_KNOTS = (0, 64, 192, 255)
_NOT_FEATURES = "It holds vectors, such as alignments, or other objects, and not matrices of features."
_CUT_SHORT = "The archive is damaged or cut short."


def scan_archive(path: Path) -> Iterator[tuple[str, int, tuple[int, int]]]:
    """The key, offset and shape of each matrix."""
    with path.open("rb") as stream:
        while key := _word(stream):
            offset = stream.tell()
            yield key.decode(errors="backslashreplace"), offset, matrix_shape(stream)


def matrix_shape(stream: BinaryIO) -> tuple[int, int]:
    """The shape of the matrix that starts here, moving past it."""
    if not _is_binary(stream):
        n_rows, n_columns = _text_matrix(stream).shape
        return n_rows, n_columns
    kind, shape, _ = _binary_header(stream)
    stream.seek(_n_bytes(kind, shape), io.SEEK_CUR)
    return shape


def read_matrix(stream: BinaryIO) -> np.ndarray:
    if not _is_binary(stream):
        return _text_matrix(stream)
    kind, (n_rows, n_columns), (least, span) = _binary_header(stream)
    data = stream.read(_n_bytes(kind, (n_rows, n_columns)))
    if kind == b"CM":
        quantiles = least + span / 65535 * np.frombuffer(data, "<u2", 4 * n_columns).reshape(n_columns, 4)
        codes = np.frombuffer(data, "u1", offset=8 * n_columns).reshape(n_columns, n_rows)
        return np.array([np.interp(row, _KNOTS, ends) for row, ends in zip(codes, quantiles, strict=True)]).T
    values = np.frombuffer(data, _VALUE_TYPES[kind]).reshape(n_rows, n_columns)
    return least + span / np.iinfo(values.dtype).max * values if kind.startswith(b"CM") else values


def _is_binary(stream: BinaryIO) -> bool:
    start = stream.tell()
    if stream.read(2) == b"\0B":
        return True
    stream.seek(start)
    return False


def _word(stream: BinaryIO) -> bytes:
    """The next word, moving past the one space after it. Empty at the end of the file."""
    word = b""
    while (byte := stream.read(1)) and not (word and byte.isspace()):
        word += byte.strip()
        if len(word) > _LONGEST_KEY or byte == b"\0":
            raise ValueError("The file is not a Kaldi archive, or is damaged.")
    return word.removeprefix(b"\xef\xbb\xbf")


def _binary_header(stream: BinaryIO) -> tuple[bytes, tuple[int, int], tuple[float, float]]:
    kind = stream.read(3)
    kind = (kind + stream.read(1) if kind in _VALUE_TYPES else kind).rstrip()
    if kind not in _VALUE_TYPES:
        raise ValueError(_NOT_FEATURES)
    layout = struct.Struct("<ffii" if kind.startswith(b"CM") else "<xixi")
    if len(header := stream.read(layout.size)) < layout.size:
        raise ValueError(_CUT_SHORT)
    *scale, n_rows, n_columns = layout.unpack(header)
    least, span = scale or (0.0, 0.0)
    start = stream.tell()
    n_left = stream.seek(0, io.SEEK_END) - start
    stream.seek(start)
    if min(n_rows, n_columns) < 0 or _n_bytes(kind, (n_rows, n_columns)) > n_left:
        raise ValueError(_CUT_SHORT)
    check_array_size("The matrix", (n_rows, n_columns))
    return kind, (n_rows, n_columns), (least, span)


def _n_bytes(kind: bytes, shape: tuple[int, int]) -> int:
    column_headers = 8 * shape[1] if kind == b"CM" else 0
    return column_headers + shape[0] * shape[1] * np.dtype(_VALUE_TYPES[kind]).itemsize


def _text_matrix(stream: BinaryIO) -> np.ndarray:
    before, bracket, line = stream.readline().partition(b"[")
    # A vector is written on the line of its key.
    if before.strip() or not bracket or (b"]" in line and line.partition(b"]")[0].strip()):
        raise ValueError(_NOT_FEATURES)
    lines = [line]
    while b"]" not in lines[-1]:
        lines.append(stream.readline())
        if not lines[-1]:
            raise ValueError(_CUT_SHORT)
    rows = [fields for text in lines if (fields := text.partition(b"]")[0].split())]
    try:
        return np.array(rows, dtype=np.float64) if rows else np.empty((0, 0))
    except ValueError:
        raise ValueError("A matrix has rows of different lengths, or text that is not a number.") from None
