"""What a command gives back: its exit code, and its lines on streams that may be closed, full or limited."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from sdpca.graph import Graph
    from sdpca.report.comparison import ComparisonView
    from sdpca.report.methods import MethodRuns
    from sdpca.report.run import Run


FAILED = 2
TOLERANCE_NOT_REACHED = 3
# Plus the signal's number, as shells report it.
BY_SIGNAL = 128


def open_missing_streams() -> None:
    """Python has None for a stream that was closed before it started."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115


def print_note(kind: str, message: str) -> None:
    print_progress(f"{kind}: {message}")


def print_progress(line: str) -> None:
    """The work goes on if nobody is listening."""
    with suppress(OSError):
        _write(sys.stderr, one_line(line) + "\n")


def write_result(text: str) -> None:
    """A reader that leaves early, as ``head`` does, is no fault."""
    try:
        _write(sys.stdout, text)
    except BrokenPipeError:
        pass
    except OSError as error:
        raise ValueError(
            f"Standard output cannot be written ({error.strerror or error}). Any output files are complete."
        ) from error


def one_line(text: str) -> str:
    """Text from files may hold line breaks and terminal codes."""
    flat = " ".join(part.strip() for part in text.splitlines())
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in flat)


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError:
        # What is left in the buffer would fail again at exit, and change the exit code.
        with suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())
        raise


_TEXT_COLUMNS = 2


def print_json(values: Mapping[str, Any]) -> None:
    write_result(json.dumps(values, allow_nan=False, default=os.fspath) + "\n")


def print_verdicts(runs: Sequence["Run"], written: Iterable[Path]) -> None:
    from sdpca.report.summary import verdict

    lines = []
    for run in runs:
        headline, details, _ = verdict(run)
        assert run.graph is not None
        lines += [_heading(run.title, run.graph, run.n_features), headline, *details]
        lines += run.scores.sentences if run.scores else []
    print_lines(lines, written)


def print_comparison(view: "ComparisonView", graph: "Graph", written: Iterable[Path]) -> None:
    heading = _heading(view.comparison.title, graph, view.n_features)
    print_lines([heading, *view.headlines, "", *table_lines(view.table), "", *view.notes], written)


def print_methods(runs: "MethodRuns", written: Iterable[Path]) -> None:
    from sdpca.report.methods import COLUMNS

    heading = f"{runs.title}: {_counted(runs.n_points, 'point')}, {_counted(runs.n_features, 'feature')}"
    table = table_lines([COLUMNS, *runs.rows])
    print_lines([heading, runs.headline, "", *table, "", runs.legend, *runs.notes], written)


def print_lines(lines: Iterable[str], written: Iterable[Path]) -> None:
    every = [*lines, *(f"Wrote {path}" for path in written)]
    write_result("".join(one_line(line) + "\n" for line in every))


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    formats = [
        f"{'<' if position < _TEXT_COLUMNS else '>'}{max(map(len, column))}"
        for position, column in enumerate(zip(*rows, strict=True))
    ]
    return ["  ".join(map(format, row, formats)) for row in rows]


def _heading(title: str, graph: "Graph", n_features: int | None) -> str:
    features = "" if n_features is None else f", {_counted(n_features, 'feature')}"
    return f"{title}: {_counted(graph.n_nodes, 'point')}{features}, {_counted(len(graph.edges), 'edge')}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
