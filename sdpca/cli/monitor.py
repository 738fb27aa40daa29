"""Progress and warnings on standard error."""

import logging
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from time import monotonic
from typing import TYPE_CHECKING

from sdpca.cli.printing import print_note, print_progress

if TYPE_CHECKING:
    from rich.status import Status

    from sdpca_solvers import Progress

_SECONDS_BETWEEN_LINES = 2.0
_SECONDS_BETWEEN_REPEATS = 5.0


class Monitor:
    """Shows one live line on a terminal, and a plain line now and then anywhere else.

    Warnings wait until the solver is running. Bad input has been refused by then, on a line of its own.
    """

    def __init__(
        self, caught: list[warnings.WarningMessage], live_line: "Status | None", objective: str = "variance"
    ) -> None:
        self._objective = objective
        self._caught = caught
        self._live_line = live_line
        self._shown: list[str] = []
        self._n_notes_shown = 0
        self.input_notes: tuple[str, ...] = ()
        self._last_printed: Progress | None = None
        self._prefix = ""
        self._started = self._last_step = monotonic()
        self._line = "Starting"
        self._inner_stages: list[str] = []
        self._printed_at: dict[str, float] = {}

    def show_stage(self, stage: str) -> None:
        self._line = stage
        self._draw()

    def enter_inner_stage(self, stage: str) -> None:
        """One that the library names. These recur, so away from a terminal each gets a line now and then."""
        self._inner_stages.append(stage)
        self._draw()
        # Until the solver is running the first waits too, so that bad input gets its one line.
        last = self._printed_at.get(stage, -math.inf if self._last_printed else self._started)
        if not self._live_line and monotonic() > last + _SECONDS_BETWEEN_REPEATS:
            self._printed_at[stage] = monotonic()
            print_note("progress", self._prefix + stage)

    def leave_inner_stage(self, stage: str) -> None:
        if stage in self._inner_stages:
            self._inner_stages.remove(stage)
        self._draw()

    def _draw(self) -> None:
        if self._live_line:
            self._live_line.update(". ".join([self._line, *self._inner_stages[-1:]]))

    def show_step(self, step: str) -> None:
        """Away from a terminal, a line now and then. The first waits, so that bad input gets its one line."""
        self.show_stage(self._prefix + step)
        if not sys.stderr.isatty() and monotonic() >= self._last_step + _SECONDS_BETWEEN_LINES:
            self._last_step = monotonic()
            print_note("progress", self._prefix + step)

    def announce(self, stage: str) -> None:
        """A stage that takes long enough to get a line away from a terminal too."""
        self.show_warnings()
        self.show_stage(stage)
        if not sys.stderr.isatty():
            print_note("progress", stage)

    def start_solver(self, name: str) -> None:
        """Name the solver in the lines that follow."""
        self._prefix, self._last_printed = f"{name}: ", None
        self.show_stage(f"{name}: starting")

    def start_method(self, name: str) -> None:
        """Most methods report no progress, so without a live line each is announced."""
        self._prefix = f"{name}: "
        self.show_warnings()
        if self._live_line:
            self.show_stage(f"{name}: running")
        else:
            print_note(name, "running")

    def show_progress(self, progress: "Progress") -> None:
        from sdpca.report.progress import describe_progress

        self.show_warnings()
        line = self._prefix + describe_progress(progress, self._objective)
        if self._live_line:
            self.show_stage(line)
        elif self._is_news(progress):
            self._last_printed = progress
            print_progress(line)

    def _is_news(self, progress: "Progress") -> bool:
        last = self._last_printed
        return (
            last is None
            or progress.iteration < last.iteration
            or progress.seconds >= last.seconds + _SECONDS_BETWEEN_LINES
            or progress.gap < last.gap / 10
            or progress.certified > last.certified
        )

    def note(self, text: str) -> None:
        """Something to say of the input that is no fault. It waits as warnings do."""
        if text and text not in self.input_notes:
            self.input_notes += (text,)

    def show_warnings(self) -> tuple[str, ...]:
        """Print the new notes and warnings, and return all the warnings so far."""
        for text in self.input_notes[self._n_notes_shown :]:
            print_note("note", text)
        self._n_notes_shown = len(self.input_notes)
        while self._caught:
            message = str(self._caught.pop(0).message)
            if message not in self._shown:
                self._shown.append(message)
                print_note("warning", message)
        return tuple(self._shown)


class _StageHandler(logging.Handler):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor

    def emit(self, record: logging.LogRecord) -> None:
        is_start = record.levelno == logging.INFO
        show = self._monitor.enter_inner_stage if is_start else self._monitor.leave_inner_stage
        show(vars(record)["stage"])


@contextmanager
def _following_stages(monitor: Monitor) -> Iterator[Monitor]:
    from sdpca_solvers.stages import LOGGER

    handler, level = _StageHandler(monitor), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.DEBUG)
    try:
        yield monitor
    finally:
        LOGGER.setLevel(level)
        LOGGER.removeHandler(handler)


@contextmanager
def monitoring(constraints: str = "inequality") -> Iterator[Monitor]:
    objective = "variance less penalties" if constraints == "soft" else "variance"
    with ExitStack() as stack:
        caught = stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("always", UserWarning)
        # Standard output is for results, and SCS writes there when it is interrupted.
        stack.enter_context(redirect_stdout(sys.stderr))
        live_line = None
        if sys.stderr.isatty():
            from rich.console import Console

            console = Console(stderr=True)
            live_line = stack.enter_context(console.status("Starting")) if console.is_interactive else None
        yield stack.enter_context(_following_stages(Monitor(caught, live_line, objective)))
