"""Jobs in a process apart, under limits on time, memory and threads. Nothing here knows of solvers."""

import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from numbers import Real
from pathlib import Path
from time import perf_counter
from typing import Any, Literal, Self

import cloudpickle
import psutil
from joblib.externals.loky.backend import get_context

from sdpca.compare.worker import LOG_NAME, Block, Meter, describe_death, family, kill, serve
from sdpca.unfolding.options import check_resources
from sdpca_solvers.available import available_bytes

_SECONDS_BETWEEN_LOOKS = 0.05
# For all that is outside the measured block: imports, compilation, reading and writing.
_UNMEASURED_SECONDS = 600.0
# A solver that heeds its time limit still has to end its step and prove its bound.
_GRACE_SHARE, _LEAST_GRACE_SECONDS = 0.2, 0.5
_SHARE_OF_FREE_MEMORY = 0.8
_THREAD_VARIABLES = [
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "RAYON")),
    "VECLIB_MAXIMUM_THREADS",
]

Ending = Literal["returned", "refused", "no_answer", "timed_out", "out_of_memory", "crashed", "cancelled"]


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_bytes: float = field(default_factory=lambda: int(_SHARE_OF_FREE_MEMORY * available_bytes()))
    threads: int | None = None

    @property
    def seconds_to_kill(self) -> float:
        return self.seconds + max(_GRACE_SHARE * self.seconds, _LEAST_GRACE_SECONDS)


def checked_limits(time_limit: Any, memory_limit: Any, threads: int | None = None) -> Limits:
    check_resources("auto", None, memory_limit, None)
    if not (isinstance(time_limit, Real) and float(time_limit) > 0):
        raise ValueError(f"time_limit must be a positive number of seconds, not {time_limit!r}.")
    limits = Limits(float(time_limit), threads=threads)
    return limits if memory_limit is None else replace(limits, memory_bytes=float(memory_limit))


@dataclass(kw_only=True)
class Measurement:
    """``value`` is what the job returned, or else a sentence on why it did not."""

    ending: Ending = "crashed"
    value: Any = None
    seconds: float | None = None
    peak_bytes: int | None = None
    notes: list[Any] = field(default_factory=list)


class Worker:
    """Runs picklable jobs in turn, in one process, so that later ones find their code loaded.

    A job that does not return takes the process with it, and the next gets a new one. However a job ends, by
    Ctrl-C too, no process or file is left once the worker is closed.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._resources: ExitStack | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._resources:
            self._resources.close()
        self._resources = None

    def run(self, job: Callable[[Meter], Any], on_note: Callable[[Any], object] | None = None) -> Measurement:
        try:
            # Functions from a script or a notebook have no module that another process could import.
            pickled = cloudpickle.dumps(job)
        except Exception as error:
            return Measurement(value=f"It cannot be sent to another process: {error}")
        if self._resources is None:
            self._start()
        watch = _Watch(self._process, self.limits, on_note)
        result = watch.result
        try:
            self._connection.send_bytes(pickled)
            result.ending, result.value = watch.follow(self._connection)
        except KeyboardInterrupt:
            result.ending, result.value = "cancelled", "Interrupted."
        except (EOFError, ConnectionError):
            self._child.join(1.0)
            result.value = describe_death("process", self._child.exitcode, self._folder / LOG_NAME)
        finally:
            if result.ending != "returned":
                watch.end()
                self.close()
        return result

    def _start(self) -> None:
        # A fork would inherit the parent's memory and locks, and "spawn" would run the user's script again.
        context, threads = get_context("loky"), self.limits.threads
        resources = self._resources = ExitStack()
        folder = tempfile.TemporaryDirectory(prefix="sdpca-", ignore_cleanup_errors=True)
        self._folder = Path(resources.enter_context(folder))
        (self._connection, theirs), (their_lifeline, lifeline) = context.Pipe(), context.Pipe(duplex=False)
        resources.enter_context(self._connection)
        resources.enter_context(lifeline)
        variables = dict.fromkeys(_THREAD_VARIABLES, str(threads)) if threads else {}
        self._child = context.Process(
            target=serve, args=(theirs, their_lifeline, self._folder), env=variables
        )
        with theirs, their_lifeline, _ctrl_c_ignored():
            self._child.start()
        process = self._process = psutil.Process(self._child.pid)
        resources.callback(self._child.join)
        resources.callback(lambda: kill(family(process)))
        # This also binds a solver that heeds none of the variables. macOS has no such call.
        if threads and hasattr(process, "cpu_affinity"):
            with suppress(psutil.Error):
                process.cpu_affinity(process.cpu_affinity()[-threads:])


def run_isolated(
    job: Callable[[Meter], Any], limits: Limits, on_note: Callable[[Any], object] | None = None
) -> Measurement:
    """One job, in a process of its own."""
    with Worker(limits) as worker:
        return worker.run(job, on_note)


class _Watch:
    """Reads a job's messages, and between them looks at its clock and its memory."""

    def __init__(
        self, process: psutil.Process, limits: Limits, on_note: Callable[[Any], object] | None
    ) -> None:
        self.result = Measurement()
        self._process = process
        self._limits = limits
        self._on_note = on_note
        self._family = [process]
        self._started: float | None = None  # set only during the measured block
        self._block = Block()
        self._last_note = 0.0
        self._deadline = perf_counter() + _UNMEASURED_SECONDS

    def follow(self, connection: Connection) -> tuple[Ending, Any]:
        next_look = 0.0
        while True:
            if connection.poll(_SECONDS_BETWEEN_LOOKS):
                kind, value = connection.recv()
                if kind not in ("start", "stop", "note"):
                    return kind, value
                self._take(kind, value)
            if perf_counter() >= next_look:
                next_look = perf_counter() + _SECONDS_BETWEEN_LOOKS
                self._look()
            if (self.result.peak_bytes or 0) > self._limits.memory_bytes:
                return "out_of_memory", f"Stopped at the limit of {self._limits.memory_bytes / 1e9:.3g} GB."
            if perf_counter() > self._deadline:
                return "timed_out", "Stopped from outside, with no answer."

    def end(self) -> None:
        if self._started is not None:
            self.result.seconds = perf_counter() - self._started
        # Programs whose parent has died are found only in the list from the last look.
        kill(family(self._process) + self._family)

    def _take(self, kind: str, value: Any) -> None:
        if kind == "start":
            self._started, self._block, limits = perf_counter() - value.spent, value, self._limits
            self._deadline = self._started + (limits.seconds_to_kill if value.heeds_limit else limits.seconds)
            self._look()
        elif kind == "stop":
            self._look()
            self._started, self.result.seconds = None, value
            self._deadline = perf_counter() + _UNMEASURED_SECONDS
        else:
            self.result.notes.append(value)
            self._allow_for_a_step()
            if self._on_note:
                self._on_note(value)

    def _allow_for_a_step(self) -> None:
        """A job that reports within its limit may start one more step, taken to be as long as the last."""
        now = perf_counter()
        if self._started is not None and now <= self._started + self._limits.seconds:
            step = now - max(self._last_note, self._started)
            self._deadline = max(self._deadline, self._started + self._limits.seconds_to_kill + step)
        self._last_note = now

    def _look(self) -> None:
        if self._started is None:
            return
        self._family = family(self._process) or self._family
        resident = 0
        for process in self._family[:-1] if self._block.programs_only else self._family:
            with suppress(psutil.NoSuchProcess):
                resident += process.memory_info().rss
        self.result.peak_bytes = max(self.result.peak_bytes or 0, resident) or None


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """A child started in this block ignores Ctrl-C for good, which leaves its ending to the parent."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
