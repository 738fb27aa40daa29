"""Problems out and answers in: ``sdpca export`` and ``sdpca judge``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from sdpca.cli.inputs import Input, input_facts, reads_input
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import (
    DEFAULT_TOL,
    AsJson,
    Certificate,
    Constraints,
    MaxShrink,
    Penalty,
    constraint_options,
    fraction,
    positive,
    with_suffix_among,
)
from sdpca.cli.printing import TOLERANCE_NOT_REACHED, print_json, print_lines

if TYPE_CHECKING:
    from sdpca.exchange import Judgement


@reads_input
def export(
    source: Input,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The program: .dat-s, or .sdplr for SDPLR.")
    ],
    form: Annotated[
        Literal["plain", "sparse", "dense", "low-rank"] | None,
        Option(
            case_sensitive=False,
            help="'sparse' is scaled for outside solvers, and grows only with the edges. 'plain' keeps the "
            "data's units. [default: plain, or low-rank for .sdplr]",
        ),
    ] = None,
    as_json: AsJson = False,
    constraints: Constraints = "inequality",
    max_shrink: MaxShrink = None,
    penalty: Penalty = None,
) -> int:
    """Write the semidefinite program for an outside solver. `sdpca judge` reads its answer."""
    from sdpca.io import check_outputs

    band = constraint_options(constraints, max_shrink, penalty, source.weights)
    suffixes = {None: (".dat-s", ".sdplr"), "low-rank": (".sdplr",)}.get(form, (".dat-s",))
    check_outputs([with_suffix_among(output, suffixes)], [source.path])
    form = form or ("low-rank" if output.suffix.lower() == ".sdplr" else "plain")

    with monitoring() as monitor:
        contents, graph, _ = source.load(monitor, constraints)

        from sdpca.exchange import export_problem

        monitor.show_stage("Writing")
        written = export_problem(graph, output, form=form, **band)
        warnings = monitor.show_warnings()

    if as_json:
        sizes = {"n_points": graph.n_nodes, "n_edges": len(graph.edges), "merged": written.groups.tolist()}
        scaling = {"form": form, "unit": written.unit, "objective_factor": written.objective_factor}
        facts = {"input": source.path.name, **sizes, **scaling, **input_facts(contents)}
        print_json(facts | {"warnings": warnings, "input_notes": monitor.input_notes, "output": output})
    else:
        scaling_line = f"The file's objective times {written.objective_factor:.12g} is the graph's."
        print_lines([] if form == "plain" else [scaling_line], written=[output])
    return 0


# A smaller share of a length is rounding.
_NOTABLE_VIOLATION = 1e-9


def _file(help_text: str) -> Any:
    return Option(metavar="FILE", help=help_text)


@reads_input
def judge(
    source: Input,
    coordinates: Annotated[Path | None, _file("A table or array with a row for each node.")] = None,
    gram: Annotated[Path | None, _file("Or their Gram matrix.")] = None,
    multipliers: Annotated[Path | None, _file("A column with a weight for each edge.")] = None,
    answer: Annotated[Path | None, _file("Instead, the answer of CSDP, DSDP, SDPA or SDPLR.")] = None,
    problem: Annotated[Path | None, _file("The export that it answers. The plain form needs none.")] = None,
    as_json: AsJson = False,
    tol: Annotated[
        float, Option(metavar="GAP", callback=fraction, help="The gap that counts as solved.")
    ] = DEFAULT_TOL,
    constraints: Annotated[
        Literal["inequality", "equality", "soft"] | None,
        Option(case_sensitive=False, help="As for embed. [default: the export's, or inequality]"),
    ] = None,
    max_shrink: MaxShrink = None,
    penalty: Penalty = None,
    time_limit: Annotated[
        float | None,
        Option(
            metavar="SECONDS", callback=positive, help="For supplying coordinates or multipliers not given."
        ),
    ] = None,
    certificate: Certificate = "auto",
) -> int:
    """Prove how near the optimum anyone's answer is. INPUT and its options make the graph, as for embed.

    The exit code is 3 if the gap is above the tolerance.
    """
    from sdpca.exchange.export import recorded_constraints
    from sdpca.io.faults import check_is_file
    from sdpca_solvers.display import finite

    if bool(answer) == bool(coordinates or gram or multipliers):
        raise ValueError("Give either --answer, or any of --coordinates, --gram and --multipliers.")
    for path in filter(None, (coordinates, gram, multipliers, answer, problem)):
        check_is_file(path)
    posed = constraints or (problem and recorded_constraints(problem)) or "inequality"
    band = constraint_options(posed, max_shrink, penalty, source.weights)

    with monitoring() as monitor:
        contents, graph, _ = source.load(monitor, posed)

        from sdpca.exchange import judge as judge_answer

        monitor.show_stage("Judging")
        found = judge_answer(
            graph,
            coordinates,
            multipliers,
            gram=gram,
            answer=answer,
            problem=problem,
            tol=tol,
            time_limit=time_limit,
            certificate=certificate,
            **band,
        )
        warnings = monitor.show_warnings()

    if as_json:
        print_json(
            {"input": source.path.name, "n_points": graph.n_nodes, "n_edges": len(graph.edges)}
            | {"constraints": posed}
            | {name: getattr(found, name) for name in ("status", "tol", "certificate", "rank", "supplied")}
            | {
                name: finite(getattr(found, name))
                for name in ("lower_bound", "upper_bound", "gap", "violation")
            }
            | input_facts(contents)
            | {"warnings": warnings, "input_notes": monitor.input_notes}
        )
    else:
        print_lines(_describe(found, posed == "soft"), [])
    return 0 if found.status == "solved" else TOLERANCE_NOT_REACHED


def _describe(found: "Judgement", is_penalised: bool) -> list[str]:
    from sdpca.report.summary import describe_bounds

    headlines = {
        "solved": f"Solved. The gap is within {found.tol:g}.",
        "unsolved": f"Not solved. The answer does not prove a gap of {found.tol:g}.",
        "infeasible": "Infeasible.",
    }
    lines = [headlines[found.status], *describe_bounds(found, is_penalised)]
    if found.supplied:
        lines.append(f"The answer has no {found.supplied}, so sdpca's own stand in for them.")
    if found.lower_bound == -float("inf") and found.status != "infeasible":
        lines.append("The coordinates leave some edge too short, at any scale that stretches none.")
    if found.violation > _NOTABLE_VIOLATION and found.supplied != "coordinates":
        lines.append(
            f"As given, the worst edge was out of its interval by {found.violation:.2g} of its length."
        )
    return lines
