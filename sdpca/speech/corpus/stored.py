"""The utterances of a folder of ready-made features."""

import math
import re
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Literal, NamedTuple

import numpy as np

from sdpca.io.limits import check_array_size
from sdpca.speech.corpus.contents import Findings, StoredMatrix, Utterance
from sdpca.speech.corpus.files import HTK_SUFFIXES, bare, check_regular
from sdpca.speech.corpus.kaldi import locate, matrix_shape, read_list, read_matrix, scan_archive
from sdpca.speech.corpus.label_lines import HTK_UNITS_PER_SECOND
from sdpca.spelling import option

_HEADER = struct.Struct(">iihH")
_BASE_KIND, _COMPRESSED, _CHECKSUM = 0o77, 0o2000, 0o10000
# All but waveforms and the kinds that hold integers.
_FEATURE_KINDS = (1, 2, 3, 4, 6, 7, 8, 9, 11)
# A compressed file counts its two float32 vectors of scales and offsets as four frames.
_SCALE_FRAMES = 4


class HtkHeader(NamedTuple):
    """The 12 bytes that start one of HTK's parameter files. Big-endian frames follow."""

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


DOUBTFUL_ORIENTATION = "The matrices may be the wrong way round"
NO_STATED_HOP = "Kaldi and .npy files do not state their frame rate"

_N_INSPECTED = 16
_FEWEST_INSPECTED, _MOST_INSPECTED = 5, 2000
# Spectra are about as smooth in frequency as in time, and stay within this.
_CLEAR_LEAD = 0.35
# file:offset[first row:last row,first column:last column]
_ENTRY = re.compile(r"(.*?)(?::(\d{1,18}))?(?:\[(\d+:\d+|:)?(?:,(\d+:\d+|:))?\])?")
# Kaldi keeps these beside its features, in the same format.
_NOT_FEATURES = re.compile(r"(wav|cmvn|vad|ivector|xvector).*\.(scp|ark)", re.IGNORECASE)


def is_stored(path: Path) -> bool:
    if path.suffix.lower() in (".scp", ".ark"):
        return not _NOT_FEATURES.fullmatch(path.name)
    return path.suffix.lower() in (".npy", *HTK_SUFFIXES) or any(s.endswith("_htk") for s in path.suffixes)


def read_stored(files: list[Path], hop: float, transpose: bool, findings: Findings) -> list[Utterance]:
    """The matrices that have the commonest width and hop. ``hop`` is for the files that do not state one."""
    files = list(filter(is_stored, files))
    utterances: list[Utterance] = []
    for path in files:
        if path.suffix.lower() == ".scp":
            with findings.skipping(path):
                utterances += _listed_in(path, hop, findings)
    listed = {path.resolve() for path in {utterance.path for utterance in utterances}}
    for path in files:
        if path.suffix.lower() != ".scp" and path.resolve() not in listed:
            with findings.skipping(path):
                # One by one, so that what precedes a fault in an archive is kept.
                for utterance in _held_in(path, hop, findings):
                    utterances.append(utterance)
    if any(utterance.stored and utterance.stored.kind != "htk" for utterance in utterances):
        findings.note(f"{NO_STATED_HOP}. Frames are taken as {hop:g} s apart.")
    if transpose:
        utterances = list(map(_transposed, utterances))
    _check_orientation(utterances, transpose, findings)
    return _alike(utterances, findings)


def read_values(utterance: Utterance) -> np.ndarray:
    """An utterance's ready-made features, as float32 with one frame a row."""
    assert utterance.stored is not None
    kind, offset, rows, columns, _, is_transposed = utterance.stored
    # Damaged numbers are refused below.
    with np.errstate(all="ignore"):
        if kind == "kaldi":
            with utterance.path.open("rb") as stream:
                stream.seek(offset)
                matrix = read_matrix(stream)
        else:
            matrix = read_htk(utterance.path) if kind == "htk" else _mapped_array(utterance.path)
        matrix = matrix.T if is_transposed else matrix
        values = np.array(matrix[rows.start : rows.stop, columns.start : columns.stop], np.float32, order="C")
    if not np.isfinite(values).all():
        raise ValueError("The features have values that are not finite numbers.")
    return values


def _utterance(
    name: str, path: Path, kind: Literal["kaldi", "htk", "npy"], shape: tuple[int, ...], hop: float
) -> Utterance:
    check_array_size("The matrix", shape)
    return _located(name, path, StoredMatrix(kind, 0, range(shape[0]), range(shape[1]), hop))


def _located(name: str, path: Path, matrix: StoredMatrix) -> Utterance:
    return Utterance(name, path, len(matrix.rows) * matrix.hop, stored=matrix)


def _held_in(path: Path, hop: float, findings: Findings) -> Iterator[Utterance]:
    check_regular(path)
    name = bare(findings.name(path))
    if path.suffix.lower() == ".ark":
        for key, offset, (n_rows, n_columns) in scan_archive(path):
            yield _located(key, path, StoredMatrix("kaldi", offset, range(n_rows), range(n_columns), hop))
    elif path.suffix.lower() == ".npy":
        yield _utterance(name, path, "npy", _mapped_array(path).shape, hop)
    else:
        header = read_htk_header(path)
        yield _utterance(name, path, "htk", header.shape, header.hop)


