"""From a user's graph to the problem that solvers take, and from their answers back."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csgraph

from sdpca.graph import Graph
from sdpca.graph.components import describe_sizes
from sdpca.graph.edges import adjacency, label_components, length_matrix
from sdpca.graph.feasibility import NARROWEST_BAND, has_short_edges, least_lengths, negligible_length
from sdpca.graph.outliers import REMEDY, describe_edge
from sdpca.spelling import either
from sdpca_solvers.available import available_bytes
from sdpca_solvers.certificate.spectrum import Spectrum
from sdpca_solvers.linalg.threads import sparse_threading
from sdpca_solvers.model.edge_term import EdgeTerm
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.solution import Solution, Status, WarmStart

# Solvers square lengths, and multiply and divide the squares.
LENGTH_RANGE = (1e-60, 1e60)


@dataclass(frozen=True, eq=False)
class MergedGraph:
    """A graph with its negligible edges contracted, and its parallel hard edges made one."""

    graph: Graph
    max_shrink: float | None
    problem: Problem
    problem_node: np.ndarray  # of each of the graph's nodes
    shortest_edge: np.ndarray  # in the graph, of each of the problem's edges: it sets the length
    longest_edge: np.ndarray  # likewise; it sets the least length
    # If merging alone shows that the bands cannot be met: multipliers with no Laplacian and a negative cost.
    contradiction: np.ndarray | None
    least_lengths: np.ndarray | None  # that the graph's edges must keep, if any must
    penalties: np.ndarray | None  # of the graph's edges, under soft constraints

    @property
    def n_graph_edges(self) -> int:
        return len(self.graph.edges)

    @property
    def groups(self) -> np.ndarray:
        """Each node's group, numbered by first member."""
        first_member = np.unique(self.problem_node, return_index=True)[1]
        return np.argsort(np.argsort(first_member))[self.problem_node]

    def with_penalties_times(self, factor: float) -> "MergedGraph":
        assert self.penalties is not None
        term = replace(self.problem.term, penalty=factor * self.problem.term.penalty)
        return replace(self, problem=replace(self.problem, term=term), penalties=factor * self.penalties)

    def has_short_edges(self, coordinates: np.ndarray) -> bool:
        """Whether the graph's nodes, at these places, leave a hard edge too short."""
        return has_short_edges(self.graph, coordinates, self.least_lengths)

    def restrict(self, coordinates: np.ndarray, multipliers: np.ndarray | None) -> WarmStart:
        """An answer for the graph, as a start for the problem."""
        merged = np.empty((self.problem.n_nodes, coordinates.shape[1]))
        merged[self.problem_node] = coordinates
        if multipliers is None:
            return WarmStart(merged, None)
        pulls, pushes = multipliers[self.shortest_edge], multipliers[self.longest_edge]
        return WarmStart(merged, np.maximum(pulls, 0.0) + np.minimum(pushes, 0.0))

    def summed_multipliers(self, multipliers: np.ndarray) -> np.ndarray:
        """Of the problem's edges: each takes over those of the hard edges that were merged into it."""
        weights, problem = multipliers[self.shortest_edge], self.problem
        is_left = (multipliers != 0) & (True if self.penalties is None else np.isinf(self.penalties))
        is_left[self.shortest_edge] = False
        ends = np.sort(self.problem_node[self.graph.edges[is_left]], axis=1)
        is_pair = ends[:, 0] < ends[:, 1]
        hard, key = np.flatnonzero(problem.term.is_hard), [problem.n_nodes, 1]
        places = np.searchsorted(problem.edges[hard] @ key, ends[is_pair] @ key)
        np.add.at(weights, hard[places], multipliers[is_left][is_pair])
        return weights

    def graph_multipliers(self, weights: np.ndarray) -> np.ndarray:
        """Each on the edge that sets the limit against which it acts."""
        multipliers = np.zeros(self.n_graph_edges)
        multipliers[np.where(weights < 0, self.longest_edge, self.shortest_edge)] = weights
        return multipliers

    def expand(self, solution: Solution) -> Solution:
        """An answer to the problem, as an answer for the graph, and judged on the graph's own edges.

        Merging stretches no edge, but it may leave one too short.
        """
        coordinates = solution.coordinates[self.problem_node]
        multipliers = self.graph_multipliers(solution.multipliers)
        if self.contradiction is not None:
            history = (replace(solution.history[-1], lower_bound=-np.inf, upper_bound=-np.inf),)
            solution = replace(
                solution, status=Status.INFEASIBLE, history=history, lower_bound=-np.inf, upper_bound=-np.inf
            )
            multipliers = self.contradiction
        elif self.has_short_edges(coordinates):
            solution = replace(
                solution,
                status=Status.STALLED if solution.status is Status.SOLVED else solution.status,
                history=tuple(replace(progress, lower_bound=-np.inf) for progress in solution.history),
                lower_bound=-np.inf,
            )
        return replace(
            solution,
            coordinates=coordinates,
            multipliers=multipliers,
            merged=self.groups,
            penalties=self.penalties,
        )


