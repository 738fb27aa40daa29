"""The page of one embedding method, or of several side by side."""

from dataclasses import replace

import numpy as np

from sdpca.compare import MethodComparison
from sdpca.compare.fits import N_EIGENVALUES, Fit
from sdpca.compare.methods import METHODS
from sdpca.io import Column
from sdpca.report.figure import ACCENT, MUTED, Figure, layout, titled
from sdpca.report.methods import COLUMNS, MethodRuns
from sdpca.report.page import render_page
from sdpca.report.scatter import MAX_DRAWN_POINTS, Cloud, points_figure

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
