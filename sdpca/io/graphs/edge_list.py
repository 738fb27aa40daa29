"""A graph from a table with one edge a row, or with an adjacency matrix."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sdpca.io.arrays.matrices import graph_of_adjacency
from sdpca.io.cells import (
    LENGTH_NAMES,
    find_column,
    find_columns,
    is_index,
    is_missing,
    is_number,
    is_whole,
    is_word,
    listed,
    quoted,
    warn_of_near_duplicates,
)
from sdpca.io.contents import Edges, ReadOptions
from sdpca.io.graphs.ambiguity import (
    PANDAS_NAMES,
    refuse_edge_as_header,
    refuse_edge_as_title,
    refuse_title_as_header,
    warn_if_first_row_is_no_edge,
    warn_if_nodes_are_an_index,
)
from sdpca.io.graphs.edges import check_values, counted, number_nodes
from sdpca.io.graphs.lengths import Field, checked_lengths, choose_lengths
from sdpca.io.tables.header import (
    Shape,
    has_unnamed_index,
    is_sentence,
    names_numeric_columns,
    unclear_header,
)
from sdpca.io.tables.rows import Row, split_rows
from sdpca.io.tables.table import ONE_THOUSANDS_GROUP, Columns, Sheet, Table
from sdpca.spelling import either, option

_END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("node1", "node2"),
    ("fromnodeid", "tonodeid"),
    ("srcnid", "dstnid"),
    ("sourceid", "targetid"),
    ("fromid", "toid"),
    ("fromnode", "tonode"),
    ("sourcenode", "targetnode"),
    ("endnodes1", "endnodes2"),
    ("id1", "id2"),
]
_EDGE_ID = re.compile(r"edge[\W_]?id", re.IGNORECASE)
# A leading zero makes a code, such as a postcode, and not a number.
_CODE = re.compile(r"0\d+")
# As the KONECT collection marks them.
_TWO_MODES = re.compile(r"bip \w+\s*$")
_WEIGHTED = re.compile(r"a?sym (positive|(multi)?(pos)?weighted|(multi)?signed)\s*$")
_TITLE_ROWS = 20
_FEW_NODES = 10


def has_edge_header(sheet: Sheet, options: ReadOptions) -> bool:
    comments = [text for text in sheet.comments[-1:] if '"' not in text]
    rows = [*split_rows(comments, sheet.delimiter), *sheet.rows[:_TITLE_ROWS]]
    return any(names_ends(row.cells, options) for row in rows)


def names_ends(names: list[str], options: ReadOptions) -> bool:
    """Points may have a 'source' and a 'target' too. Setting either aside says that they are no nodes."""
    aside = {name.strip().casefold() for item in options.ignore for name in item.split(",")}
    aside.add((options.label or "").casefold())
    return _end_columns([name for name in names if name.casefold() not in aside]) is not None


def read_adjacency_table(sheet: Sheet, options: ReadOptions) -> Edges | None:
    """None unless the table has the nodes' names on both sides, or else is square and symmetric."""
    width = sheet.shape.width
    if not 3 < width <= len(sheet.rows) <= width + _TITLE_ROWS or has_edge_header(sheet, options):
        return None
    if options.ignore or options.lengths or options.edge_values:
        return None
    # An edge list has its own rules for what stands above it, and its own warnings.
    with warnings.catch_warnings(record=True, action="always") as doubts:
        try:
            table = sheet.table(_names_nodes, options.header)
        except ValueError:
            return None
    firsts, heads = table.text(0), table.names[1:]
    key = str if set(firsts) == set(heads) else str.casefold
    columns = {key(name): column for column, name in enumerate(heads, 1)}
    if sorted(map(key, firsts)) == sorted(columns) and len(columns) == len(heads):
        names, matrix = firsts, _entries(table, [columns[key(name)] for name in firsts])
    elif len(table) == len(table.names):
        names = table.names
        try:
            matrix = _entries(table, list(range(len(names))))
        except ValueError:
            return None
        if not np.allclose(matrix, matrix.T):
            return None
    else:
        return None
    for doubt in doubts:
        warnings.warn(doubt.message, stacklevel=2)
    is_named = all(names) and len(set(names)) == len(names)
    return replace(graph_of_adjacency("The matrix", matrix, options), node_names=names if is_named else None)


def _names_nodes(row: Row, below: list[Row], shape: Shape) -> bool:
    """A square matrix has one row too many if the first holds names, whatever they look like."""
    has_words = shape.has_words_for_numbers(row) or shape.has_names_for_booleans(row)
    return has_words or not row.cell(0) or len(below) == shape.width