def merge(
    graph: Graph,
    max_shrink: float | None = None,
    renumber: bool = True,
    spare_bulk: bool = True,
    penalties: np.ndarray | None = None,
) -> MergedGraph:
    """With ``max_shrink``, edges also get a least length. Without ``renumber``, groups keep their order.

    ``spare_bulk`` is as for `negligible_length`. Edges with finite ``penalties`` are soft. Of those, a
    negligible one ties its ends together, and a loop gets the penalty 0, as nothing can change what it costs.

    Raises ValueError if the graph is disconnected, since its variance then has no maximum.
    """
    counts = np.ones(len(graph.edges), dtype=bool) if penalties is None else penalties > 0
    _require_connected(graph, counts)
    is_negligible = counts & (graph.lengths <= negligible_length(graph, spare_bulk))
    groups, spread = _contract(graph, is_negligible)
    order = np.arange(len(spread))
    if renumber:
        # Neighbours get nearby numbers, which keeps the solvers' sweeps over the edges in cache.
        order = csgraph.reverse_cuthill_mckee(adjacency(len(spread), groups[graph.edges[counts]]))
    problem_node, spread = np.argsort(order)[groups], spread[order]
    edges = np.sort(problem_node[graph.edges], axis=1)
    is_hard = has_floor = counts
    if penalties is not None:
        is_loop = edges[:, 0] == edges[:, 1]
        is_hard, has_floor = is_negligible | np.isinf(penalties), ~is_negligible & np.isinf(penalties)
        penalties = np.select([is_hard, is_loop], [np.inf, 0.0], penalties)
    shortest = longest = _shortest_of_each_pair(len(spread), edges, graph.lengths, is_hard)
    lengths = graph.lengths[shortest]
    term, contradiction, least = EdgeTerm.hard(lengths), None, None
    if max_shrink is not None or graph.min_lengths is not None:
        least = has_floor * least_lengths(graph, max_shrink)
        longest = _shortest_of_each_pair(len(spread), edges, -least, is_hard)
        term = EdgeTerm.hard(lengths, np.minimum(least[longest], (1 - NARROWEST_BAND) * lengths))
        room = spread[edges].sum(axis=1)
        contradiction = _contradiction(edges, least - room, graph.lengths + room, shortest, longest)
    if penalties is not None and len(soft := np.flatnonzero(~is_hard & (penalties > 0))):
        # Parallel soft edges stay apart, since each begins to cost at a length of its own.
        shortest, longest = np.r_[shortest, soft], np.r_[longest, soft]
        soft_least = np.zeros(len(soft)) if graph.min_lengths is None else graph.min_lengths[soft]
        order = np.lexsort(edges[shortest].T[::-1])
        shortest, longest = shortest[order], longest[order]
        term = EdgeTerm(np.r_[term.least, soft_least][order], graph.lengths[shortest], penalties[shortest])
        # No padding bounds what an edge at its penalty could gain, so negligible edges count as length 0.
        spread = np.zeros(len(spread))
    _require_in_range(graph, shortest)
    mass = np.bincount(problem_node).astype(np.float64)
    problem = Problem(edges[shortest], term, mass, spread)
    return MergedGraph(
        graph, max_shrink, problem, problem_node, shortest, longest, contradiction, least, penalties
    )


def _contradiction(
    edges: np.ndarray, least: np.ndarray, most: np.ndarray, shortest: np.ndarray, longest: np.ndarray
) -> np.ndarray | None:
    """Multipliers that expose a loop with a length, or parallel edges whose bands do not meet."""
    multipliers = np.zeros(len(edges))
    multipliers[(edges[:, 0] == edges[:, 1]) & (least > 0)] = -1
    clashing = least[longest] > most[shortest]
    multipliers[shortest[clashing]], multipliers[longest[clashing]] = 1, -1
    return multipliers if multipliers.any() else None


