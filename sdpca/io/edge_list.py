"""A graph from a table with one edge a row."""

import re
import warnings
from dataclasses import replace

import numpy as np

from sdpca.io.cells import holds_numbers, is_missing, is_number, listed, quoted
from sdpca.io.contents import Edges, ReadOptions
from sdpca.io.edges import number_nodes, simple_graph
from sdpca.io.header import Shape, names_numeric_columns, unclear_header
from sdpca.io.names import find_columns, is_id, is_index, warn_of_near_duplicates
from sdpca.io.numbers import read_numbers
from sdpca.io.rows import Row, split_rows
from sdpca.io.table import Sheet, Table

_END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("node1", "node2"),
    ("fromnodeid", "tonodeid"),
]
_LENGTH_NAMES = ("length", "distance", "dist", "weight")
# A leading zero makes a code, such as a postcode, and not a number.
_CODE = re.compile(r"0\d+")
# What networkx.write_edgelist puts after each edge.
_NETWORKX_DATA = re.compile(r"\{(?:'(?:weight|length)': (?:np\.\w+\()?([^\s,()]+)\)?)?\}\s*$")
_TITLE_ROWS = 20


def has_edge_header(sheet: Sheet) -> bool:
    rows = sheet.rows[:_TITLE_ROWS]
    comments = [text for text in sheet.comments[-1:] if '"' not in text]
    return any(_end_columns(row.cells) for row in [*split_rows(comments, sheet.delimiter), *rows])


def without_networkx_data(lines: list[str]) -> list[str]:
    """The lines with ``{'weight': 2.5}`` cut down to ``2.5``, and ``{}`` to nothing."""
    return [_NETWORKX_DATA.sub(r"\1\n", line) if "{" in line else line for line in lines]


def read_edge_list(sheet: Sheet, options: ReadOptions) -> Edges:
    if options.label is not None:
        raise ValueError("An edge list has no column with a label for each node. Leave out --label.")
    table = sheet.table(_names_edges, options.header)
    ignored = find_columns(table.names, options.ignore)
    names = table.names
    columns = [
        column for column in range(len(names)) if column not in ignored and not is_index(names, column)
    ]
    ends = _end_columns(names) or [c for c in columns if names[c].casefold() not in _LENGTH_NAMES][:2]
    if len(ends) < 2:
        raise ValueError("An edge list needs two columns of nodes.")
    node_names, edges = _read_nodes(table, ends)
    if options.header is None and not _end_columns(table.names):
        _refuse_edge_as_header(table, ends, node_names)
    lengths = _read_lengths(table, [column for column in columns if column not in ends])
    return replace(simple_graph(len(node_names), edges, lengths), node_names=node_names)


def _end_columns(names: list[str]) -> list[int] | None:
    keys = [re.sub(r"[\W_]", "", name.casefold()) for name in names]
    return next(([keys.index(a), keys.index(b)] for a, b in _END_NAMES if a in keys and b in keys), None)


def _names_edges(row: Row, below: list[Row], shape: Shape) -> bool:
    if _end_columns(row.cells):
        return True
    # In a connected graph, some other edge meets the first one.
    ends = set(row.cells[:2])
    if not below or any(ends.intersection(other.cells[:2]) for other in below):
        return shape.has_words_for_numbers(row) and not any(map(is_number, row.cells))
    if not shape.numeric:
        raise unclear_header(row, "no other row mentions its nodes")
    return names_numeric_columns(row, below, shape)


def _refuse_edge_as_header(table: Table, ends: list[int], node_names: list[str]) -> None:
    if all(table.names[column] in node_names for column in ends):
        raise ValueError(
            f"The first row, {listed(map(quoted, table.names))}, may be column names or an edge with a bad "
            "length. Pass --header, or correct it."
        )


def _read_nodes(table: Table, ends: list[int]) -> tuple[list[str], np.ndarray]:
    """Numbered nodes in rising order, or named nodes in order of appearance, and the edges between them."""
    cells = [cell for pair in zip(table.text(ends[0]), table.text(ends[1]), strict=True) for cell in pair]
    index = {name: position for position, name in enumerate(dict.fromkeys(cells))}
    names = list(index)
    edges = np.array([index[cell] for cell in cells]).reshape(-1, 2)

    def place(name: str) -> str:
        row, end = divmod(cells.index(name), 2)
        return table.place(row, ends[end])

    if "" in index:
        raise ValueError(f"{place('')}: the cell is empty, but must name a node.")
    words = [name for name in names if not is_number(name)]
    if words and 2 * len(words) < len(names):
        odd = next(filter(is_missing, words), None)
        if odd is not None:
            raise ValueError(f"{place(odd)}: {quoted(odd)} is not a node's number.")
        warnings.warn(
            f"{place(words[0])}: {quoted(words[0])} is read as a node, among numbers.", stacklevel=2
        )
    if words or any(map(_CODE.fullmatch, names)):
        warn_of_near_duplicates(names, "nodes")
        return names, edges
    node_names, nodes = number_nodes(names, lambda position: place(names[position]))
    return node_names, nodes[edges]


def _read_lengths(table: Table, columns: list[int]) -> np.ndarray:
    columns = [column for column in columns if table.names[column] or any(table.sample[column])]
    keys = {table.names[column].casefold(): column for column in columns}
    named = [keys[name] for name in _LENGTH_NAMES if name in keys]
    numeric = [c for c in columns if holds_numbers(table.sample[c]) and not is_id(table.names[c])]
    candidates = named[:1] or numeric
    if len(candidates) > 1:
        raise ValueError(
            f"The lengths could be in any of the columns {listed(map(table.title, candidates))}. "
            "Name one 'length' or --ignore the others, or pass --kind points if the rows are not edges."
        )
    if unused := [column for column in columns if column not in candidates]:
        unit = "" if candidates else " Every edge has length 1."
        warnings.warn(f"Columns not used: {listed(map(table.title, unused))}.{unit}", stacklevel=2)
    if not candidates:
        return np.ones(len(table.rows))

    column = candidates[0]
    if table.names[column] and table.names[column].casefold() not in ("length", "distance", "dist"):
        warnings.warn(f"Column {table.title(column)} is read as lengths: larger is farther.", stacklevel=2)
    lengths = read_numbers(table, [column])[:, 0]
    if (lengths < 0).any():
        raise ValueError(f"{table.place(int(np.argmax(lengths < 0)), column)}: a length cannot be negative.")
    return lengths
