"""Embeddings and neighbours as arrays, or as tables with the input's text beside them."""

import csv
import io
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import add
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sdpca.io.arrays.anndata_files import write_anndata
from sdpca.io.cells import is_number
from sdpca.io.contents import Column, Edges, Points
from sdpca.io.faults import optional_module
from sdpca.io.storage.atomic import Writer
from sdpca.io.tables.parquet import PARQUET_SUFFIXES, write_parquet

DELIMITERS = {".csv": ",", ".tsv": "\t"}
NEIGHBOR_SUFFIXES = (*DELIMITERS, ".npy")
_CELLS_AT_ONCE = 2**14
# A float64 takes at most 23 characters when it is not negative, and each cell has a delimiter.
_LONGEST_DISTANCE = 24
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write_embedding(
    stream: BinaryIO,
    suffix: str,
    embedding: np.ndarray,
    carried: Sequence[Column],
    spread: np.ndarray | None = None,
) -> None:
    """Write the coordinates, one row a point. A table adds a header, any spread and the carried columns."""
    if suffix.lower() == ".npy":
        np.save(stream, embedding, allow_pickle=False)
        return
    axes = [f"axis_{number}" for number in range(1, embedding.shape[1] + 1)]
    if spread is not None:
        axes, embedding = [*axes, "spread"], np.column_stack([embedding, spread])
    if suffix.lower() in PARQUET_SUFFIXES:
        write_parquet(stream, _distinct([*axes, *(column.name for column in carried)]), embedding, carried)
    else:
        write_table(stream, suffix, axes, (point.tolist() for point in embedding), carried)


def check_embedding_format(output: Path, source: Path | None = None) -> None:
    """Before the computation. `source` is the input, if `embedding_writer` will write the output."""
    if output.suffix.lower() in PARQUET_SUFFIXES:
        optional_module("pyarrow.parquet", "parquet", "Parquet files")
    if output.suffix.lower() == ".h5ad" and (source is None or source.suffix.lower() != ".h5ad"):
        raise ValueError(
            f"{output}: An .h5ad output is a copy of an .h5ad input that has been embedded. "
            "Write .csv, .tsv, .parquet or .npy."
        )


def embedding_writer(
    output: Path,
    source: Path,
    contents: Points | Edges,
    embedding: np.ndarray,
    spread: np.ndarray | None = None,
    method: str = "mvu",
) -> Writer:
    """As `write_embedding`, or for .h5ad a copy of `source` with ``obsm["X_mvu"]``, after the method."""
    if output.suffix.lower() != ".h5ad":
        return lambda stream: write_embedding(stream, output.suffix, embedding, contents.carried, spread)
    rows = embedding
    if isinstance(contents, Edges) and contents.is_kept is not None:
        rows = np.full((len(contents.is_kept), embedding.shape[1]), np.nan)
        rows[contents.is_kept] = embedding
    return lambda stream: write_anndata(stream, source, f"X_{method.replace('-', '_')}", rows)


def write_multipliers(
    stream: BinaryIO,
    suffix: str,
    node_names: Sequence[Hashable] | None,
    edges: np.ndarray,
    lengths: np.ndarray,
    multipliers: np.ndarray,
) -> None:
    """An edge list. Nodes without names are numbered from 0."""
    ends = [
        Column(title, [str(node if node_names is None else node_names[node]) for node in nodes])
        for title, nodes in zip(("source", "target"), edges.T.tolist(), strict=True)
    ]
    rows = (row.tolist() for row in np.column_stack([multipliers, lengths]))
    write_table(stream, suffix, ["multiplier", "length"], rows, ends)


def write_column(
    stream: BinaryIO, suffix: str, name: str, values: np.ndarray, carried: Sequence[Column]
) -> None:
    """Write one number a point. A table adds a header and the carried columns."""
    if suffix.lower() == ".npy":
        np.save(stream, values, allow_pickle=False)
    else:
        write_table(stream, suffix, [name], values[:, None].tolist(), carried)


def write_table(
    stream: BinaryIO, suffix: str, names: list[str], rows: Iterable[list[float]], carried: Sequence[Column]
) -> None:
    header = _distinct([_inert(name) for name in (*names, *(column.name for column in carried))])
    text = io.TextIOWrapper(stream, encoding="utf-8", errors="replace", newline="")
    delimiter = DELIMITERS[suffix.lower()]
    plain = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    # A spreadsheet set to another separator would cut unquoted text there, and a formula could follow.
    quoting = csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)

    def write_row(numbers: list[float], cells: list[str]) -> None:
        could_be_cut = any(mark in cell for cell in cells for mark in ",;\t\r")
        (quoting if could_be_cut else plain).writerow(numbers + cells)

    write_row([], header)
    for numbers, *cells in zip(rows, *(column.values for column in carried), strict=True):
        write_row(numbers, [_inert(cell) for cell in cells])
    text.detach()


def neighbor_record(k: int) -> np.dtype:
    """The neighbours of one point."""
    return np.dtype([("distances", "<f8", (k,)), ("indices", "<i8", (k,))])


def largest_table(suffix: str, n_rows: int, k: int, n_points: int) -> int:
    """The most bytes that `write_neighbors` writes, apart from the header and any carried text."""
    return n_rows * k * (16 if suffix.lower() == ".npy" else _LONGEST_DISTANCE + len(f"{n_points},"))


def write_neighbors(
    stream: BinaryIO,
    suffix: str,
    n_rows: int,
    k: int,
    parts: Iterable[np.ndarray],
    carried: Sequence[Column] = (),
) -> None:
    """Write arrays of `neighbor_record`, one row a point. A table has the indices first."""
    if suffix.lower() == ".npy":
        header = {"descr": neighbor_record(k).descr, "fortran_order": False, "shape": (n_rows,)}
        np.lib.format.write_array_header_1_0(stream, header)
        for records in parts:
            stream.write(records.view(np.uint8).data)
        return
    names = [f"{name}_{rank}" for name in ("index", "distance") for rank in range(1, k + 1)]
    write_table(stream, suffix, names, _rows(parts, step=max(1, _CELLS_AT_ONCE // k)), carried)


def _rows(parts: Iterable[np.ndarray], step: int) -> Iterator[list[float]]:
    for records in parts:
        for first in range(0, len(records), step):
            few = records[first : first + step]
            yield from map(add, few["indices"].tolist(), few["distances"].tolist())


def _inert(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) and not is_number(cell) else cell


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_input"
        taken[name] = None
    return list(taken)
