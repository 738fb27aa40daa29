"""Ways to walk the pairs of queries and references. A `Rule` decides what to skip and what to keep.

Each kernel serves the queries under one node of the query tree. Rules keep their state by query, so
different nodes can run on different threads, and the result does not depend on how they were shared out.
The naive search is `single_tree` on a tree of one leaf.
"""

from typing import Protocol

import numpy as np

from sdpca.neighbors.compilation import compiled_methods, inline, kernel
from sdpca.neighbors.ranking import precedes
from sdpca.neighbors.trees import MAX_DEPTH, Tree, node_gap, point_gap

# A dual traversal leaves two entries behind for each level of the queries, and one for the references.
STACK_SIZE = 3 * MAX_DEPTH + 1
_FINISHED = -1


@compiled_methods
class Rule(Protocol):
    """What a search computes: a named tuple of arrays with these methods, which are compiled.

    Points are given by their position in their tree, and `gap` is a lower bound on the distances concerned.
    Every pair of points is either skipped or compared, exactly once. Numba's cache refers to a rule's class
    by name, so define it at the top level of a module of this package.
    """

    def skips_point(self, query: int, references: Tree, node: int, gap: float) -> bool:
        """Whether one query can do without the points of a reference node."""

    def skips_node(self, query_node: int, references: Tree, node: int, gap: float) -> bool:
        """Whether all the queries of a node can do without the points of a reference node."""

    def compare(self, queries: Tree, query: int, references: Tree, start: int, stop: int) -> None:
        """Take account of a range of references for one query."""

    def summarize(self, queries: Tree, query_node: int) -> None:
        """Update what `skips_node` knows of a node from its points, if it is a leaf, or its children."""

    def horizon(self, query: int) -> float:
        """The distance beyond which references no longer matter to a query."""


@kernel
def single_tree(
    rule: Rule, queries: Tree, query_root: int, references: Tree, nodes: np.ndarray, gaps: np.ndarray
) -> int:
    """Walk the reference tree once for each query, nearer child first.

    `nodes` and `gaps` are space for the stack. Returns how many distances and bounds it computed.
    """
    work = 0
    for query in range(queries.start[query_root], queries.stop[query_root]):
        node = depth = 0
        gap = 0.0
        while True:
            if not rule.skips_point(query, references, node, gap):
                near, far = node + 1, references.right[node]
                if far:
                    gap = point_gap(queries, query, references, near)
                    far_gap = point_gap(queries, query, references, far)
                    if comes_first(references, far, far_gap, near, gap):
                        near, far, gap, far_gap = far, near, far_gap, gap
                    nodes[depth], gaps[depth] = far, far_gap
                    depth += 1
                    node = near
                    work += 2
                    continue
                rule.compare(queries, query, references, references.start[node], references.stop[node])
                work += references.stop[node] - references.start[node]
            if depth == 0:
                break
            depth -= 1
            node, gap = nodes[depth], gaps[depth]
    return work


@kernel
def dual_tree(
    rule: Rule, queries: Tree, query_root: int, references: Tree, pairs: np.ndarray, gaps: np.ndarray
) -> None:
    """Walk both trees at once, so that one bound can dismiss a reference node for many queries.

    `pairs` and `gaps` are space for the stack.
    """
    pairs[0, 0], pairs[0, 1], gaps[0] = query_root, 0, 0.0
    depth = 1
    while depth:
        depth -= 1
        query_node, node, gap = pairs[depth, 0], pairs[depth, 1], gaps[depth]
        if node != _FINISHED:
            if rule.skips_node(query_node, references, node, gap):
                continue
            n_queries = queries.stop[query_node] - queries.start[query_node]
            start, stop = references.start[node], references.stop[node]
            splits_queries = queries.right[query_node] and (
                references.right[node] == 0 or 4 * n_queries > stop - start
            )
            if splits_queries or references.right[node]:
                if splits_queries:
                    pairs[depth, 1] = _FINISHED
                    depth += 1
                    pairs[depth, 0], pairs[depth, 1] = queries.right[query_node], node
                    pairs[depth + 1, 0], pairs[depth + 1, 1] = query_node + 1, node
                else:
                    pairs[depth, 1] = references.right[node]
                    pairs[depth + 1, 0], pairs[depth + 1, 1] = query_node, node + 1
                for entry in range(depth, depth + 2):
                    gaps[entry] = node_gap(queries, pairs[entry, 0], references, pairs[entry, 1])
                if not splits_queries and comes_first(
                    references, pairs[depth, 1], gaps[depth], node + 1, gaps[depth + 1]
                ):
                    gaps[depth], gaps[depth + 1] = gaps[depth + 1], gaps[depth]
                    pairs[depth, 1], pairs[depth + 1, 1] = pairs[depth + 1, 1], pairs[depth, 1]
                depth += 2
                continue
            for query in range(queries.start[query_node], queries.stop[query_node]):
                if not rule.skips_point(query, references, node, point_gap(queries, query, references, node)):
                    rule.compare(queries, query, references, start, stop)
        rule.summarize(queries, query_node)


@inline
def comes_first(tree: Tree, node: int, gap: float, other_node: int, other_gap: float) -> bool:
    # Among copies of one point every gap is the same, and the lowest indices are the ones that will be kept.
    return precedes(gap, tree.lowest_index[node], other_gap, tree.lowest_index[other_node])
