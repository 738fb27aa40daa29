"""The commands under one name."""

from collections.abc import Sequence
from typing import Annotated

import typer

from sdpca.cli.compare import compare, results
from sdpca.cli.dimension import dimension
from sdpca.cli.embed import demo, embed
from sdpca.cli.exchange import export, judge
from sdpca.cli.frames import frames
from sdpca.cli.layers import layers
from sdpca.cli.localize import localize
from sdpca.cli.models import transform, verify
from sdpca.cli.neighbors import neighbors
from sdpca.cli.recognize import recognize
from sdpca.cli.speech import speech
from sdpca.cli.stream import stream

app = typer.Typer(
    add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
)
app.command()(embed)
app.command()(transform)
app.command()(verify)
app.command()(compare)
app.command()(results)
app.command()(stream)
app.command()(localize)
app.command()(dimension)
app.command()(speech)
app.command()(layers)
app.command()(frames)
app.command()(recognize)
app.command()(neighbors)
app.command()(export)
app.command()(judge)
app.command()(demo)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"sdpca {version('sdpca')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Unfold points or a graph by Maximum Variance Unfolding, and prove how near the optimum the answer is.

    Exit codes: 0 done, 2 bad input, 3 result written but tolerance not reached.
    """


def run(arguments: Sequence[str]) -> int:
    """The command's exit code. Wrong usage is a ``ValueError``, as bad input is."""
    try:
        return typer.main.get_command(app).main(list(arguments) or ["--help"], "sdpca", standalone_mode=False)
    except typer.TyperException as error:
        raise ValueError(error.format_message()) from error
