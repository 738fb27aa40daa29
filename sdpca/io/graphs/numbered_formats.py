"""DIMACS, METIS and Pajek: formats that state how many nodes there are, and number them from 1.

NetworkX reads only Pajek, and not as it is published: it needs a line for every node, takes lists of
neighbours for weights, and merges nodes that share a label.
"""

import re
from collections.abc import Iterator

import numpy as np

from sdpca.io.cells import quoted
from sdpca.io.graphs.edges import Network
from sdpca.io.limits import check_node_count

# For each kind of DIMACS problem, what the number after an edge's ends means.
_DIMACS_VALUES = {"sp": "length", "max": "capacity"} | dict.fromkeys(
    ("edge", "edges", "col", "tw", "ds"), "weight"
)
_DIMACS_PROBLEM = re.compile(rf"\s*p\s+({'|'.join(_DIMACS_VALUES)})\s+(\d+)\s+(\d+)\s*", re.IGNORECASE)
_METIS_HEADER = re.compile(r"\s*(\d+)\s+(\d+)(?:\s+([01]{1,3})(?:\s+(\d+))?)?\s*")
_PAJEK_WORDS = re.compile(r'"([^"]*)"|(\S+)')
_PAJEK_SECTIONS = ("*vertices", "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")


class _EdgeLines:
    """Collects edges, and names the line of any fault."""

    def __init__(self, n_nodes: int) -> None:
        self.n_nodes = n_nodes
        self.ends: list[int] = []
        self.values: list[str | None] = []

    def node(self, line: int, word: str) -> int:
        if not (word.isdecimal() and len(word) < 20 and 1 <= int(word) <= self.n_nodes):
            raise ValueError(f"Line {line}: {quoted(word)} is not a node from 1 to {self.n_nodes:,}.")
        return int(word) - 1

    def add(self, line: int, source: str, target: str, value: str | None = None) -> None:
        self.ends += self.node(line, source), self.node(line, target)
        self.values.append(value)

    def network(self, name: str, default: str | None = None, labels: dict[int, str] | None = None) -> Network:
        """``name`` is that of the edges' values."""
        if not self.values:
            raise ValueError("The file lists no edges.")
        check_node_count(self.n_nodes, len(self.values))
        values = [default if value is None else value for value in self.values]
        return Network(
            range(1, self.n_nodes + 1),
            np.array(self.ends).reshape(-1, 2),
            {name: values} if any(self.values) else {},
            {"label": [labels.get(node) for node in range(self.n_nodes)]} if labels else {},
        )


def _content(lines: list[str], comment: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, 1) if not line.lstrip().startswith(comment))


def _first_statement(lines: list[str], comment: str) -> str:
    return next((line for _, line in _content(lines, comment) if line.strip()), "")


def is_dimacs(lines: list[str]) -> bool:
    return _DIMACS_PROBLEM.fullmatch(_first_statement(lines, "c")) is not None


def read_dimacs(lines: list[str]) -> Network:
    problem = _DIMACS_PROBLEM.fullmatch(_first_statement(lines, "c"))
    if problem is None:
        raise ValueError(
            "A DIMACS graph starts with a line such as 'p sp NODES ARCS' or 'p edge NODES EDGES', after any "
            "comments. Add it, or convert the file to an edge list."
        )
    edges, n_stated = _EdgeLines(int(problem[2])), int(problem[3])
    for number, line in _content(lines, "c"):
        match line.lower().split():
            case [] | ["p" | "n", *_]:
                pass
            # The files of the PACE challenges have no letter before an edge.
            case ["a" | "e", source, target, *value] | [source, target, *value] if len(value) < 2:
                edges.add(number, source, target, *value)
            case _:
                raise ValueError(
                    f"Line {number}: {quoted(line.strip())} is not a DIMACS edge, 'a 1 2 LENGTH'."
                )
    # Some files count each edge once and list it in both directions, or the reverse.
    if n_stated not in (len(edges.values), 2 * len(edges.values), len(edges.values) / 2):
        raise _miscounted("edges", n_stated, len(edges.values))
    return edges.network(_DIMACS_VALUES[problem[1].lower()])


