"""The kernels, and their exact evaluation in blocks of squared distances."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import factorial, log

import numpy as np

from sdpca.neighbors.compilation import approximate, inline, kernel

_BLOCK_ENTRIES = 2**20
# |a|² + |b|² − 2a·b has lost four digits once it is below this share of |a|² + |b|².
_CANCELLED = 1e-4


def row_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Ranges of rows that keep a matrix's pieces to a few megabytes."""
    step = max(16, _BLOCK_ENTRIES // max(n_columns, 1))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def spaced_rows(n_rows: int, at_most: int) -> np.ndarray:
    """All the row numbers, or a sample of them that is the same on every run."""
    if n_rows <= at_most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, at_most, replace=False))


def middle(points: np.ndarray) -> np.ndarray:
    """An origin among the bulk of the points. Unlike the mean, it ignores outliers."""
    return np.median(points[spaced_rows(len(points), 63)], axis=0)


def squared_norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def squared_distances(
    rows: np.ndarray, columns: np.ndarray, column_norms: np.ndarray | None = None
) -> np.ndarray:
    """Between C-contiguous points: exactly 0 for copies. It is fastest for points around the origin."""
    products = rows @ columns.T
    column_norms = squared_norms(columns) if column_norms is None else column_norms
    _finish(products, rows, columns, squared_norms(rows), column_norms)
    return products


@kernel
def _finish(
    products: np.ndarray, rows: np.ndarray, columns: np.ndarray, row_norms: np.ndarray, norms: np.ndarray
) -> None:
    for row in range(len(rows)):
        line, row_norm, n_cancelled = products[row], row_norms[row], 0
        for column in range(len(line)):
            both = row_norm + norms[column]
            square = both - 2 * line[column]
            line[column] = square
            n_cancelled += square < _CANCELLED * both
        for column in range(len(line) if n_cancelled else 0):
            if line[column] < _CANCELLED * (row_norm + norms[column]):
                line[column] = _squared_difference(rows[row], columns[column])


@approximate
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """For compiled code. `second` may be the longer."""
    total = 0.0
    for entry in range(len(first)):
        total += first[entry] * second[entry]
    return total


@approximate
def _squared_difference(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for axis in range(len(a)):
        total += (a[axis] - b[axis]) ** 2
    return total


RADIAL_KERNELS = ("gaussian", "epanechnikov")

_HALVINGS_PER_SQUARE = 0.5 / log(2)
# The Taylor series of 2^x, highest power first. On [-1/2, 1/2] it is exact to rounding.
_SERIES = tuple(log(2) ** power / factorial(power) for power in range(12, -1, -1))


@inline
def gaussian(square: float) -> float:
    """exp(−square / 2), or 0 where that is below 1e-308. The C library's exp would not vectorise."""
    exponent = -_HALVINGS_PER_SQUARE * square
    exponent = exponent if exponent > -1023.0 else -1023.0
    whole = np.floor(exponent + 0.5)
    fraction = exponent - whole
    value = 0.0
    for coefficient in _SERIES:
        value = value * fraction + coefficient
    return value * np.int64(np.int64(np.int32(whole + 1023.0)) << 52).view(np.float64)


@inline
def epanechnikov(square: float) -> float:
    return 1.0 - square if square < 1.0 else 0.0


@inline
def profile(is_gaussian: bool, square: float) -> float:
    return gaussian(square) if is_gaussian else epanechnikov(square)


def apply_profile(name: str, squares: np.ndarray, bandwidth: float = 1.0) -> np.ndarray:
    """Overwrite a C-contiguous array of squared distances with the kernel's values, and return it."""
    _apply(name == "gaussian", squares.reshape(-1), bandwidth**-2.0)
    return squares


def reach(name: str, smallest_value: float) -> float:
    """In bandwidths, the distance at which the kernel falls to a value."""
    return float(np.sqrt(-2 * np.log(smallest_value) if name == "gaussian" else 1 - smallest_value))


@kernel
def _apply(is_gaussian: bool, values: np.ndarray, scale: float) -> None:
    _apply_fused(is_gaussian, values, scale)


@approximate
def _apply_fused(is_gaussian: bool, values: np.ndarray, scale: float) -> None:
    if is_gaussian:
        for entry in range(len(values)):
            values[entry] = gaussian(values[entry] * scale)
    else:
        for entry in range(len(values)):
            values[entry] = epanechnikov(values[entry] * scale)


@dataclass(frozen=True)
class Kernel:
    """A "gaussian", "epanechnikov", "polynomial" or "knn" kernel. The last exists only as a sparse matrix."""

    name: str
    bandwidth: float
    degree: int = 3
    coef0: float = 1.0
    n_neighbors: int = 10

    @property
    def is_semidefinite(self) -> bool:
        return self.name == "gaussian" or (self.name == "polynomial" and self.coef0 >= 0)

    def blocks(self, queries: np.ndarray, points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Ranges of queries, each with its rows of the kernel matrix."""
        if self.name == "polynomial":
            for rows in row_blocks(len(queries), len(points)):
                yield rows, self._polynomial(queries[rows] @ points.T)
            return
        origin = middle(points)
        points = points - origin
        norms = squared_norms(points)
        for rows in row_blocks(len(queries), len(points)):
            squares = squared_distances(queries[rows] - origin, points, norms)
            yield rows, apply_profile(self.name, squares, self.bandwidth)

    def matrix(self, points: np.ndarray) -> np.ndarray:
        matrix = np.empty((len(points), len(points)))
        for rows, block in self.blocks(points, points):
            matrix[rows] = block
        return matrix

    def product(self, queries: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The kernel matrix times a vector or matrix of weights."""
        result = np.empty((len(queries), *weights.shape[1:]))
        for rows, block in self.blocks(queries, points):
            result[rows] = block @ weights
        return result

    def _polynomial(self, products: np.ndarray) -> np.ndarray:
        bases = products / self.bandwidth**2 + self.coef0
        # Eigensolvers square the entries.
        if np.abs(bases).max() > 1e140 ** (1 / self.degree):
            raise ValueError("The polynomial kernel overflows. Raise bandwidth, lower degree or centre X.")
        # Much faster than the general power function.
        values = bases.copy()
        for _ in range(self.degree - 1):
            values *= bases
        return values
