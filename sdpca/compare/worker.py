"""The child's side of an isolated job."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter
from typing import Any

import psutil

LOG_NAME = "output.log"


class Meter:
    """How a job tells its parent what to measure, and how far it has come."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @contextmanager
    def measuring(self, *, programs_only: bool = False) -> Iterator[None]:
        """Only this block is timed. With ``programs_only``, only the programs that it starts use memory."""
        self._connection.send(("start", programs_only))
        started = perf_counter()
        yield
        self._connection.send(("stop", perf_counter() - started))

    def note(self, progress: Any) -> None:
        """Send a record that the parent keeps, even if the job never ends."""
        self._connection.send(("note", progress))


def serve(connection: Connection, folder: Path) -> None:
    """Receive one job, run it and send how it ended."""
    # Compiled libraries print past sys.stdout, and the parent's output may be JSON.
    with (folder / LOG_NAME).open("wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    # The parent removes this folder, which a killed job could not do.
    tempfile.tempdir = os.environ["JOBLIB_TEMP_FOLDER"] = str(folder)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        connection.send(("returned", connection.recv()(Meter(connection))))
    except MemoryError:
        connection.send(("out_of_memory", "An allocation failed."))
    except Exception as error:
        # NumPy's LinAlgError, for one, derives from ValueError and is no refusal.
        if type(error) is ValueError:
            connection.send(("refused", str(error)))
        else:
            connection.send(("crashed", f"{type(error).__name__}: {error}"))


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


def _end_with_parent() -> None:
    """A parent that is killed outright cannot clean up."""
    parent = parent_process()
    assert parent is not None
    parent.join()
    kill(family(psutil.Process()))