def read_metis(lines: list[str]) -> Network:
    header = _METIS_HEADER.fullmatch(_first_statement(lines, "%"))
    if header is None:
        raise ValueError(
            "A METIS graph starts with a line 'NODES EDGES', and perhaps a code for its weights. "
            "Add it, or convert the file to an edge list."
        )
    edges, n_stated = _EdgeLines(int(header[1])), int(header[2])
    has_sizes, has_node_weights, has_edge_weights = map(int, (header[3] or "").zfill(3))
    n_leading = has_sizes + has_node_weights * int(header[4] or 1)

    rows = [(number, line.split()) for number, line in _content(lines, "%")]
    filled = [place for place, (_, words) in enumerate(rows) if words]
    # An empty line is a node without neighbours, unless there are enough nodes without it.
    is_spaced = len(filled) - 1 == edges.n_nodes
    rows = [rows[place] for place in filled[1:]] if is_spaced else rows[filled[0] + 1 : filled[-1] + 1]
    if len(rows) > edges.n_nodes:
        raise _miscounted("nodes", edges.n_nodes, len(rows))
    for node, (number, words) in enumerate(rows, 1):
        links = words[n_leading:]
        if has_edge_weights and len(links) % 2:
            raise ValueError(
                f"Line {number} must give a weight after each neighbour, as the first line says."
            )
        for place in range(0, len(links), 1 + has_edge_weights):
            edges.add(number, str(node), *links[place : place + 1 + has_edge_weights])
    if len(edges.values) != 2 * n_stated:
        raise _miscounted("ends of edges", 2 * n_stated, len(edges.values))
    return edges.network("weight")


def _miscounted(things: str, n_stated: int, n_listed: int) -> ValueError:
    return ValueError(
        f"The header calls for {n_stated:,} {things}, but the file lists {n_listed:,}. It may be cut short "
        "or in another format. Correct the header, or convert the file to an edge list."
    )


def is_pajek(lines: list[str]) -> bool:
    return _first_statement(lines, "%").lstrip().lower().startswith(("*vertices ", "*network "))


def read_pajek(lines: list[str]) -> Network:
    edges, labels, section, entries = _EdgeLines(0), {}, "", 0
    # The rows and columns of a matrix. In a network of two modes, they are different nodes.
    n_rows = first_column = 0
    for number, line in _content(lines, "%"):
        words = [bare or text for text, bare in _PAJEK_WORDS.findall(line)]
        if not words:
            continue
        if words[0].startswith("*"):
            _check_matrix(section, entries, n_rows * (edges.n_nodes - first_column))
            section, entries = words[0].lower().partition(":")[0], 0
            if (
                section == "*vertices"
                and not edges.n_nodes
                and words[1:]
                and all(map(str.isdecimal, words[1:]))
            ):
                edges.n_nodes, first_column = int(words[1]), int(words[2]) if words[2:] else 0
                n_rows = first_column or edges.n_nodes
            elif section not in (_PAJEK_SECTIONS[1:] if edges.n_nodes else ["*network"]):
                raise _not_pajek(number, line)
        elif section == "*vertices":
            labels[edges.node(number, words[0])] = words[1] if words[1:] else words[0]
        elif section in ("*edges", "*arcs") and len(words) > 1:
            # Options of the drawing, such as 'c Blue', may follow the weight or stand in its place.
            weight = words[2] if words[2:] and not (words[3:] and words[2][:1].isalpha()) else None
            edges.add(number, words[0], words[1], weight)
        elif section in ("*edgeslist", "*arcslist"):
            for target in words[1:]:
                edges.add(number, words[0], target)
        elif section == "*matrix":
            for entry, weight in enumerate(words, entries):
                if weight.strip("0."):
                    row, column = divmod(entry, max(edges.n_nodes - first_column, 1))
                    edges.add(number, str(row + 1), str(first_column + column + 1), weight)
            entries += len(words)
        else:
            raise _not_pajek(number, line)
    _check_matrix(section, entries, n_rows * (edges.n_nodes - first_column))
    return edges.network("weight", "1", labels)


def _check_matrix(section: str, n_entries: int, n_stated: int) -> None:
    if section == "*matrix" and n_entries != n_stated:
        raise _miscounted("entries of the matrix", n_stated, n_entries)


def _not_pajek(number: int, line: str) -> ValueError:
    return ValueError(
        f"Line {number}: {quoted(line.strip())} does not belong in a Pajek network, which has '*Vertices N' "
        "and then *Edges, *Arcs, their lists or a *Matrix. Remove it, or convert the file to an edge list."
    )
