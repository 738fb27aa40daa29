"""Runs the estimators on ever thinner samples, whose neighbours are ever farther apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sdpca.cores import count_cores
from sdpca.dimension.cleaning import TooFewPointsError
from sdpca.dimension.corrected import N_OUTER, Readings, blend, margins, statistics
from sdpca.dimension.equations import Ceiling, equation_gaps, find_ceiling
from sdpca.dimension.estimators import MLE_NEIGHBORS, Resampler, correlation_curve, likelihood
from sdpca.dimension.neighborhoods import (
    Neighborhoods,
    Separation,
    count_unrelated,
    find_neighbors,
    unrelated,
)
from sdpca.dimension.noise import Flattened, remove_noise
from sdpca.dimension.result import Analysis, Estimate, SizedEstimate
from sdpca.neighbors.threads import run_blas_tasks

# A plateau keeps within this ratio of dimensions, over this many steps and this ratio of scales.
_FLAT, _STEPS, _WIDTH = 1.1, 3, 1.5
# A curve that falls by this factor, to so few dimensions that a thin sample shows them, may have left noise.
_STEEP, _FEW = 2.0, 3.5
# It has stopped falling if its lowest point is within these ratios of the next two. Two points alone can
# agree by chance, as the neighbourhoods of the thinnest samples are most of the data.
_LEVELLING = (1.15, 1.3)
# A second opinion confirms an estimate if it is at most this many times as high.
_CONFIRMED = 1.5
# Noise is about as thick everywhere, so the quartiles of the radii that it sets are within this ratio.
_EVEN = 1.5
# What is called noise must be this many times finer than the scale of the answer. Anything thicker is part
# of the shape, and a few leading axes of any cloud stand out from afar.
_THIN = 5.0
# Noise of a known size does little harm below this share of the squared distance to a neighbour.
_FAINT = 0.04
# To get there, a sample is thinned to no fewer points than this, and only while the share falls this much.
_FEWEST_POINTS, _WORTHWHILE = 200, 1.5


def clear_of_noise(noise_shares: Sequence[float], sizes: Sequence[float]) -> int:
    """The finest scale at which known noise is faint, or nearly as faint as thinning can make it."""
    shares = np.array(noise_shares)[: max(1, np.count_nonzero(np.array(sizes) >= _FEWEST_POINTS))]
    return int(np.argmax(shares <= max(_FAINT, _WORTHWHILE * shares.min())))


def choose_scale(
    curve: Sequence[Estimate], second_opinions: Sequence[Estimate], finest_radii: np.ndarray
) -> int:
    """The finest scale, unless the curve falls from there and levels off, as on leaving noise behind.

    `second_opinions` is another method's curve, and `finest_radii` the size of each smallest neighbourhood.
    """
    dimensions = np.array([estimate.dimension for estimate in curve])
    for start in range(len(curve)):
        # Each step halves the points, and so widens the scale by 2^(1/d). The measured scale would not do,
        # since it leaps between clusters.
        stop = start + max(_STEPS, 1 + int(np.ceil(dimensions[start] * np.log2(_WIDTH))))
        stretch = dimensions[start:stop]
        if stop <= len(curve) and stretch.max() <= _FLAT * stretch.min():
            middle = start + int(np.argsort(stretch)[len(stretch) // 2])
            return middle if _FLAT * dimensions[middle] < dimensions[0] else 0
    # The points may run out, or curvature set in, just as a plateau starts. A fall alone is no evidence of
    # one, since anything long and thin looks like a line from afar.
    lowest = int(np.argmin(dimensions))
    least, *runners_up = np.sort(dimensions)
    is_level = all(other <= ratio * least for other, ratio in zip(runners_up, _LEVELLING, strict=False))
    has_fallen = is_level and least <= min(_FEW, dimensions[0] / _STEEP)
    is_confirmed = second_opinions[lowest].dimension <= _CONFIRMED * least
    lower, upper = np.quantile(finest_radii, [0.25, 0.75])
    is_noise = upper <= _EVEN * lower and _THIN * curve[0].scale <= curve[lowest].scale
    return lowest if has_fallen and is_confirmed and is_noise else 0


# With fewer points to choose from, a neighbourhood is most of the data.
_THINNEST = 40
# The largest share of the points that may be related to a query for its neighbours to be kept apart too.
_MOST_RELATED = 0.1
# A scale counts if this share of the queries has enough neighbours that are unrelated to each other.
_ENOUGH_QUERIES = 0.5
_MOST_HALVINGS = 4


class Level(NamedTuple):
    """What the neighbourhoods read in one sample."""

    neighborhoods: Neighborhoods
    rule: Separation  # which neighbours were kept apart from each other
    statistics: np.ndarray
    noise_share: float  # of the squared distance to a neighbour
    estimate: Estimate

    @property
    def readings(self) -> Readings:
        return Readings.from_means(self.statistics.mean(axis=0))


class Answer(NamedTuple):
    estimate: Estimate
    range: tuple[float, float]
    by_equations: bool


@dataclass(frozen=True, eq=False)
class Survey:
    """One set of points under one rule of who may be a neighbour. A control replaces one or the other."""

    flat: Flattened
    separation: Separation
    shuffled: np.ndarray  # the points in use; each thinner sample is a prefix
    queries: np.ndarray
    resampler: Resampler
    unit: float
    n_jobs: int | None
    gaps: np.ndarray = field(default_factory=lambda: np.empty(0))  # from `equation_gaps`

    @classmethod
    def start(
        cls,
        points: np.ndarray,
        separation: Separation,
        n_queries: int,
        unit: float,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> "Survey":
        shuffled, queries = rng.permutation(len(points)), rng.permutation(len(points))[:n_queries]
        fewest = count_unrelated(separation, queries, shuffled).min()
        if fewest < MLE_NEIGHBORS:
            raise TooFewPointsError(
                f"Too few points to estimate a dimension: some have only {fewest} outside their own group "
                f"or time window, where at least {MLE_NEIGHBORS} are needed."
            )
        flat, resampler = remove_noise(points, shuffled), Resampler(separation.units()[1], queries, rng)
        gaps = equation_gaps(flat.points, shuffled)
        return cls(flat, separation, shuffled, queries, resampler, unit, n_jobs, gaps)

    @property
    def rank(self) -> int:
        return self.flat.points.shape[1]

    @cached_property
    def neighborhoods(self) -> list[Neighborhoods]:
        found, pool = [self.find(self.queries, self.shuffled)], self.shuffled
        while len(pool := pool[: len(pool) // 2]) and self._is_thick(self.queries, pool):
            found.append(self.find(self.queries, pool))
        return found

    @cached_property
    def levels(self) -> dict[int, Level]:
        """By the number of halvings, without those whose neighbours are mostly one run of related points."""

        def under(rule: Separation) -> dict[int, Level]:
            read = partial(self._read, rule=rule)
            levels = run_blas_tasks(read, self.neighborhoods, count_cores(self.n_jobs))
            return {step: level for step, level in enumerate(levels) if np.isfinite(level.estimate.dimension)}

        # A few large groups, such as speakers, cannot each give just one neighbour.
        is_fine = self.neighborhoods[0].n_choices >= (1 - _MOST_RELATED) * len(self.shuffled)
        return (under(self.separation) if is_fine else {}) or under(unrelated(len(self.flat.points)))

    @cached_property
    def step(self) -> int:
        """The halvings at which the answer is taken."""
        steps, levels = list(self.levels), list(self.levels.values())
        if self.flat.noise:
            sizes = [level.neighborhoods.n_choices for level in levels]
            return steps[clear_of_noise([level.noise_share for level in levels], sizes)]
        second_opinions = [self._likelihood(level.neighborhoods, MLE_NEIGHBORS) for level in levels]
        radii = levels[0].neighborhoods.distances[:, -1]
        return steps[choose_scale([level.estimate for level in levels], second_opinions, radii)]

    @cached_property
    def ceiling(self) -> Ceiling | None:
        return find_ceiling(self.gaps, float(self.levels[self.step].readings.by_distances))

    @cached_property
    def answer(self) -> Answer:
        return self._conclude(self.levels[self.step], self.ceiling)

    def analyze(self) -> Analysis:
        best, span, by_equations = self.answer
        curves = {"corrected": tuple(level.estimate for level in self.levels.values())}
        estimates = {"corrected": best}
        for name, k in (("twonn", 2), ("mle", MLE_NEIGHBORS)):
            curves[name] = tuple(self._likelihood(found, k) for found in self.neighborhoods)
            estimates[name] = curves[name][self.step]
        curves["correlation"] = slopes = correlation_curve(
            self.flat.points, self.separation, self.queries, self.shuffled, self.resampler, self.unit
        )
        estimates["correlation"] = min(slopes, key=lambda slope: abs(np.log(slope.scale / best.scale)))
        plain = Analysis(best.dimension, best.interval, best.scale, estimates, curves, {})
        return replace(plain, range=span, noise=self.unit * self.flat.noise, by_equations=by_equations)

    def at_scale_of(self, data: "Survey") -> Estimate:
        """The answer with the points thinned as the data's were, which saves measuring every scale."""
        pool = self.shuffled[: len(self.shuffled) >> data.step]
        is_apart = data.levels[data.step].rule is data.separation
        rule = self.separation if is_apart else unrelated(len(self.shuffled))
        level = self._read(self.find(self.queries, pool), rule)
        if self.flat.noise or data.flat.noise or not np.isfinite(level.estimate.dimension):
            return self.answer.estimate
        return self._conclude(level, find_ceiling(self.gaps, float(level.readings.by_distances))).estimate

    def by_size(self, rng: np.random.Generator) -> tuple[SizedEstimate, ...]:
        """The answer from a half of the independent units, a quarter, and so on."""
        units = np.unique(self.separation.units()[1], return_inverse=True)[1]
        places = rng.permutation(units.max() + 1)[units]
        whole = self.answer.estimate
        found = [SizedEstimate(len(self.shuffled), whole.dimension, whole.interval)]
        for halvings in range(1, _MOST_HALVINGS + 1):
            kept = self.shuffled[places[self.shuffled] < (units.max() + 1) >> halvings]
            queries = rng.permutation(kept)[: len(self.queries)]
            if not (len(kept) and self._is_thick(queries, kept)):
                break
            part = replace(self, shuffled=kept, queries=queries, resampler=Resampler(units, queries, rng))
            # A sample is thinned as the whole was: to clear the noise, or to part related neighbours.
            first = next(iter(self.levels))
            pool = kept[: min(len(kept) >> first, len(self.shuffled) >> self.step)]
            rule = self.levels[self.step].rule
            if not (level := part._first_level(pool, rule) or part._first_level(pool, unrelated(len(units)))):
                break
            estimate = self._conclude(level, self.ceiling).estimate
            found.append(SizedEstimate(len(kept), estimate.dimension, estimate.interval))
        return tuple(reversed(found))

    def find(self, queries: np.ndarray, pool: np.ndarray) -> Neighborhoods:
        n_choices = count_unrelated(self.separation, queries, pool)
        k = int(np.clip(n_choices.min() // 2, MLE_NEIGHBORS, N_OUTER))
        found = find_neighbors(self.flat.points, self.separation, queries, pool, k, self.n_jobs)
        return Neighborhoods(*found, n_choices.mean())

    def _is_thick(self, queries: np.ndarray, pool: np.ndarray) -> bool:
        return len(pool) >= _THINNEST and count_unrelated(self.separation, queries, pool).min() >= _THINNEST

    def _first_level(self, pool: np.ndarray, rule: Separation) -> Level | None:
        while self._is_thick(self.queries, pool):
            level = self._read(self.find(self.queries, pool), rule)
            if np.isfinite(level.estimate.dimension):
                return level
            pool = pool[: len(pool) // 2]
        return None

    def _likelihood(self, neighborhoods: Neighborhoods, k: int) -> Estimate:
        return likelihood(neighborhoods.distances[:, :k], self.resampler, self.unit)

    def _read(self, neighborhoods: Neighborhoods, rule: Separation) -> Level:
        rows = statistics(self.flat.points, self.queries, neighborhoods, rule)
        radius = np.median(neighborhoods.distances[:, MLE_NEIGHBORS - 1])
        share = float(2 * self.rank * (self.flat.noise / radius) ** 2)
        scale = self.unit * float(np.median(neighborhoods.distances))
        estimate = Estimate(np.nan, (np.nan, np.nan), scale)
        if rows[:, 0].mean() >= _ENOUGH_QUERIES:
            estimate = self.resampler.estimate(
                lambda means: blend(Readings.from_means(means), self.rank, share), rows, scale
            )
        return Level(neighborhoods, rule, rows, share, estimate)

    def _conclude(self, level: Level, ceiling: Ceiling | None) -> Answer:
        estimate = level.estimate
        below, above = map(float, margins(level.readings, estimate.dimension, self.rank, level.noise_share))
        low, high = estimate.dimension / below, min(estimate.dimension * above, self.rank)
        by_equations = False
        # The manifold may also obey equations of a higher degree, so a ceiling out of reach says nothing.
        if ceiling and ceiling.dimension <= high:
            count, by_equations = float(ceiling.dimension), True
            low, high = min(low, count / below), count if ceiling.is_sharp else high
            estimate = Estimate(count, (count, count), estimate.scale)
        span = float(np.fmin(low, estimate.interval[0])), float(np.fmax(high, estimate.interval[1]))
        return Answer(estimate, span, by_equations)
