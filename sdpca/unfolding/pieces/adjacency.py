"""The graph of `neighbor_graph` in a fraction of the memory that building a `Graph` takes."""

from collections.abc import Iterator
from typing import NamedTuple
from warnings import warn

import numpy as np

from sdpca.graph.building import find_arbitrary
from sdpca.graph.point_space import PointSpace, bridge_components
from sdpca.neighbors.metrics import ANGULAR_METRICS
from sdpca.neighbors.searcher import Queries
from sdpca_solvers.compiling import njit

_MIN_QUERIES_AT_ONCE = 2**13
_MAX_SEARCHES = 32
_NODES_AT_ONCE = 2**12


class Adjacency(NamedTuple):
    """Node i's neighbours are ``neighbors[starts[i] : starts[i + 1]]``. Nodes are the distinct points."""

    starts: np.ndarray
    neighbors: np.ndarray

    @property
    def n_nodes(self) -> int:
        return len(self.starts) - 1

    def arcs(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each edge at these nodes, the position in ``nodes`` of its near end, and its far end."""
        degrees = self.starts[nodes + 1] - self.starts[nodes]
        shifts = np.repeat(self.starts[nodes] - (np.cumsum(degrees) - degrees), degrees)
        return np.repeat(np.arange(len(nodes)), degrees), self.neighbors[np.arange(len(shifts)) + shifts]

    def all_arcs(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """The edges at a range of nodes, in the order of ``neighbors``, a batch of pairs at a time."""
        stop = self.n_nodes if stop is None else min(stop, self.n_nodes)
        for first in range(start, stop, _NODES_AT_ONCE):
            starts = self.starts[first : min(first + _NODES_AT_ONCE, stop) + 1]
            near = np.repeat(np.arange(first, first + len(starts) - 1), np.diff(starts))
            yield np.column_stack([near, self.neighbors[starts[0] : starts[-1]]])

    def flood(self, sources: np.ndarray, regions: np.ndarray | None = None) -> np.ndarray:
        """Each node's position in ``sources`` of the one fewest edges away, on paths within a region.

        Each connected set that no source reaches gets a further number of its own.
        """
        regions = np.zeros(self.n_nodes, dtype=np.int32) if regions is None else regions.astype(np.int32)
        return _flood(self.starts, self.neighbors, sources.astype(np.int32), regions)

    def components(self, regions: np.ndarray | None = None) -> np.ndarray:
        """Each node's connected component, once the edges between different regions are cut."""
        return self.flood(np.empty(0), regions)


def neighbor_adjacency(
    space: PointSpace, n_neighbors: int, order: np.ndarray
) -> tuple[Adjacency, np.ndarray]:
    """The graph, bridges included, and each node's distance to its last neighbour in the space's units.

    Node i is the space's point ``order[i]``. The search keeps the space's numbers, which settle ties.
    """
    n_points = len(order)
    k = min(n_neighbors, n_points - 1)
    numbers, node_of = np.arange(n_points), np.argsort(order).astype(np.int32)
    table, radii = np.empty((n_points, k), dtype=np.int32), np.zeros(n_points)
    size = max(_MIN_QUERIES_AT_ONCE, n_points // _MAX_SEARCHES)
    for first in range(0, n_points if k else 0, size):
        batch = order[first : first + size]
        distances, nearest = space.searcher.nearest(Queries(space.points[batch], batch, numbers), k)
        table[first : first + size], radii[first : first + size] = node_of[nearest], distances[:, -1]
    if space.metric.name in ANGULAR_METRICS and k and find_arbitrary(space, order[table[node_of]]).any():
        warn(
            "Some rows share nothing with most others, and are tied to arbitrary ones, which may fold the "
            "data. Remove them, lower n_neighbors, or use MVU, which leaves such edges out.",
            stacklevel=5,
        )
    adjacency = Adjacency(*_symmetrised(table, np.empty((0, 2), dtype=np.int64)))
    components = adjacency.components()
    if components.any():
        # A star on each component stands in for its edges.
        hubs = np.unique(components, return_index=True)[1]
        bridges = bridge_components(space, n_points, np.column_stack([order[hubs[components]], order]))[0]
        adjacency = Adjacency(*_symmetrised(table, node_of[bridges].astype(np.int64)))
        warn(
            f"The neighbour graph has {len(hubs)} components. They were joined by their shortest links, of "
            f"length up to {space.lengths(bridges).max():.3g}. Increase n_neighbors, or embed each component "
            "separately.",
            stacklevel=5,
        )
    return adjacency, radii


@njit(cache=True, nogil=True)
def _symmetrised(table: np.ndarray, bridges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n_points, k = table.shape
    starts = np.zeros(n_points + 1, dtype=np.int64)
    neighbors = np.empty(0, dtype=np.int32)
    # The first pass counts each node's edges. The second fills its range from the end, back to its start.
    for is_filling in (False, True):
        for arc in range(n_points * k + len(bridges)):
            is_repeat = False
            if arc < n_points * k:
                i, j = arc // k, np.int64(table[arc // k, arc % k])
                for column in range(k if j < i else 0):
                    is_repeat |= table[j, column] == i
            else:
                i, j = bridges[arc - n_points * k, 0], bridges[arc - n_points * k, 1]
            if not is_repeat:
                starts[i] += -1 if is_filling else 1
                starts[j] += -1 if is_filling else 1
                if is_filling:
                    neighbors[starts[i]], neighbors[starts[j]] = j, i
        if not is_filling:
            for node in range(n_points):
                starts[node + 1] += starts[node]
            neighbors = np.empty(starts[n_points], dtype=np.int32)
    return starts, neighbors


@njit(cache=True, nogil=True)
def _flood(starts: np.ndarray, neighbors: np.ndarray, sources: np.ndarray, regions: np.ndarray) -> np.ndarray:
    labels = np.full(len(regions), -1, dtype=np.int32)
    queue = np.empty(len(regions), dtype=np.int32)
    n_labels = n_queued = len(sources)
    for label in range(n_labels):
        queue[label], labels[sources[label]] = sources[label], label
    unreached = 0
    for head in range(len(regions)):
        if head == n_queued:
            while labels[unreached] >= 0:
                unreached += 1
            queue[head], labels[unreached] = unreached, n_labels
            n_labels += 1
            n_queued += 1
        node = queue[head]
        for arc in range(starts[node], starts[node + 1]):
            other = neighbors[arc]
            if labels[other] < 0 and regions[other] == regions[node]:
                queue[n_queued], labels[other] = other, labels[node]
                n_queued += 1
    return labels
