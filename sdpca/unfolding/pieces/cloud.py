"""The data as the pieces see it: distinct points, their graph, and how often each occurs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sdpca.graph.merging import LENGTH_RANGE
from sdpca.graph.point_space import PointSpace
from sdpca.neighbors.distances import measure_pairs
from sdpca.neighbors.metrics import SCANNED_METRICS, Metric
from sdpca.neighbors.searcher import arcs_of
from sdpca.neighbors.trees import build_tree
from sdpca.unfolding.pieces.adjacency import Adjacency, neighbor_adjacency

_RUN = 256


@dataclass(frozen=True, eq=False)
class Cloud:
    """Lengths are in multiples of ``unit``, so that nothing later depends on the scale of the data."""

    points: np.ndarray  # as mapped by the metric
    metric: Metric
    adjacency: Adjacency
    radii: np.ndarray  # of each point's neighbourhood, in the units of the points
    node_of_row: np.ndarray
    mass: np.ndarray
    spacing: float  # the typical radius

    @classmethod
    def of(
        cls,
        X: np.ndarray,
        n_neighbors: int,
        metric: str,
        metric_params: Mapping[str, Any] | None,
        n_jobs: int | None,
    ) -> Self:
        if metric in SCANNED_METRICS:
            raise ValueError(
                "Decompositions and ensembles cut the points up with trees, which do not follow the "
                f"{metric} distance. Use MVU alone, or another metric."
            )
        space = PointSpace(X, metric, metric_params, n_jobs)
        # In a tree's order, a node's neighbours are near it in memory too.
        order = build_tree(space.points, space.metric.p, "kd", "median", _RUN).indices
        adjacency, radii = neighbor_adjacency(space, n_neighbors, order)
        point_of_row = (np.cumsum(space.first_copies == np.arange(len(X))) - 1)[space.first_copies]
        node_of_row = np.argsort(order).astype(np.int32)[point_of_row]
        mass = np.bincount(node_of_row).astype(np.int32)
        spacing = float(np.median(radii) or radii.max() or 1)
        _check_scale(spacing * space.metric.unit, radii.max() * space.metric.unit)
        return cls(space.points[order], space.metric, adjacency, radii, node_of_row, mass, spacing)

    @property
    def n_nodes(self) -> int:
        return len(self.points)

    @property
    def unit(self) -> float:
        return self.spacing * self.metric.unit

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        lengths = np.empty(len(pairs))
        measure_pairs(self.points, np.ascontiguousarray(pairs, dtype=np.int64), self.metric.p, lengths)
        return (arcs_of(lengths) if self.metric.name == "haversine" else lengths) / self.spacing

    def first_rows(self) -> np.ndarray:
        """The first row of X at each node."""
        return np.unique(self.node_of_row, return_index=True)[1]


def _check_scale(typical: float, longest: float) -> None:
    """The pieces would be solved at any scale, but variances and bounds are in the data's units."""
    least, most = LENGTH_RANGE
    if longest and not (least <= typical and longest <= most):
        raise ValueError(
            f"Neighbours lie about {typical:.3g} and up to {longest:.3g} apart, outside the range "
            f"{least:g} to {most:g} that the solvers take. Rescale the data."
        )
