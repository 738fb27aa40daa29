"""Points that come with a group, a time, or both."""

import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sdpca.io.contents import Column, Points, ReadOptions
from sdpca.io.reading import has_named_arrays, points_of_file


class Series(NamedTuple):
    points: Points
    groups: list[str] | None
    times: list[float] | None


def read_series(path: Path, options: ReadOptions, group: str | None, time: str | None) -> Series:
    """`group` and `time` each name a column or an array."""
    points = _read_labelled(path, options, *((group, time) if group is not None else (time, None)))
    groups = _filled(points.label) if group is not None and points.label else None
    clock = points.label if time is not None else None
    if group is not None and time is not None:
        # A reader returns one label at a time, and has said all it has to say about the file.
        with warnings.catch_warnings(action="ignore"):
            clock = _read_labelled(path, options, time, group).label
    return Series(points, groups, _times(clock) if clock else None)


def _read_labelled(path: Path, options: ReadOptions, label: str | None, other: str | None) -> Points:
    """`other` is no coordinate either."""
    is_column = other is not None and (other.isdecimal() or not has_named_arrays(path))
    ignore = (*options.ignore, other) if other is not None and is_column else options.ignore
    purpose = "a dimension needs points. Embed it first"
    return points_of_file(path, replace(options, label=label, ignore=ignore), purpose)


def _filled(column: Column) -> list[str]:
    if "" in column.values:
        raise ValueError(f"The group {column.name!r} is missing for point {column.values.index('') + 1}.")
    return column.values


def _times(column: Column) -> list[float]:
    times = []
    for number, text in enumerate(column.values, 1):
        try:
            times.append(float(text))
        except ValueError:
            times.append(math.nan)
        if not math.isfinite(times[-1]):
            raise ValueError(
                f"The time {column.name!r} must be a number, but is {text!r} for point {number}."
            )
    return times
