"""Kernel PCA of weighted points. A weight of 2 is the same as a repeated point."""

from typing import NamedTuple

import numpy as np

from sdpca.kernels.eigen import Deflated, divide_columns, usable_pairs
from sdpca.kernels.matrices import Matrix
from sdpca.neighbors.distances import EPSILON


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
