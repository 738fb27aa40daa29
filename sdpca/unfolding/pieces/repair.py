"""Making a glued embedding feasible: stretched edges are mended where they are, and the rest is shrinking.

`sdpca_solvers.repair` needs a whole `Problem` in memory, and sweeps all of it a fixed number of times.
"""

import numpy as np
from numba import njit

from sdpca.graph.bridging import label_components
from sdpca.neighbors.compilation import inline
from sdpca.unfolding.pieces.cloud import Cloud

# Sweeps over the edges that are nearly taut, and how often those are picked anew.
_SWEEPS, _SWEEPS_A_PICK = 240, 12
_NEARLY_TAUT = 0.98
_FIRST_ALLOWANCE = 2e-3
_ALLOWANCE_GROWTH = 1.25
# Work at each allowance, in visits for each node. A lone seam can use all of it.
_VISITS = 1
_LEAST_VISITS = 100_000
# Shorter edges, as a share of the largest coordinate, are lost to rounding. Their ends share a place.
_NEGLIGIBLE = 1e-9
# Covers the rounding of the lengths to single precision, and of the later turn to principal axes.
_MARGIN = 1e-6


def make_feasible(cloud: Cloud, places: np.ndarray) -> float:
    """Move the places until no edge is too long. Returns the share of their spread that this costs."""
    before = _centre(cloud, places)
    starts, neighbors = cloud.adjacency
    lengths = np.empty(len(neighbors), dtype=np.float32)
    negligible = [np.empty((0, 2), dtype=np.int64)]
    resolution = _NEGLIGIBLE * np.abs(places).max()
    for arcs in cloud.adjacency.all_arcs():
        first, measured = starts[arcs[0, 0]] if len(arcs) else 0, cloud.lengths(arcs)
        lengths[first : first + len(arcs)] = np.minimum(measured, 1e30)
        negligible.append(arcs[measured <= resolution])
    owners = _owners(cloud.n_nodes, np.concatenate(negligible))
    # Nodes that share a place are on a ring, so that each can wake the others.
    order = np.argsort(owners, kind="stable")
    is_last = np.diff(owners[order], append=-1) != 0
    ring = np.empty_like(owners)
    ring[order] = np.where(is_last, owners[order], np.roll(order, -1))

    _relax(starts, neighbors, lengths, owners, 1 + _FIRST_ALLOWANCE, places)
    allowance, budget = _FIRST_ALLOWANCE, max(_VISITS * cloud.n_nodes, _LEAST_VISITS)
    is_awake = np.ones(cloud.n_nodes, dtype=np.bool_)
    while not _mend(starts, neighbors, lengths, owners, ring, 1 + allowance, budget, is_awake, places):
        allowance *= _ALLOWANCE_GROWTH
    places[:] = places[owners]
    after = _centre(cloud, places)
    stretch = _largest_stretch(cloud, places, lengths)
    factor = 1 / (stretch * (1 + _MARGIN)) if stretch else 0.0
    places *= factor
    return 1 - factor * after / before if before else 0.0


def _centre(cloud: Cloud, places: np.ndarray) -> float:
    """Centre the places, and return their norm."""
    places -= np.einsum("n,na->a", cloud.mass, places) / cloud.mass.sum()
    return float(np.sqrt(np.einsum("n,na,na->", cloud.mass, places, places)))


