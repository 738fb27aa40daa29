"""Options that the commands share, and checks that need no data."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_TOL = 1e-3

AsJson = Annotated[bool, typer.Option("--json", help="Print the outcome as one JSON object.")]


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter(f"{value} is not a positive number.")
    return value


def fraction(value: float) -> float:
    if not 0 < value < 1:
        raise typer.BadParameter(f"{value} is not between 0 and 1.")
    return value


def html_path(path: Path | None) -> Path | None:
    return path and with_suffix_among(path, (".html", ".htm"))


def with_suffix_among(path: Path, suffixes: Sequence[str]) -> Path:
    if path.suffix.lower() not in suffixes:
        raise typer.BadParameter(f"{path} must end in {' or '.join(suffixes)}.")
    return path
