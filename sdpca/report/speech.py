"""A study of a speech corpus: as plain data, and as a page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sdpca.dimension import IntrinsicDimension
from sdpca.report import speech_figures as figures
from sdpca.report import speech_groups as groups
from sdpca.report import speech_tables as tables
from sdpca.report import speech_words as words
from sdpca.report.dimension import dimension_section, summarize_dimension, summarize_estimate
from sdpca.report.page import render_page
from sdpca.speech.features import FEATURE_TITLES
from sdpca.speech.study.results import (
    Accuracies,
    Accuracy,
    Dimension,
    FeatureStudy,
    GroupComparison,
    Part,
    Span,
    SpeechStudy,
    Trial,
    Unsupported,
)
from sdpca_solvers.display import finite


def summarize_speech(
    study: SpeechStudy, reading: Mapping[str, Any] | None = None, warnings: Sequence[str] = ()
) -> dict[str, Any]:
    """Values that strict JSON can hold. `reading` has the options with which the corpus was read."""
    return {
        "input": study.title,
        "n_files": study.n_files,
        "n_utterances": study.n_utterances,
        "n_speakers": len(study.speakers),
        "seconds": study.seconds,
        "n_silent_frames": study.n_silent_frames,
        "n_labelled_frames": study.n_labelled_frames,
        "labels": list(study.labels),
        "majority_share": study.majority_share,
        "answer": [*words.dimension_answers(study), *words.comparison_answers(study)],
        "features": {name: _feature(study, feature) for name, feature in study.features.items()},
        "ranking": {
            left_out: {
                "k": ranking.k,
                "order": list(ranking.names),
                "lead": ranking.lead.value,
                "lead_interval": ranking.lead.interval,
            }
            for left_out, ranking in study.rankings.items()
        },
        "bayes_error_caveats": words.bayes_caveats(study),
        "not_measured": words.not_measured(study),
        "settings": study.settings | dict(reading or {}),
        "sampling": list(study.sampling),
        "notes": list(study.notes),
        "n_skipped": len(study.skipped),
        "skipped": [each._asdict() for each in study.skipped],
        "warnings": list(warnings),
    }


def render_speech(
    study: SpeechStudy, reading: Mapping[str, Any] | None = None, warnings: Sequence[str] = ()
) -> bytes:
    sections = {
        FEATURE_TITLES[name]: dimension_section(feature.dimension)
        for name, feature in study.features.items()
        if isinstance(feature.dimension, IntrinsicDimension)
    }
    return render_page(
        "speech.html",
        facts=summarize_speech(study, reading, warnings),
        n_frames=study.n_frames,
        headlines=words.dimension_answers(study),
        comparisons=words.comparison_answers(study),
        cautions=words.cautions(study),
        is_firm=bool(sections) and all(section["is_firm"] for section in sections.values()),
        dimension_table=tables.dimension_table(study),
        accuracy_table=tables.accuracy_table(study),
        bayes_table=tables.bayes_table(study),
        bayes_explained=words.BAYES_EXPLAINED,
        classifiers_explained=words.CLASSIFIERS_EXPLAINED,
        classifier_table=tables.classifier_table(study),
        degraded_table=tables.degraded_table(study),
        degradation=words.degradation(study),
        span_table=tables.span_table(study),
        accuracy_figures=figures.accuracy_figures(study),
        confusion_figures=figures.confusion_figures(study),
        size_figures=figures.size_figures(study),
        divisions=[
            {
                "by": by,
                "figures": figures.group_figures(study, by, comparisons),
                "lines": groups.group_lines(by, comparisons),
                "table": groups.difference_table(comparisons),
            }
            for by, comparisons in groups.divisions(study)
        ],
        span_figures=figures.span_figures(study),
        sections=sections,
        skipped=study.skipped,
    )


def _feature(study: SpeechStudy, feature: FeatureStudy) -> dict[str, Any]:
    dimension, across, degraded = feature.dimension, feature.twonn_across_speakers, feature.degraded
    confusion = figures.strictest(feature.accuracy)
    return {
        "n_frames": study.n_frames,
        "n_columns": feature.n_columns,
        **_estimate(dimension),
        "analysis": None if isinstance(dimension, Unsupported) else summarize_dimension(dimension),
        "twonn_across_speakers": None if isinstance(across, Unsupported) else finite(across.dimension),
        **_accuracies("knn_accuracy", feature.accuracy),
        "bayes_error": {
            left_out: None if isinstance(bounds, Unsupported) else asdict(bounds)
            for left_out, bounds in feature.bayes_error.items()
        },
        "classifiers": {
            name: {left_out: _trial(trial) for left_out, trial in trials.items()}
            for name, trials in feature.classifiers.items()
        },
        "confusion": confusion
        and {
            "left_out": confusion[0],
            "k": figures.CONFUSION_K,
            "cells": [
                [study.labels[truth], study.labels[predicted], count]
                for truth, predicted, count in confusion[1].confusion(figures.CONFUSION_K)
            ],
        },
        "by_class": _parts(feature.by_class),
        "by_speaker": _parts(feature.by_speaker),
        "comparisons": list(map(_comparison, feature.comparisons)),
        "multiscale": None
        if isinstance(feature.multiscale, Unsupported)
        else list(map(_span, feature.multiscale)),
        "degraded": degraded
        and {
            **_estimate(degraded.dimension),
            **_accuracies("knn_accuracy", degraded.matched),
            **_accuracies("knn_accuracy_against_clean", degraded.mismatched),
        },
    }


def _estimate(result: Dimension) -> dict[str, Any]:
    if isinstance(result, Unsupported):
        return dict.fromkeys(("dimension", "interval", "range", "scale", "twonn")) | {"reason": result.reason}
    return summarize_estimate(result) | {
        "range": list(map(finite, result.range)),
        "twonn": finite(result.estimates["twonn"].dimension),
        "reason": None,
    }


def _accuracies(key: str, accuracies: Accuracies) -> dict[str, Any]:
    def table(field: str) -> dict[str, Any]:
        return {
            left_out: {str(k): getattr(share, field) for k, share in accuracy.by_k.items()}
            if isinstance(accuracy, Accuracy)
            else None
            for left_out, accuracy in accuracies.items()
        }

    return {key: table("value"), f"{key}_intervals": table("interval")}


def _trial(trial: Trial | Unsupported) -> dict[str, Any] | None:
    if isinstance(trial, Unsupported):
        return None
    return vars(trial) | {"accuracy": trial.accuracy.value, "interval": trial.accuracy.interval}


def _parts(parts: Sequence[Part] | Unsupported) -> dict[str, Any] | None:
    if isinstance(parts, Unsupported):
        return None
    summaries = {}
    for part in parts:
        summary = summaries[part.name] = {"n_frames": part.n_frames, **_estimate(part.dimension)}
        if isinstance(part.dimension, IntrinsicDimension):
            summary["interval"] = list(part.interval or (None, None))
            if part.interval and None not in summary["range"]:
                ends = [*summary["range"], *part.interval]
                summary["range"] = [min(ends), max(ends)]
    return summaries


def _comparison(comparison: GroupComparison) -> dict[str, Any]:
    differences = [asdict(each) | {"is_significant": each.is_significant} for each in comparison.differences]
    return vars(comparison) | {"parts": _parts(comparison.parts), "differences": differences}


def _span(span: Span) -> dict[str, Any]:
    control = span.unrelated and _estimate(span.unrelated)
    return (
        vars(span)
        | _estimate(span.dimension)
        | {"n_measured": span.dimension.sample.n_rows, "unrelated": control}
    )
