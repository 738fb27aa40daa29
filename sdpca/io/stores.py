"""The arrays in .npy, .npz and .mat files: listed without loading them, and never unpickled."""

import subprocess
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from sdpca.io.cells import quoted
from sdpca.io.limits import MAX_ARRAY_VALUES, check_array_size
from sdpca.io.matrices import REAL_KINDS

_SCIPY_SPARSE_MEMBERS = {"format", "shape", "data"}
_MATLAB_NOT_NUMBERS = {"cell", "struct", "object", "char", "function", "opaque", "unknown"}
_TRIAL_READ = """
import math, sys
from scipy.io import loadmat, whosmat

path, limit = sys.argv[1], int(sys.argv[2])
for name, shape, kind in whosmat(path, appendmat=False):
    if kind == "sparse" or math.prod(shape) <= limit:
        try:
            loadmat(path, appendmat=False, variable_names=[name])
        except Exception:
            pass
"""


@dataclass(frozen=True, kw_only=True)
class StoredArray:
    title: str
    shape: tuple[int, ...]
    loader: Callable[[], Any]
    is_numeric: bool = True
    is_sparse: bool = False
    is_pickled: bool = False

    def load(self) -> Any:
        if self.is_pickled:
            raise ValueError(
                f"{self.title} holds pickled Python objects, which could run code and are never loaded. "
                "Save it as numbers or as strings."
            )
        if not self.is_sparse:
            check_array_size(self.title, self.shape)
        with _damage_reported():
            return self.loader()


def list_npy(path: Path) -> dict[str, StoredArray]:
    with _damage_reported():
        return {"": _npy_member("The array", lambda: path.open("rb"))}


def list_npz(path: Path) -> dict[str, StoredArray]:
    with _damage_reported(), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist() if name.endswith(".npy")}
        arrays = {
            name: _npy_member(f"Array {quoted(name)}", partial(_open_member, path, member))
            for name, member in members.items()
        }
    if not _SCIPY_SPARSE_MEMBERS.issubset(arrays):
        return arrays
    for array in arrays.values():
        check_array_size(array.title, array.shape)
    return {"": StoredArray(title="The matrix", shape=(), loader=partial(_load_sparse, path), is_sparse=True)}


def list_mat(path: Path) -> dict[str, StoredArray]:
    from scipy.io.matlab import matfile_version, whosmat

    _refuse_if_reading_crashes(path)
    with _damage_reported(), path.open("rb") as stream:
        variables = None if matfile_version(stream)[0] == 2 else whosmat(stream)
    if variables is None:
        raise ValueError("MATLAB 7.3 files are not read. Save the file with save(..., '-v7').")
    return {
        name: StoredArray(
            title=f"Array {quoted(name)}",
            shape=shape,
            loader=partial(_load_variable, path, name),
            is_numeric=kind not in _MATLAB_NOT_NUMBERS,
            is_sparse=kind == "sparse",
        )
        for name, shape, kind in variables
    }


def _refuse_if_reading_crashes(path: Path) -> None:
    """One wrong type code in a .mat file makes SciPy kill the interpreter, so another process goes first."""
    command = [sys.executable, "-P", "-c", _TRIAL_READ, str(path), str(MAX_ARRAY_VALUES)]
    # Exit code 1 is an ordinary exception, which will come again here, with its message.
    if subprocess.run(command, capture_output=True, check=False).returncode not in (0, 1):
        raise ValueError("The file is damaged: it crashes SciPy's MATLAB reader.")


@contextmanager
def _damage_reported() -> Iterator[None]:
    """The libraries raise a dozen kinds of error on a damaged file, and warn of some damage."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"The file is damaged, or is not what its extension says ({error}).") from error


def _open_member(path: Path, member: str) -> IO[bytes]:
    # The file stays open until the member is closed.
    with zipfile.ZipFile(path) as archive:
        return archive.open(member)


def _npy_member(title: str, opener: Callable[[], IO[bytes]]) -> StoredArray:
    def load() -> np.ndarray:
        with opener() as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

    with opener() as stream:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = read_header(stream)
    return StoredArray(
        title=title, shape=shape, loader=load, is_numeric=dtype.kind in REAL_KINDS, is_pickled=dtype.hasobject
    )


def _load_sparse(path: Path) -> Any:
    from scipy.sparse import load_npz

    return _with_indices_checked(load_npz(path))


def _load_variable(path: Path, name: str) -> Any:
    from scipy.io import loadmat

    with path.open("rb") as stream:
        return _with_indices_checked(loadmat(stream, variable_names=[name], spmatrix=False)[name])


def _with_indices_checked(matrix: Any) -> Any:
    """SciPy trusts a compressed sparse matrix's indices, and crashes on damaged ones."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix
