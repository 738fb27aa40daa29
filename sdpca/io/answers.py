"""Coordinates, a Gram matrix or multipliers for a known graph, from a table or an array."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from sdpca.io.cells import matching, quoted
from sdpca.io.contents import ReadOptions
from sdpca.io.faults import reading
from sdpca.io.reading import is_table, points_of_file
from sdpca.io.tables.header import names_coordinates
from sdpca.io.tables.table import Sheet, Table
from sdpca.io.text import read_lines

_AS_NUMBERS = ReadOptions(kind="points", any_scales=True, transpose=False)


def read_node_rows(path: Path, node_names: Sequence[Hashable] | None) -> np.ndarray:
    """A row for each node: in the graph's order, unless a column ``node`` names them.

    Of a table that `write_embedding` wrote, only the axes are read.
    """
    table = _table(path)
    axes = [
        place for place, name in enumerate(table.names if table else []) if name.lower().startswith("axis_")
    ]
    nodes = matching(table.names, "node") if table else []
    if table is None or not (axes or nodes):
        return points_of_file(path, _AS_NUMBERS, "numbers for each node are wanted").values
    with reading(path):
        values = table.numbers(axes or [place for place in range(len(table.names)) if place not in nodes])
        if not nodes or node_names is None:
            return values
        given = [(name.removeprefix("'"),) for name in table.text(nodes[0])]
        return values[_order(given, [(str(name).removeprefix("'"),) for name in node_names], "node")]


def read_multipliers(path: Path, node_names: Sequence[Hashable] | None, edges: np.ndarray) -> np.ndarray:
    """One for each edge: in the graph's order, unless columns ``source`` and ``target`` name their ends."""
    table = _table(path)
    if table is None or not (column := matching(table.names, "multiplier")):
        values = points_of_file(path, _AS_NUMBERS, "a column of multipliers is wanted").values
        if 1 not in values.shape:
            raise ValueError(
                f"{path}: The file has {values.shape[1]} columns. Name one of them 'multiplier'."
            )
        return values.ravel()
    with reading(path):
        values = table.numbers(column[:1]).ravel()
        ends = [
            table.text(found[0]) for name in ("source", "target") if (found := matching(table.names, name))
        ]
        if len(ends) < 2:
            return values
        names = node_names or range(int(edges.max(initial=0)) + 1)

        def pair(*ends: Hashable) -> tuple[str, ...]:
            return tuple(sorted(str(end).removeprefix("'") for end in ends))

        return values[
            _order(list(map(pair, *ends)), [pair(names[i], names[j]) for i, j in edges.tolist()], "edge")
        ]


def _table(path: Path) -> Table | None:
    if not is_table(path):
        return None
    with reading(path):
        return Sheet.from_lines(read_lines(path)).table(names_coordinates, None)


def _order(given: Sequence[tuple[str, ...]], wanted: Sequence[tuple[str, ...]], noun: str) -> list[int]:
    """The row of each that is wanted. Parallel edges keep their order."""
    if len(given) != len(wanted):
        raise ValueError(f"The table has {len(given):,} rows, but the graph has {len(wanted):,} {noun}s.")
    rows = defaultdict(list)
    for row, key in reversed(list(enumerate(given))):
        rows[key].append(row)
    order = []
    for key in wanted:
        if not rows[key]:
            raise ValueError(f"The table has no row for the {noun} {' to '.join(map(quoted, key))}.")
        order.append(rows[key].pop())
    return order
