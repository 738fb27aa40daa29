"""The names of columns, arrays and nodes: finding the one a user means, and what a name says."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence

from sdpca.io.cells import listed, quoted, tidy
from sdpca.spelling import either, option, remedy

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
