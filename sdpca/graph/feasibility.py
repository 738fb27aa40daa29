"""Coordinates against the edges of a graph as it was given, and the edges too short to tell from zero."""

import numpy as np
from scipy.sparse import csgraph

from sdpca.graph import Graph
from sdpca.graph.edges import label_components, length_matrix

# An edge below this share of the graph's scale is lost to rounding in a solver's linear algebra.
NEGLIGIBLE_LENGTH = 1e-8
# A huge edge is this many times the median. They are few if they make at most this share of a spanning tree.
_HUGE = 1e3
_FEW_SHARE, _ALWAYS_FEW = 0.05, 3
# The bulk is what stays connected without them, if that leaves out at most this share of the nodes.
MOST_OUTLIERS = 0.25
# The shortest length, as a share of the longest, that coordinates hold to about four digits.
_HELD_LENGTH = 1e-12
# A lone outlier has no short edge of its own, and leaves the bulk near the centre, where doubles are denser.
_HELD_BESIDE_ONE, _HELD_BESIDE_ONE_TIMES_NODES = 1e-14, 3e-13


def typical_length(graph: Graph) -> float:
    """The length of an ordinary edge, which outliers and copies do not move. 0 if no edge has a length."""
    # Outliers may own most of the edges, since each has its own neighbours, while a minority of the nodes.
    longest = np.zeros(graph.n_nodes)
    for ends in graph.edges.T:
        np.maximum.at(longest, ends, graph.lengths)
    return min(_positive_quantile(graph.lengths, 0.5), _positive_quantile(longest, 0.25))


def rounding_length(graph: Graph) -> float:
    """The longest edge whose ends count as copies of each other, whatever else the graph holds."""
    return NEGLIGIBLE_LENGTH * typical_length(graph)


def negligible_length(graph: Graph, spare_bulk: bool = True) -> float:
    """The longest edge that is contracted.

    The scale is the mean edge of a minimum spanning tree: long edges that never bind must not set it. With
    ``spare_bulk``, nor do a few huge ones that bind, as long as coordinates can hold the rest beside them.
    """
    lengths = graph.lengths
    positive = lengths[lengths > 0]
    if len(positive) == 0 or positive.min() > NEGLIGIBLE_LENGTH * positive.max():
        return 0.0
    # SciPy reads a zero as no edge.
    zero = np.finfo(np.float64).tiny
    matrix = length_matrix(graph.n_nodes, graph.edges, np.maximum(lengths, zero))
    tree = csgraph.minimum_spanning_tree(matrix).tocoo()
    of_whole = float(NEGLIGIBLE_LENGTH * tree.sum() / max(graph.n_nodes - 1, 1))
    if not spare_bulk:
        return of_whole
    tree_lengths = np.where(tree.data > zero, tree.data, 0.0)
    return min(of_whole, _negligible_in_bulk(graph.n_nodes, np.column_stack(tree.coords), tree_lengths))


def _negligible_in_bulk(n_nodes: int, tree: np.ndarray, lengths: np.ndarray) -> float:
    """Infinite unless the tree has a few huge edges, and a bulk that can be held beside them."""
    typical = _positive_quantile(lengths, 0.5)
    is_huge = lengths > _HUGE * typical
    if not 0 < is_huge.sum() <= max(_FEW_SHARE * np.count_nonzero(lengths), _ALWAYS_FEW):
        return np.inf
    n_outliers = n_nodes - np.bincount(label_components(n_nodes, tree[~is_huge])[1]).max()
    beside_one = max(_HELD_BESIDE_ONE, _HELD_BESIDE_ONE_TIMES_NODES / n_nodes)
    held = (beside_one if n_outliers == 1 else _HELD_LENGTH) * lengths.max()
    if n_outliers > MOST_OUTLIERS * n_nodes or typical < 10 * held:
        return np.inf
    return float(max(NEGLIGIBLE_LENGTH * lengths[~is_huge].mean(), held))


def _positive_quantile(lengths: np.ndarray, share: float) -> float:
    positive = lengths[lengths > 0]
    return float(np.quantile(positive, share, method="lower")) if len(positive) else 0.0


# What another machine's arithmetic may change in a length or a sum.
ROUNDING = 1e-9
# Floating point cannot meet an equality exactly, so a hard edge may always lose this share of its length.
NARROWEST_BAND = 5e-7


def embedded_lengths(edges: np.ndarray, places: np.ndarray) -> np.ndarray:
    sq_embedded = np.zeros(len(edges))
    for axis in places.T:
        sq_embedded += (axis[edges[:, 0]] - axis[edges[:, 1]]) ** 2
    return np.sqrt(sq_embedded)


def least_lengths(graph: Graph, max_shrink: float | None) -> np.ndarray:
    """Of hard edges: the graph's own, or the band's where that is narrower."""
    least = np.zeros(len(graph.edges)) if graph.min_lengths is None else graph.min_lengths
    if max_shrink is not None:
        least = np.maximum(least, (1 - max_shrink) * graph.lengths)
    return np.minimum(least, (1 - NARROWEST_BAND) * graph.lengths)


def hard_part(graph: Graph, penalties: np.ndarray | None) -> Graph:
    return graph if penalties is None else graph.without_edges(np.flatnonzero(np.isfinite(penalties)))


def violations(graph: Graph, places: np.ndarray) -> np.ndarray:
    """How far each edge's squared length lies outside its interval."""
    sq_embedded = embedded_lengths(graph.edges, places) ** 2
    sq_least = 0.0 if graph.min_lengths is None else graph.min_lengths**2
    return np.abs(sq_embedded - np.clip(sq_embedded, sq_least, graph.lengths**2))


def has_short_edges(graph: Graph, places: np.ndarray, least: np.ndarray | None) -> bool:
    """Whether an edge, be it a loop or one of several between two nodes, falls short of its least length.

    Near-copies share a place, which may take a `rounding_length` from the edges between and around them.
    """
    if least is None:
        return False
    least = (1 - ROUNDING) * least - rounding_length(graph)
    return not np.all(embedded_lengths(graph.edges, places) >= least)
