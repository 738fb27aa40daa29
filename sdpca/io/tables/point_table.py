"""Points from a table: which columns are coordinates, and which only go along."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sdpca.io.cells import holds_numbers, is_missing, is_number, is_whole, listed
from sdpca.io.contents import Column, Points, ReadOptions
from sdpca.io.names import (
    LABEL_NAMES,
    find_column,
    find_columns,
    is_id,
    is_index,
    output_name,
    reading_as_edges,
    warn_of_near_duplicates,
)
from sdpca.io.point_checks import check_points
from sdpca.io.tables import ambiguity
from sdpca.io.tables.header import names_coordinates
from sdpca.io.tables.numbers import read_numbers
from sdpca.io.tables.table import Sheet, Table
from sdpca.io.tables.transposing import transposed_table


def table_of_points(sheet: Sheet, options: ReadOptions) -> tuple[Table, Sequence[str]]:
    """With a point in each row, and the columns of it that are to be ignored."""
    if options.transpose:
        return transposed_table(sheet, options)
    return sheet.table(names_coordinates, options.header), options.ignore


def read_point_table(sheet: Sheet, options: ReadOptions) -> Points:
    table, ignore = table_of_points(sheet, options)
    if len(table.rows) == 1 and not sheet.shape.numeric:
        raise ValueError("The table has column names but no data.")
    ignored = find_columns(table.names, ignore)
    if options.only:
        ignored |= set(range(len(table.names))).difference(options.only)
    label = None if options.label is None else find_column(table.names, options.label)

    used = [c for c, name in enumerate(table.names) if name or any(table.sample[c]) or any(table.text(c))]
    unclaimed = [column for column in used if column not in ignored and column != label]
    # The columns of a matrix of distances are named after its rows, which may be called 'ID' or 'class'.
    is_matrix = len(table.rows) + 1 == len(table.names) > 2 and table.names[1:] == table.text(0)
    reasons = (
        dict.fromkeys({0}.intersection(unclaimed), "an id")
        if is_matrix
        else {column: reason for column in unclaimed if (reason := _reason_to_set_aside(table, column))}
    )
    coordinates = [column for column in unclaimed if column not in reasons]
    if not coordinates:
        raise ValueError(f"No column of numbers is left to embed. For an edge list, {reading_as_edges()}.")
    if reasons:
        named = listed(f"{table.title(column)} ({reason})" for column, reason in reasons.items())
        warnings.warn(f"Columns not used as coordinates: {named}.", stacklevel=2)

    values = read_numbers(table, coordinates)
    aside = {*used, *([] if label is None else [label])}.difference(coordinates)
    carried = {column: _carry(table, column) for column in sorted(aside)}
    ambiguity.refuse_totals(table, values, list(carried.values()))
    note = _check(table, coordinates, values, options)
    if label is None:
        label = _default_label(reasons, carried)
    if label is not None:
        warn_of_near_duplicates(carried[label].values, "labels")
    names = tuple(table.names[column] for column in coordinates)
    return Points(
        values,
        tuple(carried.values()),
        None if label is None else carried[label],
        names if all(names) else (),
        note,
        tuple(table.empty_lines),
    )


def _check(table: Table, coordinates: list[int], values: np.ndarray, options: ReadOptions) -> str:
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


def _reason_to_set_aside(table: Table, column: int) -> str | None:
    name, sample = table.names[column], table.sample[column]
    if is_id(name) or is_index(table.names, column):
        return "an id"
    # pandas leaves every level of an index without a name.
    if any(table.names) and not any(table.names[: column + 1]) and all(map(is_whole, sample)):
        return "an id"
    if name.casefold() in LABEL_NAMES:
        return "a label"
    if all(map(is_missing, sample)):
        return None if holds_numbers(table.text(column)) else "empty"
    return None if holds_numbers(sample) else "text"


def _carry(table: Table, column: int) -> Column:
    cells = table.text(column)
    if table.delimiter != "," and all(is_number(cell) or is_missing(cell) for cell in cells):
        cells = [cell.replace(",", ".") for cell in cells]
    return Column(output_name(table.names, column), cells)


def _default_label(reasons: dict[int, str], carried: dict[int, Column]) -> int | None:
    """A column named as a label or else the first text that sorts the rows into groups."""
    named = [column for column, reason in reasons.items() if reason == "a label"]
    grouping = [
        column
        for column, reason in reasons.items()
        if reason == "text" and 1 < len(set(carried[column].values)) <= len(carried[column].values) / 2
    ]
    return next(iter(named + grouping), None)
