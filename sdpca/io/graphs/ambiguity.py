"""Signs that a title, a header or the first edge of a list has been taken for one of the others."""

import warnings

import numpy as np

from sdpca.io.cells import ignoring, is_number, is_whole, is_word, listed, quoted
from sdpca.io.tables.header import could_be_title, counts_rows, is_sentence, unclear_title
from sdpca.io.tables.rows import SPACES, Row
from sdpca.io.tables.table import Table
from sdpca.spelling import option

PANDAS_NAMES = (["0", "1"], ["0", "1", "2"])


def refuse_title_as_header(above: Row, table: Table) -> None:
    """Names for all columns but the first would make an index of the first nodes, and nodes of lengths."""
    has_spare_index = len(table.names) > 3 and counts_rows(table.rows) and not is_sentence(above.cells)
    if table.names == ["", *above.cells] and could_be_title(above) and not has_spare_index:
        raise unclear_title(above.line)


def refuse_edge_as_header(table: Table, ends: list[int], node_names: list[str]) -> None:
    if table.names[1:] not in PANDAS_NAMES and all(table.names[column] in node_names for column in ends):
        raise ValueError(
            f"The first row, {listed(map(quoted, table.names))}, may be column names or an edge with a bad "
            f"length. Pass {option('header', True)}, or correct it."
        )


def refuse_edge_as_title(above: Row, table: Table, node_names: list[str]) -> None:
    """A first edge that lacks its length, or has a space in a name, does not fit the table either."""
    cells = above.cells[: above.reach]
    if len(cells) == 2 < len(table.names):
        # One cell short, a row passes for the names of all columns but the first.
        nodes = {*node_names, *table.text(0)}
        is_edge = any(is_word(cell) and cell in nodes for cell in cells)
    else:
        is_edge = len(cells) > len(table.names) > 2 and is_number(cells[-1]) and cells[-2] in node_names
    if is_edge:
        raise ValueError(
            f"Line {above.line} mentions a node, but has {len(cells)} cells where the edges have "
            f"{len(table.names)}. Correct it, or start it with '# ' if it is a title."
        )


def warn_if_first_row_is_no_edge(table: Table, edges: np.ndarray) -> None:
    if any(table.names) or len(edges) < 3:
        return
    first = table.rows[0].cells
    is_repeated = (np.sort(edges[1:], axis=1) == np.sort(edges[0])).all(axis=1).any()
    # Nodes that are numbered from 1 would gain a node 0.
    has_lone_zero = table.delimiter != SPACES and not np.any(edges[1:] == edges[0, 0])
    has_odd_length = first == PANDAS_NAMES[1] and (is_repeated or not any(map(is_whole, table.sample[2][1:])))
    if has_odd_length or (first in PANDAS_NAMES and has_lone_zero):
        doubt = "may be pandas' column names"
    elif first[1:] == [str(len(edges) - 1)] and first[0] == str(len(np.unique(edges[1:]))):
        doubt = "may count the nodes and the edges"
    else:
        return
    warnings.warn(
        f"Line {table.rows[0].line} {doubt}, but is read as an edge. "
        f"If it is none, pass {option('header', True)}.",
        stacklevel=2,
    )


def warn_if_nodes_are_an_index(table: Table, ends: list[int]) -> None:
    """A tree's nodes may count the rows too, each beside its parent."""
    is_bare = ends == [0, 1] and len(table.names) > 2 and not any(table.names)
    if is_bare and len(table.rows) > 4 and counts_rows(table.rows) and all(map(is_whole, table.sample[2])):
        warnings.warn(
            f"Column 1 counts the rows, but is read as nodes. If it is an index, {ignoring('1')}.",
            stacklevel=2,
        )
