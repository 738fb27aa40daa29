"""The structure of the trees, and the contract between traversals and rules."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sdpca.neighbors.rules import Nearest, exclude_groups
from sdpca.neighbors.traversal import STACK_SIZE, dual_tree, single_tree
from sdpca.neighbors.trees import MAX_DEPTH, build_tree, subtrees

RANDOM = np.random.default_rng(0).random((20_000, 3))


def stack(*shape):
    return np.empty((STACK_SIZE, *shape), dtype=np.int64), np.empty(STACK_SIZE)


@pytest.mark.parametrize("split", ["midpoint", "median"])
@pytest.mark.parametrize("leaf_size", [1, 16])
@pytest.mark.parametrize(
    "X",
    [RANDOM[:700], np.zeros((300, 2)), 0.5 ** np.arange(400.0)[:, None]],
    ids=["random", "equal", "skewed"],
)
def test_nodes_partition_and_bound_their_points(X, leaf_size, split):
    tree = build_tree(X, 2.0, "ball", split, leaf_size)
    np.testing.assert_array_equal(np.sort(tree.indices), np.arange(len(X)))
    np.testing.assert_array_equal(tree.points, X[tree.indices])
    depth = np.zeros(len(tree.start), dtype=int)
    for node, (start, stop, right) in enumerate(zip(tree.start, tree.stop, tree.right, strict=True)):
        points = tree.points[start:stop]
        np.testing.assert_array_equal([tree.lower[node], tree.upper[node]], [points.min(0), points.max(0)])
        assert tree.radii[node] == pytest.approx(cdist(points, tree.centers[[node]]).max(), rel=1e-12, abs=0)
        assert tree.lowest_index[node] == tree.indices[start:stop].min()
        assert (right == 0) == (len(points) <= leaf_size)
        if right:
            left, axis = node + 1, np.argmax(np.ptp(points, axis=0))
            assert start == tree.start[left] < tree.stop[left] == tree.start[right] < tree.stop[right] == stop
            assert tree.upper[left, axis] <= tree.lower[right, axis]
            assert split == "midpoint" or tree.start[right] == (start + stop) // 2
            depth[[left, right]] = depth[node] + 1
    assert depth.max() <= MAX_DEPTH


def test_the_midpoint_split_halves_the_box():
    tree = build_tree(np.linspace(0, 1, 100)[:, None] ** 3, 2.0, "kd", "midpoint", 8)
    assert tree.upper[1, 0] <= 0.5 <= tree.lower[tree.right[0], 0]


class Tally:
    """A rule in plain Python that counts how each pair of points was dealt with."""

    def __init__(self, queries, references):
        self.queries = queries
        self.distances = cdist(queries.points, references.points)
        self.skipped, self.compared = np.zeros((2, *self.distances.shape), dtype=int)

    def skips(self, rows, references, node, gap):
        pairs = rows, slice(references.start[node], references.stop[node])
        assert gap <= self.distances[pairs].min()
        self.skipped[pairs] += gap > 0.2
        return gap > 0.2

    skips_point = skips

    def skips_node(self, query_node, *reference):
        return self.skips(slice(self.queries.start[query_node], self.queries.stop[query_node]), *reference)

    def compare(self, queries, query, references, start, stop):
        self.compared[query, start:stop] += 1

    def summarize(self, queries, query_node):
        pass


@pytest.mark.parametrize("kind", ["kd", "ball"])
@pytest.mark.parametrize(("traversal", "shape"), [(single_tree, ()), (dual_tree, (2,))])
def test_a_rule_meets_each_pair_once_with_a_true_bound(traversal, shape, kind):
    queries, references = (build_tree(X, 2.0, kind, "midpoint", 4) for X in (RANDOM[:70], RANDOM[70:200]))
    tally = Tally(queries, references)
    for root in subtrees(queries, 30):
        traversal.py_func(tally, queries, root, references, *stack(*shape))
    np.testing.assert_array_equal(tally.skipped + tally.compared, 1)
    assert tally.skipped.sum() > tally.compared.sum() > 0


@pytest.mark.parametrize("kind", ["kd", "ball"])
@pytest.mark.parametrize(
    ("X", "groups"),
    [
        (RANDOM, np.arange(20_000)),
        (np.zeros((20_000, 3)), np.arange(20_000)),
        (np.sort(RANDOM[:, :1], axis=0), np.arange(20_000) // 10_000),
    ],
    ids=["random", "all tied", "two groups"],
)
def test_a_search_looks_at_few_of_the_points(X, groups, kind):
    tree = build_tree(X, 2.0, kind, "midpoint", 16)
    rule = Nearest.start(5, exclude_groups(tree, groups, tree, groups), tree)
    assert single_tree(rule, tree, 0, tree, *stack()) < 0.03 * len(X) ** 2
