"""Columns of a table as finite numbers, with decimal points or decimal commas."""

import re
import warnings

import numpy as np

from sdpca.io.cells import is_number, is_quantity, quoted
from sdpca.io.names import ignoring
from sdpca.io.tables.rows import SEPARATOR, Row
from sdpca.io.tables.table import Table

_BLOCK_ROWS = 4096
_MARK_NAMES = {".": "point", ",": "comma"}
ONE_THOUSANDS_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def read_numbers(table: Table, columns: list[int]) -> np.ndarray:
    """An (n_rows, len(columns)) array. The first cell that is not a finite number is an error."""
    mark = _decimal_mark(table, columns)
    values = np.empty((len(table.rows), len(columns)))
    for start in range(0, len(table.rows), _BLOCK_ROWS):
        block = _parse(table.rows[start : start + _BLOCK_ROWS], columns, mark)
        if block is None:
            raise _first_bad_cell(table, start, columns, mark)
        values[start : start + _BLOCK_ROWS] = block
    return values


def _parse(rows: list[Row], columns: list[int], mark: str) -> np.ndarray | None:
    # Among decimal commas a point may separate thousands, so it is made to fail.
    lines = [row.joined if mark == "." else row.joined.replace(".", "?").replace(",", ".") for row in rows]
    try:
        values = np.loadtxt(lines, delimiter=SEPARATOR, usecols=columns, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _first_bad_cell(table: Table, start: int, columns: list[int], mark: str) -> ValueError:
    rows = table.rows
    row = next(index for index in range(start, len(rows)) if _parse([rows[index]], columns, mark) is None)
    column = next(index for index in columns if _parse([rows[row]], [index], mark) is None)
    cell = rows[row].cell(column)
    if not cell:
        fault = "the cell is empty. Fill it in, or remove the row."
    elif is_number(cell) and any(other in cell for other in _MARK_NAMES if other != mark):
        fault = f"{quoted(cell)} does not have the decimal {_MARK_NAMES[mark]} of the other numbers."
    elif is_quantity(cell) and not is_number(cell):
        fault = f"{quoted(cell)} is not a plain number. Write it like -1234.5, or {ignoring()}."
    else:
        fault = f"{quoted(cell)} is not a finite number. Correct it, or {ignoring()}."
    return ValueError(f"{table.place(row, column)}: {fault}")


def _decimal_mark(table: Table, columns: list[int]) -> str:
    usual = "," if table.delimiter == ";" else "."
    numbers = {column: list(filter(is_number, table.sample[column])) for column in columns}
    marked = {
        mark: [(column, cell) for column in columns for cell in numbers[column] if mark in cell]
        for mark in _MARK_NAMES
    }
    mark = max(marked, key=lambda mark: (len(marked[mark]), mark == usual))
    if marked[mark] and all(ONE_THOUSANDS_GROUP.fullmatch(cell) for _, cell in marked[mark]):
        column, cell = marked[mark][0]
        doubt = (
            f"In column {table.title(column)}, the {_MARK_NAMES[mark]} in {quoted(cell)} may mark decimals "
            "or thousands."
        )
        # A fixed number of decimals marks every cell. Thousands leave the small numbers bare.
        has_bare = len(marked[mark]) < sum(
            len(numbers[index]) for index in {index for index, _ in marked[mark]}
        )
        if mark == usual:
            # Commas separate cells only where points mark decimals. Free decimals do not end in 0.
            is_doubtful = has_bare and table.delimiter != ","
            is_refused = is_doubtful and any(cell.endswith("0") for _, cell in marked[mark])
        else:
            is_doubtful, is_refused = True, has_bare or table.delimiter == ","
        if is_refused:
            raise ValueError(
                f"{doubt} Save the file with no thousands separators, and with decimal {_MARK_NAMES[usual]}s."
            )
        if is_doubtful:
            warnings.warn(f"{doubt} It is read as decimals.", stacklevel=2)
    return mark
