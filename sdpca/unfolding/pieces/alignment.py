"""Adjusting the maps of all charts at once, so that the errors of gluing in pairs do not pile up.

The cost is the squared disagreement in every overlap, the squared distance from the coarse unfolding if there
is one, and a charge for each map's departure from a rigid one. Without the last, all would shrink to a point.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from sdpca.unfolding.pieces.gluing import Atlas, Overlaps, best_map, composed, nearest_rotations

# The last two terms are weighted against the first by a *firmness*. Shrinking a chart shrinks its misfit too,
# so the firmness must be well above the charts' relative squared misfit, and that is found by degrees.
_FIRMNESS_FOR_MISFIT = 50
_LEAST_FIRMNESS = 5e-3
_FIRMNESS_STEPS = 4
# Soft maps turn freely, and stiff ones hardly at all. So rigid maps are reached by degrees too.
_RIGID_STIFFENING = (10, 100, 1000)
_ROUNDS = 20
_ROUNDING = 1e-12


class Anchors(NamedTuple):
    """Where the coarse unfolding puts some of the nodes."""

    nodes: np.ndarray  # ascending
    places: np.ndarray


def aligned(
    atlas: Atlas, overlaps: Overlaps, maps: np.ndarray, anchors: Anchors | None, is_rigid: bool
) -> np.ndarray:
    """Better maps than the given ones."""
    cost = _Cost(atlas, overlaps, anchors)
    maps = maps if anchors is None else _moved_to_anchors(maps, cost.ties)
    firmness = 1.0
    for _ in range(_FIRMNESS_STEPS):
        maps = cost.lowered(maps, firmness, firmness)
        firmness = float(np.clip(_FIRMNESS_FOR_MISFIT * cost.misfit(maps), _LEAST_FIRMNESS, firmness))
    if not is_rigid:
        return cost.lowered(maps, firmness, firmness)
    for stiffening in _RIGID_STIFFENING:
        maps = cost.lowered(maps, firmness, stiffening * firmness)
    return _made_rigid(cost.lowered(maps, firmness, 1 / _ROUNDING**0.5))


class _Cost:
    """The three terms, as quadratic forms in the stacked maps."""

    def __init__(self, atlas: Atlas, overlaps: Overlaps, anchors: Anchors | None) -> None:
        size = atlas.n_axes + 1
        self._moments = np.array([(lifted := atlas.lifted(chart)).T @ lifted for chart in range(len(atlas))])
        self._disagreement = _disagreement(overlaps, len(atlas), size)
        self.ties = np.zeros((len(atlas), 2 * size, 2 * size))
        if anchors is not None:
            self.ties = atlas.n_nodes / len(anchors.nodes) * _anchor_moments(atlas, anchors)

    def misfit(self, maps: np.ndarray) -> float:
        stacked = np.concatenate(maps)
        return float(np.vdot(stacked, self._disagreement @ stacked) / (self._variance(maps) + _ROUNDING))

    def lowered(self, maps: np.ndarray, pull: float, stiffness: float) -> np.ndarray:
        """Alternate between the best maps, and the rigid ones nearest to them."""
        _, size, n_axes = maps.shape
        # A chart's size sets its stiffness in every direction, since a flat one leaves some undetermined.
        extents = np.trace(self._moments[:, :-1, :-1], axis1=1, axis2=2) / n_axes + _ROUNDING
        # The last entry fixes where the whole lies, if nothing else does.
        holds = np.c_[np.outer(stiffness * extents, np.ones(n_axes)), _ROUNDING * self._moments[:, -1, -1]]
        own = pull * self.ties[:, :size, :size] + holds[:, :, None] * np.eye(size)
        factor = splu(sparse.csc_array(self._disagreement + sparse.block_diag(own)))
        for _ in range(_ROUNDS):
            wanted = pull * self.ties[:, :size, size:-1] + holds[:, :, None] * _made_rigid(maps)
            maps = factor.solve(np.concatenate(wanted)).reshape(maps.shape)
        return maps

    def _variance(self, maps: np.ndarray) -> float:
        return float(np.vdot(self._moments[:, :-1, :-1] @ maps[:, :-1], maps[:, :-1]))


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
