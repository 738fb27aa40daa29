"""Sparse rows as a metric maps them, and the exact distance between two of them.

Sums run over the columns in order, as those of dense rows do. A column that both rows lack adds nothing, so a
sparse matrix and its dense copy give the same distances, bit for bit. Only correlation differs, by rounding.
"""

from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from sdpca.neighbors.compilation import inline, subroutine

# How a distance is made of the columns' values.
EUCLIDEAN, MANHATTAN, MINKOWSKI, TANIMOTO, HAMMING = range(5)
_WIDEST_SUMMED_DENSE, _ENTRIES_AT_ONCE = 2**15, 2**16


@dataclass(frozen=True, eq=False)
class SparsePoints:
    """Counted and indexed by rows, like an array of points."""

    matrix: sparse.csr_array  # with sorted, distinct columns in each row
    fill: np.ndarray  # each row's value in the columns that it does not store: 0, unless it was centred

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        return cls(matrix, np.zeros(matrix.shape[0]))

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __len__(self) -> int:
        return len(self.fill)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(self.matrix[rows], self.fill[rows])

    def first_copies(self) -> np.ndarray:
        """For each row, the first that equals it."""
        first_with: dict[bytes, int] = {}
        firsts = np.empty(len(self), dtype=np.int64)
        for row, (start, stop) in enumerate(pairwise(self.matrix.indptr.tolist())):
            digest = sha256(
                self.matrix.indices[start:stop].tobytes() + self.matrix.data[start:stop].tobytes()
            )
            firsts[row] = first_with.setdefault(digest.digest() + self.fill[row].tobytes(), row)
        return firsts


def are_equal(points: Any, others: Any) -> bool:
    """Of mapped points, both dense or both sparse."""
    if not isinstance(points, SparsePoints):
        return np.array_equal(points, others)
    return np.array_equal(points.fill, others.fill) and (points.matrix != others.matrix).nnz == 0


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Shares the matrix's positions."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def by_entry(matrix: sparse.csr_array, of_rows: np.ndarray) -> np.ndarray:
    return np.repeat(of_rows, np.diff(matrix.indptr))


def row_extremes(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    return matrix.min(axis=1).toarray().ravel(), matrix.max(axis=1).toarray().ravel()


def unit_rows(matrix: sparse.csr_array, centered: bool) -> SparsePoints:
    """Of length 1, and with mean 0 if `centered`. No row may vanish."""
    lowest, highest = row_extremes(matrix)
    largest, fill = np.maximum(highest, -lowest), np.zeros(matrix.shape[0])
    if centered:
        values = np.ldexp(matrix.data, by_entry(matrix, -np.frexp(largest)[1]))
        fill = -with_values(matrix, values).sum(axis=1) / matrix.shape[1]
        values += by_entry(matrix, fill)
    else:
        values = matrix.data / by_entry(matrix, largest)
    n_filled = matrix.shape[1] - np.diff(matrix.indptr)
    norms = np.sqrt(_row_sums(with_values(matrix, values * values)) + n_filled * fill**2)
    values /= by_entry(matrix, norms)
    return SparsePoints(with_values(matrix, values), fill / norms)


def _row_sums(matrix: sparse.csr_array) -> np.ndarray:
    """NumPy's rounding depends on where the zeros lie, and with counts the last bit settles many ties."""
    n_rows, width = matrix.shape
    if width > _WIDEST_SUMMED_DENSE:
        return matrix.sum(axis=1)
    step = _ENTRIES_AT_ONCE // width
    sums, block = np.empty(n_rows), np.zeros(step * width)
    places = by_entry(matrix, (np.arange(n_rows) % step * width).astype(np.int32)) + matrix.indices
    for first in range(0, n_rows, step):
        stop = min(first + step, n_rows)
        stored = slice(matrix.indptr[first], matrix.indptr[stop])
        block[places[stored]] = matrix.data[stored]
        sums[first:stop] = block.reshape(step, width)[: stop - first].sum(axis=1)
        block[places[stored]] = 0
    return sums


class Entries(NamedTuple):
    """The `Rows` of sparse points. Their floors come from a `Screen`."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    fill: np.ndarray
    width: int
    kind: int
    p: float

    @classmethod
    def of(cls, points: SparsePoints, kind: int, p: float) -> Self:
        matrix, width = points.matrix, int(points.shape[1])
        # One set of types, so that the kernels are compiled once.
        columns = np.require(matrix.indices, sparse.get_index_dtype(maxval=width), ["C", "W"])
        values = np.require(matrix.data, np.float64, ["C", "W"])
        return cls(matrix.indptr.astype(np.int64), columns, values, points.fill, width, kind, p)

    def measure(self, row: int, others: Self, other: int, scratch: np.ndarray) -> float:
        return _distance(self, row, others, other)


@subroutine
def _distance(rows: Entries, row: int, others: Entries, other: int) -> float:
    if rows.kind == EUCLIDEAN:
        squares, n_stored = _sums(rows, row, others, other, EUCLIDEAN, 0.0)
        gap = rows.fill[row] - others.fill[other]
        return np.sqrt(squares + (rows.width - n_stored) * (gap * gap))
    total, second = _sums(rows, row, others, other, rows.kind, 0.0)
    if rows.kind == HAMMING:
        return total / rows.width
    if rows.kind == TANIMOTO:
        return total / second if second else 0.0
    if rows.kind == MANHATTAN:
        return total
    if rows.p == np.inf or second == 0:
        return second
    return second * _sums(rows, row, others, other, rows.kind, second)[0] ** (1 / rows.p)


@inline
def _sums(
    rows: Entries, row: int, others: Entries, other: int, kind: int, unit: float
) -> tuple[float, float]:
    """Over the columns that either row stores: the sum of the metric's terms, and what else it needs.

    That is the number of those columns, or for Tanimoto the sum of the maxima, or for Minkowski the largest
    difference. Minkowski's terms are relative to `unit`, and are left out if it is 0.
    """
    # Unsigned, to spare the loop Numba's test for negative subscripts.
    i, i_stop = np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])
    j, j_stop = np.uint64(others.starts[other]), np.uint64(others.starts[other + 1])
    a_fill, b_fill, total, second = rows.fill[row], others.fill[other], 0.0, 0.0
    while i < i_stop and j < j_stop:
        # Without a branch, since which row comes next cannot be predicted.
        in_a, in_b = rows.columns[i] <= others.columns[j], others.columns[j] <= rows.columns[i]
        a, b = rows.values[i] * in_a + a_fill * (1 - in_a), others.values[j] * in_b + b_fill * (1 - in_b)
        total, second = _add(total, second, a, b, kind, rows.p, unit)
        i, j = i + np.uint64(in_a), j + np.uint64(in_b)
    for entry in range(i, i_stop):
        total, second = _add(total, second, rows.values[entry], b_fill, kind, rows.p, unit)
    for entry in range(j, j_stop):
        total, second = _add(total, second, a_fill, others.values[entry], kind, rows.p, unit)
    return total, second


@inline
def _add(
    total: float, second: float, a: float, b: float, kind: int, p: float, unit: float
) -> tuple[float, float]:
    gap = abs(a - b)
    if kind == EUCLIDEAN:
        return total + gap * gap, second + 1
    if kind == HAMMING:
        return total + (a != b), second
    if kind == MINKOWSKI:
        return total + (gap / unit) ** p if unit else total, gap if gap > second else second
    return total + gap, second + (a if a > b else b)
