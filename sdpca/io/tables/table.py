"""Named columns of equal length, and a delimited text file as such, with decimal points or commas."""

import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, islice
from typing import Any, Literal

import numpy as np

from sdpca.io.cells import (
    BOOLEANS,
    holds_booleans,
    holds_numbers,
    ignoring,
    is_missing,
    is_number,
    is_quantity,
    is_word,
    quoted,
    tidy,
)
from sdpca.io.tables.header import HeaderTest, Shape, find_header
from sdpca.io.tables.rows import (
    SEPARATOR,
    SPACES,
    Row,
    comment_text,
    find_delimiter,
    rejoin_aligned,
    split_rows,
)

_HEAD_ROWS = 100
_SAMPLE_CELLS = 50_000
_FEWEST_SAMPLE_ROWS = 20
_BLOCK_ROWS = 4096
_MARK_NAMES = {".": "point", ",": "comma"}
ONE_THOUSANDS_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
EMPTY_CELL = "the cell is empty. Fill it in, or remove the row."

# What a column holds, in the words of the warning that it is no coordinate.
Content = Literal["numbers", "true/false", "text", "dates", "vectors", "nested or binary", "empty"]


@dataclass(frozen=True)
class Columns(ABC):
    """What points and edges are read from. ``names`` has an empty string for each column without a name."""

    names: list[str]

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def sample(self) -> list[tuple[str, ...]]:
        """Each column's cells in rows spread evenly over the table."""

    @abstractmethod
    def content(self, column: int) -> Content: ...

    @abstractmethod
    def text(self, column: int) -> list[str]: ...

    @abstractmethod
    def numbers(self, columns: list[int], booleans: Collection[int] = ()) -> np.ndarray:
        """A row for each row. The first cell that is not finite is an error. `booleans` give 0 and 1."""

    @abstractmethod
    def where(self, is_kept: np.ndarray) -> "Columns":
        """Some of the rows, under the numbers that they have here."""

    @abstractmethod
    def line(self, row: int) -> str: ...

    @property
    def sample_step(self) -> int:
        return max(1, len(self) // max(_FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS // len(self.names)))

    def has_text(self, column: int) -> bool:
        """Whether it can be copied to an output."""
        return True

    def title(self, column: int) -> str:
        return quoted(self.names[column]) if self.names[column] else str(column + 1)

    def place(self, row: int, column: int) -> str:
        return f"{self.line(row)}, column {self.title(column)}"


@dataclass(frozen=True)
class Table(Columns):
    rows: list[Row]
    delimiter: str
    # Of a transposed table: the line that each column was. Each row's ``line`` is then the file's column.
    column_lines: list[int] | None = None
    empty_lines: list[int] = field(default_factory=list)  # of rows without values, above other data

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def sample(self) -> list[tuple[str, ...]]:
        rows = self.rows[:: self.sample_step]
        return list(zip(*(row.cells[: len(self.names)] for row in rows), strict=True))

    def content(self, column: int) -> Content:
        is_blank = all(map(is_missing, self.sample[column]))
        cells = self.text(column) if is_blank else self.sample[column]
        if holds_numbers(cells):
            return "numbers"
        return "true/false" if holds_booleans(cells) else "empty" if is_blank else "text"

    def text(self, column: int) -> list[str]:
        return [tidy(row.cell(column)) for row in self.rows]

    def numbers(self, columns: list[int], booleans: Collection[int] = ()) -> np.ndarray:
        mark = _decimal_mark(self, columns)
        values = np.empty((len(self), len(columns)))
        for start in range(0, len(self), _BLOCK_ROWS):
            block = _parse(self.rows[start : start + _BLOCK_ROWS], columns, mark, booleans)
            if block is None:
                raise _first_bad_cell(self, start, columns, mark, booleans)
            values[start : start + _BLOCK_ROWS] = block
        return values

    def where(self, is_kept: np.ndarray) -> "Table":
        return replace(self, rows=list(compress(self.rows, is_kept)))

    def line(self, row: int) -> str:
        return f"{'Column' if self.column_lines else 'Line'} {self.rows[row].line}"

    def place(self, row: int, column: int) -> str:
        if self.column_lines and self.column_lines[column]:
            return f"Line {self.column_lines[column]}, column {self.rows[row].line}"
        return f"Line {self.rows[row].line}, column {self.title(column)}"


@dataclass(frozen=True)
class Sheet:
    """The rows of a file, before titles and header are told from data."""

    comments: list[str]
    rows: list[Row]
    delimiter: str
    empty: list[Row] = field(default_factory=list)

    @classmethod
    def from_lines(cls, lines: list[str]) -> "Sheet":
        top = next((i for i, line in enumerate(lines) if line.strip() and comment_text(line) is None), None)
        if top is None:
            raise ValueError("The file has no data.")
        filled = (line for line in lines[top:] if line.strip(",;| \t\n") and comment_text(line) is None)
        delimiter = find_delimiter(list(islice(filled, _HEAD_ROWS)))
        if top and _is_marked_header(lines[top - 1], lines[top], delimiter):
            top -= 1
        empty: list[Row] = []
        rows = list(split_rows(lines[top:], delimiter, top + 1, empty))
        if not rows:
            raise ValueError("The file has no data.")
        if delimiter == SPACES:
            rows = rejoin_aligned(rows, lines, min(row.n_cells for row in _below_titles(rows)))
        return cls([text for line in lines[:top] if (text := comment_text(line))], rows, delimiter, empty)

    @property
    def body(self) -> list[Row]:
        return _below_titles(self.rows)

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.body)

    def table(self, is_header: HeaderTest, header: bool | None) -> Table:
        """The table, with ``is_header`` deciding about its first row unless ``header`` does."""
        spaced = self.delimiter == SPACES
        in_comment = None if header is False else self._names_in_comment()
        # The comment is then the header that is meant, and the first row of numbers must not be lost.
        if header and in_comment and self._is_all_numbers(self.rows[0]):
            header = False
        names, n_titles, start = find_header(self.rows, self.shape, is_header, header, spaced=spaced)
        top = self.rows[start - 1].line if start else 0
        n_skipped = len(self.comments) + n_titles
        if names is None and (names := in_comment):
            n_skipped -= 1
        if n_skipped:
            warnings.warn(f"Skipped {n_skipped} line(s) of titles or comments above the table.", stacklevel=2)

        names = [tidy(name) for name in names or []]
        if any(map(is_number, names)) and header is None:
            warnings.warn(f"Line {self.rows[start - 1].line} is read as column names.", stacklevel=2)
        width = max([self.shape.width, *(index + 1 for index, name in enumerate(names) if name)])
        rows = self._data_rows(self.rows[start:], width)
        if not rows:
            raise ValueError("The table has column names but no data.")
        # A blank line only parts the rows, unless a single column leaves a missing value no other form.
        gaps = [row.line for row in self.empty if top < row.line < rows[-1].line and row.n_cells >= width]
        return Table((names + [""] * width)[:width], rows, self.delimiter, empty_lines=gaps)

    def _is_all_numbers(self, row: Row) -> bool:
        return bool(cells := self.shape.numeric_cells(row)) and all(map(is_number, cells))

    def _names_in_comment(self) -> list[str] | None:
        """``numpy.savetxt`` writes its header as a comment."""
        if not self.comments or self.comments[-1].count('"') % 2:
            return None
        row = next(split_rows(self.comments[-1:], self.delimiter), None)
        if row is None or row.reach != self.shape.width:
            return None
        names = row.cells[: row.reach]
        return names if all(map(is_word, names[not names[0] :])) else None

    def _data_rows(self, rows: list[Row], width: int) -> list[Row]:
        comment_lines, marked_lines = set(), []
        for row in rows:
            fits = row.n_cells == width or row.reach <= width < row.n_cells
            if row.is_marked_as_comment and fits and self._could_be_data(row):
                marked_lines.append(row.line)
            elif row.is_marked_as_comment:
                comment_lines.add(row.line)
            elif not fits:
                raise ValueError(
                    f"Line {row.line} has {row.n_cells} cell(s), but the table has {width} columns."
                )
        if comment_lines:
            warnings.warn(
                f"Skipped {len(comment_lines)} comment(s) among the data, from line {min(comment_lines)} on.",
                stacklevel=2,
            )
        if marked_lines:
            warnings.warn(f"Line {marked_lines[0]} starts as a comment does, but is read.", stacklevel=2)
        return [row for row in rows if row.line not in comment_lines]

    def _could_be_data(self, row: Row) -> bool:
        if not self.shape.numeric:
            return self.delimiter != SPACES or row.cell(0) != "#"
        return not any(map(is_word, self.shape.numeric_cells(row)))


