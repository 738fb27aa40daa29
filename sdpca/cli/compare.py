"""``sdpca compare`` and ``sdpca results``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from typer import BadParameter, Option

from sdpca.cli.inputs import Input, input_facts, reads_input
from sdpca.cli.method_runs import method_options, refuse_method_options, run_comparison
from sdpca.cli.methods import Given, MethodName, takes_method_options
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import (
    DEFAULT_TOL,
    MOST_COMPONENTS,
    AsJson,
    Constraints,
    MaxShrink,
    Penalty,
    Refine,
    Report,
    Seed,
    constraint_options,
    fraction,
    json_path,
    positive,
    split_names,
)
from sdpca.cli.printing import TOLERANCE_NOT_REACHED, print_comparison, print_json

if TYPE_CHECKING:
    from sdpca_solvers import Progress


from typer import Argument

from sdpca.cli.printing import print_lines, table_lines

_METHODS = get_args(MethodName)


@takes_method_options
@reads_input
def compare(
    source: Input,
    given: Given,
    report: Report = None,
    as_json: AsJson = False,
    solvers: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="sdpca's (auto, lowrank, alm, barrier, barrier-cg, cvxpy), programs (csdp, dsdp, sdpa, "
            "sdplr, lorads), CVXPY's (scs, clarabel, mosek), or your own function as file.py:name or "
            "module:name. 'all' is sdpca's but auto, and 'installed' every one that is found. [default: all]",
        ),
    ] = None,
    methods: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help=f"Compare methods instead: all, or any of {', '.join(_METHODS)}."),
    ] = None,
    components: Annotated[
        int, Option(metavar="N", min=1, max=MOST_COMPONENTS, help="Axes of each embedding, with --methods.")
    ] = 2,
    time_limit: Annotated[
        float, Option(metavar="SECONDS", callback=positive, help="For each solver or method.")
    ] = 60.0,
    memory_limit: Annotated[
        float | None,
        Option(metavar="GB", callback=positive, help="For each of them. [default: 80% of what is free]"),
    ] = None,
    constraints: Constraints = "inequality",
    max_shrink: MaxShrink = None,
    penalty: Penalty = None,
    refine: Refine = None,
    tol: Annotated[
        list[str] | None,
        Option(
            metavar="GAPS", help=f"The gap at which to stop, or several to time. [default: {DEFAULT_TOL}]"
        ),
    ] = None,
    repeats: Annotated[int, Option(metavar="N", min=1, help="Runs of each solver at each gap.")] = 1,
    results: Annotated[
        Path | None,
        Option(
            metavar="FILE", callback=json_path, help="Keep each trial in this JSON file, and resume from it."
        ),
    ] = None,
    seed: Seed = 0,
) -> int:
    """Run several solvers, or several embedding methods, on one input, and judge all in the same way.

    Each runs in a process of its own. Ctrl-C reports the ones that have finished.
    """
    from sdpca.io import check_outputs, write_files

    outputs = [report] if report else []
    written = [*outputs, *([results] if results else [])]
    check_outputs(written, [source.path])
    tols, memory_bytes = _parse_gaps(tol), memory_limit and memory_limit * 1e9
    band = constraint_options(constraints, max_shrink, penalty, source.weights)

    if methods:
        if len(tols) > 1:
            raise ValueError("Several gaps are for a comparison of solvers. Give --tol one.")
        for flag, is_given in {"--repeats": repeats > 1, "--results": results}.items():
            if is_given:
                raise ValueError(f"{flag} is for a comparison of solvers, not of --methods.")
        names = _parse_methods(methods)
        given = {**given, "tol": tols[0]} if tol else given
        options = method_options(names, given, general=("time_limit", "memory_limit", "repeats"))
        return run_comparison(
            source,
            ["all"] if "all" in split_names(methods) else names,
            options,
            report=report,
            as_json=as_json,
            n_components=components,
            time_limit=time_limit,
            memory_limit=memory_bytes,
        )

    typed = {name: value for name, value in given.items() if name != "jobs"}
    refuse_method_options(typed, "a comparison of solvers", others=("components", "refine"))
    with monitoring(constraints) as monitor:
        contents, graph, n_features = source.load(monitor, constraints)

        from sdpca.compare import compare_solvers
        from sdpca.report.comparison import ComparisonView, render_comparison, summarize_comparison

        def show(solver: str, progress: "Progress | None") -> None:
            if progress is None:
                monitor.start_solver(solver)
            else:
                monitor.show_progress(progress)

        comparison = compare_solvers(
            graph,
            [name.strip() for text in solvers or ["all"] for name in text.split(",")],
            tol=tols,
            time_limit=time_limit,
            memory_limit=memory_bytes,
            repeats=repeats,
            n_jobs=given.get("jobs"),
            random_state=seed,
            results=results,
            title=source.path.name,
            callback=show,
            **band,
        )
        view = ComparisonView(comparison, n_features, monitor.show_warnings(), monitor.input_notes)
        monitor.show_stage("Writing")
        write_files({path: lambda stream: stream.write(render_comparison(view)) for path in outputs})

    if as_json:
        print_json(
            summarize_comparison(view) | input_facts(contents) | {"report": report, "results": results}
        )
    else:
        print_comparison(view, graph, written)
    return 0 if view.is_settled else TOLERANCE_NOT_REACHED


def _parse_gaps(texts: list[str] | None) -> list[float]:
    try:
        return [fraction(float(text)) or DEFAULT_TOL for text in split_names(texts or [str(DEFAULT_TOL)])]
    except (BadParameter, ValueError):
        raise ValueError(f"--tol takes numbers between 0 and 1, not {','.join(texts or [])!r}.") from None


def _parse_methods(texts: list[str]) -> list[str]:
    names = split_names(texts)
    for name in names:
        if name not in (*_METHODS, "all"):
            raise ValueError(f"--methods takes all, or any of {', '.join(_METHODS)}, not {name!r}.")
    return list(_METHODS if "all" in names else dict.fromkeys(names))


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
