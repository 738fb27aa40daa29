"""Shortcuts: the edges that tie distant parts of a graph together and keep it folded."""

from dataclasses import dataclass
from warnings import warn

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from sdpca.graph import Graph
from sdpca.graph.edges import adjacency, key_pairs, pair_keys
from sdpca.graph.outliers import describe_edge
from sdpca.spelling import option
from sdpca.unfolding.links import LinkSearch
from sdpca_solvers import Solution

# An edge that saves less than this factor on its way round is no shortcut, however many steps that takes.
_LEAST_SAVING = 2.0
# Ways round are measured from as many nodes as keep the searches within this many edges, or from a few.
_SEARCHED_EDGES, _LEAST_SOURCES = 10_000_000, 32


class FoldWarning(UserWarning):
    """False edges seem to tie distant parts of the data together."""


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

    nodes: tuple[int, int]
    length: float
    detour: float
    share: float


def find_shortcuts(graph: Graph, solution: Solution, was_folded: bool = False) -> dict[int, Shortcut]:
    """The suspects by their positions in ``graph.edges``. Removing them all splits no component.

    ``was_folded`` says that shortcuts were removed already, so that further ones need less evidence.
    """
    loads = np.maximum(solution.multipliers, 0) * graph.lengths**2
    # Without a finite bound, the multipliers are not forces.
    if not (np.isfinite(solution.upper_bound) and loads.sum() > 0 and solution.coordinates.any()):
        return {}
    search, pairs, pair_of = _search(graph, solution)
    false_pairs = search.false_edges(was_folded)
    detours = np.zeros(len(pairs))
    detours[false_pairs] = _detours(search, pairs[false_pairs], len(pairs))
    edge_detours = np.where(pair_of >= 0, detours[pair_of], 0.0)
    found = np.flatnonzero(edge_detours > _LEAST_SAVING * graph.lengths)
    shares = loads / loads.sum()
    return {
        edge: Shortcut(
            nodes=tuple(graph.edges[edge].tolist()),
            length=float(graph.lengths[edge]),
            detour=float(edge_detours[edge]),
            share=float(shares[edge]),
        )
        for edge in found[np.argsort(-shares[found], kind="stable")].tolist()
    }


def warn_of_fold(graph: Graph, solution: Solution) -> None:
    """For a finished solve, from the quick passes of the search. It points at the caller of `MVU.fit`."""
    if not solution.coordinates.any():
        return
    search, _, pair_of = _search(graph, solution)
    if (pair := search.quick_proof()) is not None:
        edge = describe_edge(graph, int(np.argmax(pair_of == pair)))
        warn(
            f"The data seems to be folded. {edge}, and joins parts that are otherwise far apart. Set "
            f"{option('robust', True)} to unfold it without such false links.",
            FoldWarning,
            stacklevel=4,
        )


def _search(graph: Graph, solution: Solution) -> tuple[LinkSearch, np.ndarray, np.ndarray]:
    """Copies of a point would stand in for each other's edges, so the search runs on the merged graph.

    Also returns that graph's edges, and for each edge of ``graph`` its position among them, or -1.
    """
    ends = solution.merged[graph.edges]
    proper = ends[:, 0] != ends[:, 1]
    ends = ends[proper]
    # Neighbours get nearby numbers, which keeps searches in cache. A group with no edges gets none.
    is_joined = np.bincount(ends.ravel()) > 0
    order = reverse_cuthill_mckee(adjacency(len(is_joined), ends))
    n_groups, numbers = int(is_joined.sum()), np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(is_joined[order]) - 1
    keys, pair_of_proper = np.unique(pair_keys(n_groups, *numbers[ends].T), return_inverse=True)
    pairs, pair_of = key_pairs(n_groups, keys), np.full(len(proper), -1)
    pair_of[proper] = pair_of_proper
    lengths, weights = np.full(len(pairs), np.inf), np.zeros(len(pairs))
    np.minimum.at(lengths, pair_of_proper, graph.lengths[proper])
    np.maximum.at(weights, pair_of_proper, 1.0 if graph.weights is None else graph.weights[proper])
    radius = float(np.sqrt(np.sum(solution.coordinates**2) / graph.n_nodes))
    return LinkSearch(n_groups, pairs, lengths, weights, radius), pairs, pair_of


def _detours(search: LinkSearch, pairs: np.ndarray, n_edges: int) -> np.ndarray:
    """The shortest way between each pair, or in a large graph through one of a sample of nodes."""
    sources = np.unique(pairs[:, 0])
    most = max(_SEARCHED_EDGES // n_edges, _LEAST_SOURCES)
    detours = np.full(len(pairs), np.inf)
    for distances in search.distances(np.random.default_rng(0).permutation(sources)[:most]):
        np.minimum(detours, distances[pairs].sum(axis=1), out=detours)
    return detours
