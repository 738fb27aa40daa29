"""``sdpca dimension``."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from typer import Argument, Option

from sdpca.cli.layout import Layout, takes_layout
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import AsJson, Quick, Report, Standardize, embedding_path
from sdpca.cli.printing import TOLERANCE_NOT_REACHED, print_json, print_lines

if TYPE_CHECKING:
    from sdpca.dimension import IntrinsicDimension


@takes_layout
def dimension(
    path: Annotated[
        Path, Argument(metavar="INPUT", help="Points: .csv, .tsv, .txt, .npy, .npz, .mat, .mtx.")
    ],
    layout: Layout,
    report: Report = None,
    as_json: AsJson = False,
    group: Annotated[
        str | None, Option(metavar="NAME", help="A column or array. Points of one group are not neighbours.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="NAME", help="A column or array. Points close in time are not neighbours.")
    ] = None,
    in_order: Annotated[bool, Option("--in-order", help="Take the row numbers as the times.")] = False,
    time_window: Annotated[
        float | None,
        Option(metavar="SPAN", min=0, help="What is close in time. [default: the whole group, or measured]"),
    ] = None,
    quick: Quick = False,
    queries: Annotated[int, Option(metavar="N", min=20, help="Points whose neighbours are measured.")] = 2000,
    spectrum_points: Annotated[
        int, Option(metavar="N", min=20, help="Points in the KPCA and MVU spectra.")
    ] = 1000,
    standardize: Standardize = False,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the samples and the control.")] = 0,
    local: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            callback=lambda path: path and embedding_path(path),
            help="Also write the dimension around each point: .csv, .tsv or .npy.",
        ),
    ] = None,
) -> int:
    """Estimate how many dimensions the points in a file really have, and how sure that is."""
    from sdpca.io import check_outputs, write_files
    from sdpca.io.series import read_series
    from sdpca.io.writing import write_column

    if in_order and time is not None:
        raise ValueError("--in-order and --time both give the times. Leave one out.")
    if time_window is not None and time is None and not in_order:
        raise ValueError("--time-window needs --time or --in-order.")
    outputs = [out for out in (report, local) if out]
    check_outputs(outputs, [path])

    with monitoring() as monitor:
        monitor.show_stage("Reading")
        options = replace(layout.read_options, any_scales=standardize)
        points, groups, times = read_series(path, options, group, time)
        monitor.note(points.note)

        from sdpca.dimension import intrinsic_dimension, local_dimension
        from sdpca.report.dimension import render_dimension, summarize_dimension

        values = points.standardized() if standardize else points.values
        clock = range(len(values)) if in_order else times
        result = intrinsic_dimension(
            values,
            groups,
            times=clock,
            time_window=time_window,
            quick=quick,
            n_queries=queries,
            n_spectrum_points=spectrum_points,
            callback=monitor.announce,
            random_state=seed,
        )
        writers: dict[Path, Callable[[BinaryIO], object]] = {}
        if local:
            monitor.announce("Measuring the dimension around each point")
            each = local_dimension(values, groups, times=clock, time_window=time_window, random_state=seed)
            writers[local] = lambda out: write_column(
                out, local.suffix, "local_dimension", each, points.carried
            )
        warnings, notes = monitor.show_warnings(), monitor.input_notes
        if report:
            writers[report] = lambda out: out.write(render_dimension(path.name, result, warnings, notes))
        write_files(writers)

    if as_json:
        about = {"input": path.name, "warnings": warnings, "input_notes": notes, "report": report}
        print_json(summarize_dimension(result) | about | {"local": local})
    else:
        print_lines(_describe(path.name, result), outputs)
    is_unfinished = any(finding.kind == "unfolding_unfinished" for finding in result.findings)
    return TOLERANCE_NOT_REACHED if is_unfinished else 0


def _describe(title: str, result: "IntrinsicDimension") -> list[str]:
    from sdpca.report.dimension import dimension_headline, dimension_sampling, dimension_table

    rows = dimension_table(result)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        f"{title}: {result.sample.n_rows:,} points, {result.sample.n_features:,} features",
        dimension_headline(result),
        *(finding.text for finding in result.findings),
        "",
        *("   ".join(map(str.ljust, row, widths)) for row in rows),
        "",
        *dimension_sampling(result),
    ]
