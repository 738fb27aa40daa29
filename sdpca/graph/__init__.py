"""Graphs with edge lengths: the type itself, and building one from points, distances or a file."""

from sdpca.graph.building import neighbor_graph
from sdpca.graph.components import largest_component
from sdpca.graph.from_file import read_graph
from sdpca.graph.graph import Graph

__all__ = ["Graph", "largest_component", "neighbor_graph", "read_graph"]
