"""Edges as files list them, with any attributes, made into a graph with numbered nodes."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Context
from typing import Any

import numpy as np

from sdpca.io.cells import ignoring, listed, matching, quoted, tidy
from sdpca.io.contents import Column, Edges, ReadOptions
from sdpca.io.graphs.lengths import Field, checked_lengths, choose_lengths, sample_of
from sdpca.spelling import either

_EXACT = Context(prec=400, Emax=400, traps=[])
_SAME_DIGITS = 9


def number_nodes(spellings: Sequence[str], place: Callable[[int], str]) -> tuple[list[str], np.ndarray]:
    """The distinct whole numbers in rising order, and where each spelling (7, 7.0, 7e0) is among them."""
    numbers = []
    for position, spelling in enumerate(spellings):
        # Long ids would collide as floats.
        number = _EXACT.create_decimal(spelling.replace(",", "."))
        if not number.is_finite() or number != number.to_integral_value():
            raise ValueError(
                f"{place(position)}: {quoted(spelling)} is neither a node's name nor its number."
            )
        numbers.append(int(number))
    nodes = sorted(set(numbers))
    if nodes[0] not in (0, 1) or nodes[-1] - nodes[0] >= len(nodes):
        warnings.warn(
            f"The edges mention {len(nodes):,} of the numbers from {nodes[0]} to {nodes[-1]}. "
            "The output has a row for each of those, in rising order.",
            stacklevel=2,
        )
    index = {node: position for position, node in enumerate(nodes)}
    return [str(node) for node in nodes], np.array([index[number] for number in numbers])


def counted(listed: Edges, options: ReadOptions) -> Edges:
    """The edges that count, of all that a file lists. Loops constrain nothing, and go."""
    # With least lengths or weights, no edge implies another.
    if options.keep_repeats or options.edge_values:
        return _among(listed, np.flatnonzero(~_are_loops(listed.edges) & ~_are_mirror_images(listed)))
    return _shortest_of_each(listed)


def check_values(listed: Edges, place: Callable[[int], str]) -> None:
    """``place`` says where an edge is in the file."""
    for column, most, rule in (
        (listed.min_lengths, listed.lengths, "a least length must lie between 0 and the edge's length"),
        (
            listed.weights,
            np.inf,
            "a weight must be a number from 0 up, or inf for an edge that never gives way",
        ),
    ):
        if column is not None and not (is_valid := (column >= 0) & (column <= most)).all():
            raise ValueError(f"{place(int(np.argmin(is_valid)))}: {rule}.")


def _shortest_of_each(listed: Edges) -> Edges:
    is_loop = _are_loops(listed.edges)
    edges, lengths = np.sort(listed.edges[~is_loop], axis=1), listed.lengths[~is_loop]
    order = np.lexsort((lengths, edges[:, 1], edges[:, 0]))
    edges, lengths = edges[order], lengths[order]
    is_repeat = np.r_[False, (edges[1:] == edges[:-1]).all(axis=1)]
    if (is_repeat[1:] & ~np.isclose(lengths[1:], lengths[:-1], rtol=10.0**-_SAME_DIGITS, atol=0)).any():
        warnings.warn("Some edges are listed with different lengths. The shortest is used.", stacklevel=2)
    return replace(listed, edges=edges[~is_repeat], lengths=lengths[~is_repeat])


def _are_mirror_images(listed: Edges) -> np.ndarray:
    """The edges that only give an earlier one in the other direction. Each of those has one image at most."""
    columns = [each for each in (listed.lengths, listed.min_lengths, listed.weights) if each is not None]
    mantissas, exponents = np.frexp(np.column_stack(columns))
    rows = np.column_stack([np.sort(listed.edges, axis=1), mantissas.round(_SAME_DIGITS), exponents])
    kinds = np.unique(rows, axis=0, return_inverse=True)[1]
    directed = 2 * kinds + (listed.edges[:, 0] > listed.edges[:, 1])
    # The first forward edge of a kind pairs with the first backward one, the second with the second.
    order, turns = np.argsort(directed, kind="stable"), np.empty_like(kinds)
    turns[order] = np.arange(len(order)) - np.searchsorted(directed[order], directed[order])
    is_image = np.ones(len(kinds), dtype=bool)
    is_image[np.unique(kinds * len(kinds) + turns, return_index=True)[1]] = False
    return is_image


def _among(listed: Edges, kept: np.ndarray) -> Edges:
    least, weights = (None if each is None else each[kept] for each in (listed.min_lengths, listed.weights))
    return replace(
        listed, edges=listed.edges[kept], lengths=listed.lengths[kept], min_lengths=least, weights=weights
    )


def _are_loops(edges: np.ndarray) -> np.ndarray:
    if (is_loop := edges[:, 0] == edges[:, 1]).all():
        raise ValueError("The graph has no edge between two different nodes.")
    return is_loop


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
