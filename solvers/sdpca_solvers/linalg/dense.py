"""Dense matrix operations, all on SciPy's BLAS: see `dense_threading`.

LAPACK takes columns first, so the arguments go in transposed and nothing is copied.
"""

import numpy as np
import scipy.linalg
from scipy.linalg import blas, lapack


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return blas.dgemm(1.0, right.T, left.T).T


def lower_root(definite: np.ndarray) -> np.ndarray:
    """The Cholesky factor."""
    return scipy.linalg.cholesky(definite.T, check_finite=False).T


def inverse_of(definite: np.ndarray) -> np.ndarray:
    upper, _ = lapack.dpotri(lower_root(definite).T, overwrite_c=True)
    return upper.T + np.triu(upper, 1)
