"""A `Graph` from a file, and what the user is told on the way."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any
from warnings import catch_warnings, warn

from sdpca.graph.ambiguity import warn_if_similarities, warn_if_zeros_are_no_edges
from sdpca.graph.components import describe_sizes, largest_component, name_nodes
from sdpca.graph.edges import label_components
from sdpca.graph.graph import Graph
from sdpca.io import Edges, Points, ReadOptions, read_input
from sdpca.io.graphs.lengths import names_lengths
from sdpca.io.points import Name, as_labels, as_options, as_path, warnings_at_caller


def read_graph(
    path: str | PathLike[str],
    *,
    lengths: Name | None = None,
    min_lengths: Name | None = None,
    weights: Name | None = None,
    label: str | None = None,
    ignore: Name | Iterable[Name] = (),
    header: bool | None = None,
    array: str | None = None,
    transpose: bool | None = None,
    keep_repeats: bool = False,
    largest_component: bool = False,
    return_labels: bool = False,
) -> Any:
    """Read a graph from an edge list, an adjacency matrix or a network format, as the commands do.

    Edges are undirected, and a larger length means farther apart. If the file gives no lengths, all are 1.
    Named nodes are numbered in order of appearance and numbered nodes in rising order, and
    `Graph.node_names` keeps the file's names for them.

    Parameters
    ----------
    path : str or path-like
        An edge list (.csv, .tsv, .txt, .edges, .parquet), an adjacency matrix (text, .npy, .npz, .mat, .mtx),
        an array of edges, an .h5ad file with scanpy's neighbours, or a GraphML, GEXF, GML, Pajek, DIMACS or
        METIS file. In a dense matrix, 0 means that there is no edge.
    lengths : str or int, optional
        The column or the attribute with the lengths of the edges. Columns are given by name or by number.
        **Numbers count from 1**, and -1 is the last column. By default, one named like ``length``,
        ``distance`` or ``weight`` is taken, or else the only one that holds numbers.
    min_lengths, weights : str or int, optional
        Those with the edges' least lengths, and with how far each is trusted under ``constraints="soft"``.
    label : str, optional
        The attribute of the nodes, the array of the same file or the column of ``obs`` that labels them.
    ignore : str, int or list of them, optional
        Columns or attributes to leave out.
    header : bool, optional
        Whether an edge list in text starts with column names. By default the file decides.
    array : str, optional
        The array to read from a file that holds several. In .h5ad, a key of ``obsp``; by default
        ``"distances"``. As in `neighbor_graph`, a cosine or correlation distance d becomes the chord √(2d).
    transpose : bool, optional
        Whether an array has an edge in each column.
    keep_repeats : bool, default=False
        Whether a pair that is listed several times keeps every length, as ``constraints="soft"`` and
        `localize` want. Otherwise it keeps the shortest.
    largest_component : bool, default=False
        Whether to keep only the largest connected component. A warning names the other nodes.
    return_labels : bool, default=False
        Whether to return the labels too.

    Returns
    -------
    graph : Graph
    labels : ndarray of shape (n_nodes,) or None
        Only with `return_labels`. None without `label`.

    Raises
    ------
    ValueError
        If the file is missing, damaged or ambiguous, or holds points.

    See Also
    --------
    read_points : For coordinates, and for a full matrix of distances.

    Examples
    --------
    >>> roads = read_graph("roads.csv", lengths="km", largest_component=True)  # doctest: +SKIP
    """
    columns = {"lengths": lengths, "min_lengths": min_lengths, "weights": weights}
    options = as_options(
        ignore, {"header": header, "transpose": transpose}, label=label, array=array, **columns
    )
    with warnings_at_caller():
        contents = _read_edges(as_path(path), ReadOptions(kind="edges", keep_repeats=keep_repeats, **options))
        contents = keep_largest(contents) if largest_component else contents
        graph = graph_of_file(contents, are_lengths_chosen=lengths is not None)
    return (graph, as_labels(contents.label)) if return_labels else graph


def _read_edges(path: Path, options: ReadOptions) -> Edges:
    try:
        contents = read_input(path, options)
    except ValueError as error:
        if _could_be_points(path, options):
            raise ValueError(f"{error} If the file holds points, use read_points.") from None
        raise
    assert isinstance(contents, Edges)
    return contents


def _could_be_points(path: Path, given: ReadOptions) -> bool:
    options = ReadOptions(array=given.array, header=given.header, keep_sparse=True)
    try:
        with catch_warnings(action="ignore"):
            return isinstance(read_input(path, options), Points)
    except ValueError:
        return False


def graph_of_file(contents: Edges, are_lengths_chosen: bool = False) -> Graph:
    graph = _as_graph(contents)
    if warn_if_zeros_are_no_edges(graph.n_nodes, graph.edges, graph.lengths):
        return graph
    origin = contents.lengths_from or ""
    # In an archive, the format dictates the name.
    if not are_lengths_chosen and (origin.startswith("array") or not names_lengths(origin)):
        warn_if_similarities(graph.n_nodes, graph.edges, graph.lengths)
    return graph


def _as_graph(contents: Edges) -> Graph:
    optional = contents.node_names, contents.min_lengths, contents.weights
    return Graph(contents.n_nodes, contents.edges, contents.lengths, *optional)


def describe_lengths(contents: Edges) -> str:
    if contents.lengths_from is None:
        return "Every edge has length 1."
    extent = f"{contents.lengths.min():.6g} to {contents.lengths.max():.6g}"
    return f"The lengths are read from {contents.lengths_from}, and run from {extent}. Larger is farther."


def keep_largest(contents: Edges) -> Edges:
    """`largest_component`, with the names and labels of its nodes, and a warning that names the others."""
    whole = _as_graph(contents)
    part, is_kept = largest_component(whole)
    if is_kept.all():
        return contents
    left_out = (~is_kept).nonzero()[0]
    warn(
        f"The graph has {describe_sizes(label_components(whole.n_nodes, whole.edges)[1])}. Only the largest "
        f"is kept, so the output has no row for {name_nodes(left_out, contents.node_names)}.",
        stacklevel=2,
    )
    names, label = contents.node_names or list(map(str, range(whole.n_nodes))), contents.label
    return replace(
        contents,
        n_nodes=part.n_nodes,
        edges=part.edges,
        lengths=part.lengths,
        min_lengths=part.min_lengths,
        weights=part.weights,
        node_names=list(compress(names, is_kept)),
        label=label and replace(label, values=list(compress(label.values, is_kept))),
        left_out=tuple(names[node] for node in left_out),
        is_kept=is_kept,
    )
