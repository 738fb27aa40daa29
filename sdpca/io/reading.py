"""The reader for each file extension."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sdpca.io.arrays.anndata_files import read_anndata
from sdpca.io.arrays.archive import read_archive
from sdpca.io.arrays.matlab_files import list_mat
from sdpca.io.arrays.matrix_market import read_matrix_market
from sdpca.io.arrays.numpy_files import list_npy, list_npz
from sdpca.io.cells import reading_as_edges
from sdpca.io.contents import Edges, Points, ReadOptions
from sdpca.io.faults import reading
from sdpca.io.graphs.edge_list import has_edge_header, read_adjacency_table, read_edge_list
from sdpca.io.graphs.edges import Network, edges_of_network
from sdpca.io.graphs.networkx_formats import edge_sheet, is_from_networkx, read_gexf, read_gml, read_graphml
from sdpca.io.graphs.numbered_formats import is_dimacs, is_pajek, read_dimacs, read_metis, read_pajek
from sdpca.io.point_checks import warn_of_edges
from sdpca.io.tables.parquet import PARQUET_SUFFIXES, parquet_column_names, read_parquet
from sdpca.io.tables.point_table import read_point_table, table_of_points
from sdpca.io.tables.table import Sheet
from sdpca.io.text import read_lines
from sdpca.spelling import either, option

_ARRAY_LISTERS = {".npy": list_npy, ".npz": list_npz, ".mat": list_mat}
_TYPED_READERS = {**dict.fromkeys(PARQUET_SUFFIXES, read_parquet), ".h5ad": read_anndata}
_BINARY_SUFFIXES = (*_ARRAY_LISTERS, *_TYPED_READERS)
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")
_EDGE_LIST_SUFFIXES = (".edges", ".edgelist", ".el", ".ncol")
_NETWORK_READERS = {
    ".graphml": read_graphml,
    ".gexf": read_gexf,
    ".gml": read_gml,
    **dict.fromkeys((".net", ".pajek"), read_pajek),
    **dict.fromkeys((".gr", ".col", ".clq", ".dimacs"), read_dimacs),
    **dict.fromkeys((".graph", ".metis"), read_metis),
}
_TEXT_SUFFIXES = (*_TABLE_SUFFIXES, ".mtx", *_EDGE_LIST_SUFFIXES, *_NETWORK_READERS)
_UNKNOWN_EXTENSION = (
    f"The extension must be one of {', '.join([*_BINARY_SUFFIXES, *_TEXT_SUFFIXES])}. "
    "Text files may add .gz. Convert the file to one of these, or {} if it lists an edge on each line."
)
_THROUGH_NETWORKX = "Convert it with networkx.write_graphml(networkx.{}, 'graph.graphml')."
_CONVERSIONS = {
    suffix: f"The extension {suffix} is not read. {remedy}"
    for suffixes, remedy in {
        ".zip .tar .tgz .bz2 .xz .7z .zst": "Unpack the file first. Only gzipped text is read as it is.",
        ".dot .gv": _THROUGH_NETWORKX.format("nx_pydot.read_dot(path)"),
        ".xlsx .xls .ods": "Save the sheet as CSV in UTF-8.",
        ".rds .rda .rdata": "Convert it in R, with write.csv or with igraph's write_graph to GraphML.",
        ".graphmlz": "Rename the file to .graphml.gz.",
        ".xml": "If it holds GraphML or GEXF, rename the file to .graphml or .gexf.",
        ".paj": "Save the project's network alone from Pajek, as .net.",
        ".adjlist": _THROUGH_NETWORKX.format("read_adjlist(path)"),
        ".g6": _THROUGH_NETWORKX.format("read_graph6(path)"),
        ".gdf .dl .vna .tlp .gephi": "Convert it to GraphML or GEXF, for instance with Gephi.",
        ".json": "Convert points to a table, or a graph to GraphML with networkx.node_link_graph.",
        ".feather .arrow .ipc": "Convert it to Parquet, for instance with pandas' to_parquet.",
        ".loom .h5": "If it holds single cells, read it with scanpy and save it with write_h5ad.",
    }.items()
    for suffix in suffixes.split()
}


def read_input(path: Path, options: ReadOptions | None = None) -> Points | Edges:
    """The points or the graph in a file. Every fault is a ``ValueError`` that starts with the path."""
    with reading(path):
        if not path.stat().st_size:
            raise ValueError("The file is empty.")
        options = options or ReadOptions()
        contents = _read(path, options)
        if options.transpose and isinstance(contents, Edges) and is_table(path):
            advice = either(
                "leave out --transpose, or pass --kind points", "use read_graph without `transpose`"
            )
            raise ValueError(f"The file is read as edges, so {advice}.")
        origin = contents.lengths_from if isinstance(contents, Edges) else None
        if options.lengths is not None and not (origin or "").startswith(("column", "attribute")):
            raise ValueError(
                f"{option('lengths')} is for a graph whose edges have columns or attributes. Leave it out."
            )
        for value in options.edge_values:
            if getattr(contents, value, None) is None:
                raise ValueError(
                    f"{option(value)} is for an edge list in a table, or a graph whose edges have "
                    "attributes. Leave it out."
                )
        return contents


def points_of_file(path: Path, options: ReadOptions, purpose: str) -> Points:
    """`purpose` says why a graph will not do."""
    contents = read_input(path, options)
    if not isinstance(contents, Points):
        raise ValueError(f"{path}: The file holds a graph, but {purpose}.")
    return contents


def has_named_arrays(path: Path) -> bool:
    return path.suffix.lower() in (".npz", ".mat", ".h5ad")


def is_table(path: Path) -> bool:
    """In text."""
    is_text = path.suffix.lower() not in _BINARY_SUFFIXES
    return is_text and _text_suffix(path) not in (".mtx", *_NETWORK_READERS)


def column_names(path: Path, options: ReadOptions) -> list[str]:
    """Those of a table of points. Any fault and any warning is left to the reading proper."""
    with warnings.catch_warnings(action="ignore"), suppress(OSError, ValueError):
        if path.is_file() and path.suffix.lower() in PARQUET_SUFFIXES and not options.transpose:
            return parquet_column_names(path)
        if path.is_file() and is_table(path):
            return table_of_points(Sheet.from_lines(read_lines(path)), options)[0].names
    return []


def options_for(path: Path, options: ReadOptions, among: Sequence[Path]) -> ReadOptions:
    """One file's share of the options. It is spared those that only another file's format takes."""
    archives, tables = (list(filter(test, among)) for test in (has_named_arrays, is_table))
    return replace(
        options,
        array=options.array if path in (archives or among) else None,
        header=options.header if path in (tables or among) else None,
    )


def _read(path: Path, options: ReadOptions) -> Points | Edges:
    suffix = path.suffix.lower()
    if options.header is not None and not is_table(path):
        raise ValueError(
            f"{either('--header and --no-header are', '`header` is')} for tables and edge lists in text."
        )
    if suffix in _ARRAY_LISTERS:
        return read_archive(_ARRAY_LISTERS[suffix](path), options)
    if suffix in _TYPED_READERS:
        return _TYPED_READERS[suffix](path, options)

    suffix = _text_suffix(path)
    if suffix not in _TEXT_SUFFIXES and (options.kind != "edges" or suffix in _CONVERSIONS):
        raise ValueError(_CONVERSIONS.get(suffix) or _UNKNOWN_EXTENSION.format(reading_as_edges()))
    if options.array is not None:
        raise ValueError(f"{option('array')} is for .npz, .mat, .h5ad and Parquet files.")
    lines = read_lines(path)
    if suffix == ".mtx":
        return read_matrix_market(path, lines, options)
    if reader := _NETWORK_READERS.get(suffix) or _network_reader_by_content(lines):
        return edges_of_network(reader(lines), options)
    looks_like_edges = suffix in _EDGE_LIST_SUFFIXES or is_from_networkx(lines)
    if options.kind == "edges" or (options.kind is None and looks_like_edges):
        sheet = edge_sheet(lines)
        return read_adjacency_table(sheet, options) or read_edge_list(sheet, options)
    sheet = Sheet.from_lines(lines)
    del lines  # As large as the file, and the rows hold it all again.
    if options.kind is None and has_edge_header(sheet, options):
        if not options.prefers_points:
            return read_edge_list(sheet, options)
        points = read_point_table(sheet, replace(options, kind="points"))
        warn_of_edges()
        return points
    return read_point_table(sheet, options)


def _network_reader_by_content(lines: list[str]) -> Callable[[list[str]], Network] | None:
    """These two are often published as .txt, and their first statement is like no row of a table."""
    return read_dimacs if is_dimacs(lines) else read_pajek if is_pajek(lines) else None


def _text_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
