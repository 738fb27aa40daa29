"""Which character separates the cells of a table, and its lines cut into rows there."""

import csv
import re
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from sdpca.io.cells import is_number, is_word, listed

# A row is kept as one string in one dialect, with no quotes. That is compact, and NumPy parses it fast.
SEPARATOR = "\x01"
_LINE_BREAK = "\x02"
_BLANK = SEPARATOR + " \t\n\xa0"
_COMMENT = re.compile(r"\s*[#%]+( |$)")
_COMMENT_ROW = re.compile(rf"\s*[#%]+( |{SEPARATOR}|$)")
_WIDE_GAP = re.compile(r"\s{2,}|\t")
# Stands for any run of spaces and tabs.
SPACES = " "

_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d*)(?:,(\d+))?")
_PADDING = re.compile(r"(?<=[,;|])[ \t]+")


class Row(NamedTuple):
    line: int
    joined: str
    starts_quoted: bool = False

    @classmethod
    def of(cls, line: int, cells: list[str]) -> "Row":
        return cls(line, SEPARATOR.join(cells).replace("\n", _LINE_BREAK))

    @property
    def cells(self) -> list[str]:
        return [cell.replace(_LINE_BREAK, "\n").strip() for cell in self.joined.split(SEPARATOR)]

    def cell(self, column: int) -> str:
        return self.joined.split(SEPARATOR, column + 1)[column].replace(_LINE_BREAK, "\n").strip()

    @property
    def n_cells(self) -> int:
        return self.joined.count(SEPARATOR) + 1

    @property
    def reach(self) -> int:
        """The number of cells, less the empty ones at the end."""
        return self.joined.rstrip(_BLANK).count(SEPARATOR) + 1

    @property
    def is_marked_as_comment(self) -> bool:
        return _COMMENT_ROW.match(self.joined) is not None


def comment_text(line: str) -> str | None:
    """What follows ``# `` or ``% `` at the start of a line."""
    marker = _COMMENT.match(line)
    return line[marker.end() :] if marker else None


def split_rows(
    lines: list[str], delimiter: str, first_line: int = 1, empty: list[Row] | None = None
) -> Iterator[Row]:
    """The rows that are not empty. The others are added to ``empty``. A quoted cell may run over lines."""
    numbered = _text_lines(lines, first_line)
    for number, line in numbered:
        if '"' in line:
            joined = _unquote(number, line, (later for _, later in numbered), delimiter)
        elif delimiter == SPACES:
            joined = SEPARATOR.join(line.split())
        else:
            joined = line.rstrip("\n").replace(delimiter, SEPARATOR)
        if joined.strip(_BLANK):
            yield Row(number, joined, line.startswith('"'))
        elif empty is not None:
            # With spaces between the cells, pandas writes a row of missing values as those spaces alone.
            empty.append(Row(number, joined or line.rstrip("\n").replace(delimiter, SEPARATOR)))


def rejoin_aligned(rows: list[Row], lines: list[str], width: int) -> list[Row]:
    """Among columns that are aligned by runs of spaces, 'New York' is one cell, if that makes its row fit."""

    def rejoined(row: Row) -> Row:
        line = lines[row.line - 1]
        cells = _WIDE_GAP.split(line.strip())
        # A header may lack a name for the column of row names.
        fits = len(cells) == width or (1 < len(cells) == width - 1 and all(map(is_word, cells)))
        is_text = all(is_word(cell) for cell in cells if " " in cell)
        return Row(row.line, SEPARATOR.join(cells)) if fits and is_text and '"' not in line else row

    return [rejoined(row) if row.n_cells > width else row for row in rows]


def _text_lines(lines: list[str], first_line: int) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, first_line):
        if "\0" in line or SEPARATOR in line or _LINE_BREAK in line:
            raise ValueError(f"Line {number} holds a NUL or other control byte. Save the file as UTF-8 text.")
        yield number, line


