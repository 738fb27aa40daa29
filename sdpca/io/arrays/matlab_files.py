"""The arrays in a .mat file, listed without loading them."""

import struct
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from sdpca.io.arrays.matrices import StoredArray, with_indices_checked
from sdpca.io.cells import quoted
from sdpca.io.faults import damage_reported, refuse_if_trial_crashes
from sdpca.io.limits import MAX_ARRAY_VALUES
from sdpca_solvers.available import available_bytes

_MATLAB_NOT_NUMBERS = {"cell", "struct", "object", "char", "function", "opaque", "unknown"}
_COMPRESSED, _SPARSE = 15, 5  # the format's codes for a kind of element, and for a class of array
_TRIAL_READ = """
import math, sys
from scipy.io import loadmat, whosmat

path, limit = sys.argv[1], int(sys.argv[2])
for position, (name, shape, kind) in enumerate(whosmat(path, appendmat=False)):
    if kind == "sparse" or str(position) in sys.argv[3:] or math.prod(shape) <= limit:
        try:
            loadmat(path, appendmat=False, variable_names=[name])
        except Exception:
            pass
"""


def list_mat(path: Path) -> dict[str, StoredArray]:
    from scipy.io.matlab import matfile_version, whosmat

    with damage_reported():
        sparse = set(_sparse_positions(path))
    _refuse_if_reading_crashes(path, sparse)
    with damage_reported(), path.open("rb") as stream:
        variables = None if matfile_version(stream)[0] == 2 else whosmat(stream)
    if variables is None:
        raise ValueError("MATLAB 7.3 files are not read. Save the file with save(..., '-v7').")
    return {
        name: StoredArray(
            title=f"Array {quoted(name)}",
            shape=shape,
            loader=partial(_load_variable, path, name),
            is_numeric=kind not in _MATLAB_NOT_NUMBERS,
            is_sparse=kind == "sparse" or position in sparse,
        )
        for position, (name, shape, kind) in enumerate(variables)
    }


def _sparse_positions(path: Path) -> Iterator[int]:
    """SciPy lists a logical array as just that, sparse or not. Its class is in the flags that lead it."""
    from scipy.io.matlab import matfile_version

    with path.open("rb") as stream:
        if matfile_version(stream)[0] != 1:
            return
        stream.seek(126)
        pair = struct.Struct("<II" if stream.read(2) == b"IM" else ">II")
        for position, tag in enumerate(iter(lambda: stream.read(pair.size), b"")):
            kind, size = pair.unpack(tag)
            end, head = stream.tell() + size, stream.read(min(size, 1024))
            # The variable's own tag and that of its flags come first.
            head = zlib.decompressobj().decompress(head, 3 * pair.size) if kind == _COMPRESSED else tag + head
            if pair.unpack_from(head, 2 * pair.size)[0] & 0xFF == _SPARSE:
                yield position
            stream.seek(end)


def _refuse_if_reading_crashes(path: Path, sparse: set[int]) -> None:
    """One wrong type code in a .mat file makes SciPy kill the interpreter, so another process goes first."""
    most_values = min(MAX_ARRAY_VALUES, available_bytes() // 8)
    refuse_if_trial_crashes("SciPy's MATLAB reader", _TRIAL_READ, [path, most_values, *sparse])


def _load_variable(path: Path, name: str) -> Any:
    from scipy.io import loadmat

    with path.open("rb") as stream:
        return with_indices_checked(loadmat(stream, variable_names=[name], spmatrix=False)[name])
