"""``n_neighbors="auto"``: unfolding loosely with more and more neighbours, and scoring each picture."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np

from sdpca.graph.point_space import Space
from sdpca.quality import Ruler, measure_embeddings
from sdpca_solvers import Solution, Status
from sdpca_solvers.stages import stage

CANDIDATES = (4, 6, 8, 10, 14, 20, 30)
SWEEP_TOL = 1e-2
# A trial's cost grows with its edges. More neighbours than usual are tried while all points have this many.
_USUAL, _MOST_LISTED = 10, 300_000
_MOST_SCORED = 500
# A fall to this share of the best score is a fold, which more edges cannot open.
_FOLDED = 0.75
_PATIENCE = 3


@dataclass(frozen=True, kw_only=True)
class NeighborTrial:
    """One number of neighbours, and the quality of the picture that it gave.

    Attributes
    ----------
    n_neighbors : int
    neighbors_kept : float
        In the first two axes, as in `embedding_quality`.
    axis_trustworthiness : float
        The trustworthiness of the first axis alone. A folded sheet may keep its neighbours in two axes, but
        its layers overlap in one.
    """

    n_neighbors: int
    neighbors_kept: float
    axis_trustworthiness: float

    @property
    def score(self) -> float:
        """Their product, with the trustworthiness rescaled so that chance is 0."""
        return self.neighbors_kept * max(2 * self.axis_trustworthiness - 1, 0.0)


class Sweep(NamedTuple):
    n_neighbors: int
    trials: tuple[NeighborTrial, ...]
    solution: Solution | None  # the loose one of the choice
    is_cancelled: bool


class SearchedOnce:
    """A `Space` that answers for every candidate from one search."""

    def __init__(self, space: Space) -> None:
        self.first_copies, self.lengths, self.exits = space.first_copies, space.lengths, space.exits
        n_others = len(np.unique(space.first_copies)) - 1
        most = max(_MOST_LISTED // (n_others + 1), _USUAL)
        self.candidates = sorted({max(min(k, n_others), 1) for k in CANDIDATES if k <= most})
        self._neighbors = space.neighbors(self.candidates[-1]) if n_others else np.empty((1, 0), np.int64)

    def neighbors(self, k: int) -> np.ndarray:
        return self._neighbors[:, :k]


def sweep(
    candidates: list[int], try_out: Callable[[int], tuple[Solution, np.ndarray]], ruler: Ruler
) -> Sweep:
    """``try_out`` gives the solution and its picture. Of equal scores the first wins.

    A solve that is cut short ends the sweep, and is not scored.
    """
    trials: list[NeighborTrial] = []
    best = kept = None
    is_cancelled = False
    for k in candidates if len(candidates) > 1 else ():
        try:
            with stage(f"Trying {k} neighbours"), catch_warnings(action="ignore", category=UserWarning):
                solution, picture = try_out(k)
                if (is_cancelled := solution.status is Status.CANCELLED) or solution.status == "time_limit":
                    break
                trials.append(trial := _scored(k, picture, ruler))
        except KeyboardInterrupt:
            if best is None:
                raise
            is_cancelled = True
            break
        if best is None or trial.score > best.score:
            best, kept = trial, solution
        elif trial.score < _FOLDED * best.score or len(trials) - trials.index(best) > _PATIENCE:
            break
    chosen = min(_USUAL, candidates[-1]) if best is None else best.n_neighbors
    return Sweep(chosen, tuple(trials), kept, is_cancelled)


def _scored(k: int, picture: np.ndarray, ruler: Ruler) -> NeighborTrial:
    n_scored = min(ruler.n_affordable, _MOST_SCORED)
    # The long distances are not needed, and would flatter a fold.
    whole, first = measure_embeddings(ruler, [picture, picture[:, :1]], n_scored=n_scored, n_pairs=1)
    return NeighborTrial(
        n_neighbors=k,
        neighbors_kept=whole.neighbors_kept or 0.0,
        axis_trustworthiness=first.trustworthiness or 0.0,
    )