def _listed_in(script: Path, hop: float, findings: Findings) -> Iterator[Utterance]:
    for key, target in read_list(script):
        with findings.skipping(f"{findings.name(script)}: {key}"):
            entry = _ENTRY.fullmatch(target)
            assert entry is not None
            path, offset = locate(entry[1], script), int(entry[2] or 0)
            with path.open("rb") as stream:
                stream.seek(offset)
                n_rows, n_columns = matrix_shape(stream)
            rows, columns = _part(entry[3], n_rows), _part(entry[4], n_columns)
            yield _located(key, path, StoredMatrix("kaldi", offset, rows, columns, hop))


def _part(bounds: str | None, length: int) -> range:
    """Kaldi's ranges include their end."""
    if bounds in (None, ":"):
        return range(length)
    first, last = map(int, str(bounds).split(":"))
    return range(length)[first : last + 1]


def _mapped_array(path: Path) -> np.ndarray:
    try:
        # Mapping reads only the header, and never unpickles.
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise ValueError(f"The file is damaged, or is not a .npy array of numbers ({error}).") from error
    if array.ndim == 3 and len(array) == 1:
        array = array[0]  # A batch of one, as neural networks give it.
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        raise ValueError(f"The array is {array.dtype} of shape {array.shape}, not a matrix of real numbers.")
    return array


def _transposed(utterance: Utterance) -> Utterance:
    matrix = utterance.stored
    assert matrix is not None
    # An HTK file states its own frames.
    if matrix.kind != "htk":
        matrix = matrix._replace(rows=matrix.columns, columns=matrix.rows, is_transposed=True)
    return _located(utterance.name, utterance.path, matrix)


def _check_orientation(utterances: list[Utterance], transpose: bool, findings: Findings) -> None:
    """Utterances differ in their number of frames and not of features, and a frame resembles the next."""
    utterances = [each for each in utterances if each.stored and each.stored.kind != "htk"]
    shapes = [(len(each.stored.rows), len(each.stored.columns)) for each in utterances if each.stored]
    if not shapes:
        return
    (n_rows, n_as_tall), (n_columns, n_as_wide) = (
        Counter(sizes).most_common(1)[0] for sizes in zip(*shapes, strict=True)
    )
    if n_as_wide > n_as_tall:
        return
    lead = _lead_of_columns(utterances[:: math.ceil(len(utterances) / _N_INSPECTED)])
    if transpose:
        fault, remedy = "a row for each frame", "Leave out the transpose."
    else:
        fault, remedy = "a column for each frame", f"Give {option('transpose', True)}."
    if n_as_tall > max(n_as_wide, len(shapes) / 2) and lead > -_CLEAR_LEAD:
        raise ValueError(
            f"{findings.folder}: The matrices seem to have {fault}: as they are read, {n_as_tall:,} of "
            f"{len(shapes):,} have {n_rows:,} frames, but the number of features varies. {remedy}"
        )
    if lead > _CLEAR_LEAD:
        clue = "the values run more smoothly from feature to feature than from frame to frame"
    elif lead > -_CLEAR_LEAD and n_columns > n_rows and not transpose:
        clue = "that is more features than frames"
    else:
        return
    findings.note(
        f"{DOUBTFUL_ORIENTATION}. They are read as {n_rows:,} frames of {n_columns:,} features, but {clue}. "
        f"If they have {fault}, every result is wrong. {remedy}"
    )


def _lead_of_columns(utterances: list[Utterance]) -> float:
    """By how much more a column correlates with the next than a row does, or 0 if nothing shows it."""
    leads = []
    for utterance in utterances:
        assert utterance.stored is not None
        rows, columns = utterance.stored.rows[:_MOST_INSPECTED], utterance.stored.columns[:_MOST_INSPECTED]
        if min(len(rows), len(columns)) < _FEWEST_INSPECTED:
            continue
        # A file's faults are reported when its features are made.
        with suppress(OSError, ValueError):
            corner = replace(utterance, stored=utterance.stored._replace(rows=rows, columns=columns))
            values = read_values(corner).astype(float)
            leads.append(_likeness_of_rows(values.T) - _likeness_of_rows(values))
    return float(np.median(leads)) if leads else 0.0


def _likeness_of_rows(values: np.ndarray) -> float:
    """The correlation of one row with the next, without what whole rows or columns have in common."""
    values = values - values.mean(axis=0)
    values -= values.mean(axis=1, keepdims=True)
    return float(np.vdot(values[1:], values[:-1]) / (np.vdot(values, values) or 1))


def _alike(utterances: list[Utterance], findings: Findings) -> list[Utterance]:
    shapes = [
        (len(matrix.columns), matrix.hop)
        if (matrix := each.stored) and matrix.rows and matrix.columns
        else None
        for each in utterances
    ]
    usual = max(counts := Counter(filter(None, shapes)), key=counts.__getitem__, default=(0, 0.0))
    for utterance, shape in zip(utterances, shapes, strict=True):
        if shape is None:
            findings.skip(utterance.name, "The matrix is empty.")
        elif shape != usual:
            findings.skip(
                utterance.name,
                f"It has {shape[0]} values every {shape[1]:g} s, but most have {usual[0]} every "
                f"{usual[1]:g} s. Each row must be one frame.",
            )
    return [utterance for utterance, shape in zip(utterances, shapes, strict=True) if shape == usual]
