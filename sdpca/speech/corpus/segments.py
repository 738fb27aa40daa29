"""Labelled segments made fit for an utterance."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from sdpca.io.cells import quoted
from sdpca.speech.corpus.contents import Segment

# Aligners round to their frames and pad the end. Beyond that, labels belong to other audio or another rate.
_SLACK_SECONDS = 0.1
_SLACK_SHARE = 0.05


def overruns(end: float, duration: float) -> bool:
    return end > duration * (1 + _SLACK_SHARE) + _SLACK_SECONDS


def disjoint(segments: Iterable[Segment]) -> list[Segment]:
    """In order, and without the empty ones. Of two that overlap, the later cuts the earlier short."""
    ordered = sorted(segment for segment in segments if segment.label and segment.start < segment.end)
    stops = [*(segment.start for segment in ordered[1:]), math.inf]
    return [
        Segment(start, min(end, stop), label)
        for (start, end, label), stop in zip(ordered, stops, strict=False)
        if start < stop
    ]


def within(segments: Sequence[Segment], start: float, duration: float) -> tuple[Segment, ...]:
    """The parts of ``disjoint`` segments that lie in a stretch, timed from its start."""
    first = bisect_right(segments, 0.0, key=lambda segment: segment.end - start)
    stop = bisect_left(segments, duration, key=lambda segment: segment.start - start)
    return tuple(
        Segment(max(segment.start - start, 0.0), min(segment.end - start, duration), segment.label)
        for segment in segments[first:stop]
    )


def check_writable(segments: Sequence[Segment]) -> None:
    before = 0.0
    for start, end, label in segments:
        # The margin allows for times that were summed in different orders.
        if not (before - 1e-9 <= start < end < math.inf):
            raise ValueError(
                f"The segment {quoted(label)} from {start:g} to {end:g} s is empty, "
                f"or starts before {before:g} s."
            )
        before = end
