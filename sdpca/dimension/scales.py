"""Runs the estimators on ever thinner samples, whose neighbours are ever farther apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sdpca.dimension.corrected import N_OUTER, corrected
from sdpca.dimension.estimators import correlation_curve, likelihood
from sdpca.dimension.neighborhoods import count_unrelated, find_neighbors
from sdpca.dimension.resampling import Resampler
from sdpca.dimension.result import Analysis, Estimate
from sdpca.dimension.separation import Separation, unrelated

# With fewer points to choose from, a neighbourhood is most of the data.
_THINNEST = 40
_MLE_NEIGHBORS = 10
_MOST_RELATED = 0.1
# A plateau keeps within this ratio of dimensions, over this many samples and this ratio of scales.
_FLAT, _PLATEAU_STEPS, _PLATEAU_WIDTH = 1.1, 3, 1.5

_Level = tuple[np.ndarray, np.ndarray]  # distances and neighbours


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
        if fewest < _MLE_NEIGHBORS:
            raise ValueError(
                f"Too few points to estimate a dimension: some have only {fewest} outside their own group "
                f"or time window, where at least {_MLE_NEIGHBORS} are needed."
            )

    def analyze(self, points: np.ndarray, separation: Separation, resampler: Resampler) -> Analysis:
        levels = list(self._neighborhoods(points, separation))
        curves = {
            "corrected": self._corrected_curve(points, levels, separation, resampler),
            "twonn": tuple(likelihood(lengths[:, :2], resampler, self.unit) for lengths, _ in levels),
            "mle": tuple(
                likelihood(lengths[:, :_MLE_NEIGHBORS], resampler, self.unit) for lengths, _ in levels
            ),
            "correlation": correlation_curve(
                points, separation, self.queries, self.shuffled, resampler, self.unit
            ),
        }
        best = headline(curves["corrected"])
        estimates = {name: curve[0] for name, curve in curves.items()} | {"corrected": best}
        return Analysis(best.dimension, best.interval, best.scale, estimates, curves, {})

    def _neighborhoods(self, points: np.ndarray, separation: Separation) -> Iterator[_Level]:
        pool = self.shuffled
        while True:
            n_choices = int(count_unrelated(separation, self.queries, pool).min())
            if n_choices < _THINNEST and len(pool) < len(points):
                return
            k = min(max(n_choices // 2, _MLE_NEIGHBORS), N_OUTER)
            yield find_neighbors(points, separation, self.queries, pool, k, self.n_jobs)
            pool = pool[: len(pool) // 2]

    def _corrected_curve(
        self, points: np.ndarray, levels: Sequence[_Level], separation: Separation, resampler: Resampler
    ) -> tuple[Estimate, ...]:
        """Without the scales at which a query's neighbours are mostly one run of related points."""

        def curve(rule: Separation) -> tuple[Estimate, ...]:
            estimates = (corrected(points, *level, rule, self.rank, resampler, self.unit) for level in levels)
            return tuple(estimate for estimate in estimates if np.isfinite(estimate.dimension))

        # A few large groups, such as speakers, cannot each give just one neighbour.
        n_choices = count_unrelated(separation, self.queries, self.shuffled).mean()
        is_fine = n_choices >= (1 - _MOST_RELATED) * len(points)
        return (curve(separation) if is_fine else ()) or curve(unrelated(len(points)))


def headline(curve: Sequence[Estimate]) -> Estimate:
    """The finest scale, unless the curve falls from there to a plateau, as on leaving noise behind."""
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
