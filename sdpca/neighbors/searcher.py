"""Searches among mapped points: builds and keeps the trees, chooses an algorithm and runs it on threads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sdpca.cores import count_cores
from sdpca.neighbors.blocked import BLOCK_SIZE, BlockedSearch
from sdpca.neighbors.distances import measure_pairs
from sdpca.neighbors.ranking import sort_rows
from sdpca.neighbors.rules import MAX_SORTED, Exclusion, Nearest, Within, exclude_groups
from sdpca.neighbors.threads import run_blas_tasks, run_tasks
from sdpca.neighbors.traversal import STACK_SIZE, Rule, dual_tree, single_tree
from sdpca.neighbors.trees import LEAF_SIZE, Tree, build_tree, subtrees
from sdpca.neighbors.validation import check_choice

# Building a tree costs about as much as this many naive queries.
_QUERIES_WORTH_A_TREE = 32
# In many columns, matrix products answer this many queries in about the time that probing a tree takes.
_MANY_FEATURES, _QUERIES_WORTH_A_PROBE = 256, 500
# The queries on which a tree's work is counted.
N_PROBES = 16


class Plan(NamedTuple):
    algorithm: str
    queries: Tree
    references: Tree
    exclusion: Exclusion


def blocked_advantage(work: float, n_queries: int, n_points: int, n_features: int) -> float:
    """Roughly the nanoseconds a query that the blocked search saves over a tree that does `work` for each."""
    tree_time = work * (5 + 0.55 * n_features)
    return tree_time - n_points * (0.15 + n_features * (0.025 + 0.5 / min(n_queries, BLOCK_SIZE)))


def run_plan(plan: Plan, rule: Rule, n_threads: int) -> None:
    """Apply a rule to all the queries."""
    if plan.algorithm == "blocked":
        search = BlockedSearch(rule, plan.queries, plan.references)
        run_blas_tasks(search, subtrees(plan.queries, BLOCK_SIZE), n_threads)
        return
    walk = _walk_dual_tree if plan.algorithm == "dual_tree" else walk_single_tree
    # Enough tasks to balance the threads and answer Ctrl-C, but each worth the cost of a call.
    task_size = int(np.clip(len(plan.queries.points) // (8 * n_threads), 128, 4096))
    run_tasks(lambda node: walk(rule, plan, node), subtrees(plan.queries, task_size), n_threads)


def walk_single_tree(rule: Rule, plan: Plan, query_root: int) -> int:
    stack = np.empty(STACK_SIZE, dtype=np.int64), np.empty(STACK_SIZE)
    return single_tree(rule, plan.queries, query_root, plan.references, *stack)


def _walk_dual_tree(rule: Rule, plan: Plan, query_root: int) -> None:
    stack = np.empty((STACK_SIZE, 2), dtype=np.int64), np.empty(STACK_SIZE)
    dual_tree(rule, plan.queries, query_root, plan.references, *stack)


@dataclass(eq=False, kw_only=True)
class SearchOptions:
    """`nearest_neighbors` describes them. None of them changes a result."""

    algorithm: str = "auto"
    tree: str = "kd"
    split: str = "midpoint"
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ("auto", "naive", "single_tree", "dual_tree", "blocked"))
        check_choice("tree", self.tree, ("kd", "ball"))
        check_choice("split", self.split, ("midpoint", "median"))
        count_cores(self.n_jobs)


class Queries(NamedTuple):
    """What to search for. A query never matches a point with its own group number."""

    points: Any  # an array, or `SparsePoints` if the references are
    groups: np.ndarray
    reference_groups: np.ndarray


@dataclass(eq=False)
class Searcher(SearchOptions):
    """Exact search in a Minkowski space. Trees are built when first needed and then kept."""

    points: np.ndarray
    p: float
    _trees: dict[tuple[str, str, int], Tree] = field(default_factory=dict, init=False, repr=False)
    _n_queries_served: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.isnan(self.p):
            raise ValueError("Trees need a Minkowski distance. Use make_searcher, which takes any metric.")
        if self.algorithm == "blocked" and self.p != 2:
            raise ValueError(
                'algorithm="blocked" needs the euclidean, cosine, correlation, haversine or mahalanobis '
                'metric. Use "auto".'
            )

    def __getstate__(self) -> dict[str, Any]:
        # Trees are several times the size of the points, and quick to build again.
        return vars(self) | {"_trees": {}}

    def nearest(
        self, queries: Queries, k: int, limits: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and indices of shape (n_queries, k).

        Each query must have k points outside its group, unless `limits` gives it a distance to give up at.
        Neighbours that were not found then have an infinite distance.
        """
        if len(queries.points) == 0:
            return np.empty((0, k)), np.empty((0, k), dtype=np.int64)

        def start_rule(plan: Plan, rows: slice) -> Nearest:
            return Nearest.start(k, plan.exclusion, plan.queries, None if limits is None else limits[rows])

        plan = self._plan(queries, start_rule)
        rule = start_rule(plan, slice(None))
        run_plan(plan, rule, count_cores(self.n_jobs))
        if k > MAX_SORTED:
            self._sort(rule.distances, rule.indices, np.arange(len(queries.points) + 1) * k)
        return rule.distances.reshape(-1, k), rule.indices.reshape(-1, k)

    def within(self, queries: Queries, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Distances, indices and offsets: query i has the entries from `offsets[i]` to `offsets[i + 1]`."""
        offsets = np.zeros(len(queries.points) + 1, dtype=np.int64)
        if len(queries.points) == 0:
            return np.empty(0), np.empty(0, dtype=np.int64), offsets

        def start_counting(plan: Plan, rows: slice) -> Within:
            return Within.start(
                radius, plan.exclusion, np.zeros(len(plan.queries.points) + 1, dtype=np.int64)
            )

        plan = self._plan(queries, start_counting)
        counting = start_counting(plan, slice(None))
        run_plan(plan, counting, count_cores(self.n_jobs))
        np.cumsum(counting.cursors, out=offsets[1:])
        storing = Within.start(radius, plan.exclusion, offsets)
        if offsets[-1]:
            run_plan(plan, storing, count_cores(self.n_jobs))
            self._sort(storing.distances, storing.indices, offsets)
        return storing.distances, storing.indices, offsets

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        """The distance within each pair of points."""
        lengths = np.empty(len(pairs))
        measure_pairs(self.points, pairs, self.p, lengths)
        return lengths

    def _plan(self, queries: Queries, start_rule: Callable[[Plan, slice], Rule]) -> Plan:
        algorithm = self._choose(queries, start_rule) if self.algorithm == "auto" else self.algorithm
        return self._arrange(algorithm, queries)

    def _choose(self, queries: Queries, start_rule: Callable[[Plan, slice], Rule]) -> str:
        """The algorithm likely to be fastest, judged by counted work so that it is the same on every run."""
        n_queries, (n_points, n_features) = len(queries.points), self.points.shape
        self._n_queries_served += n_queries
        if self._n_queries_served <= _QUERIES_WORTH_A_TREE:
            return "naive"
        # Queries share bounds only if they are as dense as the points. A short search is not worth compiling
        # a second algorithm for.
        best_tree = "dual_tree" if n_queries >= max(n_points / 2, 20_000) else "single_tree"
        if self.p != 2 or n_features <= 3 or n_queries * n_points * n_features < 2e7:
            return best_tree
        if n_features >= _MANY_FEATURES and self._n_queries_served <= _QUERIES_WORTH_A_PROBE:
            return "blocked"
        # How well a tree prunes depends on the intrinsic dimension, which only trying it reveals.
        rows = slice(None, None, 1 + n_queries // N_PROBES)
        probes = Queries(queries.points[rows], queries.groups[rows], queries.reference_groups)
        plan = self._arrange("single_tree", probes)
        work = walk_single_tree(start_rule(plan, rows), plan, 0) / len(probes.points)
        return "blocked" if blocked_advantage(work, n_queries, n_points, n_features) >= 0 else best_tree

    def _arrange(self, algorithm: str, queries: Queries) -> Plan:
        if algorithm == "blocked":
            layout = ("kd", "median", BLOCK_SIZE)
        else:
            layout = (self.tree, self.split, LEAF_SIZE)
        reference_layout = ("kd", "median", len(self.points)) if algorithm == "naive" else layout
        if reference_layout not in self._trees:
            self._trees[reference_layout] = build_tree(self.points, self.p, *reference_layout)
        references = self._trees[reference_layout]
        # Queries get a tree whatever the algorithm: in its order, each finds its data in the cache.
        if queries.points is self.points and layout == reference_layout:
            query_tree = references
        else:
            query_tree = build_tree(queries.points, self.p, *layout)
        exclusion = exclude_groups(query_tree, queries.groups, references, queries.reference_groups)
        return Plan(algorithm, query_tree, references, exclusion)

    def _sort(self, distances: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> None:
        step = 256
        tasks = [offsets[row : row + step + 1] for row in range(0, len(offsets) - 1, step)]
        run_tasks(lambda part: sort_rows(distances, indices, part), tasks, count_cores(self.n_jobs))


class SphereSearcher(Searcher):
    """Among unit vectors, by the arcs between them. Trees search the chords, which rank alike."""

    def nearest(
        self, queries: Queries, k: int, limits: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        chords, indices = super().nearest(queries, k, None if limits is None else _chords_beyond(limits))
        return np.where(np.isinf(chords), np.inf, arcs_of(chords)), indices

    def within(self, queries: Queries, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        chords, indices, offsets = super().within(queries, float(_chords_beyond(radius)))
        is_within = (arcs := arcs_of(chords)) <= radius
        return arcs[is_within], indices[is_within], np.append(0, np.cumsum(is_within))[offsets]

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        return arcs_of(super().lengths(pairs))


def arcs_of(chords: np.ndarray) -> np.ndarray:
    return 2 * np.arcsin(np.minimum(chords / 2, 1))


def _chords_beyond(arcs: np.ndarray | float) -> np.ndarray:
    """Longer than these arcs' chords, by more than rounding."""
    return 2 * np.sin(np.minimum(arcs, np.pi) / 2) * (1 + 1e-12)
