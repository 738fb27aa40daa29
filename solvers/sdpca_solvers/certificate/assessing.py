"""Bounds from an answer that was found elsewhere.

One edge that is 1% too long costs scaled coordinates 2% of their variance, and one loosely held node spoils
``λ₂``. The solvers here mend both before they certify, so other answers get the same small repairs.
"""

import numpy as np

from sdpca_solvers.certificate.dual_recovery import reinforced
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.clock import Clock
from sdpca_solvers.feasibility import restore_feasibility
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.solution import CertificateChoice, Solution, Status, relative_gap

# A certificate gives away a share of its tolerance. This one must give away less than the solver's did, or
# it would overturn answers that only just pass.
_FINER = 0.01
# Beyond these a repair would be a solve: the nodes' move as a share of their radius, and the multipliers'
# rise as a share of their cost.
_LARGEST_MOVE = 0.02
_LARGEST_RISE = 0.1
_STEP = 4.0
# Squares of anything larger or smaller leave the range of floating point.
_LARGEST_RATIO = 1e50


def assess(
    problem: Problem,
    coordinates: np.ndarray,
    weights: np.ndarray | None,
    tol: float,
    certificate: CertificateChoice,
) -> tuple[Solution, float]:
    """The best bounds, and the largest share of its length by which a hard edge was outside its interval."""
    coordinates = coordinates / 2 - coordinates[0] / 2
    size, length = float(np.abs(coordinates).max()), float(problem.lengths.max(initial=0.0)) or 1.0
    is_in_range = length / _LARGEST_RATIO < size < length * _LARGEST_RATIO
    # Out of range, only the shape counts.
    shape = problem.centred(2 * coordinates if is_in_range else coordinates / (size or 1.0))
    violation = _violation(problem, shape) if is_in_range or not size else np.inf
    if weights is not None and not problem.term.is_soft:
        weights = weights / (np.abs(weights).max(initial=0.0) or 1.0)

    def offer(run: Run) -> Status:
        run.offer_coordinates(shape)
        if violation < np.inf:
            _pull_edges_in(run, shape, weights, violation, tol)
        if weights is not None:
            run.offer_weights(weights)
            run.certify()
            _raise_weights(run, weights, tol)
        return Status.STALLED

    rng = np.random.default_rng(0)
    run = Run(problem, tol=_FINER * tol, clock=Clock(), callback=None, rng=rng, certificate=certificate)
    return run.execute("judge", offer), violation


def _violation(problem: Problem, coordinates: np.ndarray) -> float:
    stretches = problem.stretches(coordinates)
    return max(
        float(stretches.max(initial=1.0, where=problem.term.is_hard)) - 1, problem.term.shortfall(stretches)
    )


def _pull_edges_in(
    run: Run, coordinates: np.ndarray, weights: np.ndarray | None, violation: float, tol: float
) -> None:
    """Less and less is left for scaling to do, while that gains."""
    allowance, best, radius = min(2 * violation, 0.1), -np.inf, np.linalg.norm(coordinates)
    if run.problem.term.has_hard_floor:
        allowance = min(max(_STEP * allowance, _STEP * _FINER * tol), run.problem.term.band_width / 2)
    while violation > 0 and (allowance := allowance / _STEP) > _FINER * tol / _STEP:
        mended = restore_feasibility(run.problem, coordinates, allowance, weights=weights)
        if np.linalg.norm(mended - coordinates) > _LARGEST_MOVE * radius:
            return
        objective = run.offer_coordinates(mended)
        if objective < best and run.embedding.shortfall == 0:
            return
        best = objective


def _raise_weights(run: Run, weights: np.ndarray, tol: float) -> None:
    """By less and less, while that gains. Half goes to all edges, and half to those of loosely held nodes."""
    problem, term, objective = run.problem, run.problem.term, run.embedding.objective
    weights = term.capped(weights if term.has_floor else np.maximum(weights, 0.0))
    cost = abs(term.dual_cost(weights))
    if cost and objective and not term.is_soft:
        weights, cost = weights * (objective / cost), objective
    even = cost / (problem.lengths * problem.lengths.sum())
    gap = relative_gap(objective, run.upper_bound)
    rise, has_gained = min(gap, _STEP * _LARGEST_RISE), False
    while gap > tol and not run.verdict and (rise := rise / _STEP) > _FINER * tol:
        before = run.upper_bound
        run.offer_weights(reinforced(problem, weights, rise / 2 * cost) + rise / 2 * even)
        run.certify(rise / _STEP**2)
        if run.upper_bound >= before and (has_gained or rise < min(gap, 1.0) / _STEP**3):
            return
        has_gained = run.upper_bound < before
