"""The slowest modes of a random walk on weighted points. A weight of 2 is the same as a repeated point."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from sdpca.kernels.eigen import Deflated, lanczos, usable_pairs
from sdpca.kernels.matrices import Matrix
from sdpca_solvers.linalg.complete import CompleteFactor
from sdpca_solvers.linalg.laplacian import scalar_laplacian
from sdpca_solvers.linalg.threads import sparse_threading

Solve = Callable[[np.ndarray], np.ndarray]

# How far above the top eigenvalue, 1, the matrix is inverted.
_SHIFT = 1e-9
_RESIDUAL = 1e-9
_NEGLIGIBLE_EIGENVALUE = 1e-10
# Graphs that fill in more than this are well connected, and plain Lanczos converges quickly on them.
_MAX_FLOPS_PER_LINK = 2e5
_MAX_FACTOR_BYTES = 6e9


class Modes(NamedTuple):
    """The walk steps from x to point j with a probability proportional to ``k(x, j) * attraction[j]``."""

    eigenvalues: np.ndarray
    functions: np.ndarray  # right eigenvectors, of variance 1 under the stationary distribution
    attraction: np.ndarray


def slowest_modes(matrix: Matrix, weights: np.ndarray, alpha: float, n_components: int) -> Modes:
    attraction = weights * (matrix @ weights) ** -alpha
    degrees = attraction * (matrix @ attraction)
    root_stationary = np.sqrt(degrees / degrees.sum())
    # The symmetric conjugate of the Markov matrix.
    problem = Deflated(matrix, attraction / np.sqrt(degrees), root_stationary)
    solve = None if problem.is_small(n_components) else _factorise(problem, attraction, degrees)
    if solve is None:
        values, vectors = problem.leading(n_components)
    else:
        # The eigenvalues crowd towards 1, and inverting there spreads them out. ARPACK fills its basis before
        # it looks at a residual, and its default of 20 vectors is then more than is needed.
        def inverse(vector: np.ndarray) -> np.ndarray:
            return problem.project(solve(problem.project(vector)))

        basis = lanczos(inverse, len(weights), n_components, _RESIDUAL, 2 * n_components + 10)
        values, vectors = problem.within(basis)
    functions = vectors / root_stationary[:, None]
    return Modes(
        *usable_pairs(np.minimum(values, 1), functions, n_components, _NEGLIGIBLE_EIGENVALUE), attraction
    )


def _factorise(problem: Deflated, attraction: np.ndarray, degrees: np.ndarray) -> Solve | None:
    """Solves with ``(1 + shift) I`` less the symmetric conjugate, if that is affordable."""
    if isinstance(problem.kernel, np.ndarray):
        shifted = problem.kernel * -problem.scale
        shifted *= problem.scale[:, None]
        shifted[np.diag_indices_from(shifted)] += 1 + _SHIFT
        cholesky = scipy.linalg.cho_factor(shifted.T, overwrite_a=True, check_finite=False)
        return lambda vector: scipy.linalg.cho_solve(cholesky, vector, check_finite=False)
    if not sp.issparse(problem.kernel):
        return None

    links = sp.triu(problem.kernel, k=1, format="csr").sorted_indices().tocoo()
    edges = np.column_stack(links.coords).astype(np.int64)
    with sparse_threading():
        factor = CompleteFactor(len(degrees), edges, rank=1)
        if factor.flops > _MAX_FLOPS_PER_LINK * len(edges) or 8 * factor.n_entries > _MAX_FACTOR_BYTES:
            return None
        strengths = links.data * attraction[links.row] * attraction[links.col]
        factor.update(scalar_laplacian(edges, strengths), _SHIFT * degrees)
    root_degrees = np.sqrt(degrees)

    def solve(vector: np.ndarray) -> np.ndarray:
        solution = np.empty_like(vector)
        factor.solve(root_degrees * vector, solution)
        return root_degrees * solution

    return solve
