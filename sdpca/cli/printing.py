"""Results on standard output."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sdpca.cli.terminal import one_line, write_result

if TYPE_CHECKING:
    from sdpca.graph import Graph
    from sdpca.report.comparison import ComparisonView
    from sdpca.report.methods import MethodRuns
    from sdpca.report.run import Run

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
