"""``sdpca demo``."""

from pathlib import Path
from typing import Annotated

import typer

from sdpca.cli.monitor import monitoring
from sdpca.cli.options import AsJson, html_path
from sdpca.cli.printing import print_json, print_verdicts
from sdpca.cli.solving import exit_code, solve


def demo(
    report: Annotated[
        Path, typer.Option(metavar="FILE", callback=html_path, help="The HTML report to write.")
    ] = Path("sdpca-demo.html"),
    as_json: AsJson = False,
) -> int:
    """Unfold a Swiss roll and handwritten digits, and write a report."""
    from sdpca.datasets.examples import demo_examples
    from sdpca.io import Column, check_outputs, write_files
    from sdpca.report.run_page import render_report
    from sdpca.report.summary import summarize
    from sdpca.unfolding.estimator import MVU

    check_outputs([report])
    runs = []
    for example in demo_examples():
        with monitoring() as monitor:
            label = Column(example.label_name, [f"{value:g}" for value in example.labels])
            run = solve(MVU(), example.points, monitor, title=example.title, label=label, find_suspects=True)
        runs.append(run)
        if run.solution.status == "cancelled":
            break
    write_files({report: lambda stream: stream.write(render_report(runs))})

    if as_json:
        print_json({"runs": [summarize(run) for run in runs], "report": report})
    else:
        print_verdicts(runs, [report])
    return exit_code(runs)
