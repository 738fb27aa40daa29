"""``sdpca neighbors``."""

import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from sdpca.cli.monitor import Monitor, monitoring
from sdpca.cli.options import AsJson, positive, with_suffix_among
from sdpca.cli.printing import print_json, print_lines, print_note

if TYPE_CHECKING:
    from sdpca.io import Points, ReadOptions

_TREE_SUFFIX = ".sdtree"
_RESULTS_SUFFIX = ".sdnn"
_ARCHIVE_SUFFIXES = (".npz", ".mat")
_HEADLESS_SUFFIXES = (*_ARCHIVE_SUFFIXES, ".npy", ".mtx")
_DEFAULT_NEIGHBORS = 10
_SECONDS_BETWEEN_LINES = 5.0


def _output_path(path: Path | None) -> Path | None:
    return path and with_suffix_among(path, (".csv", ".tsv", ".npy", _RESULTS_SUFFIX))


def _tree_path(path: Path | None) -> Path | None:
    return path and with_suffix_among(path, (_TREE_SUFFIX,))


def neighbors(
    path: Annotated[
        Path,
        Argument(
            metavar="INPUT", help="Points: .npy of any size, .csv, .tsv, .txt, .npz, .mat, .mtx. Or .sdtree."
        ),
    ],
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
    n_neighbors: Annotated[
        int | None,
        Option("--neighbors", "-k", metavar="N", min=1, help="Neighbours of each point. [default: 10]"),
    ] = None,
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
        Literal["euclidean", "manhattan", "chebyshev", "minkowski", "cosine"] | None,
        Option(case_sensitive=False, help="[default: euclidean]"),
    ] = None,
    minkowski_p: Annotated[
        float | None, Option(metavar="P", min=1, help="The power of --metric minkowski.")
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Threads. [default: one for each core]")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Columns that are not coordinates.")
    ] = None,
    array: Annotated[str | None, Option(metavar="NAME", help="The points' array in .npz or .mat.")] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first line names the columns.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Find each point's exact nearest neighbours, even among more points than fit in memory."""
    from sdpca.io import Points, ReadOptions, check_outputs

    is_built = path.suffix.lower() == _TREE_SUFFIX
    options = ReadOptions(array=array, ignore=tuple(ignore or ()), header=header)
    if (metric == "minkowski") != (minkowski_p is not None):
        raise ValueError("--metric minkowski and --minkowski-p must be given together.")
    if is_built and (tree or metric):
        raise ValueError(
            f"--{'tree' if tree else 'metric'} is for building, but INPUT is a tree. Leave it out."
        )
    if is_built and queries is None and options != ReadOptions():
        raise ValueError(
            "--ignore, --array and --header are for points, but INPUT is a tree. Leave them out."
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
        points = None if is_built else _read(path, _share(options, path, files), memory_limit)
        query_points = queries and _read(queries, _share(options, queries, files), memory_limit)
        if isinstance(points, Points) and isinstance(query_points, Points):
            query_points = query_points.in_order_of(points, str(queries), str(path))

        from sdpca.neighbors.stored.job import Job

        outcome = Job(
            points=points.values if isinstance(points, Points) else points,
            tree=path if is_built else tree,
            output=output,
            n_neighbors=n_neighbors or _DEFAULT_NEIGHBORS,
            queries=query_points.values if isinstance(query_points, Points) else query_points,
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
        names = {"input": path.name, "output": output and str(output), "tree": tree and str(tree)}
        print_json(outcome | names | {"warnings": list(notes)})
    else:
        print_lines(_describe(path.name, outcome), outputs)
    return 0


def _share(options: "ReadOptions", path: Path, files: list[Path]) -> "ReadOptions":
    """One file's options. It is spared those that only another file's format takes."""
    archives = [file for file in files if file.suffix.lower() in _ARCHIVE_SUFFIXES]
    tables = [file for file in files if file.suffix.lower() not in _HEADLESS_SUFFIXES]
    return replace(
        options,
        array=options.array if path in (archives or files) else None,
        header=options.header if path in (tables or files) else None,
    )


def _read(path: Path, options: "ReadOptions", memory_limit: float | None) -> "Points | Path":
    """A plain .npy file is left where it is, to be read in parts."""
    from sdpca.io import Points, ReadOptions, read_input
    from sdpca.io.row_readers import npy_rows

    if path.suffix.lower() == ".npy" and options == ReadOptions() and len(npy_rows(path).shape) == 2:
        return path
    contents = read_input(path, options)
    if not isinstance(contents, Points):
        raise ValueError(f"{path}: The file holds a graph, but neighbours are found among points.")
    if memory_limit is not None:
        warnings.warn(
            f"{path} was read whole, before --memory-limit took effect. Only a 2-D .npy file, without "
            "--ignore, is read in parts.",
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
            self._monitor.show_warnings()
            if not sys.stderr.isatty():
                print_note("progress", line)


def _describe(title: str, outcome: dict[str, Any]) -> list[str]:
    lines = [f"{title}: {outcome['n_points']:,} points, {outcome['n_features']:,} features"]
    if outcome["n_neighbors"]:
        found = f"{outcome['n_neighbors']:,} nearest by {outcome['metric']} distance"
        lines.append(f"Found the {found}, for each of {outcome['n_queries']:,} points.")
    return lines
