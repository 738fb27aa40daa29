"""Projecting one edge after another onto its interval: on plain arrays, and for a `Problem`.

Tension runs outwards along chains of taut edges. Pulling both ends of a stretched edge together only passes
the stretch to and fro along its chain. Moving the outer end, in order of distance from the centre, carries it
to the chain's end in one sweep, and loses little more than the multipliers say that it must.
"""

from typing import NamedTuple

import numpy as np

from sdpca_solvers.compiling import njit
from sdpca_solvers.linalg.laplacian import FAST_SUMS, incidence_of
from sdpca_solvers.model.problem import Problem

# A share of the allowance.
OUTWARD_OVERSHOOT = 0.4
_MOST_SWEEPS = 300
_TRIES_A_VISIT = 3


class Arcs(NamedTuple):
    """Each edge from both its ends. Node ``i`` has the entries from ``starts[i]`` to ``starts[i + 1]``."""

    starts: np.ndarray
    neighbors: np.ndarray
    most: np.ndarray
    least: np.ndarray  # empty if edges may shrink freely


def outward_radii(coordinates: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """How far out each node is, of centred coordinates whose columns have these inner products."""
    variances, axes = np.linalg.eigh(gram)
    # The long axes carry most of the tension, so they count for more.
    return np.linalg.norm(coordinates @ (axes * np.abs(variances / (variances[-1] or 1)) ** 0.25), axis=1)


@njit(cache=True, nogil=True, fastmath=FAST_SUMS, error_model="numpy")
def project_edges(
    arcs: Arcs,
    radii: np.ndarray,
    order: np.ndarray,
    allowance: float,
    overshoot: float,
    max_visits: int,
    is_awake: np.ndarray,
    coordinates: np.ndarray,
) -> bool:
    """Move nodes until each squared length, divided by ``1 + allowance``, is in its interval. True if it is.

    Nodes that are awake are visited in ``order``, and wake those that they disturb. The end with the larger
    of the ``radii`` gives way. An edge goes on inside by the share ``overshoot`` of the allowance, which
    leaves room for what its neighbours do next.
    """
    starts, neighbors, most, least = arcs
    rank, n_visits = coordinates.shape[1], 0
    for _ in range(_MOST_SWEEPS):
        n_before = n_visits
        for i in order:
            for _ in range(_TRIES_A_VISIT):
                if not is_awake[i]:
                    break
                is_awake[i] = False
                n_visits += 1
                for arc in range(starts[i], starts[i + 1]):
                    j, sq_embedded = neighbors[arc], 0.0
                    for axis in range(rank):
                        sq_embedded += (coordinates[i, axis] - coordinates[j, axis]) ** 2
                    if sq_embedded > (1 + allowance) * np.float64(most[arc]) ** 2:
                        goal = most[arc] * np.sqrt(1 + (1 - overshoot) * allowance)
                    elif len(least) and 0 < sq_embedded < (1 + allowance) * np.float64(least[arc]) ** 2:
                        goal = least[arc] * np.sqrt(1 + (1 + overshoot) * allowance)
                    else:
                        continue
                    is_awake[j] = True
                    if radii[i] < radii[j]:
                        continue
                    is_awake[i] = True
                    embedded = np.sqrt(sq_embedded)
                    # An edge that runs across has no outer end, and both of its ends move.
                    share = (1 + min((radii[i] - radii[j]) / embedded, 1.0)) / 2
                    pull = 1 - goal / embedded
                    for axis in range(rank):
                        move = pull * (coordinates[i, axis] - coordinates[j, axis])
                        coordinates[i, axis] -= share * move
                        coordinates[j, axis] += (1 - share) * move
        if n_visits == n_before:
            return True
        if n_visits > max_visits:
            break
    return False


_VISITS_A_NODE = 40
# A share of the allowance. Moving both ends of an edge converges slowly with less.
_EVEN_OVERSHOOT = 1.0


def restore_feasibility(
    problem: Problem,
    coordinates: np.ndarray,
    allowance: float,
    *,
    outwards: bool = True,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """A copy whose edges fit once their squares are divided by ``1 + allowance``, if that takes little work.

    ``outwards`` suits coordinates near an optimum, whose tension runs outwards. In a band it also runs back,
    so there both ends of an edge move alike. Soft edges may stay too short, and too long as well if they give
    way under the ``weights``.
    """
    coordinates = np.ascontiguousarray(problem.centred(coordinates))
    radii, overshoot = np.zeros(problem.n_nodes), _EVEN_OVERSHOOT
    if outwards and not problem.term.has_floor:
        radii, overshoot = outward_radii(coordinates, problem.gram(coordinates)), OUTWARD_OVERSHOOT
    order, is_awake = np.argsort(radii, kind="stable"), np.ones(problem.n_nodes, dtype=np.bool_)
    max_visits = _VISITS_A_NODE * problem.n_nodes
    project_edges(
        _arcs_of(problem, weights), radii, order, allowance, overshoot, max_visits, is_awake, coordinates
    )
    return coordinates


def _arcs_of(problem: Problem, weights: np.ndarray | None) -> Arcs:
    (starts, edges, neighbors), term = incidence_of(problem), problem.term
    most = term.most
    if term.is_soft and weights is not None:
        most = np.where(term.gives_way(np.maximum(weights, 0.0)), np.inf, most)
    return Arcs(starts, neighbors, most[edges], term.hard_least[edges] if term.has_floor else np.empty(0))
