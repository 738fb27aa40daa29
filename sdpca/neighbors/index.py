"""A point set prepared for repeated searches under one metric."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sdpca.neighbors.metrics import Metric, fit_metric
from sdpca.neighbors.scanning import Scanner
from sdpca.neighbors.searcher import Queries, Searcher, SphereSearcher
from sdpca.neighbors.sparse_points import SparsePoints
from sdpca.neighbors.sparse_scanning import SparseScanner
from sdpca.neighbors.validation import (
    as_features,
    as_n_neighbors,
    as_queries,
    as_radius,
    number_groups,
)


def make_searcher(points: np.ndarray | SparsePoints, metric: Metric, **options: Any) -> Searcher | Scanner:
    """For points that the metric has mapped."""
    if isinstance(points, SparsePoints):
        return SparseScanner(points, metric, **options)
    if not metric.is_minkowski:
        return Scanner(points, metric, **options)
    return (SphereSearcher if metric.name == "haversine" else Searcher)(points, metric.p, **options)


class NeighborIndex:
    """Validates input, applies the metric and searches. It can be pickled, and it keeps a reference to X.

    Its distances are the lengths that `neighbor_graph` gives edges: for cosine, chords between unit vectors.
    `options` are those of `SearchOptions`.
    """

    def __init__(
        self,
        X: ArrayLike,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        points = as_features(X)
        self.n_points, self.n_features = points.shape
        self.metric = fit_metric(points, metric, metric_params)
        self.searcher = make_searcher(self.metric.map(points, "X"), self.metric, **options)

    def nearest(
        self,
        n_neighbors: int,
        queries: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        query_groups: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and indices of shape (n_queries, n_neighbors)."""
        k = as_n_neighbors(n_neighbors)
        prepared = self._prepare(queries, groups, query_groups)
        group_sizes = np.bincount(prepared.reference_groups, minlength=prepared.groups.max(initial=0) + 1)
        n_eligible = self.n_points - group_sizes[prepared.groups]
        if n_eligible.min(initial=k) < k:
            row = int(np.argmin(n_eligible))
            if groups is not None:
                shortage = f"row {row} has only {n_eligible[row]} points outside its group"
            else:
                shortage = f"X has only {n_eligible[row]} {'other ' if queries is None else ''}points"
            raise ValueError(f"n_neighbors is {k}, but {shortage}. Ask for fewer neighbours.")
        distances, indices = self.searcher.nearest(prepared, k)
        return self._lengths(distances), indices

    def within(
        self,
        radius: float,
        queries: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        query_groups: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Distances, indices and row offsets, laid out as in a CSR matrix."""
        prepared = self._prepare(queries, groups, query_groups)
        distances, indices, offsets = self.searcher.within(prepared, as_radius(radius) / self.metric.unit)
        return self._lengths(distances), indices, offsets

    def _prepare(
        self, queries: ArrayLike | None, groups: ArrayLike | None, query_groups: ArrayLike | None
    ) -> Queries:
        points = self.searcher.points
        if queries is not None:
            rows = as_queries(queries, self.n_features, isinstance(points, SparsePoints))
            points = self.metric.map(rows, "queries")
        n_queries = None if queries is None else len(points)
        numbers, query_numbers = number_groups(groups, self.n_points, query_groups, n_queries)
        return Queries(points, query_numbers, numbers)

    def _lengths(self, distances: np.ndarray) -> np.ndarray:
        return distances if self.metric.unit == 1 else distances * self.metric.unit
