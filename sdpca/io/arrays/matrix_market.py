"""The matrix in a Matrix Market file."""

import io
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sdpca.io.arrays.matrices import read_matrix
from sdpca.io.cells import quoted, tidy
from sdpca.io.contents import Column, Edges, Points, ReadOptions
from sdpca.io.limits import check_array_size
from sdpca.io.point_checks import warn_of_transposition
from sdpca.io.text import read_lines

# Network Repository publishes files with one percent sign here, and some with their sizes in a comment.
_BANNER = re.compile(r"\s*%+\s*MatrixMarket", re.IGNORECASE)
_SIZES_IN_COMMENT = re.compile(r"%+\s*(\d+\s+\d+\s+(\d+))", re.ASCII)
# Cell Ranger's name, which archives such as GEO publish with a prefix.
_COUNTS_NAME = re.compile(r"(.*)matrix\.mtx(\.gz)?", re.IGNORECASE)
_CELL_RANGER = re.compile(r"metadata_json|cell ?ranger", re.IGNORECASE)
_INDEX = r"\d+"
_VALUE = {"real": r"-?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", "integer": r"-?\d+", "pattern": None}
_VALUE |= {"double": _VALUE["real"], "unsigned-integer": _INDEX}
_PLUS_SIGN = re.compile(r"(?<!\S)\+")


def read_matrix_market(path: Path, lines: list[str], options: ReadOptions) -> Points | Edges:
    """Single-cell counts have a cell in each column, and a list of the cells' barcodes beside them."""
    matrix = _load(lines)
    barcodes = _barcodes_beside(path)
    n_rows, n_columns = matrix.shape
    if options.transpose is None and options.kind != "edges":
        if len(barcodes) == n_columns:
            sign = "but the barcodes beside the file are as many as the columns"
        else:
            is_counts = not barcodes and any(map(_CELL_RANGER.search, lines[1:3]))
            sign = "but Cell Ranger writes a gene in each row" * is_counts
        if sign:
            warn_of_transposition((n_rows, n_columns), sign)
            options = replace(options, transpose=False)
    contents = read_matrix("The matrix", matrix, options)
    if options.transpose and isinstance(contents, Points) and len(barcodes) == contents.values.shape[0]:
        return replace(contents, carried=(Column("barcode", barcodes), *contents.carried))
    return contents


def _barcodes_beside(path: Path) -> list[str]:
    prefix = name[1] if (name := _COUNTS_NAME.fullmatch(path.name)) else ""
    for suffix in (".tsv", ".tsv.gz"):
        if (file := path.with_name(f"{prefix}barcodes{suffix}")).is_file():
            # The matrix can be read without them.
            with suppress(OSError, ValueError):
                return [tidy(line.partition("\t")[0]) for line in read_lines(file) if line.strip()]
    return []


def _load(lines: list[str]) -> Any:
    from scipy.io import mminfo, mmread

    top = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if not lines or not (banner := _BANNER.match(lines[top])):
        raise ValueError(
            "The file does not start with '%%MatrixMarket'. "
            "If it is a list of edges, rename it to end in .edges."
        )
    # SciPy rejects a plus sign, and comments among the entries. Empty lines keep the numbering.
    body = [""] * top + [_PLUS_SIGN.sub("", line.strip()) for line in lines[top + 1 :]]
    _uncomment_sizes(body)
    lines = [" ".join(["%%MatrixMarket", *lines[top][banner.end() :].split()])]
    lines += ("" if line.startswith("%") else line for line in body)
    text = ("\n".join(lines) + "\n").encode()
    try:
        _, _, n_entries, layout, field, _ = mminfo(io.BytesIO(text))
        check_array_size("The matrix", (n_entries,))
        _check_entries(lines, layout, field)
        return mmread(io.BytesIO(text), spmatrix=False)
    except OverflowError as error:
        raise ValueError(str(error)) from error


def _uncomment_sizes(body: list[str]) -> None:
    """Three numbers in a comment are the sizes if the last counts all the other lines."""
    first = next((number for number, line in enumerate(body) if line and not line.startswith("%")), 0)
    for number in range(first):
        sizes = _SIZES_IN_COMMENT.fullmatch(body[number])
        if sizes and sizes[2] == str(sum(line[:1] not in ("", "%") for line in body[first:])):
            body[number] = sizes[1]
            return


def _check_entries(lines: list[str], layout: str, field: str) -> None:
    """SciPy stops at the first odd character of an entry and says nothing, so it reads 1,5 as 1."""
    if field not in _VALUE:
        raise ValueError(f"The matrix must hold real numbers, not {field} ones.")
    parts = [_INDEX, _INDEX, _VALUE[field]] if layout == "coordinate" else [_VALUE[field]]
    entry = re.compile(r"[ \t]+".join(filter(None, parts)), re.ASCII)
    entries = ((number, line) for number, line in enumerate(lines[1:], 2) if line)
    next(entries, None)  # The sizes, which SciPy has checked.
    for number, line in entries:
        if not entry.fullmatch(line):
            raise ValueError(f"Line {number}: {quoted(line)} is not an entry of a {layout} {field} matrix.")
