"""Stored comparisons side by side: a row for each problem, and a column for each solver of each source."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from statistics import geometric_mean
from typing import Any, NamedTuple

from sdpca.compare import Comparison, Trial
from sdpca.graph.identity import difference
from sdpca.report.comparison import seconds_with_spread
from sdpca.report.page import PALETTE, Figure, layout, literal, render_page, titled
from sdpca_solvers.display import finite


class Column(NamedTuple):
    solver: str
    source: str


class Score(NamedTuple):
    """``ratio`` is the geometric mean of a column's times over the first column's, where both solved."""

    n_solved: int
    n_tried: int
    ratio: float | None
    n_shared: int


class Standings:
    """A source is one file's comparisons on one machine, with one set of limits."""

    legend = (
        "A time is the median of its repeats, ± half their range. Other cells give the status and the "
        "proven gap. 'primal' is when the embedding alone was within the gap, by the best bound that anyone "
        "proved."
    )

    def __init__(self, files: Mapping[str, Sequence[Comparison]]) -> None:
        self.sources: dict[str, str] = {}
        self.problems: list[Comparison] = []
        self._trials: dict[tuple[int, Column, float], Trial] = {}
        for name, comparisons in files.items():
            settings = list(dict.fromkeys(map(_describe_setting, comparisons)))
            for comparison in comparisons:
                setting = _describe_setting(comparison)
                source = f"{name} #{settings.index(setting) + 1}" if settings[1:] else name
                self.sources[source], row = setting, self._row_of(comparison)
                self._trials |= {
                    (row, Column(each.solver, source), each.tol): each for each in comparison.trials
                }
        if not self._trials:
            raise ValueError("The results hold no trial.")
        columns = list(dict.fromkeys(column for _, column, _ in self._trials))
        solvers = list(dict.fromkeys(column.solver for column in columns))
        self.columns = sorted(columns, key=lambda column: solvers.index(column.solver))
        self.tols = sorted({tol for _, _, tol in self._trials}, reverse=True)

    @property
    def source_lines(self) -> list[str]:
        return [f"{source}: {setting}" for source, setting in self.sources.items()]

    def label(self, column: Column) -> str:
        return f"{column.solver} ({column.source})" if len(self.sources) > 1 else column.solver

    def trials(self, column: Column, tol: float) -> list[Trial | None]:
        """One for each of the ``problems``."""
        return [self._trials.get((row, column, tol)) for row in range(len(self.problems))]

    def times(self, tol: float) -> dict[Column, list[float]]:
        """Of the columns that have this gap. Infinite where it was not solved."""
        trials = {column: self.trials(column, tol) for column in self.columns}
        return {column: list(map(_seconds, each)) for column, each in trials.items() if any(each)}

    def scores(self, tol: float) -> dict[Column, Score]:
        times, scores = self.times(tol), {}
        for column, own in times.items():
            pairs = zip(own, next(iter(times.values())), strict=True)
            ratios = [mine / first for mine, first in pairs if max(mine, first) < math.inf]
            n_tried = sum(each is not None for each in self.trials(column, tol))
            ratio = geometric_mean(ratios) if ratios else None
            scores[column] = Score(sum(map(math.isfinite, own)), n_tried, ratio, len(ratios))
        return scores

    def table(self, tol: float, columns: Sequence[Column] | None = None) -> list[list[str]]:
        """With its header, and two rows of totals."""
        scores = self.scores(tol)
        first = self.label(next(iter(scores)))
        scores = {column: score for column, score in scores.items() if columns is None or column in columns}
        rows = [["Problem", "Nodes", "Edges", *map(self.label, scores)]]
        for problem, *trials in zip(self.problems, *(self.trials(each, tol) for each in scores), strict=True):
            if any(trials):
                rows.append(
                    [
                        self._title(problem),
                        f"{problem.n_nodes:,}",
                        f"{problem.n_edges:,}",
                        *map(_cell, trials),
                    ]
                )
        ratios = [
            f"{each.ratio:,.{1 if each.ratio >= 1 else 3}f} on {each.n_shared}" if each.ratio else "-"
            for each in scores.values()
        ]
        return [
            *rows,
            ["Solved", "", "", *(f"{each.n_solved} of {each.n_tried}" for each in scores.values())],
            [f"Time over that of {first}, geometric mean", "", "", *ratios],
        ]

    def profile(self, tol: float) -> dict[Column, tuple[list[float], list[float]]]:
        """Dolan and Moré's: the share of problems that each solves within a factor of the best time."""
        times = self.times(tol)
        best = [min(each) for each in zip(*times.values(), strict=True)]
        n_problems = sum(map(any, zip(*(self.trials(column, tol) for column in times), strict=True)))
        ratios = {
            column: sorted(mine / least for mine, least in zip(own, best, strict=True) if mine < math.inf)
            for column, own in times.items()
        }
        end = 2 * max((ratio for each in ratios.values() for ratio in each), default=1.0)
        steps = {column: [1.0, *each, end] for column, each in ratios.items()}
        return {
            column: (
                factors,
                [sum(ratio <= factor for ratio in ratios[column]) / n_problems for factor in factors],
            )
            for column, factors in steps.items()
        }

    def _title(self, problem: Comparison) -> str:
        """With a number, and its constraints, if another has the same title and size."""
        alike = [
            each for each in self.problems if (each.title, each.n_nodes) == (problem.title, problem.n_nodes)
        ]
        if len(alike) == 1:
            return problem.title
        constraints = " ".join(
            str(part) for part in (problem.constraints, problem.max_shrink, problem.penalty) if part
        )
        return f"{problem.title} #{alike.index(problem) + 1} ({constraints})"

    def _row_of(self, comparison: Comparison) -> int:
        for row, other in enumerate(self.problems):
            if _is_same_problem(comparison, other):
                return row
        self.problems.append(comparison)
        return len(self.problems) - 1


