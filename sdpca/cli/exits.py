"""Each way to fail or be stopped, as one line and an exit code, with cleaning up after a signal."""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

from sdpca.cli.printing import BY_SIGNAL, FAILED, open_missing_streams, print_note, write_result
from sdpca.spelling import for_command_line

_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_SECONDS_TO_REPEAT = 0.02


class Terminated(BaseException):
    """Unlike Ctrl-C, which a solver answers with its best result, this passes through to the top."""


@contextmanager
def signals_raised() -> Iterator[list[int]]:
    """Yields the signals so far. Those that are ignored, as under nohup, or handled already stay so."""
    received: list[int] = []
    repeats: list[threading.Timer] = []
    report_unraisable = sys.unraisablehook

    def stop(number: int, _: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else Terminated

    def repeat_if_lost(lost: Any) -> None:
        """Python prints and drops what is raised in a finaliser, or in one of LLVM's callbacks."""
        if not received:
            report_unraisable(lost)
        elif isinstance(lost.exc_value, KeyboardInterrupt | Terminated):
            repeats.append(threading.Timer(_SECONDS_TO_REPEAT, signal.raise_signal, received[-1:]))
            repeats[-1].start()

    previous = {
        number: signal.signal(number, stop)
        for number in (_STOPPING if threading.current_thread() is threading.main_thread() else ())
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
    }
    sys.unraisablehook = repeat_if_lost
    try:
        yield received
    finally:
        for repeat in repeats:
            repeat.cancel()
        sys.unraisablehook = report_unraisable
        for number, handler in previous.items():
            signal.signal(number, handler)


_LEAST_ADDRESS_SPACE = 10**9
# A thread's stacks and BLAS buffers take a tenth of this.
_ADDRESS_SPACE_A_THREAD = 10**9
_NO_MEMORY = "There is not enough memory for this input. Use fewer points or neighbours, or allow more."
# How the loader and the threading module say that the address space is used up.
_NO_MEMORY_SIGNS = ("failed to map segment", "cannot allocate memory", "can't start new thread")


def main(arguments: Sequence[str] | None = None) -> int:
    open_missing_streams()
    with signals_raised() as received, for_command_line():
        try:
            _fit_address_space()
            # Imported here, so that Ctrl-C is handled from the start.
            from sdpca.cli.app import run

            code = run(sys.argv[1:] if arguments is None else arguments)
        except (KeyboardInterrupt, Terminated, Exception) as error:
            # An import or a compilation that is cut short may fail with an error of any kind.
            is_stopped = bool(received) or isinstance(error, KeyboardInterrupt)
            code = BY_SIGNAL + (received or [signal.SIGINT])[-1] if is_stopped else _report(error)
        if code > BY_SIGNAL:
            print_note("error", f"Stopped by {signal.Signals(code - BY_SIGNAL).name}.")
    if arguments is None:
        # Unloading takes a moment, in which Ctrl-C would print a traceback.
        atexit.register(signal.signal, signal.SIGINT, signal.SIG_IGN)
    return code


def _fit_address_space() -> None:
    """Before the libraries load: OpenBLAS may hang, deaf to Ctrl-C, if it cannot start its threads."""
    if sys.platform == "win32":
        return
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if 0 <= limit < _LEAST_ADDRESS_SPACE:
        raise ValueError(f"Memory is limited to {limit / 1e9:.2g} GB (ulimit -v). Allow 1 GB or more.")
    if 0 < (n_threads := limit // _ADDRESS_SPACE_A_THREAD) < (os.cpu_count() or 1):
        os.environ.setdefault("OMP_NUM_THREADS", str(n_threads))


def _report(error: BaseException) -> int:
    """Any error but these is a bug, and keeps its traceback."""
    if isinstance(error, ValueError | ChildProcessError):
        message = str(error)
    elif isinstance(error, MemoryError) or _ran_out_of_memory(error):
        message = _NO_MEMORY
    elif isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        message = f"{place}{error.strerror or error}."
        try:
            write_result("")  # Help that could not be written would fail again at exit.
        except ValueError as cause:
            message = str(cause)
    else:
        raise error
    print_note("error", message)
    return FAILED


def _ran_out_of_memory(error: BaseException | None) -> bool:
    while error is not None and not any(sign in str(error).lower() for sign in _NO_MEMORY_SIGNS):
        error = error.__cause__ or error.__context__
    return error is not None
