"""Joining the components of a graph by the shortest links."""

import numpy as np

from sdpca.graph.edges import key_pairs, label_components, pair_keys
from sdpca.graph.point_space import Space


def bridge_components(space: Space, n_points: int, edges: np.ndarray) -> tuple[np.ndarray, int, int]:
    """The links of a minimum spanning tree over the components, and how many there were before and after.

    In each of Borůvka's rounds, components take their shortest link to another, which about halves their
    number. Ties go to the lowest pair of points, so the links never form a cycle.
    """
    n_before, components = label_components(n_points, edges)
    n_components, keys = n_before, np.empty(0, dtype=np.int64)
    while n_components > 1:
        # The largest component need not search: the others will reach it. It is often nearly everything.
        sources, targets = space.exits(
            components, np.flatnonzero(components != np.bincount(components).argmax())
        )
        if len(sources) == 0:
            break
        candidates = pair_keys(n_points, sources, targets)
        order = np.lexsort((candidates, space.lengths(np.column_stack(np.divmod(candidates, n_points)))))
        shortest = order[np.unique(components[sources[order]], return_index=True)[1]]
        keys = np.concatenate([keys, candidates[shortest]])
        n_components, merged = label_components(
            n_components, components[key_pairs(n_points, candidates[shortest])]
        )
        components = merged[components]
    return key_pairs(n_points, keys), n_before, n_components
