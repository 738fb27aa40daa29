"""Whether the rest of a model belongs to its proof. True bounds on another graph would say nothing of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sdpca.graph import Graph
from sdpca.graph.edges import label_components, members_of
from sdpca.graph.feasibility import ROUNDING, embedded_lengths
from sdpca.neighbors.index import make_searcher
from sdpca.neighbors.metrics import fit_metric
from sdpca.neighbors.validation import as_features
from sdpca.saving.proofs import Proof
from sdpca.unfolding.arranging import turn_towards
from sdpca.unfolding.axes import leading_axes
from sdpca.unfolding.estimator import MVU
from sdpca.unfolding.landmarks.estimator import LandmarkMVU
from sdpca.unfolding.streaming import tied_axes
from sdpca_solvers import Solution

# Whitening and tangent planes are fitted anew, and magnify rounding.
_LENGTH_ROUNDING = 1e-6
# The proof of an approximation rescales its coordinates, and drops axes that hold less than the tolerance.
_LEAST_SHARE_CHANGED = 1e-3
_MOVING_ROUNDING = 1e-12


def inconsistencies(model: Any, proof: Proof) -> Iterator[str]:
    graph, solution = proof.graph, proof.solution
    coordinates = solution.coordinates
    yield from _foreign_lengths(model, graph)
    variances = np.sum(coordinates**2, axis=0)
    if isinstance(model, MVU):
        slack, sq_slack = ROUNDING * variances.sum(), ROUNDING**2 * variances.sum()
        is_covered = _covers(np.unique(solution.merged, return_index=True)[1], coordinates)
    else:
        slack = sq_slack = max(proof.tol, _LEAST_SHARE_CHANGED) * variances.sum()
        is_covered = _covers(model._distinct_rows, model.embedding_)
        # It was turned and cut by itself, which rounds every coordinate by a share of the largest.
        allowance = ROUNDING * np.abs(coordinates).max()
        yield from overlong_edges(graph, model.embedding_, "The embedding stretches", allowance)
    n_parts, labels = label_components(graph.n_nodes, graph.edges)
    if getattr(model, "refinement_", None) is not None:
        # A local descent made the picture, so nothing ties it to the proof.
        sq_miss = 0.0
    elif n_parts == 1:
        sq_miss = _sq_miss_of_leading_axes(solution, model.embedding_)
    else:
        sq_miss = _sq_miss_of_moved_axes(solution, model.embedding_, members_of(labels, n_parts))
        # Moving a component rounds its coordinates by a share of the distance.
        sq_slack += _MOVING_ROUNDING**2 * np.sum(model.embedding_**2)
    if not sq_miss <= sq_slack:
        yield "The embedding is not made of the leading axes of the coordinates."
    if not all(_agree(stated, variances, slack) for stated in (solution.eigenvalues, model.eigenvalues_)):
        yield "The eigenvalues are not the variances of the coordinates."
    if isinstance(model, LandmarkMVU) and not abs(model.lower_bound_ - variances.sum()) <= slack:
        yield "The landmarks' lower bound is not the variance of the coordinates."
    if not is_covered:
        yield "Rows that are stated to be copies of others have places of their own."


def overlong_edges(graph: Graph, places: np.ndarray, subject: str, allowance: float = 0.0) -> list[str]:
    """On the graph as it was given, so that nothing rests on which nodes were merged."""
    embedded = embedded_lengths(graph.edges, places)
    overlong = np.flatnonzero(embedded / (1 + ROUNDING) > graph.lengths + allowance)
    if len(overlong) == 0:
        return []
    first = overlong[0]
    return [
        f"{subject} {len(overlong):,} of the edges. {_ends(graph, first)} lie "
        f"{embedded[first]:.10g} apart, and may lie {graph.lengths[first]:.10g}."
    ]


def _foreign_lengths(model: Any, graph: Graph) -> Iterator[str]:
    if model._points is None or len(graph.edges) == 0:
        return
    search = getattr(model, "_search", {"metric": "euclidean", "metric_params": None})
    points = as_features(model._points)
    metric = fit_metric(points, search["metric"], search["metric_params"])
    searcher = make_searcher(metric.map(points, "the model's points"), metric)
    distances = searcher.lengths(np.array(graph.edges, dtype=np.int64, order="C")) * metric.unit
    # Not the mean, which one outlier could raise above every other length.
    typical = np.median(distances[distances > 0]) if distances.any() else 0.0
    agrees = np.isclose(graph.lengths, distances, rtol=_LENGTH_ROUNDING, atol=_LENGTH_ROUNDING * typical)
    if not agrees.all():
        first = int(np.argmin(agrees))
        yield (
            f"The graph is not that of the points. {_ends(graph, first)} have an edge of "
            f"{graph.lengths[first]:.10g}, but their points lie {distances[first]:.10g} apart."
        )


def _ends(graph: Graph, edge: int) -> str:
    names = graph.node_names or range(graph.n_nodes)
    return "Nodes " + " and ".join(repr(names[node]) for node in graph.edges[edge])


def _sq_miss_of_leading_axes(solution: Solution, embedding: np.ndarray) -> float:
    """The embedding is what `transform` uses. A stream flips its axes, and turns those that are tied."""
    total = np.sum(embedding[:, solution.coordinates.shape[1] :] ** 2)
    for tied in tied_axes(solution.eigenvalues):
        if len(kept := tied[tied < embedding.shape[1]]):
            axes, given = solution.coordinates[:, tied], embedding[:, kept]
            left, _, right = np.linalg.svd(np.linalg.lstsq(axes, given)[0], full_matrices=False)
            total += np.sum((axes @ (left @ right) - given) ** 2)
    return float(total)


def _sq_miss_of_moved_axes(solution: Solution, embedding: np.ndarray, components: list[np.ndarray]) -> float:
    """Separate components may each be turned and moved."""
    axes, total = leading_axes(solution, embedding.shape[1]), 0.0
    for nodes in components:
        if len(nodes) > 1:
            misses = axes[nodes] @ turn_towards(axes[nodes], embedding[nodes]) - embedding[nodes]
            total += np.sum((misses - misses.mean(axis=0)) ** 2)
    return float(total)


def _agree(first: np.ndarray, second: np.ndarray, slack: float) -> bool:
    """Eigenvalues past the end of a spectrum are zero."""
    size = max(len(first), len(second))
    first, second = (np.pad(values, (0, size - len(values))) for values in (first, second))
    return bool(np.abs(first - second).max() <= slack)


def _covers(rows: np.ndarray, places: np.ndarray) -> bool:
    """Whether these rows, among which `transform` places a point, have all the places that there are."""
    return len(np.unique(places[rows], axis=0)) == len(np.unique(places, axis=0))
