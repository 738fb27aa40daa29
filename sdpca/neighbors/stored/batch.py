"""The search for one batch of queries, which meets the blocks one at a time.

Each query first meets its *home*, the block likeliest to hold its neighbours. One walk down the top then
takes to every other block the queries that cannot rule it out, so a batch maps no block more than twice.
The traversals and the rule are those of the search in memory. The rule's state outlives each visit.
"""

import numpy as np

from sdpca.neighbors.blocked import BLOCK_SIZE
from sdpca.neighbors.compilation import kernel
from sdpca.neighbors.ranking import sort_rows
from sdpca.neighbors.rules import MAX_SORTED, Exclusion, Nearest
from sdpca.neighbors.searcher import N_PROBES, Plan, blocked_advantage, run_plan, walk_single_tree
from sdpca.neighbors.stored.layout import kd_tree
from sdpca.neighbors.stored.tree_file import TreeFile
from sdpca.neighbors.traversal import comes_first
from sdpca.neighbors.trees import Tree, build_tree, point_gap

# The row of a query that is not one of the points.
NO_ROW = -3
# Nanoseconds for each coordinate of a block, to arrange it for the blocked search.
_ARRANGING_TIME = 10
_FEWEST_FOR_BLOCKED = 4 * N_PROBES


class Batch:
    """Mapped queries, and the best neighbours so far. Each leaves out the point in its own row."""

    def __init__(self, tree: TreeFile, points: np.ndarray, rows: np.ndarray, k: int, n_threads: int) -> None:
        self._tree, self._rows, self._n_threads = tree, rows, n_threads
        self._queries = _unordered(points, tree.metric.p)
        self._rule = Nearest.start(k, _by_row(self._queries, rows, tree.top), self._queries)

    def search(self) -> tuple[np.ndarray, np.ndarray]:
        """Distances in the mapped space, and indices."""
        homes = np.empty(len(self._rows), dtype=np.int64)
        _find_homes(self._queries, self._tree.top, homes)
        order = np.argsort(homes, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(homes[order])) + 1):
            self._visit(members, self._tree.block(int(homes[members[0]])))
        return self._finish(homes)

    def search_from(self, leaf: int, block: Tree) -> tuple[np.ndarray, np.ndarray]:
        """The same, for queries that are a run of one block's points."""
        members = self._queries.indices
        is_whole = len(members) == len(block.points)
        self._visit(members, block, block._replace(indices=members) if is_whole else None)
        return self._finish(np.full(len(members), leaf))

    def _finish(self, homes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        top, rule = self._tree.top, self._rule
        pending = [(0, self._queries.indices)]
        while pending:
            node, members = pending.pop()
            if top.right[node]:
                children = [self._sift(members, child) for child in (node + 1, int(top.right[node]))]
                children.sort(key=lambda child: child[0], reverse=True)
                pending += [(rank[-1], needy) for rank, needy in children if len(needy)]
            # Horizons may have shrunk while the leaf was waiting.
            elif len(members := self._sift(members[homes[members] != node], node)[1]):
                self._visit(members, self._tree.block(node))
        if rule.n_found.min() < rule.k:
            raise self._tree.file.damaged("some of its points cannot be reached")
        if rule.k > MAX_SORTED:
            sort_rows(rule.distances, rule.indices, np.arange(len(homes) + 1) * rule.k)
        return rule.distances.reshape(-1, rule.k), rule.indices.reshape(-1, rule.k)

    def _sift(self, members: np.ndarray, node: int) -> tuple[tuple[float, int, int], np.ndarray]:
        """A node's rank, which is lowest for the one to take first, and the queries that need it."""
        top, needy = self._tree.top, np.empty_like(members)
        n_needy, total_gap = _keep_needy(self._rule, self._queries, members, top, node, needy)
        return (total_gap / max(1, n_needy), int(top.lowest_index[node]), node), needy[:n_needy].copy()

    def _visit(self, members: np.ndarray, block: Tree, own_tree: Tree | None = None) -> None:
        n_points, n_features = block.points.shape
        if block.p == 2 and n_features > 3 and len(members) >= _FEWEST_FOR_BLOCKED:
            probes = members[:: 1 + len(members) // N_PROBES]
            plan, rule = self._plan("single_tree", self._arrange(probes), block, is_trial=True)
            work = walk_single_tree(rule, plan, 0) / len(probes)
            advantage = blocked_advantage(work, len(members), n_points, n_features)
            if advantage * len(members) > _ARRANGING_TIME * block.points.size:
                tiles = _tiled(block.points, block.indices, block.p)
                self._run("blocked", self._arrange(members), tiles)
                return
        if own_tree is None:
            self._run("single_tree", self._arrange(members), block)
        else:
            self._run("dual_tree", own_tree, block)

    def _arrange(self, members: np.ndarray) -> Tree:
        """A shallow tree of some queries, whose indices are their places in the batch."""
        tree = build_tree(self._queries.points[members], self._queries.p, "kd", "median", BLOCK_SIZE)
        return tree._replace(indices=members[tree.indices])

    def _plan(
        self, algorithm: str, queries: Tree, block: Tree, is_trial: bool = False
    ) -> tuple[Plan, Nearest]:
        """The batch's rule, for some of its queries. A trial gets lists of its own, and changes nothing."""
        members, whole = queries.indices, self._rule
        exclusion = _by_row(queries, self._rows[members], block)
        distances, indices = whole.distances, whole.indices
        if is_trial:
            distances, indices = (kept.reshape(-1, whole.k)[members].ravel() for kept in (distances, indices))
            queries = queries._replace(indices=np.arange(len(members)))
        rule = Nearest.start(0, exclusion, queries)._replace(
            k=whole.k,
            distances=distances,
            indices=indices,
            n_found=whole.n_found[members],
            worst_distance=whole.worst_distance[members],
            worst_index=whole.worst_index[members],
        )
        return Plan(algorithm, queries, block, exclusion), rule

    def _run(self, algorithm: str, queries: Tree, block: Tree) -> None:
        plan, rule = self._plan(algorithm, queries, block)
        run_plan(plan, rule, self._n_threads)
        members, whole = queries.indices, self._rule
        whole.n_found[members] = rule.n_found
        whole.worst_distance[members], whole.worst_index[members] = rule.worst_distance, rule.worst_index


def load_search_kernels(n_features: int) -> None:
    points, rows = np.eye(2), np.arange(2)
    tree = _tiled(points, rows, 2.0)
    exclusion = _by_row(tree, rows, tree)
    rule = Nearest.start(1, exclusion, tree)
    _find_homes(tree, tree, rows.copy())
    _keep_needy(rule, tree, rows, tree, 0, rows.copy())
    for algorithm in ("single_tree", "dual_tree", *(["blocked"] if n_features > 3 else [])):
        run_plan(Plan(algorithm, tree, tree, exclusion), rule, 1)
    sort_rows(rule.distances, rule.indices, rows)


def _unordered(points: np.ndarray, p: float) -> Tree:
    """Points as a tree of one unbounded leaf."""
    corners = np.full((2, 1, points.shape[1]), np.inf)
    corners[0] = -np.inf
    links = np.array([[0], [len(points)], [0], [0]])
    return kd_tree(
        np.require(points, requirements=["C", "A", "W"]), np.arange(len(points)), links, corners, p
    )


def _tiled(points: np.ndarray, rows: np.ndarray, p: float) -> Tree:
    """A block as the blocked search needs it."""
    # In ascending order, the lowest of the new tree's indices stands for the lowest row.
    order = np.argsort(rows)
    tree, rows = build_tree(points[order], p, "kd", "median", BLOCK_SIZE), rows[order]
    return tree._replace(indices=rows[tree.indices], lowest_index=rows[tree.lowest_index])


def _by_row(queries: Tree, rows: np.ndarray, references: Tree) -> Exclusion:
    """Each point is a group alone, and no node is taken for a group."""
    return Exclusion(
        rows, references.indices, np.full(len(queries.start), -1), np.full(len(references.start), -2)
    )


@kernel
def _find_homes(queries: Tree, top: Tree, homes: np.ndarray) -> None:
    for query in range(len(homes)):
        node = 0
        while top.right[node]:
            left, right = node + 1, top.right[node]
            left_gap, right_gap = point_gap(queries, query, top, left), point_gap(queries, query, top, right)
            node = left if comes_first(top, left, left_gap, right, right_gap) else right
        homes[query] = node


@kernel
def _keep_needy(
    rule: Nearest, queries: Tree, members: np.ndarray, top: Tree, node: int, needy: np.ndarray
) -> tuple[int, float]:
    """List the members that cannot skip a node. Returns their number and the sum of their gaps."""
    n_needy, total_gap = 0, 0.0
    for query in members:
        gap = point_gap(queries, query, top, node)
        if not rule.skips_point(query, top, node, gap):
            needy[n_needy] = query
            n_needy += 1
            total_gap += gap
    return n_needy, total_gap