def _entries(table: Table, columns: list[int]) -> np.ndarray:
    return table.numbers(columns, [column for column in columns if table.content(column) == "true/false"])


def read_edge_list(sheet: Sheet, options: ReadOptions) -> Edges:
    if sheet.comments and _TWO_MODES.match(sheet.comments[0]):
        raise ValueError(
            "The first line marks a bipartite network, in which the same number is a different node in each "
            "column. Give the two kinds of nodes different names, such as u1 and v1, and remove that line."
        )
    table = _from_header_on(sheet).table(_names_edges, options.header)
    above = next((row for row in reversed(sheet.rows[:_TITLE_ROWS]) if row.line < table.rows[0].line), None)
    if above and not _end_columns(table.names):
        refuse_title_as_header(above, table)

    def check_top(ends: list[int], node_names: list[str], edges: np.ndarray) -> None:
        if options.header is None and not _end_columns(table.names):
            refuse_edge_as_header(table, ends, node_names)
            if above:
                refuse_edge_as_title(above, table, node_names)
            warn_if_first_row_is_no_edge(table, edges)
        warn_if_nodes_are_an_index(table, ends)

    is_weighted = bool(sheet.comments and _WEIGHTED.match(sheet.comments[0]))
    return edges_of_columns(table, options, is_weighted, check_top)


def edges_of_columns(
    table: Columns,
    options: ReadOptions,
    is_weighted: bool = False,
    check_top: Callable[[list[int], list[str], np.ndarray], None] | None = None,
) -> Edges:
    """`check_top` gets the columns of nodes, the nodes and the edges, where the header is in doubt."""
    if options.label is not None:
        raise ValueError(
            f"An edge list has no column with a label for each node. Leave out {option('label')}."
        )
    names = table.names
    valued = {value: find_column(names, name) for value, name in options.edge_values.items()}
    ignored = find_columns(names, options.ignore) | set(valued.values())
    columns = [
        column
        for column, name in enumerate(names)
        if column not in ignored and not is_index(names, column) and not _EDGE_ID.fullmatch(name)
    ]
    ends = _end_columns(names) or _first_two(table, columns)
    node_names, edges = _read_nodes(table, ends)
    if check_top:
        check_top(ends, node_names, edges)
    others = [column for column in columns if column not in ends]
    lengths, origin = _read_lengths(table, ends, others, options.lengths, is_weighted)
    values: dict[str, Any] = {value: _read_values(table, ends, column) for value, column in valued.items()}
    graph = Edges(len(node_names), edges, lengths, node_names, lengths_from=origin, **values)
    check_values(graph, table.line)
    return counted(graph, options)


def _from_header_on(sheet: Sheet) -> Sheet:
    """What stands above 'source, target' is a title, whatever it looks like, unless those are nodes."""
    for index, row in enumerate(sheet.rows[1:_TITLE_ROWS], 1):
        if ends := _end_columns(row.cells):
            names = {row.cell(column) for column in ends}
            is_last = index + 1 == len(sheet.rows)
            if not is_last and all(names.isdisjoint(other.cells) for other in sheet.rows if other is not row):
                titles = [" ".join(title.cells) for title in sheet.rows[:index]]
                return replace(sheet, comments=[*sheet.comments, *titles], rows=sheet.rows[index:])
    return sheet


def _first_two(table: Columns, columns: list[int]) -> list[int]:
    """The columns of nodes, where no header names them."""
    columns = [column for column in columns if table.names[column].casefold() not in LENGTH_NAMES]
    if len(columns) < 2:
        raise ValueError("An edge list needs two columns of nodes.")
    if len(columns) > 2:
        first, second, third = (set(table.sample[column]) - {""} for column in columns[:3])
        # Whole numbers in the third column are more often lengths than nodes.
        is_spare = all(map(is_word, third)) or any(name.casefold() in LENGTH_NAMES for name in table.names)
        is_doubtful = table.names[columns[0]].casefold() == "id" or (is_spare and first.isdisjoint(second))
        # Logs of contacts give the time first, and then the two nodes.
        is_doubtful |= len(second & third) > max(_FEW_NODES, len(second | third) / 2, 4 * len(first & second))
        if is_doubtful and 2 * len(third & (first | second)) >= len(third) > 0:
            raise ValueError(
                f"The nodes could be in any two of the columns {listed(map(table.title, columns[:3]))}. "
                f"Name them 'source' and 'target', or {option('ignore')} the other."
            )
    return columns[:2]


