"""A kernel with its settings, evaluated exactly and in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sdpca.kernels.pairwise import middle, row_blocks, squared_distances, squared_norms
from sdpca.kernels.profiles import apply_profile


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
