"""Exact Newton steps on the log-det barrier, in the primal-dual (HKM) scaling, for rank-one constraints."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from sdpca_solvers.linalg.boundary import step_to_singular, step_to_zero
from sdpca_solvers.linalg.dense import inverse_of, product
from sdpca_solvers.model.edge_term import elastic_response


class Point(NamedTuple):
    """Primal and dual variables, or changes to them. Slacks and multipliers have a row for each side.

    On the central path ``Z S = μI`` and ``slacks·multipliers = μ``. ``S = Bᵀ diag(net multipliers) B − C``
    holds at every iterate, so each is a valid upper bound; the primal equations hold only in the limit.

    With caps on the multipliers there are as many rows again: the loads' excesses over their limits, and the
    room that the multipliers have below their caps.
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


class DenseProgram(ABC):
    """Maximise ``tr(C Z)`` over ``Z ⪰ 0``, within limits on the load ``b_e Z b_eᵀ`` of each row of ``B``.

    A subclass holds ``B`` in the way that suits it.

    Attributes
    ----------
    C : (order, order) array
    sides : (n_sides,) array
        1 for upper limits and −1 for lower ones: each constraint is ``side·(load − limit) ≤ 0``.
    limits : (n_sides, n_rows) array
    """

    C: np.ndarray
    sides: np.ndarray
    limits: np.ndarray

    def net(self, multipliers: np.ndarray) -> np.ndarray:
        return self.sides @ multipliers[: len(self.sides)]

    @abstractmethod
    def loads(self, Z: np.ndarray) -> np.ndarray:
        """``b_e Z b_eᵀ`` for each row."""

    @abstractmethod
    def adjoint(self, net_multipliers: np.ndarray) -> np.ndarray:
        """``Bᵀ diag(net_multipliers) B``, the adjoint of `loads`."""

    @abstractmethod
    def schur_complement(self, Z: np.ndarray, inverse_S: np.ndarray, out: np.ndarray) -> None:
        """Write ``(B Z Bᵀ) ∘ (B S⁻¹ Bᵀ)``, or at least its lower triangle.

        With ``Z = S⁻¹`` this is the Hessian of ``−log det S`` in the net multipliers.
        """

    @abstractmethod
    def first_point(self) -> Point:
        """Strictly inside the cones, and dual feasible."""

    def step_rule(self, predictor_length: float) -> tuple[float, float]:
        """Mehrotra's exponent on the predicted fall in ``μ``, and the share of the way to the boundary."""
        # After a short predictor the point is off centre: aim higher, and keep further from the boundary.
        return max(1, 3 * predictor_length**2), 0.9 + 0.08 * predictor_length


_REGULARISATIONS = (0.0, 1e-14, 1e-12, 1e-10)


def newton_steps(program: DenseProgram, point: Point) -> Iterator[tuple[Point, float]]:
    """The points that follow, without end, each with the gap plus infeasibility of the one before it.

    Raises `LinAlgError` once rounding has used up the matrices' definiteness.
    """
    n_rows = program.limits.shape[1]
    schur = np.zeros((n_rows, n_rows))
    while True:
        system = NewtonSystem(program, point, schur)
        point = system.next_point()
        yield point, system.error


class NewtonSystem:
    """The central path's equations at one point, reduced to the change in the net multipliers."""

    def __init__(self, program: DenseProgram, point: Point, schur: np.ndarray) -> None:
        self._program, self._point = program, point
        self._sides = program.sides[:, None]
        self._inverse_S = inverse_of(point.S)
        self._loads = program.loads(point.Z)
        self._values = self._sides * (self._loads - program.limits)
        self._slacks, self._excesses = self._split(point.slacks, 0.0)
        self._multipliers, self._rooms = self._split(point.multipliers, 1.0)
        self._residuals = self._values - self._excesses + self._slacks
        self._compliance = 1 / np.sum(self._response(np.zeros_like(point.slacks))[1], axis=0)
        self._factor = self._factorise(schur)
        gap = point.mu * (len(point.Z) + point.slacks.size) / np.vdot(program.C, point.Z)
        self.error = gap + np.abs(self._residuals).max()

    def next_point(self) -> Point:
        """Mehrotra's predictor and corrector."""
        point = self._point
        affine = self.solve(np.zeros_like(point.Z), np.zeros_like(point.slacks))
        primal, dual = (min(length, 1.0) for length in self._longest_steps(affine))
        exponent, share = self._program.step_rule(min(primal, dual))
        decrease = (point.moved(affine, primal, dual).mu / point.mu) ** exponent
        target = min(decrease, 1.0) * point.mu
        step = self.solve(
            product(target * np.eye(len(point.Z)) - product(affine.Z, affine.S), self._inverse_S),
            target - affine.slacks * affine.multipliers,
        )
        return point.moved(step, *(min(share * length, 1.0) for length in self._longest_steps(step)))

    def solve(self, aim: np.ndarray, targets: np.ndarray) -> Point:
        """The direction towards ``Z S = aim S``, ``slacks·multipliers = targets`` and primal feasibility."""
        program, point, sides = self._program, self._point, self._sides
        # What the multipliers would gain if no row's load changed.
        gains, pressures = self._response(targets)
        right_side = program.loads(aim) - self._loads
        right_side += self._compliance * np.sum(sides * gains, axis=0)
        net_change = blas.dtrsv(self._factor, blas.dtrsv(self._factor, right_side, trans=True))
        S_change = program.adjoint(net_change)
        Z_change = aim - point.Z - product(product(point.Z, S_change), self._inverse_S)
        load_change = self._compliance * (net_change - np.sum(sides * gains, axis=0))
        slacks, multipliers = -self._residuals - sides * load_change, gains + sides * load_change * pressures
        if len(targets) > len(sides):
            excesses = (targets[len(sides) :] - self._excesses * (self._rooms - multipliers)) / self._rooms
            slacks, multipliers = np.r_[slacks + excesses, excesses], np.r_[multipliers, -multipliers]
        return Point((Z_change + Z_change.T) / 2, slacks, S_change, multipliers)

    def _split(self, rows: np.ndarray, if_hard: float) -> tuple[np.ndarray, np.ndarray | float]:
        """The rows of the sides, and those of their excesses."""
        n_sides = len(self._sides)
        return rows[:n_sides], rows[n_sides:] if len(rows) > n_sides else if_hard

    def _response(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variables = self._slacks, self._multipliers, self._excesses, self._rooms
        return elastic_response(self._values, *variables, *self._split(targets, 0.0))

    def _factorise(self, schur: np.ndarray) -> np.ndarray:
        diagonal = schur.ravel()[:: len(schur) + 1]
        for regularisation in _REGULARISATIONS:
            self._program.schur_complement(self._point.Z, self._inverse_S, schur)
            diagonal += self._compliance + regularisation * diagonal
            # The transpose is in LAPACK's order, so nothing is copied.
            factor, failure = lapack.dpotrf(schur.T, lower=False, clean=False, overwrite_a=True)
            if not failure:
                return factor
        raise np.linalg.LinAlgError("The Schur complement is not positive definite.")

    def _longest_steps(self, change: Point) -> tuple[float, float]:
        point = self._point
        return (
            min(step_to_singular(point.Z, change.Z), step_to_zero(point.slacks, change.slacks)),
            min(step_to_singular(point.S, change.S), step_to_zero(point.multipliers, change.multipliers)),
        )
