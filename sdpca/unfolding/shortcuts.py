"""Finding shortcuts: the few edges that tie two distant parts of a graph together and keep it folded.

The multipliers say which edges hold the variance back, but honest edges do that too. So a taut edge is cut,
with any that run beside it, and the link is judged by the way round it.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from sdpca.graph import Graph
from sdpca.unfolding.detours import CuttableGraph, Detour, Pair
from sdpca_solvers import Solution

_TAUTEST_EDGES = 2000
_CANDIDATES = 32
_SAMPLED_EDGES = 32
# A few stray points make a link, so it has no more edges than a few nodes do.
_NODES_A_LINK = 3
_MOST_EDGES_A_LINK = 64
# Edges that cross the same gap are about as long as each other.
_SIMILAR_LENGTH = 0.7

# A way round is long if it has this many lengths of the edge, radii of the embedding, and times the steps
# that go round an ordinary edge.
_LONG_IN_LENGTHS = 6.0
_LONG_IN_RADII = 2.0
_LONG_IN_STEPS = 4

# A link of edges twice as long as the graph's median needs less strain to convict it than an ordinary one.
_OVERLONG = 2.0
_LEAST_STRAIN_IF_OVERLONG = 0.1
_LEAST_STRAIN = 0.4
_ROUTES_AN_EDGE_IF_OVERLONG = 0.5
_ROUTES_AN_EDGE = 2.0

# The ends' surroundings reach this share of the way round, and their rim starts at this share of that.
_SURROUNDINGS = 0.25
_RIM = 0.7
_DEAD_END = 0.55


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    """An edge that joins parts of the graph that are otherwise far apart.

    Attributes
    ----------
    nodes : (int, int)
    length : float
    detour : float
        The shortest way between its ends without the shortcuts found so far.
    share : float
        Its part of the upper bound, ``multiplier * length² / Σ``, in the solution that exposed it.
    """

    nodes: Pair
    length: float
    detour: float
    share: float


def find_shortcuts(graph: Graph, solution: Solution) -> dict[int, Shortcut]:
    """The suspects by their positions in ``graph.edges``. Without them all, the graph is still connected.

    A shortcut that is slack because another holds the fold shows only when that one has gone.
    """
    loads = np.maximum(solution.multipliers, 0) * graph.lengths**2
    # Without a finite bound, the multipliers are not forces.
    if not (np.isfinite(solution.upper_bound) and loads.sum() > 0):
        return {}
    shares = loads / loads.sum()
    # Copies of a point would stand in for each other's edges, so the search runs on the merged graph.
    n_groups, pairs = int(solution.merged.max()) + 1, np.sort(solution.merged[graph.edges], axis=1)
    network = CuttableGraph(Graph(n_groups, pairs, graph.lengths).to_sparse())
    pair_shares = sp.csr_array((shares, tuple(pairs.T)), shape=(n_groups, n_groups))
    search = _Search(network, pair_shares, radius=np.sqrt(np.sum(solution.coordinates**2) / graph.n_nodes))
    found = {}
    for pair in search.cut_links():
        detour = network.detour(pair).length
        for edge in np.flatnonzero((pairs == pair).all(axis=1)).tolist():
            found[edge] = Shortcut(
                nodes=tuple(graph.edges[edge].tolist()),
                length=float(graph.lengths[edge]),
                detour=detour,
                share=float(shares[edge]),
            )
    return dict(sorted(found.items(), key=lambda item: -item[1].share))


class _Search:
    """A link is a taut edge with the edges that run beside it."""

    def __init__(self, network: CuttableGraph, shares: sp.csr_array, radius: float) -> None:
        self._network = network
        self._shares = shares
        self._long_length = _LONG_IN_RADII * radius
        self._long_steps = _LONG_IN_STEPS * self._usual_steps()

    def cut_links(self) -> list[Pair]:
        """Cut the links that are shortcuts, and return their edges."""
        edges: list[Pair] = []
        for pair in self._candidates():
            if not self._network.is_cut(pair) and (link := self._cut_link(pair)):
                if self._is_shortcut(link):
                    edges += link
                else:
                    self._network.restore(link)
        # An honest edge can be cut for leading to another link. With that gone too, its ends are near again.
        for pair in sorted(edges, key=self._network.length):
            if self._network.detour(pair, _LONG_IN_LENGTHS / 2 * self._network.length(pair)).steps:
                self._network.restore([pair])
        return [pair for pair in edges if self._network.is_cut(pair)]

    def _usual_steps(self) -> float:
        """The steps round an ordinary edge: 2 in a neighbour graph, 3 in a grid, and many among roads."""
        counts = []
        for pair in self._network.spaced_edges(_SAMPLED_EDGES):
            self._network.cut([pair])
            counts.append(len(self._network.detour(pair).steps))
            self._network.restore([pair])
        return float(np.quantile([count for count in counts if count] or [0], 0.8))

    def _candidates(self) -> list[Pair]:
        stored = self._shares.tocoo()
        tautest = np.argsort(-stored.data, kind="stable")[
            : min(_TAUTEST_EDGES, np.count_nonzero(stored.data))
        ]
        pairs = np.column_stack([stored.row[tautest], stored.col[tautest]])
        # Along a curve hundreds of edges are as taut as a shortcut, but their ends share many neighbours.
        suspicion = stored.data[tautest] / (1 + self._network.n_shared_neighbors(pairs)) ** 2
        return [(i, j) for i, j in pairs[np.argsort(-suspicion, kind="stable")[:_CANDIDATES]].tolist()]

    def _cut_link(self, pair: Pair) -> list[Pair]:
        """Cut the longest edge of each short way round until only a long one is left, or else nothing."""
        network, link = self._network, [pair]
        network.cut(link)
        while not self._is_long(pair, detour := network.detour(pair)):
            longest = max(detour.steps, key=network.length, default=None)
            if (
                longest is None
                or network.length(longest) < _SIMILAR_LENGTH * network.length(pair)
                or len(link) >= min(_NODES_A_LINK * network.mean_degree, _MOST_EDGES_A_LINK)
            ):
                network.restore(link)
                return []
            link.append(longest)
            network.cut([longest])
        # An edge that merely led to the link is not part of it.
        for other in sorted(link[1:], key=network.length):
            network.restore([other])
            if not self._is_long(pair, network.detour(pair)):
                network.cut([other])
        return [edge for edge in link if network.is_cut(edge)]

    def _is_long(self, pair: Pair, detour: Detour) -> bool:
        least_length = max(_LONG_IN_LENGTHS * self._network.length(pair), self._long_length)
        return least_length <= detour.length < np.inf and len(detour.steps) >= self._long_steps

    def _is_shortcut(self, link: list[Pair]) -> bool:
        network = self._network
        detour = network.detour(link[0]).length
        lengths = np.array([network.length(pair) for pair in link])
        is_overlong = np.median(lengths) >= _OVERLONG * network.median_length
        # The link's tension times the way round, as a share of the same product summed over all edges.
        strain = detour * np.sum([self._shares[pair] for pair in link] / lengths)
        if strain < (_LEAST_STRAIN_IF_OVERLONG if is_overlong else _LEAST_STRAIN):
            return False
        # The thin place of a ring has a long way round too, but cutting there leaves dead ends.
        radius = _SURROUNDINGS * detour
        surroundings = [network.distances(end, radius) for end in link[0]]
        if any(self._straightness(distances, radius) < _DEAD_END for distances in surroundings):
            return False
        # Of two thin links between the same parts, neither is evidence against the other.
        n_routes = network.n_routes(*map(np.isfinite, surroundings))
        return n_routes >= max(
            2, (_ROUTES_AN_EDGE_IF_OVERLONG if is_overlong else _ROUTES_AN_EDGE) * len(link)
        )

    def _straightness(self, distances: np.ndarray, radius: float) -> float:
        """1 if a shortest path across these surroundings runs through their centre; near 0 at a dead end."""
        rim = np.flatnonzero(np.isfinite(distances) & (distances >= _RIM * radius))
        if len(rim) == 0:
            return 0.0
        node, best = int(rim[np.argmax(distances[rim])]), 0.0
        for _ in range(3):
            ratios = self._network.distances(node, 2.01 * radius)[rim] / (distances[node] + distances[rim])
            node, best = int(rim[np.argmax(ratios)]), max(best, float(ratios.max()))
        return best
