"""Local repair of stretched edges, so that a few of them do not shrink the whole lower bound."""

import numpy as np
from numba import njit

from sdpca_solvers.problem import Problem
from sdpca_solvers.run import Run
from sdpca_solvers.solution import relative_gap

_VISITS_AN_EDGE = 40
_MOST_SWEEPS = 1000


def offer_repaired(run: Run, coordinates: np.ndarray, upper: float) -> None:
    """Offer a repaired copy, if stretched edges are all that keep ``upper`` from being near enough."""
    room = run.tol - relative_gap(np.trace(run.problem.gram(coordinates)), upper)
    if room > 0 and not run.looks_decided():
        run.offer_coordinates(repaired(run.problem, coordinates, allowance=min(room, run.tol) / 2))


def repaired(problem: Problem, coordinates: np.ndarray, allowance: float) -> np.ndarray:
    """A copy whose edges are moved towards fitting once their squares are divided by ``1 + allowance``."""
    coordinates = coordinates.copy()
    floors = np.zeros(problem.n_edges) if problem.min_lengths is None else problem.min_lengths**2
    _project(problem.edges, floors, problem.sq_lengths, problem.mass, 1 + allowance, coordinates)
    return coordinates


@njit(cache=True, nogil=True)
def _project(
    edges: np.ndarray,
    floors: np.ndarray,
    sq_lengths: np.ndarray,
    mass: np.ndarray,
    limit: float,
    coordinates: np.ndarray,
) -> None:
    """Sweep over the edges at nodes that have moved. The last few can take hundreds of cheap sweeps."""
    starts, incident = _incidence(edges, len(mass))
    is_due = np.ones(len(edges), dtype=np.bool_)
    due = np.arange(len(edges))
    moved_in = np.full(len(mass), -1)
    moved = np.empty(len(mass), dtype=np.int64)
    n_due, n_visits = len(edges), 0
    for sweep in range(_MOST_SWEEPS):
        n_moved = 0
        for edge in due[:n_due]:
            is_due[edge] = False
            if _fit(edges[edge, 0], edges[edge, 1], floors[edge], sq_lengths[edge], mass, limit, coordinates):
                for end in range(2):
                    node = edges[edge, end]
                    if moved_in[node] != sweep:
                        moved_in[node], moved[n_moved] = sweep, node
                        n_moved += 1
        n_visits += n_due
        if n_moved == 0 or n_visits >= _VISITS_AN_EDGE * len(edges):
            return
        n_due = 0
        for node in moved[:n_moved]:
            for edge in incident[starts[node] : starts[node + 1]]:
                if not is_due[edge]:
                    is_due[edge], due[n_due] = True, edge
                    n_due += 1


@njit(cache=True, nogil=True, inline="always")
def _fit(
    i: int, j: int, floor: float, sq_length: float, mass: np.ndarray, limit: float, coordinates: np.ndarray
) -> bool:
    """Move the ends of one edge if it is out of bounds. Returns whether it was."""
    sq_embedded = 0.0
    for axis in range(coordinates.shape[1]):
        sq_embedded += (coordinates[i, axis] - coordinates[j, axis]) ** 2
    is_long = sq_embedded > limit * sq_length
    is_out = is_long or 0 < sq_embedded < limit * floor
    if is_out:
        # Going on past the limit leaves room for what the edge's neighbours do next.
        goal = sq_length if is_long else limit**2 * floor
        pull = (1 - np.sqrt(goal / sq_embedded)) / (mass[i] + mass[j])
        for axis in range(coordinates.shape[1]):
            move = pull * (coordinates[i, axis] - coordinates[j, axis])
            coordinates[i, axis] -= mass[j] * move
            coordinates[j, axis] += mass[i] * move
    return is_out


@njit(cache=True, nogil=True)
def _incidence(edges: np.ndarray, n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node's edges, as compressed rows."""
    starts = np.zeros(n_nodes + 2, dtype=np.int64)
    for edge in range(len(edges)):
        for end in range(2):
            starts[edges[edge, end] + 2] += 1
    for node in range(n_nodes):
        starts[node + 2] += starts[node + 1]
    incident = np.empty(2 * len(edges), dtype=np.int64)
    for edge in range(len(edges)):
        for end in range(2):
            incident[starts[edges[edge, end] + 1]] = edge
            starts[edges[edge, end] + 1] += 1
    return starts, incident
