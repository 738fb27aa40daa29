"""A delimited text file as named columns of equal length."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sdpca.io.cells import is_number, is_word, quoted, tidy
from sdpca.io.delimiter import SPACES, find_delimiter
from sdpca.io.header import HeaderTest, Shape, find_header
from sdpca.io.rows import Row, comment_text, split_rows

_HEAD_ROWS = 100
_SAMPLE_CELLS = 50_000
_FEWEST_SAMPLE_ROWS = 20


@dataclass(frozen=True)
class Table:
    """``names`` has an empty string for each column without a name."""

    names: list[str]
    rows: list[Row]
    delimiter: str

    @cached_property
    def sample(self) -> list[tuple[str, ...]]:
        """Each column's cells in rows spread evenly over the table."""
        step = max(1, len(self.rows) // max(_FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS // len(self.names)))
        return list(zip(*(row.cells[: len(self.names)] for row in self.rows[::step]), strict=True))

    def text(self, column: int) -> list[str]:
        return [tidy(row.cell(column)) for row in self.rows]

    def title(self, column: int) -> str:
        return quoted(self.names[column]) if self.names[column] else str(column + 1)

    def place(self, row: int, column: int) -> str:
        return f"Line {self.rows[row].line}, column {self.title(column)}"


@dataclass(frozen=True)
class Sheet:
    """The rows of a file, before titles and header are told from data."""

    comments: list[str]
    rows: list[Row]
    delimiter: str

    @classmethod
    def from_lines(cls, lines: list[str]) -> "Sheet":
        top = next((i for i, line in enumerate(lines) if line.strip() and comment_text(line) is None), None)
        if top is None:
            raise ValueError("The file has no data.")
        filled = (line for line in lines[top:] if line.strip(",;| \t\n") and comment_text(line) is None)
        delimiter = find_delimiter(list(islice(filled, _HEAD_ROWS)))
        rows = list(split_rows(lines[top:], delimiter, top + 1))
        if not rows:
            raise ValueError("The file has no data.")
        return cls([text for line in lines[:top] if (text := comment_text(line))], rows, delimiter)

    @cached_property
    def shape(self) -> Shape:
        return Shape.below_titles(self.rows[:_HEAD_ROWS])

    def table(self, is_header: HeaderTest, header: bool | None) -> Table:
        """The table, with ``is_header`` deciding about its first row unless ``header`` does."""
        test = is_header if header is None else lambda *_: header
        names, n_titles, start = find_header(self.rows, self.shape, test, spaced=self.delimiter == SPACES)
        n_skipped = len(self.comments) + n_titles
        if names is None and header is None and (names := self._names_in_comment()):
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
        return Table((names + [""] * width)[:width], rows, self.delimiter)

    def _names_in_comment(self) -> list[str] | None:
        """``numpy.savetxt`` writes its header as a comment."""
        if not self.comments or self.comments[-1].count('"') % 2:
            return None
        row = next(split_rows(self.comments[-1:], self.delimiter), None)
        return row.cells if row and row.reach == self.shape.width and all(map(is_word, row.cells)) else None

    def _data_rows(self, rows: list[Row], width: int) -> list[Row]:
        comment_lines = set()
        for row in rows:
            if row.n_cells == width or row.reach <= width < row.n_cells:
                continue
            if comment_text(row.cell(0)) is None:
                raise ValueError(
                    f"Line {row.line} has {row.n_cells} cell(s), but the table has {width} columns."
                )
            comment_lines.add(row.line)
        if comment_lines:
            warnings.warn(
                f"Skipped {len(comment_lines)} comment(s) among the data, from line {min(comment_lines)} on.",
                stacklevel=2,
            )
        return [row for row in rows if row.line not in comment_lines]
