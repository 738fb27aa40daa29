"""Adjusting the maps of all charts at once, so that the errors of gluing in pairs do not pile up.

The cost is the squared disagreement in every overlap, the squared distance from the coarse unfolding if there
is one, and a charge for each map's departure from a rigid one. Without the last, all would shrink to a point.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from sdpca.unfolding.pieces.atlas import Atlas
from sdpca.unfolding.pieces.gluing import Overlaps, best_map, composed, nearest_rotations

# The weights of the other two terms, for each point of a chart. A point in an overlap has the weight 1.
_COARSE_PULL = 0.01
_AFFINE_STIFFNESS = (1e-3,)
# Soft maps turn freely, and stiff ones hardly at all. So rigid maps are reached by degrees.
_RIGID_STIFFNESS = (1e-3, 1e-2, 1e-1, 1.0, 10.0)
_ROUNDS = 30
_ROUNDING = 1e-12


class Anchors(NamedTuple):
    """Where the coarse unfolding puts some of the nodes."""

    nodes: np.ndarray  # ascending
    places: np.ndarray


def aligned(
    atlas: Atlas, overlaps: Overlaps, maps: np.ndarray, anchors: Anchors | None, is_rigid: bool
) -> np.ndarray:
    """Better maps than the given ones."""
    n_charts, size, n_axes = maps.shape
    moments = np.array([(lifted := atlas.lifted(chart)).T @ lifted for chart in range(n_charts)])
    cost, pull = _disagreement(overlaps, n_charts, size), np.zeros(maps.shape)
    if anchors is not None:
        ties = _COARSE_PULL * atlas.n_nodes / len(anchors.nodes) * _anchor_moments(atlas, anchors)
        cost += sparse.block_diag(ties[:, :size, :size])
        pull = ties[:, :size, size:-1]
        maps = _moved_to_anchors(maps, ties)
    # A chart's size sets its stiffness in every direction, since a flat one leaves some undetermined.
    extents = np.trace(moments[:, :-1, :-1], axis1=1, axis2=2) / n_axes + _ROUNDING
    for stiffness in _RIGID_STIFFNESS if is_rigid else _AFFINE_STIFFNESS:
        # The last entry fixes where the whole lies, if nothing else does.
        holds = np.c_[np.outer(stiffness * extents, np.ones(n_axes)), _ROUNDING * moments[:, -1, -1]]
        factor = splu(sparse.csc_array(cost + sparse.diags_array(holds.ravel())))
        for _ in range(_ROUNDS):
            wanted = pull + holds[:, :, None] * _made_rigid(maps)
            maps = factor.solve(wanted.reshape(-1, n_axes)).reshape(maps.shape)
    if is_rigid:
        maps = _made_rigid(maps)
        shifts = slice(size - 1, None, size)
        residual = (pull.reshape(-1, n_axes) - cost @ maps.reshape(-1, n_axes))[shifts]
        system = sparse.csr_array(cost)[shifts, shifts] + sparse.diags_array(holds[:, -1])
        maps[:, -1] += splu(sparse.csc_array(system)).solve(residual)
    return maps


def _made_rigid(maps: np.ndarray) -> np.ndarray:
    return np.concatenate([nearest_rotations(maps[:, :-1]), maps[:, -1:]], axis=1)


def _disagreement(overlaps: Overlaps, n_charts: int, size: int) -> sparse.csr_array:
    """The quadratic form, in the stacked maps, of the squared distances between places of the same point."""
    signs = np.repeat([1.0, -1.0], size)
    blocks = np.array(list(overlaps.values())) * np.outer(signs, signs)
    unknowns = (size * np.array(list(overlaps))[:, :, None] + np.arange(size)).reshape(len(blocks), -1)
    rows, columns = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None])
    return sparse.csr_array((blocks.ravel(), (rows.ravel(), columns.ravel())), shape=(n_charts * size,) * 2)


def _anchor_moments(atlas: Atlas, anchors: Anchors) -> np.ndarray:
    """Each chart's overlap with the anchors, taken as one more chart."""
    places = anchors.places[:, : atlas.n_axes]
    places = np.c_[places, np.zeros((len(places), atlas.n_axes - places.shape[1])), np.ones(len(places))]
    moments = []
    for chart, nodes in enumerate(atlas.nodes):
        _, in_chart, in_anchors = np.intersect1d(nodes, anchors.nodes, True, return_indices=True)
        both = np.hstack([atlas.lifted(chart, in_chart), places[in_anchors]])
        moments.append(both.T @ both)
    return np.array(moments)


def _moved_to_anchors(maps: np.ndarray, ties: np.ndarray) -> np.ndarray:
    size = maps.shape[1]
    both = np.tile(np.eye(2 * size), (len(maps), 1, 1))
    both[:, :size, : size - 1] = maps
    return composed(maps, best_map(np.sum(both.mT @ ties @ both, axis=0), is_rigid=True))
