"""Points or edges in a Parquet file, whose columns have types and so never pass through text."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sdpca.io.arrays.matrices import read_matrix
from sdpca.io.cells import find_column, find_columns, ignoring, is_index, listed, matching, tidy
from sdpca.io.contents import Column, Edges, Points, ReadOptions
from sdpca.io.faults import damage_reported, optional_module
from sdpca.io.graphs.edge_list import edges_of_columns, names_ends
from sdpca.io.limits import check_array_size, check_memory
from sdpca.io.point_checks import warn_of_edges
from sdpca.io.tables.point_table import (
    carry,
    choose_label,
    points_of_columns,
    reasons_to_set_aside,
    warn_of_columns_aside,
)
from sdpca.io.tables.table import EMPTY_CELL, Columns, Content
from sdpca.spelling import option

PARQUET_SUFFIXES = (".parquet", ".pq")


@dataclass(frozen=True)
class _TypedTable(Columns):
    arrays: list[Any]  # pyarrow's, one for each column
    row_numbers: np.ndarray
    categorical: Collection[str]  # pandas stores categories that are numbers as plain numbers

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def sample(self) -> list[tuple[str, ...]]:
        rows = np.arange(0, len(self), self.sample_step)
        # Images and vectors have no text, and would be costly to take.
        return [tuple(_texts(array.take(rows))) if _is_plain(array.type) else ("",) for array in self.arrays]

    def content(self, column: int) -> Content:
        types, array = _arrow().types, self.arrays[column]
        if array.null_count == len(array):
            return "empty"
        if not _is_plain(array.type):
            return "vectors" if _holds_vectors(array.type) else "nested or binary"
        if types.is_dictionary(array.type) or self.names[column] in self.categorical:
            return "text"
        if types.is_boolean(array.type):
            return "true/false"
        return "numbers" if _is_number(array.type) else "dates" if types.is_temporal(array.type) else "text"

    def has_text(self, column: int) -> bool:
        return _is_plain(self.arrays[column].type)

    def text(self, column: int) -> list[str]:
        return _texts(self.arrays[column])

    def numbers(self, columns: list[int], booleans: Collection[int] = ()) -> np.ndarray:
        values = np.empty((len(self), len(columns)))
        for position, column in enumerate(columns):
            if self.content(column) not in ("numbers", "true/false", "empty"):
                raise ValueError(f"Column {self.title(column)} must hold numbers.")
            values[:, position] = cells = _floats(self.arrays[column])
            if not (is_finite := np.isfinite(cells)).all():
                row = int(np.argmin(is_finite))
                fault = f"{cells[row]} is not a finite number. Correct it, or {ignoring()}."
                raise ValueError(
                    f"{self.place(row, column)}: {fault if self.arrays[column][row].is_valid else EMPTY_CELL}"
                )
        return values

    def vectors(self, column: int) -> np.ndarray:
        """A row for each cell of a column of lists. Lists of lists, such as images, are flattened."""
        array, per_row = _storage(self.arrays[column].combine_chunks()), 1
        while _is_list(array.type):
            sizes = _arrow("pyarrow.compute").list_value_length(array).fill_null(-1).to_numpy()
            if sizes.min() < 1:
                raise ValueError(f"{self.place(int(np.argmax(sizes < 1)) // per_row, column)}: {EMPTY_CELL}")
            if odd := int(np.argmax(sizes != sizes[0])):
                raise ValueError(
                    f"{self.place(odd // per_row, column)}: the list has {sizes[odd]:,} values, but the "
                    f"first has {sizes[0]:,}. Give all points the same number of coordinates."
                )
            array, per_row = _storage(array.flatten()), per_row * int(sizes[0])
        check_array_size(f"Column {self.title(column)}", (len(array),))
        # pyarrow would lend its own memory, which cannot be written.
        return np.require(_floats(array), requirements="W").reshape(len(self), per_row)

    def where(self, is_kept: np.ndarray) -> "_TypedTable":
        arrays = [array.filter(is_kept) for array in self.arrays]
        return replace(self, arrays=arrays, row_numbers=self.row_numbers[is_kept])

    def line(self, row: int) -> str:
        return f"Row {self.row_numbers[row]}"

    def among(self, columns: Sequence[int]) -> "_TypedTable":
        return replace(self, names=[self.names[c] for c in columns], arrays=[self.arrays[c] for c in columns])


def read_parquet(path: Path, options: ReadOptions) -> Points | Edges:
    whole, index = _load(path)
    has_ends = options.kind is None and not options.transpose and names_ends(whole.names, options)
    if options.kind == "edges" or (has_ends and not options.prefers_points):
        if options.array is not None or options.transpose:
            raise ValueError(
                f"The rows are read as edges. Leave out {option('array')} and {option('transpose')}."
            )
        return edges_of_columns(whole, options)

    # The index is stored last, but is no column to the user, so it does not count in their numbering.
    table = whole.among([column for column in range(len(whole.names)) if column not in index])
    if not table.names:
        raise ValueError("The table has an index, but no columns.")

    def in_index(name: str | None) -> list[int]:
        is_column = name is None or matching(table.names, name)
        return [] if is_column else matching(whole.names, name or "")

    label = in_index(options.label)
    options = replace(
        options,
        kind="points" if has_ends else options.kind,
        label=None if label else options.label,
        ignore=tuple(name for name in options.ignore if not in_index(name)),
    )
    points = _read_points(table, options)
    if has_ends:
        warn_of_edges()
    if options.transpose:
        return points
    carried = (*(carry(whole, column) for column in index), *points.carried)
    return replace(points, carried=carried, label=carry(whole, label[0]) if label else points.label)


def parquet_column_names(path: Path) -> list[str]:
    parquet = _arrow("pyarrow.parquet")
    with damage_reported():
        schema = parquet.read_schema(path)
        index = (schema.pandas_metadata or {}).get("index_columns", ())
        return [tidy(name) for name in schema.names if name not in index]


def write_parquet(stream: BinaryIO, names: list[str], values: np.ndarray, carried: Sequence[Column]) -> None:
    """`names` are those of the columns of `values`, and then those of the carried columns."""
    arrow = _arrow()
    texts = (arrow.array(column.values, arrow.string()) for column in carried)
    _arrow("pyarrow.parquet").write_table(arrow.table([*values.T, *texts], names=names), stream)


def _read_points(table: _TypedTable, options: ReadOptions) -> Points:
    ignored = find_columns(table.names, options.ignore)
    label = None if options.label is None else find_column(table.names, options.label)
    if label is not None and not table.has_text(label):
        raise ValueError(f"Column {table.title(label)} must hold numbers or text to serve as labels.")
    unclaimed = [column for column in range(len(table.names)) if column not in {*ignored, label}]
    chosen = None if options.only else _column_of_vectors(table, unclaimed, options.array)
    if options.transpose:
        if chosen is not None or label is not None:
            raise ValueError(f"{option('transpose')} is for plain columns, without {option('label')}.")
        return _transposed(table, unclaimed, options)
    if chosen is None:
        return points_of_columns(table, options)

    others = [column for column in unclaimed if column != chosen]
    reasons = dict.fromkeys(others, "numbers") | reasons_to_set_aside(table, others)
    if options.array is None:
        warn_of_columns_aside(table, reasons, f" The points are the vectors in {table.title(chosen)}.")
    points = _as_points(f"Column {table.title(chosen)}", table.vectors(chosen), options)
    carried = {c: carry(table, c) for c in range(len(table.names)) if table.has_text(c)}
    return replace(points, carried=tuple(carried.values()), label=choose_label(label, reasons, carried))


def _column_of_vectors(table: _TypedTable, columns: list[int], wanted: str | None) -> int | None:
    if wanted is not None:
        if table.content(column := find_column(table.names, wanted)) != "vectors":
            raise ValueError(f"Column {table.title(column)} holds no lists of numbers for {option('array')}.")
        return column
    found = [column for column in columns if table.content(column) == "vectors"]
    if len(found) > 1:
        raise ValueError(
            f"The columns {listed(map(table.title, found))} all hold vectors. "
            f"Choose one with {option('array')}."
        )
    return next(iter(found), None)


def _transposed(table: _TypedTable, columns: list[int], options: ReadOptions) -> Points:
    aside = [
        c for c in columns if table.content(c) not in ("numbers", "true/false") or is_index(table.names, c)
    ]
    if aside:
        warnings.warn(f"Columns not read as points: {listed(map(table.title, aside))}.", stacklevel=2)
    kept = [column for column in columns if column not in aside]
    points = _as_points("The table", table.numbers(kept), options)
    return replace(points, carried=(Column("name", [table.names[column] for column in kept]),))


def _as_points(name: str, matrix: np.ndarray, options: ReadOptions) -> Points:
    """The columns of the table are dealt with, and the layout of a vector is in no doubt."""
    settled = replace(options, kind="points", label=None, ignore=(), transpose=bool(options.transpose))
    points = read_matrix(name, matrix, settled)
    assert isinstance(points, Points)
    return points


def _load(path: Path) -> tuple[_TypedTable, list[int]]:
    """Also which columns are the index of the pandas frame that was saved."""
    parquet = _arrow("pyarrow.parquet")
    with damage_reported():
        layout = parquet.read_metadata(path)
        # Each column's own count would be exact, but pyarrow ends the process if that record is damaged.
        n_bytes = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))
    # The values are held twice for a moment, as they are stored and as floats.
    check_array_size("The table", (layout.num_rows, layout.num_columns), 16)
    check_memory("The table", n_bytes)
    with damage_reported(), parquet.ParquetFile(path, page_checksum_verification=True) as file:
        stored = file.read()
        stored.validate(full=True)
        frame = stored.schema.pandas_metadata or {}
        names, arrays, index = list(stored.column_names), list(stored.columns), []
        for level in frame.get("index_columns", ()):
            if level in names:
                index.append(names.index(level))
                names[index[-1]] = "index" if level.startswith("__index_level_") else level
            elif isinstance(level, dict) and _is_telling_range(level, len(stored)):
                index.append(len(names))
                names.append(str(level["name"] or "index"))
                arrays.append(_arrow().chunked_array([range(level["start"], level["stop"], level["step"])]))
        categorical = {c["name"] for c in frame.get("columns", ()) if c["pandas_type"] == "categorical"}
    if not (len(stored) and names):
        raise ValueError("The table has no data.")
    return _TypedTable(list(map(tidy, names)), arrays, np.arange(len(stored)) + 1, categorical), index


def _is_telling_range(level: dict[str, Any], n_rows: int) -> bool:
    """pandas stores an evenly spaced index as its ends alone. Other programs may since have dropped rows."""
    rows = range(level["start"], level["stop"], level["step"])
    return len(rows) == n_rows and (level["name"] is not None or rows != range(n_rows))


def _arrow(name: str = "pyarrow") -> Any:
    return optional_module(name, "parquet", "Parquet files")


def _storage(array: Any) -> Any:
    """Tensors are extensions of lists."""
    return getattr(array, "storage", array)


def _is_list(kind: Any) -> bool:
    types = _arrow().types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _is_number(kind: Any) -> bool:
    types = _arrow().types
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def _holds_vectors(kind: Any) -> bool:
    if not _is_list(kind := getattr(kind, "storage_type", kind)):
        return False
    return _is_number(inner := kind.value_type) or _arrow().types.is_boolean(inner) or _holds_vectors(inner)


def _is_plain(kind: Any) -> bool:
    """Whether a cell can be written as short text."""
    types, kind = _arrow().types, getattr(kind, "storage_type", kind)
    return not (types.is_nested(kind) or types.is_binary(kind) or types.is_large_binary(kind))


def _floats(array: Any) -> np.ndarray:
    """A null becomes NaN."""
    return np.asarray(array.cast(_arrow().float64(), safe=False).to_numpy(zero_copy_only=False))


def _texts(array: Any) -> list[str]:
    arrow = _arrow()
    if not _is_plain(array.type):
        return [""] * len(array)
    try:
        # A duration would lose its unit, and an identifier of 16 bytes is no UTF-8.
        is_cast = not (arrow.types.is_duration(array.type) or hasattr(array.type, "storage_type"))
        cells = (array.cast(arrow.large_string()) if is_cast else array).to_pylist()
    except arrow.ArrowException:
        cells = array.to_pylist()
    return ["" if cell is None else tidy(str(cell)) for cell in cells]
