"""Where a table starts below any titles, and whether its first row holds names."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from sdpca.io.cells import holds_numbers, is_missing, is_number, is_whole, is_word, quoted
from sdpca.io.rows import Row


@dataclass(frozen=True)
class Shape:
    """The look of a table's rows, taken from some that lie below any title."""

    n_cells: int
    columns: list[tuple[str, ...]]
    numeric: list[int]

    @classmethod
    def below_titles(cls, head: list[Row]) -> "Shape":
        body = head[len(head) // 2 :]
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

    def starts_with_row_names(self) -> bool:
        first = self.columns[0]
        return len(set(first)) == len(first) and all(is_whole(cell) or is_word(cell) for cell in first)


# Says whether a row that fills the table holds names, given the rows below it, or raises if unsure.
HeaderTest = Callable[[Row, list[Row], Shape], bool]


def find_header(
    rows: list[Row], shape: Shape, is_header: HeaderTest, *, spaced: bool
) -> tuple[list[str] | None, int, int]:
    """The column names if there are any, the number of title rows, and the index of the first data row."""
    full = next((index for index, row in enumerate(rows) if shape.is_filled_by(row)), 0)
    # A title may happen to have a word for each column. The empty line below it gives it away.
    if (
        full + 1 < len(rows)
        and rows[full + 1].line > rows[full].line + 1
        and all(shape.has_words_for_numbers(row) for row in rows[full : full + 2])
    ):
        full += 1
    if is_header(rows[full], rows[full + 1 :], shape):
        return rows[full].cells, full, full + 1

    # A row with gaps is data, not a title, if it has any of its numbers.
    start = next((i for i in range(full) if any(map(is_number, shape.numeric_cells(rows[i])))), full)
    if start == 0 or sum(map(bool, rows[start - 1].cells)) < 2:
        return None, start, start
    above = rows[start - 1]
    if above.n_cells == shape.n_cells and not spaced:
        return above.cells, start - 1, start
    # R writes no name for the column of row names.
    if above.reach == shape.width - 1 and shape.starts_with_row_names():
        return ["", *above.cells], start - 1, start
    if spaced:
        return None, start, start
    raise ValueError(
        f"Line {above.line} has {above.n_cells} column names, but line {rows[start].line} has "
        f"{rows[start].n_cells} cells. If the line is a title, start it with '# '."
    )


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
        raise unclear_header(row, "it counts 0, 1, ... as pandas' default column names do")
    rising = all(left < right for left, right in pairwise(numbers))
    if rising and (unnamed_index or (unlike_data and len(numbers) > 2)):
        raise unclear_header(row, "it has rising whole numbers, unlike the rows below")
    return names_numeric_columns(row, below, shape)


def unclear_header(row: Row, reason: str) -> ValueError:
    return ValueError(f"Line {row.line} may be column names or data: {reason}. Pass --header or --no-header.")
