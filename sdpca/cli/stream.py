"""``sdpca stream``."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from sdpca.cli.inputs import Input, Metric, reads_input
from sdpca.cli.models import Save, model_output
from sdpca.cli.monitor import Monitor, monitoring
from sdpca.cli.options import (
    DEFAULT_TOL,
    MOST_COMPONENTS,
    AsJson,
    Constraints,
    Disconnected,
    Embedding,
    MaxShrink,
    Penalty,
    Refine,
    Robust,
    Seed,
    Tol,
    constraint_options,
    positive,
)
from sdpca.cli.printing import TOLERANCE_NOT_REACHED, print_json, print_lines

if TYPE_CHECKING:
    from sdpca.io import Points
    from sdpca.streaming import StreamUpdate

Method = Literal["mvu", "hebbian", "kernel-hebbian"]

# The Hebbian methods take many small batches, which would each get a line.
_MOST_ANNOUNCED = 10


@reads_input
def stream(
    source: Input,
    output: Embedding,
    earlier: Annotated[
        list[Path] | None, Argument(metavar="EARLIER", help="Files whose rows come before INPUT's.")
    ] = None,
    save: Save = None,
    as_json: AsJson = False,
    method: Annotated[
        Method, Option(case_sensitive=False, help="The Hebbian methods approximate PCA and kernel PCA.")
    ] = "mvu",
    batch_size: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Rows in each update. [default: a file, or a tenth of the only one]"),
    ] = None,
    window: Annotated[
        int | None, Option(metavar="N", min=2, help="Keep only the latest N points. [default: all]")
    ] = None,
    components: Annotated[int, Option(metavar="N", min=1, max=MOST_COMPONENTS, help="Axes to write.")] = 2,
    refine: Refine = None,
    robust: Robust = False,
    disconnected: Disconnected = "bridge",
    constraints: Constraints = "inequality",
    max_shrink: MaxShrink = None,
    penalty: Penalty = None,
    tol: Tol = DEFAULT_TOL,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", callback=positive, help="For the solve of each update.")
    ] = None,
    bandwidth: Annotated[
        float | None,
        Option(metavar="H", callback=positive, help="For kernel-hebbian. [default: the median distance]"),
    ] = None,
    centers: Annotated[
        int | None,
        Option(metavar="N", min=1, help="For kernel-hebbian, drawn from all the rows. [default: 200]"),
    ] = None,
    seed: Seed = 0,
) -> int:
    """Embed points batch by batch, each time from the previous answer.

    The output has a row for each point in the last window, in order. Ctrl-C writes the answer so far.
    """
    import sdpca
    from sdpca.io import Column, check_outputs, write_embedding, write_files
    from sdpca.io.writing import check_embedding_format
    from sdpca.report.quality import Scores, summarize_scores
    from sdpca.report.run import count_gave_way
    from sdpca.report.summary import describe_sweep, summarize_sweep

    paths = [*(earlier or []), source.path]
    outputs = [output, *([save] if save else [])]
    check_outputs(outputs, paths)
    check_embedding_format(output)
    if source.metric is Metric.PRECOMPUTED:
        raise ValueError("A stream needs coordinates. For precomputed distances, use sdpca embed.")
    for_mvu = {
        "neighbors": source.neighbors,
        "cliques": source.cliques,
        "metric": source.metric not in (None, Metric.EUCLIDEAN),
        "robust": robust,
        "refine": refine,
        "penalty": penalty,
        "disconnected": disconnected != "bridge",
        "constraints": constraints != "inequality",
        "max-shrink": max_shrink is not None,
        "tol": tol != DEFAULT_TOL,
        "time-limit": time_limit,
    }
    for_kernel = {"bandwidth": bandwidth, "centers": centers}
    for owner, options in ("mvu", for_mvu), ("kernel-hebbian", for_kernel):
        if owner != method and (names := [name for name, value in options.items() if value]):
            raise ValueError(f"--{names[0]} does not apply to {method}. Leave it out.")
    band = constraint_options(constraints, max_shrink, penalty, source.weights)

    with monitoring(constraints) as monitor:
        table, points, sizes = _read_all(source, paths, monitor)
        common: dict[str, Any] = {"n_components": components, "window": window, "random_state": seed}
        model: Any
        if method == "mvu":
            model = sdpca.MVU(
                **source.graph_parameters,
                robust=robust,
                refine=refine,
                disconnected=disconnected,
                tol=tol,
                time_limit=time_limit,
                callback=monitor.show_progress,
                **band,
                **common,
            )
        elif method == "hebbian":
            model = sdpca.HebbianPCA(**common)
        else:
            model = sdpca.HebbianPCA(
                kernel="gaussian", n_centers=centers, bandwidth=bandwidth or "median", **common
            )
        n_gave_way = []

        def follow(n_done: int, n_batches: int) -> None:
            if n_done and method == "mvu":
                n_gave_way.append(count_gave_way(model.graph_, model.solution_))
            if n_done < n_batches and (
                method == "mvu" or (n_done + 1) % -(-n_batches // _MOST_ANNOUNCED) == 0
            ):
                announce = monitor.start_solver if method == "mvu" else monitor.start_method
                announce(f"batch {n_done + 1} of {n_batches}")

        files = [points.values[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]
        result = sdpca.fit_stream(model, files, batch_size=batch_size, callback=follow)

        monitor.show_stage("Writing")
        held, embedding = result.rows, result.embedding
        carried = [Column(column.name, column.values[held]) for column in points.carried]
        write_files(
            {output: lambda file: write_embedding(file, output.suffix, embedding, carried)}
            | (model_output(save, model, source, table) if save else {})
        )
        scores = None
        if not result.is_interrupted:
            scores = Scores.of(points.values[held], embedding, **source.metric_options)
        warnings = monitor.show_warnings()

    updates = [_summarize(update, count) for update, count in zip_longest(result.updates, n_gave_way)]
    trials = getattr(model, "neighbor_sweep_", ())
    summary = {
        "inputs": [str(path) for path in paths],
        "method": method,
        "n_rows": sum(sizes),
        "n_seen": held.stop,
        "n_points": len(embedding),
        "n_features": points.values.shape[1],
        "n_components": components,
        **{name: value for name, value in updates[-1].items() if name not in ("n_seen", "seconds")},
        **({"neighbor_sweep": summarize_sweep(trials)} if method == "mvu" else {}),
        "eigenvalues": model.eigenvalues_.tolist(),
        **summarize_scores(scores),
        "updates": updates,
        "warnings": list(warnings),
        "input_notes": monitor.input_notes,
        "output": output,
        "model": save,
    }
    if as_json:
        print_json(summary)
    else:
        print_lines(
            [*_describe(summary), *describe_sweep(trials), *(scores.sentences if scores else [])], outputs
        )
    is_done = not result.is_interrupted and summary.get("status", "solved") == "solved"
    return 0 if is_done else TOLERANCE_NOT_REACHED


def _read_all(source: Input, paths: Sequence[Path], monitor: Monitor) -> tuple["Points", "Points", list[int]]:
    """The files' rows as one table, the same as it is embedded, and how many rows each file gave."""
    from sdpca.io.contents import join_points
    from sdpca.neighbors.metrics import check_rows

    # A batch may well have fewer points than features.
    transpose = source.transpose if len(paths) == 1 else bool(source.transpose)
    files = [replace(source, path=path, transpose=transpose).load_points(monitor)[0] for path in paths]
    table = join_points(paths, files)
    points = replace(table, values=table.standardized()) if source.standardize else table
    sizes = [file.values.shape[0] for file in files]
    # Here a bad row can still be named by its file.
    for path, (start, end) in zip(paths, pairwise(accumulate(sizes, initial=0)), strict=True):
        check_rows(points.values[start:end], source.metric_options["metric"], str(path))
    return table, points, sizes


