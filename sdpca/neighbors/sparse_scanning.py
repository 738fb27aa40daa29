"""Exact search among sparse rows.

Each query first gets a shortlist of the lowest floors, and only those are measured. If the last floor does
not rule out everything else, as with many ties, the query is scanned again up to the distance now known.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sdpca.cores import count_cores
from sdpca.neighbors import sparse_points
from sdpca.neighbors.compilation import kernel
from sdpca.neighbors.ranking import insert_sorted, precedes
from sdpca.neighbors.rules import NO_INDEX
from sdpca.neighbors.scanning import Scanner
from sdpca.neighbors.screening import Screen, Shortlists, shortlist
from sdpca.neighbors.searcher import Queries, SearchOptions
from sdpca.neighbors.sparse_points import Entries, SparsePoints
from sdpca.neighbors.threads import run_tasks

# The scores of a block stay in a core's first cache. Smaller blocks only serve to occupy the threads.
_LEAST_BLOCK, _MOST_BLOCK = 1024, 4096
_QUERIES_AT_ONCE, _SHORTLISTS_AT_ONCE, _PAIRS_AT_ONCE = 128, 1024, 2**14
_KINDS = {
    "tanimoto": sparse_points.TANIMOTO,
    "hamming": sparse_points.HAMMING,
    2.0: sparse_points.EUCLIDEAN,
    1.0: sparse_points.MANHATTAN,
}


@dataclass(eq=False)
class SparseScanner(Scanner):
    """A `Scanner` whose points and queries are `SparsePoints`."""

    _screen: Screen | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        SearchOptions.__post_init__(self)
        if self.algorithm.endswith("_tree"):
            raise ValueError(f'algorithm="{self.algorithm}" needs dense points, but X is sparse. Use "auto".')
        self._are_sets = False

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_screen": None}

    def nearest(
        self, queries: Queries, k: int, limits: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        n_queries = len(queries.points)
        if not self._is_screened or n_queries == 0:
            return super().nearest(queries, k, limits)
        floors, candidates = self._shortlists(queries, k + 6 + k // 4)
        distances, indices = np.empty((n_queries, k)), np.full((n_queries, k), NO_INDEX)
        distances[:] = np.inf if limits is None else limits[:, None]
        is_settled = np.empty(n_queries, dtype=bool)

        def measure(rows: slice, block: Any, references: Any) -> None:
            found = distances[rows], indices[rows], is_settled[rows]
            _measure_shortlists(block, references, floors[rows], candidates[rows], *found)

        self._run(measure, queries.points)
        if len(rest := np.flatnonzero(~is_settled)):
            again = Queries(queries.points[rest], queries.groups[rest], queries.reference_groups)
            distances[rest], indices[rest] = super().nearest(again, k, distances[rest, -1])
        distances[indices == NO_INDEX] = np.inf
        return distances, indices

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        references = self._references(False)
        parts = np.array_split(pairs, 1 + len(pairs) // _PAIRS_AT_ONCE)
        n_threads = count_cores(self.n_jobs)
        return np.concatenate(
            run_tasks(lambda part: self._measure(references, references, part), parts, n_threads)
        )

    def euclidean_lengths(self, points: SparsePoints, pairs: np.ndarray) -> np.ndarray:
        """From rows of `points` to references, whatever the metric."""
        ends: Iterator[Any] = (
            Entries.of(each, sparse_points.EUCLIDEAN, 2.0) for each in (points, self.points)
        )
        return self._measure(next(ends), next(ends), pairs)

    @property
    def _kind(self) -> int:
        return _KINDS.get(
            self.metric.p if self.metric.is_minkowski else self.metric.name, sparse_points.MINKOWSKI
        )

    @property
    def _is_screened(self) -> bool:
        """A largest difference is no sum over the columns, so Chebyshev distances are all measured."""
        return self.algorithm != "naive" and self.metric.p != np.inf

    def _built_screen(self) -> Screen:
        if self._screen is None:
            size = np.clip(len(self.points) // (6 * count_cores(self.n_jobs)), _LEAST_BLOCK, _MOST_BLOCK)
            self._screen = Screen(self.points, self._kind, self.metric.p, int(size))
        return self._screen

    def _shortlists(self, queries: Queries, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Floors and indices, ascending. With too few references, the last have `NO_INDEX`."""
        screen, n_queries, n_threads = self._built_screen(), len(queries.points), count_cores(self.n_jobs)
        lists = Shortlists(
            np.full(n_queries * size, np.inf, dtype=np.float32),
            np.full(n_queries * size, NO_INDEX),
            np.full(n_queries, np.inf, dtype=np.float32),
            np.array(queries.groups, dtype=np.int64),
        )
        groups, blocks = np.array(queries.reference_groups, dtype=np.int64), screen.postings

        def offer(terms: Any, first: int, block: int, is_mutual: bool) -> None:
            scores = np.empty(len(blocks[block].sizes), dtype=np.float32)
            shortlist(terms, first, blocks[block], lists, groups, is_mutual, scores)

        def offer_all(first: int) -> None:
            terms = screen.terms_of(self._prepare(queries.points[first : first + _SHORTLISTS_AT_ONCE], False))
            for block in range(len(blocks)):
                offer(terms, first, block, False)

        def offer_mutually(pair: tuple[int, int]) -> None:
            offer(screen.terms[pair[1]], blocks[pair[1]].first, pair[0], pair[0] != pair[1])

        if queries.points is self.points:
            # Each pair of blocks is scored once. Within a round no two pairs share a block, nor so a list.
            for total in range(len(blocks)):
                pairs = [(one, (total - one) % len(blocks)) for one in range(len(blocks))]
                run_tasks(offer_mutually, [pair for pair in pairs if pair[0] <= pair[1]], n_threads)
        else:
            run_tasks(offer_all, range(0, n_queries, _SHORTLISTS_AT_ONCE), n_threads)
        floors, indices = screen.floors(lists.scores).reshape(-1, size), lists.indices.reshape(-1, size)
        order = np.lexsort((indices, lists.scores.reshape(-1, size)))
        return np.take_along_axis(floors, order, 1), np.take_along_axis(indices, order, 1)

    def _run(self, search: Callable[[slice, Any, Any], None], points: Any) -> None:
        references = self._references(False)

        def search_block(start: int) -> None:
            rows = slice(start, start + _QUERIES_AT_ONCE)
            search(rows, self._prepare(points[rows], False), references)

        run_tasks(search_block, range(0, len(points), _QUERIES_AT_ONCE), count_cores(self.n_jobs))

    def _tiles(self, block: Any, n_queries: int, references: Any) -> Iterator[tuple[int, np.ndarray]]:
        if not self._is_screened:
            for first in range(0, len(self.points), _LEAST_BLOCK):
                yield first, np.zeros((n_queries, min(_LEAST_BLOCK, len(self.points) - first)))
            return
        screen = self._built_screen()
        terms = screen.terms_of(block)
        for postings in screen.postings:
            yield postings.first, screen.floors(screen.scores(terms, postings))

    def within(self, queries: Queries, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._is_screened:
            # Once, before the threads ask for it.
            self._built_screen()
        return super().within(queries, radius)

    def _prepare(self, points: Any, as_sets: bool) -> Any:
        return Entries.of(points, self._kind, self.metric.p)


@kernel
def _measure_shortlists(
    queries: Entries,
    references: Entries,
    floors: np.ndarray,
    candidates: np.ndarray,
    distances: np.ndarray,
    indices: np.ndarray,
    is_settled: np.ndarray,
) -> None:
    last = distances.shape[1] - 1
    for query in range(len(floors)):
        kept, kept_indices = distances[query], indices[query]
        is_settled[query] = False
        for place in range(floors.shape[1]):
            floor, index = floors[query, place], candidates[query, place]
            # Negative scores all have the floor 0, so among those a later one may have a lower index.
            if index == NO_INDEX or (floor > 0 and precedes(kept[last], kept_indices[last], floor, index)):
                is_settled[query] = True
                break
            length = queries.measure(query, references, index, kept)
            if precedes(length, index, kept[last], kept_indices[last]):
                insert_sorted(kept, kept_indices, 0, last, length, index)
