"""``sdpca embed`` and ``sdpca demo``: fitting `MVU` while the user watches."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args
from warnings import catch_warnings, simplefilter

import typer
from typer import Option

from sdpca.cli.inputs import Input, input_facts, reads_input
from sdpca.cli.method_runs import (
    method_options,
    refuse_method_options,
    refuse_saving_peers,
    run_by_methods,
    warm_start_options,
)
from sdpca.cli.methods import Given, MethodName, takes_method_options
from sdpca.cli.models import Save, model_output
from sdpca.cli.monitor import Monitor, monitoring
from sdpca.cli.options import (
    DEFAULT_TOL,
    MOST_COMPONENTS,
    AsJson,
    Certificate,
    Constraints,
    Disconnected,
    Embedding,
    MaxShrink,
    Penalty,
    Refine,
    Report,
    Robust,
    Seed,
    SolverName,
    Tol,
    constraint_options,
    html_path,
    positive,
    table_path,
)
from sdpca.cli.printing import TOLERANCE_NOT_REACHED, print_json, print_verdicts

if TYPE_CHECKING:
    import numpy as np

    from sdpca.graph import Graph
    from sdpca.io import Column
    from sdpca.report.run import Run
    from sdpca.unfolding.estimator import MVU


@takes_method_options
@reads_input
def embed(
    source: Input,
    given: Given,
    output: Embedding,
    report: Report = None,
    save: Save = None,
    multipliers: Annotated[
        Path | None,
        Option(metavar="FILE", callback=table_path, help="Also write each edge's multiplier: .csv or .tsv."),
    ] = None,
    as_json: AsJson = False,
    method: Annotated[
        MethodName,
        Option(metavar="NAME", case_sensitive=False, help=f"One of {', '.join(get_args(MethodName))}."),
    ] = "mvu",
    components: Annotated[
        str, Option(metavar="N|auto", help="Axes to write. 'auto' reads their number from the spectrum.")
    ] = "2",
    refine: Refine = None,
    robust: Robust = False,
    prune_shortcuts: Annotated[bool, Option("--prune-shortcuts", help="The same as --robust.")] = False,
    disconnected: Disconnected = "bridge",
    constraints: Constraints = "inequality",
    max_shrink: MaxShrink = None,
    penalty: Penalty = None,
    solver: Annotated[
        Literal["auto", SolverName],
        Option(
            case_sensitive=False, help="'lowrank' is for surfaces, 'alm' for networks and many dimensions."
        ),
    ] = "auto",
    tol: Tol = DEFAULT_TOL,
    certificate: Certificate = "auto",
    time_limit: Annotated[
        float | None,
        Option(metavar="SECONDS", callback=positive, help="Stop the solver and keep its best answer."),
    ] = None,
    memory_limit: Annotated[
        float | None,
        Option(metavar="GB", callback=positive, help="What the solver may allocate. [default: what is free]"),
    ] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the solver's state here, and resume from it.")
    ] = None,
    warm_start: Annotated[
        Literal["decomposition"] | None,
        Option(case_sensitive=False, help="Start the solver from this approximation."),
    ] = None,
    seed: Seed = 0,
) -> int:
    """Unfold the points or the graph in a file, or embed the points by another method.

    The output has one row for each point, in order. Ctrl-C during the solve writes the best answer so far.
    """
    from sdpca.cores import limited_cores
    from sdpca.io import check_outputs, write_files
    from sdpca.io.writing import check_embedding_format, embedding_writer, write_multipliers
    from sdpca.unfolding.options import RESUMING_SOLVERS

    n_components = _parse_components(components)
    outputs = [path for path in (output, report, save, multipliers) if path]
    check_outputs([*outputs, *([checkpoint] if checkpoint else [])], [source.path])
    check_embedding_format(output, source.path)

    if save:
        refuse_saving_peers(method)
    if method != "mvu":
        from sdpca.compare.fits import Request
        from sdpca_solvers.available import available_bytes

        if n_components == "auto":
            raise ValueError(f"--components auto does not apply to {method}. Give a number.")
        request = Request(
            n_components=n_components,
            options=method_options([method], given),
            memory_bytes=available_bytes(),
        )
        return run_by_methods(
            source, [method], request, output=output, save=save, report=report, as_json=as_json
        )

    for flag, value in (("--checkpoint", checkpoint), ("--warm-start", warm_start)):
        if value and solver not in RESUMING_SOLVERS:
            raise ValueError(f"{flag} does not apply to the solver {solver}. Use --solver lowrank or alm.")
    if checkpoint and (robust or prune_shortcuts):
        flag = "--robust" if robust else "--prune-shortcuts"
        raise ValueError(f"A checkpoint belongs to one graph. Leave out --checkpoint or {flag}.")
    band = constraint_options(constraints, max_shrink, penalty, source.weights)
    if warm_start:
        start_options = warm_start_options(given)
    else:
        refuse_method_options({name: given[name] for name in given if name != "jobs"}, "mvu")
    with monitoring(constraints) as monitor, limited_cores(given.get("jobs")):
        # A decomposition needs dense points.
        contents, X = source.load_for_fit(monitor, constraints, keep_sparse=not warm_start)

        from sdpca.unfolding.estimator import MVU

        model = MVU(
            n_components,
            robust=robust,
            refine=refine,
            prune_shortcuts=prune_shortcuts,
            disconnected=disconnected,
            solver=solver,
            tol=tol,
            certificate=certificate,
            time_limit=time_limit,
            memory_limit=memory_limit and 1e9 * memory_limit,
            checkpoint=checkpoint,
            random_state=seed,
            **source.graph_parameters,
            **band,
        )
        is_resumed = checkpoint is not None and checkpoint.exists()
        if warm_start and not is_resumed:
            model.set_params(warm_start=decomposed(model, X, start_options, monitor))
        is_described = as_json or report is not None
        run = solve(
            model, X, monitor, title=source.path.name, label=contents.label, find_suspects=is_described
        )

        from sdpca.io.storage.atomic import Writer
        from sdpca.report.run_page import render_report
        from sdpca.report.summary import summarize

        monitor.show_stage("Writing")
        writers: dict[Path, Writer] = {output: embedding_writer(output, source.path, contents, run.embedding)}
        if report:
            writers[report] = lambda stream: stream.write(render_report([run]))
        if save:
            writers |= model_output(save, model, source, contents)
        if multipliers:
            graph = model.graph_
            per_edge = graph.node_names, graph.edges, graph.lengths, run.solution.multipliers
            writers[multipliers] = lambda stream: write_multipliers(stream, multipliers.suffix, *per_edge)
        write_files(writers)

    if as_json:
        started_from = "checkpoint" if is_resumed else warm_start
        files = {"output": output, "report": report, "model": save, "multipliers": multipliers}
        print_json(summarize(run) | input_facts(contents) | {"started_from": started_from} | files)
    else:
        print_verdicts([run], outputs)
    return exit_code([run]) if run.refine == refine else TOLERANCE_NOT_REACHED


def _parse_components(text: str) -> int | Literal["auto"]:
    if text.lower() == "auto":
        return "auto"
    if not text.isdecimal() or not 1 <= int(text) <= MOST_COMPONENTS:
        raise ValueError(
            f"--components must be 'auto' or a number from 1 to {MOST_COMPONENTS}, not {text!r}."
        )
    return int(text)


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


def solve(
    model: "MVU",
    X: "np.ndarray | Graph",
    monitor: Monitor,
    *,
    title: str,
    label: "Column | None",
    find_suspects: bool,
) -> "Run":
    """Fit the model to X, and describe the outcome."""
    from sdpca.report.quality import Scores
    from sdpca.report.run import Run
    from sdpca.streaming import was_interrupted
    from sdpca.unfolding.estimator import UnsolvedWarning
    from sdpca.unfolding.shortcuts import FoldWarning

    monitor.show_stage("Building the graph and starting the solver")
    # The verdict says it. The filter ends with the monitoring.
    simplefilter("ignore", UnsolvedWarning)
    if find_suspects:
        simplefilter("ignore", FoldWarning)
    model.set_params(callback=monitor.show_progress).fit(X)
    run = Run.of_model(model, title, label)
    if not was_interrupted(model):
        if find_suspects:
            monitor.show_stage("Looking for shortcuts")
            run = run.with_suspects()
        monitor.show_stage("Measuring the picture")
        run = replace(run, scores=Scores.of_model(model, X))
    return replace(run, warnings=monitor.show_warnings(), input_notes=monitor.input_notes)


def decomposed(
    model: "MVU", X: "np.ndarray | Graph", options: dict[str, Any], monitor: Monitor
) -> "np.ndarray":
    """A start for the model's solver."""
    from sdpca.compare.approximate_mvu import decomposition_of
    from sdpca.compare.fits import Request
    from sdpca.graph import Graph

    if isinstance(X, Graph) or model.metric == "precomputed":
        raise ValueError(
            "A decomposition needs coordinates, not a graph or distances. Leave out --warm-start."
        )
    request = Request(options=options, on_progress=monitor.show_step)
    metric = {"metric": model.metric, "metric_params": model.metric_params}
    # The fit gives those on the graph, and the faults of a start are not those of the result.
    with catch_warnings(action="ignore", category=UserWarning):
        return decomposition_of(request, n_components="auto", **metric).fit(X).embedding_


def exit_code(runs: Sequence["Run"]) -> int:
    return 0 if all(run.solution.status == "solved" for run in runs) else TOLERANCE_NOT_REACHED