def _end_columns(names: list[str]) -> list[int] | None:
    keys = [re.sub(r"[\W_]", "", name.casefold()) for name in names]
    return next(([keys.index(a), keys.index(b)] for a, b in _END_NAMES if a in keys and b in keys), None)


def _names_edges(row: Row, below: list[Row], shape: Shape) -> bool:
    if _end_columns(row.cells):
        return True
    if has_unnamed_index(row, below, shape):
        return True
    # What pandas writes for a frame without names. Among numbered nodes it may as well be an edge.
    if row.cells in PANDAS_NAMES and below and all(is_word(other.cell(0)) for other in below):
        return True
    # In a connected graph, some other edge meets the first one.
    ends = set(row.cells[:2])
    if not below or any(ends.intersection(other.cells[:2]) for other in below):
        return shape.has_words_for_numbers(row) and not any(map(is_number, row.cells))
    if not shape.numeric:
        raise unclear_header(row, "no other row mentions its nodes")
    return is_sentence(row.cells) or names_numeric_columns(row, below, shape)


def _read_nodes(table: Columns, ends: list[int]) -> tuple[list[str], np.ndarray]:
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
    if words == names[:2] != names and np.count_nonzero(edges < 2) == 2:
        raise ValueError(
            f"{table.line(0)} has text above columns of numbered nodes. "
            "If it names the columns, start any title above it with '# '."
        )
    marked = [name for name in words if name.startswith(("#", "%"))]
    if marked and 2 * len(marked) < len(names):
        doubt = f"{place(marked[0])}: {quoted(marked[0])} may be a node, or start a comment"
        if 2 * len(words) < len(names):
            raise ValueError(f"{doubt}. Put a space after the {marked[0][0]} of a comment.")
        warnings.warn(f"{doubt}. It is read as a node.", stacklevel=2)
    if words and 2 * len(words) < len(names):
        odd = next(filter(is_missing, words), None)
        if odd is not None:
            raise ValueError(f"{place(odd)}: {quoted(odd)} is not a node's number.")
        warnings.warn(
            f"{place(words[0])}: {quoted(words[0])} is read as a node, among numbers.", stacklevel=2
        )
    elif odd := next(filter(is_missing, words), None):
        warnings.warn(
            f"{place(odd)}: {quoted(odd)} may mark a missing value, but is read as a node.", stacklevel=2
        )
    if words or any(map(_CODE.fullmatch, names)):
        warn_of_near_duplicates(names, "nodes")
        return names, edges
    if any(map(is_whole, names)) and (odd := next(filter(ONE_THOUSANDS_GROUP.fullmatch, names), None)):
        raise ValueError(f"{place(odd)}: write the node {quoted(odd)} with no separator or decimals.")
    node_names, nodes = number_nodes(names, lambda position: place(names[position]))
    return node_names, nodes[edges]


def _read_values(table: Columns, ends: list[int], column: int) -> np.ndarray:
    """Least lengths or weights. A weight may be infinite."""
    if column in ends:
        raise ValueError(f"Column {table.title(column)} holds nodes. Name another for the edges' values.")
    is_finite = np.array([cell.casefold() not in ("inf", "infinity") for cell in table.text(column)])
    values = np.full(len(table), np.inf)
    if is_finite.any():
        values[is_finite] = table.where(is_finite).numbers([column])[:, 0]
    return values


def _read_lengths(
    table: Columns, ends: list[int], columns: list[int], wanted: str | None, is_weighted: bool
) -> tuple[np.ndarray, str | None]:
    """The lengths, and where they are from. A file may say that its third column holds weights."""
    named = None if wanted is None else find_column(table.names, wanted)
    if named in ends:
        raise ValueError(f"Column {table.title(named)} holds nodes. Give {option('lengths')} another.")
    columns = [column for column in columns if table.names[column] or any(table.sample[column])]
    names = [name or "weight" * (is_weighted and c == 2) for c, name in enumerate(table.names)]
    fields = [Field(name, table.title(c), table.sample[c]) for c, name in enumerate(names)]
    # `read_graph` has its own word on files that may hold points.
    as_points = either(f" If the rows are points, --ignore {table.title(ends[0])}.", "")
    advice = as_points if _end_columns(table.names) else ""
    chosen = (
        choose_lengths([fields[c] for c in columns], "column", advice) if named is None else fields[named]
    )
    if chosen is None:
        return np.ones(len(table)), None
    column = next(c for c, field in enumerate(fields) if field is chosen)
    values = table.numbers([column])[:, 0]
    return checked_lengths(values, chosen, lambda row: table.place(row, column)), f"column {chosen.title}"
