"""The nearest points of each query, without those too closely related to it to be its neighbours."""

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.validation import as_matrix, number_groups

# Two points have forgotten each other when they are this share of the usual squared distance apart.
_FORGOTTEN = 0.9
# An automatic window spans at most this share of the points to either side.
_WIDEST_WINDOW = 0.05
_N_PAIRS = 5000
# Most pairs that a window ties together then fall within one block.
_WINDOWS_IN_A_BLOCK = 4
_FEWEST_BLOCKS = 5


@dataclass(frozen=True, eq=False)
class Separation:
    """Two points are related if they share a group and, given a window, are also that close in time."""

    groups: np.ndarray
    times: np.ndarray | None = None
    window: float | None = None

    def related(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For arrays of indices that broadcast together. A point is related to itself."""
        same_group = self.groups[first] == self.groups[second]
        if self.times is None:
            return same_group
        return same_group & (np.abs(self.times[first] - self.times[second]) <= self.window)

    def units(self) -> tuple[str, np.ndarray]:
        """What to call the independent units, and the unit of each point."""
        n_groups = len(np.unique(self.groups))
        if n_groups == len(self.groups):
            return "points", self.groups
        if self.times is None or self.window is None or n_groups >= _FEWEST_BLOCKS:
            return "groups", self.groups
        length = min(_WINDOWS_IN_A_BLOCK * self.window, np.ptp(self.times) / _FEWEST_BLOCKS)
        blocks = (self.times - self.times.min()) // length if length > 0 else self.times
        return "time blocks", np.unique(np.c_[self.groups, blocks], axis=0, return_inverse=True)[1].ravel()


def unrelated(n_points: int) -> Separation:
    return Separation(np.arange(n_points))


def separate(
    points: np.ndarray,
    rows: np.ndarray,
    n_rows: int,
    groups: ArrayLike | None,
    times: ArrayLike | None,
    window: float | None,
) -> Separation:
    """The rule for `points`, which are the given `rows` of the caller's data."""
    numbers = number_groups(groups, n_rows, None, None)[0][rows]
    if window is not None and not (isinstance(window, Real) and 0 <= float(window) < np.inf):
        raise ValueError(f"time_window must be a finite number that is not negative, not {window!r}.")
    if times is None:
        if window is not None:
            raise ValueError("time_window needs times.")
        return Separation(numbers)
    if np.shape(times) != (n_rows,):
        raise ValueError(f"times must have one number for each of the {n_rows} rows, not {np.shape(times)}.")
    clock = as_matrix(np.reshape(times, (-1, 1)), "times")[rows, 0]
    if groups is not None:
        return Separation(numbers) if window is None else Separation(numbers, clock, float(window))
    return Separation(np.zeros_like(rows), clock, _memory(points, clock) if window is None else float(window))


def _memory(points: np.ndarray, times: np.ndarray) -> float:
    """The time that the points take to drift about as far apart as any two: a Theiler window."""
    order = np.argsort(times, kind="stable")
    usual = 2 * points.var(axis=0).sum()
    widest, lag = max(1, int(_WIDEST_WINDOW * len(points))), 1
    while True:
        starts = np.arange(0, len(points) - lag, 1 + len(points) // _N_PAIRS)
        early, late = order[starts], order[starts + lag]
        drift = np.mean(np.sum((points[late] - points[early]) ** 2, axis=1))
        if drift >= _FORGOTTEN * usual or lag == widest:
            return float(np.median(times[late] - times[early]))
        lag = min(widest, lag + 1 + lag // 4)


_MOST_CANDIDATES = 2**22


class Neighborhoods(NamedTuple):
    distances: np.ndarray
    neighbors: np.ndarray
    n_choices: float  # the points that a query could choose from, on average


def count_unrelated(separation: Separation, queries: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """How many of the pool each query may have as neighbours."""
    groups, times, window = separation.groups, separation.times, separation.window
    if times is None or window is None:
        return len(pool) - np.bincount(groups[pool], minlength=groups.max() + 1)[groups[queries]]
    step = 1 + _MOST_CANDIDATES // len(pool)
    parts = np.split(queries, range(step, len(queries), step))
    return np.concatenate([np.sum(~separation.related(part[:, None], pool), axis=1) for part in parts])


def find_neighbors(
    points: np.ndarray,
    separation: Separation,
    queries: np.ndarray,
    pool: np.ndarray,
    k: int,
    n_jobs: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Distances and indices into `points`, of shape (n_queries, k). Each query must have k to choose from."""
    index = NeighborIndex(points[pool], n_jobs=n_jobs)
    if np.bincount(separation.groups).max() == 1:
        # Only the query itself is left out, and numbering a group for each point would cost more.
        distances, found = index.nearest(k + 1, points[queries])
        others = np.argsort(pool[found] == queries[:, None], axis=1, kind="stable")[:, :k]
        return np.take_along_axis(distances, others, axis=1), pool[np.take_along_axis(found, others, axis=1)]
    if separation.times is None:
        groups = separation.groups
        distances, found = index.nearest(k, points[queries], groups[pool], groups[queries])
        return distances, pool[found]

    # A window is no partition into groups, so ask for more than k, and again where that was not enough.
    distances, neighbors = np.empty((len(queries), k)), np.empty((len(queries), k), dtype=np.int64)
    waiting, n_candidates = np.arange(len(queries)), k
    while len(waiting):
        n_candidates = min(4 * n_candidates, len(pool))
        unfinished = []
        for part in np.array_split(waiting, 1 + len(waiting) * n_candidates // _MOST_CANDIDATES):
            lengths, found = index.nearest(n_candidates, points[queries[part]])
            related = separation.related(queries[part, None], pool[found])
            first = np.argsort(related, axis=1, kind="stable")[:, :k]
            distances[part] = np.take_along_axis(lengths, first, axis=1)
            neighbors[part] = pool[np.take_along_axis(found, first, axis=1)]
            unfinished.append(part[np.sum(~related, axis=1) < k])
        waiting = np.concatenate(unfinished) if n_candidates < len(pool) else waiting[:0]
    return distances, neighbors