def _unquote(number: int, line: str, later_lines: Iterator[str], delimiter: str) -> str:
    lines: Iterator[str] = chain([line], later_lines)
    if delimiter == SPACES:
        lines = (text.strip().replace("\t", " ") + "\n" for text in lines)
    try:
        cells = next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise ValueError(f"Line {number} has a double quote that is not closed properly ({error}).") from None
    row = Row.of(number, cells)
    if _LINE_BREAK in row.joined:
        _check_no_rows_swallowed(row, delimiter)
    return row.joined


def _check_no_rows_swallowed(row: Row, delimiter: str) -> None:
    """A stray quote opens a cell, and an inch or ditto mark closes it. The lines between look like rows."""
    lines = row.joined.replace(SEPARATOR, delimiter).split(_LINE_BREAK)
    cut = (line.split(None if delimiter == SPACES else delimiter) for line in lines)
    first, *later = ([is_number(cell.strip()) for cell in cells] for cells in cut)
    alike = [numbers for numbers in later if len(numbers) == len(first) > 1]
    if len(first) < row.n_cells - (delimiter == SPACES) or not alike:
        return
    doubt = (
        f"A double quote in line {row.line} makes one cell of all up to line {row.line + len(later)}, though "
        "each line looks like a row. If it is an inch mark or a slip, put its cell in quotes and double it, "
        'as in "5"" disk", or remove it.'
    )
    if any(first) and first in alike:
        raise ValueError(doubt)
    warnings.warn(doubt, stacklevel=2)


def find_delimiter(head: list[str]) -> str:
    """The delimiter of a table that starts with these lines, none of them blank."""
    lines = _PADDING.sub("", _QUOTED.sub("text", "".join(head))).strip("\n").split("\n")
    # Titles come first, so the later lines show the table itself.
    body = [line.strip(" ") for line in lines[len(lines) // 2 :]]
    found = [mark for mark in "\t;|, " if 2 * sum(mark in line for line in body) >= len(body)]
    if "\t" in found:
        return "\t"
    if "," in found and _is_one_decimal_column(body):
        return ";"
    if found == [",", SPACES] and _has_header_of_commas(lines):
        return ","
    if "," in found and any(_commas_are_decimal(body, mark) for mark in found if mark != ","):
        found.remove(",")
    found = [mark for mark in found if mark != SPACES] or [SPACES]
    return found[0] if len(found) == 1 else _most_consistent(body, found)


def _is_one_decimal_column(lines: list[str]) -> bool:
    """``1,5`` may be two numbers, but nobody writes the two of ``-0,5``, or of ``1,05`` among ``2,5``."""
    numbers = [_DECIMAL.fullmatch(line) for line in lines]
    if not all(numbers):
        return False
    decimals = [number[1] for number in numbers if number and number[1]]
    is_padded = any(re.match(r"0\d", part) for part in decimals) and len(set(map(len, decimals))) > 1
    return is_padded or any(line.startswith("-0,") for line in lines)


def _has_header_of_commas(lines: list[str]) -> bool:
    """``x,y`` above ``1,2 kg``, where the commas would otherwise pass for decimal."""
    names = lines[0].split(",")
    is_header = " " not in lines[0] and len(names) > 1 and all(map(is_word, names))
    return is_header and all(line.count(",") == len(names) - 1 for line in lines)


def _commas_are_decimal(lines: list[str], delimiter: str) -> bool:
    """clevercsv takes the commas of ``-1,5e-05;2,5e-07`` and of ``1,5 2,5`` for delimiters."""
    cells = (cell.strip() for line in lines for cell in line.split(delimiter))
    return all(is_number(cell) for cell in cells if "," in cell)


def _most_consistent(lines: list[str], candidates: list[str]) -> str:
    # Slow to import, and most files leave it nothing to choose.
    import clevercsv

    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=candidates, method="consistency")
    if dialect is None or dialect.delimiter not in candidates:
        raise ValueError(
            f"The cells could be separated by any of {listed(map(repr, candidates))}. "
            "Put text in double quotes, or separate the cells by tabs."
        )
    return str(dialect.delimiter)
