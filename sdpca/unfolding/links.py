"""Telling false links from the thin places that honest data has too.

The least trusted edges are closed, and opened again wherever they only fill in the surface that the others
form. Each bundle that is left closes a long loop, and is judged by the shape of the graph at its two ends.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from sdpca.unfolding.detours import ClosableGraph

_DIFFUSION_STEPS = 10
_N_PROBES = 16
_LAZINESS = 0.2
# In lengths of the edges nearby. Still shorter edges are no safer.
_SHORT = 0.5
_ISOLATION_POWER = 5


class _Pass(NamedTuple):
    doubted_share: float
    diffuses: bool
    seam: float  # closed edges with this `seam_strength` are an honest cross-section
    n_rounds: int


# Wider doubt finds better hidden links, but costs more and cracks honest surfaces more often.
_GLANCE = _Pass(doubted_share=0.05, diffuses=False, seam=0.01, n_rounds=1)
_SEARCH = _Pass(doubted_share=0.3, diffuses=False, seam=0.01, n_rounds=6)
_DEEP_SEARCH = _Pass(doubted_share=0.5, diffuses=True, seam=0.003, n_rounds=3)

_SAMPLED_EDGES = 512
_MOST_USUAL_STEPS = 32
# Ways round, in multiples of the steps round an ordinary edge: of a stray's true edge, of a void, of a link.
_ROUND_A_STRAY, _ROUND_A_VOID, _LONG = 2, 4, 5
# In lengths of the edges nearby: one edge that may not cross a void, and the mean at a stray point.
_OVERLONG, _STRAY = 2.0, 1.5
_LEAST_WEIGHT = 1e-9
# About the trust that is left to an edge of a neighbour graph if it lies in no triangle.
_UNSUPPORTED = 0.15

# An end's surroundings reach this share of the way round; its near ones, at most this many usual ways round.
_SURROUNDINGS, _NEAR = 0.25, 3
# Straightness below which an end is dead, or too sharp to prove much, and above which the data runs on.
_DEAD_END, _BOUNDARY, _THROUGH = 0.55, 0.6, 0.85
_FULL = 0.8
# Beside a dead end, this share of a seam's strength will do.
_THIN_SEAM = 0.1

_MOST_TRIALS = 6
_LEAST_ROUTES, _EDGES_A_ROUTE, _EDGES_A_ROUTE_IF_FAR = 3, 0.2, 2.0
# Few neighbours leave a sample full of voids. If one edge in a hundred has a somewhat long way round,
# chance makes loops whose steps times routes are up to 150. It does not make such long edges.
_CHANCE_LOOP, _BEYOND_CHANCE = 15_000, 2.25
_FEW_VOIDS = 0.01 * _CHANCE_LOOP
_LONG_IN_LENGTHS = 6.0
_LONG_IN_RADII_IF_INSIDE, _LONG_IN_RADII, _LONG_IN_RADII_IF_OVERLONG = 1.5, 2.5, 3.3
# Clumpy data is full of loops of a dozen steps, so a loop whose steps times radii are few needs many routes.
_STEPS_BY_RADII, _CLUMP_LOOP = 54, 900
# A link is faint if it carries at most this share of the trust that its ways round do.
_FAINT, _FAINT_IF_DEEP, _FAINT_IF_FOLDED = 0.03, 0.001, 0.01
_ROUTES_OF_A_SHEET, _LENIENCE_IF_OVERLONG = 10, 4
_FLOW_UNITS = 1000


class _Link(NamedTuple):
    """Closed edges that run side by side, the most trusted first."""

    edge_ids: np.ndarray
    reach: int  # of its ends' near surroundings
    straightness: list[float]  # of those, ascending
    seam_strength: float


class LinkSearch:
    """In a simple graph with positive lengths and no lone nodes, whose unfolding has this RMS ``radius``.

    ``weights`` multiply the trust in the edges, and those of infinite weight are never doubted.
    """

    def __init__(
        self, n_nodes: int, edges: np.ndarray, lengths: np.ndarray, weights: np.ndarray, radius: float
    ) -> None:
        self._graph = graph = ClosableGraph(n_nodes, edges)
        self._lengths, self._radius, self._is_hard = lengths, radius, np.isinf(weights)
        weights = np.clip(weights / (weights.max(where=~self._is_hard, initial=0.0) or 1.0), _LEAST_WEIGHT, 1)
        self._relative = relative_lengths(graph, lengths)
        self._local_trust = weights * local_trust(graph, self._relative)
        self._discounts = rank_discounts(graph, self._relative)
        sampled = np.linspace(0, len(edges) - 1, _SAMPLED_EDGES).astype(np.int64)
        steps = graph.steps_round(sampled, _MOST_USUAL_STEPS)
        # 2 in a neighbour graph, 3 in a grid, and many among roads.
        self._usual = int(np.quantile(steps[steps > 0], 0.8)) if steps.any() else _MOST_USUAL_STEPS
        self._chance_loop = _CHANCE_LOOP * np.mean((self._usual < steps) & (steps < _LONG * self._usual))

    def quick_proof(self) -> int | None:
        """One false edge, if the quick passes prove a fold."""
        links = self._links(_GLANCE)
        proof = next(self._proven(links, _FAINT), None)
        # Links that the glance left open may shorten this one's way round. Voids would make that a habit.
        has_lead = self._chance_loop < _FEW_VOIDS and any(link.straightness[0] >= _THROUGH for link in links)
        if proof is None and has_lead:
            proof = next(self._proven(self._links(_SEARCH), _FAINT), None)
        return None if proof is None else int(proof.edge_ids[0])

    def false_edges(self, was_folded: bool = False) -> np.ndarray:
        """None unless a link proves a fold. They are left closed, for `distances`."""
        if self._usual > 2:
            # With few triangles, shared neighbours say little. The glance cannot afford these searches.
            steps = self._graph.steps_round(np.arange(len(self._lengths)), self._usual)
            self._local_trust = np.where(steps > 0, 1, _UNSUPPORTED) * self._local_trust
        links = self._false_links(was_folded)
        self._graph.is_open[:] = True
        if links:
            self._graph.is_open[np.concatenate([link.edge_ids for link in links])] = False
            self._close_stray_chords()
        return np.flatnonzero(~self._graph.is_open)

    def distances(self, nodes: np.ndarray) -> Iterator[np.ndarray]:
        """From each of the nodes in turn, along the open edges."""
        matrix = self._graph.matrix(np.where(self._graph.is_open, self._lengths, np.inf))
        return (dijkstra(matrix, indices=node) for node in nodes)

    def _false_links(self, was_folded: bool) -> list[_Link]:
        """Once one link is proven, the others of its pass need no proof."""
        glimpsed = self._links(_GLANCE)
        is_plain = any(self._proven(glimpsed, _FAINT))
        links = self._links(_SEARCH)
        if is_plain or any(self._proven(links, _FAINT)):
            return links or glimpsed
        links = self._links(_DEEP_SEARCH)
        if any(self._proven(links, _FAINT_IF_DEEP)):
            return links
        # The last few links are well hidden, and the others of this pass are more likely cracks.
        return list(self._proven(links, _FAINT_IF_FOLDED)) if was_folded else []

    def _links(self, search: _Pass) -> list[_Link]:
        graph = self._graph
        trust = diffused_trust(graph, self._local_trust) if search.diffuses else self._local_trust
        self._trust = trust = trust / np.median(trust)
        ranked = trust if search.diffuses else trust * self._discounts
        doubted = np.flatnonzero((ranked <= np.quantile(ranked, search.doubted_share)) & ~self._is_hard)
        doubted = doubted[np.argsort(-trust[doubted], kind="stable")]
        graph.is_open[:] = True
        # A loop is cut at its weakest place. If that proves honest, the next round tries the next weakest.
        for _ in range(search.n_rounds):
            graph.is_open[doubted] = False
            graph.connect(doubted)
            links, is_cleared = self._mend(doubted, search.seam)
            if not is_cleared.any():
                break
            doubted = doubted[~is_cleared[doubted]]
        return links

    def _mend(self, doubted: np.ndarray, seam: float) -> tuple[list[_Link], np.ndarray]:
        """Open all that looks honest. Returns the links left, and marks the edges that closed long loops."""
        graph, usual = self._graph, self._usual
        limits = np.where(self._relative < _OVERLONG, _ROUND_A_VOID * usual - 1, usual + 1)
        is_cleared = np.zeros(len(limits), dtype=bool)
        while True:
            closed = graph.fill_in(doubted[~graph.is_open[doubted]], limits)
            strengths = graph.seam_strengths(closed, self._trust, usual + 1)
            honest = closed[strengths >= seam]
            if len(honest) == 0:
                is_long = graph.steps_round(closed, _LONG * usual - 1) == 0
                links = list(self._bundles(closed[is_long], strengths[is_long]))
                # A gap in a curve comes first, since it also makes a dead end of any link beside it.
                gaps = [link for link in links if link.straightness[1] < _DEAD_END] or [
                    link
                    for link in links
                    if link.straightness[0] < _DEAD_END and link.seam_strength >= _THIN_SEAM * seam
                ]
                if not gaps:
                    return links, is_cleared
                honest = np.concatenate([link.edge_ids for link in gaps])
            graph.is_open[honest] = is_cleared[honest] = True

    def _bundles(self, closed: np.ndarray, strengths: np.ndarray) -> Iterator[_Link]:
        graph, widest = self._graph, _NEAR * self._usual
        while len(closed):
            pairs = graph.edges[closed]
            first, second = (
                graph.mask(graph.surroundings(end, self._usual + 1)[0])[pairs] for end in pairs[0]
            )
            is_beside = (first & second[:, ::-1]).any(axis=1)
            reach = (
                int(_SURROUNDINGS * graph.steps_round(closed[:1], int(widest / _SURROUNDINGS))[0]) or widest
            )
            straightness = sorted(graph.straightness(end, reach) for end in pairs[0])
            yield _Link(closed[is_beside], reach, straightness, strengths[0])
            closed, strengths = closed[~is_beside], strengths[~is_beside]

    def _proven(self, links: list[_Link], faint: float) -> Iterator[_Link]:
        suspects = [link for link in links if link.straightness[0] >= _DEAD_END]
        suspects = sorted(suspects, key=lambda link: link.seam_strength)[:_MOST_TRIALS]
        return (link for link in suspects if self._proves_fold(link, faint))

    def _proves_fold(self, link: _Link, faint: float) -> bool:
        graph, edge = self._graph, link.edge_ids[0]
        ends = graph.edges[edge]
        # An honest neck, or an edge across a void, joins two places on the boundary.
        is_inside = link.straightness[0] >= _THROUGH and all(
            graph.fullness(end, link.reach) >= _FULL for end in ends
        )
        n_steps = graph.steps_round(link.edge_ids[:1], graph.n_nodes)[0]
        reach = int(_SURROUNDINGS * n_steps)
        straightness = min(graph.straightness(end, reach) for end in ends)
        if not is_inside and straightness < _BOUNDARY:
            return False
        detour = next(self.distances(ends[:1]))[ends[1]]
        n_radii = detour / self._radius
        if detour < _LONG_IN_LENGTHS * self._lengths[edge]:
            return False

        # Of two thin links between the same parts, neither is evidence against the other.
        is_overlong, is_far = self._relative[edge] >= _BEYOND_CHANCE, link.reach == _NEAR * self._usual
        chance_loop = 0.0 if is_overlong else self._chance_loop
        clump_loop = (
            _CLUMP_LOOP if not (is_far or is_overlong) and n_steps * n_radii < _STEPS_BY_RADII else 0.0
        )
        n_routes = max(_LEAST_ROUTES, chance_loop / n_steps, clump_loop / n_steps)
        sources, sinks = (graph.surroundings(end, reach)[0] for end in ends)
        can_flow = partial(graph.can_flow, sources, sinks)
        units = np.ones(len(graph.edges))
        is_long = n_radii >= _LONG_IN_RADII_IF_INSIDE or (is_overlong and is_far)
        if is_inside and is_long and straightness >= _THROUGH:
            most_edges = _EDGES_A_ROUTE_IF_FAR if is_far else _EDGES_A_ROUTE
            if can_flow(units, max(n_routes, len(link.edge_ids) / most_edges)):
                return True
        # An honest edge across a sparse valley is faint by its length alone.
        least_radii = _LONG_IN_RADII_IF_OVERLONG if is_overlong else _LONG_IN_RADII
        if n_radii < least_radii or not can_flow(units, n_routes):
            return False
        capacities, load = _FLOW_UNITS * np.minimum(self._trust, 1), self._trust[link.edge_ids].sum()
        if is_overlong and can_flow(units, _ROUTES_OF_A_SHEET):
            faint *= _LENIENCE_IF_OVERLONG
        return can_flow(capacities, _FLOW_UNITS * load / faint)

    def _close_stray_chords(self) -> None:
        """Strays also cut across bends. Each keeps the edges that stay near the place it hangs from."""
        graph = self._graph
        is_stray = isolation(graph, self._relative) >= _STRAY
        is_doubted = is_stray[graph.edges].any(axis=1) & (self._relative >= _STRAY) & ~self._is_hard
        doubted = np.flatnonzero(is_doubted & graph.is_open)
        doubted = doubted[np.argsort(-self._local_trust[doubted], kind="stable")]
        graph.is_open[doubted] = False
        graph.connect(doubted)
        closed = doubted[~graph.is_open[doubted]]
        # Filling in to the end would let each chord be a stepping stone for a longer one.
        for _ in range(2):
            is_near = graph.steps_round(closed, _ROUND_A_STRAY * self._usual) > 0
            graph.is_open[closed[is_near]] = True
            closed = closed[~is_near]
        # The links are closed already. What has a long way round now is the thin place of a true loop.
        for link in self._bundles(closed, np.zeros(len(closed))):
            graph.is_open[link.edge_ids] = (
                link.reach >= _NEAR * self._usual and link.straightness[0] < _DEAD_END
            )


def relative_lengths(graph: ClosableGraph, lengths: np.ndarray) -> np.ndarray:
    """Each length over the geometric mean of those a few steps around, so that density does not matter."""
    logs = np.log(lengths)
    adjacency = graph.matrix(np.ones(len(lengths)))
    scales = graph.node_means(logs)
    for _ in range(_DIFFUSION_STEPS):
        scales = adjacency @ scales / graph.degrees
    heads, tails = graph.edges.T
    return np.exp(logs - (scales[heads] + scales[tails]) / 2)


def isolation(graph: ClosableGraph, relative: np.ndarray) -> np.ndarray:
    """The geometric mean of each node's relative lengths. It is large at stray points."""
    return np.exp(graph.node_means(np.log(relative)))


