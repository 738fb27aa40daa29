"""Settling nodes one at a time, to find which edges a local change has made taut or slack.

An edge pulls with its `smoothed_weight`. A sweep moves each node by one
Newton step on those pulls, and then makes them the weights. Nothing has to stay inside a boundary, so a slack
edge can take up a whole load in a few sweeps. Nodes whose surroundings have stopped changing are passed over.
"""

from typing import NamedTuple

import numpy as np

from sdpca_solvers.compiling import njit
from sdpca_solvers.linalg.laplacian import FAST_SUMS, Incidence
from sdpca_solvers.model.edge_term import smoothed_weight

_MOST_SWEEPS = 200
# Squared, and as a share of the node's edges. A step this short need not be checked.
_SAFE_STEP = 3e-4
_BACKTRACKS = 6
_SLACK_SLOPE = 1e-3


class SmoothedSprings(NamedTuple):
    """One entry an edge."""

    sq_lengths: np.ndarray
    weights: np.ndarray
    stiffnesses: np.ndarray
    barriers: np.ndarray


class Schedule(NamedTuple):
    visits_a_node: float
    accuracy: float  # A change in a squared stretch below this wakes no node.
    n_held_sweeps: int  # The first sweeps move only nodes, lest their first disorder get into the weights.


def settle(
    incidence: Incidence,
    springs: SmoothedSprings,
    forces: np.ndarray,
    mass: np.ndarray,
    schedule: Schedule,
    is_awake: np.ndarray,
    is_confined: bool,
    coordinates: np.ndarray,
) -> None:
    """Update the coordinates and the weights, under the outer ``forces``.

    With ``is_confined``, only the nodes that are awake move, and no weight changes.
    """
    # A tuple's length is known to the compiler, which makes the commonest rank a third faster.
    known_axes = (0, 1) if coordinates.shape[1] == 2 else ()
    _sweep(incidence, springs, forces, mass, schedule, is_awake, is_confined, coordinates, known_axes)


@njit(cache=True, nogil=True, fastmath=FAST_SUMS, error_model="numpy")
def _sweep(
    incidence: Incidence,
    springs: SmoothedSprings,
    forces: np.ndarray,
    mass: np.ndarray,
    schedule: Schedule,
    is_awake: np.ndarray,
    is_confined: bool,
    coordinates: np.ndarray,
    known_axes: tuple[int, ...],
) -> None:
    starts, edges, neighbors = incidence
    sq_lengths, weights, stiffnesses, barriers = springs
    n_nodes, rank = len(coordinates), len(known_axes) or coordinates.shape[1]
    block, pull, step, offset = np.empty((rank, rank)), np.empty(rank), np.empty(rank), np.empty(rank)
    wakes, unrest = np.zeros(n_nodes, dtype=np.bool_), np.zeros(n_nodes)
    n_visits = 0
    for sweep in range(_MOST_SWEEPS):
        n_before = n_visits
        for i in range(n_nodes):
            if not is_awake[i]:
                continue
            n_visits += 1
            unrest[i] = 0.0
            first, last = starts[i], starts[i + 1]
            for a in range(rank):
                pull[a] = forces[i, a]
                for b in range(a + 1):
                    block[a, b] = 0.0
            tension, sq_reach = mass[i], 0.0
            for entry in range(first, last):
                edge, j = edges[entry], neighbors[entry]
                excess = -sq_lengths[edge]
                for a in range(rank):
                    offset[a] = coordinates[i, a] - coordinates[j, a]
                    excess += offset[a] ** 2
                weight, slope = smoothed_weight(weights[edge], stiffnesses[edge], barriers[edge], excess)
                tension += weight
                sq_reach += sq_lengths[edge]
                for a in range(rank):
                    pull[a] -= weight * offset[a]
                # At a high rank, the blocks of the many slack edges would be most of the work.
                for a in range(rank if rank <= 3 or slope > _SLACK_SLOPE * stiffnesses[edge] else 0):
                    for b in range(a + 1):
                        block[a, b] += 2 * slope * offset[a] * offset[b]
            sq_reach /= last - first
            gain = _solve_block(block, tension, pull, step)
            sq_step = 0.0
            for a in range(rank):
                sq_step += step[a] ** 2

            # The step may run into an edge that was slack.
            length = 1.0
            for _ in range(_BACKTRACKS if sq_step > _SAFE_STEP * sq_reach else 0):
                gain_at_end = 0.0
                for a in range(rank):
                    gain_at_end += forces[i, a] * step[a]
                for entry in range(first, last):
                    edge, j = edges[entry], neighbors[entry]
                    excess, along = -sq_lengths[edge], 0.0
                    for a in range(rank):
                        moved = coordinates[i, a] + length * step[a] - coordinates[j, a]
                        excess += moved**2
                        along += moved * step[a]
                    gain_at_end -= (
                        along * smoothed_weight(weights[edge], stiffnesses[edge], barriers[edge], excess)[0]
                    )
                if gain_at_end >= -0.9 * gain:
                    break
                length *= max(gain / (gain - gain_at_end), 0.25)
            for a in range(rank):
                coordinates[i, a] += length * step[a]
            wakes[i] = length**2 * sq_step > (5 * schedule.accuracy) ** 2 * sq_reach

        for i in range(0 if is_confined else n_nodes):
            if not is_awake[i]:
                continue
            for entry in range(starts[i], starts[i + 1]):
                edge, j = edges[entry], neighbors[entry]
                if j < i and is_awake[j]:
                    continue
                excess, stiffness = -sq_lengths[edge], stiffnesses[edge]
                for a in range(rank):
                    excess += (coordinates[i, a] - coordinates[j, a]) ** 2
                weight = smoothed_weight(weights[edge], stiffness, barriers[edge], excess)[0]
                change = abs(weight - weights[edge]) / (stiffness * sq_lengths[edge] * schedule.accuracy)
                unrest[j] += change
                wakes[i] |= change > 1
                wakes[j] |= change > 1 or unrest[j] > 2
                if sweep >= schedule.n_held_sweeps:
                    weights[edge] = weight
        if n_visits == n_before or n_visits >= schedule.visits_a_node * n_nodes:
            break
        if not is_confined:
            for i in range(n_nodes):
                is_awake[i], wakes[i] = wakes[i], False


@njit(inline="always")
def _solve_block(block: np.ndarray, shift: float, right_side: np.ndarray, out: np.ndarray) -> float:
    """Solve with ``block + shift·I``, whose lower triangle is overwritten. Returns ``right_side·out``."""
    rank, product = len(out), 0.0
    for a in range(rank):
        for b in range(a + 1):
            entry = block[a, b]
            for c in range(b):
                entry -= block[a, c] * block[b, c]
            block[a, b] = 1 / np.sqrt(max(entry, 0.0) + shift) if a == b else entry * block[b, b]
        entry = right_side[a]
        for c in range(a):
            entry -= block[a, c] * out[c]
        out[a] = entry * block[a, a]
        product += out[a] ** 2
    for a in range(rank - 1, -1, -1):
        entry = out[a]
        for c in range(a + 1, rank):
            entry -= block[c, a] * out[c]
        out[a] = entry * block[a, a]
    return product
