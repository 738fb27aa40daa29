"""INPUT and the options that make a graph of it, for every command that reads one."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple
from warnings import catch_warnings

from typer import Argument, Option

from sdpca.cli.layout import Layout
from sdpca.cli.monitor import Monitor
from sdpca.cli.options import (
    DEFAULT_NEIGHBORS,
    GraphNeighbors,
    MinkowskiP,
    Standardize,
    check_minkowski,
    gathers,
)

if TYPE_CHECKING:
    import numpy as np

    from sdpca.graph import Graph
    from sdpca.io import Edges, Points, ReadOptions

_POINT_OPTIONS = ("neighbors", "cliques", "metric", "standardize")
# Up to this number of values, sparse points are made dense, since trees can then search them.
_FEW_VALUES = 2**24


class Metric(StrEnum):
    EUCLIDEAN = auto()
    COSINE = auto()
    MINKOWSKI = auto()
    MAHALANOBIS = auto()
    TANIMOTO = auto()
    TANGENT = auto()
    CORRELATION = auto()
    HAMMING = auto()
    HAVERSINE = auto()
    PRECOMPUTED = auto()


# A sparse matrix is made dense for these.
_DENSE_METRICS = (Metric.MAHALANOBIS, Metric.TANGENT, Metric.HAVERSINE, Metric.PRECOMPUTED)
# No column outweighs another in these by its unit.
_SCALE_FREE_METRICS = (Metric.MAHALANOBIS, Metric.HAMMING, Metric.HAVERSINE, Metric.PRECOMPUTED)
_HARM_OF_STANDARDIZING = {
    Metric.TANIMOTO: "give negative values",
    Metric.TANGENT: "distort the images",
    Metric.HAMMING: "change nothing",
    Metric.HAVERSINE: "move the places",
}


class Loaded(NamedTuple):
    contents: "Points | Edges"
    graph: "Graph"
    n_features: int | None


@dataclass(frozen=True)
class Input(Layout):
    path: Annotated[
        Path,
        Argument(
            metavar="INPUT",
            help="Points or a graph: .csv, .tsv, .txt, .npy, .npz, .mat, .mtx, .parquet, .h5ad, .edges, "
            ".graphml, .gml, .gexf, .net, .gr, .graph.",
        ),
    ]
    neighbors: GraphNeighbors = None
    cliques: Annotated[bool, Option("--cliques", help="Also join each point's neighbours to each other.")] = (
        False
    )
    metric: Annotated[
        Metric | None,
        Option(case_sensitive=False, help="'precomputed' reads a matrix of distances. [default: euclidean]"),
    ] = None
    minkowski_p: MinkowskiP = None
    image_shape: Annotated[
        tuple[int, int] | None,
        Option(metavar="HEIGHT WIDTH", help="The images of --metric tangent. [default: square]"),
    ] = None
    degrees: Annotated[
        bool, Option("--degrees", help="Latitude and longitude for --metric haversine are not in radians.")
    ] = False
    standardize: Standardize = False
    label: Annotated[
        str | None, Option(metavar="NAME", help="The column or array that labels the points.")
    ] = None
    kind: Annotated[
        Literal["points", "edges"] | None, Option(case_sensitive=False, help="What the rows of INPUT are.")
    ] = None
    lengths: Annotated[
        str | None,
        Option(metavar="NAME", help="The column or attribute with the lengths of a graph's edges."),
    ] = None
    min_lengths: Annotated[
        str | None, Option(metavar="NAME", help="The column or attribute with the edges' least lengths.")
    ] = None
    weights: Annotated[
        str | None,
        Option(metavar="NAME", help="The one with how far each edge is trusted, for --constraints soft."),
    ] = None
    largest_component: Annotated[
        bool, Option("--largest-component", help="Leave out the nodes of a graph that lie on its islands.")
    ] = False

    def __post_init__(self) -> None:
        check_minkowski(self.metric, self.minkowski_p)
        if self.metric is Metric.PRECOMPUTED and self.standardize:
            raise ValueError("--standardize is for coordinates, not for precomputed distances.")
        if self.image_shape is not None and self.metric is not Metric.TANGENT:
            raise ValueError("--image-shape is for --metric tangent. Add that, or leave it out.")
        if self.degrees and self.metric is not Metric.HAVERSINE:
            raise ValueError("--degrees is for --metric haversine. Add that, or leave it out.")
        if self.standardize and self.metric and (harm := _HARM_OF_STANDARDIZING.get(self.metric)):
            raise ValueError(f"--standardize would {harm} for --metric {self.metric}. Leave it out.")

    @property
    def metric_options(self) -> dict[str, Any]:
        given = {"p": self.minkowski_p, "shape": self.image_shape, "degrees": self.degrees or None}
        parameters = {name: value for name, value in given.items() if value is not None}
        return {"metric": (self.metric or Metric.EUCLIDEAN).value, "metric_params": parameters or None}

    @property
    def graph_parameters(self) -> dict[str, Any]:
        """The options of the neighbour graph, as `neighbor_graph` and `MVU` name them."""
        n_neighbors = self.neighbors or DEFAULT_NEIGHBORS
        return {"n_neighbors": n_neighbors, "cliques": self.cliques, **self.metric_options}

    @property
    def read_options(self) -> "ReadOptions":
        any_scales = self.standardize or self.metric in _SCALE_FREE_METRICS
        return replace(
            super().read_options,
            kind=self.kind,
            label=self.label,
            any_scales=any_scales,
            lengths=self.lengths,
            min_lengths=self.min_lengths,
            weights=self.weights,
        )

    def load(self, monitor: Monitor, constraints: str) -> Loaded:
        from sdpca.io import Points

        contents = self._read(monitor, keep_repeats=constraints == "soft", keep_sparse=True)
        monitor.show_stage("Building the graph")
        if not isinstance(contents, Points):
            return Loaded(contents, self._graph_of_edges(contents), None)
        n_features = None if self.metric is Metric.PRECOMPUTED else contents.values.shape[1]
        return Loaded(contents, self._graph_of_points(contents, monitor), n_features)

    def load_for_fit(
        self, monitor: Monitor, constraints: str, keep_sparse: bool = True
    ) -> tuple["Points | Edges", Any]:
        """The file's contents, and what `MVU.fit` takes of them: an array, a sparse matrix or a graph."""
        from sdpca.io import Points

        contents = self._read(monitor, keep_repeats=constraints == "soft", keep_sparse=keep_sparse)
        if isinstance(contents, Points):
            return contents, self.coordinates(contents)
        return contents, self._graph_of_edges(contents)

    def load_points(self, monitor: Monitor) -> tuple["Points", "np.ndarray"]:
        """The file's contents and their coordinates, for the methods that take no graph."""
        from sdpca.io import Points

        contents = self._read(monitor)
        if not isinstance(contents, Points):
            raise ValueError("The input is a graph, but these methods need points. Only MVU unfolds a graph.")
        return contents, self.coordinates(contents)

    def _read(
        self, monitor: Monitor, keep_repeats: bool = False, keep_sparse: bool = False
    ) -> "Points | Edges":
        from sdpca.io import Points, read_input

        monitor.show_stage("Reading")
        keep_sparse = keep_sparse and self.metric not in _DENSE_METRICS
        options = replace(self.read_options, keep_repeats=keep_repeats, keep_sparse=keep_sparse)
        contents = read_input(self.path, options)
        if isinstance(contents, Points):
            if self.largest_component:
                raise ValueError(
                    "--largest-component is for a graph, but the input holds points. Leave it out."
                )
            monitor.note(contents.note)
            return self._for_metric(contents)

        from sdpca.graph.from_file import describe_lengths, keep_largest

        contents = keep_largest(contents) if self.largest_component else contents
        monitor.note(describe_lengths(contents))
        return contents

    def _for_metric(self, points: "Points") -> "Points":
        if self.metric is Metric.HAVERSINE:
            return points.latitude_first()
        needs_centring = self.standardize and self.metric in (Metric.COSINE, Metric.CORRELATION)
        return points.densified(math.inf if needs_centring else _FEW_VALUES)

    def coordinates(self, points: "Points") -> Any:
        if self.metric is None:
            points.warn_if_distances()
        return points.standardized() if self.standardize else points.values

    def _graph_of_points(self, points: "Points", monitor: Monitor) -> "Graph":
        from sdpca.graph import neighbor_graph

        X, parameters = self.coordinates(points), self.graph_parameters
        if self.neighbors == "auto":
            from sdpca.report.summary import describe_sweep
            from sdpca.unfolding.estimator import MVU
            from sdpca.unfolding.sweep import SWEEP_TOL

            with catch_warnings(action="ignore", category=UserWarning):
                model = MVU(tol=SWEEP_TOL, **parameters).fit(X)
            if model.solution_.status == "cancelled":
                raise KeyboardInterrupt
            parameters["n_neighbors"] = model.n_neighbors_
            for sentence in describe_sweep(model.neighbor_sweep_):
                monitor.note(sentence)
        return neighbor_graph(X, **parameters)

    def _graph_of_edges(self, edges: "Edges") -> "Graph":
        from sdpca.graph.from_file import graph_of_file

        for name in _POINT_OPTIONS:
            if getattr(self, name):
                raise ValueError(f"--{name} is for points, but the input is a graph already. Leave it out.")
        return graph_of_file(edges, are_lengths_chosen=self.lengths is not None)


def input_facts(contents: "Points | Edges") -> dict[str, Any]:
    """For ``--json``: how a graph was read, or which rows of a table have no row in the output."""
    from sdpca.io import Points

    if isinstance(contents, Points):
        return {"empty_lines": contents.empty_lines} if contents.empty_lines else {}
    return {"lengths_from": contents.lengths_from or "none: every length is 1", "left_out": contents.left_out}


reads_input = gathers("source", Input)
