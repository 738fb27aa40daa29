"""Bounds on the optimum from any solver's output.

Any centred coordinates, shrunk until no edge is too long, are feasible: that is the lower bound. For any
weights ``w ≥ 0`` every feasible ``Y`` has ``λ₂(L(w))·|Y|² ≤ Σ w_e |y_i − y_j|² ≤ Σ w_e length_e²``: that is
the upper bound.
"""

from dataclasses import dataclass

import numpy as np

from sdpca_solvers.problem import Problem
from sdpca_solvers.solution import Certificate
from sdpca_solvers.spectrum import Spectrum

_RANDOM_STARTS = 3
_MAX_EIGEN_STEPS = {"factorised": 30, "estimated": 300}


@dataclass(frozen=True, eq=False)
class UpperBound:
    """``value`` is proven by ``weights``, which are scaled so that ``λ₂ ≥ 1``."""

    value: float
    weights: np.ndarray
    certificate: Certificate


def feasible_axes(problem: Problem, coordinates: np.ndarray) -> np.ndarray:
    """Centre, turn to principal axes, and scale so that the most stretched edge just fits."""
    coordinates = problem.centred(coordinates)
    coordinates = coordinates @ np.linalg.eigh(problem.gram(coordinates))[1][:, ::-1]
    coordinates /= problem.stretch(coordinates) or 1.0
    # Scaling rounds every coordinate, which a very short edge can feel.
    caution = 2.0
    while (excess := problem.stretch(coordinates) - 1) > 0:
        coordinates /= 1 + caution * excess
        caution *= 2
    return coordinates


def upper_bound(
    problem: Problem, spectrum: Spectrum, weights: np.ndarray, guess: np.ndarray, accuracy: float
) -> UpperBound:
    """The bound that ``weights`` prove, given away by about the share ``accuracy``.

    ``guess`` holds columns near the lowest modes of ``L(weights)``. A poor one costs time, not validity.
    """
    weights = np.maximum(weights, 0.0)
    certificate: Certificate = "factorised" if spectrum.can_factorise else "estimated"
    guessed = spectrum.within(weights, guess)
    if len(guessed.values) and guessed.values[0] > 0:
        weights /= guessed.values[0]
        if certificate == "factorised" and spectrum.exceeds(weights, 1 - accuracy):
            return _bound(problem, weights, 1 - accuracy, certificate)
    modes = spectrum.lowest(
        weights,
        guessed.vectors,
        n_random=_RANDOM_STARTS,
        # An eigenvalue's error is about the square of its residual, and the inertia will check it.
        tolerance=np.sqrt(accuracy) / 10 if certificate == "factorised" else accuracy,
        max_steps=_MAX_EIGEN_STEPS[certificate],
    )
    if certificate == "estimated":
        return _bound(problem, weights, modes.values[0] - modes.residuals[0], certificate)
    # An eigensolver approaches λ₂ from above, which would flatter the bound: retreat until it is confirmed.
    retreat = accuracy
    while modes.values[0] > 0 and retreat < 1e6:
        level = modes.values[0] / (1 + retreat)
        if spectrum.exceeds(weights, level):
            return _bound(problem, weights, level, certificate)
        retreat *= 4
    return _bound(problem, weights, 0.0, certificate)


def _bound(problem: Problem, weights: np.ndarray, level: float, certificate: Certificate) -> UpperBound:
    """The bound that follows from ``λ₂(L(weights)) ≥ level``."""
    if not level > 0:
        return UpperBound(np.inf, weights, certificate)
    weights = weights / level
    # Collapsing each merged group onto its first node lengthens an edge by the spreads at its ends at most,
    # and the triangle inequality bounds what the collapse takes from |Y|.
    reach = problem.lengths + problem.spread[problem.edges].sum(axis=1)
    norm = np.sqrt(weights @ reach**2) + np.sqrt(problem.mass @ problem.spread**2)
    return UpperBound(float(norm**2), weights, certificate)
