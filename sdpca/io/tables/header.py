"""Where a table starts below any titles, and whether its first row holds names."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from sdpca.io.cells import (
    LABEL_NAMES,
    holds_booleans,
    holds_numbers,
    is_boolean,
    is_id,
    is_missing,
    is_number,
    is_whole,
    is_word,
    quoted,
)
from sdpca.io.tables.rows import SEPARATOR, Row
from sdpca.spelling import option, remedy

_MOST_TITLES = 20
_TELLING_ROWS = 100
_SENTENCE = re.compile(r"[A-Z][a-z]+[,:]?( [^\W\d_][a-z]+[,:.]?| \d+)+")
_PLAIN_WORD = re.compile(r"\b[^\W\d_]{3,}\b")


def is_sentence(cells: list[str]) -> bool:
    """Whether the cells, read as words, could be a title such as 'Survey results 2024'."""
    return _SENTENCE.fullmatch(" ".join(cells)) is not None


def could_be_title(row: Row) -> bool:
    """'my data' could. 'x y' and 'V1 V2' could not, nor could names in quotes, as R writes them."""
    return not row.starts_quoted and any(_PLAIN_WORD.search(cell) for cell in row.cells)


def counts_rows(rows: list[Row]) -> bool:
    """Whether the first cells are 0, 1, 2, ... or 1, 2, 3, ..."""
    cells = [row.cell(0) for row in rows]
    return any(cells == [str(start + step) for step in range(len(rows))] for start in (0, 1))


@dataclass(frozen=True)
class Shape:
    """The look of a table's rows, against which its titles and header stand out."""

    n_cells: int
    columns: list[tuple[str, ...]]
    numeric: list[int]

    @classmethod
    def of(cls, body: list[Row]) -> "Shape":
        """From some rows that lie below any title."""
        n_cells = Counter(row.n_cells for row in body).most_common(1)[0][0]
        usual = [row for row in body if row.n_cells == n_cells]
        columns = list(zip(*(row.cells for row in usual), strict=True))[: max(row.reach for row in usual)]
        return cls(n_cells, columns, [index for index, cells in enumerate(columns) if holds_numbers(cells)])

    @property
    def width(self) -> int:
        return len(self.columns)

    def is_filled_by(self, row: Row) -> bool:
        # The first cell may be empty: index columns often have no name.
        pairs = zip(row.cells[1:], self.columns[1:], strict=False)
        fits = self.width <= row.reach <= self.n_cells
        return fits and all(cell or not all(column) for cell, column in pairs)

    def numeric_cells(self, row: Row) -> list[str]:
        cells = row.cells
        return [cells[index] for index in self.numeric if index < len(cells)]

    def has_words_for_numbers(self, row: Row) -> bool:
        cells = self.numeric_cells(row)
        return any(map(is_word, cells)) and not any(map(is_number, cells))

    def has_names_for_booleans(self, row: Row) -> bool:
        """In a table without numbers, only its columns of true and false can tell names from data."""
        if self.numeric:
            return False
        cells = [
            cell for cell, column in zip(row.cells, self.columns, strict=False) if holds_booleans(column)
        ]
        return not all(map(is_missing, cells)) and not any(map(is_boolean, cells))

    def ends_as_data(self, row: Row) -> bool:
        """Whether the numbers are in place when counted from the right, as after a name with a space."""
        cells, shift = row.cells, row.n_cells - self.width
        return shift >= 0 and all(is_number(cells[index + shift]) for index in self.numeric)

    def first_stands_out(self) -> bool:
        """Whether the first column alone has no fractions."""
        whole = [index for index in self.numeric if all(map(is_whole, self.columns[index]))]
        return whole == [0] != self.numeric

    def starts_with_row_names(self) -> bool:
        first = self.columns[0]
        return len(set(first)) == len(first) and all(is_whole(cell) or is_word(cell) for cell in first)


# Says whether a row that fills the table holds names, given the rows below it, or raises if unsure.
HeaderTest = Callable[[Row, list[Row], Shape], bool]


