"""Placing separately unfolded components in one picture, so that their bounding boxes do not overlap.

Each component is only turned and moved. Where it ends up is a matter of presentation, and nothing is proven
of it.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.spatial import KDTree

from sdpca.graph import Graph
from sdpca.graph.edges import label_components, members_of
from sdpca.graph.feasibility import typical_length
from sdpca.graph.point_space import Space
from sdpca.unfolding.axes import with_fixed_signs

# From some rows of the data to one.
Distances = Callable[[np.ndarray, int], np.ndarray]

# Each side of a box has a margin of one typical edge and this share of the component's length.
_MARGIN = 0.05
# A component's place in the data is taken from a sample of its rows, by their distances to a few pivots.
_MOST_SAMPLED, _PIVOTS = 256, 32
_ROUNDING = 1e-12
# As multiples of the room that the components need: how far their centres are spread to make that room, and
# how far apart they stay at most. Further out they would be dots, and at last lose their shapes to rounding.
_MOST_SPREAD, _FURTHEST = 3.0, 100.0
# Components are kept apart in the axes that can be looked at.
_SEEN_AXES = 3


def distances_in(space: Space) -> Distances:
    point_of = np.unique(space.first_copies, return_inverse=True)[1]

    def distances(rows: np.ndarray, row: int) -> np.ndarray:
        return space.lengths(np.sort(point_of[np.column_stack([rows, np.full(len(rows), row)])], axis=1))

    return distances


def arranged(axes: np.ndarray, graph: Graph, distances: Distances | None) -> np.ndarray:
    """``axes`` has each component centred. They go where they lie in the data, or else are packed in rows."""
    n_components, labels = label_components(graph.n_nodes, graph.edges)
    members, places = members_of(labels, n_components), axes.copy()
    if distances is not None:
        samples = [_spaced(nodes, _MOST_SAMPLED) for nodes in members]
        views = _views(distances, samples, axes.shape[1])
        for nodes, sample, view in zip(members, samples, views, strict=True):
            # Turning in more axes would tilt a flat component out of the plane that is drawn.
            places[nodes, :2] = axes[nodes, :2] @ turn_towards(axes[sample, :2], view[:, :2])
    lows, highs = _boxes(places[:, :_SEEN_AXES], members, typical_length(graph) or 1.0)
    centres = np.zeros((n_components, axes.shape[1]))
    if distances is None:
        centres[:, :2] = _packed(lows[:, :2], highs[:, :2], np.bincount(labels))
    else:
        centres = _spread(np.array([view.mean(axis=0) for view in views]), (highs - lows).max(axis=1) / 2)
        _push_apart(centres[:, :_SEEN_AXES], lows, highs, np.arange(n_components))
    return places + (centres - np.average(centres, axis=0, weights=np.bincount(labels)))[labels]


def turn_towards(places: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The orthogonal matrix that brings the places nearest to the target, once both are centred."""
    return orthogonal_procrustes(places - places.mean(axis=0), target - target.mean(axis=0))[0]


