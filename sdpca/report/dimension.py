"""An intrinsic dimension: in words, as plain data, and as a page."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sdpca.dimension.findings import METHOD_NAMES, drift
from sdpca.dimension.result import Analysis, Estimate, IntrinsicDimension
from sdpca.report.dimension_figures import SPECTRUM_NAMES, dimension_figures
from sdpca.report.page import render_page
from sdpca_solvers.display import finite

# Findings that leave the answer as firm as its interval says.
_REASSURING = {"below_control", "time_neighbors", "noise", "equations"}


def summarize_dimension(result: IntrinsicDimension) -> dict[str, Any]:
    """Values that strict JSON can hold, under the names of the result's attributes."""
    controls = {"control": result.control, "with_time_neighbors": result.with_time_neighbors}
    return {
        **_summarize_analysis(result),
        **{name: analysis and _summarize_analysis(analysis) for name, analysis in controls.items()},
        "by_size": [
            {"n_points": n.n_points, "dimension": finite(n.dimension), "interval": [*map(finite, n.interval)]}
            for n in result.by_size
        ],
        "parts": [asdict(part) for part in result.parts],
        "mixture_control": result.mixture_control and summarize_estimate(result.mixture_control),
        "standardized": result.standardized and summarize_estimate(result.standardized),
        "sample": asdict(result.sample),
        "findings": [asdict(finding) for finding in result.findings],
    }


def dimension_headline(result: IntrinsicDimension) -> str:
    if result.parts:
        parts = " and ".join(
            f"{part.dimension:.1f} ({part.share:.0%} of the points)" for part in result.parts
        )
        return f"Intrinsic dimension: a mixture of {parts}."
    sentences = [f"Intrinsic dimension {result.dimension:.1f} {interval_and_scale(result)}."]
    kinds, (low, high) = {finding.kind for finding in result.findings}, result.range
    if kinds & {"undersampled", "few_points"} and math.isfinite(high):
        sentences.append(f"This sample cannot settle it: the range is {low:.1f} to {high:.1f}.")
    elif math.isfinite(high):
        sentences.append(f"Allowing for bias, the range is {low:.1f} to {high:.1f}.")
    if start := drift(result.by_size):
        sentences.append(
            f"It depends on the sample size, with no plateau: {start.dimension:.1f} at {start.n_points:,} "
            f"points and {result.dimension:.1f} at {result.sample.n_points:,}."
        )
    if "scaling_dependent" in kinds and result.standardized:
        sentences.append(
            f"It depends on the scaling of the columns: {result.standardized.dimension:.1f} if standardised."
        )
    return " ".join(sentences)


def interval_and_scale(result: IntrinsicDimension) -> str:
    low, high = result.interval
    interval = f"95% interval {low:.1f} to {high:.1f}" if math.isfinite(high) else "no interval"
    return f"({interval}), at distances around {result.scale:.3g}"


def dimension_table(result: IntrinsicDimension) -> list[tuple[str, ...]]:
    """The column names, then a row of text for each method."""
    columns = {
        "Data": result,
        "With neighbours in time": result.with_time_neighbors,
        "Gaussian control": result.control,
    }
    analyses = {title: analysis for title, analysis in columns.items() if analysis}
    rows = [("Method", *analyses)]
    for name, title in METHOD_NAMES.items():
        rows.append((title, *(estimate_text(analysis.estimates[name]) for analysis in analyses.values())))
    for name in result.spectra:
        axes = (str(each.spectra[name].n_axes) if each.spectra else "-" for each in analyses.values())
        rows.append((f"{SPECTRUM_NAMES[name]} axes for 95%", *axes))
    return rows


def dimension_sampling(result: IntrinsicDimension) -> list[str]:
    """What was sampled, left out and skipped."""
    sample = result.sample
    measured = "all" if sample.n_queries == sample.n_points else f"{sample.n_queries:,} drawn from the"
    lines = [f"Neighbours were measured for {measured} {sample.n_points:,} points, and sought among all."]
    if sample.n_duplicates or sample.n_outliers:
        lines.append(
            f"Rows set aside: {sample.n_duplicates:,} as duplicates and {sample.n_outliers:,} as outliers."
        )
    rules = [] if sample.n_groups is None else [f"in the same group (of {sample.n_groups:,})"]
    rules += [] if sample.time_window is None else [f"within {sample.time_window:.3g} in time"]
    lines.append(
        f"Points {' and '.join(rules)} were left out as neighbours."
        if rules
        else "The rows were taken as independent. If they follow each other in time, give groups or times."
    )
    lines.append(
        f"Intervals come from resampling {sample.n_resampled:,} {sample.resampled}. They cover the luck of "
        "the sample, not the bias of a method. The range allows for both."
    )
    lines.append(
        f"The KPCA and MVU spectra are of {result.spectra['mvu'].n_points:,} points, related or not."
        if result.spectra
        else "The spectra and the controls were skipped."
    )
    return lines


def dimension_section(result: IntrinsicDimension) -> dict[str, Any]:
    """The argument of the macro in ``dimension_parts.html``."""
    return {
        "headline": dimension_headline(result),
        "is_firm": bool(result.control) and all(finding.kind in _REASSURING for finding in result.findings),
        "findings": [finding.text for finding in result.findings],
        "table": dimension_table(result),
        "figures": dimension_figures(result),
        "sampling": dimension_sampling(result),
        "sample": result.sample,
    }


def render_dimension(
    title: str, result: IntrinsicDimension, warnings: Sequence[str] = (), input_notes: Sequence[str] = ()
) -> bytes:
    return render_page(
        "dimension.html",
        title=title,
        section=dimension_section(result),
        warnings=warnings,
        input_notes=input_notes,
    )


def _summarize_analysis(analysis: Analysis) -> dict[str, Any]:
    return {
        **summarize_estimate(analysis),
        "range": list(map(finite, analysis.range)),
        "noise": analysis.noise,
        "by_equations": analysis.by_equations,
        "estimates": {name: summarize_estimate(estimate) for name, estimate in analysis.estimates.items()},
        "curves": {name: list(map(summarize_estimate, curve)) for name, curve in analysis.curves.items()},
        "spectra": {name: asdict(spectrum) for name, spectrum in analysis.spectra.items()},
    }


def summarize_estimate(estimate: Estimate | Analysis) -> dict[str, Any]:
    return {
        "dimension": finite(estimate.dimension),
        "interval": list(map(finite, estimate.interval)),
        "scale": finite(estimate.scale),
    }


def estimate_text(estimate: Estimate | Analysis) -> str:
    low, high = estimate.interval
    value = f"{estimate.dimension:.1f}" if math.isfinite(estimate.dimension) else "-"
    return f"{value} ({low:.1f} to {high:.1f})" if math.isfinite(high) else value
