"""The pruning rules for k-nearest and range queries. `traversal.Rule` describes their methods."""

from typing import NamedTuple, Self

import numpy as np

from sdpca.neighbors.compilation import BATCH_SIZE, inline, new_batch
from sdpca.neighbors.distances import distance_up_to
from sdpca.neighbors.ranking import insert_in_heap, insert_sorted, order_roughly, precedes
from sdpca.neighbors.trees import Tree

# Up to this many neighbours, a sorted list is faster than a heap.
MAX_SORTED = 128
NO_INDEX = np.iinfo(np.int64).max
# Different on the two sides, so that two mixed nodes never look like the same group.
_MIXED_QUERIES, _MIXED_REFERENCES = -1, -2


class Exclusion(NamedTuple):
    """A query never matches a reference of its own group. To leave out only itself, it is a group alone."""

    query_groups: np.ndarray  # by position
    reference_groups: np.ndarray
    query_node_groups: np.ndarray  # the group of all a node's points; negative if they differ
    reference_node_groups: np.ndarray


def exclude_groups(
    queries: Tree, query_groups: np.ndarray, references: Tree, groups: np.ndarray
) -> Exclusion:
    """Arrange group numbers, which are by index and not negative, for a pair of trees."""
    query_groups, groups = query_groups[queries.indices], groups[references.indices]
    return Exclusion(
        query_groups,
        groups,
        _node_groups(queries, query_groups, _MIXED_QUERIES),
        _node_groups(references, groups, _MIXED_REFERENCES),
    )


def _node_groups(tree: Tree, groups: np.ndarray, mixed: int) -> np.ndarray:
    changes = np.cumsum(np.diff(groups, prepend=groups[0]) != 0)
    return np.where(changes[tree.start] == changes[tree.stop - 1], groups[tree.start], mixed)


class Nearest(NamedTuple):
    """Keeps the k references that come first by distance and then index."""

    k: int
    exclusion: Exclusion
    distances: np.ndarray  # k for each query, by index: sorted if k <= MAX_SORTED, otherwise a heap
    indices: np.ndarray
    n_found: np.ndarray  # by position
    worst_distance: np.ndarray  # what a reference must precede to be kept, by position
    worst_index: np.ndarray
    node_worst_distance: np.ndarray  # the last of those in each query node
    node_worst_index: np.ndarray

    @classmethod
    def start(cls, k: int, exclusion: Exclusion, queries: Tree, limits: np.ndarray | None = None) -> Self:
        """`limits`, by index, are distances beyond which to stop looking even if fewer than k are found."""
        n_queries, n_nodes = len(queries.points), len(queries.start)
        size = n_queries * k
        return cls(
            k,
            exclusion,
            np.empty(size) if limits is None else np.full(size, np.inf),
            np.empty(size, dtype=np.int64) if limits is None else np.full(size, NO_INDEX),
            np.zeros(n_queries, dtype=np.int64),
            np.full(n_queries, np.inf) if limits is None else limits[queries.indices],
            np.full(n_queries, NO_INDEX),
            np.full(n_nodes, np.inf),
            np.full(n_nodes, NO_INDEX),
        )

    def skips_point(self, query: int, references: Tree, node: int, gap: float) -> bool:
        return (
            _out_of_reach(references, node, gap, self.worst_distance[query], self.worst_index[query])
            or self.exclusion.query_groups[query] == self.exclusion.reference_node_groups[node]
        )

    def skips_node(self, query_node: int, references: Tree, node: int, gap: float) -> bool:
        worst_distance, worst_index = self.node_worst_distance[query_node], self.node_worst_index[query_node]
        return (
            _out_of_reach(references, node, gap, worst_distance, worst_index)
            or self.exclusion.query_node_groups[query_node] == self.exclusion.reference_node_groups[node]
        )

    def compare(self, queries: Tree, query: int, references: Tree, start: int, stop: int) -> None:
        k, distances, indices = self.k, self.distances, self.indices
        row, group = queries.indices[query] * k, self.exclusion.query_groups[query]
        n_found, worst_distance, worst_index = (
            self.n_found[query],
            self.worst_distance[query],
            self.worst_index[query],
        )
        near_distances, near_indices, order = new_batch(np.float64), new_batch(np.int64), new_batch(np.int64)
        for first in range(start, stop, BATCH_SIZE):
            # Gather the candidates without branching, then offer the nearest first: few are kept only to be
            # displaced, and few have far to move.
            n_near = 0
            for reference in range(np.uint64(first), np.uint64(min(first + BATCH_SIZE, stop))):
                length = distance_up_to(
                    queries.points, query, references.points, reference, references.p, worst_distance
                )
                near_distances[n_near], near_indices[n_near] = length, references.indices[reference]
                n_near += (length <= worst_distance) & (self.exclusion.reference_groups[reference] != group)
            if n_near:
                order_roughly(near_distances, n_near, order)
            for rank in range(n_near):
                length, index = near_distances[order[rank]], near_indices[order[rank]]
                if precedes(length, index, worst_distance, worst_index):
                    if k <= MAX_SORTED:
                        insert_sorted(distances, indices, row, row + min(n_found, k - 1), length, index)
                    else:
                        insert_in_heap(distances, indices, row, n_found, k, length, index)
                    n_found += n_found < k
                    if n_found == k:
                        worst = row + k - 1 if k <= MAX_SORTED else row
                        worst_distance, worst_index = distances[worst], indices[worst]
        self.n_found[query] = n_found
        self.worst_distance[query], self.worst_index[query] = worst_distance, worst_index

    def summarize(self, queries: Tree, query_node: int) -> None:
        right = queries.right[query_node]
        if right:
            distances, indices = self.node_worst_distance, self.node_worst_index
            members = range(query_node + 1, right + 1, right - query_node - 1)
        else:
            distances, indices = self.worst_distance, self.worst_index
            members = range(queries.start[query_node], queries.stop[query_node], 1)
        worst_distance, worst_index = -1.0, 0
        for member in members:
            if precedes(worst_distance, worst_index, distances[member], indices[member]):
                worst_distance, worst_index = distances[member], indices[member]
        self.node_worst_distance[query_node], self.node_worst_index[query_node] = worst_distance, worst_index

    def horizon(self, query: int) -> float:
        return self.worst_distance[query]