def find_header(
    rows: list[Row], shape: Shape, test: HeaderTest, header: bool | None, *, spaced: bool
) -> tuple[list[str] | None, int, int]:
    """The column names if there are any, the number of title rows, and the index of the first data row."""
    top = _count_cut_titles(rows, shape, spaced=spaced)
    full = next((index for index in range(top, len(rows)) if shape.is_filled_by(rows[index])), top)
    # A title may happen to have a word for each column. The empty line below it gives it away.
    if (
        full + 1 < len(rows)
        and rows[full + 1].line > rows[full].line + 1
        and all(shape.has_words_for_numbers(row) for row in rows[full : full + 2])
    ):
        full += 1

    if full > top and header is not False:
        above, below = rows[full - 1], rows[full : full + _TELLING_ROWS]
        # R and pandas write no name for the column of row names, not even an empty one.
        if _names_row_numbers(above, below, shape):
            return ["", *above.cells], full - 1, full
    if test(rows[full], rows[full + 1 :], shape) if header is None else header:
        return rows[full].cells, full, full + 1

    # A row with gaps is data, not a title, if it has any of its numbers.
    start = next((i for i in range(top, full) if any(map(is_number, shape.numeric_cells(rows[i])))), full)
    if header is False or start == top or sum(map(bool, rows[start - 1].cells)) < 2:
        return None, start, start
    names = _names_with_gaps(rows[start - 1], rows[start : start + _TELLING_ROWS], shape, spaced=spaced)
    return names, start - (names is not None), start


def _count_cut_titles(rows: list[Row], shape: Shape, *, spaced: bool) -> int:
    """A title that is cut at its spaces or commas has cells too, and may have as many as the table."""
    for index, (row, following) in enumerate(pairwise(rows[:_MOST_TITLES])):
        cells = row.cells
        has_roles = any(is_id(cell) or cell.casefold() in LABEL_NAMES for cell in cells)
        if not (spaced or _has_comma_of_prose(row, following)) or not cells[0][:1].isupper() or has_roles:
            return index
        is_above_names = following.reach >= shape.width - 1 and all(
            not cell or is_word(cell) for cell in following.cells
        )
        if not (is_above_names and shape.numeric) and not _is_title_with_numbers(row, shape):
            return index
    return 0


def _has_comma_of_prose(row: Row, following: Row) -> bool:
    return f"{SEPARATOR} " in row.joined and f"{SEPARATOR} " not in following.joined


def _is_title_with_numbers(row: Row, shape: Shape) -> bool:
    """'Table 1' is, above three columns of numbers. 'Hull 1' is not, above a name and two numbers."""
    is_unlike_data = row.n_cells != shape.n_cells or (0 in shape.numeric and sum(map(is_word, row.cells)) > 1)
    has_both = any(map(is_number, row.cells)) and any(map(is_word, shape.numeric_cells(row)))
    return has_both and not shape.ends_as_data(row) and is_unlike_data


def _names_row_numbers(row: Row, below: list[Row], shape: Shape) -> bool:
    """Whether the row numbers the columns, and is one short because the rows below are numbered too."""
    numbers = [Row(row.line, cell) for cell in row.joined.split(SEPARATOR)]
    return 1 < row.n_cells == shape.width - 1 and counts_rows(numbers) and counts_rows(below)


def _names_with_gaps(row: Row, below: list[Row], shape: Shape, *, spaced: bool) -> list[str] | None:
    """The names in the row just above the data, which does not fill the table. None if it is a title."""
    if row.n_cells == shape.n_cells and not spaced:
        return row.cells
    if _has_comma_of_prose(row, below[0]) and is_sentence(row.cells[: row.reach]):
        return None
    is_prose = (spaced or _has_comma_of_prose(row, below[0])) and could_be_title(row)
    if is_prose and _is_set_off(row, below):
        return None
    if row.reach == shape.width - 1 and shape.starts_with_row_names():
        # Taking a title for these names would cost the first column.
        is_index = counts_rows(below) or (shape.first_stands_out() and not is_sentence(row.cells))
        if is_prose and 0 in shape.numeric and not is_index:
            raise unclear_title(row.line)
        return ["", *row.cells]
    if spaced:
        return None
    raise ValueError(
        f"Line {row.line} has {row.reach} column names, but line {below[0].line} has {below[0].reach} "
        "cells. If the line is a title, start it with '# '."
    )


