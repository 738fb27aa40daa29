"""Choosing the prototypes that the 1-nearest-neighbour rule needs.

It needs those whose Voronoi cell touches the cell of another class. Touching at a corner counts, since a
query there is a tie. Keeping more points changes no prediction, so whatever rounding leaves in doubt is kept.
"""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, QhullError

from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.validation import check_choice

# As shares of the data's extent: a thickness that is only rounding, and how far from a sphere is still on it.
_FLAT = 1e-12
_ON_SPHERE = 1e-10


def spanning_coordinates(points: np.ndarray) -> np.ndarray:
    """The points in the smallest flat that holds them, scaled to about 1. A query's offset from that flat
    adds the same to all its squared distances, and so decides nothing."""
    # Subtracting a point first is exact in a constant column, where subtracting the mean is not.
    centred = points - points[0]
    centred /= np.abs(centred).max() or 1
    centred -= centred.mean(axis=0)
    coordinates = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    return coordinates[:, np.ptp(coordinates, axis=0) > _FLAT]


def bordering(coordinates: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A mask of distinct points that span all their columns. With one class, it holds the first point."""
    n_points, dimension = coordinates.shape
    if np.ptp(codes) == 0:
        return np.arange(n_points) == 0
    if dimension == 1:
        return _bordering_on_line(coordinates[:, 0], codes)
    try:
        mesh = Delaunay(coordinates)
    except QhullError:
        warnings.warn(
            "The points are too nearly flat to triangulate, so all distinct ones are kept. Drop the "
            "directions in which they barely vary.",
            stacklevel=2,
        )
        return np.ones(n_points, dtype=bool)

    # Qhull may name its own extra point, and omits points that it cannot tell from their surroundings.
    is_doubtful = np.ones(n_points + 1, dtype=bool)
    is_doubtful[mesh.simplices] = False
    omitted = mesh.coplanar[mesh.coplanar[:, 0] < n_points]
    is_doubtful[omitted[:, 2]] = is_doubtful[mesh.simplices[omitted[:, 1]]] = is_doubtful[-1] = True
    corner_codes = np.append(codes, -1)[mesh.simplices]
    is_mixed = (np.ptp(corner_codes, axis=1) > 0) | is_doubtful[mesh.simplices].any(axis=1)
    spheres = _spheres(mesh)
    is_doubtful[mesh.simplices[np.isin(spheres, spheres[is_mixed])]] = True
    return is_doubtful[:-1]


def _spheres(mesh: Delaunay) -> np.ndarray:
    """A number for each simplex's circumsphere. All the cells of points on one sphere meet at its centre,
    but a triangulation joins only some of them."""
    lifted = mesh.lift_points(mesh.points)
    corners = np.minimum(mesh.simplices, len(lifted) - 1)
    # The pieces of one facet share its equation, but Qhull does not promise that they are listed as adjacent.
    _, firsts, facet = np.unique(mesh.equations, axis=0, return_index=True, return_inverse=True)
    pairs = [(np.arange(len(corners)), firsts[facet.ravel()])]
    for beside in mesh.neighbors.T:
        inner = np.flatnonzero(beside >= 0)
        planes, is_on = mesh.equations[inner], np.ones(len(inner), dtype=bool)
        for corner in corners[beside[inner]].T:
            is_on &= (
                np.abs(np.einsum("ij,ij->i", planes[:, :-1], lifted[corner]) + planes[:, -1]) < _ON_SPHERE
            )
        pairs.append((inner[is_on], beside[inner[is_on]]))
    ends = np.concatenate(pairs, axis=1)
    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(corners),) * 2)
    return connected_components(links, directed=False)[1]


def _bordering_on_line(positions: np.ndarray, codes: np.ndarray) -> np.ndarray:
    order = np.argsort(positions)
    # Points whose order is in doubt share a site.
    site = np.cumsum(np.diff(positions[order], prepend=positions[order[0]]) > _ON_SPHERE)
    changes = np.flatnonzero(np.diff(codes[order]))
    before, after = site[changes], site[changes + 1]
    is_crowded = np.bincount(site) > 1
    needed = [before, after, before[is_crowded[before]] - 1, after[is_crowded[after]] + 1]
    is_kept = np.empty(len(order), dtype=bool)
    is_kept[order] = np.isin(site, np.concatenate(needed))
    return is_kept


# A triangulation grows about sixfold with each dimension, and ever more cells touch another class.
AUTO_VORONOI_DIMENSIONS = 4
_MOST_VORONOI_DIMENSIONS = 6


class Edit(NamedTuple):
    kept: np.ndarray  # row numbers in order, so that equal distances are still settled the same way
    is_exact: bool


def edit_prototypes(
    points: np.ndarray,
    codes: np.ndarray,
    method: str = "auto",
    metric: str = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Edit:
    """`EditedNNClassifier` describes the methods. The metric must not depend on which points it is given."""
    check_choice("method", method, ("auto", "voronoi", "condensed"))
    new_index = partial(NeighborIndex, metric=metric, metric_params=metric_params, n_jobs=n_jobs)
    # Refuses what the metric cannot measure, while the rows still have the caller's numbers.
    new_index(points)
    if method == "voronoi" and metric != "euclidean":
        raise ValueError(f'Voronoi editing is not exact for the {metric} metric. Use method="condensed".')
    # Of copies, only the first can ever be the nearest.
    rows = np.sort(np.unique(points, axis=0, return_index=True)[1])
    points, codes = points[rows], codes[rows]
    if method != "condensed" and metric == "euclidean":
        coordinates = spanning_coordinates(points)
        dimension = coordinates.shape[1]
        if dimension <= (AUTO_VORONOI_DIMENSIONS if method == "auto" else _MOST_VORONOI_DIMENSIONS):
            return Edit(rows[bordering(coordinates, codes)], True)
        if method == "voronoi":
            raise ValueError(
                f"The points span {dimension} dimensions, and Voronoi editing takes at most "
                f'{_MOST_VORONOI_DIMENSIONS}. Reduce them first, or use method="condensed".'
            )
    return Edit(rows[_condense(points, codes, new_index)], False)


def _condense(
    points: np.ndarray, codes: np.ndarray, new_index: Callable[[np.ndarray], NeighborIndex]
) -> np.ndarray:
    """Hart's condensing in rounds: each prototype calls in one of the points that it labels wrongly."""
    is_kept = np.zeros(len(points), dtype=bool)
    is_kept[np.unique(codes, return_index=True)[1]] = True

    def nearest_among(prototypes: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lengths, found = new_index(points[prototypes]).nearest(1, points[queries])
        return lengths[:, 0], prototypes[found[:, 0]]

    def called_in(rest: np.ndarray, owners: np.ndarray) -> np.ndarray:
        wrong = np.flatnonzero(codes[owners] != codes[rest])
        return np.sort(rest[wrong[np.unique(owners[wrong], return_index=True)[1]]])

    # Shuffled, since data often comes sorted by class or by time.
    order = np.random.default_rng(0).permutation(len(points))
    while True:
        # The last word goes to a search among all the prototypes, which rounds as a prediction will.
        rest = order[~is_kept[order]]
        distances, owners = nearest_among(np.flatnonzero(is_kept), rest)
        added = called_in(rest, owners)
        if not len(added):
            return is_kept
        while len(added):
            is_kept[added] = True
            rest, distances, owners = (each[~is_kept[rest]] for each in (rest, distances, owners))
            lengths, found = nearest_among(added, rest)
            is_nearer = (lengths < distances) | ((lengths == distances) & (found < owners))
            distances[is_nearer], owners[is_nearer] = lengths[is_nearer], found[is_nearer]
            added = called_in(rest, owners)
