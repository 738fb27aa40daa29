"""The neighbour search's dual-tree traversal, run with this folder's rules."""

from collections.abc import Callable

import numpy as np

from sdpca.cores import count_cores
from sdpca.neighbors.compilation import inline, kernel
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
