"""``sdpca embed``."""

from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from sdpca.cli.monitor import monitoring
from sdpca.cli.options import DEFAULT_TOL, AsJson, fraction, html_path, positive, with_suffix_among
from sdpca.cli.printing import print_json, print_verdicts
from sdpca.cli.solving import exit_code, solve

if TYPE_CHECKING:
    from sdpca.graph import Graph
    from sdpca.io import Edges, Points

_DEFAULT_NEIGHBORS = 10
# Axes past the solution's rank are zeros, so more than this can only be a slip.
_MOST_COMPONENTS = 1000


class Metric(StrEnum):
    EUCLIDEAN = auto()
    COSINE = auto()
    MINKOWSKI = auto()
    MAHALANOBIS = auto()
    PRECOMPUTED = auto()


def embed(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="Points or a graph: .csv, .tsv, .txt, .npy, .npz, .mat, .mtx, .edges."
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The embedding: .csv, .tsv or .npy.")
    ],
    report: Annotated[
        Path | None, Option(metavar="FILE", callback=html_path, help="Also write an offline HTML report.")
    ] = None,
    as_json: AsJson = False,
    components: Annotated[
        str, Option(metavar="N|auto", help="Axes to write. 'auto' reads their number from the spectrum.")
    ] = "2",
    neighbors: Annotated[
        int | None,
        Option("--neighbors", "-k", metavar="N", min=1, help="Neighbours of each point. [default: 10]"),
    ] = None,
    cliques: Annotated[
        bool, Option("--cliques", help="Also join each point's neighbours to each other.")
    ] = False,
    metric: Annotated[
        Metric | None,
        Option(case_sensitive=False, help="'precomputed' reads a matrix of distances. [default: euclidean]"),
    ] = None,
    minkowski_p: Annotated[
        float | None, Option(metavar="P", min=1, help="The power of --metric minkowski.")
    ] = None,
    standardize: Annotated[bool, Option("--standardize", help="Scale each column to variance 1.")] = False,
    label: Annotated[
        str | None, Option(metavar="NAME", help="The column or array that colours the report.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Columns to leave out, by name or number from 1.")
    ] = None,
    array: Annotated[str | None, Option(metavar="NAME", help="The array to read from .npz or .mat.")] = None,
    kind: Annotated[
        Literal["points", "edges"] | None, Option(case_sensitive=False, help="What the rows of INPUT are.")
    ] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a table starts with column names.")
    ] = None,
    solver: Annotated[
        Literal["auto", "lowrank", "cvxpy"],
        Option(case_sensitive=False, help="'cvxpy' is the slow reference."),
    ] = "auto",
    tol: Annotated[
        float, Option(metavar="GAP", callback=fraction, help="The gap at which to stop.")
    ] = DEFAULT_TOL,
    time_limit: Annotated[
        float | None,
        Option(metavar="SECONDS", callback=positive, help="Stop the solver and keep its best answer."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the solver's random choices.")] = 0,
) -> int:
    """Unfold the points or the graph in a file.

    The output has one row for each point, in order. Ctrl-C during the solve writes the best answer so far.
    """
    from sdpca.io import (
        EMBEDDING_SUFFIXES,
        Points,
        ReadOptions,
        check_outputs,
        read_input,
        write_embedding,
        write_files,
    )

    n_components = _parse_components(components)
    _check_metric(metric, minkowski_p, standardize)
    outputs = [with_suffix_among(output, EMBEDDING_SUFFIXES), *([report] if report else [])]
    check_outputs(outputs, [source])

    with monitoring() as monitor:
        monitor.show_stage("Reading")
        options = ReadOptions(kind=kind, array=array, label=label, ignore=tuple(ignore or ()), header=header)
        contents = read_input(source, options)

        monitor.show_stage("Building the graph")
        n_features = None
        if isinstance(contents, Points):
            graph = _graph_of_points(contents, neighbors, cliques, metric, minkowski_p, standardize)
            n_features = None if metric is Metric.PRECOMPUTED else contents.values.shape[1]
        else:
            point_options = {
                "neighbors": neighbors,
                "cliques": cliques,
                "metric": metric,
                "standardize": standardize,
            }
            graph = _graph_of_edges(contents, [name for name, value in point_options.items() if value])
        run = solve(
            graph,
            monitor,
            title=source.name,
            n_features=n_features,
            label=contents.label,
            n_components=n_components,
            solver=solver,
            tol=tol,
            time_limit=time_limit,
            random_state=seed,
        )

        from sdpca.report import render_report, summarize

        monitor.show_stage("Writing")
        write_files(
            {output: lambda stream: write_embedding(stream, output.suffix, run.embedding, contents.carried)}
            | ({report: lambda stream: stream.write(render_report([run]))} if report else {})
        )

    if as_json:
        print_json(summarize(run) | {"output": str(output), "report": report and str(report)})
    else:
        print_verdicts([run], outputs)
    return exit_code([run])


def _parse_components(text: str) -> int | Literal["auto"]:
    if text.lower() == "auto":
        return "auto"
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_COMPONENTS:
        raise ValueError(
            f"--components must be 'auto' or a number from 1 to {_MOST_COMPONENTS}, not {text!r}."
        )
    return int(text)


def _check_metric(metric: Metric | None, minkowski_p: float | None, standardize: bool) -> None:
    if (metric is Metric.MINKOWSKI) != (minkowski_p is not None):
        raise ValueError("--metric minkowski and --minkowski-p must be given together.")
    if metric is Metric.PRECOMPUTED and standardize:
        raise ValueError("--standardize is for coordinates, not for precomputed distances.")


def _graph_of_points(
    points: "Points",
    neighbors: int | None,
    cliques: bool,
    metric: Metric | None,
    minkowski_p: float | None,
    standardize: bool,
) -> "Graph":
    from sdpca.graph import neighbor_graph

    if metric is None:
        points.warn_if_distances()
    return neighbor_graph(
        points.standardized() if standardize else points.values,
        neighbors or _DEFAULT_NEIGHBORS,
        cliques=cliques,
        metric=(metric or Metric.EUCLIDEAN).value,
        metric_params=None if minkowski_p is None else {"p": minkowski_p},
    )


def _graph_of_edges(edges: "Edges", point_options: list[str]) -> "Graph":
    from sdpca.graph import Graph

    if point_options:
        raise ValueError(
            f"--{point_options[0]} is for points, but the input is a graph already. Leave it out."
        )
    return Graph(edges.n_nodes, edges.edges, edges.lengths, edges.node_names)
