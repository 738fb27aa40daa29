"""Embedding methods, alone or side by side: in words, as a table, as plain data, and as a page."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING
from typing import Any, Self

import numpy as np

from sdpca.compare import Limits
from sdpca.compare.fits import BOUNDS, N_EIGENVALUES, Fit
from sdpca.compare.method_trials import MethodComparison, MethodTrial
from sdpca.compare.methods import METHODS
from sdpca.io import Column
from sdpca.report.page import ACCENT, MUTED, Figure, layout, render_page, titled
from sdpca.report.quality import TITLES, quality_cells, quality_legend, summarize_quality
from sdpca.report.scatter import MAX_DRAWN_POINTS, Cloud, points_figure
from sdpca.spelling import option
from sdpca_solvers.display import finite, gigabytes, rounded

COLUMNS = ("Method", "Status", "Time", "Peak memory", *TITLES.values())
_SHOWN_FINDINGS = ("gap", "certificate", "disagreement", "median_spread", "largest_spread")


@dataclass(frozen=True, kw_only=True, eq=False)
class MethodRuns(MethodComparison):
    """A comparison in words, with what is to be said of its input."""

    warnings: tuple[str, ...] = ()
    input_notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, comparison: MethodComparison, **remarks: Any) -> Self:
        return cls(**vars(comparison) | remarks)

    @property
    def limits(self) -> Limits | None:
        """None for one method that ran in this process."""
        return None if self.time_limit is None else Limits(self.time_limit, self.memory_limit)

    @property
    def is_settled(self) -> bool:
        """Whether some method finished, and none was interrupted."""
        statuses = {trial.status for trial in self.trials}
        return bool(statuses & {"done", "solved"}) and "cancelled" not in statuses

    @property
    def headline(self) -> str:
        axes = "1 axis" if self.n_components == 1 else f"{self.n_components} axes"
        if self.limits is None:
            trial = self.trials[0]
            assert trial.fit is not None
            return f"{METHODS[trial.method].title}, in {axes}. {_standing(trial.fit)}"
        n_fitted = sum(trial.fit is not None for trial in self.trials)
        return f"{n_fitted} of {len(self.trials)} methods gave an embedding in {axes}."

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """Text for each of the `COLUMNS`."""
        rows = [_row(trial) for trial in self.trials]
        if self.pca_quality and not any(trial.method == "pca" for trial in self.trials):
            rows.append(("pca", "baseline", "-", "-", *quality_cells(self.pca_quality)))
        return rows

    @property
    def legend(self) -> str:
        """How to read the measures."""
        quality = next((trial.quality for trial in self.trials if trial.quality), None)
        return quality_legend(quality) + (
            " The time includes any compilation." if self.limits is None else ""
        )

    @property
    def notes(self) -> list[str]:
        return [f"{trial.method}: {note}" for trial in self.trials for note in _notes(trial)]


def summarize_embedding(runs: MethodRuns) -> dict[str, Any]:
    """Of one method. The keys of MVU's certificate are there, and None where it has no such finding."""
    summary = _summarize_trial(runs.trials[0])
    return summary | {name: summary["findings"].get(name) for name in BOUNDS} | _summarize_input(runs)


def summarize_methods(runs: MethodRuns) -> dict[str, Any]:
    assert runs.limits is not None
    return _summarize_input(runs) | {
        "time_limit": runs.limits.seconds,
        "memory_limit_bytes": finite(runs.limits.memory_bytes),
        "methods": [
            _summarize_trial(trial)
            | {"message": trial.message, "peak_bytes": trial.peak_bytes, "warnings": list(trial.warnings)}
            for trial in runs.trials
        ],
    }


def _summarize_input(runs: MethodRuns) -> dict[str, Any]:
    sizes = {name: getattr(runs, name) for name in ("n_points", "n_features", "n_components")}
    return {
        "input": runs.title,
        **sizes,
        "pca_quality": summarize_quality(runs.pca_quality),
        "warnings": list(runs.warnings),
        "input_notes": list(runs.input_notes),
    }


def _summarize_trial(trial: MethodTrial) -> dict[str, Any]:
    fit = trial.fit
    return {
        "method": trial.method,
        "status": trial.status,
        "seconds": trial.seconds,
        "quality": summarize_quality(trial.quality),
        "spectrum": fit and fit.spectrum,
        "eigenvalues": fit and fit.eigenvalues.tolist(),
        "settings": fit and _strict(fit.settings),
        "findings": fit and _strict(fit.findings),
        "approximation": fit and fit.approximation,
    }


def _standing(fit: Fit) -> str:
    """What is known of the distance to the optimum."""
    findings = fit.findings
    if "gap" in findings:
        how_known = "estimated" if findings["certificate"] == "estimated" else "proven"
        percent = rounded(100 * max(0.0, findings["gap"]), 2, ROUND_CEILING)
        return f"Approximate: the variance is {how_known} to be within {percent}% of MVU's optimum."
    if "lower_bound" in findings:
        return f"Approximate: no edge is stretched. {option('certify', True)} proves a gap to MVU's optimum."
    return "Approximate, with no bound or gap." if fit.approximation else "This method has no bound or gap."


