"""The child's side of isolated jobs."""

import os
import pickle
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import psutil

LOG_NAME = "output.log"


class JobError(Exception):
    """Ends a job as "crashed", or as its ``ending``, with a message that says all."""

    def __init__(self, message: str, ending: str = "crashed") -> None:
        super().__init__(message)
        self.ending = ending


class Block(NamedTuple):
    """How to measure a block of a job."""

    programs_only: bool = False  # whether only the programs that it starts use memory
    spent: float = 0.0  # the seconds of the work that it goes on from
    heeds_limit: bool = True  # whether it would stop by itself, soon after the time limit


class Meter:
    """How a job tells its parent what to measure, and how far it has come."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.seconds = 0.0  # of the last block

    @contextmanager
    def measuring(self, **how: Any) -> Iterator[None]:
        """Only the last such block is timed. The arguments are those of a `Block`."""
        block = Block(**how)
        self._connection.send(("start", block))
        started = perf_counter()
        yield
        self.seconds = block.spent + perf_counter() - started
        self._connection.send(("stop", self.seconds))

    def note(self, progress: Any) -> None:
        """Send a record that the parent keeps, even if the job never ends."""
        self._connection.send(("note", progress))


def serve(connection: Connection, lifeline: Connection, folder: Path) -> None:
    """Receive jobs, run them and send how each ended. The ``lifeline`` closes when the parent ends."""
    # Compiled libraries print past sys.stdout, and the parent's output may be JSON.
    with (folder / LOG_NAME).open("wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    # The parent removes this folder, which a killed job could not do.
    tempfile.tempdir = os.environ["JOBLIB_TEMP_FOLDER"] = str(folder)
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()
    while True:
        try:
            job = connection.recv_bytes()
        except EOFError:
            kill(family(psutil.Process()))
        connection.send(_outcome(job, Meter(connection)))


def _outcome(job: bytes, meter: Meter) -> tuple[str, Any]:
    try:
        return "returned", pickle.loads(job)(meter)
    except MemoryError:
        return "out_of_memory", "An allocation failed."
    except JobError as error:
        return error.ending, str(error)
    except Exception as error:
        # NumPy's LinAlgError, for one, derives from ValueError and is no refusal.
        if type(error) is ValueError:
            return "refused", str(error)
        return "crashed", f"{type(error).__name__}: {error}"


def describe_death(noun: str, exit_code: int | None, log: Path) -> str:
    how = f"by signal {-exit_code}" if exit_code and exit_code < 0 else f"with exit code {exit_code}"
    return f"The {noun} ended {how}. {last_words(log)}".rstrip()


def last_words(log: Path) -> str:
    return "".join(log.read_text(errors="replace").strip().splitlines()[-1:]) if log.exists() else ""


def family(process: psutil.Process) -> list[psutil.Process]:
    """A process's descendants, and last itself."""
    try:
        return [*process.children(recursive=True), process]
    except psutil.NoSuchProcess:
        return []


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _end_with_parent(lifeline: Connection) -> None:
    """A parent that is killed outright cannot clean up."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    kill(family(psutil.Process()))
