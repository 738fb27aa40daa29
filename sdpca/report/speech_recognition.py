"""What recognition by search came to: as plain data, and in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from sdpca.speech.corpus import Skipped
from sdpca.speech.recognition.index import Recognition, SpeechIndex


def summarize_recognition(
    index: SpeechIndex,
    index_notes: Sequence[str],
    recognition: Recognition | None,
    is_scored: bool,
    skipped: Sequence[Skipped],
    warnings: Sequence[str],
) -> dict[str, Any]:
    utterances = recognition.utterances if recognition else ()
    return {
        "index": {"features": index.feature, "n_frames": index.n_frames, "n_labels": len(index.labels)},
        "n_utterances": len(utterances),
        "n_frames": recognition.n_frames if recognition else 0,
        "n_segments": sum(len(utterance.segments) for utterance in utterances),
        "n_scored": recognition.n_scored if recognition and is_scored else 0,
        "accuracy": recognition.accuracy if recognition and is_scored else None,
        "notes": [*(f"Index: {note}" for note in index_notes), *(recognition.notes if recognition else ())],
        "skipped": [each._asdict() for each in skipped],
        "warnings": list(warnings),
    }


def describe_recognition(facts: Mapping[str, Any]) -> list[str]:
    lines = ["Index: {n_frames:,} frames of {features}, with {n_labels:,} labels".format_map(facts["index"])]
    if facts["n_utterances"]:
        counts = "Utterances labelled: {n_utterances:,}, with {n_frames:,} frames in {n_segments:,} segments"
        lines.append(counts.format_map(facts))
    if facts["accuracy"] is not None:
        lines.append("Frame accuracy: {accuracy:.1%} of {n_scored:,} labelled frames".format_map(facts))
    return [*lines, *facts["notes"]]
