"""The convex start: anchors, and a soft unfolding of the ranges brought down to their frame."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orthogonal_procrustes
from scipy.sparse.csgraph import dijkstra

from sdpca.graph import Graph
from sdpca.graph.edges import label_components, length_matrix
from sdpca.graph.feasibility import embedded_lengths
from sdpca.io.ranges import read_anchor_table
from sdpca.unfolding.refining.distances import least_and_weights, refine_distances
from sdpca.validation import unmasked

# The share of their distance by which two anchors may approach. Less would only slow the solver.
_ANCHOR_BAND = 0.01
# As a share of the median range. Shorter limits add little, and tiny ones that are wrong slow the solver.
_SHORTEST = 0.25
# Times the median range.
_HUGE = 10.0
# A range that the unfolding misses by this share of the median range, or of its own span, counts half.
_DOUBTED_FROM = 0.5


class Anchors(NamedTuple):
    nodes: np.ndarray  # ascending
    places: np.ndarray


def read_anchors(
    anchors: Mapping[Hashable, ArrayLike] | str | PathLike[str], graph: Graph, n_axes: int
) -> Anchors:
    if isinstance(anchors, str | PathLike):
        by_text = {str(name): name for name in graph.node_names or range(graph.n_nodes)}
        table = read_anchor_table(Path(anchors), list(by_text))
        anchors = {by_text[name]: place for name, place in table.places.items()}
    if not hasattr(anchors, "items"):
        raise TypeError(f"anchors must map nodes to places, as {{0: (1.5, 2.0)}} does, not {type(anchors)}.")
    numbers = {name: number for number, name in enumerate(graph.node_names or ())}
    # Among names that are numbers themselves, a position would be mistaken for a name.
    takes_positions = not any(str(name).isdecimal() for name in numbers)
    places: dict[int, np.ndarray] = {}
    for key, place in anchors.items():
        node = numbers.get(key, numbers.get(str(key)))
        if node is None and takes_positions and isinstance(key, Integral) and 0 <= int(key) < graph.n_nodes:
            node = int(key)
        if node is None:
            ways = ["one of its node_names"] * bool(numbers)
            ways += [f"a number from 0 to {graph.n_nodes - 1}"] * takes_positions
            raise ValueError(f"The anchor {key!r} is not a node of the graph. Give {' or '.join(ways)}.")
        if node in places:
            raise ValueError(f"The anchor {key!r} is given twice, by name and by number. Keep one.")
        places[node] = _checked_place(key, place, n_axes)
    nodes = sorted(places)
    return Anchors(
        np.array(nodes, dtype=np.int64), np.reshape([places[node] for node in nodes], (-1, n_axes))
    )


def _checked_place(key: Hashable, place: ArrayLike, n_axes: int) -> np.ndarray:
    place = unmasked(place, f"The place of the anchor {key!r}")
    try:
        coordinates = np.asarray(place, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"The anchor {key!r} is at {place!r}. Give its place as {n_axes} numbers.") from None
    if coordinates.shape != (n_axes,):
        raise ValueError(
            f"The anchor {key!r} has a place of shape {coordinates.shape}, but n_components is {n_axes}. "
            "Give one coordinate for each axis, or change n_components."
        )
    if not np.isfinite(coordinates).all():
        raise ValueError(f"The anchor {key!r} has NaN or inf in its place. Correct it or leave it out.")
    return coordinates


def bracing(places: np.ndarray) -> np.ndarray:
    """Pairs of anchors whose distances fix all the others: each with a few that span the widest simplex."""
    if len(places) < 2:
        return np.empty((0, 2), dtype=np.int64)
    corners = [int(np.argmax(np.linalg.norm(places - places.mean(axis=0), axis=1)))]
    arms = places - places[corners[0]]
    for _ in range(places.shape[1]):
        heights = np.linalg.norm(arms, axis=1)
        corners.append(int(np.argmax(heights)))
        direction = arms[corners[-1]] / (heights.max() or 1.0)
        arms = arms - np.outer(arms @ direction, direction)
    pairs = np.array(
        [sorted((corner, other)) for corner in corners for other in range(len(places)) if other != corner]
    )
    return np.unique(pairs, axis=0)


def graph_to_unfold(graph: Graph, anchors: Anchors, unit: float) -> Graph:
    """The ranges as soft upper limits, then hard edges that brace the anchors and keep islands in reach.

    Lower limits on the ranges would buckle the optimum into many dimensions, at many times the cost.
    """
    lengths = np.maximum(_upper_limits(graph, unit), _SHORTEST * unit)
    # Under `unfold`'s penalties these make a short range, which may be wrong, pull no harder than a long one.
    weights = (1.0 if graph.weights is None else graph.weights) * (lengths / unit) ** 2
    braces = bracing(anchors.places)
    spans = embedded_lengths(braces, anchors.places)
    parts = label_components(graph.n_nodes, np.r_[graph.edges[weights > 0], anchors.nodes[braces]])[1]
    hub = anchors.nodes[0] if len(anchors.nodes) else np.argmax(np.bincount(parts)[parts])
    islands = np.delete(np.unique(parts, return_index=True)[1], parts[hub])
    return Graph(
        graph.n_nodes,
        np.r_[graph.edges, anchors.nodes[braces], np.c_[np.full(len(islands), hub), islands]],
        np.r_[lengths, spans, np.full(len(islands), unit)],
        graph.node_names,
        min_lengths=np.r_[np.zeros(len(lengths)), (1 - _ANCHOR_BAND) * spans, np.zeros(len(islands))],
        weights=np.r_[weights, np.full(len(spans) + len(islands), np.inf)],
    )


def _upper_limits(graph: Graph, unit: float) -> np.ndarray:
    """The ranges, except that a huge one, such as a fill value, is cut to what a way round it allows."""
    is_huge = graph.lengths > _HUGE * unit
    if not is_huge.any():
        return graph.lengths
    edges = graph.edges[~is_huge]
    parts = label_components(graph.n_nodes, edges)[1]
    matrix = length_matrix(graph.n_nodes, edges, np.maximum(graph.lengths[~is_huge], unit))
    depths = dijkstra(matrix, directed=False, indices=np.unique(parts, return_index=True)[1], min_only=True)
    has_way_round = is_huge & np.equal(*parts[graph.edges.T])
    return np.minimum(graph.lengths, np.where(has_way_round, depths[graph.edges].sum(axis=1), np.inf))


def first_places(
    graph: Graph, unfolded: Graph, coordinates: np.ndarray, anchors: Anchors, unit: float
) -> np.ndarray:
    """From the ``coordinates`` of ``unfolded``, which `graph_to_unfold` made of ``graph``."""
    n_ranges = len(graph.edges)
    least, weights = least_and_weights(graph)
    spans = embedded_lengths(graph.edges, coordinates)
    misses = (np.clip(spans, least, graph.lengths) - spans) / (_DOUBTED_FROM * np.maximum(spans, unit))
    least = np.r_[least, least_and_weights(unfolded)[0][n_ranges:]]
    weights = np.r_[weights / (1 + misses**2), np.ones(len(least) - n_ranges)]
    most = np.maximum(unfolded.lengths, np.r_[graph.lengths, least[n_ranges:]])
    measured = Graph(graph.n_nodes, unfolded.edges, most, None, least, weights)
    places = refine_distances(measured, coordinates, anchors.places.shape[1])
    if len(anchors.nodes):
        places -= places[anchors.nodes].mean(axis=0)
        centre = anchors.places.mean(axis=0)
        places = places @ orthogonal_procrustes(places[anchors.nodes], anchors.places - centre)[0] + centre
        places[anchors.nodes] = anchors.places
    return places
