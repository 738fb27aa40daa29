"""Exact neighbour search."""

from sdpca.neighbors.search import nearest_neighbors, radius_neighbors

__all__ = ["nearest_neighbors", "radius_neighbors"]
