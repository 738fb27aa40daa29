"""How well an embedding keeps the neighbourhoods of the points that it was made from."""

from dataclasses import dataclass

import numpy as np

from sdpca.kernels.pairwise import middle, row_blocks, spaced_rows, squared_distances, squared_norms

N_NEIGHBORS = 10
# Each scored point is ranked against all the others, so the time grows with this number times the points.
MAX_SCORED = 1000


@dataclass(frozen=True)
class Quality:
    """Means over `n_scored` points, and so estimates if that is not all of them. None where undefined.

    Attributes
    ----------
    trustworthiness : float
        1 if each point's neighbours in the embedding are also its neighbours in the input, and about 0.5 by
        chance (Venna and Kaski).
    continuity : float
        The same, with the input and the embedding exchanged.
    local_distance_error : float
        The error in the distances to the input's neighbours, relative to them, at the embedding's best scale.
        It runs from 0 to 1.
    """

    n_neighbors: int
    n_scored: int
    trustworthiness: float | None
    continuity: float | None
    local_distance_error: float | None


def measure_quality(points: np.ndarray, embedding: np.ndarray, max_scored: int = MAX_SCORED) -> Quality:
    """By Euclidean distance. Equal distances rank by row number, so collapsing points earns nothing."""
    n_points = len(points)
    k = min(N_NEIGHBORS, (n_points - 1) // 2)
    if k < 1:
        return Quality(0, 0, None, None, None)
    scored, before, after = spaced_rows(n_points, max_scored), _Ruler(points), _Ruler(embedding)
    intruding = extruding = 0
    squares = []
    for block in row_blocks(len(scored), n_points):
        for true, shown in zip(before.squares(scored[block]), after.squares(scored[block]), strict=True):
            neighbors = _nearest(true, k)
            intruding += _excess_rank(true, _nearest(shown, k))
            extruding += _excess_rank(shown, neighbors)
            squares.append((true[neighbors], shown[neighbors]))
    worst = len(scored) * k * (2 * n_points - 3 * k - 1) / 2
    lengths, embedded = np.sqrt(np.concatenate(squares, axis=1))
    return Quality(k, len(scored), 1 - intruding / worst, 1 - extruding / worst, _misfit(lengths, embedded))


class _Ruler:
    """Squared distances in a unit that keeps them in range. No measure depends on the unit."""

    def __init__(self, points: np.ndarray) -> None:
        # A power of two, so that equal distances stay equal.
        points = np.ldexp(points, -np.frexp(np.abs(points).max())[1], dtype=np.float64)
        self._points = np.ascontiguousarray(points - middle(points))
        self._norms = squared_norms(self._points)

    def squares(self, rows: np.ndarray) -> np.ndarray:
        squares = squared_distances(self._points[rows], self._points, self._norms)
        squares[np.arange(len(rows)), rows] = np.inf
        return squares


def _nearest(squares: np.ndarray, k: int) -> np.ndarray:
    near = np.flatnonzero(squares <= np.partition(squares, k - 1)[k - 1])
    return near[np.argsort(squares[near], kind="stable")[:k]]


def _excess_rank(squares: np.ndarray, chosen: np.ndarray) -> int:
    """By how many places the chosen points rank beyond the nearest as many."""
    ranks = [
        np.count_nonzero(squares[: row + 1] <= squares[row]) + np.count_nonzero(squares[row:] < squares[row])
        for row in chosen
    ]
    return sum(max(int(rank) - len(chosen), 0) for rank in ranks)


def _misfit(lengths: np.ndarray, embedded: np.ndarray) -> float | None:
    if not lengths.any():
        return None
    scale = lengths @ embedded / (embedded @ embedded) if embedded.any() else 0.0
    return float(np.linalg.norm(scale * embedded - lengths) / np.linalg.norm(lengths))
