"""Exact neighbour search in files, for data larger than memory."""

from sdpca.neighbors.stored.tree import StoredTree

__all__ = ["StoredTree"]
