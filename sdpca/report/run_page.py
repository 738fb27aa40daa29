"""The page of one or more unfoldings, with the figures that show how far each can be trusted."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sdpca.graph import Graph
from sdpca.report.page import (
    ACCENT,
    MUTED,
    SECOND,
    Figure,
    gap_axis,
    layout,
    render_page,
    titled,
    tolerance_line,
)
from sdpca.report.run import Run, count_gave_way
from sdpca.report.scatter import embedding_figure, quality_figure
from sdpca.report.summary import describe_giving_way, summarize, sweep_figure, verdict

_SHRINKAGE_BINS = 25
_MOST_AXES = 30
_MOST_ITERATIONS = 2000


def spectrum_figure(run: Run) -> Figure:
    shares = run.variance_shares[:_MOST_AXES]
    bars = {
        "type": "bar",
        "x": list(range(1, len(shares) + 1)),
        "y": shares.tolist(),
        "marker": {"color": [ACCENT if axis < run.n_components else MUTED for axis in range(len(shares))]},
        "hovertemplate": "Axis %{x}: %{y:.3%}<extra></extra>",
    }
    return Figure(
        "Spectrum",
        f"Each axis's share of the unfolding's variance. The blue ones hold {run.variance_kept:.1%} in all. "
        "A sharp drop does not give the dimension of the data: unfolding also gathers the variance of a "
        "Gaussian cloud on few axes. A report of the intrinsic dimension measures it, against that control.",
        [bars],
        layout(
            titled("Axis", dtick=1 if len(shares) <= 15 else 5),
            titled("Share of variance", tickformat=".0%", rangemode="tozero"),
        ),
    )


def convergence_figure(run: Run) -> Figure:
    history = run.solution.history
    # A logarithmic axis has no place for a gap of 0, and an infinite bound says nothing.
    steps = [step for step in history if math.isfinite(step.upper_bound) and 0 < step.gap < math.inf]
    steps = steps[:: -max(1, len(steps) // _MOST_ITERATIONS)][::-1]
    is_proven = run.solution.certificate != "estimated"

    def gaps(name: str, certified: bool, style: dict[str, Any]) -> dict[str, Any]:
        chosen = [step for step in steps if (step.certified and is_proven) == certified]
        return style | {
            "type": "scatter",
            "name": name,
            "x": [step.iteration for step in chosen],
            "y": [step.gap for step in chosen],
            "text": [f"{step.lower_bound:.7g} to {step.upper_bound:.7g}" for step in chosen],
            "hovertemplate": "Iteration %{x}: gap %{y:.2e}<br>%{text}<extra></extra>",
        }

    end = max((step.iteration for step in history), default=0) + 1
    aims = [] if run.tol is None else [tolerance_line(run.tol, 0, end)]
    caption = (
        "The gap is the share of the optimum that may still be missing. The solver steers by a cheap "
        "estimate of it, and checks that estimate before it stops."
    )
    if not run.is_feasible:
        caption = "There is no gap to show without an embedding that meets the constraints."
    estimate_style = {"mode": "lines+markers", "marker": {"size": 4}, "line": {"color": ACCENT}}
    proof_style = {"mode": "markers", "marker": {"size": 10, "color": SECOND}}
    return Figure(
        "Convergence",
        caption,
        [*aims, gaps("Estimated", False, estimate_style), gaps("Proven", True, proof_style)],
        layout(titled("Iteration"), gap_axis()),
    )


def shrinkage_figure(run: Run) -> Figure | None:
    if run.graph is None:
        return None
    n_gave_way = count_gave_way(run.graph, run.solution)
    least = 0.0 if n_gave_way is None and not run.refine else -1.0
    whole, kept = (
        edge_shrinkage(run.graph, each, least) for each in (run.solution.coordinates, run.embedding)
    )
    caption = "No edge has a length to lose."
    if len(whole):
        where = "the refined picture" if run.refine else "the axes that are kept"
        caption = f"The median edge is {_change(whole)} than in the input, and {_change(kept)} in {where}."
        if run.constraints == "equality":
            rule = f"Edges may shrink by {100 * run.max_shrink:.3g}% at most, and the worst loses"
            caption = f"{rule} {100 * max(whole.max(), 0):.3g}%. {caption}"
        elif n_gave_way is not None:
            caption = f"Edges may stretch at a price. {describe_giving_way(n_gave_way)} {caption}"
        else:
            floor = "" if run.graph.min_lengths is None else " to their least lengths"
            caption = f"Edges may shrink{floor}, but never stretch in the unfolding. {caption}"
        if least:
            caption += " A negative loss is a stretch, and the first bar holds all that doubled or more."
    shown = "Refined picture" if run.refine else "Axes kept"
    return Figure(
        "Edge shrinkage",
        caption,
        [_histogram("All axes", whole, least, MUTED), _histogram(shown, kept, least, ACCENT)],
        layout(
            titled("Length lost", tickformat=".0%", range=[least, 1]),
            titled("Share of edges", tickformat=".0%", rangemode="tozero"),
        ),
    )


def _change(shrinkage: np.ndarray) -> str:
    median = np.median(shrinkage)
    if median == -1:
        return "at least 100% longer"
    return f"{abs(median):.1%} {'shorter' if median >= 0 else 'longer'}"


def edge_shrinkage(graph: Graph, coordinates: np.ndarray, least: float = 0.0) -> np.ndarray:
    """The share of its length that each edge loses, from ``least`` up. Loops and lengths of 0 have none."""
    is_proper = (graph.lengths > 0) & (graph.edges[:, 0] != graph.edges[:, 1])
    (heads, tails), lengths = graph.edges[is_proper].T, graph.lengths[is_proper]
    # One axis at a time: millions of edges times the rank would take gigabytes.
    squared_ratio = np.zeros(len(lengths))
    for axis in coordinates.T:
        squared_ratio += ((axis[heads] - axis[tails]) / lengths) ** 2
    return np.clip(1 - np.sqrt(squared_ratio), least, 1)


def _histogram(name: str, shrinkage: np.ndarray, least: float, colour: str) -> dict[str, Any]:
    counts, borders = np.histogram(shrinkage, bins=round(_SHRINKAGE_BINS * (1 - least)), range=(least, 1))
    return {
        "type": "bar",
        "name": name,
        "x": ((borders[:-1] + borders[1:]) / 2).tolist(),
        "y": (counts / max(1, len(shrinkage))).tolist(),
        "marker": {"color": colour},
        "hovertemplate": "%{y:.1%} of edges lose about %{x:.0%}<extra></extra>",
    }


_FIGURES = (
    embedding_figure,
    quality_figure,
    spectrum_figure,
    convergence_figure,
    shrinkage_figure,
    sweep_figure,
)


def run_figures(run: Run) -> Iterator[Figure]:
    return (figure for draw in _FIGURES if (figure := draw(run)))


def render_report(runs: Sequence[Run]) -> bytes:
    """The page, with a section for each run."""
    sections = [
        {
            "facts": summarize(run),
            "verdict": verdict(run),
            "scores": run.scores,
            "figures": list(run_figures(run)),
        }
        for run in runs
    ]
    return render_page("report.html", sections=sections)
