"""A matrix in a file, dense or sparse, and the points or the graph that it holds."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdpca.io.cells import find_column, find_columns, listed, output_name, quoted
from sdpca.io.contents import Column, Edges, Points, ReadOptions, dense
from sdpca.io.faults import damage_reported
from sdpca.io.graphs.edges import counted, number_nodes
from sdpca.io.graphs.lengths import lengths_of_rows
from sdpca.io.limits import check_array_size, check_node_count
from sdpca.io.point_checks import check_points, look_like_edges, warn_of_edges
from sdpca.spelling import option
from sdpca.validation import without_padding, without_rounding_below_zero

REAL_KINDS = "biuf"
# A sparse matrix may claim any shape, and the checks keep a few numbers for each of its rows and columns.
_BYTES_A_ROW_OR_COLUMN = 100


@dataclass(frozen=True, kw_only=True)
class StoredArray:
    """An array whose size is known before it is loaded."""

    title: str
    shape: tuple[int, ...]
    loader: Callable[[], Any]
    value_bytes: int = 8  # in memory, where numbers become float64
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
            check_array_size(self.title, self.shape, self.value_bytes)
        with damage_reported():
            return self.loader()


def with_indices_checked(matrix: Any) -> Any:
    """SciPy trusts a compressed sparse matrix's indices, and crashes on damaged ones."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def read_matrix(name: str, matrix: Any, options: ReadOptions, features: Sequence[str] = ()) -> Points | Edges:
    """A square sparse matrix is a graph and any other holds points, unless ``options.kind`` differs.

    `features` name the columns.
    """
    if fields := matrix.dtype.names:
        raise ValueError(
            f"{name} is a struct of {listed(map(quoted, fields))}. Save the numbers on their own."
        )
    if matrix.dtype.kind not in REAL_KINDS:
        raise ValueError(f"{name} must hold real numbers, not {matrix.dtype}.")
    if matrix.ndim == 0 or 0 in matrix.shape:
        raise ValueError(f"{name} has the shape {matrix.shape}, so it holds no points.")
    if not isinstance(matrix, np.ndarray):
        holds_points = options.kind == "points" or (
            options.kind is None and (options.transpose or options.prefers_points)
        )
        if matrix.shape == (matrix.shape[0],) * 2 and not holds_points:
            return _graph_of_entries(name, _entries(matrix), options)
        if options.keep_sparse and options.kind != "edges" and matrix.ndim == 2:
            check_array_size(name, (sum(matrix.shape),), _BYTES_A_ROW_OR_COLUMN)
            name, matrix = (f"{name} after transposing", matrix.T) if options.transpose else (name, matrix)
            return _split_columns(name, _as_csr(matrix), options, features)
        check_array_size(name, matrix.shape)
        matrix = matrix.toarray()
    if options.kind == "edges" and is_adjacency(matrix, options):
        return graph_of_adjacency(name, matrix, options)
    if options.transpose:
        # MATLAB stacks images along the last axis.
        name, matrix = f"{name} after transposing", np.moveaxis(matrix, -1, 0)
    if matrix.ndim > 2:
        warnings.warn(f"{name} has the shape {matrix.shape}. Each of its slices is one point.", stacklevel=2)
    points = _split_columns(name, matrix.reshape(len(matrix), -1), options, features)
    return _graph_of_rows(name, points, options) if options.kind == "edges" else points


def is_adjacency(matrix: np.ndarray, options: ReadOptions) -> bool:
    """Whether a dense matrix, which is to be a graph, has a node in each row and not an edge."""
    has_columns = options.ignore or options.lengths or options.edge_values
    return not has_columns and matrix.shape == (len(matrix),) * 2 and len(matrix) > 3


def graph_of_adjacency(name: str, matrix: np.ndarray, options: ReadOptions) -> Edges:
    """Every entry but 0 is an edge."""
    from scipy.sparse import coo_array

    return _graph_of_entries(name, coo_array(matrix.astype(np.float64, copy=False)), options)


def label_texts(values: np.ndarray) -> list[str]:
    """Numbers as text. Classes are often stored as floats, so whole numbers lose their ``.0``."""
    if values.dtype.kind == "f" and (np.abs(values) < 2**31).all() and (values == np.round(values)).all():
        values = values.astype(np.int64)
    return list(values.astype(str).tolist())