@inline
def _out_of_reach(references: Tree, node: int, gap: float, worst_distance: float, worst_index: int) -> bool:
    # A tie can still be won on index. Without this test, many copies of a point would take quadratic time.
    ties = gap == worst_distance or worst_distance == 0
    return gap > worst_distance or (ties and references.lowest_index[node] >= worst_index)


class Within(NamedTuple):
    """Finds the references within a radius, in two passes: one to count them, one to store them."""

    radius: float
    exclusion: Exclusion
    cursors: np.ndarray  # where each query's next neighbour goes, by index; from zero, they are counts
    distances: np.ndarray  # empty while counting
    indices: np.ndarray

    @classmethod
    def start(cls, radius: float, exclusion: Exclusion, offsets: np.ndarray) -> Self:
        """`offsets` bound each query's share of the results. If all are zero, the rule only counts."""
        size = offsets[-1]
        return cls(radius, exclusion, offsets[:-1].copy(), np.empty(size), np.empty(size, dtype=np.int64))

    def skips_point(self, query: int, references: Tree, node: int, gap: float) -> bool:
        groups = self.exclusion
        return gap > self.radius or groups.query_groups[query] == groups.reference_node_groups[node]

    def skips_node(self, query_node: int, references: Tree, node: int, gap: float) -> bool:
        groups = self.exclusion
        return gap > self.radius or groups.query_node_groups[query_node] == groups.reference_node_groups[node]

    def compare(self, queries: Tree, query: int, references: Tree, start: int, stop: int) -> None:
        group, cursor = self.exclusion.query_groups[query], self.cursors[queries.indices[query]]
        for reference in range(start, stop):
            length = distance_up_to(
                queries.points, query, references.points, reference, references.p, self.radius
            )
            if length <= self.radius and self.exclusion.reference_groups[reference] != group:
                if len(self.distances):
                    self.distances[cursor], self.indices[cursor] = length, references.indices[reference]
                cursor += 1
        self.cursors[queries.indices[query]] = cursor

    def summarize(self, queries: Tree, query_node: int) -> None:
        """A fixed radius leaves nothing to tighten."""

    def horizon(self, query: int) -> float:
        return self.radius
