"""The pruning rule for kernel sums, and its traversal. `sdpca.neighbors.traversal.Rule` describes a rule.

Between two boxes the kernel lies in an interval. Taking its midpoint for every pair errs by at most half its
width times the absolute weight in the box. That is accepted if it is within `atol` for each unit of weight,
plus a share of `rtol` times a lower bound on the query's absolute sum. Half of `rtol` pays for whole query
nodes, in proportion to weight. The other half is an account that each query draws on.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sdpca.cores import count_cores
from sdpca.kernels.sums.functions import epanechnikov, gaussian, profile
from sdpca.neighbors.compilation import approximate, inline, kernel
from sdpca.neighbors.threads import run_tasks
from sdpca.neighbors.traversal import STACK_SIZE, Rule, dual_tree
from sdpca.neighbors.trees import Tree, subtrees

# Fixed, because sums are rounded task by task and must not depend on the number of threads.
_TASK_SIZE = 1024

# Compiled into a kernel of this folder, so that editing a rule here discards the cached code.
_dual_tree = inline(getattr(dual_tree, "py_func", dual_tree))


def walk(make_rule: Callable[[], Rule], queries: Tree, references: Tree, n_jobs: int | None) -> None:
    """Offer every pair to a rule. Each task makes its own, so a rule may hold scratch space."""

    def run(query_root: int) -> None:
        stack = np.empty((STACK_SIZE, 2), dtype=np.int64), np.empty(STACK_SIZE)
        _walk(make_rule(), queries, query_root, references, *stack)

    run_tasks(run, subtrees(queries, _TASK_SIZE), count_cores(n_jobs))


@kernel
def _walk(
    rule: Rule, queries: Tree, query_root: int, references: Tree, pairs: np.ndarray, gaps: np.ndarray
) -> None:
    _dual_tree(rule, queries, query_root, references, pairs, gaps)


# The axes that one loop handles together. Points with fewer are padded with zeros.
FUSED_AXES = 3
# How much of what is left in a query's account one box may take.
_SHARE = 1 / 8


class Sum(NamedTuple):
    """Sums weighted kernel values. Arrays over points go by position."""

    is_gaussian: bool
    rtol: float
    atol: float
    columns: np.ndarray  # the references, transposed and padded
    precisions: np.ndarray  # 1 / bandwidth²
    weights: np.ndarray
    node_precisions: np.ndarray  # the least and the greatest in each reference node
    node_weights: np.ndarray  # their sum, and the sum of their magnitudes
    query_points: np.ndarray
    query_lower: np.ndarray
    query_upper: np.ndarray
    left_out: np.ndarray  # the reference that each query ignores; empty if none does
    sums: np.ndarray
    floors: np.ndarray  # lower bounds on the sums with absolute weights
    spent: np.ndarray  # error charged to each query's account
    node_sums: np.ndarray  # owed to every query of a node
    node_floors: np.ndarray
    scratch: np.ndarray  # zeros, as long as a leaf

    def skips_point(self, query: int, references: Tree, node: int, gap: float) -> bool:
        if gap == 0 and len(self.left_out):
            return False
        low, high = _interval(self, self.query_points, self.query_points, query, references, node, gap)
        mass = self.node_weights[node, 1]
        floor = self.floors[query] + low * mass
        charge = ((high - low) / 2 - self.atol) * mass
        if charge > _SHARE * (self.rtol / 2 * floor - self.spent[query]):
            return False
        self.sums[query] += (high + low) / 2 * self.node_weights[node, 0]
        self.floors[query] = floor
        self.spent[query] += charge if charge > 0 else 0.0
        return True

    def skips_node(self, query_node: int, references: Tree, node: int, gap: float) -> bool:
        if gap == 0 and len(self.left_out):
            return False
        low, high = _interval(self, self.query_lower, self.query_upper, query_node, references, node, gap)
        # Each of the two terms, times the weights of all nodes, adds up to at most the absolute sum.
        typical = (low + self.node_floors[query_node] / self.node_weights[0, 1]) / 2
        if (high - low) / 2 > self.atol + self.rtol / 2 * typical:
            return False
        self.node_sums[query_node] += (high + low) / 2 * self.node_weights[node, 0]
        return True

    def compare(self, queries: Tree, query: int, references: Tree, start: int, stop: int) -> None:
        own = self.left_out[query] if len(self.left_out) else -1
        while start < stop:
            end = own if start <= own < stop else stop
            signed, absolute = _sum_range(
                self.is_gaussian,
                queries.points[query],
                self.columns,
                self.precisions[start:end],
                self.weights[start:end],
                start,
                self.scratch,
            )
            self.sums[query] += signed
            self.floors[query] += absolute
            start = end + 1

    def summarize(self, queries: Tree, query_node: int) -> None:
        if queries.right[query_node]:
            least = min(self.node_floors[query_node + 1], self.node_floors[queries.right[query_node]])
        else:
            least = np.inf
            for query in range(queries.start[query_node], queries.stop[query_node]):
                least = self.floors[query] if self.floors[query] < least else least
        self.node_floors[query_node] = least

    def horizon(self, query: int) -> float:
        return np.inf


@inline
def _interval(
    rule: Sum, lower: np.ndarray, upper: np.ndarray, box: int, references: Tree, node: int, gap: float
) -> tuple[float, float]:
    """The least and greatest value of the kernel between a box and a reference node."""
    farthest = 0.0
    for axis in range(lower.shape[1]):
        one_way = upper[box, axis] - references.lower[node, axis]
        other_way = references.upper[node, axis] - lower[box, axis]
        span = one_way if one_way > other_way else other_way
        farthest += span * span
    return (
        profile(rule.is_gaussian, farthest * rule.node_precisions[node, 1]),
        profile(rule.is_gaussian, gap * gap * rule.node_precisions[node, 0]),
    )


@approximate
def _sum_range(
    is_gaussian: bool,
    query: np.ndarray,
    columns: np.ndarray,
    precisions: np.ndarray,
    weights: np.ndarray,
    start: int,
    other_axes: np.ndarray,
) -> tuple[float, float]:
    """The sums with signed and with absolute weights, over consecutive references."""
    size, n_features = len(weights), len(query)
    if n_features > FUSED_AXES:
        for j in range(size):
            other_axes[j] = 0.0
        for axis in range(FUSED_AXES, n_features):
            column, value = columns[axis][start:], query[axis]
            for j in range(size):
                other_axes[j] += (column[j] - value) ** 2
    xs, ys, zs = columns[0][start:], columns[1][start:], columns[2][start:]
    x, y, z = query[0], query[1] if n_features > 1 else 0.0, query[2] if n_features > 2 else 0.0
    signed = absolute = 0.0
    if is_gaussian:
        for j in range(size):
            square = (xs[j] - x) ** 2 + (ys[j] - y) ** 2 + (zs[j] - z) ** 2 + other_axes[j]
            term = weights[j] * gaussian(square * precisions[j])
            signed, absolute = signed + term, absolute + abs(term)
    else:
        for j in range(size):
            square = (xs[j] - x) ** 2 + (ys[j] - y) ** 2 + (zs[j] - z) ** 2 + other_axes[j]
            term = weights[j] * epanechnikov(square * precisions[j])
            signed, absolute = signed + term, absolute + abs(term)
    return signed, absolute


@kernel
def describe_nodes(
    tree: Tree, precisions: np.ndarray, weights: np.ndarray, extremes: np.ndarray, totals: np.ndarray
) -> None:
    """Fill in `Sum.node_precisions` and `Sum.node_weights`."""
    for node in range(len(tree.start) - 1, -1, -1):
        least, greatest, signed, absolute = np.inf, 0.0, 0.0, 0.0
        if tree.right[node]:
            for child in (node + 1, tree.right[node]):
                least, greatest = min(least, extremes[child, 0]), max(greatest, extremes[child, 1])
                signed, absolute = signed + totals[child, 0], absolute + totals[child, 1]
        else:
            for point in range(tree.start[node], tree.stop[node]):
                least, greatest = min(least, precisions[point]), max(greatest, precisions[point])
                signed, absolute = signed + weights[point], absolute + abs(weights[point])
        extremes[node, 0], extremes[node, 1] = least, greatest
        totals[node, 0], totals[node, 1] = signed, absolute


@kernel
def settle(queries: Tree, node_sums: np.ndarray, sums: np.ndarray) -> None:
    """Hand what each node is owed down to its queries."""
    for node in range(len(node_sums)):
        if queries.right[node]:
            node_sums[node + 1] += node_sums[node]
            node_sums[queries.right[node]] += node_sums[node]
        else:
            for query in range(queries.start[node], queries.stop[node]):
                sums[query] += node_sums[node]
