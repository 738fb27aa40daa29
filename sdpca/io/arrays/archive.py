"""Points or a graph, and their labels, from the named arrays of a file."""

import math
import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from sdpca.io.arrays.matrices import REAL_KINDS, StoredArray, label_texts, read_matrix
from sdpca.io.cells import LABEL_NAMES, is_column_number, listed, matching, quoted, tidy
from sdpca.io.contents import Column, Edges, Points, ReadOptions
from sdpca.io.graphs.edges import counted
from sdpca.io.limits import check_node_count
from sdpca.spelling import option, remedy

Arrays = dict[str, StoredArray]
# These formats have no masked arrays, so programs store the mask or the fill value beside the numbers.
_MASK = re.compile(r"(.*_)?mask", re.IGNORECASE)
_FILL_VALUE = re.compile(r"(.*_)?(fill_?value|missing_?value|no_?data(_?value)?)", re.IGNORECASE)
_KEEP_ONE = "Keep only the one that is meant in the file"


def read_archive(arrays: Arrays, options: ReadOptions) -> Points | Edges:
    if not arrays:
        raise ValueError("The file holds no arrays.")
    # A label is an array's name, or else the number of a column.
    label = None
    if options.label is not None and (_named(arrays, options.label) or not is_column_number(options.label)):
        label = _require(arrays, options.label)
        options = replace(options, label=None)

    contents: Points | Edges
    wants_points = options.kind == "points" or (options.prefers_points and _named(arrays, "X"))
    if options.array is None and not wants_points and _is_graph_archive(arrays):
        contents = _read_graph(arrays, options)
    else:
        array = arrays[_choose(arrays, options.array)]
        matrix = array.load()
        _check_not_masked(arrays, array, matrix)
        contents = read_matrix(array.title, matrix, options)

    if isinstance(contents, Edges):
        return (
            contents
            if label is None
            else replace(contents, label=_read_label(arrays, label, contents.n_nodes))
        )
    if label is not None:
        column = _read_label(arrays, label, contents.values.shape[0])
        return replace(contents, carried=(*contents.carried, column), label=column)
    return replace(contents, label=contents.label or _default_label(arrays, contents.values.shape[0]))


def _named(arrays: Arrays, wanted: str) -> str | None:
    names = list(arrays)
    found = matching(names, wanted)
    return names[found[0]] if len(found) == 1 else None


def _require(arrays: Arrays, wanted: str) -> str:
    name = _named(arrays, wanted)
    if name is None:
        raise ValueError(f"There is no array {quoted(wanted)}. The file holds {_inventory(arrays)}.")
    return name


def _inventory(arrays: Arrays) -> str:
    if "" in arrays:
        return "one array, without a name"
    return listed(
        f"{quoted(name)} ({'sparse ' * array.is_sparse}{' x '.join(map(str, array.shape)) or 'one value'})"
        for name, array in arrays.items()
    )


def _choose(arrays: Arrays, wanted: str | None) -> str:
    if wanted is not None:
        return _require(arrays, wanted)
    if len(arrays) == 1:
        return next(iter(arrays))
    matrices = {
        name: array
        for name, array in arrays.items()
        if array.is_numeric and sum(extent > 1 for extent in array.shape) >= 2
    }
    if len(matrices) == 1:
        return next(iter(matrices))
    if not matrices:
        raise ValueError(
            f"The file holds no matrix of points and no graph, only {_inventory(arrays)}. "
            "Save points as the rows of one matrix, or a graph as 'edges' and 'lengths'."
        )
    if (name := _named(matrices, "X")) is None:
        advice = remedy(f"Choose one with {option('array')}", _KEEP_ONE)
        raise ValueError(f"The file holds several matrices: {_inventory(matrices)}. {advice}.")
    advice = remedy(f"{option('array')} chooses another", _KEEP_ONE)
    warnings.warn(f"Of several matrices, {quoted(name)} is read. {advice}.", stacklevel=2)
    return name


def _check_not_masked(arrays: Arrays, array: StoredArray, matrix: Any) -> None:
    if array.is_sparse or not array.is_numeric:
        return
    for name, other in arrays.items():
        if other is array or other.is_sparse or not other.is_numeric:
            continue
        if _MASK.fullmatch(name) and other.shape == array.shape:
            # Programs differ on whether a mask marks the missing values or the others.
            is_marked = other.load().astype(bool)
            is_marked = ~is_marked if 2 * is_marked.sum() > is_marked.size else is_marked
        elif _FILL_VALUE.fullmatch(name) and math.prod(other.shape) == 1:
            fill = other.load().item()
            is_marked = np.isclose(matrix, fill, rtol=1e-7 * (matrix.dtype.kind == "f"), atol=0)
        else:
            continue
        if is_marked.any():
            warnings.warn(
                f"{other.title} marks {is_marked.sum():,} value(s) as missing, from row "
                f"{np.argwhere(np.atleast_1d(is_marked))[0, 0] + 1} on (counting from 1), but they are "
                "used as measurements. Fill them in, or remove those points.",
                stacklevel=2,
            )