def _is_marked_header(line: str, below: str, delimiter: str) -> bool:
    """In '# of rooms', or beside '% cover', the mark is part of a name and starts no comment."""
    if (
        delimiter == SPACES
        or (text := comment_text(line)) is None
        or line.count('"') % 2
        or below.count('"') % 2
    ):
        return False
    is_name = text.casefold().startswith("of ") or any(map(comment_text, text.split(delimiter)[1:]))
    widths = [row.reach for row in split_rows([line, below], delimiter)]
    return is_name and len(widths) == 2 and widths[0] == widths[1]


def _below_titles(rows: list[Row]) -> list[Row]:
    """Some rows that are data: the later half of the first few."""
    head = [row for row in rows[:_HEAD_ROWS] if not row.is_marked_as_comment] or rows[:_HEAD_ROWS]
    return head[len(head) // 2 :]


def _parse(rows: list[Row], columns: list[int], mark: str, booleans: Collection[int]) -> np.ndarray | None:
    # Among decimal commas a point may separate thousands, so it is made to fail.
    lines = [row.joined if mark == "." else row.joined.replace(".", "?").replace(",", ".") for row in rows]
    converters: Any = dict.fromkeys(booleans, lambda cell: BOOLEANS.get(cell.strip().lower(), np.nan)) or None
    try:
        values = np.loadtxt(
            lines, delimiter=SEPARATOR, usecols=columns, converters=converters, comments=None, ndmin=2
        )
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _first_bad_cell(
    table: Table, start: int, columns: list[int], mark: str, booleans: Collection[int]
) -> ValueError:
    def fails(row: int, among: list[int]) -> bool:
        return _parse([table.rows[row]], among, mark, [c for c in among if c in booleans]) is None

    row = next(row for row in range(start, len(table)) if fails(row, columns))
    column = next(column for column in columns if fails(row, [column]))
    cell = table.rows[row].cell(column)
    if not cell:
        fault = EMPTY_CELL
    elif column in booleans:
        fault = f"{quoted(cell)} is neither true nor false. Correct it, or {ignoring()}."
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
