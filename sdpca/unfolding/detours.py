"""Ways round an edge: shortest paths in a graph whose edges can be cut and restored."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra, maximum_flow

Pair = tuple[int, int]


class Detour(NamedTuple):
    """Infinitely long, with no steps, where there is no path."""

    length: float
    steps: list[Pair]


class CuttableGraph:
    """From a symmetric matrix of positive lengths. A cut edge stays stored, with an infinite length."""

    def __init__(self, lengths: sp.csr_array) -> None:
        lengths.sort_indices()
        self._lengths = lengths.data
        self.median_length = float(np.median(lengths.data))
        self.mean_degree = lengths.nnz / lengths.shape[0]
        # Narrow indices spare SciPy a conversion in every search.
        pattern = lengths.indices.astype(np.int32), lengths.indptr.astype(np.int32)
        self._matrix = sp.csr_array((lengths.data.copy(), *pattern), shape=lengths.shape)

    def length(self, pair: Pair) -> float:
        return float(self._lengths[self._slot(*pair)])

    def spaced_edges(self, count: int) -> list[Pair]:
        slots = np.linspace(0, self._matrix.nnz - 1, count).astype(int)
        heads = np.searchsorted(self._matrix.indptr, slots, side="right") - 1
        return list(zip(heads.tolist(), self._matrix.indices[slots].tolist(), strict=True))

    def is_cut(self, pair: Pair) -> bool:
        return bool(np.isinf(self._matrix.data[self._slot(*pair)]))

    def cut(self, pairs: Iterable[Pair]) -> None:
        for i, j in pairs:
            self._matrix.data[[self._slot(i, j), self._slot(j, i)]] = np.inf

    def restore(self, pairs: Iterable[Pair]) -> None:
        for i, j in pairs:
            self._matrix.data[[self._slot(i, j), self._slot(j, i)]] = self.length((i, j))

    def n_shared_neighbors(self, pairs: np.ndarray) -> np.ndarray:
        return np.diff(self._matrix[pairs[:, 0]].multiply(self._matrix[pairs[:, 1]]).tocsr().indptr)

    def distances(self, node: int, limit: float = np.inf) -> np.ndarray:
        return dijkstra(self._matrix, indices=node, limit=limit)

    def detour(self, pair: Pair, limit: float = np.inf) -> Detour:
        """The shortest way between the ends of a cut edge, if there is one within ``limit``."""
        start, end = pair
        # Most detours are short, and a search costs what it reaches.
        for reach in np.unique(np.minimum(self.length(pair) * np.array([3, 12, np.inf]), limit)):
            distances, previous = dijkstra(self._matrix, indices=start, limit=reach, return_predecessors=True)
            if np.isfinite(distances[end]):
                nodes = [end]
                while nodes[-1] != start:
                    nodes.append(int(previous[nodes[-1]]))
                return Detour(float(distances[end]), [(min(step), max(step)) for step in pairwise(nodes)])
        return Detour(np.inf, [])

    def n_routes(self, sources: np.ndarray, sinks: np.ndarray) -> int:
        """How many paths with no edge in common join two disjoint sets of nodes, given as masks."""
        labels = np.where(sources, 0, np.where(sinks, 1, np.arange(len(sources)) + 2))
        stored = self._matrix.tocoo()
        heads, tails = labels[stored.row], labels[stored.col]
        is_open = np.isfinite(stored.data) & (heads != tails)
        capacities = sp.csr_array(
            (np.ones(is_open.sum(), np.int32), (heads[is_open], tails[is_open])), shape=(len(labels) + 2,) * 2
        )
        return int(maximum_flow(capacities, 0, 1).flow_value)

    def _slot(self, i: int, j: int) -> int:
        first, last = self._matrix.indptr[i : i + 2]
        return int(first + np.searchsorted(self._matrix.indices[first:last], j))
