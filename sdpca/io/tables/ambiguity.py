"""Signs that a table of points, though readable, was meant in another way."""

import re
import warnings

import numpy as np

from sdpca.io.cells import holds_numbers, ignoring, is_index, is_whole, is_word, listed, quoted
from sdpca.io.contents import Column
from sdpca.io.point_checks import TELLING_ROWS, look_like_edges, warn_of_edges, warn_of_transposition
from sdpca.io.tables.table import Columns, Table
from sdpca.spelling import option, remedy

_SUMMARY = re.compile(
    r"((grand )?totals?|sum|mean|average|median|summe|gesamt(ergebnis)?|mittelwert|moyenne|promedio):?",
    re.IGNORECASE,
)
_SUMMARY_ROWS = 6
# What heads the column of names in a table that has a feature in each row.
_FEATURE = re.compile(
    r"(genes?|probe(set)?|transcript|features?|variables?|otu|asv)([\W_]?(id|name|symbol))?|id_ref",
    re.IGNORECASE,
)


def refuse_totals(table: Columns, values: np.ndarray, carried: list[Column]) -> None:
    for column in carried:
        for row in range(len(values))[-_SUMMARY_ROWS:]:
            if _SUMMARY.fullmatch(mark := column.values[row]) and column.values.count(mark) == 1:
                raise ValueError(
                    f"{table.line(row)} is marked {quoted(mark)}, so it is not a point. Remove or rename it."
                )
    if len(values) < TELLING_ROWS or not values[-1].any():
        return
    with np.errstate(over="ignore", invalid="ignore"):
        total = values[:-1].sum(axis=0)
        is_sum = np.allclose(total, values[-1], rtol=1e-6, atol=0)
        is_mean = np.all(np.abs(total / (len(values) - 1) - values[-1]) < 1e-5 * np.ptp(values, axis=0))
    if is_sum or is_mean:
        warnings.warn(
            f"{table.line(-1)} is the {'sum' if is_sum else 'mean'} of those before it, "
            "but is read as a point.",
            stacklevel=2,
        )


def warn_if_first_row_is_no_point(table: Table, values: np.ndarray) -> None:
    """Years and wavelengths name columns, and some programs start a file with its size."""
    if any(table.names) or len(values) < TELLING_ROWS:
        return
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(values[:TELLING_ROWS])
        is_even = [row.all() and np.allclose(row, row[:1], rtol=0.02, atol=0) for row in steps]
    if values.shape[1] > 2 and is_even[0] and not any(is_even[1:]):
        doubt = "goes in even steps, as column names do"
    elif values[0].tolist() == [len(values) - 1, 2]:
        doubt = "may give the table's size"
    else:
        return
    advice = remedy(f"pass {option('header', True)}", "remove it")
    warnings.warn(
        f"Line {table.rows[0].line} {doubt}, but is read as a point. If it is none, {advice}.",
        stacklevel=2,
    )


def warn_of_empty_rows(table: Table) -> None:
    if table.empty_lines:
        warnings.warn(
            f"Skipped the empty row(s) in line {listed(map(str, table.empty_lines))}. "
            "The output has no row for them, so later points move up. Match them by a column of ids.",
            stacklevel=2,
        )


def warn_of_summary_features(table: Table, coordinates: list[int]) -> None:
    """A transposed table's row of totals is no point, but a feature that outweighs the others."""
    for column in coordinates[-_SUMMARY_ROWS:]:
        if _SUMMARY.fullmatch(table.names[column]):
            title = table.title(column)
            warnings.warn(
                f"The row {title} is used as a coordinate. If it sums up the others, {ignoring(title)}.",
                stacklevel=2,
            )


def warn_if_features(table: Columns, values: np.ndarray) -> bool:
    if is_named := _FEATURE.fullmatch(table.names[0]) is not None and not holds_numbers(table.sample[0]):
        warn_of_transposition(values.shape, f"but the first column is named {table.title(0)}")
    return is_named


def warn_if_edges(table: Columns, coordinates: list[int], values: np.ndarray) -> bool:
    if len(values) < TELLING_ROWS or table.names[coordinates[0]].casefold() == "x":
        return False
    if could_be := _could_be_edges(table) or look_like_edges(values):
        is_one_column = _could_be_one_column(table) and len(coordinates) == 2
        warn_of_edges(" If the commas mark decimals, save the file with decimal points." * is_one_column)
    return could_be


def _could_be_one_column(table: Columns) -> bool:
    """With decimal commas."""
    return isinstance(table, Table) and table.names == ["", ""] and table.delimiter == ","


def _could_be_edges(table: Columns) -> bool:
    columns = [column for column in range(len(table.names)) if not is_index(table.names, column)]
    if len(columns) < 2 or "true/false" in map(table.content, columns[:2]):
        return False
    first, second = (set(table.sample[column]) for column in columns[:2])
    if len(columns) > 3:
        # Whole numbers are judged with all the rows. Words must be many, or they are categories.
        return len(columns) <= 5 and len(first & second) > 10 and all(map(is_word, first | second))
    if _could_be_one_column(table):
        return all(map(is_whole, first | second))
    are_nodes = all(cell.isdecimal() or is_word(cell) for cell in first | second)
    is_bare = not any(table.names) and all(map(is_whole, first | second))
    return are_nodes and (is_bare or not first.isdisjoint(second))
