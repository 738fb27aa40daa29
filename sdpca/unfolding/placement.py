"""Placing new points in an existing embedding.

A new point is written as an affine combination of its nearest training points, and goes to the same
combination of their places. This is an approximation: the result is not checked against any constraint.
If the graph has several components, only that of the nearest training point counts.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from sdpca.graph.point_space import find_first_copies
from sdpca.neighbors.index import make_searcher
from sdpca.neighbors.metrics import Metric, fit_metric
from sdpca.neighbors.searcher import Queries
from sdpca.neighbors.sparse_scanning import SparseScanner
from sdpca.neighbors.validation import as_features, in_form
from sdpca_solvers import Solution

# Each weight is penalised by this share of its neighbour's squared distance. That settles the weights where
# neighbours outnumber dimensions, and brings a point to a training point's place as it approaches it.
_RIDGE = 1e-2
_ENTRIES_AT_ONCE = 2**22


class TrainingRows:
    """Some rows of the training points, and the search for those nearest to a new point."""

    def __init__(
        self, points: np.ndarray, rows: np.ndarray, metric: Metric, n_neighbors: int, n_jobs: int | None
    ) -> None:
        self.metric = metric
        self.points = metric.map(points[rows], "X")
        self.searcher = make_searcher(self.points, metric, n_jobs=n_jobs)
        self.n_neighbors = min(n_neighbors, len(rows))

    def search(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points as the metric maps them, their distances to the nearest rows, and which those are."""
        points = self.metric.map(in_form(points, isinstance(self.searcher, SparseScanner), "X"), "X")
        queries = Queries(points, np.ones(len(points), np.int64), np.zeros(len(self.points), np.int64))
        return points, *self.searcher.nearest(queries, self.n_neighbors)


