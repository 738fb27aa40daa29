"""What a corpus holds, and what was skipped. No samples are kept: they are read when features are made."""

import math
import os
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from sdpca.io.cells import listed, quoted, tidy
from sdpca_solvers.display import html_summary

UNKNOWN_SPEAKER = "(unknown)"


class Segment(NamedTuple):
    """A labelled stretch, in seconds from the start of its utterance."""

    start: float
    end: float
    label: str


class Skipped(NamedTuple):
    """A file, or an entry of one, that is not used, and a sentence that says why."""

    name: str
    reason: str


class StoredMatrix(NamedTuple):
    """Where an utterance's ready-made features lie in its file, and their seconds from frame to frame."""

    kind: Literal["kaldi", "htk", "npy"]
    offset: int
    rows: range
    columns: range
    hop: float
    is_transposed: bool = False  # then ``rows`` and ``columns`` are those of the transpose


@dataclass(frozen=True)
class Utterance:
    """A recording, a stretch of one, or a matrix of ready-made features.

    ``name`` is unique in the corpus: the path within the folder, less its extension, or the Kaldi key.
    ``segments`` are in order and do not overlap. Time between them has no label.
    ``start`` is where the utterance begins in the file, and ``recording`` is the name of the whole.
    ``channel`` counts from 1, and ``None`` is the mean of all. Ready-made features have no ``sample_rate``.
    ``columns`` has the name and the value of each further cell in its row of the manifest.
    """

    name: str
    path: Path
    duration: float
    sample_rate: int | None = None
    speaker: str = UNKNOWN_SPEAKER
    segments: tuple[Segment, ...] = ()
    recording: str | None = None
    start: float = 0.0
    channel: int | None = None
    stored: StoredMatrix | None = None
    columns: tuple[tuple[str, str], ...] = ()


class FeatureSet(NamedTuple):
    """Ready-made features beside a corpus's own. Frame ``i`` is centred at ``first + i * hop`` seconds."""

    name: str
    hop: float
    first: float
    matrices: dict[str, Utterance]  # by the name of the corpus's utterance


@dataclass(frozen=True)
class Corpus:
    """At least one utterance, what was ``skipped``, and ``notes``: sentences on how the folder was read."""

    folder: Path
    utterances: tuple[Utterance, ...]
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    feature_sets: tuple[FeatureSet, ...] = field(default=(), repr=False, hash=False)

    @property
    def has_audio(self) -> bool:
        """False for ready-made features. A corpus never mixes the two."""
        return self.utterances[0].stored is None

    @property
    def speakers(self) -> tuple[str, ...]:
        return tuple(sorted({utterance.speaker for utterance in self.utterances}))

    def _repr_html_(self) -> str:
        facts = {
            "Utterances": len(self.utterances),
            "Speakers": len(self.speakers),
            "Skipped": len(self.skipped),
        }
        return html_summary(f"Corpus {self.folder.name}", facts.items(), notes=self.notes)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({part.label for utterance in self.utterances for part in utterance.segments}))

    @property
    def duration(self) -> float:
        return sum(utterance.duration for utterance in self.utterances)


class Findings:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.skipped: list[Skipped] = []
        self._notes: dict[str, list[str]] = {}

    def name(self, item: Path | str) -> str:
        """A path as seen from the corpus's folder, in text that can be printed and stored."""
        if isinstance(item, Path):
            near = item.is_relative_to(self.folder.parent)
            item = (Path(os.path.relpath(item, self.folder)) if near else item).as_posix()
        return tidy(item.encode(errors="surrogateescape").decode(errors="backslashreplace"))

    def skip(self, item: Path | str, reason: str) -> None:
        self.skipped.append(Skipped(self.name(item), reason))

    @contextmanager
    def skipping(self, item: Path | str) -> Iterator[None]:
        """Leave the block at the first fault of the item, and record it."""
        try:
            yield
        except OSError as error:
            self.skip(item, f"The file cannot be read ({error.strerror or error}).")
        except ValueError as error:
            self.skip(item, str(error))

    def note(self, text: str, item: Path | str | None = None) -> None:
        """A sentence or, with items, the start of one that goes on to count and name them."""
        items = self._notes.setdefault(text, [])
        if item is not None:
            items.append(self.name(item))

    def note_case_twins(self, what: str, names: Iterable[str]) -> None:
        """They are not merged, since case tells SAMPA's phones apart and may tell identifiers apart."""
        distinct = sorted(set(names), key=lambda name: (name.casefold(), name))
        counts = Counter(name.casefold() for name in distinct)
        for name in distinct:
            if counts[name.casefold()] > 1:
                self.note(f"{what} that differ only in letter case, and count as different", name)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"{text} ({len(items):,}): {listed(items)}." if items else text
            for text, items in self._notes.items()
        )

    def nothing_usable(self, what: str) -> ValueError:
        cause = "".join(f" {name}: {reason}" for name, reason in self.skipped[:1])
        others = f" {len(self.skipped) - 1:,} more were skipped." if len(self.skipped) > 1 else ""
        return ValueError(f"{self.folder}: {what}{cause}{others}")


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