def _entries(matrix: Any) -> Any:
    """Zeros that only fill up a block or a band are no entries, and nor is a stored False."""
    entries = without_padding(matrix).tocoo()
    if matrix.dtype.kind == "b":
        entries.eliminate_zeros()
    return entries


def _as_csr(matrix: Any) -> Any:
    from scipy.sparse import csr_array

    rows = csr_array(without_padding(matrix))
    rows.sum_duplicates()
    return rows


def _finite_values(name: str, matrix: Any, columns: list[int]) -> Any:
    """Those columns as float64, dense or sparse as the matrix is."""
    values = matrix if len(columns) == matrix.shape[1] else matrix[:, columns]
    if isinstance(values, np.ndarray):
        values = entries = np.ascontiguousarray(values, dtype=np.float64)
    else:
        values = values.astype(np.float64, copy=False)
        entries = values.data
    if (is_finite := np.isfinite(entries)).all():
        return values
    first = int(np.argmin(is_finite))
    if values is entries:
        row, column = divmod(first, len(columns))
    else:
        row, column = int(np.searchsorted(values.indptr, first, "right")) - 1, values.indices[first]
    raise ValueError(f"{_place(name, row, columns[column])}: {entries.flat[first]} is not a finite number.")


def _split_columns(name: str, matrix: Any, options: ReadOptions, features: Sequence[str]) -> Points:
    names = features or [""] * matrix.shape[1]
    label = None if options.label is None else find_column(names, options.label)
    aside = find_columns(names, options.ignore) | (set() if label is None else {label})
    kept = [column for column in range(len(names)) if column not in aside]
    if not kept:
        raise ValueError("No column of numbers is left to embed.")
    values = _finite_values(name, matrix, kept)
    carried = {c: Column(output_name(names, c), label_texts(dense(matrix[:, c]))) for c in sorted(aside)}
    note = ""
    if options.kind is None and look_like_edges(values):
        warn_of_edges()
    elif options.kind != "edges":
        note = check_points(
            values, options, lambda c: str(kept[c] + 1), lambda row, c: _place(name, row, kept[c])
        )
    return Points(values, tuple(carried.values()), None if label is None else carried[label], note=note)


def _graph_of_rows(name: str, rows: Points, options: ReadOptions) -> Edges:
    values = rows.values
    if values.shape[1] not in (2, 3) or rows.label is not None:
        advice = f" If each column is an edge, pass {option('transpose', True)}." * (len(values) in (2, 3))
        raise ValueError(f"{name} needs two columns of nodes, lengths if any, and no label.{advice}")
    numbers, first, ends = np.unique(values[:, :2].ravel(), return_index=True, return_inverse=True)
    if np.abs(numbers).max() >= 2**53:
        raise ValueError(f"{name} has node numbers too large to keep exactly. Save the edges as text.")
    names, nodes = number_nodes(label_texts(numbers), lambda i: _place(name, *divmod(first[i], 2)))
    lengths, origin = lengths_of_rows(values, options, lambda row: _place(name, row, 2))
    return counted(
        Edges(len(names), nodes[ends].reshape(-1, 2), lengths, names, lengths_from=origin), options
    )


def _graph_of_entries(name: str, matrix: Any, options: ReadOptions) -> Edges:
    if options.ignore or options.label is not None:
        raise ValueError(
            f"{name} is a graph, so it has no columns for {option('label')} or {option('ignore')}."
        )
    check_node_count(matrix.shape[0], matrix.nnz)
    off_diagonal = matrix.row != matrix.col
    edges = np.column_stack([matrix.row, matrix.col])[off_diagonal].astype(np.int64)
    lengths = without_rounding_below_zero(matrix.data[off_diagonal].astype(np.float64))
    if (bad := ~np.isfinite(lengths) | (lengths < 0)).any():
        first = np.argmax(bad)
        raise ValueError(f"{_place(name, *edges[first])}: {lengths[first]} cannot be the length of an edge.")
    if (lengths != 1).any():
        zeros = " A stored 0 is an edge of length 0." if (lengths == 0).any() else ""
        warnings.warn(f"The matrix entries are read as lengths: larger is farther.{zeros}", stacklevel=2)
    return counted(Edges(matrix.shape[0], edges, lengths, lengths_from="the matrix entries"), options)


def _place(name: str, row: int | np.integer, column: int | np.integer) -> str:
    return f"{name}, row {row + 1}, column {column + 1} (counting from 1)"
