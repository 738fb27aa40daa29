"""Options that the commands share, and checks that need no data."""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from functools import update_wrapper
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

DEFAULT_TOL = 1e-3
DEFAULT_NEIGHBORS = 10
# Axes past a solution's rank are zeros, so more than this can only be a slip.
MOST_COMPONENTS = 1000

SolverName = Literal["lowrank", "alm", "barrier", "barrier-cg", "cvxpy"]


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter(f"{value} is not a positive number.")
    return value


def fraction(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise typer.BadParameter(f"{value} is not between 0 and 1.")
    return value


def not_negative(value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise typer.BadParameter(f"{value} is not a number from 0 up.")
    return value


def share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter(f"{value} is not a share from 0 to 1.")
    return value


def try_cluster(scheduler: str | None) -> None:
    """Before any input is read."""
    if scheduler is not None:
        from sdpca.parallel.cluster import check_cluster

        check_cluster(scheduler)


def count_or_auto(text: str) -> int | str:
    if text.lower() == "auto":
        return "auto"
    try:
        count = int(text)
    except ValueError:
        count = 0
    if count < 1:
        raise typer.BadParameter(f"{text} is neither 'auto' nor a whole number from 1 up.")
    return count


def above_one(value: float | None) -> float | None:
    if value is not None and not 1 < value < math.inf:
        raise typer.BadParameter(
            f"{value} is not a number above 1. A weaker penalty cannot bound the variance."
        )
    return value


def constraint_options(
    constraints: str, max_shrink: float | None, penalty: float | None, weights: str | None
) -> dict[str, Any]:
    """For `unfold`. ``weights`` is the option that names their column."""
    if max_shrink is not None and constraints != "equality":
        raise ValueError("--max-shrink needs --constraints equality.")
    if penalty is not None and constraints != "soft":
        raise ValueError("--penalty needs --constraints soft.")
    if weights is not None and constraints != "soft":
        raise ValueError(
            "--weights says how far each edge is trusted, and needs --constraints soft. If the column holds "
            "the edges' lengths, name it with --lengths."
        )
    given = {"constraints": constraints, "max_shrink": max_shrink, "penalty": penalty}
    return {name: value for name, value in given.items() if value is not None}


def check_minkowski(metric: str | None, minkowski_p: float | None) -> None:
    if (metric == "minkowski") != (minkowski_p is not None):
        raise ValueError("--metric minkowski and --minkowski-p must be given together.")


def split_names(texts: Sequence[str]) -> list[str]:
    """An option may be repeated, or list its values with commas."""
    return [name.strip().lower() for text in texts for name in text.split(",")]


def embedding_path(path: Path) -> Path:
    return with_suffix_among(path, (".csv", ".tsv", ".npy", ".parquet", ".pq", ".h5ad"))


def table_path(path: Path | None) -> Path | None:
    return path and with_suffix_among(path, (".csv", ".tsv"))


def json_path(path: Path | None) -> Path | None:
    return path and with_suffix_among(path, (".json",))


def html_path(path: Path | None) -> Path | None:
    return path and with_suffix_among(path, (".html", ".htm"))


def with_suffix_among(path: Path, suffixes: Sequence[str]) -> Path:
    if path.suffix.lower() not in suffixes:
        raise typer.BadParameter(f"{path} must end in {' or '.join(suffixes)}.")
    return path


AsJson = Annotated[bool, typer.Option("--json", help="Print the outcome as one JSON object.")]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE", callback=html_path, help="Also write an offline HTML report.")
]
Embedding = Annotated[
    Path,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=embedding_path,
        help="The embedding: .csv, .tsv, .npy or .parquet. For embed, also .h5ad if INPUT is.",
    ),
]
Neighbors = Annotated[
    int | None,
    typer.Option(
        "--neighbors",
        "-k",
        metavar="N",
        min=1,
        help=f"Neighbours of each point. [default: {DEFAULT_NEIGHBORS}]",
    ),
]
GraphNeighbors = Annotated[
    Any,
    typer.Option(
        "--neighbors",
        "-k",
        metavar="N|auto",
        parser=count_or_auto,
        help=f"Neighbours of each point. 'auto' takes the best picture's. [default: {DEFAULT_NEIGHBORS}]",
    ),
]
MinkowskiP = Annotated[
    float | None, typer.Option(metavar="P", min=1, help="The power of --metric minkowski.")
]
Standardize = Annotated[bool, typer.Option("--standardize", help="Scale each column to variance 1.")]
Quick = Annotated[bool, typer.Option("--quick", help="Skip the spectra and the controls.")]
Constraints = Annotated[
    Literal["inequality", "equality", "soft"],
    typer.Option(
        case_sensitive=False, help="Edges may shrink, must keep their lengths, or stretch at a price."
    ),
]
Penalty = Annotated[
    float | None,
    typer.Option(metavar="P", callback=above_one, help="The price under soft constraints. [default: 3]"),
]
Refine = Annotated[
    Literal["distances", "neighbors"] | None,
    typer.Option(
        case_sensitive=False, help="Then restore the edges' lengths, or part the neighbourhoods. Not proven."
    ),
]
Disconnected = Annotated[
    Literal["bridge", "separate"],
    typer.Option(case_sensitive=False, help="Join separate clusters, or unfold each alone and arrange them."),
]
Robust = Annotated[
    bool,
    typer.Option("--robust", help="Unfold through false links and stray points, and list the edges cut."),
]
MaxShrink = Annotated[
    float | None,
    typer.Option(
        metavar="SHARE", callback=share, help="What an edge may lose under equality. [default: 0.01]"
    ),
]
Tol = Annotated[float, typer.Option(metavar="GAP", callback=fraction, help="The gap at which to stop.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the random choices.")]
Jobs = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="The most cores to use. [default: all that are allowed]"),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Share the work out on this Dask cluster instead.")
]
Certificate = Annotated[
    Literal["auto", "factorised", "randomised"],
    typer.Option(
        case_sensitive=False, help="How to prove the upper bound. 'auto' factorises where that is cheap."
    ),
]


Command = Callable[..., int]


def gathers(name: str, group: type) -> Callable[[Command], Command]:
    """Show Typer a dataclass's fields in place of the parameter `name`, which gets them as one."""
    fields = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        def gathering(**values: Any) -> int:
            gathered = group(**{field: values.pop(field) for field in fields})
            return command(**{name: gathered}, **values)

        return in_place_of(command, gathering, name, fields.values())

    return decorate


def in_place_of(command: Command, wrapper: Command, name: str, added: Iterable[inspect.Parameter]) -> Command:
    """Give `wrapper` the command's help and parameters, less `name`, and then the `added` ones."""
    own = (one for one in inspect.signature(command).parameters.values() if one.name != name)
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *added)]
    update_wrapper(wrapper, command)
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {one.name: one.annotation for one in parameters}
    return wrapper