def local_trust(graph: ClosableGraph, relative: np.ndarray) -> np.ndarray:
    """The Jaccard overlap of the ends' neighbours, over the squared relative length."""
    heads, tails = graph.edges.T
    shared = graph.n_shared_neighbors()
    overlaps = (shared + 1) / (graph.degrees[heads] + graph.degrees[tails] - shared)
    return overlaps / np.maximum(relative, _SHORT) ** 2


def rank_discounts(graph: ClosableGraph, relative: np.ndarray) -> np.ndarray:
    """Factors on trust in choosing what to doubt. Two strays side by side must not vouch for each other."""
    heads, tails = graph.edges.T
    discounts = np.maximum(isolation(graph, relative), 1) ** -_ISOLATION_POWER
    return discounts[heads] * discounts[tails] * np.clip(relative, _SHORT, 1) ** 2


def diffused_trust(graph: ClosableGraph, trust: np.ndarray) -> np.ndarray:
    """Lowers the trust of edges whose ends still differ when random values have diffused over the graph.

    Under noise in many dimensions all edges are equally long and few share neighbours, but this shows.
    """
    walk = graph.matrix(trust)
    walk.data *= np.repeat((1 - _LAZINESS) / walk.sum(axis=1), graph.degrees)
    walk = walk.astype(np.float32)
    probes = np.random.default_rng(0).standard_normal((graph.n_nodes, _N_PROBES), dtype=np.float32)
    for _ in range(_DIFFUSION_STEPS):
        probes = _LAZINESS * probes + walk @ probes
    probes /= np.linalg.norm(probes, axis=1, keepdims=True)
    heads, tails = graph.edges.T
    differences = probes.take(heads, axis=0) - probes.take(tails, axis=0)
    jumps = np.einsum("ij,ij->i", differences, differences)
    return trust / (1 + jumps / (np.median(jumps) or 1.0))
