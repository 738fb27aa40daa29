"""Checks on what callers pass in."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sdpca.validation import unmasked
from sdpca_solvers.options import check_count


def as_matrix(values: ArrayLike, name: str, first_row: int = 0) -> np.ndarray:
    """Finite float64 rows in C order. The result may be the caller's own array, so do not write to it.

    Messages number the rows from `first_row`.
    """
    if hasattr(values, "tocsr"):
        raise TypeError(f"{name} is sparse, but points must be dense. Convert it with .toarray().")
    unmasked(values, name, first_row)
    try:
        matrix = np.asarray(values)
        if matrix.dtype.kind not in "biufO":
            raise TypeError(f"its type is {matrix.dtype}")
        matrix = np.asarray(matrix, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    _check_shape(matrix, name)
    return _finite(matrix, name, first_row)


def as_sparse(values: Any, name: str) -> sparse.csr_array:
    """Finite float64 rows with sorted, distinct columns and no stored zeros. It may be the caller's own."""
    _check_shape(values, name)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {values.dtype}.")
    # Repeated entries are summed in the type that was given, as in the dense copy.
    matrix = sparse.csr_array(values)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return _finite(matrix.astype(np.float64, copy=False), name, 0)


def first_position(matrix: Any, is_marked: np.ndarray) -> tuple[int, int]:
    """The row and column of the first mark. Those of a CSR matrix go with its stored values."""
    place = int(np.argmax(is_marked))
    if sparse.issparse(matrix):
        return int(np.searchsorted(matrix.indptr, place, "right")) - 1, int(matrix.indices[place])
    return divmod(place, matrix.shape[1])


def _check_shape(matrix: Any, name: str) -> None:
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise ValueError(
            f"{name} must be 2-D, with a row for each point and at least one column, not {matrix.shape}."
        )


def _finite(matrix: Any, name: str, first_row: int) -> Any:
    finite = np.isfinite(matrix.data if sparse.issparse(matrix) else matrix)
    if not finite.all():
        row, column = first_position(matrix, ~finite)
        value = "NaN" if np.isnan(matrix[row, column]) else matrix[row, column]
        raise ValueError(
            f"{name} contains {value} in row {first_row + row}, column {column}. Remove or fill it first."
        )
    return matrix


def as_points(X: ArrayLike) -> np.ndarray:
    points = as_matrix(X, "X")
    if len(points) == 0:
        raise ValueError("X has no rows.")
    return points


def as_features(X: Any) -> Any:
    """`as_points`, but a sparse matrix stays sparse."""
    if not sparse.issparse(X):
        return as_points(X)
    if X.shape[0] == 0:
        raise ValueError("X has no rows.")
    return as_sparse(X, "X")


def in_form(rows: Any, is_sparse: bool, name: str) -> Any:
    """New rows, checked, and sparse or dense as those are that they will be measured against."""
    if sparse.issparse(rows):
        return as_sparse(rows, name) if is_sparse else as_sparse(rows, name).toarray()
    return sparse.csr_array(as_matrix(rows, name)) if is_sparse else as_matrix(rows, name)


def as_queries(queries: Any, n_features: int, is_sparse: bool | None = None) -> Any:
    """With `is_sparse`, which describes X, the queries may come in either form."""
    points = as_matrix(queries, "queries") if is_sparse is None else in_form(queries, is_sparse, "queries")
    if points.shape[1] != n_features:
        raise ValueError(f"queries has {points.shape[1]} columns, but X has {n_features}.")
    return points


def as_count(name: str, value: Any) -> int:
    check_count(name, value)
    return int(value)


def as_n_neighbors(n_neighbors: Any) -> int:
    return as_count("n_neighbors", n_neighbors)


def as_radius(radius: Any) -> float:
    if not isinstance(radius, Real) or not float(radius) >= 0:
        raise ValueError(f"radius must be a number that is not negative, not {radius!r}.")
    return float(radius)


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def number_groups(
    groups: ArrayLike | None, n_points: int, query_groups: ArrayLike | None, n_queries: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """A group number for each point and each query. `n_queries` is None if the points are the queries."""
    if n_queries is None and query_groups is not None:
        raise ValueError("query_groups needs queries. To search X against itself, pass groups alone.")
    if n_queries is not None and (groups is None) != (query_groups is None):
        raise ValueError("With queries, pass both groups and query_groups, or neither.")
    number_of: dict[Any, int] = {}
    numbers = np.arange(n_points) if groups is None else _number(groups, n_points, "groups", number_of)
    if n_queries is None:
        return numbers, numbers
    if query_groups is None:
        return numbers, np.full(n_queries, n_points)
    return numbers, _number(query_groups, n_queries, "query_groups", number_of)


def _number(labels: ArrayLike, n_rows: int, name: str, number_of: dict[Any, int]) -> np.ndarray:
    # As objects, so that 1 and "1" stay apart and labels need not be sortable.
    values = np.asarray(labels, dtype=object)
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name} must have one label for each of the {n_rows} rows, not shape {values.shape}."
        )
    numbers = np.array([number_of.setdefault(label, len(number_of)) for label in values], dtype=np.int64)
    for label, number in number_of.items():
        # NaN does not equal itself, and pandas.NA will not say.
        is_itself = label == label
        if label is None or not (isinstance(is_itself, bool | np.bool_) and is_itself):
            raise ValueError(f"{name} has a missing label ({label}) in row {np.argmax(numbers == number)}.")
    return numbers