def _spaced(items: np.ndarray, most: int) -> np.ndarray:
    return items[:: -(-len(items) // most)]


def _views(distances: Distances, samples: list[np.ndarray], n_axes: int) -> list[np.ndarray]:
    """Each sample in one linear view of the data, along the axes that best separate the components."""
    rows, sizes = np.concatenate(samples), np.array([len(sample) for sample in samples])
    starts = np.cumsum(sizes) - sizes
    of_the_largest = starts[np.argsort(-sizes, kind="stable")[:_PIVOTS]]
    pivots = np.union1d(of_the_largest, _spaced(np.arange(len(rows)), _PIVOTS))
    lengths = np.column_stack([distances(rows, rows[pivot]) for pivot in pivots])
    unit = lengths.max() or 1.0
    chart = _triangulated((lengths / unit) ** 2, pivots)
    means = np.repeat(np.add.reduceat(chart, starts) / sizes[:, None], sizes, axis=0)
    # The centres of a few components span few axes. The scatter within them decides the others.
    directions = np.linalg.eigh(means.T @ means + 1e-6 * chart.T @ chart)[1][:, ::-1][:, :n_axes]
    view = with_fixed_signs(chart @ directions) * unit
    return np.split(np.pad(view, ((0, 0), (0, n_axes - view.shape[1]))), starts[1:])


def _triangulated(sq_lengths: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    """Centred coordinates from the squared distances to the pivots, by landmark multidimensional scaling."""
    products = -(sq_lengths - sq_lengths.mean(axis=0) - sq_lengths.mean(axis=1)[:, None]) / 2
    products -= products.mean(axis=1)[:, None]
    values, vectors = np.linalg.eigh(products[pivots] - products[pivots].mean(axis=0))
    # Negative values show how far the metric is from Euclidean. Smaller positive ones would magnify that.
    values = np.r_[values[:-1], values[-1] or 1.0]
    kept = values >= min(max(-values[0], _ROUNDING * values[-1]), values[-1])
    return products @ vectors[:, kept] / np.sqrt(values[kept])


def _boxes(places: np.ndarray, members: list[np.ndarray], gap: float) -> tuple[np.ndarray, np.ndarray]:
    lows = np.array([places[nodes].min(axis=0) for nodes in members])
    highs = np.array([places[nodes].max(axis=0) for nodes in members])
    margins = gap + _MARGIN * (highs - lows).max(axis=1, keepdims=True)
    return lows - margins, highs + margins


def _packed(lows: np.ndarray, highs: np.ndarray, n_nodes: np.ndarray) -> np.ndarray:
    """The shifts that put the boxes in rows about as wide as they are high in all, the largest first."""
    sizes = highs - lows
    width = max(np.sqrt(sizes.prod(axis=1).sum()), sizes[:, 0].max()) if sizes.shape[1] > 1 else np.inf
    corners = np.empty((len(sizes), 2))
    left = top = height = 0.0
    for box in np.lexsort((-sizes[:, -1], -n_nodes)):
        if left >= width:
            left, top, height = 0.0, top - height, 0.0
        corners[box] = left, top - sizes[box, -1]
        left, height = left + sizes[box, 0], max(height, sizes[box, -1])
    return corners[:, : sizes.shape[1]] - lows


def _spread(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Unfolding enlarges the components. Enlarging their arrangement too makes room and keeps its shape."""
    centres = centres - np.median(centres, axis=0)
    if (extent := np.abs(centres).max()) == 0:
        return centres
    centres, room = centres / extent, np.linalg.norm(radii)
    apart, nearest = KDTree(centres[:, :_SEEN_AXES]).query(centres[:, :_SEEN_AXES], [2])
    needed = np.median((radii + radii[nearest[:, 0]]) / np.maximum(apart[:, 0], _ROUNDING))
    return centres * np.clip(extent, min(needed, _MOST_SPREAD * room), _FURTHEST * room)


def _push_apart(centres: np.ndarray, lows: np.ndarray, highs: np.ndarray, boxes: np.ndarray) -> None:
    """Halve the boxes where they overlap least, settle each half, and part the halves. Moves ``centres``."""
    if len(boxes) < 2:
        return
    cuts = []
    # Cutting near the middle keeps the recursion shallow.
    skipped = len(boxes) // 4
    for axis in range(centres.shape[1]):
        order = boxes[np.argsort(centres[boxes, axis], kind="stable")]
        reached = np.maximum.accumulate(centres[order, axis] + highs[order, axis])
        begun = np.minimum.accumulate((centres[order, axis] + lows[order, axis])[::-1])[::-1]
        overlaps = (reached[:-1] - begun[1:]) / (reached[-1] - begun[0])
        cut = skipped + int(np.argmin(overlaps[skipped : len(overlaps) - skipped]))
        cuts.append((overlaps[cut], axis, order[: cut + 1], order[cut + 1 :]))
    _, axis, before, after = min(cuts, key=lambda cut: cut[0])
    for half in before, after:
        _push_apart(centres, lows, highs, half)
    reached = np.max(centres[before, axis] + highs[before, axis])
    overlap = max(reached - np.min(centres[after, axis] + lows[after, axis]), 0.0)
    centres[before, axis] -= overlap / 2
    centres[after, axis] += overlap / 2
