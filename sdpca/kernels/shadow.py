"""The shadow density: in turn, each point that is left becomes a centre and absorbs all within a radius."""

from typing import NamedTuple

import numpy as np

from sdpca.kernels.pairwise import middle, squared_distances, squared_norms
from sdpca.neighbors.compilation import kernel

_BLOCK_SIZE = 256
_MAX_TRIALS = 30
# A search for a number of centres ends once it has this share of them.
_ENOUGH = 0.97


class Shadow(NamedTuple):
    center_rows: np.ndarray
    labels: np.ndarray  # shorter than the rows if the limit on centres was passed


def cast_shadows(rows: np.ndarray, radius: float, max_centers: int) -> Shadow:
    """Each row goes to the first centre within the radius. Stops soon after `max_centers` is passed."""
    origin, capacity = middle(rows), min(len(rows), max_centers + _BLOCK_SIZE)
    centers, norms = np.empty((capacity, rows.shape[1])), np.empty(capacity)
    center_rows, labels = np.empty(capacity, dtype=np.int64), np.full(len(rows), -1)
    n_centers = 0
    for start in range(0, len(rows), _BLOCK_SIZE):
        if n_centers > max_centers:
            return Shadow(center_rows[:n_centers], labels[:start])
        block = rows[start : start + _BLOCK_SIZE] - origin
        left = np.arange(start, start + len(block))
        # Early centres absorb the most, so most rows never meet the later ones.
        first = 0
        while first < n_centers and len(left):
            some = slice(first, min(2 * first + _BLOCK_SIZE // 2, n_centers))
            _absorb(squared_distances(block, centers[some], norms[some]), radius**2, first, left, labels)
            is_left, first = labels[left] < 0, some.stop
            block, left = block[is_left], left[is_left]
        if len(left):
            stop = _promote(squared_distances(block, block), radius**2, n_centers, left, labels, center_rows)
            centers[n_centers:stop] = rows[center_rows[n_centers:stop]] - origin
            norms[n_centers:stop], n_centers = squared_norms(centers[n_centers:stop]), stop
    return Shadow(center_rows[:n_centers], labels)


def shadows_of_size(rows: np.ndarray, n_centers: int, radius: float) -> Shadow:
    """The most centres found, up to `n_centers`, by a search from `radius`. More rows must be distinct."""
    best = Shadow(np.zeros(1, dtype=np.int64), np.zeros(len(rows), dtype=np.int64))
    # Logarithms of radii, each with the logarithm of how many times too many centres it gave.
    wide = (np.log(2 * np.linalg.norm(np.ptp(rows, axis=0)) + 1e-300), -np.log(n_centers))
    narrow: tuple[float, float] | None = None
    trial = min(np.log(radius), wide[0])
    for n_trials in range(1, _MAX_TRIALS + 1):
        shadow = cast_shadows(rows, np.exp(trial), 2 * n_centers)
        excess = np.log(len(shadow.center_rows) / ((1 + _ENOUGH) / 2 * n_centers))
        if len(shadow.center_rows) > n_centers:
            narrow = (trial, excess + np.log(len(rows) / len(shadow.labels)) / 2)
        else:
            wide, best = (trial, excess), max(best, shadow, key=lambda found: len(found.center_rows))
        if len(best.center_rows) >= _ENOUGH * n_centers:
            break
        if narrow is None:
            trial -= 0.5 * n_trials
        else:
            # The count is nearly a power of the radius. Where it is not, the clip still shrinks the bracket.
            trial = narrow[0] + (wide[0] - narrow[0]) * np.clip(narrow[1] / (narrow[1] - wide[1]), 0.15, 0.85)
    return best


@kernel
def _absorb(
    squares: np.ndarray, limit: float, first_center: int, rows: np.ndarray, labels: np.ndarray
) -> None:
    for row in range(len(rows)):
        for center in range(squares.shape[1]):
            if squares[row, center] <= limit:
                labels[rows[row]] = first_center + center
                break


@kernel
def _promote(
    squares: np.ndarray,
    limit: float,
    n_centers: int,
    rows: np.ndarray,
    labels: np.ndarray,
    center_rows: np.ndarray,
) -> int:
    """Make centres among rows that no earlier centre absorbed, and return how many there now are."""
    for row in range(len(rows)):
        if labels[rows[row]] < 0:
            for other in range(row, len(rows)):
                if labels[rows[other]] < 0 and squares[row, other] <= limit:
                    labels[rows[other]] = n_centers
            center_rows[n_centers] = rows[row]
            n_centers += 1
    return n_centers
