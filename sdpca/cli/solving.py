"""The step that the commands share: unfolding a graph while the user watches."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from sdpca.cli.monitor import Monitor

if TYPE_CHECKING:
    from sdpca.graph import Graph
    from sdpca.io import Column
    from sdpca.report import Run

_TOLERANCE_NOT_REACHED = 3


def solve(
    graph: "Graph",
    monitor: Monitor,
    *,
    title: str,
    n_features: int | None,
    label: "Column | None",
    tol: float,
    n_components: int | Literal["auto"] = 2,
    **solver_options: Any,
) -> "Run":
    from sdpca.report import Run
    from sdpca.unfolding import leading_axes, unfold

    monitor.show_stage("Starting the solver (the first run also compiles it)")
    solution = unfold(graph, tol=tol, callback=monitor.show_progress, **solver_options)
    return Run(
        title=title,
        n_features=n_features,
        graph=graph,
        tol=tol,
        solution=solution,
        embedding=leading_axes(solution, n_components),
        label=label,
        warnings=monitor.show_warnings(),
    )


def exit_code(runs: Sequence["Run"]) -> int:
    return 0 if all(run.solution.status == "solved" for run in runs) else _TOLERANCE_NOT_REACHED
