"""Which pairs of points may not be neighbours."""

from typing import NamedTuple

import numpy as np

from sdpca.neighbors.trees import Tree

# Different on the two sides, so that two mixed nodes never look like the same group.
_MIXED_QUERIES, _MIXED_REFERENCES = -1, -2


class Exclusion(NamedTuple):
    """A query never matches a reference of its own group. To leave out only itself, it is a group alone."""

    query_groups: np.ndarray  # by position
    reference_groups: np.ndarray
    query_node_groups: np.ndarray  # the group of all a node's points; negative if they differ
    reference_node_groups: np.ndarray


def exclude_groups(
    queries: Tree, query_groups: np.ndarray, references: Tree, groups: np.ndarray
) -> Exclusion:
    """Arrange group numbers, which are by index and not negative, for a pair of trees."""
    query_groups, groups = query_groups[queries.indices], groups[references.indices]
    return Exclusion(
        query_groups,
        groups,
        _node_groups(queries, query_groups, _MIXED_QUERIES),
        _node_groups(references, groups, _MIXED_REFERENCES),
    )


def _node_groups(tree: Tree, groups: np.ndarray, mixed: int) -> np.ndarray:
    changes = np.cumsum(np.diff(groups, prepend=groups[0]) != 0)
    return np.where(changes[tree.start] == changes[tree.stop - 1], groups[tree.start], mixed)
