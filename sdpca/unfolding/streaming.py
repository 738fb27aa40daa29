"""What one update of a stream takes from the last: lists of neighbours, a start, and the picture's bearing.

The graph is the same as a fresh one, but is searched only where it may have changed.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import orthogonal_procrustes

from sdpca.graph import Graph
from sdpca.graph.edges import pair_keys
from sdpca.graph.point_space import PointSpace
from sdpca.neighbors.index import make_searcher
from sdpca.neighbors.metrics import Metric
from sdpca.neighbors.searcher import Queries
from sdpca.neighbors.sparse_points import are_equal
from sdpca_solvers import Solution

# Past this share of changed points, nearly every list of neighbours changes too.
_MOST_CHANGED = 0.1
_ROUNDING = 1e-9
# Axes whose variances are within this ratio have no stable order or direction of their own.
# `verify` holds saved streams to it, so it must not rise.
_TIED_VARIANCES = 0.8


class NeighborLists(NamedTuple):
    """Of the distinct points, as the metric maps them."""

    rows: np.ndarray
    points: Any
    metric: Metric
    neighbors: np.ndarray
    radii: np.ndarray  # the distance to the last neighbour

    def without_oldest(self, n_dropped: int) -> "NeighborLists":
        """The dropped rows get negative numbers."""
        return self._replace(rows=self.rows - n_dropped)


class StreamSpace(PointSpace):
    """Reuses the ``earlier`` lists of neighbours where they still hold, and leaves its own in ``lists``."""

    def __init__(
        self,
        X: np.ndarray,
        earlier: NeighborLists | None,
        metric: str,
        metric_params: Mapping[str, Any] | None,
        n_jobs: int | None,
    ) -> None:
        super().__init__(X, metric, metric_params, n_jobs)
        self._earlier = earlier
        self.lists: NeighborLists | None = None

    def neighbors(self, k: int) -> np.ndarray:
        rows = np.flatnonzero(self.first_copies == np.arange(len(self.first_copies)))
        n_points = len(rows)
        lists = NeighborLists(
            rows,
            self.points,
            self.metric,
            np.empty((n_points, k), dtype=np.int64),
            np.full(n_points, np.nan),
        )
        if self._earlier is not None:
            self._copy_unchanged(self._earlier, lists)
        stale = np.flatnonzero(np.isnan(lists.radii))
        points = self.points if len(stale) == n_points else self.points[stale]
        distances, lists.neighbors[stale] = self.searcher.nearest(
            Queries(points, stale, np.arange(n_points)), k
        )
        lists.radii[stale] = distances[:, -1]
        self.lists = lists
        return lists.neighbors

    def _copy_unchanged(self, earlier: NeighborLists, lists: NeighborLists) -> None:
        """A list holds if none of its points is gone, and no new point is as near as its last."""
        _, now, then = np.intersect1d(lists.rows, earlier.rows, assume_unique=True, return_indices=True)
        n_changed = len(lists.rows) + len(earlier.rows) - 2 * len(now)
        if (
            n_changed > _MOST_CHANGED * len(lists.rows)
            or earlier.neighbors.shape[1] != lists.neighbors.shape[1]
            or not earlier.metric.measures_like(lists.metric)
            # A metric that is fitted to the points, or was changed, maps them anew.
            or not are_equal(earlier.points[then], lists.points[now])
        ):
            return
        renumbered = np.full(len(earlier.rows), -1)
        renumbered[then] = now
        neighbors, radii = renumbered[earlier.neighbors[then]], earlier.radii[then]
        holds = neighbors.min(axis=1) >= 0
        if len(added := lists.points[np.delete(np.arange(len(lists.rows)), now)]):
            queries = Queries(lists.points[now], np.ones(len(now), np.int64), np.zeros(len(added), np.int64))
            searcher = make_searcher(added, lists.metric, n_jobs=self.searcher.n_jobs)
            holds &= np.isinf(searcher.nearest(queries, 1, radii * (1 + _ROUNDING))[0][:, 0])
        lists.neighbors[now[holds]], lists.radii[now[holds]] = neighbors[holds], radii[holds]


def carried_over(before: Graph, solution: Solution, graph: Graph, places: np.ndarray) -> Solution:
    """A warm start for ``graph``, whose nodes are the last of ``before`` and then those at ``places``.

    Edges keep their multipliers, and new edges have none. Only these two fields of the result mean anything.
    """
    n_dropped = before.n_nodes + len(places) - graph.n_nodes
    kept = np.flatnonzero(before.edges[:, 0] >= n_dropped)
    multipliers = np.zeros(len(graph.edges))
    _, now, then = np.intersect1d(
        pair_keys(graph.n_nodes, *graph.edges.T),
        pair_keys(graph.n_nodes, *(before.edges[kept] - n_dropped).T),
        assume_unique=True,
        return_indices=True,
    )
    multipliers[now] = solution.multipliers[kept[then]]
    coordinates = np.concatenate([solution.coordinates[n_dropped:], places])
    return replace(solution, coordinates=coordinates, multipliers=multipliers)


def steadied(axes: np.ndarray, variances: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Principal axes, flipped to agree with the ``earlier`` places of their first rows.

    Axes of nearly equal variance are turned together, since a few points could swap or spin them.
    """
    earlier = np.pad(earlier, ((0, 0), (0, max(len(variances) - earlier.shape[1], 0))))
    shared = axes[: len(earlier)] - axes[: len(earlier)].mean(axis=0)
    turned = np.empty(axes.shape)
    for tied in tied_axes(variances):
        turned[:, tied] = axes[:, tied] @ orthogonal_procrustes(shared[:, tied], earlier[:, tied])[0]
    return turned


def tied_axes(variances: np.ndarray) -> list[np.ndarray]:
    """The runs of axes that `steadied` turns together."""
    starts = 1 + np.flatnonzero(variances[1:] < _TIED_VARIANCES * variances[:-1])
    return np.split(np.arange(len(variances)), starts)
