"""What is wrong with a file, as a ``ValueError`` that starts with its path."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, Literal


def check_is_file(path: Path) -> None:
    with failure_named(path, "read"):
        if not path.is_file():
            raise ValueError(f"{path}: {'This is not a file' if path.exists() else 'There is no such file'}.")


@contextmanager
def failure_named(path: Path, action: Literal["read", "written"]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(f"{path}: The file cannot be {action} ({error.strerror or error}).") from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """For a reader whose own errors do not name the file."""
    check_is_file(path)
    with failure_named(path, "read"):
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error


@contextmanager
def damage_reported() -> Iterator[None]:
    """The libraries raise a dozen kinds of error on a damaged file, and warn of some damage."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"The file is damaged, or is not what its extension says ({error}).") from error


def optional_module(name: str, extra: str, files: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ValueError(
            f"{files} need {name.partition('.')[0]}. Install sdpca's extra: pip install '.[{extra}]'."
        ) from error