def _is_same_problem(one: Comparison, other: Comparison) -> bool:
    if one.problem and other.problem:
        return not difference(one.problem, other.problem)
    # Older results have no checksums.
    names = ("title", "n_nodes", "n_edges", "constraints", "max_shrink", "penalty")
    return all(getattr(one, name) == getattr(other, name) for name in names)


def _describe_setting(comparison: Comparison) -> str:
    machine = comparison.machine
    parts = [machine.get("processor", "An unknown machine"), machine.get("system")]
    parts += [comparison.threads and f"{comparison.threads} thread{'s' * (comparison.threads > 1)}"]
    parts += [
        f"a limit of {comparison.time_limit:g} s",
        comparison.random_state and f"seed {comparison.random_state}",
    ]
    parts += [f"{name} {number}" for name, number in machine.get("versions", {}).items()]
    return ", ".join(str(part) for part in parts if part) + "."


def _seconds(trial: Trial | None) -> float:
    return trial.seconds if trial and trial.status == "solved" and trial.seconds else math.inf


def _cell(trial: Trial | None) -> str:
    if trial is None:
        return ""
    if trial.status == "solved":
        return seconds_with_spread(trial)
    gap = "" if trial.gap is None or not math.isfinite(trial.gap) else f", {trial.gap:.1e}"
    return (
        trial.status + gap + ("" if trial.primal_seconds is None else f", primal {trial.primal_seconds:.3g}")
    )


def summarize_standings(standings: Standings) -> dict[str, Any]:
    columns = []
    for tol in standings.tols:
        times = standings.times(tol)
        for column, score in standings.scores(tol).items():
            seconds = list(map(finite, times[column]))
            columns.append({"tol": tol, **column._asdict(), **score._asdict(), "seconds": seconds})
    problems = [
        {"input": each.title, "n_points": each.n_nodes, "n_edges": each.n_edges}
        for each in standings.problems
    ]
    return {"sources": standings.sources, "problems": problems, "columns": columns}


def render_standings(standings: Standings) -> bytes:
    tables = {tol: standings.table(tol) for tol in standings.tols}
    figures = [profile_figure(standings, tol) for tol in standings.tols]
    return render_page("standings.html", standings=standings, tables=tables, figures=figures)


def profile_figure(standings: Standings, tol: float) -> Figure:
    colours = dict(zip(dict.fromkeys(column.solver for column in standings.columns), cycle(PALETTE)))
    dashes = dict(zip(standings.sources, cycle(["solid", "dash", "dot", "dashdot"])))
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": literal(standings.label(column)),
            "x": factors,
            "y": shares,
            "line": {"shape": "hv", "color": colours[column.solver], "dash": dashes[column.source]},
        }
        for column, (factors, shares) in standings.profile(tol).items()
    ]
    return Figure(
        f"Performance profile at a gap of {tol:g}",
        "The share of the problems that each solves within a factor of the best time. Higher is better.",
        traces,
        layout(titled("Factor of the best time", type="log"), titled("Share solved", range=[-0.03, 1.03])),
    )
