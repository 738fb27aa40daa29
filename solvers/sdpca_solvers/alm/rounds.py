"""The method's outer loop: minimise, update the multipliers, and offer both to the run."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from sdpca_solvers.alm.start import Iterate, snapshot_of
from sdpca_solvers.certificate.bounds import estimate_bound
from sdpca_solvers.certificate.hubs import is_star_like
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.feasibility import restore_feasibility
from sdpca_solvers.solution import Status, relative_gap

# Of the room in the gap, the share to allow as stretch. Restoring feasibility needs the rest.
_ALLOWANCE = 0.4
_STAR_ALLOWANCE = 0.03


class Round(NamedTuple):
    weights: np.ndarray  # to certify
    lowest_mode: float  # of their Laplacian, as far as the coordinates show
    violation: float  # about the share of the variance that making the coordinates feasible would cost


class Errors(NamedTuple):
    """About what the coordinates, and what the weights, add to the gap."""

    primal: float
    dual: float
    is_refuted: bool  # Then L(w) has a low mode that the coordinates miss.


class Minimiser(Protocol):
    """A way to take rounds. ``margin`` is how far inside a band's floor it aims, in squared stretch."""

    margin: float

    @property
    def iterate(self) -> Iterate: ...

    def take_round(self) -> Round | None:
        """Update the iterate. None if that failed, and left it as it was."""

    def adapt(self, errors: Errors) -> bool:
        """Prepare for the next round. False if more of them would not pay."""


def pursue(
    run: Run, minimiser: Minimiser, max_rounds: int, review: Callable[[], Status | None] = lambda: None
) -> Status:
    """Returns why it ended. ``review`` is called between rounds, and may give a reason to stop."""
    violation, goes_on = None, True
    try:
        for number in range(max_rounds + 1):
            if run.checkpoint:
                run.checkpoint.keep(snapshot_of(run.problem, minimiser.iterate, run.tol))
            if reason := run.end_iteration(minimiser.iterate.coordinates.shape[1]) or review():
                return reason
            if number == max_rounds:
                break
            if not goes_on or (outcome := minimiser.take_round()) is None:
                return run.reason_to_stop() or Status.STALLED
            violation, errors = outcome.violation, _offer(run, minimiser, outcome)
            goes_on = run.reason_to_stop() is None and minimiser.adapt(errors)
        return Status.MAX_ITER
    finally:
        # Cut short, by Ctrl-C too, the whole answer would shrink to fit its few stretched edges.
        if violation is not None and not run.verdict:
            _offer_restored(run, minimiser, max(violation, _ALLOWANCE * run.tol))


def _offer(run: Run, minimiser: Minimiser, outcome: Round) -> Errors:
    problem, coordinates = run.problem, minimiser.iterate.coordinates
    weights, lowest, primal_error = outcome
    variance, objective = problem.variance(coordinates), problem.objective(coordinates, weights)
    upper = estimate_bound(problem, weights, lowest, variance)
    run.offer_weights(weights, upper)
    # Errors are shares of the variance, and gaps of the objective.
    share = abs(objective) / variance
    room = share * (run.tol - max(relative_gap(objective, upper), 0.0))
    if primal_error < _ALLOWANCE * run.tol and is_star_like(problem, weights):
        # Around hubs the estimate is too hopeful, and the proof needs all the room that there is.
        _offer_restored(run, minimiser, _STAR_ALLOWANCE * run.tol)
    elif primal_error < room and not run.looks_decided():
        _offer_restored(run, minimiser, _ALLOWANCE * (room - primal_error / 2))
        if not run.looks_decided():
            lost = share * min(relative_gap(run.embedding.lower_bound, objective), run.tol)
            primal_error = max(primal_error, lost)
    else:
        run.offer_coordinates(coordinates)
    is_tried = run.looks_decided()
    run.try_to_decide()
    return Errors(primal_error, max(1 - lowest, is_tried * run.variance_tol), is_tried and not run.verdict)


def _offer_restored(run: Run, minimiser: Minimiser, allowance: float) -> None:
    problem, term, (coordinates, multipliers) = run.problem, run.problem.term, minimiser.iterate
    if term.is_soft:
        run.offer_coordinates(coordinates)  # Paying for an edge can be cheaper than pulling it in.
    if term.has_hard_floor:
        # Scaling shortens every edge, so the allowance comes out of the margin unless it is large anyway.
        allowance = max(minimiser.margin / 2, min(allowance - run.tol, term.band_width / 8))
    weights = multipliers / problem.sq_lengths
    run.offer_coordinates(restore_feasibility(problem, coordinates, allowance, weights=weights))
