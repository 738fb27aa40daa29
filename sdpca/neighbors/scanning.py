"""Searches without a tree, for distances that no box or ball bounds.

Each pair gets a cheap lower bound, a tile at a time, and is measured only if that leaves it in contention.
Nothing relies on the triangle inequality.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from sdpca.cores import count_cores
from sdpca.neighbors.compilation import compiled_methods, kernel
from sdpca.neighbors.metrics import Metric
from sdpca.neighbors.overlaps import Amounts, Sets, Symbols, are_sets
from sdpca.neighbors.planes import Planes
from sdpca.neighbors.ranking import insert_in_heap, precedes, sort_rows
from sdpca.neighbors.rules import NO_INDEX
from sdpca.neighbors.searcher import Queries, SearchOptions
from sdpca.neighbors.threads import run_blas_tasks
from sdpca_solvers.linalg.threads import one_blas_thread

_QUERIES_AT_ONCE = 256
_REFERENCES_AT_ONCE = 512


@compiled_methods
class Rows(Protocol):
    """Points prepared for one metric: a named tuple of arrays, each with an entry for every point."""

    def floors(self, others: Any) -> np.ndarray:
        """For all pairs, at most what `measure` computes, and not negative. Only Python calls this."""

    def measure(self, row: int, others: Any, other: int, scratch: np.ndarray) -> float:
        """The distance of one pair, the same either way round. `scratch` has room for a point."""


@dataclass(eq=False)
class Scanner(SearchOptions):
    """Exact search by Tanimoto, Hamming or tangent distance, with the methods of `Searcher`."""

    points: Any
    metric: Metric
    _are_sets: bool = field(init=False, repr=False)
    _prepared: dict[bool, Rows] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.algorithm.endswith("_tree"):
            raise ValueError(
                f'algorithm="{self.algorithm}" prunes with boxes and balls, which do not bound the '
                f'{self.metric.name} distance. Use "auto".'
            )
        self._are_sets = self.metric.tangents is None and are_sets(self.points)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_prepared": {}}

    def nearest(
        self, queries: Queries, k: int, limits: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        # Each row is a heap from the start: placeholders at the limit lose to anything within it.
        distances, indices = np.empty((len(queries.points), k)), np.full((len(queries.points), k), NO_INDEX)
        distances[:] = np.inf if limits is None else limits[:, None]

        def search(rows: slice, block: Rows, references: Rows) -> None:
            heaps, scratch = (distances[rows].ravel(), indices[rows].ravel()), np.empty(self.points.shape[1])
            groups = np.array(queries.groups[rows])
            for first, floors in self._tiles(block, len(groups), references):
                _keep_nearest(
                    block, groups, references, queries.reference_groups, first, floors, *heaps, scratch
                )
            sort_rows(*heaps, np.arange(len(groups) + 1) * k)

        self._run(search, queries.points)
        distances[indices == NO_INDEX] = np.inf
        return distances, indices

    def within(self, queries: Queries, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        counts = np.zeros(len(queries.points) + 1, dtype=np.int64)
        found = {-1: (np.empty(0), np.empty(0, dtype=np.int64))}

        def search(rows: slice, block: Rows, references: Rows) -> None:
            groups, parts = queries.groups[rows], []
            for first, floors in self._tiles(block, len(groups), references):
                pairs = np.column_stack(np.nonzero(floors <= radius)) + np.array([0, first])
                pairs = pairs[groups[pairs[:, 0]] != queries.reference_groups[pairs[:, 1]]]
                lengths = self._measure(block, references, pairs)
                parts.append((lengths[lengths <= radius], *pairs[lengths <= radius].T))
            lengths, owners, indices = map(np.concatenate, zip(*parts, strict=True))
            order = np.lexsort((indices, lengths, owners))
            found[rows.start] = lengths[order], indices[order]
            counts[1:][rows] = np.bincount(owners, minlength=len(groups))

        self._run(search, queries.points)
        distances, indices = map(np.concatenate, zip(*(found[start] for start in sorted(found)), strict=True))
        return distances, indices, np.cumsum(counts)

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        references = self._references(self._are_sets)
        return self._measure(references, references, pairs)

    def _measure(self, rows: Rows, others: Rows, pairs: np.ndarray) -> np.ndarray:
        lengths, scratch = np.empty(len(pairs)), np.empty(self.points.shape[1])
        _measure_rows(rows, others, np.ascontiguousarray(pairs, dtype=np.int64), scratch, lengths)
        return lengths

    def _run(self, search: Callable[[slice, Rows, Rows], None], points: np.ndarray) -> None:
        """Call `search` with each block of the queries, both as a range and prepared, and the references."""
        as_sets = self._are_sets and are_sets(points)
        references = self._references(as_sets)

        def search_block(start: int) -> None:
            rows = slice(start, start + _QUERIES_AT_ONCE)
            block = _part(references, rows) if points is self.points else self._prepare(points[rows], as_sets)
            search(rows, block, references)

        run_blas_tasks(search_block, range(0, len(points), _QUERIES_AT_ONCE), count_cores(self.n_jobs))

    def _tiles(self, block: Rows, n_queries: int, references: Rows) -> Iterator[tuple[int, np.ndarray]]:
        """The first reference of each tile, and the lower bounds."""
        for first in range(0, len(self.points), _REFERENCES_AT_ONCE):
            stop = min(first + _REFERENCES_AT_ONCE, len(self.points))
            if self.algorithm == "naive":
                yield first, np.full((n_queries, stop - first), -1.0)
            else:
                yield first, block.floors(_part(references, slice(first, stop)))

    def _references(self, as_sets: bool) -> Rows:
        if as_sets not in self._prepared:
            # One thread, so that the rounding does not depend on how many there are.
            with one_blas_thread():
                self._prepared[as_sets] = self._prepare(self.points, as_sets)
        return self._prepared[as_sets]

    def _prepare(self, points: np.ndarray, as_sets: bool) -> Rows:
        if self.metric.tangents is not None:
            return Planes.through(points, self.metric.tangents)
        is_hamming = self.metric.name == "hamming"
        if as_sets:
            return Sets.of(points, is_hamming)
        return Symbols(np.array(points)) if is_hamming else Amounts.of(points)


def _part(rows: Any, part: slice) -> Rows:
    return rows._make(array[part] for array in rows)


@kernel
def _keep_nearest(
    queries: Rows,
    groups: np.ndarray,
    references: Rows,
    reference_groups: np.ndarray,
    first: int,
    floors: np.ndarray,
    distances: np.ndarray,
    indices: np.ndarray,
    scratch: np.ndarray,
) -> None:
    k = len(distances) // len(floors)
    for query in range(len(floors)):
        top = query * k
        worst, worst_index = distances[top], indices[top]
        for column in range(floors.shape[1]):
            index = first + column
            if (
                floors[query, column] <= worst
                and precedes(floors[query, column], index, worst, worst_index)
                and reference_groups[index] != groups[query]
            ):
                length = queries.measure(query, references, index, scratch)
                if precedes(length, index, worst, worst_index):
                    insert_in_heap(distances, indices, top, k, k, length, index)
                    worst, worst_index = distances[top], indices[top]


@kernel
def _measure_rows(rows: Rows, others: Rows, pairs: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    for pair in range(len(pairs)):
        out[pair] = rows.measure(pairs[pair, 0], others, pairs[pair, 1], scratch)
