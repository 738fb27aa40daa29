"""Restoring a graph's edge lengths in the dimensions of a picture."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orthogonal_procrustes

from sdpca.graph import Graph
from sdpca.graph.edges import label_components
from sdpca.graph.feasibility import rounding_length
from sdpca.neighbors.validation import as_count
from sdpca.unfolding.refining.stress import Stress, banded_numbers
from sdpca_solvers.linalg.threads import one_blas_thread

# A hard edge counts this many times the most trusted of the others.
_HARD_WEIGHT = 100.0


def refine_distances(
    graph: Graph,
    start: ArrayLike,
    n_components: int = 2,
    *,
    resume: bool = False,
    tol: float = 1e-4,
    max_iter: int = 100,
) -> np.ndarray:
    """Move the nodes so that in ``n_components`` dimensions each edge is as near its length as it can be.

    This is a local descent on ``Σ weight·(embedded length − length)²``, and proves nothing. An edge with an
    interval costs nothing inside it. Nodes joined by an edge of length zero share a place.

    Parameters
    ----------
    graph : Graph
    start : (n_nodes, n_axes) array
        In the units of the lengths. Give all the `Solution.coordinates`: the axes past ``n_components`` are
        flattened by degrees, which avoids folds.
    n_components : int
    resume : bool
        Whether ``start`` is an earlier picture, perhaps with new nodes in it. It is then only adjusted.
    tol : float
        The descent ends when five steps move the nodes by less than this share of the picture's radius,
        or lower the cost by less than five times this share.
    max_iter : int
        The most steps of each of the two descents that follow the flattening.

    Returns
    -------
    (n_nodes, n_components) array
        Turned and moved to lie as near as it can to the first axes of ``start``.
    """
    n_components = as_count("n_components", n_components)
    start = _checked_start(start, graph.n_nodes)
    start = np.pad(start, ((0, 0), (0, max(n_components - start.shape[1], 0))))
    least, weights = least_and_weights(graph)
    groups = _groups_of_copies(graph, weights > 0)
    edges = groups[graph.edges]
    kept = np.flatnonzero((edges[:, 0] != edges[:, 1]) & (weights > 0))
    if len(kept) == 0:
        return start[np.unique(groups, return_index=True)[1][groups], :n_components]
    kept = kept[np.argsort(edges[kept].min(axis=1), kind="stable")]
    unit, centre = np.median(graph.lengths[kept]), start.mean(axis=0)
    start = (start - centre) / unit
    coordinates = np.empty((groups.max() + 1, start.shape[1]))
    coordinates[groups] = start
    home = coordinates[:, :n_components]
    is_fixed = np.zeros(len(coordinates), dtype=bool)
    stress = Stress(
        edges[kept], least[kept] / unit, graph.lengths[kept] / unit, weights[kept], is_fixed, home
    )
    with one_blas_thread():
        picture = home if resume else stress.flattened(coordinates, n_components)
        picture = stress.lowered(picture, tol, max_iter)[groups]
    picture -= picture.mean(axis=0)
    return unit * picture @ orthogonal_procrustes(picture, start[:, :n_components])[0] + centre[:n_components]


def least_and_weights(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's least length, which is its length unless it has an interval, and a finite weight."""
    least = graph.lengths if graph.min_lengths is None else graph.min_lengths
    weights = np.ones(len(graph.edges)) if graph.weights is None else graph.weights
    heaviest = weights.max(where=np.isfinite(weights), initial=0.0) or 1.0
    return least, np.minimum(weights / heaviest, _HARD_WEIGHT)


def _checked_start(start: ArrayLike, n_nodes: int) -> np.ndarray:
    coordinates = np.asarray(start, dtype=np.float64)
    if coordinates.ndim != 2 or len(coordinates) != n_nodes:
        raise ValueError(
            f"start needs one row of coordinates for each of the {n_nodes:,} nodes, "
            f"but has the shape {coordinates.shape}."
        )
    if not np.isfinite(coordinates).all():
        raise ValueError("start holds NaN or inf.")
    return coordinates


def _groups_of_copies(graph: Graph, counts: np.ndarray) -> np.ndarray:
    n_groups, groups = label_components(
        graph.n_nodes, graph.edges[counts & (graph.lengths <= rounding_length(graph))]
    )
    return banded_numbers(n_groups, groups[graph.edges])[groups]