def _summarize(update: "StreamUpdate", n_gave_way: int | None) -> dict[str, Any]:
    from sdpca_solvers.display import finite

    if update.status is None:
        return {"n_seen": update.n_seen, "seconds": update.seconds}
    bounds = {name: finite(getattr(update, name)) for name in ("lower_bound", "upper_bound", "gap")}
    return asdict(update) | bounds | {"n_edges_gave_way": n_gave_way}


def _describe(summary: dict[str, Any]) -> list[str]:
    from sdpca.report.summary import describe_giving_way, describe_refinement

    n_seen, n_rows = summary["n_seen"], summary["n_rows"]
    lines = [
        f"Rows {n_seen - summary['n_points'] + 1:,} to {n_seen:,} of {n_rows:,} are embedded, "
        f"after update {len(summary['updates']):,}."
    ]
    if n_seen < n_rows:
        lines.append("The stream was interrupted.")
    if "status" not in summary:
        return [*lines, "The components are approximate, and nothing is proven of them."]
    gap = "unknown" if summary["gap"] is None else f"{summary['gap']:.2g} ({summary['certificate']})"
    lines.append(f"The last solve ended as '{summary['status']}'. Its gap is {gap}.")
    if (n_edges := summary["n_edges_gave_way"]) is not None:
        lines.append(f"That gap is of the variance less the penalties. {describe_giving_way(n_edges)}")
    return [*lines, describe_refinement(summary["refine"])] if summary["refine"] else lines
