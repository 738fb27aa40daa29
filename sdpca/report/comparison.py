"""Solvers side by side on one problem: as a table, as plain data, and as a page."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR
from itertools import cycle
from typing import Any

from sdpca.compare import Comparison, Limits, Trial
from sdpca.compare.results_file import as_json
from sdpca.report.page import (
    MUTED,
    PALETTE,
    Figure,
    gap_axis,
    layout,
    literal,
    render_page,
    titled,
    tolerance_line,
)
from sdpca_solvers.display import finite, gigabytes, rounded
from sdpca_solvers.solution import relative_gap

_COLUMNS = (
    "Solver",
    "Status",
    "Time",
    "Peak memory",
    "Lower bound",
    "Upper bound",
    "Gap",
    "Primal gap",
    "Rank",
)


@dataclass(frozen=True, eq=False)
class ComparisonView:
    """A comparison, with what is to be said of its input."""

    comparison: Comparison
    n_features: int | None = None
    warnings: tuple[str, ...] = ()
    input_notes: tuple[str, ...] = ()

    @property
    def is_settled(self) -> bool:
        """Whether some solver reached the tightest gap, and none was interrupted."""
        trials = self.comparison.trials
        is_solved = any(
            trial.status == "solved" and trial.tol == self.comparison.tols[-1] for trial in trials
        )
        return is_solved and all(trial.status != "cancelled" for trial in trials)

    @property
    def headlines(self) -> list[str]:
        if any(trial.status == "infeasible" for trial in self.comparison.trials):
            return ["No embedding meets the constraints."]
        return [self._headline(tol) for tol in self.comparison.tols]

    def _headline(self, tol: float) -> str:
        trials = [trial for trial in self.comparison.trials if trial.tol == tol]
        if not (solved := [trial for trial in trials if trial.status == "solved"]):
            return f"No solver reached a gap of {tol:g}."
        first = min(solved, key=lambda trial: trial.seconds or 0.0)
        return (
            f"{len(solved)} of {len(trials)} solvers reached a gap of {tol:g}; "
            f"the fastest was {first.solver}, in {seconds_with_spread(first)} s."
        )

    @property
    def table(self) -> list[tuple[str, ...]]:
        """With its header. Several gaps add a column."""
        rows = [_COLUMNS, *map(_row, self.comparison.trials)]
        if len(self.comparison.tols) == 1:
            return rows
        aims = ["Aim", *(f"{trial.tol:g}" for trial in self.comparison.trials)]
        return [(*row[:2], aim, *row[2:]) for row, aim in zip(rows, aims, strict=True)]

    @property
    def notes(self) -> list[str]:
        comparison = self.comparison
        notes = ["The bounds are of the variance less the penalties."] * (comparison.constraints == "soft")
        if any(trial.times[1:] for trial in comparison.trials):
            notes.append("A time is the median of its repeats, ± half their range.")
        for trial in comparison.trials:
            if trial.message:
                notes.append(f"{trial.solver}: {trial.message}")
            if trial.lower_bound == -math.inf and trial.status != "infeasible":
                notes.append(f"{trial.solver}: It found no embedding that meets the constraints.")
            if trial.certificate == "estimated" and trial.upper_bound != math.inf:
                notes.append(f"{trial.solver}: The upper bound is estimated, not proven.")
            if trial.status != "solved" and trial.primal_seconds is not None:
                notes.append(
                    f"{trial.solver}: Its embedding was within {trial.tol:g} of the optimum after "
                    f"{trial.primal_seconds:.3g} s, by the best bound that anyone proved."
                )
        return list(dict.fromkeys(notes))


def summarize_comparison(view: ComparisonView) -> dict[str, Any]:
    of_input = {
        "n_features": view.n_features,
        "warnings": list(view.warnings),
        "input_notes": list(view.input_notes),
    }
    return as_json(view.comparison) | of_input


def render_comparison(view: ComparisonView) -> bytes:
    comparison = view.comparison
    return render_page(
        "comparison.html",
        view=view,
        facts=summarize_comparison(view),
        limits=Limits(comparison.time_limit, comparison.memory_limit),
        figures=[gap_figure(comparison), *cost_figures(comparison)],
    )


def gap_figure(comparison: Comparison) -> Figure:
    traces: list[dict[str, Any]] = []
    for solver, colour in zip(comparison.solvers, cycle(PALETTE)):
        trials = [trial for trial in comparison.trials if trial.solver == solver]
        shared = {"type": "scatter", "name": literal(solver), "legendgroup": literal(solver)}
        shared["hovertemplate"] = "%{x:.3g} s: gap %{y:.2e}"
        judged = {(each.seconds, relative_gap(*each[1:])) for trial in trials for each in trial.judged}
        # A logarithmic axis has no place for a gap of 0.
        line, dots = (
            sorted((seconds, gap) for seconds, gap in steps if (finite(gap) or 0) > 0)
            for steps in (trials[-1].history, judged)
        )
        if line:
            x, y = map(list, zip(*line, strict=True))
            traces.append(shared | {"mode": "lines", "x": x, "y": y, "line": {"color": colour}})
        if dots:
            x, y = map(list, zip(*dots, strict=True))
            style = {"mode": "markers", "marker": {"size": 12, "color": colour}, "showlegend": not line}
            traces.append(shared | style | {"x": x, "y": y})
    times = [seconds for trace in traces for seconds in trace["x"]] or [1.0]
    aims = [
        tolerance_line(tol, min(times) / 1.2, max(times) * 1.2) | {"showlegend": tol == comparison.tols[0]}
        for tol in comparison.tols
    ]
    return Figure(
        "Gap against time",
        "Lines are each solver's own running estimate. Dots are its answers, judged by the certificate that "
        "all share.",
        [*aims, *traces],
        layout(titled("Seconds", type="log", dtick=1), gap_axis()),
    )


def cost_figures(comparison: Comparison) -> list[Figure]:
    """At the tightest gap."""
    ran = [trial for trial in map(comparison.trial, comparison.solvers) if trial.seconds is not None]
    colours = dict(zip(comparison.solvers, cycle(PALETTE)))

    def bars(title: str, caption: str, unit: str, values: list[float]) -> Figure:
        trace = {
            "type": "bar",
            "x": [literal(trial.solver) for trial in ran],
            "y": values,
            "marker": {"color": [colours[t.solver] if t.status == "solved" else MUTED for t in ran]},
            "hovertemplate": f"%{{y:.3g}} {unit}<extra></extra>",
        }
        return Figure(title, caption, [trace], layout({"type": "category"}, titled(unit, rangemode="tozero")))

    return [
        bars(
            "Time",
            f"Without starting up and compiling. Grey solvers missed a gap of {comparison.tols[-1]:g}.",
            "Seconds",
            [trial.seconds or 0.0 for trial in ran],
        ),
        bars(
            "Peak memory",
            "Of a program alone, or of Python with its libraries.",
            "GB",
            [(trial.peak_bytes or 0) / 1e9 for trial in ran],
        ),
    ]


def seconds_with_spread(trial: Trial) -> str:
    assert trial.seconds is not None
    digits = 1 if trial.seconds >= 10 else 2 if trial.seconds >= 0.1 else 3
    has_spread = trial.status == "solved" and len(trial.times) > 1
    spread = f" ± {(max(trial.times) - min(trial.times)) / 2:.{digits}f}" if has_spread else ""
    return f"{trial.seconds:,.{digits}f}{spread}"


def _row(trial: Trial) -> tuple[str, ...]:
    lower, upper = finite(trial.lower_bound), finite(trial.upper_bound)
    return (
        trial.solver,
        trial.status,
        "-" if trial.seconds is None else f"{seconds_with_spread(trial)} s",
        gigabytes(trial.peak_bytes),
        "-" if lower is None else rounded(lower, 7, ROUND_FLOOR),
        "-" if upper is None else rounded(upper, 7, ROUND_CEILING),
        *("-" if finite(gap) is None else f"{gap:.2e}" for gap in (trial.gap, trial.primal_gap)),
        str(trial.rank or "-"),
    )
