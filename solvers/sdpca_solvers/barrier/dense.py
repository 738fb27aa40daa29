"""The whole program as dense matrices in the tree basis, and the solver that can afford them."""

import numpy as np
import scipy.sparse as sp

from sdpca_solvers.barrier.newton import DenseProgram, Point, newton_steps
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.compiling import njit
from sdpca_solvers.linalg.boundary import step_to_singular
from sdpca_solvers.linalg.dense import inverse_of, lower_root, product
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.progress import ProgressWatch
from sdpca_solvers.solution import Status
from sdpca_solvers.tree_basis import tree_basis

# Iterations without progress before giving up.
_STALLED = 12

# The three arrays of a CSR matrix.
SparseRows = tuple[np.ndarray, np.ndarray, np.ndarray]


def bytes_needed(problem: Problem) -> int:
    """The Newton matrix, copies of ``B`` if its paths are long, and the kernel-sized matrices."""
    n, m = problem.n_nodes, problem.n_edges
    return 8 * (m**2 + 3 * m * n + 20 * n**2)


def follow_path(run: Run, max_iter: int) -> Status:
    program = TreeProgram(run.problem)
    point = program.first_point()
    program.offer(run, point.Z, program.net(point.multipliers))
    steps, watch = newton_steps(program, point), ProgressWatch()
    for iteration in range(max_iter + 1):
        if reason := run.end_iteration(rank=len(point.Z)):
            return reason
        if iteration == max_iter:
            break
        try:
            point, error = next(steps)
            program.offer(run, point.Z, program.net(point.multipliers))
        except np.linalg.LinAlgError:
            # Rounding has used up the matrices' definiteness: the tolerance is out of reach.
            return Status.STALLED
        if watch.idle_after(error) >= _STALLED:
            return Status.STALLED
    return Status.MAX_ITER


class TreeProgram(DenseProgram):
    """The program in the tree basis, with the objective scaled to trace 1. A load is a squared stretch."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.sides, self.limits = problem.term.sides, problem.term.sq_stretch_limits
        self.P, self.B, C = tree_basis(problem)
        self._P_transposed = np.ascontiguousarray(self.P.T)
        self._rows = self.B.indptr, self.B.indices, self.B.data
        self.scale = np.trace(C)
        self.C = C / self.scale

    def adjoint(self, net_multipliers: np.ndarray) -> np.ndarray:
        return (self.B.T @ (sp.diags_array(net_multipliers) @ self.B)).toarray()

    def loads(self, Z: np.ndarray) -> np.ndarray:
        return _quadratic_forms(self._rows, Z)

    def first_point(self) -> Point:
        """Equal net multipliers, scaled to ``λ₂ = 2``, with the primal point that is central for them."""
        problem = self.problem
        if problem.term.is_soft:
            return self._first_point_within_caps()
        uniform = self.adjoint(np.ones(problem.n_edges))
        net = 2 / step_to_singular(uniform, -self.C)
        S = net * uniform - self.C
        inverse = inverse_of(S)
        loads = self.loads(inverse)
        mu = 0.5 / loads.max()
        if not problem.term.has_floor:
            slacks, multipliers = 1 - mu * loads[None], np.full((1, problem.n_edges), net)
        else:
            slacks = np.ones((2, problem.n_edges))
            multipliers = net * np.array([[2.0], [1.0]]) * slacks
        return Point(mu * inverse, slacks, S, multipliers)

    def _first_point_within_caps(self) -> Point:
        """A share of the caps, with ``λ₂`` between 1 and theirs. Each multiplier has a central slack."""
        term = self.problem.term
        caps, firmest = term.multiplier_caps / self.scale, term.firmest_weights() * term.most**2 / self.scale
        connectivity = step_to_singular(self.adjoint(firmest), -self.C)
        # Floors may clash, and then multipliers end at their caps, however high those are.
        net = min((1 + connectivity) / 2, np.inf if term.has_floor else 2) / connectivity * firmest
        S = self.adjoint(net) - self.C
        inverse = inverse_of(S)
        mu = 0.5 / np.quantile(self.loads(inverse), 0.5)
        push = np.minimum(net, (caps - net) / 2)
        multipliers = np.array([net + push, push] if term.has_floor else [net])
        multipliers = np.r_[multipliers, caps - multipliers]
        return Point(mu * inverse, mu / multipliers, S, multipliers)

    def schur_complement(self, Z: np.ndarray, inverse_S: np.ndarray, out: np.ndarray) -> None:
        left, right = (product(matrix, self._P_transposed) for matrix in (Z, inverse_S))
        _multiply_differences(self._rows, left, right, self.problem.edges, self.problem.sq_lengths, out)

    def offer(self, run: Run, Z: np.ndarray, net_multipliers: np.ndarray) -> None:
        weights = self.scale * net_multipliers / self.problem.sq_lengths
        run.offer_coordinates(product(self.P, lower_root(Z)))
        term = self.problem.term
        run.offer_weights(weights, term.dual_cost(term.capped(weights)))


@njit(cache=True, nogil=True)
def _quadratic_forms(rows: SparseRows, matrix: np.ndarray) -> np.ndarray:
    """``b M bᵀ`` for each row ``b``."""
    starts, columns, values = rows
    forms = np.zeros(len(starts) - 1)
    for row in range(len(forms)):
        for first in range(starts[row], starts[row + 1]):
            total = 0.0
            for second in range(starts[row], starts[row + 1]):
                total += matrix[columns[first], columns[second]] * values[second]
            forms[row] += values[first] * total
    return forms


@njit(cache=True, nogil=True)
def _row_times(rows: SparseRows, row: int, matrix: np.ndarray, out: np.ndarray) -> None:
    starts, columns, values = rows
    out[:] = 0.0
    for entry in range(starts[row], starts[row + 1]):
        value, source = values[entry], matrix[columns[entry]]
        for column in range(len(out)):
            out[column] += value * source[column]


@njit(cache=True, nogil=True)
def _multiply_differences(
    rows: SparseRows,
    left: np.ndarray,
    right: np.ndarray,
    edges: np.ndarray,
    sq_lengths: np.ndarray,
    out: np.ndarray,
) -> None:
    """``left`` and ``right`` have a column for each node, so a product with an edge is one difference."""
    left_row, right_row = np.empty(left.shape[1]), np.empty(right.shape[1])
    for row in range(len(edges)):
        _row_times(rows, row, left, left_row)
        _row_times(rows, row, right, right_row)
        for column in range(row + 1):
            i, j = np.uint64(edges[column, 0]), np.uint64(edges[column, 1])
            out[row, column] = (
                (left_row[i] - left_row[j]) * (right_row[i] - right_row[j]) / sq_lengths[column]
            )
