"""A study of a model's layers: in words, as plain data, and as a page."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from sdpca.dimension import IntrinsicDimension
from sdpca.report.dimension import summarize_estimate
from sdpca.report.page import ACCENT, MUTED, PALETTE, SECOND, Figure, layout, literal, render_page, titled
from sdpca.speech.features import FEATURE_TITLES
from sdpca.speech.layers.study import LayerStudy
from sdpca.speech.study.accuracy import share
from sdpca.speech.study.results import KS, Accuracy, Share, Unsupported
from sdpca.speech.study.sets import Measured
from sdpca_solvers.display import finite

_K = max(KS)
# Not the frame alone: its neighbour in time has its label, all the more in a layer that mixes frames.
_LEFT_OUT = ("utterance", "speaker")
_REFERENCE_COLOURS = (SECOND, *PALETTE[2:])
# Room for the buttons above the legend.
_MARGIN = {"l": 60, "r": 16, "t": 84, "b": 50}

_Value = tuple[float, float, float]  # with its lower and upper end


def summarize_layers(study: LayerStudy, warnings: Sequence[str] = ()) -> dict[str, Any]:
    """Values that strict JSON can hold."""
    return {
        "input": study.title,
        "model": study.model,
        "n_utterances": study.n_utterances,
        "n_speakers": len(study.speakers),
        "n_frames": study.n_frames,
        "n_silent_frames": study.n_silent_frames,
        "n_labelled_frames": study.n_labelled_frames,
        "hop_seconds": study.hop,
        "labels": list(study.labels),
        "majority_share": study.majority_share,
        "answer": layer_answers(study),
        "layers": [{"layer": number, **_summary(study, each)} for number, each in study.layers.items()],
        "references": {name: _summary(study, each) for name, each in study.references.items()},
        "not_measured": _not_measured(study),
        "settings": study.settings,
        "notes": list(study.notes),
        "n_skipped": len(study.skipped),
        "skipped": [each._asdict() for each in study.skipped],
        "warnings": list(warnings),
    }


def render_layers(study: LayerStudy, warnings: Sequence[str] = ()) -> bytes:
    return render_page(
        "layers.html",
        facts=summarize_layers(study, warnings),
        caveat=_caveat(study),
        table=layer_table(study),
        figures=layer_figures(study),
        findings=_findings(study),
        skipped=study.skipped,
    )


def describe_layers(study: LayerStudy) -> list[str]:
    rows = layer_table(study)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        f"{study.model['name']} on {study.title}: {study.n_frames:,} frames",
        *layer_answers(study),
        "",
        *("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        "",
        _caveat(study),
        *(f"{what} was not measured. {reason}" for what, reason in _not_measured(study).items()),
        *study.notes,
    ]


def layer_answers(study: LayerStudy) -> list[str]:
    answers, mfcc = [], study.references["mfcc"]
    if known := {number: found for number, each in study.layers.items() if (found := _dimension(each))}:
        ends = dict.fromkeys((min(known, key=known.__getitem__), max(known, key=known.__getitem__)))
        readings = " to ".join(f"{_ranged(known[number])} at layer {number}" for number in ends)
        beside = f" MFCC reads {_ranged(own)}." if (own := _dimension(mfcc)) else ""
        answers.append(f"The dimension reads {'from ' if len(ends) > 1 else ''}{readings}.{beside}")
    for left_out in _measured(study):
        best, layer = max(study.layers.items(), key=lambda item: _share(item[1], left_out).value)
        lead = _lead(layer, mfcc, left_out)
        margin = (
            "" if lead.interval is None else " ({:+.1f} to {:+.1f})".format(*(100 * x for x in lead.interval))
        )
        answers.append(
            f"On a new {left_out}, layer {best} labels the most frames rightly: "
            f"{_share(layer, left_out).value:.1%} against MFCC's {_share(mfcc, left_out).value:.1%}, "
            f"a difference of {100 * lead.value:+.1f} points{margin}."
        )
    return answers or ["The corpus is too small for any measurement."]


def layer_table(study: LayerStudy) -> list[tuple[str, ...]]:
    """The column names, then a row of text for each feature set."""
    measured = _measured(study)
    rows = [("Features", "Columns", "Dimension (range)", "TwoNN", *(f"{_K}-NN, new {x}" for x in measured))]
    for title, each in _titled(study).items():
        dimension, twonn = _dimension(each), _twonn(each)
        scores = (_accuracy(each, left_out) for left_out in measured)
        rows.append(
            (
                title,
                f"{each.n_columns:,}",
                _ranged(dimension) if dimension else "-",
                f"{twonn[0]:.1f}" if twonn else "-",
                *("{:.1%} ({:.1%} to {:.1%})".format(*score) for score in scores),
            )
        )
    return rows


def layer_figures(study: LayerStudy) -> list[Figure]:
    axis = titled("Layer", tickvals=list(study.layers))
    figures = []
    if traces := _traces(study, _dimension, ".1f"):
        twonn = {
            "name": "Layers, by TwoNN",
            "mode": "lines",
            "line": {"color": ACCENT, "dash": "dot", "width": 1},
        }
        figures.append(
            Figure(
                "Dimension by layer",
                "Each band is the range, which allows for bias as well as for the luck of the sample.",
                [*traces, _line(_by_layer(study, _twonn), ".1f") | twonn],
                layout(axis, titled("Dimension", rangemode="tozero"), margin=_MARGIN),
            )
        )
    for left_out in _measured(study):
        traces = _traces(study, lambda each, left_out=left_out: _accuracy(each, left_out), ".1%")  # type: ignore[misc]
        guess = _line(_level(study, (study.majority_share or 0.0,) * 3), ".1%")
        guess |= {"name": "Commonest label", "mode": "lines", "line": {"color": MUTED, "dash": "dash"}}
        figures.append(
            Figure(
                f"Accuracy by layer, on a new {left_out}",
                f"By the vote of the {_K} nearest frames of other {left_out}s, with 95% intervals.",
                [*traces, guess],
                layout(axis, titled("Accuracy", tickformat=".0%", range=[0, 1]), margin=_MARGIN),
            )
        )
    return figures


def _traces(study: LayerStudy, value: Callable[[Measured], _Value | None], form: str) -> list[dict[str, Any]]:
    """The layers as a curve, and each reference as a level, each on its band."""
    series = [("Layers", ACCENT, "lines+markers", _by_layer(study, value))]
    for position, (name, each) in enumerate(study.references.items()):
        colour = _REFERENCE_COLOURS[position % len(_REFERENCE_COLOURS)]
        series.append((literal(FEATURE_TITLES[name]), colour, "lines", _level(study, value(each))))
    traces = []
    for title, colour, mode, points in series:
        if points:
            xs, (_, lows, highs) = list(points), zip(*points.values(), strict=True)
            band = {"type": "scatter", "mode": "lines", "x": xs + xs[::-1], "y": [*lows, *highs[::-1]]}
            # The outline is all that shows of a single layer's band.
            look = {"fill": "toself", "fillcolor": colour, "opacity": 0.18, "line": {"color": colour}}
            traces.append(band | look | {"legendgroup": title, "showlegend": False, "hoverinfo": "skip"})
            named = {"name": title, "legendgroup": title, "mode": mode, "line": {"color": colour}}
            traces.append(_line(points, form) | named)
    return traces


def _line(points: dict[float, _Value], form: str) -> dict[str, Any]:
    ys = [value for value, _, _ in points.values()]
    return {"type": "scatter", "x": list(points), "y": ys, "hovertemplate": f"%{{y:{form}}}"}


def _by_layer(study: LayerStudy, value: Callable[[Measured], _Value | None]) -> dict[float, _Value]:
    return {number: found for number, each in study.layers.items() if (found := value(each))}


def _level(study: LayerStudy, value: _Value | None) -> dict[float, _Value]:
    return dict.fromkeys((min(study.layers) - 0.3, max(study.layers) + 0.3), value) if value else {}


def _summary(study: LayerStudy, each: Measured) -> dict[str, Any]:
    facts: dict[str, Any] = {"n_columns": each.n_columns}
    if isinstance(result := each.dimension, IntrinsicDimension):
        facts |= summarize_estimate(result) | {
            "range": list(map(finite, result.range)),
            "twonn": finite(result.estimates["twonn"].dimension),
            "findings": list(map(asdict, result.findings)),
        }
    else:
        facts |= dict.fromkeys(("dimension", "interval", "scale", "range", "twonn")) | {"findings": []}
    keys = "knn_accuracy", "knn_accuracy_intervals", "lead_over_mfcc"
    facts |= {key: dict.fromkeys(_LEFT_OUT) for key in keys}
    for left_out in _measured(study):
        by_k = _scores(each, left_out).by_k
        facts["knn_accuracy"][left_out] = {str(k): score.value for k, score in by_k.items()}
        facts["knn_accuracy_intervals"][left_out] = {str(k): score.interval for k, score in by_k.items()}
        facts["lead_over_mfcc"][left_out] = asdict(_lead(each, study.references["mfcc"], left_out))
    return facts


def _caveat(study: LayerStudy) -> str:
    return (
        f"All feature sets are measured on the same {study.n_frames - study.n_silent_frames:,} frames, "
        f"{1000 * study.hop:.4g} ms apart. The dimensions depend on that number and on the scaling of the "
        "columns, so compare them with each other. Picking the best layer afterwards flatters it."
    )


def _not_measured(study: LayerStudy) -> dict[str, str]:
    results: dict[str, Any] = {f"The dimension of {x}": each.dimension for x, each in _titled(study).items()}
    results |= {f"Accuracy on a new {x}": study.references["mfcc"].accuracy[x] for x in _LEFT_OUT}
    return {what: result.reason for what, result in results.items() if isinstance(result, Unsupported)}


def _findings(study: LayerStudy) -> list[tuple[str, str]]:
    return [
        (title, finding.text)
        for title, each in _titled(study).items()
        if isinstance(each.dimension, IntrinsicDimension)
        for finding in each.dimension.findings
    ]


def _titled(study: LayerStudy) -> dict[str, Measured]:
    references = {FEATURE_TITLES[name]: each for name, each in study.references.items()}
    return references | {f"Layer {number}": each for number, each in study.layers.items()}


def _measured(study: LayerStudy) -> list[str]:
    """What can be left out depends on the labels alone, so it is the same for all sets."""
    return [x for x in _LEFT_OUT if isinstance(study.references["mfcc"].accuracy[x], Accuracy)]


def _scores(each: Measured, left_out: str) -> Accuracy:
    accuracy = each.accuracy[left_out]
    assert isinstance(accuracy, Accuracy)
    return accuracy


def _share(each: Measured, left_out: str) -> Share:
    return _scores(each, left_out).by_k[_K]


def _lead(each: Measured, other: Measured, left_out: str) -> Share:
    first, second = _scores(each, left_out), _scores(other, left_out)
    return share(first.hits(_K).astype(float) - second.hits(_K), first.units, lowest=-1.0)


def _accuracy(each: Measured, left_out: str) -> _Value:
    score = _share(each, left_out)
    return score.value, *(score.interval or (score.value, score.value))


def _dimension(each: Measured) -> _Value | None:
    if isinstance(result := each.dimension, Unsupported) or not math.isfinite(result.dimension):
        return None
    low, high = result.range
    # Where the sample settles nothing, the columns are the only bound.
    return (
        result.dimension,
        low if math.isfinite(low) else 0.0,
        high if math.isfinite(high) else each.n_columns,
    )


def _twonn(each: Measured) -> _Value | None:
    if isinstance(each.dimension, Unsupported):
        return None
    value = each.dimension.estimates["twonn"].dimension
    return (value, value, value) if math.isfinite(value) else None


def _ranged(value: _Value) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(*value)