def _require_connected(graph: Graph, counts: np.ndarray) -> None:
    n_components, labels = label_components(graph.n_nodes, graph.edges[counts])
    if n_components > 1:
        names = graph.node_names or range(graph.n_nodes)
        path, first = "no path", "Add edges between them (more neighbours, if it was made of neighbours),"
        if not counts.all():
            path = "no path of edges with a weight above 0"
            first = "Give weight to edges between them. Or remove the edges of weight 0, and then"
        separately = either("--disconnected separate", "MVU(disconnected='separate')")
        largest = either("--largest-component", "largest_component(graph)")
        raise ValueError(
            f"The graph has {describe_sizes(labels)} ({path} joins nodes {names[0]!r} and "
            f"{names[int(np.argmax(labels != labels[0]))]!r}), so its variance is unbounded. {first} "
            f"unfold each component separately with {separately}, or keep the largest with {largest}."
        )


def _require_in_range(graph: Graph, kept: np.ndarray) -> None:
    lengths, (least, most) = graph.lengths[kept], LENGTH_RANGE
    if len(lengths) == 0 or least <= lengths.min() <= lengths.max() <= most:
        return
    remedy = "Rescale the data."
    if np.median(graph.lengths) <= most < lengths.max():
        remedy = f"{describe_edge(graph, kept[lengths.argmax()])}. {REMEDY}"
    raise ValueError(
        f"Edge lengths run from {lengths.min():.3g} to {lengths.max():.3g}, outside the range "
        f"{least:g} to {most:g} that the solvers take. {remedy}"
    )


def _contract(graph: Graph, negligible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's group, and for each group the longest way from its first node to another."""
    edges, lengths = graph.edges[negligible], graph.lengths[negligible]
    n_groups, groups = label_components(graph.n_nodes, edges)
    spread = np.zeros(n_groups)
    if lengths.any():
        firsts = np.unique(groups, return_index=True)[1]
        matrix = length_matrix(graph.n_nodes, edges, lengths)
        np.maximum.at(spread, groups, csgraph.dijkstra(matrix, directed=False, indices=firsts, min_only=True))
    return groups, spread


def _shortest_of_each_pair(
    n_nodes: int, ordered_edges: np.ndarray, lengths: np.ndarray, among: np.ndarray
) -> np.ndarray:
    """Positions of the edges to keep of the mask ``among``, sorted by their ends. Loops constrain nothing."""
    first, second = ordered_edges.T
    keys = np.where(among & (first != second), first * n_nodes + second, -1)
    order = np.argsort(keys)
    order = order[keys[order] >= 0]
    if np.any(np.diff(keys[order]) == 0):
        order = np.lexsort((lengths, keys))
        order = order[np.diff(keys[order], prepend=-1) != 0]
    return order


def pose(
    graph: Graph, constraints: str, max_shrink: float, penalty: float, renumber: bool = True
) -> MergedGraph:
    """The options are those of `unfold`, and ``renumber`` is as for `merge`.

    Soft edges bound the variance if the Laplacian of their penalties has ``λ₂ > 1``. They are scaled to
    ``λ₂ = penalty``, which therefore means the same for any size of graph and any units.
    """
    if constraints != "soft":
        return merge(graph, max_shrink if constraints == "equality" else None, renumber)
    merged = merge(graph, renumber=renumber, penalties=relative_penalties(graph))
    problem = merged.problem
    if not problem.term.is_soft:
        return merged
    spectrum = Spectrum(problem, np.random.default_rng(0), available_bytes())
    with sparse_threading():
        connectivity = spectrum.algebraic_connectivity(problem.term.firmest_weights())
    return merged.with_penalties_times(penalty / connectivity)


@np.errstate(divide="ignore", over="ignore", invalid="ignore")
def relative_penalties(graph: Graph) -> np.ndarray:
    """``weight / length²``, so that an edge pays by the share that it is stretched."""
    weights = np.ones(len(graph.edges)) if graph.weights is None else graph.weights
    weights = weights / (np.max(weights, where=np.isfinite(weights), initial=0.0) or 1.0)
    return np.where(weights > 0, weights / graph.lengths**2, 0.0)
