"""``sdpca results``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from sdpca.cli.options import AsJson, Report
from sdpca.cli.printing import print_json, print_lines, table_lines


def results(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="From `sdpca compare --results`, or its saved --json.")
    ],
    report: Report = None,
    as_json: AsJson = False,
) -> int:
    """Set stored comparisons of solvers side by side: of several problems, machines or versions."""
    from sdpca.compare import read_comparisons
    from sdpca.io import check_outputs, write_files
    from sdpca.report.standings import Standings, render_standings, summarize_standings

    outputs = [report] if report else []
    check_outputs(outputs, files)
    is_named_apart = len({path.stem for path in files}) == len(set(files))
    standings = Standings(
        {path.stem if is_named_apart else str(path): read_comparisons(path) for path in files}
    )
    write_files({path: lambda stream: stream.write(render_standings(standings)) for path in outputs})

    if as_json:
        print_json(summarize_standings(standings) | {"report": report})
        return 0
    lines = list(standings.source_lines)
    for tol in standings.tols:
        lines += ["", f"Seconds to a gap of {tol:g}", *table_lines(standings.table(tol))]
    print_lines([*lines, "", standings.legend], outputs)
    return 0
