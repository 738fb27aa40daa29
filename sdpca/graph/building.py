"""Neighbour graphs from points."""

from typing import Any
from warnings import warn

import numpy as np

from sdpca.graph.conversions import simple_edges
from sdpca.graph.graph import Graph
from sdpca.neighbors import nearest_neighbors


def neighbor_graph(
    X: Any,
    n_neighbors: int = 10,
    *,
    cliques: bool = False,
    metric: str = "euclidean",
    metric_params: Any = None,
) -> Graph:
    n = len(X)
    if cliques:
        raise NotImplementedError("cliques")
    if n_neighbors >= n:
        warn(f"n_neighbors={n_neighbors} but there are only {n} points; using them all.", stacklevel=2)
    k = min(n_neighbors, n - 1)
    distances, indices = nearest_neighbors(X, k, metric=metric, metric_params=metric_params)
    edges = np.column_stack([np.repeat(np.arange(n), k), indices.ravel()])
    return Graph(n, *simple_edges(n, edges, distances.ravel()))
