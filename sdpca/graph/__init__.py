"""Graphs with edge lengths: the type itself, and building one from points or distances."""

from sdpca.graph.building import neighbor_graph
from sdpca.graph.graph import Graph

__all__ = ["Graph", "neighbor_graph"]
