"""The semidefinite program that every solver receives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order, dijkstra


@dataclass(frozen=True, eq=False)
class Problem:
    """Maximise ``Σ mass_i |y_i|²`` over centred coordinates with ``|y_i − y_j| ≤ length`` on every edge.

    The graph is connected and its lengths are positive. Each edge appears once, as ``i < j``, and the edges
    are sorted.

    Attributes
    ----------
    edges : (n_edges, 2) int64 array
    lengths : (n_edges,) array
    mass : (n_nodes,) array
        How many of the caller's nodes each node stands for.
    spread : (n_nodes,) array
        How far those nodes could lie from the first of them. Upper bounds are padded for it.
    """

    edges: np.ndarray
    lengths: np.ndarray
    mass: np.ndarray
    spread: np.ndarray

    @property
    def n_nodes(self) -> int:
        return len(self.mass)

    @property
    def n_edges(self) -> int:
        return len(self.edges)

    @cached_property
    def sq_lengths(self) -> np.ndarray:
        return self.lengths**2

    @cached_property
    def mass_share(self) -> np.ndarray:
        return self.mass / self.mass.sum()

    @cached_property
    def hops_across(self) -> int:
        """About how many edges it takes to cross the graph, by two breadth-first sweeps."""
        adjacency = self.adjacency()
        far_node = breadth_first_order(adjacency, 0, return_predecessors=False)[-1]
        return int(dijkstra(adjacency, indices=far_node, unweighted=True).max())

    def adjacency(self) -> sp.csr_array:
        """The lengths as a symmetric matrix."""
        upper = sp.csr_array((self.lengths, tuple(self.edges.T)), shape=(self.n_nodes, self.n_nodes))
        return upper + upper.T

    def centred(self, coordinates: np.ndarray) -> np.ndarray:
        return coordinates - self.mass_share @ coordinates

    def gram(self, columns: np.ndarray) -> np.ndarray:
        """Inner products of the columns, weighted by mass. Its trace is the objective."""
        return (columns.T * self.mass) @ columns

    def stretch(self, coordinates: np.ndarray) -> float:
        """The largest ratio of an edge's embedded length to its allowed length."""
        sq_embedded = np.zeros(self.n_edges)
        for column in coordinates.T:
            sq_embedded += (column[self.edges[:, 0]] - column[self.edges[:, 1]]) ** 2
        return float(np.sqrt(np.max(sq_embedded / self.sq_lengths, initial=0.0)))
