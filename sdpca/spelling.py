"""Options in messages, as their reader would type them: arguments in Python, flags on the command line.

A message is worded when it is made, so nothing searches it afterwards and the user's own text stays as it is.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

_IS_COMMAND = ContextVar("is_command", default=False)
_LACKS_OPTIONS = ContextVar("lacks_options", default=False)


def for_command_line() -> AbstractContextManager[None]:
    """Messages that this thread makes within it name flags."""
    return _switched_on(_IS_COMMAND)


def without_options() -> AbstractContextManager[None]:
    """For a file that the user's options do not describe, which must be corrected in the file itself."""
    return _switched_on(_LACKS_OPTIONS)


def option(name: str, value: bool | str | Sequence[str] | None = None) -> str:
    """Such as ``--no-header`` or ``header=False``, from the name in Python.

    A string is a plain word, a number, or text that is in quotes already.
    """
    flag = name.replace("_", "-")
    if value is None:
        return either(f"--{flag}", f"`{name}`")
    if isinstance(value, bool):
        return either(f"--{flag}" if value else f"--no-{flag}", f"{name}={value}")
    if isinstance(value, str):
        return either(f"--{flag} {value}", f'{name}="{value}"' if value.isidentifier() else f"{name}={value}")
    return either(f"--{flag} {','.join(value)}", f"{name}=[{', '.join(value)}]")


def either(command: str, python: str) -> str:
    """For a remedy that is not the same option in both."""
    return command if _IS_COMMAND.get() else python


def remedy(by_option: str, in_file: str) -> str:
    """The first, unless the file is read `without_options`."""
    return in_file if _LACKS_OPTIONS.get() else by_option


@contextmanager
def _switched_on(switch: ContextVar[bool]) -> Iterator[None]:
    token = switch.set(True)
    try:
        yield
    finally:
        switch.reset(token)
