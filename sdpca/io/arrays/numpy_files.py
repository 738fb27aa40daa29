"""The arrays in .npy and .npz files, never unpickled: listed, loaded, or read a few rows at a time."""

import io
import mmap
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from sdpca.io.arrays.matrices import REAL_KINDS, StoredArray, with_indices_checked
from sdpca.io.cells import quoted
from sdpca.io.faults import damage_reported, failure_named, reading
from sdpca.io.limits import check_array_size
from sdpca.io.storage.array_file import ArrayFile

_SCIPY_SPARSE_MEMBERS = {"format", "shape", "data"}
# NumPy refuses a longer header too, but only after it has read all that the header claims.
_LONGEST_HEADER = 2**14


def list_npy(path: Path) -> dict[str, StoredArray]:
    with damage_reported():
        return {"": _npy_member("The array", lambda: path.open("rb"))}


def list_npz(path: Path) -> dict[str, StoredArray]:
    with damage_reported(), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist() if name.endswith(".npy")}
        arrays = {
            name: _npy_member(f"Array {quoted(name)}", partial(_open_member, path, member))
            for name, member in members.items()
        }
    if not _SCIPY_SPARSE_MEMBERS.issubset(arrays):
        return arrays
    for array in arrays.values():
        check_array_size(array.title, array.shape, array.value_bytes)
    return {"": StoredArray(title="The matrix", shape=(), loader=partial(_load_sparse, path), is_sparse=True)}


def _open_member(path: Path, member: str) -> IO[bytes]:
    # The file stays open until the member is closed.
    with zipfile.ZipFile(path) as archive:
        return archive.open(member)


def _npy_member(title: str, opener: Callable[[], IO[bytes]]) -> StoredArray:
    def load() -> np.ndarray:
        with opener() as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

    with opener() as stream:
        head = io.BytesIO(stream.read(_LONGEST_HEADER))
    is_first_version = np.lib.format.read_magic(head) == (1, 0)
    read_header = (
        np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    )
    shape, _, dtype = read_header(head)
    return StoredArray(
        title=title,
        shape=shape,
        loader=load,
        value_bytes=max(8, dtype.itemsize),
        is_numeric=dtype.kind in REAL_KINDS,
        is_pickled=dtype.hasobject,
    )


def _load_sparse(path: Path) -> Any:
    from scipy.sparse import load_npz

    return with_indices_checked(load_npz(path))


# How much of a memory map is touched before its pages are given back.
_SLAB_BYTES = 2**22
# The system also maps pages near those that are touched.
_MAPPED_AROUND = 2**21


class RowReader(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[int, int], Any]  # from a row up to another
    path: Path | None = None


def npy_rows(path: Path) -> RowReader:
    """Every fault is a ``ValueError`` that starts with the path."""
    with reading(path):
        if path.suffix.lower() != ".npy":
            raise ValueError("Only .npy files are read in parts. Load it as an array, or save it as .npy.")
        if not list_npy(path)[""].is_numeric:
            raise ValueError("The array must hold real numbers.")
        try:
            # NumPy checks the header against the file's size. No page is touched.
            whole = np.lib.format.open_memmap(path, mode="r")
        except (OverflowError, ValueError) as error:
            raise ValueError("The file is damaged: it has been cut short.") from error
    shape, dtype, offset, by_rows = whole.shape, whole.dtype, whole.offset, whole.flags.c_contiguous

    def read(start: int, stop: int) -> np.ndarray:
        with failure_named(path, "read"), path.open("rb") as stream:
            file = ArrayFile(stream)
            if by_rows:
                return file.read(offset + start * shape[1] * dtype.itemsize, dtype, stop - start, shape[1])
            rows = np.empty((stop - start, shape[1]), dtype)
            for column in range(shape[1]):
                first = offset + (column * shape[0] + start) * dtype.itemsize
                rows[:, column] = file.read(first, dtype, stop - start)
            return rows

    return RowReader(shape, dtype, read, path)


def array_rows(array: Any) -> RowReader:
    """Of an array, a memory map, or anything else that has a shape and a dtype and can be sliced."""
    owner = array
    while isinstance(getattr(owner, "base", None), np.ndarray):
        owner = owner.base
    path = Path(owner.filename) if isinstance(owner, np.memmap) and owner.filename else None
    # Giving back the pages of a copy-on-write map would undo the caller's changes to it.
    is_shared = isinstance(owner, np.memmap) and isinstance(owner.base, mmap.mmap) and owner.mode != "c"
    if is_shared and type(array) in (np.ndarray, np.memmap) and hasattr(mmap, "MADV_DONTNEED"):
        return RowReader(array.shape, array.dtype, partial(_read_and_release, array, owner.base), path)
    return RowReader(array.shape, array.dtype, lambda start, stop: array[start:stop], path)


def _read_and_release(array: np.ndarray, mapping: mmap.mmap, start: int, stop: int) -> np.ndarray:
    rows = np.empty((stop - start, array.shape[1]), array.dtype)
    source, target = array[start:stop], rows
    if abs(source.strides[1]) > abs(source.strides[0]):
        source, target = source.T, target.T
    origin = np.frombuffer(mapping, np.uint8).ctypes.data
    step = max(1, _SLAB_BYTES // max(1, abs(source.strides[0])))
    for first in range(0, len(source), step):
        target[first : first + step] = slab = source[first : first + step]
        low, high = np.lib.array_utils.byte_bounds(slab)
        low = max(0, low - origin - _MAPPED_AROUND) // mmap.PAGESIZE * mmap.PAGESIZE
        mapping.madvise(mmap.MADV_DONTNEED, low, high - origin + _MAPPED_AROUND - low)
    return rows