class PointPlacer:
    """Places points by their coordinates."""

    def __init__(
        self,
        points: np.ndarray,
        solution: Solution,
        components: np.ndarray,
        n_neighbors: int,
        metric: str,
        metric_params: Mapping[str, Any] | None,
        n_jobs: int | None,
    ) -> None:
        points = as_features(points)
        fitted = fit_metric(points, metric, metric_params)
        # Distinct images at tangent distance 0 are merged, but do not lie equally far from a third.
        groups = solution.merged if fitted.tangents is None else find_first_copies(points)
        # Copies of a row would use up a new point's neighbours.
        self._anchors = np.unique(groups, return_index=True)[1]
        self._components = components[self._anchors]
        self._training = TrainingRows(points, self._anchors, fitted, n_neighbors, n_jobs)

    def place(self, points: np.ndarray, embedding: np.ndarray, has_gaps: bool = False) -> np.ndarray:
        points, distances, neighbors = self._training.search(points)
        is_own = self._components[neighbors] == self._components[neighbors[:, :1]]
        # The nearest stands in for those of other components.
        distances, neighbors = (np.where(is_own, each, each[:, :1]) for each in (distances, neighbors))
        k = neighbors.shape[1]
        placed = np.empty((len(points), embedding.shape[1]))
        for rows in batches(
            len(points), k * (max(k, points.shape[1]) if isinstance(points, np.ndarray) else k)
        ):
            grams = self._grams(points[rows], distances[rows], neighbors[rows])
            placed[rows] = combine(grams, embedding[self._anchors[neighbors[rows]]], has_gaps)
        return placed

    def _grams(self, points: Any, distances: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
        """The inner products of each point's offsets to its neighbours."""
        searcher = self._training.searcher
        if not self._training.metric.is_minkowski:
            return self._grams_from_distances(distances, neighbors, searcher.lengths)
        if not isinstance(searcher, SparseScanner):
            offsets = searcher.points[neighbors] - points[:, None]
            return offsets @ offsets.mT
        pairs = np.column_stack([np.arange(neighbors.size) // neighbors.shape[1], neighbors.ravel()])
        lengths = searcher.euclidean_lengths(points, pairs).reshape(neighbors.shape)
        return self._grams_from_distances(
            lengths, neighbors, partial(searcher.euclidean_lengths, searcher.points)
        )

    @staticmethod
    def _grams_from_distances(
        distances: np.ndarray, neighbors: np.ndarray, measure: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The inner products of offsets that have these lengths, and nearly the angles of the metric."""
        first, second = np.triu_indices(neighbors.shape[1], 1)
        pairs = np.column_stack([neighbors[:, first].ravel(), neighbors[:, second].ravel()])
        products = distances[:, :, None] * distances[:, None, :]
        between = np.zeros(products.shape)
        between[:, first, second] = measure(pairs).reshape(len(neighbors), -1)
        squares = distances[:, :, None] ** 2 + distances[:, None, :] ** 2 - (between + between.mT) ** 2
        cosines = np.divide(squares, 2 * products, out=np.zeros_like(squares), where=products > 0).clip(-1, 1)
        # The distances need not fit in any Euclidean space. Mending the angles alone keeps the lengths, so a
        # point still reaches a training point's place as it approaches it.
        values, vectors = np.linalg.eigh(cosines)
        directions = vectors * np.sqrt(np.maximum(values, 0.0))[:, None, :]
        norms = np.linalg.norm(directions, axis=2)
        offsets = directions * (distances / np.where(norms > 0, norms, 1))[:, :, None]
        return offsets @ offsets.mT


class DistancePlacer:
    """Places points by their distances to the training points, given as dense or sparse rows."""

    def __init__(self, solution: Solution, components: np.ndarray, n_neighbors: int) -> None:
        self._components = components
        self._solution = solution
        self._n_neighbors = n_neighbors

    def place(self, distances: Any, embedding: np.ndarray, has_gaps: bool = False) -> np.ndarray:
        placed = np.empty((distances.shape[0], embedding.shape[1]))
        for row in range(len(placed)):
            neighbors, lengths = self._nearest(distances, row)
            # Distances among the training points are not kept; those of the unfolding stand in for them.
            places = self._solution.coordinates[neighbors]
            sq_between = np.sum((places[:, None] - places) ** 2, axis=2)
            values, vectors = np.linalg.eigh((lengths[:, None] ** 2 + lengths**2 - sq_between) / 2)
            gram = (vectors * np.maximum(values, 0.0)) @ vectors.T
            if lengths[0] == 0:
                gram[0] = gram[:, 0] = 0
            placed[row] = combine(gram[None], embedding[None, neighbors], has_gaps)[0]
        return placed

    def _nearest(self, distances: Any, row: int) -> tuple[np.ndarray, np.ndarray]:
        if sparse.issparse(distances):
            stored = slice(distances.indptr[row], distances.indptr[row + 1])
            candidates, lengths = distances.indices[stored], distances.data[stored]
        else:
            candidates, lengths = np.arange(distances.shape[1]), distances[row]
        if len(candidates) == 0:
            raise ValueError(f"Row {row} of X stores no distance to any training point.")
        order = np.lexsort((candidates, lengths))
        order = order[self._components[candidates[order]] == self._components[candidates[order[0]]]]
        first_of_group = np.sort(np.unique(self._solution.merged[candidates[order]], return_index=True)[1])
        nearest = order[first_of_group[: self._n_neighbors]]
        return candidates[nearest], lengths[nearest]


def batches(n_rows: int, entries_a_row: int) -> list[slice]:
    size = 1 + _ENTRIES_AT_ONCE // entries_a_row
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def combine(grams: np.ndarray, places: np.ndarray, has_gaps: bool = False) -> np.ndarray:
    """From the inner products of each point's offsets to its neighbours, nearest first, and their places.

    A picture `has_gaps` if it may draw neighbours far apart, as `refine_neighbors` does.
    """
    distances = np.sqrt(np.diagonal(grams, axis1=1, axis2=2))
    weights = np.zeros(distances.shape)
    weights[:, 0] = 1
    apart = distances.min(axis=1) > 0
    # With the offsets scaled to length 1, the system is well conditioned however unequal they are.
    nearness = distances[apart, :1] / distances[apart]
    cosines = grams[apart] / distances[apart, :, None] / distances[apart, None, :]
    ridge = _RIDGE * np.eye(distances.shape[1])
    weights[apart] = nearness * np.linalg.solve(cosines + ridge, nearness[..., None])[..., 0]
    if has_gaps:
        weights = _within_one_cluster(np.maximum(weights, 0), places)
    return np.einsum("pn,pnc->pc", weights / weights.sum(axis=1, keepdims=True), places)


def _within_one_cluster(weights: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Weights that fade away from the places' weighted medoid, since their mean may lie between clusters."""
    between = np.sqrt(sum((axis[:, :, None] - axis[:, None]) ** 2 for axis in np.moveaxis(places, 2, 0)))
    medoids = np.einsum("pmn,pn->pm", between, weights).argmin(axis=1)
    away = between[np.arange(len(places)), medoids]
    spacing = np.median(np.where(between > 0, between, np.inf).min(axis=2), axis=1, keepdims=True)
    return weights / (1 + (away / (2 * spacing)) ** 2)
