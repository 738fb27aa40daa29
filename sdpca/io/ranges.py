"""Measured ranges and the places of anchors, from the readers of graphs and of points."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sdpca.io.cells import is_id, listed, quoted
from sdpca.io.contents import Edges, Points, ReadOptions
from sdpca.io.faults import reading
from sdpca.io.reading import points_of_file, read_input
from sdpca.spelling import without_options

_NODE_NAMES = ("node", "anchor", "sensor", "name")
_DEGREES = {"lat", "latitude", "lon", "long", "lng", "longitude"}


class AnchorTable(NamedTuple):
    places: dict[str, np.ndarray]
    axes: tuple[str, ...]


def read_ranges(path: Path, options: ReadOptions) -> Edges:
    """Every range in the file's order, with named nodes."""
    contents = read_input(path, replace(options, kind="edges", keep_repeats=True))
    if not isinstance(contents, Edges) or contents.lengths_from is None:
        raise ValueError(
            f"{path}: No ranges were found. Give each pair of nodes one, in a column named 'range'."
        )
    names = contents.node_names or [str(node) for node in range(contents.n_nodes)]
    return replace(contents, node_names=names)


def read_anchor_table(path: Path, node_names: list[str]) -> AnchorTable:
    """A row for each anchor: its node, and two or three coordinates."""
    with warnings.catch_warnings(action="ignore"):
        column = _column_of_nodes(_read_rows(path, "1"))
    rows = _read_rows(path, column)
    letters = [name.casefold() for name in rows.names]
    if sorted(letters) == list(default_axes(rows.values.shape[1])):
        order = np.argsort(letters)
        rows = replace(rows, values=rows.values[:, order], names=tuple(rows.names[axis] for axis in order))
    assert rows.label is not None
    with reading(path):
        if rows.values.shape[1] not in (2, 3):
            raise ValueError(
                f"There are {rows.values.shape[1]} column(s) of coordinates beside the nodes. "
                "Give each anchor's node, and then its 2 or 3 coordinates."
            )
        if _DEGREES.intersection(name.casefold() for name in rows.names):
            raise ValueError(
                "Degrees are no lengths. Project the anchors to a plane, in the unit of the ranges."
            )
        if "" in rows.label.values:
            raise ValueError(f"Anchor {rows.label.values.index('') + 1} names no node. Fill that cell in.")
        known, places = set(node_names), dict[str, np.ndarray]()
        for cell, place in zip(rows.label.values, rows.values, strict=True):
            # A spreadsheet or an array may have written the node 7 as 7.0.
            whole, _, decimals = cell.partition(".")
            name = whole if cell not in known and whole.isdecimal() and not decimals.strip("0") else cell
            if not np.array_equal(places.setdefault(name, place), place):
                raise ValueError(f"The anchor {quoted(name)} has two different places. Keep one.")
        if unknown := [name for name in places if name not in known]:
            cause = f"No range mentions the anchor(s) {listed(map(quoted, unknown))}."
            if len(unknown) == len(places):
                raise ValueError(f"{cause} Name the nodes as the ranges do, such as {quoted(node_names[0])}.")
            warnings.warn(f"{cause} They are left out.", stacklevel=2)
    axes = rows.names or default_axes(rows.values.shape[1])
    return AnchorTable({name: place for name, place in places.items() if name in known}, axes)


def default_axes(n_axes: int) -> tuple[str, ...]:
    return ("x", "y", "z")[:n_axes]


def _read_rows(path: Path, column_of_nodes: str) -> Points:
    options = ReadOptions(kind="points", label=column_of_nodes, transpose=False, any_scales=True)
    # The command's options describe the ranges, not this file.
    with without_options(), warnings.catch_warnings(record=True, action="always") as doubts:
        rows = points_of_file(path, options, "anchors need a table of nodes and places")
    for doubt in doubts:
        warnings.warn(f"{path}: {doubt.message}", doubt.category, stacklevel=3)
    return rows


def _column_of_nodes(rows: Points) -> str:
    """One that is named so, or else the first."""
    names = [*(column.name for column in rows.carried), *rows.names]
    named = [name for name in names if name.casefold() in _NODE_NAMES] or list(filter(is_id, names))
    return next(iter(named), "1")
