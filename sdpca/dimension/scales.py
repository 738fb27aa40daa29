"""Runs the estimators on ever thinner samples, whose neighbours are ever farther apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sdpca.dimension.corrected import N_NEIGHBORS, corrected
from sdpca.dimension.estimators import correlation_curve, likelihood
from sdpca.dimension.neighborhoods import count_unrelated, find_neighbors
from sdpca.dimension.resampling import Resampler
from sdpca.dimension.result import Analysis, Estimate
from sdpca.dimension.separation import Separation

# With fewer points to choose from, a neighbourhood is most of the data.
_THINNEST = 4 * N_NEIGHBORS
# A plateau keeps within this ratio of dimensions, over this many samples and this ratio of scales.
_FLAT, _PLATEAU_STEPS, _PLATEAU_WIDTH = 1.1, 3, 1.5


@dataclass(frozen=True, eq=False)
class Survey:
    """The choices that the data and its controls share, so that their estimates can be compared."""

    shuffled: np.ndarray  # all the points; each thinner sample is a prefix
    queries: np.ndarray
    unit: float
    rank: int
    n_jobs: int | None

    def require_neighbors(self, separation: Separation) -> None:
        fewest = count_unrelated(separation, self.queries, self.shuffled).min()
        if fewest < N_NEIGHBORS:
            raise ValueError(
                f"Too few points to estimate a dimension: some have only {fewest} outside their own group "
                f"or time window, where at least {N_NEIGHBORS} are needed."
            )

    def analyze(self, points: np.ndarray, separation: Separation, resampler: Resampler) -> Analysis:
        curves: dict[str, list[Estimate]] = {"corrected": [], "twonn": [], "mle": []}
        pool, n_choices = self.shuffled, count_unrelated(separation, self.queries, self.shuffled)
        while len(pool) == len(points) or n_choices.min() >= _THINNEST:
            distances, neighbors = find_neighbors(
                points, separation, self.queries, pool, N_NEIGHBORS, self.n_jobs
            )
            curves["corrected"].append(
                corrected(points, distances, neighbors, n_choices.mean(), self.rank, resampler, self.unit)
            )
            curves["twonn"].append(likelihood(distances[:, :2], resampler, self.unit))
            curves["mle"].append(likelihood(distances, resampler, self.unit))
            pool = pool[: len(pool) // 2]
            n_choices = count_unrelated(separation, self.queries, pool)

        slopes = correlation_curve(points, separation, self.queries, self.shuffled, resampler, self.unit)
        all_curves = {name: tuple(curve) for name, curve in curves.items()} | {"correlation": slopes}
        best = headline(curves["corrected"])
        estimates = {name: curve[0] for name, curve in all_curves.items()} | {"corrected": best}
        return Analysis(best.dimension, best.interval, best.scale, estimates, all_curves, {})


def headline(curve: Sequence[Estimate]) -> Estimate:
    """The finest scale, unless the curve falls from there to a plateau, as it does on leaving noise behind."""
    for start in range(len(curve)):
        if plateau := _plateau_at(curve[start:]):
            middle = sorted(plateau, key=lambda estimate: estimate.dimension)[len(plateau) // 2]
            return middle if _FLAT * middle.dimension < curve[0].dimension else curve[0]
    return curve[0]


def _plateau_at(curve: Sequence[Estimate]) -> Sequence[Estimate]:
    for stop in range(_PLATEAU_STEPS, len(curve) + 1):
        if curve[stop - 1].scale >= _PLATEAU_WIDTH * curve[0].scale:
            dimensions = np.array([estimate.dimension for estimate in curve[:stop]])
            return curve[:stop] if dimensions.max() <= _FLAT * dimensions.min() else ()
    return ()
