"""Which character separates the cells of a table."""

import re

from sdpca.io.cells import is_number, listed

# Stands for any run of spaces and tabs.
SPACES = " "

_QUOTED = re.compile(r'"[^"]*"')
_PADDING = re.compile(r"(?<=[,;|])[ \t]+")


def find_delimiter(head: list[str]) -> str:
    """The delimiter of a table that starts with these lines, none of them blank."""
    lines = _PADDING.sub("", _QUOTED.sub("text", "".join(head))).strip("\n").split("\n")
    # Titles come first, so the later lines show the table itself.
    body = [line.strip(" ") for line in lines[len(lines) // 2 :]]
    found = [mark for mark in "\t;|, " if 2 * sum(mark in line for line in body) >= len(body)]
    if "\t" in found:
        return "\t"
    if "," in found and any(_commas_are_decimal(body, mark) for mark in found if mark != ","):
        found.remove(",")
    found = [mark for mark in found if mark != SPACES] or [SPACES]
    return found[0] if len(found) == 1 else _most_consistent(body, found)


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
