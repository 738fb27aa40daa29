"""Points from a table: which way it lies, which columns are coordinates, and which only go along."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sdpca.io.cells import (
    LABEL_NAMES,
    find_column,
    find_columns,
    is_boolean,
    is_id,
    is_index,
    is_missing,
    is_number,
    is_quantity,
    is_whole,
    listed,
    matching,
    output_name,
    reading_as_edges,
    tidy,
    warn_of_near_duplicates,
)
from sdpca.io.contents import Column, Points, ReadOptions
from sdpca.io.point_checks import check_points
from sdpca.io.tables import ambiguity
from sdpca.io.tables.header import Shape, has_unnamed_index, names_coordinates
from sdpca.io.tables.rows import SEPARATOR, Row
from sdpca.io.tables.table import Columns, Sheet, Table
from sdpca.spelling import option, remedy

_BLOCK_ROWS = 256


def table_of_points(sheet: Sheet, options: ReadOptions) -> tuple[Table, Sequence[str]]:
    """With a point in each row, and the columns of it that are to be ignored."""
    if options.transpose:
        return transposed_table(sheet, options)
    return sheet.table(names_coordinates, options.header), options.ignore


def read_point_table(sheet: Sheet, options: ReadOptions) -> Points:
    table, ignore = table_of_points(sheet, options)
    if len(table.rows) == 1 and not sheet.shape.numeric:
        raise ValueError("The table has column names but no data.")
    points = points_of_columns(table, replace(options, ignore=tuple(ignore)))
    return replace(points, empty_lines=tuple(table.empty_lines))


def points_of_columns(table: Columns, options: ReadOptions) -> Points:
    ignored = find_columns(table.names, options.ignore)
    if options.only:
        ignored |= set(range(len(table.names))).difference(options.only)
    label = None if options.label is None else find_column(table.names, options.label)

    used = [c for c, name in enumerate(table.names) if name or any(table.sample[c]) or any(table.text(c))]
    unclaimed = [column for column in used if column not in ignored and column != label]
    reasons = reasons_to_set_aside(table, unclaimed)
    booleans = _boolean_coordinates(table, reasons, len(reasons) < len(unclaimed), options)
    reasons = {column: reason for column, reason in reasons.items() if column not in booleans}
    coordinates = [column for column in unclaimed if column not in reasons]
    if not coordinates:
        raise ValueError(f"No column of numbers is left to embed. For an edge list, {reading_as_edges()}.")
    is_open = options.booleans is None and "true/false" in reasons.values()
    advice = remedy(f" To use true and false as 1 and 0, pass {option('booleans', True)}.", "")
    warn_of_columns_aside(table, reasons, advice * is_open)

    values = table.numbers(coordinates, booleans)
    aside = {*used, *([] if label is None else [label])}.difference(coordinates)
    carried = {column: carry(table, column) for column in sorted(aside) if table.has_text(column)}
    ambiguity.refuse_totals(table, values, list(carried.values()))
    note = _check(table, coordinates, values, options)
    names = tuple(table.names[column] for column in coordinates)
    return Points(
        values,
        tuple(carried.values()),
        choose_label(label, reasons, carried),
        names if all(names) else (),
        note,
    )


def reasons_to_set_aside(table: Columns, columns: list[int]) -> dict[int, str]:
    """For those that are not plain numbers, or whose names give them another part."""
    # The columns of a matrix of distances are named after its rows, which may be called 'ID' or 'class'.
    if len(table) + 1 == len(table.names) > 2 and table.names[1:] == table.text(0):
        reasons = {column: "true/false" for column in columns if table.content(column) == "true/false"}
        return reasons | dict.fromkeys({0}.intersection(columns), "an id")
    return {column: reason for column in columns if (reason := _reason_to_set_aside(table, column))}


def warn_of_columns_aside(table: Columns, reasons: dict[int, str], advice: str = "") -> None:
    if reasons:
        named = listed(f"{table.title(column)} ({reason})" for column, reason in reasons.items())
        warnings.warn(f"Columns not used as coordinates: {named}.{advice}", stacklevel=2)


def _boolean_coordinates(
    table: Columns, reasons: dict[int, str], has_numbers: bool, options: ReadOptions
) -> set[int]:
    columns = [column for column, reason in reasons.items() if reason == "true/false"]
    if options.booleans is not None:
        return set(columns if options.booleans else ())
    if options.only or not has_numbers:
        return set(columns)
    if isinstance(table, Table):
        return set()
    if columns:
        warnings.warn(
            f"True and false are used as the coordinates 1 and 0 in {listed(map(table.title, columns))}. "
            f"If they are labels, pass {option('booleans', False)}.",
            stacklevel=2,
        )
    return set(columns)


def _check(table: Columns, coordinates: list[int], values: np.ndarray, options: ReadOptions) -> str:
    if isinstance(table, Table):
        ambiguity.warn_of_empty_rows(table)
        if options.transpose:
            ambiguity.warn_of_summary_features(table, coordinates)
        elif options.header is None:
            ambiguity.warn_if_first_row_is_no_point(table, values)
    if options.kind is None and not options.transpose and ambiguity.warn_if_edges(table, coordinates, values):
        return ""
    if options.transpose is None and ambiguity.warn_if_features(table, values):
        options = replace(options, transpose=False)
    return check_points(
        values,
        options,
        lambda column: table.title(coordinates[column]),
        lambda row, column: table.place(row, coordinates[column]),
    )


def _reason_to_set_aside(table: Columns, column: int) -> str | None:
    name = table.names[column]
    if is_id(name) or is_index(table.names, column):
        return "an id"
    # pandas leaves every level of an index without a name.
    if any(table.names) and not any(table.names[: column + 1]) and all(map(is_whole, table.sample[column])):
        return "an id"
    if name.casefold() in LABEL_NAMES:
        return "a label"
    return None if (content := table.content(column)) == "numbers" else content


def carry(table: Columns, column: int) -> Column:
    cells = table.text(column)
    may_have_commas = isinstance(table, Table) and table.delimiter != ","
    if may_have_commas and all(is_number(cell) or is_missing(cell) for cell in cells):
        cells = [cell.replace(",", ".") for cell in cells]
    return Column(output_name(table.names, column), cells)


def choose_label(wanted: int | None, reasons: dict[int, str], carried: dict[int, Column]) -> Column | None:
    if (column := _default_label(reasons, carried) if wanted is None else wanted) is None:
        return None
    warn_of_near_duplicates(carried[column].values, "labels")
    return carried[column]


def _default_label(reasons: dict[int, str], carried: dict[int, Column]) -> int | None:
    """A column named as a label or else the first text that sorts the rows into groups."""
    named = [column for column, reason in reasons.items() if reason == "a label" and column in carried]
    grouping = [
        column
        for column, reason in reasons.items()
        if reason in ("text", "true/false")
        and 1 < len(set(carried[column].values)) <= len(carried[column].values) / 2
    ]
    return next(iter(named + grouping), None)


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
