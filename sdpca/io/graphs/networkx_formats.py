"""GraphML, GEXF and GML, through NetworkX, and the edge lists that it writes.

Its readers refuse many published files over things that do not matter to an unfolding, such as the directions
of edges, and drop nested nodes without a word. Each file is first put in a form that they read whole.
"""

import io
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sdpca.io.cells import LENGTH_NAMES, quoted
from sdpca.io.graphs.edges import Attributes, Network
from sdpca.io.tables.rows import SPACES, comment_text
from sdpca.io.tables.table import Sheet

_GRAPHML = "http://graphml.graphdrawing.org/xmlns"
_GEXF = "http://www.gexf.net/1.2draft"
# What is kept of a GEXF file. Its other parts say how and when to draw the graph.
_GEXF_PARTS = {
    "gexf": (),
    "graph": (),
    "attributes": ("class",),
    "attribute": ("id", "title"),
    "default": (),
    "nodes": (),
    "node": ("id", "label"),
    "edges": (),
    "edge": ("source", "target", "weight"),
    "attvalues": (),
    "attvalue": ("for", "value"),
}
_GML_GRAPH = re.compile(r'"[^"]*"|#.*|\bmultigraph\s+\d|(\bgraph\s*\[)')
# GML wants a point in every real number, but igraph and others write 1e-05.
_GML_EXPONENT = re.compile(r'"[^"]*"|(?<=\s)([+-]?\d+)([eE][+-]?\d+)\b')
# igraph writes these as R spells them, and NetworkX knows them only in capitals.
_GML_NOT_FINITE = re.compile(r'"[^"]*"|\b(NaN|Inf)\b')
_DATA = re.compile(r"\{('.*)?\}\s*$")
_WHOLE_LINE = re.compile(rf"([^\s,;]+[ \t,;]){{2}}{_DATA.pattern}")
_LENGTHS = [re.compile(rf"(?:^|, )'{name}': (?:np\.\w+\()?([^\s,()]+)") for name in LENGTH_NAMES]


def read_graphml(lines: list[str]) -> Network:
    import networkx

    with _faults_named("GraphML"):
        root = _parse_xml(lines)
        graph = _only_graph(root)
        if graph.find(".//hyperedge") is not None:
            raise ValueError("it has hyperedges. Replace each by edges between two nodes")
        nodes, edges = list(graph.iter("node")), list(graph.iter("edge"))
        _check_ends(nodes, edges)
        for node in nodes:
            node[:], node.attrib = node.findall("data"), {"id": node.attrib["id"]}
        for edge in edges:
            edge.attrib = {end: edge.attrib[end] for end in ("source", "target")}
        graph[:] = [*nodes, *edges]
        for key in root.iter("key"):
            key.attrib |= {"attr.name": key.get("attr.name", key.attrib["id"]), "attr.type": "string"}
        parsed = networkx.read_graphml(_in_namespace(root, _GRAPHML), force_multigraph=True)
    return _network_of(parsed, parsed.graph["edge_default"])


def read_gexf(lines: list[str]) -> Network:
    import networkx

    with _faults_named("GEXF"):
        root = _parse_xml(lines)
        graph = _only_graph(root)
        nodes, edges = list(graph.iter("node")), list(graph.iter("edge"))
        _check_ends(nodes, edges)
        for element in root.iter():
            if element.tag == "attvalue":
                element.attrib.setdefault("for", element.get("id", ""))  # as version 1.0 has it
            element[:] = [child for child in element if child.tag in _GEXF_PARTS]
            kept = _GEXF_PARTS.get(element.tag, ())
            element.attrib = {name: value for name, value in element.items() if name in kept}
            if element.tag == "attribute":
                element.set("type", "string")
        # Early versions of Gephi use attributes that they never declare. A later declaration wins.
        used = {value.attrib["for"] for value in graph.iter("attvalue")} - {"weight"}
        declared = graph.findall("attributes")
        graph.clear()
        for owner in ("node", "edge"):
            group = ElementTree.SubElement(graph, "attributes", {"class": owner})
            group.extend(ElementTree.Element("attribute", id=key, title=key, type="string") for key in used)
        graph.extend(declared)
        ElementTree.SubElement(graph, "nodes").extend(nodes)
        ElementTree.SubElement(graph, "edges").extend(edges)
        parsed = networkx.read_gexf(_in_namespace(root, _GEXF))
    # Gephi leaves out a weight of 1.
    return _network_of(parsed, {"weight": 1.0} | parsed.graph["edge_default"])


