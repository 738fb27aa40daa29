"""Checks shared by the solvers' options."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        wanted = "a positive integer" if least == 1 else f"an integer of at least {least}"
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def under_either_name(name: str, value: Any, alias: str, aliased: Any, default: int) -> Any:
    """A parameter that is None unless given, or else its alias, which carries the default."""
    if value is None:
        return aliased
    if np.ndim(aliased) or aliased not in (default, value):
        raise ValueError(f"{name} and {alias} set the same thing. Give only one of them.")
    return value


def check_ranks(rank: int | None, max_rank: int | None) -> None:
    for name, value in ("rank", rank), ("max_rank", max_rank):
        if value is not None:
            check_count(name, value)


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def refuse_warm_start(solver: str, has_warm_start: bool) -> None:
    if has_warm_start:
        raise ValueError(f"The solver {solver!r} takes no warm start. Use the solver 'lowrank' or 'alm'.")
