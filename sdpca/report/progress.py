"""`ProgressBar`, a callback that shows how far a computation has come."""

import math
import shutil
import sys
from html import escape
from numbers import Integral
from time import monotonic
from typing import Any

from sdpca_solvers import Progress

_SECONDS_BETWEEN_FRAMES = 0.1
_SECONDS_BETWEEN_LINES = 2.0
_WIDTH = 20


def describe_progress(progress: Progress, objective: str = "variance") -> str:
    if progress.lower_bound == -math.inf:
        state = "no feasible embedding yet"
    else:
        gap = f"{progress.gap:.2e}" if math.isfinite(progress.upper_bound) else "unknown"
        state = (
            f"gap {gap}{'' if progress.certified else ' (estimate)'}, {objective} {progress.lower_bound:.6g}"
        )
    return f"iteration {progress.iteration}: {state}, rank {progress.rank}, {progress.seconds:.1f} s"


class ProgressBar:
    """A ``callback`` that draws a bar in a notebook, or on standard error anywhere else.

    Any function or estimator here that has a ``callback`` takes it. It needs no widgets, and can be reused.

    Parameters
    ----------
    tol : float
        The gap at which a solver's bar is full. Give it the fit's ``tol``, if that is not the default.

    Examples
    --------
    >>> model = sdpca.MVU(callback=sdpca.ProgressBar()).fit(X)
    """

    def __init__(self, tol: float = 1e-3) -> None:
        if not 0 < tol < 1:
            raise ValueError(f"tol must lie between 0 and 1, not {tol!r}.")
        self.tol = tol
        self._drawn_at = -math.inf
        self._was_full = False
        self._cell: int | None = None
        self._display: Any = None

    def __call__(self, *news: Any) -> None:
        """Takes a stage's name, a `Progress`, a count with its total, or a name and one of the last two."""
        names = [part for part in news if isinstance(part, str)]
        share, state = self._read(*(part for part in news if part is not None and not isinstance(part, str)))
        text, is_full = ": ".join([*names, *state]), share == 1
        shell = _notebook()
        pause = _SECONDS_BETWEEN_FRAMES if shell or sys.stderr.isatty() else _SECONDS_BETWEEN_LINES
        # A stage may be long, and a full bar may be the last news.
        if share is not None and not (is_full or self._was_full) and monotonic() < self._drawn_at + pause:
            return
        self._drawn_at, self._was_full = monotonic(), is_full
        if shell:
            self._draw_in_cell(shell.execution_count, share, text)
        else:
            _draw_as_text(share, text)

    def _read(self, *state: Any) -> tuple[float | None, list[str]]:
        """The share that is done, if it is known, and the words for it."""
        match state:
            case (Progress() as progress,):
                # An estimate may still be refuted.
                most = 1.0 if progress.certified else 0.95
                return min(self._share_of_gap(progress.gap), most), [describe_progress(progress, "objective")]
            case (Integral() as done, Integral() as total):
                return int(done) / int(total) if total else 1.0, [f"{done:,} of {total:,}"]
            case (Integral() as number, gap):
                return self._share_of_gap(gap), [f"round {number}: gap {gap:.2e}"]
        return None, []

    def _share_of_gap(self, gap: float) -> float:
        """Solvers gain digits at a roughly even pace."""
        return math.log(max(gap, self.tol)) / math.log(self.tol) if gap < 1 else 0.0

    def _draw_in_cell(self, cell: int, share: float | None, text: str) -> None:
        from IPython.display import display

        bar = "" if share is None else f'<progress value="{share:.3f}" style="margin-right: 1em"></progress>'
        bundle = {"text/html": f"<div>{bar}{escape(text)}</div>", "text/plain": _as_text(share, text)}
        if cell == self._cell:
            self._display.update(bundle, raw=True)
        else:
            self._cell, self._display = cell, display(bundle, raw=True, display_id=True)

    def __reduce__(self) -> tuple[type, tuple[float]]:
        """A copy, as in a cloned or pickled estimator, draws a bar of its own."""
        return type(self), (self.tol,)

    def __repr__(self) -> str:
        return f"ProgressBar(tol={self.tol:g})"


def _notebook() -> Any:
    """IPython's shell, if it has a kernel. Where IPython is not imported yet, there is none."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def _as_text(share: float | None, text: str) -> str:
    return text if share is None else f"[{'#' * int(share * _WIDTH):<{_WIDTH}}] {text}"


def _draw_as_text(share: float | None, text: str) -> None:
    line, end = _as_text(share, text), "\n"
    if sys.stderr.isatty():
        # A line that wraps could not be drawn over.
        width = shutil.get_terminal_size().columns - 1
        line, end = line[:width].ljust(width), "\n" if share in (None, 1) else "\r"
    sys.stderr.write(line + end)
    sys.stderr.flush()
