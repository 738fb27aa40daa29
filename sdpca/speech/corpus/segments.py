"""Labelled segments made fit for an utterance."""

import math
from collections.abc import Iterable, Sequence

from sdpca.io.cells import quoted
from sdpca.speech.corpus.contents import Segment

# Aligners round to their frames and pad the end. Beyond that, labels belong to other audio or another rate.
_SLACK_SECONDS = 0.1
_SLACK_SHARE = 0.05


def overruns(end: float, duration: float) -> bool:
    return end > duration * (1 + _SLACK_SHARE) + _SLACK_SECONDS


def fitted(segments: Iterable[Segment], start: float, duration: float) -> tuple[Segment, ...]:
    """The parts within a stretch, timed from its start. Of two that overlap, the later cuts the earlier."""
    ordered = sorted(segment for segment in segments if segment.label and segment.start < segment.end)
    stops = [*(segment.start for segment in ordered[1:]), math.inf]
    parts = (
        Segment(max(segment.start - start, 0.0), min(min(segment.end, stop) - start, duration), segment.label)
        for segment, stop in zip(ordered, stops, strict=False)
    )
    return tuple(part for part in parts if part.start < part.end)


def check_writable(segments: Sequence[Segment]) -> None:
    before = 0.0
    for start, end, label in segments:
        # The margin allows for times that were summed in different orders.
        if not (before - 1e-9 <= start < end < math.inf):
            raise ValueError(
                f"The segment {quoted(label)} from {start:g} to {end:g} s is empty, or starts before {before:g} s."
            )
        before = end
