"""Reduced Coulomb energy networks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sdpca.classify.base import AbstainingClassifier, fixed_parameters, query_blocks
from sdpca.kernels.validation import as_number
from sdpca.neighbors import nearest_neighbors, radius_neighbors

# A search has one radius, so balls of similar size are searched together.
_MOST_SEARCHES = 8
_BALLS_WORTH_A_SEARCH = 256
# Keeps the point that set a radius outside the ball, however its distance is rounded the second time.
_INSIDE = 1 - 1e-9


class RCEClassifier(AbstainingClassifier):
    """Each training row has an open ball that reaches to the nearest row of another class.

    A point gets a class if it lies in balls of that class alone. In balls of several classes, or in none, it
    is ambiguous; `coverage` tells the two apart.

    Parameters
    ----------
    max_radius : float, optional
        By default there is no limit.
    min_radius : float
        Above 0, a ball may cover rows of other classes.
    ambiguous_label : number or str, optional
        By default "ambiguous" if the classes are text, and otherwise −1, or one below the lowest class if
        that is negative. With text for numbered classes or the reverse, predictions have the dtype object.
    metric, metric_params, n_jobs
        As for `sdpca.nearest_neighbors`.

    Attributes
    ----------
    radii_ : ndarray of shape (n_samples,)
    ambiguous_label_ : number or str
    """

    def __init__(
        self,
        max_radius: float | None = None,
        *,
        min_radius: float = 0.0,
        ambiguous_label: Any = None,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_radius = max_radius
        self.min_radius = min_radius
        self.ambiguous_label = ambiguous_label
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def coverage(self, X: ArrayLike) -> np.ndarray:
        """How many balls of each class hold each row, with the shape (n_rows, n_classes)."""
        return self._coverage(self._queries(X))

    def _learn(self, points: np.ndarray, codes: np.ndarray) -> None:
        largest = np.inf if self.max_radius is None else as_number("max_radius", self.max_radius, 0, np.inf)
        smallest = as_number("min_radius", self.min_radius, 0, largest)
        self._choose_ambiguous_label()
        self._points, self._codes = points, codes
        self._metric = self.metric, fixed_parameters(points, self.metric, self.metric_params)
        if len(self.classes_) > 1:
            reaches = nearest_neighbors(points, 1, groups=codes, **self._search_options())[0][:, 0]
        else:
            # There is nothing to find, but the metric and the points are still checked.
            nearest_neighbors(points, 1, queries=points[:1], **self._search_options())
            reaches = np.full(len(points), np.inf)
        self.radii_ = np.clip(reaches, smallest, largest)

    def _decide(self, queries: np.ndarray) -> np.ndarray:
        is_covered = self._coverage(queries) > 0
        return np.where(is_covered.sum(axis=1) == 1, is_covered.argmax(axis=1), -1)

    def _coverage(self, queries: np.ndarray) -> np.ndarray:
        counts = np.zeros((len(queries), len(self.classes_)), dtype=np.int64)
        n_searches = min(_MOST_SEARCHES, 1 + len(self.radii_) // _BALLS_WORTH_A_SEARCH)
        for balls in np.array_split(np.argsort(self.radii_), n_searches):
            centres, codes, radii = self._points[balls], self._codes[balls], self.radii_[balls]
            for rows in query_blocks(len(queries), len(balls)):
                found = radius_neighbors(centres, radii[-1], queries=queries[rows], **self._search_options())
                query = np.repeat(np.arange(len(found[0])), list(map(len, found[0])))
                distances, ball = map(np.concatenate, found)
                is_inside = distances < _INSIDE * radii[ball]
                np.add.at(counts[rows], (query[is_inside], codes[ball[is_inside]]), 1)
        return counts

    def _search_options(self) -> dict[str, Any]:
        return {"metric": self._metric[0], "metric_params": self._metric[1], "n_jobs": self.n_jobs}
