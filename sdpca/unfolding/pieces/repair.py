"""Making a glued embedding feasible: stretched edges are mended where they are, and the rest is shrinking.

`sdpca_solvers.repair` needs a whole `Problem` in memory, and sweeps all of it a fixed number of times.
"""

import numpy as np
from numba import njit

from sdpca.graph.bridging import label_components
from sdpca.unfolding.pieces.cloud import Cloud

_FIRST_ALLOWANCE = 2e-3
_ALLOWANCE_GROWTH = 1.5
# Work at each allowance, in visits for each node. A lone seam can use all of it.
_VISITS = 10
_LEAST_VISITS = 100_000
# Shorter edges, as a share of the largest coordinate, are lost to rounding. Their ends share a place.
_NEGLIGIBLE = 1e-9
# Covers the rounding of the lengths to single precision, and of the later turn to principal axes.
_MARGIN = 1e-6


def make_feasible(cloud: Cloud, places: np.ndarray) -> float:
    """Move the places until no edge is too long. Returns the factor by which all of them had to shrink."""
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

    allowance, budget = _FIRST_ALLOWANCE, max(_VISITS * cloud.n_nodes, _LEAST_VISITS)
    is_awake = np.ones(cloud.n_nodes, dtype=np.bool_)
    while not _mend(starts, neighbors, lengths, owners, ring, 1 + allowance, budget, is_awake, places):
        allowance *= _ALLOWANCE_GROWTH
    places[:] = places[owners]
    stretch = _largest_stretch(cloud, places, lengths)
    factor = 1 / (stretch * (1 + _MARGIN)) if stretch else 1.0
    places *= factor
    return factor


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


@njit(cache=True, nogil=True)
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
            sq_embedded = 0.0
            for axis in range(places.shape[1]):
                sq_embedded += (places[i, axis] - places[j, axis]) ** 2
            if sq_embedded <= (limit * length) ** 2:
                continue
            # Going on past the limit leaves room for what the edge's neighbours do next.
            pull = (1 - length / np.sqrt(sq_embedded)) / 2
            for axis in range(places.shape[1]):
                move = pull * (places[i, axis] - places[j, axis])
                places[i, axis] -= move
                places[j, axis] += move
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
