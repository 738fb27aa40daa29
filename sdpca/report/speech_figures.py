"""Figures that compare the feature sets of a speech corpus."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from sdpca.dimension import IntrinsicDimension
from sdpca.dimension.result import SizedEstimate
from sdpca.report import speech_groups as groups
from sdpca.report.page import ACCENT, MUTED, PALETTE, SECOND, Figure, layout, literal, titled
from sdpca.speech.corpus import phone_classes
from sdpca.speech.features import FEATURE_TITLES
from sdpca.speech.study.results import KS, LEFT_OUT, Accuracies, Accuracy, SpeechStudy, Unsupported

CONFUSION_K = max(KS)
_COLOURS = (ACCENT, SECOND, *PALETTE[2:])
_MOST_CONFUSED = 64
_LEFT_OUT_CAPTIONS = {
    "frame": "Flattering: the next frame in time has the same label.",
    "utterance": "A new recording by a known speaker.",
    "speaker": "A new speaker.",
}

_Point = tuple[float, float, tuple[float, float] | None]  # x, y and the interval of y


def strictest(accuracies: Accuracies) -> tuple[str, Accuracy] | None:
    """The accuracy that leaves out the most, and what that is."""
    for left_out in reversed(LEFT_OUT):
        if isinstance(accuracy := accuracies[left_out], Accuracy):
            return left_out, accuracy
    return None


def study_figures(study: SpeechStudy) -> Iterator[Figure]:
    for draw in (size_figures, accuracy_figures, confusion_figures, span_figures):
        yield from draw(study)
    for by, comparisons in groups.divisions(study):
        yield from group_figures(study, by, comparisons)


def accuracy_figures(study: SpeechStudy) -> list[Figure]:
    figures = []
    for left_out in LEFT_OUT:
        traces = [
            _series(study, name, [(k, each.value, each.interval) for k, each in accuracy.by_k.items()], ".1%")
            for name, feature in study.features.items()
            if isinstance(accuracy := feature.accuracy[left_out], Accuracy)
        ]
        if traces:
            guess = {"type": "scatter", "name": "Commonest label", "mode": "lines", "showlegend": False}
            guess_line = {"x": [KS[0], KS[-1]], "y": [study.majority_share] * 2}
            figures.append(
                Figure(
                    f"Leaving out the {left_out}",
                    _LEFT_OUT_CAPTIONS[left_out],
                    [*traces, guess | guess_line | {"line": {"color": MUTED, "dash": "dash"}}],
                    layout(
                        titled("Neighbours", tickvals=KS), titled("Accuracy", tickformat=".0%", range=[0, 1])
                    ),
                )
            )
    return figures


def confusion_figures(study: SpeechStudy) -> list[Figure]:
    return [
        _confusion_figure(study, name, *chosen)
        for name, feature in study.features.items()
        if (chosen := strictest(feature.accuracy))
    ]


def size_figures(study: SpeechStudy) -> list[Figure]:
    traces = [
        _series(study, name, [_point(each.n_points, each) for each in feature.dimension.by_size], ".1f")
        for name, feature in study.features.items()
        if isinstance(feature.dimension, IntrinsicDimension) and len(feature.dimension.by_size) > 1
    ]
    caption = (
        "From ever fewer utterances, with 95% intervals. Where a line still climbs, more speech would give a "
        "higher number."
    )
    axes = layout(titled("Frames", type="log"), titled("Dimension", rangemode="tozero"))
    return [Figure("Dimension against the amount of speech", caption, traces, axes)] if traces else []


def group_figures(study: SpeechStudy, by: str, comparisons: groups.Comparisons) -> list[Figure]:
    traces = []
    for position, (name, comparison) in enumerate(comparisons.items()):
        # Side by side, so that the bars do not hide each other.
        shift = 0.3 * (position - (len(comparisons) - 1) / 2) / len(comparisons)
        points = [
            (place + shift, part.dimension.dimension, part.interval)
            for place, part in enumerate(comparison.parts)
            if isinstance(part.dimension, IntrinsicDimension)
        ]
        if points:
            traces.append(_series(study, name, points, ".1f") | {"mode": "markers"})
    names = [part.name for part in comparison.parts]
    caption = (
        f"{groups.matching(comparison)} Compare the groups with each other, and not with the whole corpus. "
        "The bars are 95% intervals."
    )
    axes = layout(
        _named_ticks(names) | {"range": [-0.5, len(names) - 0.5]}, titled("Dimension", rangemode="tozero")
    )
    return [Figure(f"Dimension by {by}", caption, traces, axes)] if traces else []


def span_figures(study: SpeechStudy) -> list[Figure]:
    traces = []
    for name, feature in study.features.items():
        if isinstance(spans := feature.multiscale, Unsupported):
            continue
        joined = [_point(1000 * span.seconds, span.dimension) for span in spans]
        controls = [_point(1000 * span.seconds, span.unrelated) for span in spans if span.unrelated]
        dashed = {
            "name": f"{literal(FEATURE_TITLES[name])}, paired at random",
            "line": {"dash": "dot", "width": 1},
        }
        traces += [_series(study, name, joined, ".1f"), _series(study, name, controls, ".1f") | dashed]
    if not traces:
        return []
    ticks = sorted({x for trace in traces for x in trace["x"]})
    return [
        Figure(
            "Dimension against time span",
            "Consecutive frames are joined end to end, with no reduction. The dotted lines join unrelated "
            "halves instead.",
            traces,
            layout(titled("Span in ms", type="log", tickvals=ticks), titled("Dimension", rangemode="tozero")),
        )
    ]


def _confusion_figure(study: SpeechStudy, name: str, left_out: str, accuracy: Accuracy) -> Figure:
    totals = Counter(accuracy.truth.tolist())
    classes = phone_classes(study.labels)
    # Phones of one class go together, so that the confusions within it form a block.
    shown = sorted(
        (code for code, _ in totals.most_common(_MOST_CONFUSED)),
        key=lambda code: (classes[study.labels[code]] or "", code),
    )
    counts = {(truth, predicted): count for truth, predicted, count in accuracy.confusion(CONFUSION_K)}
    names = [study.labels[code] for code in shown]
    trace = {
        "type": "heatmap",
        "z": [[round(counts.get((row, column), 0) / totals[row], 4) for column in shown] for row in shown],
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#ffffff"], [0.15, "#b9d2ec"], [1, "#0f3460"]],
        "colorbar": {"tickformat": ".0%", "thickness": 10},
        "hovertemplate": "%{y} taken for %{x}: %{z:.1%}<extra></extra>",
    }
    axis = _named_ticks(names) | {"showgrid": False, "tickfont": {"size": 12 if len(names) <= 25 else 8}}
    some = f" Of {len(totals):,} labels, the {len(shown)} commonest." if len(shown) < len(totals) else ""
    return Figure(
        f"{FEATURE_TITLES[name]} confusions",
        f"{CONFUSION_K}-NN, leaving out the {left_out}, as shares of each row.{some}",
        [trace],
        layout(titled("Predicted", **axis), titled("True", autorange="reversed", **axis)),
    )


def _named_ticks(names: Sequence[str]) -> dict[str, Any]:
    """By position: as categories, plotly would merge names that look alike, and take digits for numbers."""
    return {"tickvals": list(range(len(names))), "ticktext": list(map(literal, names))}


def _point(x: float, result: IntrinsicDimension | SizedEstimate) -> _Point:
    return x, result.dimension, result.interval if math.isfinite(result.interval[1]) else None


def _series(study: SpeechStudy, name: str, points: Sequence[_Point], number_format: str) -> dict[str, Any]:
    colour = _COLOURS[list(study.features).index(name) % len(_COLOURS)]
    known = [(x, y, interval or (y, y)) for x, y, interval in points if math.isfinite(y)]
    return {
        "type": "scatter",
        "name": literal(FEATURE_TITLES[name]),
        "mode": "lines+markers",
        "showlegend": True,
        "x": [x for x, _, _ in known],
        "y": [y for _, y, _ in known],
        "error_y": {
            "array": [high - y for _, y, (_, high) in known],
            "arrayminus": [y - low for _, y, (low, _) in known],
            "thickness": 1,
            "width": 0,
        },
        "marker": {"color": colour, "size": 7},
        "hovertemplate": f"%{{y:{number_format}}}",
    }
