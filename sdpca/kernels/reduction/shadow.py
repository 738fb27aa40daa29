"""The shadow density: in turn, each point that is left becomes a centre and absorbs all within a radius.

For a given number of centres, a sample predicts the radius, so that about one pass over the data is enough.
If that gives somewhat too many centres, those that matter least are dropped.
"""

from typing import NamedTuple

import numpy as np

from sdpca.kernels.sums.functions import middle, row_blocks, squared_distances, squared_norms
from sdpca.kernels.validation import SHORTEST
from sdpca.neighbors.compilation import kernel

_BLOCK_SIZE = 256


class Shadow(NamedTuple):
    center_rows: np.ndarray
    labels: np.ndarray  # shorter than the rows if the limit on centres was passed
    parents: np.ndarray  # for each centre, the nearest earlier one. The first has itself
    squared_gaps: np.ndarray  # to those


class _Rows(NamedTuple):
    """For each row, the centre that absorbed it or −1, and the nearest that failed to."""

    labels: np.ndarray
    parents: np.ndarray
    squared_gaps: np.ndarray


def _unseen(n_rows: int) -> _Rows:
    return _Rows(np.full(n_rows, -1), np.zeros(n_rows, dtype=np.int64), np.full(n_rows, np.inf))


def cast_shadows(rows: np.ndarray, radius: float, max_centers: int) -> Shadow:
    """Each row goes to the first centre within the radius. Stops soon after `max_centers` is passed."""
    origin, capacity = middle(rows), min(len(rows), max_centers + _BLOCK_SIZE)
    centers, norms = np.empty((capacity, rows.shape[1])), np.empty(capacity)
    center_rows, state = np.empty(capacity, dtype=np.int64), _unseen(len(rows))
    labels, n_centers = state.labels, 0
    for start in range(0, len(rows), _BLOCK_SIZE):
        if n_centers > max_centers:
            labels = labels[:start]
            break
        block = rows[start : start + _BLOCK_SIZE] - origin
        left = np.arange(start, start + len(block))
        # Early centres absorb the most, so most rows never meet the later ones.
        first = 0
        while first < n_centers and len(left):
            some = slice(first, min(2 * first + _BLOCK_SIZE // 2, n_centers))
            squares = squared_distances(block, centers[some], norms[some])
            _absorb(squares, radius**2, first, left, state)
            is_left, first = labels[left] < 0, some.stop
            block, left = block[is_left], left[is_left]
        if len(left):
            squares = squared_distances(block, block)
            stop = _promote(squares, radius**2, n_centers, left, state, center_rows)
            centers[n_centers:stop] = rows[center_rows[n_centers:stop]] - origin
            norms[n_centers:stop], n_centers = squared_norms(centers[n_centers:stop]), stop
    chosen = center_rows[:n_centers]
    return Shadow(chosen, labels, state.parents[chosen], state.squared_gaps[chosen])


def centers_among(squares: np.ndarray, limit: float) -> np.ndarray:
    """The rows that become centres, from all the squared distances and the squared radius."""
    rows, center_rows = np.arange(len(squares)), np.empty(len(squares), dtype=np.int64)
    return center_rows[: _promote(squares, limit, 0, rows, _unseen(len(rows)), center_rows)]


@kernel
def _absorb(squares: np.ndarray, limit: float, first_center: int, rows: np.ndarray, state: _Rows) -> None:
    labels, parents, gaps = state
    for position in range(len(rows)):
        row = rows[position]
        # Most centres are no nearer than the nearest so far, and cost one comparison.
        gap = gaps[row]
        for center in range(squares.shape[1]):
            if squares[position, center] < gap:
                gap = squares[position, center]
                if gap <= limit:
                    labels[row] = first_center + center
                    break
                parents[row], gaps[row] = first_center + center, gap


@kernel
def _promote(
    squares: np.ndarray, limit: float, n_centers: int, rows: np.ndarray, state: _Rows, center_rows: np.ndarray
) -> int:
    """Make centres among rows that no earlier centre absorbed, and return how many there now are."""
    labels, parents, gaps = state
    for position in range(len(rows)):
        if labels[rows[position]] < 0:
            for other in range(position, len(rows)):
                row, square = rows[other], squares[position, other]
                if square < gaps[row] and labels[row] < 0:
                    if square <= limit:
                        labels[row] = n_centers
                    else:
                        parents[row], gaps[row] = n_centers, square
            center_rows[n_centers] = rows[position]
            n_centers += 1
    return n_centers


_MAX_TRIALS = 60
# In multiples of the centres asked for: what a corrected radius aims at, and the most that are thinned.
_AIM, _MOST = 1.2, 2.0
_SAMPLED_SHARE, _SAMPLE_SIZES = 0.1, (256, 2048)


def shadows_of_size(rows: np.ndarray, n_centers: int) -> tuple[np.ndarray, np.ndarray]:
    """The centres and each row's label. More than `n_centers` rows must be distinct."""
    most = int(_MOST * n_centers)
    # Logarithms of radii, each with the logarithm of how many times too many centres it gave.
    wide: tuple[float, float] | None = None
    narrow: tuple[float, float] | None = None
    trial, step = np.log(_likely_radius(rows, n_centers)), 0.02
    for _ in range(_MAX_TRIALS):
        shadow = cast_shadows(rows, np.exp(trial), most)
        n_found, share_seen = len(shadow.center_rows), len(shadow.labels) / len(rows)
        if n_centers <= n_found <= most:
            return _thinned(rows, shadow, n_centers)
        excess = np.log(n_found / (_AIM * n_centers)) - np.log(share_seen) / 2
        wide, narrow = ((trial, excess), narrow) if n_found < n_centers else (wide, (trial, excess))
        if wide is None or narrow is None:
            # Growing steps cross the gap between an outlier and the rest, or a cluster and its inside.
            step = max(2 * step, abs(excess) / np.sqrt(2 * rows.shape[1]))
            trial = np.clip(trial + np.sign(excess) * step, 2 * np.log(SHORTEST), -2 * np.log(SHORTEST))
        elif wide[0] - narrow[0] > 1e-3:
            # The count is nearly a power of the radius. Where it is not, the clip still shrinks the bracket.
            trial = narrow[0] + (wide[0] - narrow[0]) * np.clip(narrow[1] / (narrow[1] - wide[1]), 0.15, 0.85)
        else:
            break
    # Equal distances, as on a grid, make the count jump past the range.
    return _thinned(rows, cast_shadows(rows, np.exp(narrow[0]) if narrow else 0.0, len(rows)), n_centers)


def _likely_radius(rows: np.ndarray, n_centers: int) -> float:
    """The radius at which a sample's centres extrapolate to `n_centers`."""
    size = min(len(rows), int(np.clip(_SAMPLED_SHARE * len(rows), *_SAMPLE_SIZES)))
    sample = rows[np.random.default_rng(0).choice(len(rows), size, replace=False)]
    sample -= middle(sample)
    squares = squared_distances(sample, sample)
    # The distances to the nearest neighbours, where the answer usually is, and then those of a few rows.
    apart = np.where(squares > 0, squares, np.inf)
    limits = np.unique(np.r_[apart.min(axis=1), apart[:8].ravel()])
    limits = limits[np.isfinite(limits)]
    if not len(limits):
        return 1.0
    low, high = 0, len(limits) - 1
    while low < high:
        trial = (low + high) // 2
        is_narrow = _extrapolated(centers_among(squares, limits[trial]), size, len(rows)) > n_centers
        low, high = (trial + 1, high) if is_narrow else (low, trial)
    return float(np.sqrt(limits[low]))


def _extrapolated(center_rows: np.ndarray, n_sampled: int, n_rows: int) -> float:
    """The count for all the rows, between two laws for how it grows with their number t.

    If every centre absorbs the same share p of the rows, it is log(1 + pt) / p. Uneven data keeps up a power
    of t for longer.
    """
    count, growth = len(center_rows), n_rows / n_sampled
    power = np.log(count / np.count_nonzero(center_rows < n_sampled / 3)) / np.log(3)
    products = np.geomspace(1e6, 1e-6, 200)
    product = np.interp(count / n_sampled, np.log1p(products) / products, products)
    return float(count * np.sqrt(growth**power * np.log1p(product * growth) / np.log1p(product)))


def _thinned(rows: np.ndarray, shadow: Shadow, n_centers: int) -> tuple[np.ndarray, np.ndarray]:
    """Drop the centres whose rows have least far to go, and send those rows to the nearest that are left."""
    costs = np.bincount(shadow.labels) * shadow.squared_gaps
    # Ties in the order of the rows would empty one end of a grid.
    order = np.lexsort((np.random.default_rng(0).random(len(costs)), costs))
    is_kept = _survivors(order, shadow.parents, n_centers)
    centers, labels = rows[shadow.center_rows[is_kept]], (np.cumsum(is_kept) - 1)[shadow.labels]
    orphans, origin = np.flatnonzero(~is_kept[shadow.labels]), middle(centers)
    centred = centers - origin
    norms = squared_norms(centred)
    for some in row_blocks(len(orphans), len(centers)):
        labels[orphans[some]] = squared_distances(rows[orphans[some]] - origin, centred, norms).argmin(axis=1)
    return centers, labels


def _survivors(order: np.ndarray, parents: np.ndarray, n_centers: int) -> np.ndarray:
    """Drop centres in order. While it can be, each one's parent is kept, so that no hole opens."""
    is_kept, is_needed = [True] * len(order), [False] * len(order)
    n_left, parent_of = len(order), parents.tolist()
    for center in order[:-1].tolist():
        if n_left > n_centers and is_kept[parent_of[center]] and not is_needed[center]:
            is_kept[center], is_needed[parent_of[center]], n_left = False, True, n_left - 1
    kept = np.array(is_kept)
    kept[order[kept[order]][: max(n_left - n_centers, 0)]] = False
    return kept
