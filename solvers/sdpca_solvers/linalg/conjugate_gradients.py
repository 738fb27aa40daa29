"""Preconditioned conjugate gradients that allocate nothing and notice negative curvature."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import daxpy

# Called as operator(vector, out).
Operator = Callable[[np.ndarray, np.ndarray], None]


class ConjugateGradients:
    """Solves systems whose unknown is an array of one shape. Gives up early once ``must_stop()``."""

    def __init__(self, shape: tuple[int, ...], must_stop: Callable[[], object]) -> None:
        self._preconditioned, self._direction, self._product = (np.empty(shape) for _ in range(3))
        self._must_stop = must_stop

    def improve(
        self,
        multiply: Operator,
        precondition: Operator,
        residual: np.ndarray,
        solution: np.ndarray,
        *,
        tolerance: float,
        max_steps: int,
    ) -> bool:
        """Improve ``solution`` in place. ``residual`` holds the right side at first, and is overwritten.

        Steps end when the last one gained less than ``tolerance`` of the whole decrease in the quadratic
        model. Returns false if they met a direction of negative curvature, which they do not follow.
        """
        preconditioned, direction, product = self._preconditioned, self._direction, self._product
        decrease = 0.0
        if solution.any():
            multiply(solution, product)
            slope, curvature = np.vdot(solution, residual), np.vdot(solution, product)
            scale = slope / curvature if curvature > 0 else 0.0
            solution *= scale
            _add_multiple(-scale, product, residual)
            decrease = scale * slope
        previous_slope = np.inf
        direction.fill(0.0)
        for _ in range(max_steps):
            precondition(residual, preconditioned)
            slope = np.vdot(residual, preconditioned)
            if not slope > 0:
                break
            direction *= slope / previous_slope
            direction += preconditioned
            multiply(direction, product)
            curvature = np.vdot(direction, product)
            if not curvature > 0:
                if decrease == 0:
                    solution[...] = preconditioned
                return False
            length = slope / curvature
            _add_multiple(length, direction, solution)
            _add_multiple(-length, product, residual)
            decrease += length * slope
            if length * slope < tolerance * decrease or self._must_stop():
                break
            previous_slope = slope
        return True


def _add_multiple(factor: float, vector: np.ndarray, out: np.ndarray) -> None:
    daxpy(vector.reshape(-1), out.reshape(-1), a=factor)
