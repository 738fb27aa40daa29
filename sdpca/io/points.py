"""`read_points`, and what it shares with `read_graph`: Python's arguments in, arrays and warnings out."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sdpca.io.cells import is_boolean, is_missing, is_number
from sdpca.io.contents import Column, Points, ReadOptions
from sdpca.io.reading import read_input

Name = str | int  # of a column: what it is called, or its number from 1

_INTEGER = re.compile(r"-?\d{1,18}", re.ASCII)
# Postcodes and long serial numbers would not survive as numbers.
_CODE = re.compile(r"0\d+|\d{19,}", re.ASCII)


def read_points(
    path: str | PathLike[str],
    *,
    label: Name | None = None,
    ignore: Name | Iterable[Name] = (),
    header: bool | None = None,
    array: str | None = None,
    transpose: bool | None = None,
    booleans: bool | None = None,
    return_labels: bool = False,
) -> Any:
    """Read points from a table or an array, as the commands do.

    The delimiter, the decimal mark and the header of a table are found from the file. Columns of text, ids
    and labels are no coordinates. A warning names whatever is skipped or set aside.

    Parameters
    ----------
    path : str or path-like
        A text table (.csv, .tsv, .txt, which may be gzipped), or a .parquet, .npy, .npz, .mat, .mtx or .h5ad
        file. Parquet and .h5ad need the extras ``parquet`` and ``anndata``.
    label : str or int, optional
        The column that labels the points, another array of the same file, or a column of ``obs``. Columns are
        given by name or by number. **Numbers count from 1**, as in the messages and on the command line, and
        -1 is the last column. By default, a column or an array named like ``label`` or ``class`` is taken, or
        else the first column of text that sorts the rows into groups.
    ignore : str, int or list of them, optional
        Columns to leave out, given as for `label`.
    header : bool, optional
        Whether a text table starts with column names. By default the file decides.
    array : str, optional
        The array to read from a file that holds several. In Parquet, a column of vectors. In .h5ad, ``"X"``,
        ``"raw"``, a layer or a key of ``obsm``; by default the ``use_rep`` of scanpy's neighbours if
        that was given, else ``"X_pca"`` if there is one, and else ``"X"``.
    transpose : bool, optional
        Whether each column is a point. `label` and `ignore` then name rows. By default each row is a point,
        with a warning if the file seems to be the other way round.
    booleans : bool, optional
        Whether a table's columns of true and false are the coordinates 1 and 0. By default they are, except
        in a text table that also has columns of numbers. There they are set aside, with a warning.
    return_labels : bool, default=False
        Whether to return the labels too.

    Returns
    -------
    X : ndarray or scipy.sparse.csr_array of shape (n_points, n_features)
        Finite float64 values, which are sparse if the file is.
    labels : ndarray of shape (n_points,) or None
        Only with `return_labels`. Numbers or booleans if all the labels are, and otherwise strings. None if
        the file has no labels.

    Raises
    ------
    ValueError
        If the file is missing, damaged or ambiguous, or holds a graph.

    See Also
    --------
    read_graph : For edge lists, adjacency matrices and network formats.

    Examples
    --------
    >>> X, species = read_points("iris.csv", label="species", return_labels=True)  # doctest: +SKIP
    """
    file = as_path(path)
    options = as_options(
        ignore, {"header": header, "transpose": transpose, "booleans": booleans}, label=label, array=array
    )
    with warnings_at_caller():
        points = read_input(file, ReadOptions(prefers_points=True, keep_sparse=True, **options))
        if not isinstance(points, Points):
            raise ValueError(f"{file}: The file holds a graph, not points. Use read_graph.")
        points.warn_if_distances()
    return (points.values, as_labels(points.label)) if return_labels else points.values


def as_path(path: str | PathLike[str]) -> Path:
    if not isinstance(path, str | PathLike):
        raise TypeError(f"path must be the name of a file, not {type(path).__name__}.")
    return Path(path).expanduser()


def as_options(
    ignore: Name | Iterable[Name] | None, switches: dict[str, bool | None], **names: Name | None
) -> dict[str, Any]:
    """As `ReadOptions` takes them."""
    options: dict[str, Any] = {key: _as_text(key, name) for key, name in names.items() if name is not None}
    for key, switch in switches.items():
        # In pandas, header=0 means that there is one.
        if not isinstance(switch, bool | np.bool_ | None):
            raise TypeError(f"{key} must be True, False or None, not {switch!r}.")
        options[key] = None if switch is None else bool(switch)
    if ignore is not None:
        items = ignore if isinstance(ignore, Iterable) and not isinstance(ignore, str) else [ignore]
        options["ignore"] = tuple(_as_text("ignore", item) for item in items)
    return options


def _as_text(key: str, name: object) -> str:
    if isinstance(name, bool) or not isinstance(name, str | Integral):
        raise TypeError(f"{key} takes a name, or a column's number from 1, not {type(name).__name__}.")
    return str(name)


def as_labels(column: Column | None) -> np.ndarray | None:
    if column is None:
        return None
    cells = column.values
    if all(map(is_boolean, set(cells))):
        return np.array([cell.lower() == "true" for cell in cells])
    present = [cell for cell in set(cells) if not is_missing(cell)]
    if not present or not all(is_number(cell) and "," not in cell for cell in present):
        return np.array(cells)
    if any(map(_CODE.fullmatch, present)):
        return np.array(cells)
    if all(map(_INTEGER.fullmatch, cells)):
        return np.array(list(map(int, cells)))
    return np.array([np.nan if is_missing(cell) else float(cell) for cell in cells])


@contextmanager
def warnings_at_caller() -> Iterator[None]:
    """A reader's warnings arise at many depths, but are all about the line that called it."""
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    finally:
        for warning in caught:
            warnings.warn(warning.message, stacklevel=4)
