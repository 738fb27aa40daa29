"""Warnings of embeddings that show a few huge lengths, and little or nothing of the rest of the data."""

from collections.abc import Hashable, Sequence
from warnings import warn

import numpy as np

from sdpca.graph import Graph
from sdpca.graph.components import name_nodes
from sdpca.graph.feasibility import (
    MOST_OUTLIERS,
    embedded_lengths,
    negligible_length,
    rounding_length,
    typical_length,
)

# An outlier is this many times as far from the middle as the median node, and as neighbours are apart.
_FAR = 10.0
_NEARLY_ALL = 0.9
# One edge that is this many times the typical one, and as long as the embedding is wide, dwarfs the rest.
_DWARFING = 1e3
REMEDY = (
    "The likely cause is a fill value for missing data (such as -9999 or 1e20) or an outlier. "
    "Correct or remove those rows or edges, or embed the parts separately."
)


class OutlierWarning(UserWarning):
    """A few huge lengths hide the rest of the data."""


def warn_of_outliers(graph: Graph, places: np.ndarray) -> None:
    """``places`` are coordinates of the nodes. The warning points at the caller's caller."""
    typical = typical_length(graph)
    long = np.flatnonzero(graph.lengths > _FAR * typical)
    embedded = embedded_lengths(graph.edges[long], places)
    # Without a jump, far nodes are the end of a chain.
    if not np.any(embedded > _FAR * typical):
        return
    lost = _lost_by_merging(graph)
    finding = _far_nodes(places, typical, graph.node_names)
    if not finding and (lost or embedded.max() >= max(_DWARFING * typical, np.median(_radii(places)))):
        finding = (
            f"{describe_edge(graph, long[embedded.argmax()])}, against a typical {typical:.3g}, and dwarfs "
            "the rest of the data. "
        )
    if finding:
        warn(finding + lost + REMEDY, OutlierWarning, stacklevel=3)


def warn_of_far_rows(places: np.ndarray, typical: float, longest: float) -> None:
    """`warn_of_outliers` for a method that never holds the whole graph, from two of its lengths."""
    if longest > _FAR * typical and (finding := _far_nodes(places, typical, None)):
        warn(finding + REMEDY, OutlierWarning, stacklevel=3)


def describe_edge(graph: Graph, edge: int) -> str:
    ends = name_nodes(graph.edges[edge], graph.node_names)
    return f"The edge between {ends} has the length {graph.lengths[edge]:.3g}"


def _radii(places: np.ndarray) -> np.ndarray:
    """From the median, since outliers drag the mean away from every other node."""
    return np.linalg.norm(places - np.median(places, axis=0), axis=1)


def _far_nodes(places: np.ndarray, typical: float, names: Sequence[Hashable] | None) -> str:
    radii = _radii(places)
    far = np.flatnonzero(radii > _FAR * max(np.median(radii), typical))
    is_few = 0 < len(far) <= max(MOST_OUTLIERS * len(radii), 1)
    if not (is_few and np.sum(radii[far] ** 2) >= _NEARLY_ALL * np.sum(radii**2)):
        return ""
    furthest_first = far[np.argsort(-radii[far], kind="stable")]
    return (
        f"Nearly all the variance comes from {name_nodes(furthest_first, names)}, up to {radii.max():.3g} "
        f"away from the rest, where a typical edge is {typical:.3g} long. "
    )


def _lost_by_merging(graph: Graph) -> str:
    is_lost = (rounding_length(graph) < graph.lengths) & (graph.lengths <= negligible_length(graph))
    lost = graph.edges[is_lost & (graph.edges[:, 0] != graph.edges[:, 1])]
    if len(lost) == 0:
        return ""
    return (
        f"Double precision cannot hold both scales, so {len(np.unique(lost)):,} distinct nodes were merged "
        "with their neighbours, and the distances between them are lost. "
    )
