"""The shadow density: in turn, each point that is left becomes a centre and absorbs all within a radius."""

from typing import NamedTuple

import numpy as np

from sdpca.kernels.pairwise import middle, squared_distances, squared_norms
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
