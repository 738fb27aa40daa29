"""A graph as the formats for networks state it, with attributes on its nodes and edges, made into `Edges`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sdpca.io.cells import listed, quoted, tidy
from sdpca.io.contents import Column, Edges, ReadOptions
from sdpca.io.graphs.edges import check_values, counted
from sdpca.io.graphs.lengths import Field, checked_lengths, choose_lengths, sample_of
from sdpca.io.names import ignoring, matching
from sdpca.spelling import either

# For each attribute, a value for each node or edge: None where it has none.
Attributes = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, eq=False)
class Network:
    node_ids: Sequence[Any]
    edges: np.ndarray  # (n_edges, 2) positions in `node_ids`
    edge_attributes: Attributes
    node_attributes: Attributes = field(default_factory=dict)


def edges_of_network(network: Network, options: ReadOptions) -> Edges:
    if options.kind == "points" or options.transpose:
        advice = either("Leave out --kind and --transpose", "Use read_graph, without `transpose`")
        raise ValueError(f"The file holds a graph, not points. {advice}.")
    names = _node_names(network)
    attributes = network.edge_attributes
    wanted = None if options.lengths is None else _find(attributes, options.lengths, "edges")
    ignored = {_find(attributes, name, "edges") for item in options.ignore for name in item.split(",")}
    fields = {name: Field(name, quoted(name), sample_of(values)) for name, values in attributes.items()}
    valued = {value: _find(attributes, name, "edges") for value, name in options.edge_values.items()}
    kept = [fields[name] for name in fields if name not in {*ignored, *valued.values()}]
    chosen = choose_lengths(kept, "attribute") if wanted is None else fields[wanted]

    def place(edge: int) -> str:
        return f"The edge between {' and '.join(quoted(names[end]) for end in network.edges[edge])}"

    lengths, origin = np.ones(len(network.edges)), None
    if chosen is not None:
        lengths, origin = _lengths(attributes[chosen.name], chosen, place), f"attribute {chosen.title}"
    values: dict[str, Any] = {
        value: np.array(list(map(_number, attributes[name]))) for value, name in valued.items()
    }
    graph = Edges(len(names), network.edges, lengths, names, lengths_from=origin, **values)
    check_values(graph, place)
    graph = counted(graph, options)
    if options.label is None:
        return graph
    name = _find(network.node_attributes, options.label, "nodes")
    label = Column(name, [_text(value) for value in network.node_attributes[name]])
    return replace(graph, label=label)


def _text(value: Any) -> str:
    return "" if value is None else tidy(str(value))


def _find(attributes: Attributes, wanted: str, owners: str) -> str:
    names = list(attributes)
    if not (found := matching(names, wanted)):
        known = listed(map(quoted, names)) or "none"
        raise ValueError(f"The {owners} have no attribute {quoted(wanted)}. They have {known}.")
    return names[found[0]]


def _node_names(network: Network) -> list[str]:
    """Their labels if those tell the nodes apart, since ids are often mere numbers."""
    for key in ("label", "name"):
        names = [_text(value) for value in network.node_attributes.get(key, ())]
        if names and all(names) and len(set(names)) == len(names):
            return names
    return [str(node) for node in network.node_ids]


def _lengths(values: Sequence[Any], chosen: Field, place: Callable[[int], str]) -> np.ndarray:
    lengths = np.array([_number(value) for value in values])
    if not np.isfinite(lengths).all():
        edge = int(np.argmin(np.isfinite(lengths)))
        fault = "no value" if values[edge] is None else f"{quoted(str(values[edge]))}, not a finite number,"
        raise ValueError(
            f"{place(edge)} has {fault} for {chosen.title}. Correct it, or {ignoring(chosen.title)} for "
            "lengths of 1."
        )
    return checked_lengths(lengths, chosen, place)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan
