"""The program as dense matrices, for the solvers that can afford them."""

from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from numba import njit

from sdpca_solvers.linalg.boundary import step_to_singular
from sdpca_solvers.problem import Problem
from sdpca_solvers.run import Run
from sdpca_solvers.tree_basis import tree_basis


class Point(NamedTuple):
    """Primal and dual variables, or changes to them. Slacks and multipliers have a row for each side.

    On the central path ``Z S = μI`` and ``slacks·multipliers = μ``. ``S = Bᵀ diag(net multipliers) B − C``
    holds at every iterate, so each is a valid upper bound; the primal equations hold only in the limit.
    """

    Z: np.ndarray
    slacks: np.ndarray
    S: np.ndarray
    multipliers: np.ndarray

    def moved(self, change: "Point", primal: float, dual: float) -> "Point":
        lengths = (primal, primal, dual, dual)
        return Point(*(now + length * by for now, by, length in zip(self, change, lengths, strict=True)))

    @property
    def mu(self) -> float:
        total = np.vdot(self.Z, self.S) + np.vdot(self.slacks, self.multipliers)
        return float(total / (len(self.Z) + self.slacks.size))


def bytes_needed(problem: Problem) -> int:
    n, m = problem.n_nodes, problem.n_edges
    return 8 * (m**2 + 3 * m * n + 20 * n**2)


class DenseBarrier:
    """The program in the tree basis, with the objective scaled to trace 1."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.P, self.B, C = tree_basis(problem)
        self.scale = np.trace(C)
        self.C = C / self.scale

    def laplacian(self, net_multipliers: np.ndarray) -> np.ndarray:
        return (self.B.T @ (sp.diags_array(net_multipliers) @ self.B)).toarray()

    def sq_stretches(self, Z: np.ndarray) -> np.ndarray:
        return self.B.multiply(self.B @ Z).sum(axis=1)

    def first_point(self) -> Point:
        """Equal net multipliers, scaled to ``λ₂ = 2``, with the primal point that is central for them."""
        problem = self.problem
        uniform = self.laplacian(np.ones(problem.n_edges))
        net = 2 / step_to_singular(uniform, -self.C)
        S = net * uniform - self.C
        inverse = inverse_of(S)
        sq_stretches = self.sq_stretches(inverse)
        mu = 0.5 / sq_stretches.max()
        if problem.min_lengths is None:
            slacks, multipliers = 1 - mu * sq_stretches[None], np.full((1, problem.n_edges), net)
        else:
            slacks = np.ones((2, problem.n_edges))
            multipliers = net * np.array([[2.0], [1.0]]) * slacks
        return Point(mu * inverse, slacks, S, multipliers)

    def schur_complement(self, Z: np.ndarray, inverse_S: np.ndarray, out: np.ndarray) -> None:
        """The lower triangle of ``(B Z Bᵀ) ∘ (B S⁻¹ Bᵀ)``: each constraint's matrix has rank one.

        With ``Z = S⁻¹`` this is the Hessian of ``−log det S`` in the net multipliers.
        """
        left, right = (self.B @ (matrix @ self.P.T) for matrix in (Z, inverse_S))
        _multiply_differences(left, right, self.problem.edges, self.problem.sq_lengths, out)

    def offer(self, run: Run, Z: np.ndarray, net_multipliers: np.ndarray) -> None:
        weights = self.scale * net_multipliers / self.problem.sq_lengths
        run.offer_coordinates(self.P @ np.linalg.cholesky(Z))
        run.offer_weights(weights, self.problem.cost(weights))


def inverse_of(definite: np.ndarray) -> np.ndarray:
    root = scipy.linalg.solve_triangular(np.linalg.cholesky(definite), np.eye(len(definite)), lower=True)
    return root.T @ root


@njit(cache=True, nogil=True)
def _multiply_differences(
    left: np.ndarray, right: np.ndarray, edges: np.ndarray, sq_lengths: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(edges)):
        for column in range(row + 1):
            i, j = np.uint64(edges[column, 0]), np.uint64(edges[column, 1])
            product = (left[row, i] - left[row, j]) * (right[row, i] - right[row, j])
            out[row, column] = product / sq_lengths[column]