def _strict(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: finite(value) if isinstance(value, float) else value for name, value in values.items()}


def _row(trial: MethodTrial) -> tuple[str, ...]:
    return (
        trial.method,
        trial.status,
        "-" if trial.seconds is None else f"{trial.seconds:,.3f} s",
        gigabytes(trial.peak_bytes),
        *quality_cells(trial.quality),
    )


def _notes(trial: MethodTrial) -> list[str]:
    if trial.fit is None:
        return [str(trial.message)]
    fit = trial.fit
    # Bounds on the optimum are left to the JSON: rounded to the nearest, they would claim too much.
    shown = {name: value for name, value in fit.findings.items() if name in _SHOWN_FINDINGS}
    facts = ", ".join(
        f"{name.replace('_', ' ')} {f'{value:.3g}' if isinstance(value, float) else value}"
        for name, value in _strict({**fit.settings, **shown}).items()
        if value is not None
    )
    approximate = f" Approximate: {fit.approximation}" if fit.approximation else ""
    return [*([f"{facts}.{approximate}"] if facts else []), *trial.warnings]


# In each of several pictures, which share the browser's budget of markers.
_MAX_DRAWN_BESIDE_OTHERS = 2000
_MOST_AXES = 30


def render_methods(comparison: MethodComparison, label: Column | None = None) -> bytes:
    runs = MethodRuns.of(comparison)
    return render_page(
        "methods.html",
        runs=runs,
        is_alone=runs.limits is None,
        columns=COLUMNS,
        pictures=method_figures(comparison, label),
        spectra=spectrum_figures(comparison),
    )


def method_figures(comparison: MethodComparison, label: Column | None = None) -> list[Figure]:
    """The picture of each method that gave an embedding. Of several, only the first explains the colours."""
    fits, is_alone = _fits(comparison), comparison.time_limit is None
    most = MAX_DRAWN_POINTS if is_alone else _MAX_DRAWN_BESIDE_OTHERS
    pictures = [
        points_figure(title, "The leading axes, on one scale.", Cloud(fit.embedding, label), most)
        for title, fit in fits
    ]
    if is_alone:
        return pictures + [_spread(fit.embedding, fit.spread) for _, fit in fits if fit.spread is not None]
    return [_compact(picture, has_key=not position) for position, picture in enumerate(pictures)]


def spectrum_figures(comparison: MethodComparison) -> list[Figure]:
    return [
        _spectrum(title, fit, comparison.n_components) for title, fit in _fits(comparison) if fit.spectrum
    ]


def _fits(comparison: MethodComparison) -> list[tuple[str, Fit]]:
    """Each with its title."""
    return [
        (METHODS[trial.method].title if trial.method in METHODS else trial.method, trial.fit)
        for trial in comparison.trials
        if trial.fit
    ]


def _compact(picture: Figure, has_key: bool) -> Figure:
    """All the pictures have the same points and colours, so only one explains them."""
    traces = [trace | {"marker": trace["marker"] | {"size": 4}} for trace in picture.traces]
    if not has_key:
        for trace in traces:
            trace["showlegend"] = trace["marker"]["showscale"] = False
    margin = {"l": 30, "r": 10, "t": 10, "b": 30}
    axes = layout({}, {"scaleanchor": "x"}, margin=margin, legend=picture.layout["legend"])
    return replace(picture, caption=picture.caption if has_key else "", traces=traces, layout=axes)


def _spread(embedding: np.ndarray, spread: np.ndarray) -> Figure:
    caption = "How far the members disagree on each point. What all of them get wrong does not show."
    label = Column("spread", [f"{value:.4g}" for value in spread])
    return points_figure("Spread", caption, Cloud(embedding, label), MAX_DRAWN_POINTS)


def _spectrum(title: str, fit: Fit, n_components: int) -> Figure:
    values = fit.eigenvalues[:_MOST_AXES]
    if fit.spectrum == "markov":
        # The eigenvalues themselves are often all but 1.
        heights, unit = 1 - values, "1 − eigenvalue"
        caption = "What each mode of the random walk loses in a step. The slowest, in blue, are kept."
    else:
        heights, unit = values / (values[0] or 1.0), "Relative variance"
        caption = "The leading eigenvalues, relative to the first. The blue ones are kept."
    bars = {
        "type": "bar",
        "x": list(range(1, len(values) + 1)),
        "y": heights.tolist(),
        "customdata": values.tolist(),
        "marker": {"color": [ACCENT if axis < n_components else MUTED for axis in range(len(values))]},
        "hovertemplate": "Eigenvalue %{x}: %{customdata:.8g}<extra></extra>",
    }
    axes = layout(
        titled("Axis", dtick=1, range=[0.4, max(len(values), N_EIGENVALUES) + 0.6]),
        titled(unit, rangemode="tozero", exponentformat="power"),
    )
    return Figure(f"Spectrum: {title}", caption, [bars], axes)
