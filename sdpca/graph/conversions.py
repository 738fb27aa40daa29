"""Edge arrays to and from NetworkX graphs, SciPy sparse matrices and lists of neighbours."""

from collections.abc import Hashable, Sequence
from typing import Any
from warnings import warn

import numpy as np
from scipy import sparse

from sdpca.graph.ambiguity import warn_if_similarities, warn_if_zeros_are_no_edges
from sdpca.graph.edges import distinct_keys, pair_keys, simple_edges
from sdpca.io.graphs.lengths import names_lengths
from sdpca.validation import unmasked, without_padding

# A square from single-precision inner products may be this share of the largest below zero.
_ROUNDING_OF_SQUARES = 1e-2


def read_networkx(g: Any, length: str | None) -> tuple[list[Hashable], list[tuple[int, int]], list[float]]:
    """Node names, edges and lengths."""
    import networkx

    if not isinstance(g, networkx.Graph):
        raise TypeError(f"Expected a NetworkX graph, not {type(g).__name__}.")
    if len(g) == 0:
        raise ValueError("The NetworkX graph has no nodes.")
    number_of = {name: number for number, name in enumerate(g)}
    edges = [(number_of[u], number_of[v]) for u, v in g.edges()]
    # Only the default may be absent throughout: any other name that matches nothing is probably misspelt.
    if length is None or (length == "weight" and not networkx.get_edge_attributes(g, length)):
        return list(g), edges, [1.0] * len(edges)
    lengths = []
    for u, v, value in g.edges(data=length):
        try:
            lengths.append(float(value))
        except (TypeError, ValueError):
            fault = f"has no {length!r}" if value is None else f"has {length}={value!r}, which is no number"
            raise ValueError(
                f"Edge {(u, v)!r} {fault}. Give every edge a length, or pass length=None for unit lengths."
            ) from None
    if not names_lengths(str(length)):
        warn_if_similarities(len(g), np.array(edges), np.array(lengths))
    return list(g), edges, lengths


def write_networkx(names: Sequence[Hashable], edges: np.ndarray, lengths: np.ndarray, length: str) -> Any:
    import networkx

    has_parallel_edges = len(distinct_keys(pair_keys(len(names), *edges.T))) < len(edges)
    g = networkx.MultiGraph() if has_parallel_edges else networkx.Graph()
    g.add_nodes_from(names)
    g.add_edges_from(
        (names[u], names[v], {length: value})
        for (u, v), value in zip(edges.tolist(), lengths.tolist(), strict=True)
    )
    return g


def read_sparse(matrix: Any) -> tuple[int, np.ndarray, np.ndarray]:
    """The number of nodes, and the position and value of each entry stored off the diagonal."""
    if not sparse.issparse(matrix):
        raise TypeError(
            f"Expected a SciPy sparse matrix, not {type(matrix).__name__}. "
            'For a dense matrix of distances, use neighbor_graph(..., metric="precomputed").'
        )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"A matrix of lengths must be square, not of shape {matrix.shape}.")
    entries = sparse.coo_array(without_padding(matrix), copy=True)
    entries.sum_duplicates()
    proper = entries.row != entries.col
    n_nodes, edges, lengths = matrix.shape[0], np.column_stack(entries.coords)[proper], entries.data[proper]
    if lengths.dtype.kind in "iuf" and not warn_if_zeros_are_no_edges(n_nodes, edges, lengths):
        warn_if_similarities(n_nodes, edges, lengths, entries.diagonal())
    return n_nodes, edges, lengths


def read_neighbor_lists(indices: Any, distances: Any, squared: bool) -> tuple[int, np.ndarray, np.ndarray]:
    """The number of nodes, and the ends and length of each listed pair of distinct nodes."""
    (heads, counts), (lengths, length_counts) = (
        _flattened(indices, "indices"),
        _flattened(distances, "distances"),
    )
    if not np.array_equal(counts, length_counts):
        raise ValueError("indices and distances must have the same shape: a distance for each neighbour.")
    if heads.dtype.kind == "f" and not np.array_equal(heads, np.floor(heads)):
        raise ValueError(
            "indices must hold integers. They come first here, but faiss and scikit-learn return the "
            "distances first, so the two may be swapped."
        )
    n_nodes, tails = len(counts), np.repeat(np.arange(len(counts)), counts)
    is_edge = (heads != -1) & (heads != tails) & (lengths != np.inf)
    tails, heads, lengths = tails[is_edge], heads[is_edge], lengths[is_edge].astype(np.float64)
    if (is_foreign := (heads < 0) | (heads >= n_nodes)).any():
        raise ValueError(
            f"Row {tails[is_foreign][0]} of indices names node {heads[is_foreign][0]}, but there are lists "
            f"for only {n_nodes:,} nodes. Query the index with the very points that it holds."
        )
    steps = np.diff(lengths)[np.diff(tails) == 0]
    if np.any(steps < 0) and not np.any(steps > 0) and np.sum(steps < 0) >= n_nodes:
        warn(
            "The distances fall along every list, as similarities do. They are used as given. For inner "
            "products of unit vectors, pass 2 - 2 * products with squared=True.",
            stacklevel=3,
        )
    if squared:
        is_rounded = lengths >= -_ROUNDING_OF_SQUARES * lengths.max(initial=0)
        lengths = np.where(is_rounded, np.sqrt(np.maximum(lengths, 0)), lengths)
    return n_nodes, np.column_stack([tails, heads]), lengths


def _flattened(lists: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """All the values, and how many each row has."""
    unmasked(lists, name)
    rows = lists if isinstance(lists, list | tuple) else np.asarray(lists)
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        values, counts = rows.ravel(), np.full(len(rows), rows.shape[1])
    elif getattr(rows, "ndim", 1) == 1 and len(rows) and all(np.ndim(row) == 1 for row in rows):
        values, counts = np.concatenate(list(rows)), np.array([len(row) for row in rows])
    else:
        raise ValueError(f"{name} must have a row for each node. For a sparse matrix, use Graph.from_sparse.")
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{name} must hold real numbers, not {values.dtype}.")
    return values, counts


def write_sparse(n_nodes: int, edges: np.ndarray, lengths: np.ndarray) -> Any:
    edges, lengths = simple_edges(n_nodes, edges, lengths)
    # scipy.sparse.csgraph and scikit-learn need 32-bit indices.
    edges = edges.astype(sparse.get_index_dtype(maxval=n_nodes))
    positions = edges.T.ravel(), edges.T[::-1].ravel()
    return sparse.csr_array((np.tile(lengths, 2), positions), shape=(n_nodes, n_nodes))
