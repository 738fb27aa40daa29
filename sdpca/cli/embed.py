"""``sdpca embed``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from sdpca.cli.inputs import Input, reads_input
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import (
    DEFAULT_TOL,
    AsJson,
    Constraints,
    MaxShrink,
    Report,
    Seed,
    SolverName,
    Tol,
    constraint_options,
    positive,
    with_suffix_among,
)
from sdpca.cli.printing import print_json, print_verdicts
from sdpca.cli.solving import exit_code, solve

# Axes past the solution's rank are zeros, so more than this can only be a slip.
_MOST_COMPONENTS = 1000


@reads_input
def embed(
    source: Input,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The embedding: .csv, .tsv or .npy.")
    ],
    report: Report = None,
    as_json: AsJson = False,
    components: Annotated[
        str, Option(metavar="N|auto", help="Axes to write. 'auto' reads their number from the spectrum.")
    ] = "2",
    prune_shortcuts: Annotated[
        bool, Option("--prune-shortcuts", help="Remove edges that tie distant parts together.")
    ] = False,
    constraints: Constraints = "inequality",
    max_shrink: MaxShrink = None,
    solver: Annotated[
        Literal["auto", SolverName],
        Option(case_sensitive=False, help="'barrier' is for small graphs, and 'cvxpy' the slow reference."),
    ] = "auto",
    tol: Tol = DEFAULT_TOL,
    time_limit: Annotated[
        float | None,
        Option(metavar="SECONDS", callback=positive, help="Stop the solver and keep its best answer."),
    ] = None,
    seed: Seed = 0,
) -> int:
    """Unfold the points or the graph in a file.

    The output has one row for each point, in order. Ctrl-C during the solve writes the best answer so far.
    """
    from sdpca.io import EMBEDDING_SUFFIXES, check_outputs, write_embedding, write_files

    n_components = _parse_components(components)
    band = constraint_options(constraints, max_shrink)
    outputs = [with_suffix_among(output, EMBEDDING_SUFFIXES), *([report] if report else [])]
    check_outputs(outputs, [source.path])

    with monitoring() as monitor:
        contents, graph, n_features = source.load(monitor)
        run = solve(
            graph,
            monitor,
            title=source.path.name,
            n_features=n_features,
            label=contents.label,
            n_components=n_components,
            prune_shortcuts=prune_shortcuts,
            find_suspects=as_json or report is not None,
            solver=solver,
            tol=tol,
            time_limit=time_limit,
            random_state=seed,
            **band,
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
