"""The step that the commands share: fitting `MVU` while the user watches."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings, simplefilter

from sdpca.cli.exit_codes import TOLERANCE_NOT_REACHED
from sdpca.cli.monitor import Monitor

if TYPE_CHECKING:
    import numpy as np

    from sdpca.graph import Graph
    from sdpca.io import Column
    from sdpca.report.run import Run
    from sdpca.unfolding.estimator import MVU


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
