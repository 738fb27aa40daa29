"""Exact search by comparing all pairs."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist


def _rows(X: Any, queries: Any, metric: str, metric_params: Any) -> Any:
    X = np.asarray(X, dtype=np.float64)
    for i, query in enumerate(X if queries is None else np.asarray(queries, dtype=np.float64)):
        if not np.isfinite(query).all():
            raise ValueError(f"Row {i} contains {'NaN' if np.isnan(query).any() else 'inf'}.")
        row = cdist(query[None], X, metric, **(metric_params or {}))[0]
        if queries is None:
            row[i] = np.inf
        yield row


def nearest_neighbors(
    X: Any, n_neighbors: int, *, queries: Any = None, metric: str = "euclidean", metric_params: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    distances, indices = [], []
    for row in _rows(X, queries, metric, metric_params):
        near = np.flatnonzero(row <= np.partition(row, n_neighbors - 1)[n_neighbors - 1])
        indices.append(near[np.argsort(row[near], kind="stable")[:n_neighbors]])
        distances.append(row[indices[-1]])
    return np.array(distances), np.array(indices)


def radius_neighbors(
    X: Any, radius: float, *, queries: Any = None, metric: str = "euclidean", metric_params: Any = None
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    distances, indices = [], []
    for row in _rows(X, queries, metric, metric_params):
        near = np.flatnonzero(row <= radius)
        indices.append(near[np.argsort(row[near], kind="stable")])
        distances.append(row[indices[-1]])
    return distances, indices
