"""``sdpca compare``."""

from typing import Annotated, get_args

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
)
from sdpca.cli.printing import print_comparison, print_json
from sdpca.cli.solving import TOLERANCE_NOT_REACHED

_SOLVERS = get_args(SolverName)


@reads_input
def compare(
    source: Input,
    report: Report = None,
    as_json: AsJson = False,
    solvers: Annotated[
        list[str] | None, Option(metavar="NAMES", help=f"Any of {', '.join(_SOLVERS)}. [default: all]")
    ] = None,
    time_limit: Annotated[
        float, Option(metavar="SECONDS", callback=positive, help="For each solver.")
    ] = 60.0,
    memory_limit: Annotated[
        float | None,
        Option(metavar="GB", callback=positive, help="For each solver. [default: 80% of what is free]"),
    ] = None,
    constraints: Constraints = "inequality",
    max_shrink: MaxShrink = None,
    tol: Tol = DEFAULT_TOL,
    seed: Seed = 0,
) -> int:
    """Run several solvers on one input, and judge all by the same certificate.

    Each runs in a process of its own. Ctrl-C reports the ones that have finished.
    """
    from sdpca.io import check_outputs, write_files

    names = _parse_solvers(solvers)
    band = constraint_options(constraints, max_shrink)
    outputs = [report] if report else []
    check_outputs(outputs, [source.path])

    with monitoring() as monitor:
        _, graph, n_features = source.load(monitor)

        from sdpca.compare import Limits, OwnSolver, Task, run_trials
        from sdpca.report.comparison import Comparison, render_comparison, summarize_comparison

        task = Task(graph, tol=tol, random_state=seed, **band)
        limits = Limits(time_limit) if memory_limit is None else Limits(time_limit, memory_limit * 1e9)
        contenders = [OwnSolver(name, name) for name in names]
        trials = run_trials(contenders, task, limits, monitor.start_solver, monitor.show_progress)
        comparison = Comparison(source.path.name, n_features, task, limits, trials, monitor.show_warnings())
        monitor.show_stage("Writing")
        write_files({path: lambda stream: stream.write(render_comparison(comparison)) for path in outputs})

    if as_json:
        print_json(summarize_comparison(comparison) | {"report": report and str(report)})
    else:
        print_comparison(comparison, outputs)
    return 0 if comparison.is_settled else TOLERANCE_NOT_REACHED


def _parse_solvers(texts: list[str] | None) -> list[str]:
    names = [name.strip().lower() for text in texts or _SOLVERS for name in text.split(",")]
    for name in names:
        if name not in _SOLVERS:
            raise ValueError(f"--solvers takes any of {', '.join(_SOLVERS)}, not {name!r}.")
    return list(dict.fromkeys(names))
