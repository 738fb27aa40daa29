"""``sdpca neighbors``."""

import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from sdpca.cli.layout import Layout, takes_layout
from sdpca.cli.monitor import Monitor, monitoring
from sdpca.cli.options import (
    DEFAULT_NEIGHBORS,
    AsJson,
    MinkowskiP,
    Neighbors,
    check_minkowski,
    positive,
    with_suffix_among,
)
from sdpca.cli.printing import print_json, print_lines

if TYPE_CHECKING:
    from sdpca.io import Points, ReadOptions

_TREE_SUFFIX = ".sdtree"
_RESULTS_SUFFIX = ".sdnn"
_SECONDS_BETWEEN_LINES = 5.0


def _output_path(path: Path | None) -> Path | None:
    return path and with_suffix_among(path, (".csv", ".tsv", ".npy", _RESULTS_SUFFIX))


def _tree_path(path: Path | None) -> Path | None:
    return path and with_suffix_among(path, (_TREE_SUFFIX,))


@takes_layout
def neighbors(
    path: Annotated[
        Path,
        Argument(
            metavar="INPUT", help="Points: .npy of any size, .csv, .tsv, .txt, .npz, .mat, .mtx. Or .sdtree."
        ),
    ],
    layout: Layout,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            callback=_output_path,
            help="The neighbours: .csv, .tsv or .npy in input order, or .sdnn in leaf order.",
        ),
    ] = None,
    n_neighbors: Neighbors = None,
    tree: Annotated[
        Path | None, Option(metavar="FILE", callback=_tree_path, help="Keep the tree, as .sdtree.")
    ] = None,
    queries: Annotated[
        Path | None, Option(metavar="FILE", help="Find the neighbours of these points instead.")
    ] = None,
    memory_limit: Annotated[
        float | None,
        Option(
            metavar="GB", callback=positive, help="The most resident memory. [default: most of what is free]"
        ),
    ] = None,
    metric: Annotated[
        Literal["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation"] | None,
        Option(case_sensitive=False, help="[default: euclidean]"),
    ] = None,
    minkowski_p: MinkowskiP = None,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Threads. [default: one for each core]")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Find each point's exact nearest neighbours, even among more points than fit in memory."""
    from sdpca.io import Points, ReadOptions, check_outputs
    from sdpca.io.reading import options_for

    is_built = path.suffix.lower() == _TREE_SUFFIX
    options = layout.read_options
    check_minkowski(metric, minkowski_p)
    if is_built and (tree or metric):
        raise ValueError(
            f"--{'tree' if tree else 'metric'} is for building, but INPUT is a tree. Leave it out."
        )
    if is_built and queries is None and options != ReadOptions():
        raise ValueError(
            "--ignore, --array, --header and --transpose are for points, but INPUT is a tree. Leave them out."
        )
    if output is None and (tree is None or queries or n_neighbors):
        raise ValueError(
            "Name a file for the neighbours with -o, or give --tree alone to build only the tree."
        )
    if output and output.suffix.lower() == _RESULTS_SUFFIX and not (is_built or tree):
        raise ValueError(f"A {_RESULTS_SUFFIX} file is read through its tree. Keep that with --tree.")
    outputs = [file for file in (tree, output) if file]
    check_outputs(outputs, [path, *([queries] if queries else [])])

    with monitoring() as monitor:
        monitor.show_stage("Reading")
        files = [file for file in (None if is_built else path, queries) if file]
        points = None if is_built else _read(path, options_for(path, options, files), memory_limit)
        # The queries' width is checked against the points', and they may be few.
        options = replace(options, transpose=bool(options.transpose), any_scales=True)
        query_points = queries and _read(queries, options_for(queries, options, files), memory_limit)
        if isinstance(points, Points) and isinstance(query_points, Points):
            query_points = query_points.in_order_of(points, str(queries), str(path))
        elif is_built and isinstance(query_points, Points) and query_points.names:
            warnings.warn(
                f"A tree keeps no column names, so those of {queries} are taken in their order.", stacklevel=2
            )

        from sdpca.neighbors.stored.job import Job

        searched = query_points or points
        outcome = Job(
            points=points.values if isinstance(points, Points) else points,
            tree=path if is_built else tree,
            output=output,
            n_neighbors=n_neighbors or DEFAULT_NEIGHBORS,
            queries=query_points.values if isinstance(query_points, Points) else query_points,
            carried=searched.carried if isinstance(searched, Points) else (),
            points_name=str(path),
            queries_name=str(queries),
            metric=metric or "euclidean",
            metric_params=None if minkowski_p is None else {"p": minkowski_p},
            memory_limit=memory_limit and memory_limit * 1e9,
            n_jobs=jobs,
            callback=_Progress(monitor),
        ).run()
        notes = monitor.show_warnings()

    if as_json:
        names = {"input": path.name, "output": output, "tree": tree}
        print_json(outcome | names | {"warnings": list(notes)})
    else:
        print_lines(_describe(path.name, outcome), outputs)
    return 0


def _read(path: Path, options: "ReadOptions", memory_limit: float | None) -> "Points | Path":
    """A plain .npy file is left where it is, to be read in parts."""
    from sdpca.io import ReadOptions
    from sdpca.io.arrays.numpy_files import npy_rows
    from sdpca.io.reading import points_of_file

    is_plain = replace(options, transpose=options.transpose or None, any_scales=False) == ReadOptions()
    if path.suffix.lower() == ".npy" and is_plain and len(npy_rows(path).shape) == 2:
        return path
    contents = points_of_file(path, options, "neighbours are found among points")
    if memory_limit is not None:
        warnings.warn(
            f"{path} was read whole, before --memory-limit took effect. Only a 2-D .npy file, without "
            "--ignore or --transpose, is read in parts.",
            stacklevel=2,
        )
    return contents


class _Progress:
    """Updates the live line, or else prints a line for each stage and every few seconds."""

    def __init__(self, monitor: Monitor) -> None:
        # Bad values are found while reading, so a quick refusal is the only line.
        self._monitor, self._stage, self._printed_at = monitor, "Reading", time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        line = f"{stage} {100 * done // total}%"
        self._monitor.show_stage(line)
        if stage != self._stage or time.monotonic() >= self._printed_at + _SECONDS_BETWEEN_LINES:
            self._stage, self._printed_at = stage, time.monotonic()
            self._monitor.announce(line)


def _describe(title: str, outcome: dict[str, Any]) -> list[str]:
    lines = [f"{title}: {outcome['n_points']:,} points, {outcome['n_features']:,} features"]
    if outcome["n_neighbors"]:
        found = f"{outcome['n_neighbors']:,} nearest by {outcome['metric']} distance"
        lines.append(f"Found the {found}, for each of {outcome['n_queries']:,} points.")
    return lines
