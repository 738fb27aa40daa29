"""``sdpca localize``."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

from typer import Argument, Option

from sdpca.cli.layout import Layout, takes_layout
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import DEFAULT_TOL, AsJson, Seed, Tol, positive, with_suffix_among
from sdpca.cli.printing import TOLERANCE_NOT_REACHED, print_json, print_lines

if TYPE_CHECKING:
    from sdpca.io import Edges
    from sdpca.localization import Localization


def _table_path(path: Path | None) -> Path | None:
    return path and with_suffix_among(path, (".csv", ".tsv"))


@takes_layout
def localize(
    path: Annotated[Path, Argument(metavar="RANGES", help="A graph: two nodes and their range in each row.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", callback=_table_path, help="The places: .csv or .tsv.")
    ],
    layout: Layout,
    anchors: Annotated[
        Path | None, Option(metavar="FILE", help="A table of nodes and their known 2 or 3 coordinates.")
    ] = None,
    residuals: Annotated[
        Path | None, Option(metavar="FILE", callback=_table_path, help="Also write each range's residual.")
    ] = None,
    as_json: AsJson = False,
    components: Annotated[
        int | None, Option(metavar="N", min=2, max=3, help="2 or 3 dimensions. [default: the anchors', or 2]")
    ] = None,
    lengths: Annotated[
        str | None, Option(metavar="NAME", help="The column or attribute with the ranges.")
    ] = None,
    tol: Tol = DEFAULT_TOL,
    time_limit: Annotated[
        float | None,
        Option(metavar="SECONDS", callback=positive, help="Stop the unfolding, and fit from there."),
    ] = None,
    seed: Seed = 0,
) -> int:
    """Find the places of sensors from noisy ranges and a few anchors.

    A proven unfolding gives the layout, and a robust local fit refines it. The output has a row for each
    node, with a flag if the ranges do not pin it down.
    """
    from sdpca.graph.from_file import describe_lengths
    from sdpca.io import check_outputs, write_files
    from sdpca.io.ranges import AnchorTable, default_axes, read_anchor_table, read_ranges

    outputs = [file for file in (output, residuals) if file]
    check_outputs(outputs, [file for file in (path, anchors) if file])

    with monitoring() as monitor:
        monitor.show_stage("Reading")
        ranges = read_ranges(path, replace(layout.read_options, lengths=lengths))
        monitor.note(describe_lengths(ranges))
        known = AnchorTable({}, default_axes(components or 2))
        if anchors:
            known = read_anchor_table(anchors, ranges.node_names or [])
        if components not in (None, len(known.axes)):
            raise ValueError(
                f"{anchors}: The anchors have {len(known.axes)} coordinates. Leave out --components."
            )

        import sdpca

        monitor.show_stage("Starting the solver")
        result = sdpca.localize(
            sdpca.Graph(ranges.n_nodes, ranges.edges, ranges.lengths, ranges.node_names),
            known.places,
            len(known.axes),
            tol=tol,
            time_limit=time_limit,
            callback=monitor.show_progress,
            random_state=seed,
        )
        monitor.show_stage("Writing")
        writers = {output: lambda stream: _write_places(stream, output.suffix, result, ranges, known.axes)}
        if residuals:
            writers[residuals] = lambda stream: _write_residuals(stream, residuals.suffix, result, ranges)
        write_files(writers)
        warnings = monitor.show_warnings()

    summary = {"input": path.name, "n_anchors": len(known.places), **_summary(result)}
    if as_json:
        said = {"lengths_from": ranges.lengths_from, "warnings": list(warnings)}
        print_json(summary | said | {"output": output, "residuals": residuals})
    else:
        print_lines(_sentences(summary), outputs)
    return 0 if result.solution.status == "solved" else TOLERANCE_NOT_REACHED


def _write_places(
    stream: BinaryIO, suffix: str, result: "Localization", ranges: "Edges", axes: tuple[str, ...]
) -> None:
    from sdpca.io import Column
    from sdpca.io.writing import write_table

    errors = [
        "" if flag else f"{error:.3g}"
        for flag, error in zip(result.flags, result.standard_errors, strict=True)
    ]
    columns = [
        *ranges.carried,
        Column("pinned", [str(int(is_pinned)) for is_pinned in result.pinned]),
        Column("flag", result.flags.tolist()),
        Column("standard_error", errors),
    ]
    write_table(stream, suffix, list(axes), result.positions.tolist(), columns)


def _write_residuals(stream: BinaryIO, suffix: str, result: "Localization", ranges: "Edges") -> None:
    from sdpca.io import Column
    from sdpca.io.writing import write_table

    names = ranges.node_names or []
    ends = [
        Column(title, [names[node] for node in nodes])
        for title, nodes in zip(("source", "target"), ranges.edges.T, strict=True)
    ]
    numbers = zip(ranges.lengths.tolist(), result.residuals.tolist(), map(int, result.wrong), strict=True)
    write_table(stream, suffix, ["range", "residual", "wrong"], map(list, numbers), ends)


def _summary(result: "Localization") -> dict[str, Any]:
    n_nodes, n_components = result.positions.shape
    solution = result.solution
    return {
        "n_nodes": n_nodes,
        "n_ranges": len(result.residuals),
        "n_components": n_components,
        "n_pinned": int(result.pinned.sum()),
        "flags": dict(Counter(result.flags[~result.pinned].tolist()).most_common()),
        "n_wrong": int(result.wrong.sum()),
        "noise": result.noise,
        "status": solution.status.value,
        "gap": solution.gap if solution.gap < float("inf") else None,
    }


def _sentences(summary: dict[str, Any]) -> list[str]:
    flags = ", ".join(f"{count:,} {flag}" for flag, count in summary["flags"].items())
    gap = "" if summary["gap"] is None else f", with a gap of {summary['gap']:.2%}"
    return [
        "{input}: {n_nodes:,} nodes, {n_ranges:,} range(s), {n_anchors:,} anchor(s)".format_map(summary),
        f"Pinned down: {summary['n_pinned']:,} node(s)." + (f" Flagged: {flags}." if flags else ""),
        f"A range's noise is about {summary['noise']:.3g}. Ranges judged wrong: {summary['n_wrong']:,}.",
        f"The unfolding ended as '{summary['status']}'{gap}. The fit after it is local, and unproven.",
    ]
