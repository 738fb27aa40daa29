"""Figures of an intrinsic dimension and its controls."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from sdpca.dimension.findings import METHOD_NAMES
from sdpca.dimension.result import Estimate, IntrinsicDimension, LocalDimensions, Spectrum
from sdpca.report.page import ACCENT, PALETTE, SECOND, Figure, layout, titled

SPECTRUM_NAMES = {"pca": "PCA", "kpca": "KPCA", "mvu": "MVU"}
_CONTROL = "#6b7683"
_MOST_AXES = 40


def dimension_figures(result: IntrinsicDimension) -> list[Figure]:
    return [
        scale_figure(result),
        *([size_figure(result)] if len(result.by_size) > 1 else []),
        *(local_figures(result.local) if result.local else []),
        *(spectrum_figure(result, name) for name in result.spectra),
    ]


def size_figure(result: IntrinsicDimension) -> Figure:
    curve = [Estimate(size.dimension, size.interval, size.n_points) for size in result.by_size]
    sizes, (low, high) = [size.n_points for size in result.by_size], result.range
    band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": low, "y1": high, "layer": "below"}
    return Figure(
        "Dimension against sample size",
        f"The answer from random samples of the {result.sample.resampled}. Unless the curve levels off, "
        "more data would give another number. Bars are 95% intervals, and the band is the range.",
        [_curve("Answer", curve, {"color": ACCENT, "width": 3}) | {"hovertemplate": "%{y:.2f} from %{x:,}"}],
        layout(
            titled("Points", type="log", tickvals=sizes, tickformat=","),
            titled("Dimension", range=[0, 1.1 * max(high, *(size.dimension for size in curve))]),
            shapes=[band | {"fillcolor": ACCENT, "opacity": 0.1, "line": {"width": 0}}],
        ),
    )


def local_figures(local: LocalDimensions) -> list[Figure]:
    dimensions = local.dimensions.round(2).tolist()
    # At least a factor of two, so that the scatter of a single manifold does not look like structure.
    least, middle, most = np.quantile(local.dimensions, [0.02, 0.5, 0.98]).tolist()
    colours = {"color": dimensions, "cmin": min(least, middle / 1.5), "cmax": max(most, middle * 1.5)}
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": local.places[:, 0].tolist(),
        "y": local.places[:, 1].tolist(),
        "customdata": (local.rows + 1).tolist(),
        "marker": colours | {"size": 4, "colorscale": "Viridis", "colorbar": {"thickness": 12}},
        "hovertemplate": "Point %{customdata}: %{marker.color}<extra></extra>",
    }
    bars = {"type": "histogram", "x": dimensions, "nbinsx": 50, "marker": {"color": ACCENT}}
    return [
        Figure(
            "Map of the local dimension",
            f"{len(dimensions):,} points on two principal axes, coloured by the dimension around each.",
            [points],
            layout(titled("Principal axis 1"), titled("Principal axis 2")),
        ),
        Figure(
            "Histogram of the local dimension",
            "A single manifold gives one peak, with a scatter of 10 to 15%. Separate peaks are a mixture.",
            [bars],
            layout(titled("Local dimension", rangemode="tozero"), titled("Points")),
        ),
    ]


def scale_figure(result: IntrinsicDimension) -> Figure:
    traces = [_curve(METHOD_NAMES["corrected"], result.curves["corrected"], {"color": ACCENT, "width": 3})]
    for name, colour in zip(("twonn", "mle", "correlation"), PALETTE[2:], strict=False):
        traces.append(_curve(METHOD_NAMES[name], result.curves[name], {"color": colour, "width": 1}))
    for title, analysis, colour in (
        ("With neighbours in time", result.with_time_neighbors, SECOND),
        ("Gaussian control", result.control, _CONTROL),
    ):
        if analysis:
            traces.append(_curve(title, analysis.curves["corrected"], {"color": colour, "dash": "dash"}))
    answer = {
        "type": "scatter",
        "name": "Answer",
        "mode": "markers",
        "x": [result.scale],
        "y": [result.dimension],
        "marker": {"symbol": "circle-open", "size": 18, "color": "#1d242c", "line": {"width": 2}},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    return Figure(
        "Dimension against scale",
        "Thinning the points moves their neighbours apart. A manifold shows as a level stretch, and noise as "
        "a rise to the left of it. Bars are 95% intervals, and the ring is the answer. The dashed controls "
        "are bias-corrected too.",
        [*traces, answer],
        layout(titled("Distance to the neighbours", type="log"), titled("Dimension", rangemode="tozero")),
    )


def spectrum_figure(result: IntrinsicDimension, name: str) -> Figure:
    spectrum = result.spectra[name]
    traces = [_cumulative("Data", spectrum, {"color": ACCENT})]
    if result.control:
        traces.append(
            _cumulative("Gaussian", result.control.spectra[name], {"color": _CONTROL, "dash": "dash"})
        )
    n_axes = max(len(trace["x"]) for trace in traces)
    return Figure(
        f"{SPECTRUM_NAMES[name]} spectrum",
        f"Of {spectrum.n_points:,} points. Axes for 95% of the variance: {spectrum.n_axes}.",
        traces,
        layout(
            titled("Axes", dtick=1 if n_axes <= 15 else 5),
            titled("Variance kept", tickformat=".0%", range=[0, 1.05]),
        ),
    )


def _curve(title: str, curve: Sequence[Estimate], line: dict[str, Any]) -> dict[str, Any]:
    known = [estimate for estimate in curve if math.isfinite(estimate.dimension + estimate.interval[1])]
    return {
        "type": "scatter",
        "name": title,
        "mode": "lines+markers",
        "x": [estimate.scale for estimate in known],
        "y": [estimate.dimension for estimate in known],
        "error_y": {
            "array": [estimate.interval[1] - estimate.dimension for estimate in known],
            "arrayminus": [estimate.dimension - estimate.interval[0] for estimate in known],
            "color": line["color"],
            "thickness": 1,
            "width": 0,
        },
        "line": line,
        "marker": {"size": 5},
        "hovertemplate": "%{y:.2f} at %{x:.3g}",
    }


def _cumulative(title: str, spectrum: Spectrum, line: dict[str, Any]) -> dict[str, Any]:
    kept = list(accumulate(spectrum.shares[:_MOST_AXES]))
    return {
        "type": "scatter",
        "name": title,
        "mode": "lines+markers",
        "x": list(range(1, len(kept) + 1)),
        "y": kept,
        "line": line,
        "marker": {"size": 4},
        "hovertemplate": "%{x} axes: %{y:.1%}",
    }
