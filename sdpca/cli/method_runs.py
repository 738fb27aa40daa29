"""What ``embed --method`` and ``compare --methods`` do: check the options, run, and tell the outcome."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import warn

from sdpca.cli.inputs import Input, input_facts
from sdpca.cli.methods import METHOD_OPTIONS, Given
from sdpca.cli.models import model_output
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import try_cluster
from sdpca.cli.printing import TOLERANCE_NOT_REACHED, print_json, print_methods
from sdpca.spelling import option

if TYPE_CHECKING:
    from sdpca.compare.fits import Request
    from sdpca.io.storage.atomic import Writer

_OF_SCIKIT_LEARN = ("pca", "isomap", "lle", "ltsa")
_FOR_ANY_METHOD = {
    *("path", "standardize", "label", "ignore", "array", "kind", "header", "transpose"),
    *("output", "report", "save", "as_json", "components", "method", "methods"),
}


def refuse_method_options(given: Given, what: str, others: Collection[str] = ()) -> None:
    """For a command that runs only MVU."""
    _refuse([name for name in given if name in METHOD_OPTIONS or name in others], what)


def method_options(names: Sequence[str], given: Given, general: Collection[str] = ()) -> dict[str, Any]:
    """The options for the methods. Each must matter to one of them, or be among the `general` ones."""
    from sdpca.compare.methods import check_options

    options = {name: value for name, value in given.items() if name not in {*_FOR_ANY_METHOD, *general}}
    if options.get("metric") == "euclidean":
        del options["metric"]
    check_options([(name, {}) for name in names], options)
    try_cluster(options.get("scheduler"))
    return options


def refuse_saving_peers(method: str) -> None:
    if method in _OF_SCIKIT_LEARN:
        raise ValueError(f"--save does not apply to {method}, which is scikit-learn's. Leave it out.")


def warm_start_options(given: Given) -> dict[str, Any]:
    """The options of a decomposition that starts the exact solver, which proves the gap itself."""
    _refuse([name for name in given if name in ("leaf_method", "certify")], "a warm start")
    shared = {name: value for name, value in given.items() if name in (*METHOD_OPTIONS, "neighbors", "seed")}
    return method_options(["decomposition"], shared)


def _refuse(names: Sequence[str], what: str) -> None:
    if names:
        raise ValueError(f"{option(names[0])} does not apply to {what}. Leave it out.")


def run_by_methods(
    source: Input,
    names: Sequence[str],
    request: "Request",
    *,
    output: Path,
    save: Path | None,
    report: Path | None,
    as_json: bool,
) -> int:
    """Embed by the only one of the methods, in this process."""
    from sdpca.compare.method_trials import comparison_of, run_method_here
    from sdpca.io import write_files
    from sdpca.io.writing import embedding_writer
    from sdpca.report.methods import MethodRuns, render_methods, summarize_embedding

    with monitoring() as monitor:
        contents, points = source.load_points(monitor)
        request = replace(request, on_progress=monitor.show_step, keeps_model=save is not None)
        monitor.show_stage(f"Running {names[0]}")
        trial = run_method_here(names[0], points, request)
        fit = trial.fit
        assert fit is not None
        if output.suffix.lower() in (".npy", ".h5ad") and fit.spread is not None:
            warn(
                f"An {output.suffix} file holds only the axes. Write .csv or .tsv for the spread.",
                stacklevel=1,
            )
        comparison = comparison_of([trial], points, request.n_components, source.path.name)
        runs = MethodRuns.of(comparison, warnings=monitor.show_warnings(), input_notes=monitor.input_notes)
        monitor.show_stage("Writing")
        writers: dict[Path, Writer] = {
            output: embedding_writer(output, source.path, contents, fit.embedding, fit.spread, names[0])
        }
        if report:
            writers[report] = lambda stream: stream.write(render_methods(runs, contents.label))
        write_files(writers | (model_output(save, fit.model, source, contents) if save else {}))

    if as_json:
        written = {"output": output, "model": save}
        print_json(summarize_embedding(runs) | written | input_facts(contents) | {"report": report})
    else:
        print_methods(runs, [path for path in (output, report, save) if path])
    return 0 if runs.is_settled else TOLERANCE_NOT_REACHED


def run_comparison(
    source: Input,
    names: Sequence[str],
    options: Given,
    *,
    report: Path | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """The `settings` are for `compare_methods`."""
    from sdpca.compare.method_trials import compare_methods
    from sdpca.compare.methods import parameter_of
    from sdpca.io import write_files
    from sdpca.report.methods import MethodRuns, render_methods, summarize_methods

    with monitoring() as monitor:
        contents, points = source.load_points(monitor)
        comparison = compare_methods(
            points,
            names,
            title=source.path.name,
            callback=lambda name, step: monitor.show_step(step) if step else monitor.start_method(name),
            **settings,
            **{parameter_of(name): value for name, value in options.items()},
        )
        runs = MethodRuns.of(comparison, warnings=monitor.show_warnings(), input_notes=monitor.input_notes)
        monitor.show_stage("Writing")
        if report:
            write_files({report: lambda stream: stream.write(render_methods(runs, contents.label))})

    if as_json:
        print_json(summarize_methods(runs) | input_facts(contents) | {"report": report})
    else:
        print_methods(runs, [report] if report else [])
    return 0 if runs.is_settled else TOLERANCE_NOT_REACHED
