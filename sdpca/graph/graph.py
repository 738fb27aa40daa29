"""The `Graph` type and its validation."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sdpca.graph import conversions
from sdpca.graph.edges import label_components, simple_edges
from sdpca.neighbors.validation import as_count
from sdpca.validation import unmasked, without_rounding_below_zero
from sdpca_solvers.display import html_summary

_RULES = {
    "lengths": "Lengths must be finite and not negative.",
    "min_lengths": "Each must lie between 0 and the edge's length.",
    "weights": "Weights must be 0 or more.",
}


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Graph:
    """An immutable undirected graph whose edges have lengths.

    Parallel edges, self-loops, zero lengths and several components are all allowed.

    Parameters
    ----------
    n_nodes : int
        Nodes are numbered from 0.
    edges : array-like of shape (n_edges, 2)
        The ends of each edge. Their order and orientation are kept.
    lengths : array-like of shape (n_edges,)
        Plain lengths, not squared: finite and not negative.
    node_names : iterable of hashable, optional
        A distinct name for each node.
    min_lengths : array-like of shape (n_edges,), optional
        The least length of each edge, from 0 to its length. Without them, edges may shrink freely.
    weights : array-like of shape (n_edges,), optional
        How far each edge is trusted under ``constraints="soft"``; 1 by default. Only their ratios count. An
        edge of weight 0 is ignored, and one of infinite weight stays hard.
    """

    n_nodes: int
    edges: np.ndarray
    lengths: np.ndarray
    node_names: tuple[Hashable, ...] | None
    min_lengths: np.ndarray | None
    weights: np.ndarray | None

    def __init__(
        self,
        n_nodes: int,
        edges: ArrayLike,
        lengths: ArrayLike,
        node_names: Iterable[Hashable] | None = None,
        min_lengths: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        object.__setattr__(self, "n_nodes", as_count("n_nodes", n_nodes))
        object.__setattr__(self, "node_names", _checked_names(node_names, self.n_nodes))
        object.__setattr__(self, "edges", _checked_edges(edges, self.n_nodes))
        self.edges.flags.writeable = False
        self._keep(
            "lengths", without_rounding_below_zero(_real_array(lengths, "lengths")), np.finfo(np.float64).max
        )
        self._keep("min_lengths", min_lengths, self.lengths)
        self._keep("weights", weights, np.inf)

    def _keep(self, name: str, given: ArrayLike | None, most: np.ndarray | float) -> None:
        """Store one value for each edge, from 0 to ``most``."""
        values = None if given is None else np.array(_real_array(given, name), dtype=np.float64)
        if values is not None:
            if values.shape != (len(self.edges),):
                raise ValueError(
                    f"{name} must have shape ({len(self.edges)},), one for each edge, not {values.shape}."
                )
            if not (valid := (values >= 0) & (values <= most)).all():
                edge, names = int(np.argmin(valid)), self.node_names
                ends = tuple(end if names is None else names[end] for end in self.edges[edge].tolist())
                value = "NaN" if np.isnan(values[edge]) else f"{values[edge]:g}"
                raise ValueError(f"Edge {edge} {ends} has {name[:-1]} {value}. {_RULES[name]}")
            values.flags.writeable = False
        object.__setattr__(self, name, values)

    @classmethod
    def from_networkx(cls, g: Any, length: str | None = "weight") -> Self:
        """Convert a NetworkX graph of any class, keeping the order of `g.nodes` and `g.edges`.

        Directions are ignored, so opposite arcs become parallel edges. `length` names the edge attribute
        that holds the lengths. Every length is 1 if it is None, or if it is "weight" and no edge has one.
        """
        names, edges, lengths = conversions.read_networkx(g, length)
        return cls(len(names), edges, lengths, names)

    @classmethod
    def from_sparse(cls, matrix: Any) -> Self:
        """Convert a square SciPy sparse matrix whose stored entries, explicit zeros included, are lengths.

        An edge may be stored in either triangle. If it is in both, the shorter length is kept. The diagonal
        is ignored. Edges come out sorted, with the lower node first.
        """
        stored = cls(*conversions.read_sparse(matrix))
        return cls(stored.n_nodes, *simple_edges(stored.n_nodes, stored.edges, stored.lengths))

    @classmethod
    def from_neighbors(cls, indices: Any, distances: Any, *, squared: bool = False) -> Self:
        """Convert lists of neighbours, as pynndescent, faiss and scikit-learn give for a set against itself.

        There is an edge where either end lists the other. If both do, the shorter length is kept. Edges come
        out sorted, with the lower node first. Components are not joined.

        Parameters
        ----------
        indices : array-like of shape (n_nodes, n_neighbors), or a list of rows of any lengths
            Row i has the neighbours of node i. The node itself is skipped, and so is a missing neighbour: the
            index -1, or an infinite distance.
        distances : array-like, shaped like ``indices``
        squared : bool
            Whether the distances are squares, as those of faiss's L2 indexes are. For cosine distances
            1 − cos θ, pass twice their values with ``squared=True`` to get `neighbor_graph`'s chords.
        """
        listed = cls(*conversions.read_neighbor_lists(indices, distances, squared))
        return cls(listed.n_nodes, *simple_edges(listed.n_nodes, listed.edges, listed.lengths))

    def to_networkx(self, length: str = "weight") -> Any:
        """Return a `networkx.Graph`, or a `MultiGraph` if there are parallel edges."""
        names = range(self.n_nodes) if self.node_names is None else self.node_names
        return conversions.write_networkx(names, self.edges, self.lengths, length)

    def to_sparse(self) -> Any:
        """Return the lengths as a symmetric `scipy.sparse.csr_array`.

        Zero lengths are explicit zeros, parallel edges give their shortest, and self-loops are left out.
        """
        return conversions.write_sparse(self.n_nodes, self.edges, self.lengths)

    def without_edges(self, indices: ArrayLike) -> Self:
        """Return the graph with all its nodes, but not the edges at these positions."""
        positions = np.asarray(indices)
        kept = np.delete(np.arange(len(self.edges)), positions if positions.size else [])
        min_lengths, weights = (
            None if each is None else each[kept] for each in (self.min_lengths, self.weights)
        )
        return type(self)(
            self.n_nodes, self.edges[kept], self.lengths[kept], self.node_names, min_lengths, weights
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, because unpickled arrays would be writeable again.
        return type(self), (
            self.n_nodes,
            self.edges,
            self.lengths,
            self.node_names,
            self.min_lengths,
            self.weights,
        )

    def __repr__(self) -> str:
        return f"Graph(n_nodes={self.n_nodes}, n_edges={len(self.edges)})"

    def _repr_html_(self) -> str:
        extent = f"{self.lengths.min():.4g} to {self.lengths.max():.4g}" if len(self.edges) else None
        n_components = int(label_components(self.n_nodes, self.edges)[0])
        facts = {
            "Nodes": self.n_nodes,
            "Edges": len(self.edges),
            "Lengths": extent,
            "Components": n_components,
        }
        return html_summary("Graph", facts.items())


def _checked_names(node_names: Iterable[Hashable] | None, n_nodes: int) -> tuple[Hashable, ...] | None:
    if node_names is None:
        return None
    names = tuple(node_names.tolist() if isinstance(node_names, np.ndarray) else node_names)
    if len(names) != n_nodes:
        raise ValueError(f"There are {len(names)} node_names for {n_nodes} nodes. Give one name a node.")
    if len(set(names)) < n_nodes:
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"node_names must be distinct, but {name!r} occurs {count} times.")
    return names


def _real_array(values: ArrayLike, name: str) -> np.ndarray:
    unmasked(values, name)
    try:
        array = np.asarray(values)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}.")
    return array


def _checked_edges(edges: ArrayLike, n_nodes: int) -> np.ndarray:
    ends = _real_array(edges, "edges")
    if ends.shape == (0,):
        ends = ends.reshape(0, 2)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise ValueError(f"edges must have shape (n_edges, 2), not {ends.shape}.")

    def refuse(faulty: np.ndarray, cause: str) -> None:
        if faulty.any():
            edge = int(np.argmax(faulty)) // 2
            raise ValueError(f"Edge {edge} {tuple(ends[edge].tolist())} {cause}.")

    if ends.dtype.kind == "f":
        refuse(ends != np.floor(ends), "has an end that is not an integer")
    refuse((ends < 0) | (ends >= n_nodes), f"is out of range: nodes are numbered 0 to {n_nodes - 1}")
    return np.array(ends, dtype=np.int64, order="C")
