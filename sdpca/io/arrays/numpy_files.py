"""The arrays in .npy and .npz files: listed without loading them, and never unpickled."""

import io
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from sdpca.io.arrays.matrices import REAL_KINDS, StoredArray, with_indices_checked
from sdpca.io.cells import quoted
from sdpca.io.faults import damage_reported
from sdpca.io.limits import check_array_size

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
