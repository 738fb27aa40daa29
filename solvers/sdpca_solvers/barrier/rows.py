"""A small program whose rows are given as a dense matrix, such as that of MVU on landmarks."""

from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas

from sdpca_solvers.barrier.newton import DenseProgram, Point, newton_steps
from sdpca_solvers.linalg.dense import lower_root


class Answer(NamedTuple):
    kernel: np.ndarray  # feasible
    upper_bound: float


def maximise_trace(rows: np.ndarray, gap: float, max_iter: int = 100) -> Answer:
    """Maximise ``tr Z`` over ``Z ⪰ 0`` with ``b Z bᵀ ≤ 1`` for each of the rows, which have full rank."""
    program = RowProgram(rows)
    point = program.first_point()
    answer = program.answer(point)
    # If rounding ends the progress, the caller sees that in the gap.
    with suppress(np.linalg.LinAlgError):
        for reached, _ in islice(newton_steps(program, point), max_iter):
            answer = program.answer(reached)
            if np.trace(answer.kernel) >= (1 - gap) * answer.upper_bound:
                break
    return answer


class RowProgram(DenseProgram):
    """The objective is the trace, and every load is 1 at most."""

    def __init__(self, rows: np.ndarray) -> None:
        self.B = rows
        self.C, self.sides, self.limits = np.eye(rows.shape[1]), np.ones(1), np.ones((1, len(rows)))

    def loads(self, Z: np.ndarray) -> np.ndarray:
        return np.einsum("ea,ea->e", self.B @ Z, self.B)

    def adjoint(self, net_multipliers: np.ndarray) -> np.ndarray:
        return (self.B.T * net_multipliers) @ self.B

    def schur_complement(self, Z: np.ndarray, inverse_S: np.ndarray, out: np.ndarray) -> None:
        # As Gram matrices, only one triangle of each is computed. The transposes are in LAPACK's order.
        left, right = (self.B @ lower_root(matrix) for matrix in (Z, inverse_S))
        blas.dsyrk(1.0, left.T, trans=True, c=out.T, overwrite_c=True)
        out *= blas.dsyrk(1.0, right.T, trans=True).T

    def first_point(self) -> Point:
        """Feasible on both sides. It takes no Cholesky factor, which very unequal rows may not allow."""
        moments = self.B.T @ self.B
        Z, net = linalg.pinvh(moments, rtol=0) / 2, 2 / linalg.eigvalsh(moments)[0]
        return Point(Z, self.limits - self.loads(Z), net * moments - self.C, np.full(self.limits.shape, net))

    def step_rule(self, predictor_length: float) -> tuple[float, float]:
        """With far more rows than columns predictors are short, and heeding that would cost steps."""
        return 2.0, 0.9

    def answer(self, point: Point) -> Answer:
        # Rounding in the steps can leave a load just above its limit.
        return Answer(point.Z / max(self.loads(point.Z).max(), 1.0), float(point.multipliers.sum()))
