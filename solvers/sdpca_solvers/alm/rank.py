"""How many axes the factor has: a few more than the optimum needs, in whole blocks."""

import numpy as np

from sdpca_solvers.alm.settings import Settings
from sdpca_solvers.alm.start import smoothed
from sdpca_solvers.certificate.hubs import is_star_like
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.linalg.lanes import WIDTH
from sdpca_solvers.memory import multiplier_method_bytes

# New axes take this many rounds to show whether they are needed.
_SETTLING_ROUNDS = 2
_FORCE_FLOOR = 0.3


class RankPolicy:
    """A stationary factor with an idle axis is optimal, so the rank grows until some are idle."""

    def __init__(self, run: Run, max_rank: int, settings: Settings) -> None:
        self._run, self.max_rank, self._settings = run, max_rank, settings
        self._rounds_at_rank = 0

    def review(
        self, coordinates: np.ndarray, variances: np.ndarray, weights: np.ndarray, error: float, is_slow: bool
    ) -> np.ndarray:
        """The next round's factor, from one on its principal axes, with the largest first.

        ``error`` is about the gap, which new axes should not widen by much.
        """
        settings, rank = self._settings, len(variances)
        least = settings.least_axis * self._run.tol * variances.sum()
        coordinates *= np.sqrt(np.maximum(least / np.maximum(variances, 1e-12 * least), 1.0))
        self._rounds_at_rank += 1
        is_crowded = variances[-1] > settings.crowded * variances.mean()
        if self._rounds_at_rank < _SETTLING_ROUNDS and not is_crowded:
            return coordinates
        n_live = int(np.count_nonzero(variances > 2 * least))
        # Axes too small to matter for the variance can still be needed for the bound.
        n_busy = n_live if is_slow else np.count_nonzero(variances > settings.idle_axis * variances.sum())
        if n_busy + settings.spare_axes > rank and rank < self.max_rank:
            # Leaves circle their hubs in as many axes as they are given, so none would ever be idle.
            if rank >= settings.star_rank and not is_slow and is_star_like(self._run.problem, weights):
                return coordinates
            self._rounds_at_rank = 0
            share = min(settings.new_axes, max(variances[-1] / variances.sum() * rank, error))
            return self.widened(coordinates, weights, rank + max(rank if is_crowded else rank // 2, 1), share)
        return coordinates[:, : _in_blocks(n_live + WIDTH // 2)]

    def widened(self, coordinates: np.ndarray, weights: np.ndarray, rank: int, share: float) -> np.ndarray:
        """With at least ``rank`` axes, if allowed. The new ones hold ``share`` of the variance together."""
        problem, rank = self._run.problem, min(_in_blocks(rank), self.max_rank)
        if rank <= coordinates.shape[1]:
            return coordinates
        self._run.spectrum.reserved_bytes = multiplier_method_bytes(problem, rank)
        columns = self._run.rng.standard_normal((problem.n_nodes, rank - coordinates.shape[1]))
        # Without a floor, the columns would be those of a few loose nodes.
        forces = np.abs(weights) * problem.lengths
        columns = smoothed(problem, (forces + _FORCE_FLOOR * forces.mean()) / problem.lengths, columns)
        # The modes that the factor has already would make up most of the new columns.
        overlaps = (coordinates.T * problem.mass) @ columns
        columns -= coordinates @ np.linalg.lstsq(problem.gram(coordinates), overlaps, rcond=1e-9)[0]
        room = np.sqrt(share * problem.variance(coordinates) / (problem.variance(columns) or 1.0))
        return np.c_[coordinates, min(room, 1 / (problem.stretches(columns).max() or 1.0)) * columns]


def _in_blocks(rank: int) -> int:
    """A part of a block costs as much as all of it."""
    return -(-rank // WIDTH) * WIDTH
