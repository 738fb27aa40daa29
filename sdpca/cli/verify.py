"""``sdpca verify``."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from sdpca.cli.exit_codes import TOLERANCE_NOT_REACHED
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import AsJson, Certificate, fraction
from sdpca.cli.printing import print_json, print_lines
from sdpca.cli.saving import Model

if TYPE_CHECKING:
    from sdpca.saving import Verification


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
