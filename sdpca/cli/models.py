"""Models in files: ``--save``, ``sdpca transform`` and ``sdpca verify``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sdpca.cli.inputs import Input

if TYPE_CHECKING:
    from sdpca.io import Edges, Points
    from sdpca.io.storage.atomic import Writer

from typing import TYPE_CHECKING

from sdpca.cli.layout import Layout, takes_layout
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import AsJson, Certificate, Embedding, fraction
from sdpca.cli.printing import TOLERANCE_NOT_REACHED, print_json, print_lines

if TYPE_CHECKING:
    from sdpca.saving import Verification


Save = Annotated[
    Path | None, Option(metavar="MODEL", help="Also save the model, for sdpca transform and sdpca verify.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file that --save or sdpca.save wrote.")]


def model_output(path: Path, model: Any, source: Input, contents: "Points | Edges") -> dict[Path, "Writer"]:
    """For `write_files`: the model, with what was done to the `contents` of the input before the fit."""
    from sdpca.io import Points
    from sdpca.io.scales import fitted_scaler
    from sdpca.saving.files import model_writer
    from sdpca.saving.preparation import Preparation

    if not isinstance(contents, Points):
        return {path: model_writer(model, Preparation())}
    preparation = Preparation(
        # Columns that share a name can only be told apart by position.
        contents.names if len(set(contents.names)) == len(contents.names) else (),
        source.read_options,
        fitted_scaler(contents.values) if source.standardize else None,
    )
    return {path: model_writer(model, preparation)}


@takes_layout
def transform(
    model: Model,
    path: Annotated[Path, Argument(metavar="INPUT", help="New points, with the columns of the training.")],
    output: Embedding,
    layout: Layout,
    as_json: AsJson = False,
) -> int:
    """Place new points in a saved embedding. This interpolates, and proves nothing.

    INPUT is read and standardised as the training file was. The output has one row for each point, in order.
    """
    from sdpca.io import check_outputs, write_embedding, write_files
    from sdpca.io.writing import check_embedding_format

    check_outputs([output], [model, path])
    check_embedding_format(output)

    from sdpca.saving.new_rows import place_rows

    with monitoring() as monitor:
        monitor.show_stage("Reading and placing the points")
        estimator, points, places = place_rows(model, path, layout.read_options)
        is_table = output.suffix.lower() != ".npy"
        spread = estimator.spread(points.values) if is_table and hasattr(estimator, "spread") else None
        monitor.show_stage("Writing")
        write_files(
            {output: lambda file: write_embedding(file, output.suffix, places, points.carried, spread)}
        )
        warnings = monitor.show_warnings()

    name = type(estimator).__name__
    if as_json:
        print_json(
            {
                "model": model,
                "estimator": name,
                "input": path.name,
                "n_points": len(places),
                "n_features": estimator.n_features_in_,
                "n_components": places.shape[1],
                "warnings": list(warnings),
                "output": output,
            }
        )
    else:
        placed = f"{path.name}: {len(places):,} point(s) placed by the {name} in {model}."
        print_lines([placed, "The places are interpolated, and nothing is proven of them."], [output])
    return 0


def verify(
    model: Model,
    as_json: AsJson = False,
    tol: Annotated[
        float | None,
        Option(metavar="GAP", callback=fraction, help="The gap to ask for. [default: the solve's]"),
    ] = None,
    certificate: Certificate = "auto",
) -> int:
    """Prove a saved model's bounds again, from its graph, coordinates and multipliers, without solving.

    The exit code is 3 if the model is not what it states, or if its gap is above the tolerance.
    """
    from sdpca import saving
    from sdpca_solvers.display import finite

    with monitoring() as monitor:
        monitor.show_stage("Checking")
        found = saving.verify(model, tol, certificate=certificate)

    if as_json:
        print_json(
            {
                "model": model,
                "passed": found.passed,
                "faults": list(found.faults),
                **{
                    name: finite(getattr(found, name))
                    for name in ("lower_bound", "upper_bound", "gap", "tol")
                },
                "certificate": found.certificate,
                "refine": found.refinement,
            }
        )
    else:
        print_lines([f"{model}: {_headline(found)}", *found.faults, *_describe_bounds(found)], [])
    return 0 if found.passed else TOLERANCE_NOT_REACHED


def _headline(found: "Verification") -> str:
    if found.faults:
        return "FAILED. The model is not what it states."
    if not found.passed and found.lower_bound == -float("inf"):
        return "FAILED. The model is what it states, but its embedding does not meet the constraints."
    if not found.passed:
        return f"FAILED. The stated bounds hold, but the gap is not within {found.tol:g}."
    within = "" if found.tol is None else f", and the gap is within {found.tol:g}"
    return f"Passed. The stated bounds hold{within}."


def _describe_bounds(found: "Verification") -> list[str]:
    from sdpca.report.summary import describe_bounds

    lines = describe_bounds(found, found.is_penalised)
    if found.refinement:
        lines.append(
            f"The model's picture was refined by {found.refinement}. That picture is neither checked nor "
            "proven: the bounds are of the unfolding that it was made from."
        )
    return lines