def read_gml(lines: list[str]) -> Network:
    import networkx

    def as_multigraph(match: re.Match[str]) -> str:
        return f"{match[1]} multigraph 1 " if match[1] else "" if match[0].startswith("m") else match[0]

    text = _GML_GRAPH.sub(as_multigraph, "".join(lines))
    text = _GML_EXPONENT.sub(lambda match: f"{match[1]}.{match[2]}" if match[1] else match[0], text)
    text = _GML_NOT_FINITE.sub(lambda match: match[0].upper() if match[1] else match[0], text)
    with _faults_named("GML"):
        parsed = networkx.parse_gml(text, label=None)
    return _network_of(parsed, {})


@contextmanager
def _faults_named(format_name: str) -> Iterator[None]:
    try:
        # NetworkX warns of ports and types, which go unused.
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:  # NetworkX raises nearly anything for a faulty file.
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise ValueError(
            f"The file cannot be read as {format_name}: {cause}. Correct it, or convert it to an edge list "
            "with the columns source, target and length."
        ) from error


def _parse_xml(lines: list[str]) -> ElementTree.Element:
    """Without the namespace of the root, which differs between versions and programs."""
    root = ElementTree.fromstring("".join(lines).lstrip())
    namespace = root.tag[: root.tag.find("}") + 1]
    for element in root.iter():
        element.tag = element.tag.removeprefix(namespace)
    return root


def _in_namespace(root: ElementTree.Element, namespace: str) -> io.BytesIO:
    root.attrib = {"xmlns": namespace}
    return io.BytesIO(ElementTree.tostring(root))


def _only_graph(root: ElementTree.Element) -> ElementTree.Element:
    graphs = root.findall("graph")
    if len(graphs) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs, where one is needed")
    return graphs[0]


def _check_ends(nodes: list[ElementTree.Element], edges: list[ElementTree.Element]) -> None:
    """NetworkX would invent a node for a misspelt end."""
    known = {node.attrib["id"] for node in nodes}
    for end in (edge.attrib[end] for edge in edges for end in ("source", "target")):
        if known and end not in known:
            raise ValueError(f"an edge ends at {quoted(end)}, which is not among the nodes")


def _network_of(graph: Any, edge_defaults: Mapping[str, Any]) -> Network:
    position = {node: number for number, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    ends = np.array([(position[u], position[v]) for u, v, _ in edges], dtype=np.int64).reshape(-1, 2)
    return Network(
        list(graph),
        ends,
        _by_name([data for _, _, data in edges], edge_defaults),
        _by_name([data for _, data in graph.nodes(data=True)], graph.graph.get("node_default", {})),
    )


def _by_name(items: list[dict[str, Any]], defaults: Mapping[str, Any]) -> Attributes:
    names = dict.fromkeys(name for item in items for name in item if isinstance(name, str))
    return {name: [item.get(name, defaults.get(name)) for item in items] for name in names}


def is_from_networkx(lines: list[str]) -> bool:
    first = next((line for line in lines if line.strip() and comment_text(line) is None), "")
    return _WHOLE_LINE.match(first) is not None


def edge_sheet(lines: list[str]) -> Sheet:
    """The sheet of any edge list, with each such dictionary cut down to its length."""
    plain, has_data, has_lengths, has_others = [], False, False, False
    for line in lines:
        if (start := line.find("{'")) < 0:
            start = line.rfind("{}")
        if start >= 0 and (data := _DATA.match(line, start)):
            found = (pattern.search(data[1] or "") for pattern in _LENGTHS)
            length = next((match[1] for match in found if match), "")
            line = f"{line[:start]}{length}\n"
            has_data, has_lengths, has_others = True, has_lengths or bool(length), has_others or bool(data[1])
        plain.append(line)
    sheet = Sheet.from_lines(plain)
    if has_data and sheet.delimiter == SPACES and any(row.reach > 2 + has_lengths for row in sheet.body):
        raise ValueError("Some nodes have spaces in their names. Write the edges with delimiter='\\t'.")
    if has_others and not has_lengths:
        warnings.warn("No edge has an attribute 'length' or 'weight', so each has length 1.", stacklevel=2)
    return sheet
