"""Neighbour graphs from points or from precomputed distances."""

from collections.abc import Mapping
from typing import Any
from warnings import warn

import numpy as np
from scipy import sparse

from sdpca.graph.annotated import read_cells
from sdpca.graph.components import name_nodes
from sdpca.graph.edges import label_components, neighbor_pairs, pair_keys
from sdpca.graph.graph import Graph
from sdpca.graph.point_space import PointSpace, Space, bridge_components
from sdpca.graph.precomputed import DenseSpace, SparseSpace
from sdpca.neighbors.metrics import METRICS
from sdpca.neighbors.validation import as_n_neighbors, check_choice
from sdpca.validation import is_anndata

# A few other points clear nearly every point of suspicion, and more of them judge the rest.
_N_WITNESSES = (3, 63)
_TIE = 1e-12
_FEWEST_POINTS = 8
# An outlier this many times as far as the usual neighbour ties only by rounding, and has its own warning.
_OUTLYING = 1e3


def neighbor_graph(
    X: Any,
    n_neighbors: int = 10,
    *,
    cliques: bool = False,
    metric: str = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Graph:
    """Join each row of X to its nearest neighbours. Node i is row i.

    Neighbours are sought among distinct rows, and each later copy of a row is tied to the first by an edge
    of length zero. A row that is exactly as far away as most rows are, such as a set with nothing in common,
    is no neighbour. Separate components are joined by their shortest links, with a warning. Edges come out
    sorted, with the lower node first.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_points, n_features)
        With `metric="precomputed"`, a square matrix of distances, dense or sparse. An AnnData is read as
        `MVU.fit` reads it, and is left unchanged.
    n_neighbors : int
        There is an edge where either end is among this many nearest to the other.
    cliques : bool
        Whether to join each row's neighbours to each other as well.
    metric, metric_params, n_jobs
        As for `nearest_neighbors`, or "precomputed". With "cosine", the length of an edge is the chord
        between its unit vectors, √(2 − 2 cos θ), since 1 − cos θ breaks the triangle inequality.
        With "correlation" it is likewise √(2 − 2r). With "haversine" it is the arc on the unit sphere.
        With "tangent", distinct rows can be at distance 0, and `unfold` then gives them one place.
    """
    k = as_n_neighbors(n_neighbors)
    if is_anndata(X):
        X, _, options, space = read_cells(X, k, metric, metric_params, n_jobs)
        k, metric, metric_params = options["n_neighbors"], options["metric"], options["metric_params"]
        if space is not None:
            return graph_of_space(space, k, cliques)
    return graph_of_space(make_space(X, metric, metric_params, n_jobs), k, cliques)


def graph_of_space(space: Space, k: int, cliques: bool, bridge: bool = True) -> Graph:
    """`neighbor_graph`, once its input is checked. Without ``bridge``, components are left apart."""
    n_rows = len(space.first_copies)
    if k >= n_rows:
        message = f"n_neighbors is {k}, but each row has only {n_rows - 1} others, so all of them are used."
        warn(message, stacklevel=3)

    is_first = space.first_copies == np.arange(n_rows)
    edges, lengths = _connect(space, np.flatnonzero(is_first), k, cliques, bridge)
    edges = edges if is_first.all() else np.flatnonzero(is_first)[edges]
    copies = np.flatnonzero(~is_first)
    edges = np.concatenate([edges, np.column_stack([space.first_copies[copies], copies])])
    lengths = np.concatenate([lengths, np.zeros(len(copies))])
    # A stable sort takes linear time over edges that are in order but for a few at the end.
    order = np.argsort(pair_keys(n_rows, *edges.T), kind="stable")
    return Graph(n_rows, np.take(edges, order, axis=0), lengths[order])


def make_space(X: Any, metric: str, metric_params: Mapping[str, Any] | None, n_jobs: int | None) -> Space:
    check_choice("metric", metric, (*METRICS, "precomputed"))
    if metric != "precomputed":
        return PointSpace(X, metric, metric_params, n_jobs)
    if metric_params:
        raise ValueError('metric="precomputed" takes no metric_params.')
    return SparseSpace(X) if sparse.issparse(X) else DenseSpace(X)


def _connect(
    space: Space, rows: np.ndarray, k: int, cliques: bool, bridge: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The edges among the distinct points, which are these rows, bridges included, and their lengths."""
    n_points = len(rows)
    if n_points == 1:
        return np.empty((0, 2), dtype=np.int64), np.empty(0)
    neighbors = space.neighbors(min(k, n_points - 1))
    is_arbitrary = find_arbitrary(space, neighbors)
    edges = neighbor_pairs(np.where(is_arbitrary, np.arange(n_points)[:, None], neighbors), cliques)
    lengths = space.lengths(edges)
    if not (known := np.isfinite(lengths)).all():
        edges, lengths = edges[known], lengths[known]
    if not bridge:
        return edges, lengths

    bridges, n_before, n_after = bridge_components(space, n_points, edges)
    if n_before == 1:
        return edges, lengths
    bridge_lengths = space.lengths(bridges)
    labels = label_components(n_points, edges)[1]
    is_stranger = is_arbitrary.any(axis=1) & (labels != np.bincount(labels).argmax())
    if is_stranger.any():
        outcome = (
            f"Nothing relates {name_nodes(rows[is_stranger], None)} to the rest: most rows are at exactly "
            "the same distance, as when sets share nothing. Each component hangs from one arbitrary row, so "
            "its place means nothing. Remove those rows, or choose another metric."
        )
    elif n_after == 1:
        outcome = (
            f"They were joined by their shortest links, of length up to {bridge_lengths.max():.3g}. "
            "Increase n_neighbors, or embed each component separately with disconnected='separate'."
        )
    else:
        outcome = f"The matrix stores no distances that join {n_after} of them. Store more distances."
    warn(f"The neighbour graph has {n_before} components. {outcome}", stacklevel=4)
    return np.concatenate([edges, bridges]), np.concatenate([lengths, bridge_lengths])


def find_arbitrary(space: Space, neighbors: np.ndarray) -> np.ndarray:
    """Which of the neighbours are exactly as far away as most of the points are.

    Only a tie chose those, as for a set that shares nothing with any other. Edges to them would pull them
    together, however far apart they belong.
    """
    n_points, k = neighbors.shape
    is_arbitrary = np.zeros(neighbors.shape, dtype=bool)
    if n_points < max(_FEWEST_POINTS, 2 * k + 2):
        return is_arbitrary
    suspects = np.arange(n_points)
    reach = _distances(space, suspects, neighbors[:, -1:])[:, 0]
    suspects = suspects[np.isfinite(reach) & (reach > 0) & (reach <= _OUTLYING * np.median(reach))]

    def ties(others: np.ndarray) -> np.ndarray:
        distances = _distances(space, suspects, others)
        return np.abs(distances - reach[suspects, None]) <= _TIE * reach[suspects, None]

    for count, least_share in zip(_N_WITNESSES, (0, 0.5), strict=True):
        witnesses = np.random.default_rng(0).choice(n_points, min(count, n_points), replace=False)
        suspects = suspects[ties(witnesses[None]).mean(axis=1) > least_share]
    is_arbitrary[suspects] = ties(neighbors[suspects])
    return is_arbitrary


def _distances(space: Space, points: np.ndarray, others: np.ndarray) -> np.ndarray:
    ends = np.minimum(points[:, None], others), np.maximum(points[:, None], others)
    if len(points) == 0:
        return np.empty(ends[0].shape)
    return space.lengths(np.stack(ends, axis=2).reshape(-1, 2)).reshape(ends[0].shape)
