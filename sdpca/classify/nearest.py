"""The k-nearest-neighbour rule, and the nearest-neighbour rule on edited prototypes.

``labels`` holds the class number of each neighbour, and has the shape (n_queries, k).
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sdpca.classify.base import IndexedClassifier, fixed_parameters
from sdpca.classify.editing import AUTO_VORONOI_DIMENSIONS, edit_prototypes
from sdpca.neighbors.validation import as_n_neighbors


def winners(labels: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The class that most of each query's neighbours have.

    Of classes with equally many votes, the one with the nearest neighbour wins; at equal distances, the one
    in the earlier column.
    """
    _check(labels)
    if labels.shape != distances.shape:
        raise ValueError(f"labels has the shape {labels.shape}, but distances {distances.shape}.")
    rows = np.arange(len(labels))
    nearest_first = np.take_along_axis(labels, np.argsort(distances, axis=1, kind="stable"), axis=1)
    # Only the classes that occur are counted, since a corpus of words can have tens of thousands.
    ballots = rows[:, None] * (int(labels.max(initial=0)) + 1) + nearest_first
    _, ballot, counts = np.unique(ballots, return_inverse=True, return_counts=True)
    # argmax takes the first of equals, which is the nearest.
    return nearest_first[rows, counts[ballot].reshape(labels.shape).argmax(axis=1)]


def posteriors(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's share of each query's neighbours, with the shape (n_queries, n_classes)."""
    _check(labels)
    if labels.max(initial=0) >= n_classes:
        raise ValueError(f"labels must be class numbers from 0 to {n_classes - 1}.")
    n_queries, k = labels.shape
    cells = np.arange(n_queries)[:, None] * n_classes + labels
    return np.bincount(cells.ravel(), minlength=n_queries * n_classes).reshape(n_queries, n_classes) / k


def _check(labels: np.ndarray) -> None:
    if labels.ndim != 2 or labels.shape[1] == 0:
        raise ValueError(f"labels must have the shape (n_queries, k), not {labels.shape}.")
    if labels.min(initial=0) < 0:
        raise ValueError("labels must be class numbers from 0 up.")


class KNNClassifier(IndexedClassifier):
    """The class that most of the nearest training rows have.

    Of equally distant rows, the earlier is the nearer. Of classes with equally many votes, the one with the
    nearest row wins.

    Parameters
    ----------
    n_neighbors : int
    metric, metric_params, n_jobs
        As for `sdpca.nearest_neighbors`.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of each row's neighbours, in the order of ``classes_``.

        The winner of a tied vote is raised by one unit in the last place, so that the largest is `predict`'s.
        """
        labels, distances = self._votes(self._queries(X))
        shares = posteriors(labels, len(self.classes_))
        tied = np.flatnonzero((shares == shares.max(axis=1, keepdims=True)).sum(axis=1) > 1)
        won = tied, winners(labels[tied], distances[tied])
        shares[won] = np.nextafter(shares[won], 1)
        return shares

    def _learn(self, points: np.ndarray, codes: np.ndarray) -> None:
        if as_n_neighbors(self.n_neighbors) > len(points):
            raise ValueError(
                f"n_neighbors is {self.n_neighbors}, but n_samples={len(points)}. Ask for fewer neighbours."
            )
        self._store(points, codes, self.metric, self.metric_params)

    def _decide(self, queries: np.ndarray) -> np.ndarray:
        return winners(*self._votes(queries))

    def _votes(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances, indices = self._index.nearest(self.n_neighbors, queries)
        return self._codes[indices], distances


class EditedNNClassifier(IndexedClassifier):
    """The 1-nearest-neighbour rule, keeping only the training rows that shape its boundaries.

    Parameters
    ----------
    method : {"auto", "voronoi", "condensed"}
        "voronoi" keeps the rows whose cell touches another class's, and changes no prediction. It needs the
        Euclidean metric and points that span at most 6 dimensions. "condensed" is an approximation for any
        metric and dimension: it changes no prediction at a training row, but may elsewhere. "auto" is
        "voronoi" up to 4 dimensions, and otherwise "condensed" with a warning.
    metric, metric_params, n_jobs
        As for `sdpca.nearest_neighbors`.

    Attributes
    ----------
    prototype_indices_ : ndarray
        The rows that were kept, in order.
    is_exact_ : bool
        Whether every prediction is that of ``KNNClassifier(1)`` on all the rows.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _learn(self, points: np.ndarray, codes: np.ndarray) -> None:
        parameters = fixed_parameters(points, self.metric, self.metric_params)
        kept, self.is_exact_ = edit_prototypes(
            points, codes, self.method, self.metric, parameters, self.n_jobs
        )
        if self.method == "auto" and not self.is_exact_:
            warnings.warn(
                f"Exact editing is chosen only for the Euclidean metric in up to {AUTO_VORONOI_DIMENSIONS} "
                "dimensions. The prototypes were condensed instead, which is approximate: predictions for "
                'new points may change. Pass method="condensed" to accept that.',
                stacklevel=3,
            )
        self.prototype_indices_ = kept
        self._store(points[kept], codes[kept], self.metric, parameters)

    def _decide(self, queries: np.ndarray) -> np.ndarray:
        return self._codes[self._index.nearest(1, queries)[1][:, 0]]
