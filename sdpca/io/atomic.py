"""Writing files so that each is either whole or as it was before."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

Writer = Callable[[BinaryIO], object]


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path] = ()) -> None:
    """Raise ``ValueError`` now for whatever would spoil the writing after a long computation."""
    for position, path in enumerate(outputs):
        with _failure_named(path):
            target = _target(path)
            if any(_is_same_file(target, other) for other in inputs):
                raise ValueError(f"{path}: The output would overwrite the input.")
            if any(_is_same_file(target, other) for other in outputs[:position]):
                raise ValueError(f"{path}: Two outputs would go to the same file.")
            if not target.parent.is_dir():
                raise ValueError(f"{path}: There is no folder {target.parent}.")
            if target.exists() and not target.is_file():
                raise ValueError(f"{path}: The output must be a file.")
            if target.exists() and not os.access(target, os.W_OK):
                raise ValueError(f"{path}: The file is read-only.")
            probe = _draft_beside(target)
            probe.touch(exist_ok=False)
            probe.unlink()


def write_files(writers: Mapping[Path, Writer]) -> None:
    """Run each writer on a draft, and replace the files only when all the drafts are on disk."""
    drafts = {path: _draft_beside(_target(path)) for path in writers}
    try:
        for path, draft in drafts.items():
            with _failure_named(path), draft.open("xb") as stream:
                if path.exists():
                    shutil.copymode(path, draft)
                writers[path](stream)
                stream.flush()
                os.fsync(stream.fileno())
        for path, draft in drafts.items():
            with _failure_named(path):
                draft.replace(_target(path))
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _target(path: Path) -> Path:
    """Where a path leads, so that a symbolic link is written through and not replaced."""
    return Path(os.path.realpath(path))


def _is_same_file(target: Path, other: Path) -> bool:
    return target == _target(other) or (target.exists() and other.exists() and target.samefile(other))


def _draft_beside(target: Path) -> Path:
    # Only a rename within one folder is sure to be atomic.
    return target.with_name(f".sdpca-{os.urandom(8).hex()}.tmp")


@contextmanager
def _failure_named(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(f"{path}: The file cannot be written ({error.strerror or error}).") from error