def _is_set_off(row: Row, below: list[Row]) -> bool:
    """Whether an empty line follows the row, in a file that does not have one after every row."""
    return len(below) > 1 and below[0].line - row.line > below[1].line - below[0].line


def names_numeric_columns(row: Row, below: list[Row], shape: Shape) -> bool:
    """The test that holds for any table: words stand above columns of numbers."""
    if shape.has_words_for_numbers(row):
        return True
    word = next(filter(is_word, shape.numeric_cells(row)), None)
    if word is not None:
        raise unclear_header(row, f"it has both numbers and the text {quoted(word)} above columns of numbers")
    return False


def names_coordinates(row: Row, below: list[Row], shape: Shape) -> bool:
    """The test for points, whose columns may also be named by numbers: positions, years, wavelengths."""
    if has_unnamed_index(row, below, shape) or shape.has_names_for_booleans(row):
        return True
    cells = shape.numeric_cells(row)
    unnamed_index = shape.numeric[:1] == [0] and not cells[0] and all(map(is_whole, shape.columns[0]))
    names = [cell for cell in cells if not is_word(cell) and not is_missing(cell)]
    if len(names) < 2 or not all(map(is_whole, names)):
        return names_numeric_columns(row, below, shape)

    numbers = [int(name) for name in names]
    unlike_data = any(
        is_whole(row.cells[i]) and not any(map(is_whole, shape.columns[i])) for i in shape.numeric
    )
    if numbers == list(range(len(numbers))):
        # What pandas writes for a frame without names. But (0, 1) is also where a circle starts.
        if unnamed_index or (unlike_data and len(numbers) > 2):
            return True
        if _starts_distances(row, below):
            return False
        raise unclear_header(row, "it counts 0, 1, ... as pandas' default column names do")
    rising = all(left < right for left, right in pairwise(numbers))
    if rising and (unnamed_index or (unlike_data and len(numbers) > 2)):
        raise unclear_header(row, "it has rising whole numbers, unlike the rows below")
    return names_numeric_columns(row, below, shape)


def has_unnamed_index(row: Row, below: list[Row], shape: Shape) -> bool:
    """Whether the row's first cell alone is empty, above the names of the rows. Any name may follow it."""
    cells, head = row.cells, below[:_TELLING_ROWS]
    if cells[0] or len(head) < 2 or shape.width < 2 or not all(cells[1 : shape.width]):
        return False
    firsts = [other.cell(0) for other in head]
    are_names = len(set(firsts)) == len(firsts) and all(map(is_word, firsts))
    if are_names and any(map(is_number, cells)):
        # A point may lack its name, but its numbers seldom rise from each column to the next.
        numbers = [float(cell.replace(",", ".")) for cell in cells if is_number(cell)]
        return len(numbers) > 2 and all(left < right for left, right in pairwise(numbers))
    return are_names or counts_rows(head) or firsts == cells[1 : len(head) + 1]


def _starts_distances(row: Row, below: list[Row]) -> bool:
    """Whether the table is square with this row, and the row is also its first column."""
    return len(below) + 1 == row.n_cells > 2 and row.cells[1:] == [other.cell(0) for other in below]


def unclear_title(line: int) -> ValueError:
    return ValueError(
        f"Line {line} may be a title, or the names of all columns but the first. "
        "Start a title with '# ', or give the first column a name."
    )


def unclear_header(row: Row, reason: str) -> ValueError:
    choice = f"Pass {option('header', True)} or {option('header', False)}"
    advice = remedy(choice, "Start the file with a line of names, such as node,x,y")
    return ValueError(f"Line {row.line} may be column names or data: {reason}. {advice}.")
