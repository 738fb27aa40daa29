"""Which of the numbers that come with each edge are its length. The rule is the same in every format."""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sdpca.io.cells import LENGTH_NAMES, find_columns, holds_numbers, ignoring, is_id, is_number, listed
from sdpca.io.contents import ReadOptions
from sdpca.spelling import option
from sdpca.validation import without_rounding_below_zero

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MOMENT = re.compile(r"(time)?stamp|ts|unix\w*|epoch|date(time)?|year|created|updated")
# Where larger means closer.
_STRENGTH = re.compile(
    r"rating|stars|score|vote|trust|sign|similarit(y|ie)|sim|affinit(y|ie)|connectivit(y|ie)|strength|"
    r"corr(elation)?|prob(ability)?|confidence|count|freq(uency)?|capacity"
)
# Dates as in 20240131, and Unix times from 1985 to 2100 in seconds to nanoseconds.
_CALENDARS = [(18000101, 21001231), *((5e8 * 1000**k, 4.1e9 * 1000**k) for k in range(4))]
# Half stars and years. Lengths may look like these too, so they only raise a doubt.
_SCALES = (np.arange(1, 11) / 2, np.arange(1900, 2100))
# Fewer edges than this may fall into a pattern by chance.
_ENOUGH_EDGES = 20
_SAMPLE_EDGES = 10_000


class Field(NamedTuple):
    """A column or an attribute of the edges."""

    name: str  # empty if it has none
    title: str  # for messages: its name in quotes, or its number
    sample: Sequence[str]  # some of its values, in order


def choose_lengths(fields: Sequence[Field], noun: str, advice: str = "") -> Field | None:
    """None if every edge has length 1. ``noun`` is the format's word for a field.

    ``advice`` is added to the refusal, if several fields could hold the lengths.
    """
    named = [field for name in LENGTH_NAMES for field in fields if field.name.casefold() == name]
    numeric = [field for field in fields if holds_numbers(field.sample) and not is_id(field.name)]
    others = {field.title: meaning for field in numeric if (meaning := _other_meaning(field))}
    candidates = named[:1] or [field for field in numeric if field.title not in others]
    if len(candidates) > 1:
        raise ValueError(
            f"The lengths could be in any of the {noun}s {listed(field.title for field in candidates)}. "
            f"Choose one with {option('lengths')}, or {option('ignore')} them.{advice}"
        )
    chosen = candidates[0] if candidates else None
    if chosen is None and others:
        title, meaning = next(iter(others.items()))
        warnings.warn(
            f"{noun.capitalize()} {title} seems to hold {meaning}, not lengths, so every edge has length 1. "
            f"If larger does mean farther, pass {option('lengths', title)}.",
            stacklevel=2,
        )
    # An attribute is seldom meant as a length, whereas a column that is left out may be a slip.
    elif noun == "column" and (unused := [field.title for field in fields if field is not chosen]):
        unit = "" if chosen else " Every edge has length 1."
        warnings.warn(f"Columns not used: {listed(unused)}.{unit}", stacklevel=2)
    if chosen is not None and _is_doubtful(chosen):
        warnings.warn(
            f"{noun.capitalize()} {chosen.title} is read as lengths: larger is farther. If it holds ratings, "
            f"strengths or dates, convert them, or {ignoring(chosen.title)} for lengths of 1.",
            stacklevel=2,
        )
    return chosen


def lengths_of_rows(
    rows: np.ndarray, options: ReadOptions, place: Callable[[int], str]
) -> tuple[np.ndarray, str | None]:
    """The lengths in an array with two nodes and perhaps a number in each row, and where they are from."""
    if rows.shape[1] == 2:
        return np.ones(len(rows)), None
    # The columns that are ignored are gone from the rows, but count in the numbering.
    n_columns = rows.shape[1] + len({part.strip() for item in options.ignore for part in item.split(",")})
    last = max(set(range(n_columns)) - find_columns([""] * n_columns, options.ignore)) + 1
    if options.lengths not in (None, str(last)):
        raise ValueError(f"Only column {last} can hold the lengths. Leave out {option('lengths')}.")
    field = Field("", str(last), sample_of(rows[:, 2]))
    if options.lengths is None and choose_lengths([field], "column") is None:
        return np.ones(len(rows)), None
    return checked_lengths(rows[:, 2], field, place), f"column {last}"


def sample_of(values: Any) -> list[str]:
    return ["" if value is None else str(value) for value in values[:: 1 + len(values) // _SAMPLE_EDGES]]


def names_lengths(name: str) -> bool:
    """Whether the name leaves no doubt that larger is farther, as 'weight' does."""
    return any(
        word.removesuffix("s") in ("length", "len", "distance", "dist", "range") for word in _words(name)
    )


def checked_lengths(values: np.ndarray, field: Field, place: Callable[[int], str]) -> np.ndarray:
    """From the finite values of the chosen field. ``place`` says where an edge is in the file."""
    lengths = without_rounding_below_zero(values)
    if (lengths < 0).any():
        raise ValueError(
            f"{place(int(np.argmax(lengths < 0)))}: a length cannot be negative. If these are signs or "
            f"ratings, {ignoring(field.title)} for lengths of 1."
        )
    return lengths


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def _numbers(field: Field) -> np.ndarray:
    return np.array([float(cell.replace(",", ".")) for cell in field.sample if is_number(cell)])


def _other_meaning(field: Field) -> str | None:
    if names_lengths(field.name):
        return None
    words, values = _words(field.name), _numbers(field)
    if any(_STRENGTH.fullmatch(word.removesuffix("s")) or _STRENGTH.fullmatch(word) for word in words):
        return "ratings or strengths"
    if any(map(_MOMENT.fullmatch, words)):
        return "points in time"
    if len(np.unique(values)) < 2:
        return None
    # Journeys take time too, but only a log is in order of it.
    is_log = words in (["time"], ["t"]) and len(values) >= _ENOUGH_EDGES and (np.diff(values) >= 0).all()
    is_dated = any(first <= values.min() and values.max() <= last for first, last in _CALENDARS)
    return "points in time" if is_log or is_dated else None


def _is_doubtful(field: Field) -> bool:
    values = _numbers(field)
    if field.name:
        return not names_lengths(field.name) and bool((values != 1).any())
    is_varied = len(values) >= _ENOUGH_EDGES and len(np.unique(values)) > 2
    # A log may count its seconds from the start of the study.
    is_log = (values == values.round()).all() and (np.diff(values) >= 0).all()
    return is_varied and bool(is_log or any(np.isin(values, scale).all() for scale in _SCALES))
