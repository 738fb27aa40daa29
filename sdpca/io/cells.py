"""What one cell of a table holds, and the names of columns, arrays and nodes."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Sequence

from sdpca.spelling import either, option, remedy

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


# Columns and arrays with these names hold labels, not coordinates.
LABEL_NAMES = ("label", "labels", "class", "target")
# In order of preference.
LENGTH_NAMES = ("length", "distance", "dist", "weight", "range")
_INDEX_NAME = re.compile(r"index|idx|row[._]?names|level_\d|#|unnamed: 0(\.\d+)?|\.\.\.1", re.IGNORECASE)
_MARKER = re.compile(r"^[#%] ")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].+)|.*[a-z]I[Dd]")


def matching(names: Sequence[str], wanted: str) -> list[int]:
    """Where ``wanted`` stands among ``names``: in its own letter case if it does, else in any.

    A leading ``# `` may be part of a name or mark the header as a comment, so it counts only as a tie-break.
    """
    wanted = tidy(wanted)
    for key in (str, str.casefold, lambda name: _MARKER.sub("", name).casefold()):
        if found := [index for index, name in enumerate(names) if name and key(name) == key(wanted)]:
            break
    return found


def find_column(names: Sequence[str], wanted: str) -> int:
    """The column with this name or, failing that, this number from 1. The last is also -1."""
    found = matching(names, wanted)
    if len(found) > 1:
        numbers = listed(str(index + 1) for index in found)
        raise ValueError(f"Columns {numbers} are all named {quoted(wanted)}. Give the number of one.")
    if found:
        return found[0]
    if is_column_number(wanted) and 1 <= abs(number := int(wanted)) <= len(names):
        return number - 1 if number > 0 else len(names) + number
    by_name = f", or one of {listed(quoted(name) for name in names if name)}" if any(names) else ""
    raise ValueError(f"There is no column {quoted(wanted)}. Give a number from 1 to {len(names)}{by_name}.")


def is_column_number(text: str) -> bool:
    return text.strip().removeprefix("-").isdecimal()


def find_columns(names: Sequence[str], wanted: Sequence[str]) -> set[int]:
    """The columns that the items name. An item that is no name may list several, separated by commas."""
    parts = (part for item in wanted for part in ([item] if matching(names, item) else item.split(",")))
    return {find_column(names, part) for part in parts}


def output_name(names: Sequence[str], column: int) -> str:
    return names[column] or ("index" if is_index(names, column) else f"column_{column + 1}")


def is_index(names: Sequence[str], column: int) -> bool:
    """Whether the column is named as row numbers are. pandas and R leave it first, and without a name."""
    return bool(_INDEX_NAME.fullmatch(names[column])) or (column == 0 and not names[0] and any(names))


def is_id(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def ignoring(title: str | None = None) -> str:
    """What to do about a column that should not be read. Without a title, it is the one just spoken of."""
    if title is None:
        return remedy(either("--ignore the column", "add the column to `ignore`"), "remove the column")
    return remedy(f"pass {option('ignore', [title])}", f"remove {title}")


def reading_as_edges() -> str:
    return remedy(either("pass --kind edges", "use read_graph"), "give another file")


def warn_of_near_duplicates(names: Iterable[str], what: str) -> None:
    """Two spellings of a name are often a slip, but may be meant, so they are kept apart."""
    first_spelling: dict[str, str] = {}
    for name in dict.fromkeys(names):
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := first_spelling.setdefault(key, name)) != name:
            warnings.warn(f"{quoted(other)} and {quoted(name)} are read as different {what}.", stacklevel=2)
            return
