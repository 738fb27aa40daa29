"""``sdpca transform``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from sdpca.cli.layout import Layout, takes_layout
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import AsJson, Embedding
from sdpca.cli.printing import print_json, print_lines
from sdpca.cli.saving import Model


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
