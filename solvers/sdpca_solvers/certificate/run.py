"""What all solvers share while they run: the clock, the best bounds so far, and the final verdict."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from sdpca_solvers.certificate.axes import principal_axes
from sdpca_solvers.certificate.bounds import (
    Embedding,
    UpperBound,
    bound_costing,
    scale_to_feasible,
    upper_bound,
)
from sdpca_solvers.certificate.spectrum import Spectrum
from sdpca_solvers.clock import Clock, ProofBudget
from sdpca_solvers.linalg.threads import solver_threading, sparse_threading
from sdpca_solvers.memory import survive
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.solution import (
    Callback,
    CertificateChoice,
    Checkpoint,
    Progress,
    Solution,
    Status,
    WarmStart,
    bound_above,
    bound_below,
    relative_gap,
)
from sdpca_solvers.stages import stage

# Shares of the tolerance.
_EIGENVALUE_ACCURACY = 0.02
_NEGLIGIBLE_AXES = 0.1
# How far below its estimate a level is proven, if the gap has room. Lanczos's process is quicker the lower.
_RANDOMISED_MARGIN = 0.3
# A bound that will not settle the run is sharpened to this share of the gap.
_CLOSING_ACCURACY = 0.03
_LEAST_OBJECTIVE_SHARE = 0.01
_VERDICTS = (Status.SOLVED, Status.INFEASIBLE)


class _Offer(NamedTuple):
    """Weights that are not yet certified, and the upper bound that they should prove."""

    estimated_bound: float
    weights: np.ndarray


class Run:
    """A solver offers coordinates and weights; only this class turns them into bounds and a `Solution`."""

    def __init__(
        self,
        problem: Problem,
        *,
        tol: float,
        clock: Clock,
        callback: Callback | None,
        rng: np.random.Generator,
        memory_limit: float = np.inf,
        checkpoint: Checkpoint | None = None,
        certificate: CertificateChoice = "auto",
    ) -> None:
        self.problem = problem
        self.tol = tol
        self.clock = clock
        self.rng = rng
        self.checkpoint = checkpoint
        self.spectrum = Spectrum(problem, rng, memory_limit, certificate)
        self._budget = ProofBudget(problem, self.spectrum, clock)
        self.spectrum.is_out_of_time = self._budget.is_spent
        self._callback = callback
        self._cancelled = False
        self._must_give_up: Callable[[Sequence[Progress]], bool] | None = None
        self._history: list[Progress] = []
        self._successors: list[str] = []
        self._embedding = scale_to_feasible(problem, np.zeros((problem.n_nodes, 1)))
        self._proven = UpperBound(np.inf, np.zeros(problem.n_edges), "estimated")
        self._latest: _Offer | None = None
        self._best_estimated: _Offer | None = None

    @property
    def seconds_left(self) -> float:
        """For the solver. The rest of the limit is for the last proof."""
        rank = self._history[-1].rank if self._history else 0
        # A dense solver's rank is the number of nodes, and its steps dwarf the closing.
        return self._budget.solver_seconds_left(min(rank, int(np.sqrt(2 * self.problem.n_edges))))

    @property
    def n_iterations(self) -> int:
        """How many have been recorded."""
        return len(self._history)

    @property
    def verdict(self) -> Status | None:
        """What is proven, if that settles the problem."""
        if self._proven.certificate == "estimated":
            return None
        if self._proven.value == -np.inf:
            return Status.INFEASIBLE
        return Status.SOLVED if relative_gap(self._lower, self._proven.value) <= self.tol else None

    @property
    def embedding(self) -> Embedding:
        """The best so far."""
        return self._embedding

    @property
    def upper_bound(self) -> float:
        """The best that is proven."""
        return self._proven.value

    @property
    def variance_tol(self) -> float:
        """The tolerance as a share of the variance, of which penalties leave less as the objective."""
        best = self._embedding
        share = abs(best.objective) / best.variance if best.variance > 0 else 1.0
        return self.tol * max(share, _LEAST_OBJECTIVE_SHARE)

    @property
    def _lower(self) -> float:
        return self._embedding.lower_bound

    def _claims_infeasibility(self, estimated_bound: float) -> bool:
        return estimated_bound < 0 and not self.problem.term.is_soft

    def side_run(self, problem: Problem, tol: float, checkpoint: Checkpoint | None = None) -> "Run":
        """A run on another problem. It shares this one's clock, and its iterations count as this one's."""
        return Run(
            problem,
            tol=tol,
            clock=self.clock,
            callback=lambda progress: self.end_iteration(progress.rank) is Status.CANCELLED,
            rng=self.rng,
            memory_limit=self.spectrum.memory_limit,
            checkpoint=checkpoint,
        )

    @contextmanager
    def giving_up_when(self, condition: Callable[[Sequence[Progress]], bool]) -> Iterator[None]:
        """Meanwhile, the solver is told that it has stalled once its iterations meet ``condition``."""
        self._must_give_up = condition
        try:
            yield
        finally:
            self._must_give_up = None

    def hand_over_to(self, name: str) -> WarmStart:
        """Another solver goes on from the answer so far, and the solution names it too."""
        self._successors.append(name)
        weights = self._proven.weights if self._latest is None else self._latest.weights
        return WarmStart(self._embedding.coordinates, weights)

    def reason_to_stop(self) -> Status | None:
        if self.verdict:
            return self.verdict
        if self._cancelled:
            return Status.CANCELLED
        return Status.TIME_LIMIT if self.seconds_left <= 0 else None

    def offer_coordinates(self, coordinates: np.ndarray, estimated_bound: float = np.inf) -> float:
        """Keep these if, scaled to fit, they are the best. They reach ``estimated_bound`` at most.

        Returns their objective, or ``-inf`` if they were not worth measuring.
        """
        if not (estimated_bound > self._lower and np.isfinite(coordinates).all()):
            return -np.inf
        embedding = scale_to_feasible(self.problem, coordinates)
        if embedding.beats(self._embedding):
            self._embedding = embedding
        return embedding.objective

    def offer_weights(self, weights: np.ndarray, estimated_bound: float = np.inf) -> None:
        """Keep these weights for `certify`. They should prove about ``estimated_bound``."""
        if not np.isfinite(weights).all():
            return
        self._latest = _Offer(estimated_bound, self.problem.term.capped(weights))
        best = self._best_estimated
        if best is None or not self._lower <= best.estimated_bound <= estimated_bound:
            self._best_estimated = self._latest

    def looks_decided(self) -> bool:
        """Whether certifying the weights on offer would end the run, if they keep their estimate."""
        if self._latest is None:
            return False
        estimated_bound = self._latest.estimated_bound
        return (
            self._claims_infeasibility(estimated_bound)
            or relative_gap(self._lower, estimated_bound) <= (1 - 2 * _EIGENVALUE_ACCURACY) * self.tol
        )

    def certify(self, accuracy: float = 0.0) -> None:
        """Prove what the latest weights can, and keep them if that is the best bound."""
        if self._latest is None:
            return
        accuracy = max(accuracy, _EIGENVALUE_ACCURACY * self.tol)
        guess = self._embedding.coordinates
        with stage("Proving the bound"):
            self._keep(upper_bound(self.problem, self.spectrum, self._latest.weights, guess, accuracy))
        if self._best_estimated is self._latest:
            self._best_estimated = None
        self._latest = None

    def try_to_decide(self) -> None:
        """If the latest weights look decisive, prove that they are. A refutation costs less than a bound."""
        offer = self._latest
        if offer is None or not self.looks_decided():
            return
        # An estimate that is known to be false, or that would prove infeasibility, gives no level to aim at.
        if self._lower in (0, -np.inf) or not self._lower <= offer.estimated_bound:
            self.certify()
            return
        gap, furthest = (
            relative_gap(self._lower, offer.estimated_bound),
            (1 - _EIGENVALUE_ACCURACY) * self.tol,
        )
        if self.spectrum.usual_proof == "factorised" and not self.spectrum.is_demanding:
            gaps = sorted({min(gap + _EIGENVALUE_ACCURACY * self.tol, furthest), furthest})
        else:
            gaps = [min(gap + _RANDOMISED_MARGIN * self.tol, furthest)]
        weights = offer.weights if self.problem.term.has_floor else np.maximum(offer.weights, 0.0)
        with stage("Proving the bound"):
            for gap in gaps:
                if bound := bound_costing(
                    self.problem, self.spectrum, weights, bound_above(self._lower, gap)
                ):
                    self._keep(bound)
                    break
        # Should the run end here, these weights may still be the best.
        self._latest = offer._replace(estimated_bound=bound_above(self._lower, self.tol))
        if self._best_estimated is offer:
            self._best_estimated = None

    def _keep(self, bound: UpperBound) -> None:
        def preference(bound: UpperBound) -> tuple[bool, bool, float]:
            return bound.value == np.inf, bound.certificate == "estimated", bound.value

        self._proven = min(bound, self._proven, key=preference)

    def end_iteration(self, rank: int) -> Status | None:
        """Certify if that looks decisive, record the iteration and call back. Returns a reason to stop."""
        self.try_to_decide()
        proven = self._proven.value
        estimate = np.inf if self._latest is None else self._latest.estimated_bound
        # An estimate below the lower bound is known to be false.
        certified = self._claims_infeasibility(estimate) or not self._lower <= estimate < proven
        progress = Progress(
            iteration=len(self._history),
            seconds=self.clock.seconds,
            lower_bound=self._lower,
            upper_bound=proven if certified else estimate,
            rank=rank,
            certified=certified,
        )
        self._history.append(progress)
        if self._callback is not None and self._callback(progress):
            self._cancelled = True
        is_given_up = self._must_give_up is not None and self._must_give_up(self._history)
        return self.reason_to_stop() or (Status.STALLED if is_given_up else None)

    @solver_threading()
    def execute(self, name: str, solve: Callable[["Run"], Status]) -> Solution:
        """Call ``solve`` and return the best of what it offered, however it ends."""
        status = Status.STALLED
        if self.problem.n_nodes == 1:
            self._proven = UpperBound(0.0, np.zeros(0), "factorised")
        else:
            try:
                status = solve(self)
            except KeyboardInterrupt:
                status = Status.CANCELLED
            except MemoryError as error:
                survive(error, has_result=bool(self._history))
        try:
            self._certify_what_is_left()
        except KeyboardInterrupt:
            status = Status.CANCELLED
        except MemoryError as error:
            survive(error, has_result=self._embedding.variance > 0)
        self._embedding, eigenvalues = principal_axes(self.problem, self._embedding, self._least_objective())
        seconds = self.clock.seconds
        final = Progress(
            iteration=max(len(self._history) - 1, 0),
            seconds=seconds,
            lower_bound=self._lower,
            upper_bound=self._proven.value,
            rank=len(eigenvalues),
            certified=self._proven.certificate != "estimated" or self._proven.value == np.inf,
        )
        return Solution(
            coordinates=self._embedding.coordinates,
            multipliers=self._proven.weights,
            eigenvalues=eigenvalues,
            lower_bound=self._lower,
            upper_bound=self._proven.value,
            # A solver's word counts for neither of the verdicts.
            status=self.verdict or (Status.STALLED if status in _VERDICTS else status),
            certificate=self._proven.certificate,
            merged=np.arange(self.problem.n_nodes),
            solver="+".join([name, *self._successors]),
            seconds=seconds,
            history=(*self._history[:-1], final),
        )

    @sparse_threading()
    def _certify_what_is_left(self) -> None:
        self._budget.begin_closing()
        self.try_to_decide()
        latest, best = self._latest, self._best_estimated
        if latest and not self.verdict:
            self._certify_roughly(latest)
        if best and best is not latest and best.estimated_bound < self._proven.value and not self.verdict:
            self._certify_roughly(best)
        # Positive weights on a connected graph always prove something.
        plain = 1 / self.problem.lengths
        for weights in [plain] if latest is None else [np.abs(latest.weights), plain]:
            if self._proven.value == np.inf:
                self.offer_weights(weights)
                self.certify(_CLOSING_ACCURACY)

    def _certify_roughly(self, offer: _Offer) -> None:
        if self._proven.value == np.inf or not self._budget.is_spent():
            gap = min(relative_gap(self._embedding.objective, offer.estimated_bound), 1.0)
            self._latest = offer
            self.certify(_CLOSING_ACCURACY * gap if offer.estimated_bound < np.inf else 0.0)

    def _least_objective(self) -> float:
        """Trailing axes far below the tolerance are the solver's, not the data's. A verdict comes first."""
        least = bound_below(self._embedding.objective, _NEGLIGIBLE_AXES * self.tol)
        if self.verdict is Status.SOLVED:
            return max(least, bound_below(self._proven.value, 0.999 * self.tol))
        return least
