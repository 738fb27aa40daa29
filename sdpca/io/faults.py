"""What is wrong with a file, as a ``ValueError`` that starts with its path."""

import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator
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


def refuse_if_trial_crashes(
    library: str, script: str, arguments: Iterable[object], seconds: float | None = None
) -> None:
    """For a library that may kill the interpreter on a damaged file: another process reads it first."""
    command = [sys.executable, "-P", "-c", script, *map(str, arguments)]
    try:
        code = subprocess.run(command, capture_output=True, check=False, timeout=seconds).returncode
    except subprocess.TimeoutExpired:
        raise ValueError(f"The file seems damaged: {library} is not through it in {seconds:.0f} s.") from None
    # Exit code 1 is an ordinary exception, which will come again here, with its message.
    if code not in (0, 1):
        raise ValueError(f"The file is damaged, or too large for memory: it crashes {library}.")


def optional_module(name: str, extra: str, files: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ValueError(
            f"{files} need {name.partition('.')[0]}. Install sdpca's extra: pip install '.[{extra}]'."
        ) from error
