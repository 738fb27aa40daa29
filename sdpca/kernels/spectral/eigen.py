"""Eigenpairs of a scaled kernel matrix with one known direction removed, and kernel PCA from them.

Kernel PCA removes the mean in feature space, and a diffusion map removes the stationary distribution.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple
from warnings import warn

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from sdpca.kernels.sums.matrices import Matrix
from sdpca.kernels.validation import ComponentWarning
from sdpca.neighbors.distances import EPSILON
from sdpca_solvers.linalg.threads import sparse_threading

_ALWAYS_DIRECT = 300
_RESIDUAL = 1e-13


@dataclass(frozen=True, eq=False)
class Deflated:
    """The matrix ``P diag(scale) K diag(scale) P``, where P projects out the unit vector `removed`."""

    kernel: Matrix
    scale: np.ndarray
    removed: np.ndarray

    def project(self, vectors: np.ndarray) -> np.ndarray:
        return vectors - np.multiply.outer(self.removed, self.removed @ vectors)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        scale = self.scale if vectors.ndim == 1 else self.scale[:, None]
        return self.project(scale * (self.kernel @ (scale * self.project(vectors))))

    def is_small(self, n_pairs: int) -> bool:
        """Whether a full decomposition is the cheaper. The eigenvectors asked for are then of its order."""
        return len(self.scale) <= max(_ALWAYS_DIRECT, 8 * n_pairs)

    def leading(self, n_pairs: int) -> tuple[np.ndarray, np.ndarray]:
        """The algebraically largest eigenvalues, descending, and their vectors. There may be too few."""
        if self.is_small(n_pairs):
            values, vectors = scipy.linalg.eigh(self._dense(), driver="evd")
            return values[::-1][:n_pairs], vectors[:, ::-1][:, :n_pairs]
        return self.within(self._extreme_vectors(n_pairs, 1.0, _RESIDUAL))

    def lowest_value(self) -> float:
        """The algebraically smallest eigenvalue, to about a thousandth of the largest magnitude."""
        if self.is_small(1):
            return float(scipy.linalg.eigvalsh(self._dense())[0])
        return float(self.within(self._extreme_vectors(1, -1.0, 1e-4))[0][0])

    def within(self, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best eigenpairs in the span of orthonormal columns, descending."""
        values, rotation = np.linalg.eigh(basis.T @ self.times(basis))
        return values[::-1], basis @ rotation[:, ::-1]

    def _dense(self) -> np.ndarray:
        kernel = self.kernel if isinstance(self.kernel, np.ndarray) else self.kernel @ np.eye(len(self.scale))
        matrix = self.project(self.project(self.scale[:, None] * kernel * self.scale).T)
        return (matrix + matrix.T) / 2

    def _extreme_vectors(self, n_vectors: int, sign: float, tolerance: float) -> np.ndarray:
        size = len(self.scale)
        image = self.times(_start(size))
        # ARPACK measures a residual against its own eigenvalue, which it cannot do for a zero. So the
        # spectrum is moved by about its own size.
        unit = np.linalg.norm(self.times(image)) / np.linalg.norm(image) if image.any() else 0.0
        return lanczos(lambda v: sign / (unit or 1.0) * self.times(v) + v, size, n_vectors, tolerance)


def lanczos(
    times: Callable[[np.ndarray], np.ndarray],
    size: int,
    n_vectors: int,
    tolerance: float,
    n_basis: int | None = None,
) -> np.ndarray:
    """Eigenvectors of the largest eigenvalues of a symmetric operator, by ARPACK."""
    operator = LinearOperator((size, size), lambda vector: times(vector.ravel()), dtype=np.float64)
    # NumPy and SciPy each bring a BLAS, and their threads would spin on each other's cores.
    with sparse_threading():
        return eigsh(operator, n_vectors, which="LA", ncv=n_basis, v0=_start(size), tol=tolerance)[1]


def _start(size: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(size)


def usable_pairs(
    values: np.ndarray, functions: np.ndarray, n_components: int, rounding: float
) -> tuple[np.ndarray, np.ndarray]:
    """Exactly `n_components` pairs with fixed signs: zeros, and a warning, past the positive eigenvalues."""
    n_positive = int(np.count_nonzero(values > rounding))
    if n_positive < n_components:
        warn(
            f"Only {n_positive} of the {n_components} eigenvalues asked for are positive; the rest are zero "
            "or negative, and their components are set to zero. Ask for fewer, or use a narrower kernel.",
            ComponentWarning,
            stacklevel=4,
        )
    functions, n_missing = functions[:, :n_positive], n_components - n_positive
    # The largest entry is positive, as in scikit-learn. Symmetric data has ties, and the first wins.
    sizes = np.abs(functions)
    deciding = np.argmax(sizes >= (1 - 1e-6) * sizes.max(axis=0), axis=0)
    functions = functions * np.sign(functions[deciding, np.arange(n_positive)])
    return np.pad(values[:n_positive], (0, n_missing)), np.pad(functions, ((0, 0), (0, n_missing)))


def divide_columns(columns: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """With zeros for the components that `usable_pairs` left empty."""
    return np.divide(columns, divisors, out=np.zeros_like(columns), where=divisors > 0)


class Components(NamedTuple):
    """A point x has the coordinates ``k(x, points) @ coefficients - offset``."""

    eigenvalues: np.ndarray
    embedding: np.ndarray
    coefficients: np.ndarray
    offset: np.ndarray


def centred(matrix: Matrix, weights: np.ndarray) -> Deflated:
    return Deflated(matrix, np.sqrt(weights), np.sqrt(weights / weights.sum()))


def principal_components(
    matrix: Matrix, weights: np.ndarray, n_components: int, error: float = 0.0
) -> Components:
    """Eigenvalues up to `error`, or lost in rounding, count as zero."""
    problem = centred(matrix, weights)
    values, vectors = problem.leading(n_components)
    mean_row = matrix @ (weights / weights.sum())
    # Centring subtracts the mean, and leaves that term's rounding behind.
    rounding = 64 * EPSILON * (abs(values[0]) + weights @ np.abs(mean_row))
    functions = problem.project(vectors) / problem.scale[:, None]
    values, functions = usable_pairs(values, functions, n_components, max(rounding, error))
    coefficients = divide_columns(weights[:, None] * functions, np.sqrt(values))
    return Components(values, functions * np.sqrt(values), coefficients, mean_row @ coefficients)
