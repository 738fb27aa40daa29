"""How far a step can go before it leaves a cone."""

import numpy as np
import scipy.linalg
from numba import njit


@njit(cache=True, nogil=True)
def _to_zero(values: np.ndarray, changes: np.ndarray) -> float:
    longest = np.inf
    for index in range(len(values)):
        if values[index] + longest * changes[index] < 0:
            longest = -values[index] / changes[index]
    return longest


def step_to_zero(values: np.ndarray, changes: np.ndarray) -> float:
    """The longest step that keeps all the values positive."""
    return _to_zero(values.ravel(), changes.ravel())


def step_to_singular(matrix: np.ndarray, change: np.ndarray) -> float:
    """The longest step that keeps the matrix positive definite."""
    lowest = scipy.linalg.eigvalsh(change, matrix, subset_by_index=[0, 0], check_finite=False)[0]
    return -1 / lowest if lowest < 0 else np.inf
