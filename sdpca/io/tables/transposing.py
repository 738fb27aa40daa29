"""A table that has a point in each column, turned so that it has one in each row."""

import warnings

from sdpca.io.cells import is_boolean, is_quantity, listed, tidy
from sdpca.io.contents import ReadOptions
from sdpca.io.names import is_id, is_index, matching
from sdpca.io.tables.header import Shape, has_unnamed_index
from sdpca.io.tables.rows import SEPARATOR, Row
from sdpca.io.tables.table import Sheet, Table

_BLOCK_ROWS = 256


def transposed_table(sheet: Sheet, options: ReadOptions) -> tuple[Table, list[str]]:
    """Also what is still to be ignored: an item may name one of the file's columns, which goes here."""
    table = sheet.table(_names_points, options.header)
    wanted = [part for item in options.ignore for part in _parts(table, item)]
    ignored = {column for part in wanted for column in matching(table.names, part)}
    # Rows of labels put some text in every column. Names and notes on the features have few numbers, or none.
    n_numbers = [sum(map(is_quantity, cells)) for cells in table.sample]
    if options.booleans or not any(n_numbers[1:]):
        n_numbers = [
            n + sum(map(is_boolean, cells)) for n, cells in zip(n_numbers, table.sample, strict=True)
        ]
    aside = [
        column
        for column, name in enumerate(table.names)
        if 2 * n_numbers[column] < max(n_numbers)
        or (column == 0 and (is_id(name) or is_index(table.names, 0)))
    ]
    has_names = aside[:1] == [0]
    if unused := [table.title(column) for column in aside[has_names:] if column not in ignored]:
        warnings.warn(f"Columns without numbers, not read as points: {listed(unused)}.", stacklevel=2)

    names = table.text(0) if has_names else [""] * len(table.rows)
    rows = table.rows
    if any(table.names):
        names, rows = [table.names[0] * has_names, *names], [Row.of(0, table.names), *rows]
    dropped = ignored.union(aside)
    points = [
        Row(column + 1, joined)
        for column, joined in enumerate(_joined_columns(rows, len(table.names)))
        if column not in dropped
    ]
    if not points:
        raise ValueError("No column of numbers is left to embed.")
    turned = Table(list(map(tidy, names)), points, table.delimiter, column_lines=[row.line for row in rows])
    return turned, [part for part in wanted if not matching(table.names, part) or part in turned.names]


def _parts(table: Table, item: str) -> list[str]:
    is_one_name = "," not in item or matching([*table.names, *table.text(0)], item)
    return [item] if is_one_name else item.split(",")


def _names_points(row: Row, below: list[Row], shape: Shape) -> bool:
    """Any other first row is safely read as a feature, which is set aside later if it is text or an id."""
    has_names = shape.has_words_for_numbers(row) or shape.has_names_for_booleans(row)
    return has_names or has_unnamed_index(row, below, shape)


def _joined_columns(rows: list[Row], width: int) -> list[str]:
    """A block at a time, since a string for every cell would take many times the file's size."""
    blocks = []
    for start in range(0, len(rows), _BLOCK_ROWS):
        cells = (row.joined.split(SEPARATOR)[:width] for row in rows[start : start + _BLOCK_ROWS])
        blocks.append(list(map(SEPARATOR.join, zip(*cells, strict=True))))
    return list(map(SEPARATOR.join, zip(*blocks, strict=True)))