def _is_graph_archive(arrays: Arrays) -> bool:
    return _named(arrays, "edges") is not None


def _read_graph(arrays: Arrays, options: ReadOptions) -> Edges:
    if options.ignore or options.label is not None:
        raise ValueError(
            f"The file holds a graph, so it has no columns for {option('label')} or {option('ignore')}."
        )
    edges = _numbers(arrays, "edges")
    edges = edges.T if options.transpose else edges
    if edges.ndim != 2 or edges.shape[1] != 2 or len(edges) == 0:
        advice = f" If each column is an edge, pass {option('transpose', True)}." * (edges.shape[:1] == (2,))
        raise ValueError(
            f"Array 'edges' must have two columns and some rows, not the shape {edges.shape}.{advice}"
        )
    if not (np.isfinite(edges).all() and (edges == np.round(edges)).all()):
        raise ValueError("Array 'edges' must hold whole numbers.")

    n_nodes = int(edges.max()) + 1
    if _named(arrays, "n_nodes"):
        stated = _numbers(arrays, "n_nodes")
        if stated.size != 1 or not stated.item().is_integer():
            raise ValueError("Array 'n_nodes' must be one whole number.")
        n_nodes = int(stated.item())
    check_node_count(n_nodes, len(edges))
    if edges.min() < 0 or edges.max() >= n_nodes or (edges.min() == 1 and not _named(arrays, "n_nodes")):
        raise ValueError(
            f"Array 'edges' must number the nodes from 0 to n_nodes - 1, but runs from {edges.min():.0f} "
            f"to {edges.max():.0f}."
        )

    if _named(arrays, "lengths"):
        lengths = _numbers(arrays, "lengths").ravel()
    else:
        warnings.warn("There is no array 'lengths', so every edge has length 1.", stacklevel=2)
        lengths = np.ones(len(edges))
    if len(lengths) != len(edges):
        raise ValueError(f"There are {len(edges):,} edges, but {len(lengths):,} lengths.")
    origin = "array 'lengths'" if _named(arrays, "lengths") else None
    graph = Edges(n_nodes, edges.astype(np.int64), lengths, lengths_from=origin)
    # Hard repeats do no harm, so there the edges stay as they are stored.
    return counted(graph, options) if options.keep_repeats else graph


def _numbers(arrays: Arrays, wanted: str) -> np.ndarray:
    array = arrays[_require(arrays, wanted)]
    values = array.load()
    if array.is_sparse or values.dtype.kind not in REAL_KINDS:
        raise ValueError(f"{array.title} must be a dense array of real numbers.")
    return np.asarray(values, dtype=np.float64)


def _has_one_value_each(array: StoredArray, n_rows: int) -> bool:
    return not array.is_sparse and array.shape in ((n_rows,), (n_rows, 1), (1, n_rows))


def _default_label(arrays: Arrays, n_rows: int) -> Column | None:
    for wanted in ("y", *LABEL_NAMES):
        name = _named(arrays, wanted)
        if name and _has_one_value_each(arrays[name], n_rows) and not arrays[name].is_pickled:
            return _read_label(arrays, name, n_rows)
    return None


def _read_label(arrays: Arrays, name: str, n_rows: int) -> Column:
    array = arrays[name]
    if not _has_one_value_each(array, n_rows):
        raise ValueError(f"{array.title} has the shape {array.shape}, but {n_rows:,} labels are needed.")
    values = array.load().ravel()
    # Class numbers may come with the name of each.
    table = arrays.get("label_names")
    if table and not table.is_pickled and len(table.shape) == 1 and values.dtype.kind in "iu":
        names = table.load()
        if values.min() >= 0 and values.max() < len(names):
            values = names[values]
    return Column(name, _texts(array.title, values))


def _texts(title: str, values: np.ndarray) -> list[str]:
    if values.dtype.kind in REAL_KINDS:
        return label_texts(values)
    if values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8")
    if values.dtype.kind in "UM":
        return [tidy(text) for text in values.astype(str).tolist()]
    if values.dtype.kind == "O" and all(np.size(cell) <= 1 for cell in values):
        # A MATLAB cell array: each cell is an array of one string or number, or of none.
        return [tidy("".join(map(str, np.ravel(cell)))) for cell in values]
    raise ValueError(f"{title} must hold numbers or text to serve as labels.")
