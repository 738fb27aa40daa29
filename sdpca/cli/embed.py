"""``sdpca embed``."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from typer import Option

from sdpca.cli.exit_codes import TOLERANCE_NOT_REACHED
from sdpca.cli.inputs import Input, input_facts, reads_input
from sdpca.cli.method_runs import (
    method_options,
    refuse_method_options,
    refuse_saving_peers,
    run_by_methods,
    warm_start_options,
)
from sdpca.cli.methods import Given, MethodName, takes_method_options
from sdpca.cli.monitor import monitoring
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
    positive,
    table_path,
)
from sdpca.cli.printing import print_json, print_verdicts
from sdpca.cli.saving import Save, model_output
from sdpca.cli.solving import decomposed, exit_code, solve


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
