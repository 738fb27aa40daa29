"""What one cell of a table holds."""

import re
import unicodedata
from collections.abc import Callable, Iterable

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"[+-]?\d+", re.ASCII)
# Quantities dressed for people: 1,234.5  1 234  $12  (3.5)  3.5-  12%  −4  1.5D+03
_FORMATTED = re.compile(
    r"[-+−(]?[$€£¥]?\s?[-−]?(\d{1,3}([.,'’]\d{3})+|\d+)([.,]\d+)?(\s+[-+]?\d+([.,]\d+)?)*([dD][+-]\d+)?"
    r"\s?[$€£¥%]?[-)]?"
)
_MISSING = re.compile(r"|-+|\?|\.|n/?a|[+-]?nan|null|none|[+-]?inf(inity)?|#[a-z/0]+[!?]?", re.IGNORECASE)
BOOLEANS = {"false": 0.0, "true": 1.0}
_LONGEST_NUMBER = 400
_LONGEST_QUOTE = 40
_MOST_LISTED = 8


def is_number(cell: str) -> bool:
    """Whether the cell is a plain number, with a decimal point or a decimal comma."""
    return len(cell) <= _LONGEST_NUMBER and _NUMBER.fullmatch(cell) is not None


def is_whole(cell: str) -> bool:
    return len(cell) <= _LONGEST_NUMBER and _WHOLE.fullmatch(cell) is not None


def is_quantity(cell: str) -> bool:
    """Whether the cell is meant as a number, even if in a form that is not read."""
    return is_number(cell) or (len(cell) <= _LONGEST_NUMBER and _FORMATTED.fullmatch(cell) is not None)


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def is_boolean(cell: str) -> bool:
    return cell.lower() in BOOLEANS


def is_word(cell: str) -> bool:
    return not is_quantity(cell) and not is_missing(cell)


def holds_numbers(column: Iterable[str]) -> bool:
    """Whether a column is meant as numbers, so that any other cell in it is a mistake."""
    return _mostly(is_quantity, column)


def holds_booleans(column: Iterable[str]) -> bool:
    return _mostly(is_boolean, column)


def _mostly(test: Callable[[str], bool], column: Iterable[str]) -> bool:
    present = [test(cell) for cell in column if not is_missing(cell)]
    return any(present) and 2 * sum(present) >= len(present)


def tidy(text: str) -> str:
    """One spelling for text that looks the same: plain spaces, none outside, and accents joined on."""
    return unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def quoted(text: str) -> str:
    """A user's text, made short and printable for a message."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def listed(items: Iterable[str]) -> str:
    every = list(items)
    rest = f" and {len(every) - _MOST_LISTED:,} more" if len(every) > _MOST_LISTED else ""
    return ", ".join(every[:_MOST_LISTED]) + rest
