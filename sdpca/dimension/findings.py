"""What the estimates and their controls mean, in plain words."""

import math
from collections.abc import Iterator

from sdpca.dimension.result import Analysis, Finding, Sample

METHOD_NAMES = {
    "corrected": "Bias-corrected",
    "twonn": "TwoNN",
    "mle": "Maximum likelihood",
    "correlation": "Correlation dimension",
}
# Two dimensions are alike within the first ratio, and at odds beyond the second.
_ALIKE, _AT_ODDS = 1.1, 1.3
_FEW_POINTS = 100
_FEW_UNITS = 10


def findings(
    data: Analysis, control: Analysis | None, with_time_neighbors: Analysis | None, sample: Sample
) -> tuple[Finding, ...]:
    return (
        *_on_size(data, sample),
        *(_on_control(data, control) if control else ()),
        *(_on_time(data, with_time_neighbors) if with_time_neighbors else ()),
        *_on_methods(data),
        *_on_scale(data),
        *(_on_spectra(data, control) if control else ()),
    )


def _on_size(data: Analysis, sample: Sample) -> Iterator[Finding]:
    # Eckmann and Ruelle: n points cannot show a power law of more than 2·log10(n) over a decade of scales.
    resolvable = 2 * math.log10(sample.n_points)
    if sample.n_points < _FEW_POINTS:
        yield Finding(
            "few_points",
            f"{sample.n_points} points are too few for more than a rough guess at the dimension.",
        )
    elif data.dimension > resolvable:
        yield Finding(
            "undersampled",
            f"{sample.n_points:,} points are too few to measure more than about {resolvable:.0f} dimensions "
            "directly. The answer relies on the bias correction, and is less sure than its interval says.",
        )
    if sample.n_resampled < _FEW_UNITS:
        yield Finding(
            "few_groups",
            f"With only {sample.n_resampled} {sample.resampled}, the interval is rough. The answer may "
            "also read low, if a point's neighbours follow each other in time.",
        )


def _on_control(data: Analysis, control: Analysis) -> Iterator[Finding]:
    gaussian = f"a Gaussian with the same covariance, which measures {control.dimension:.1f}"
    overlap = data.interval[0] <= control.interval[1] and control.interval[0] <= data.interval[1]
    if overlap or _ratio(data.dimension, control.dimension) <= _ALIKE:
        yield Finding(
            "like_control",
            f"The data looks like {gaussian}. This is no evidence of a curved manifold: correlations between "
            "the features are enough to explain the number.",
        )
    elif data.dimension < control.dimension:
        yield Finding(
            "below_control",
            f"The data has fewer dimensions than {gaussian}. It has structure that correlations between the "
            "features do not explain.",
        )
    else:
        yield Finding(
            "above_control",
            f"The data measures more than {gaussian}. This is no evidence of a low-dimensional manifold: it "
            "happens when a few directions, such as those between clusters, hold most of the variance.",
        )


def _on_time(data: Analysis, naive: Analysis) -> Iterator[Finding]:
    names = ("corrected", "twonn")
    pairs = {name: (naive.estimates[name].dimension, data.estimates[name].dimension) for name in names}
    moved = [name for name in names if _ratio(*pairs[name]) > _ALIKE]
    if moved:
        changes = " and ".join(
            f"{'TwoNN' if name == 'twonn' else 'the answer'} would be {pairs[name][0]:.1f} instead of "
            f"{pairs[name][1]:.1f}"
            for name in moved
        )
        yield Finding(
            "time_neighbors",
            f"Neighbours from the same group or time window mislead, and were left out. With them, "
            f"{changes}.",
        )


def _on_methods(data: Analysis) -> Iterator[Finding]:
    values = {name: estimate.dimension for name, estimate in data.estimates.items()}
    known = {name: value for name, value in values.items() if math.isfinite(value)}
    if silent := [METHOD_NAMES[name] for name in values if name not in known]:
        yield Finding(
            "ties",
            f"No answer from: {', '.join(silent)}. Too many distances are equal, as on a grid or with "
            "coarsely rounded values.",
        )
    low, high = min(known, key=known.__getitem__), max(known, key=known.__getitem__)
    if known[high] > _AT_ODDS * known[low]:
        reason = (
            "Ratios of distances read high in noise, when groups lie apart, and on evenly spaced points."
            if high in ("twonn", "mle") and known[high] > _AT_ODDS * data.dimension
            else "The uncorrected ones read low in high dimensions, and the correlation dimension mostly "
            "sees the densest part of the data."
        )
        yield Finding(
            "methods_disagree",
            f"The methods disagree, from {known[low]:.1f} ({METHOD_NAMES[low]}) to {known[high]:.1f} "
            f"({METHOD_NAMES[high]}). {reason}",
        )


def _on_scale(data: Analysis) -> Iterator[Finding]:
    curve = data.curves["corrected"]
    finest, lowest = curve[0], min(curve, key=lambda estimate: estimate.dimension)
    # The coarsest scales see the shape of the whole, so only a collapse there is worth telling.
    other = lowest if 2 * lowest.dimension < finest.dimension else curve[len(curve) // 2]
    if finest.scale != data.scale:
        yield Finding(
            "noise",
            f"At the finest scale, {finest.scale:.3g}, the estimate is {finest.dimension:.1f}, as noise or "
            "fine detail would make it. The answer is taken at a coarser scale, where that has faded.",
        )
    elif _ratio(finest.dimension, other.dimension) > _AT_ODDS:
        yield Finding(
            "scale_dependent",
            f"The dimension depends on the scale: {finest.dimension:.1f} at {finest.scale:.3g}, but "
            f"{other.dimension:.1f} at {other.scale:.3g}. The answer is for the finest scale, "
            "where noise counts as dimensions.",
        )


def _on_spectra(data: Analysis, control: Analysis) -> Iterator[Finding]:
    own, gaussian = data.spectra["mvu"], control.spectra["mvu"]
    if not (own.converged and gaussian.converged):
        yield Finding("unfolding_unfinished", "An unfolding stopped early, so the MVU spectra are rough.")
    if _AT_ODDS * own.n_axes < data.dimension and _AT_ODDS * gaussian.n_axes < control.dimension:
        yield Finding(
            "spectrum_misleads",
            f"The MVU spectrum is no guide here. It has 95% of the variance on {own.n_axes} of its axes, but "
            f"it also shrinks the Gaussian, which has nothing to unfold, to {gaussian.n_axes}.",
        )


def _ratio(first: float, second: float) -> float:
    return max(first / second, second / first)
