"""``sdpca export``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from sdpca.cli.inputs import Input, input_facts, reads_input
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import AsJson, Constraints, MaxShrink, Penalty, constraint_options, with_suffix_among
from sdpca.cli.printing import print_json, print_lines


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