def _owners(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """For each node, the first of those that the edges join it to."""
    if len(edges) == 0:
        return np.arange(n_nodes, dtype=np.int32)
    groups = label_components(n_nodes, edges)[1]
    return np.unique(groups, return_index=True)[1][groups].astype(np.int32)


def _largest_stretch(cloud: Cloud, places: np.ndarray, lengths: np.ndarray) -> float:
    largest, first = 0.0, 0
    for arcs in cloud.adjacency.all_arcs():
        offsets = places[arcs[:, 0]] - places[arcs[:, 1]]
        embedded = np.sqrt(np.einsum("ea,ea->e", offsets, offsets))
        allowed = np.maximum(lengths[first : first + len(arcs)], np.finfo(np.float32).tiny)
        largest, first = np.max(embedded / allowed, initial=largest), first + len(arcs)
    return float(largest)


@inline
def _sq_distance(places: np.ndarray, i: int, j: int) -> float:
    total = 0.0
    for axis in range(places.shape[1]):
        total += (places[i, axis] - places[j, axis]) ** 2
    return total


@inline
def _shorten(places: np.ndarray, i: int, j: int, limit: float, goal: float) -> bool:
    sq_embedded = _sq_distance(places, i, j)
    if sq_embedded <= np.float64(limit) ** 2:
        return False
    pull = (1 - goal / np.sqrt(sq_embedded)) / 2
    for axis in range(places.shape[1]):
        move = pull * (places[i, axis] - places[j, axis])
        places[i, axis] -= move
        places[j, axis] += move
    return True


@njit(cache=True, nogil=True, error_model="numpy")
def _relax(
    starts: np.ndarray,
    neighbors: np.ndarray,
    lengths: np.ndarray,
    owners: np.ndarray,
    limit: float,
    places: np.ndarray,
) -> None:
    """Spread the strain of the seams into the slack around them. Momentum carries it further in a sweep."""
    picked = np.empty((len(neighbors) // 2, 2), dtype=np.int32)
    limits = np.empty(len(picked), dtype=np.float32)
    previous, n_picked = places.copy(), 0
    for sweep in range(_SWEEPS):
        # Nesterov's schedule. Full momentum from the start would fling the first, large moves far inwards.
        momentum = sweep / (sweep + 5)
        for node in range(len(places)):
            for axis in range(places.shape[1]):
                place = places[node, axis]
                places[node, axis] += momentum * (place - previous[node, axis])
                previous[node, axis] = place
        if sweep % _SWEEPS_A_PICK == 0:
            n_picked = 0
            for node in range(len(places)):
                for arc in range(starts[node], starts[node + 1]):
                    i, j = owners[node], owners[neighbors[arc]]
                    if i < j and _sq_distance(places, i, j) > (_NEARLY_TAUT * lengths[arc]) ** 2:
                        picked[n_picked, 0], picked[n_picked, 1] = i, j
                        limits[n_picked] = limit * lengths[arc]
                        n_picked += 1
        for edge in range(n_picked):
            _shorten(places, picked[edge, 0], picked[edge, 1], limits[edge], limits[edge])


@njit(cache=True, nogil=True, error_model="numpy")
def _mend(
    starts: np.ndarray,
    neighbors: np.ndarray,
    lengths: np.ndarray,
    owners: np.ndarray,
    ring: np.ndarray,
    limit: float,
    budget: int,
    is_awake: np.ndarray,
    places: np.ndarray,
) -> bool:
    """Shorten edges stretched beyond ``limit``, at the nodes that have moved. True if none is left."""
    n_nodes = len(owners)
    queue = np.empty(n_nodes, dtype=np.int32)
    head = n_queued = 0
    for node in range(n_nodes):
        if is_awake[node]:
            queue[n_queued] = node
            n_queued += 1
    for _ in range(budget):
        if n_queued == 0:
            break
        node = queue[head]
        head, n_queued, is_awake[node] = (head + 1) % n_nodes, n_queued - 1, False
        i = owners[node]
        for arc in range(starts[node], starts[node + 1]):
            j, length = owners[neighbors[arc]], np.float64(lengths[arc])
            # Going on past the limit leaves room for what the edge's neighbours do next.
            if not _shorten(places, i, j, limit * length, length):
                continue
            for end in (i, j):
                moved = end
                while True:
                    if not is_awake[moved]:
                        queue[(head + n_queued) % n_nodes], is_awake[moved] = moved, True
                        n_queued += 1
                    moved = ring[moved]
                    if moved == end:
                        break
    return n_queued == 0
