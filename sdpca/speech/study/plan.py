"""The measurements of one feature set."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdpca.dimension.result import Estimate
from sdpca.speech.features import FEATURE_TITLES, Frames
from sdpca.speech.study.accuracy import Exam
from sdpca.speech.study.classifiers import MOST_TRAINING_FRAMES, N_FOLDS, Folds
from sdpca.speech.study.comparing import Design
from sdpca.speech.study.multiscale import FEWEST_VECTORS, N_FITTED, multiscale_features
from sdpca.speech.study.results import (
    NOT_ASKED_FOR,
    ONE_SPEAKER,
    Degraded,
    Dimension,
    FeatureStudy,
    Span,
    Unsupported,
)
from sdpca.speech.study.sets import measure, measure_groups


@dataclass(frozen=True, eq=False)
class Plan:
    """The samples and seeds that all the feature sets share, so that they can be compared."""

    frames: Frames
    degraded: Frames | None
    exam: Exam
    classifiers: tuple[str, ...]
    classes: Design | Unsupported
    speakers: Design | Unsupported
    others: tuple[Design, ...]
    n_levels: int
    reducer: str
    quick: bool
    seed: int
    announce: Callable[[str], object]

    def study(self, name: str) -> FeatureStudy:
        def announce(step: str) -> None:
            self.announce(f"{FEATURE_TITLES[name]}: {step}")

        values = self.frames.features[name]
        dimension = self._dimension(values, quick=self.quick, by_size=True, callback=announce)
        across_speakers = self._across_speakers(values, announce)
        if len(self.exam.rows):
            announce("Classifying frames")
        accuracy = self.exam.score(values)
        by_class, by_speaker, *others = (
            design.compare(name, announce) if isinstance(design, Design) else design
            for design in (self.classes, self.speakers, *self.others)
        )
        return FeatureStudy(
            n_columns=values.shape[1],
            dimension=dimension,
            twonn_across_speakers=across_speakers,
            accuracy=accuracy,
            by_class=by_class if isinstance(by_class, Unsupported) else by_class.parts,
            by_speaker=by_speaker if isinstance(by_speaker, Unsupported) else by_speaker.parts,
            multiscale=self._spans(name, announce),
            degraded=self._degraded(name, announce),
            bayes_error=self.exam.bayes_errors(accuracy),
            classifiers=Folds(self.exam, self.seed).score(values, self.classifiers, announce),
            comparisons=tuple(
                each for each in (*others, by_class, by_speaker) if not isinstance(each, Unsupported)
            ),
        )

    def sampling(self) -> Iterator[str]:
        if n_silent := self.frames.n_floored:
            yield f"{n_silent:,} frames of digital silence were left out of every measurement."
        if not self.exam.obstacle("frame"):
            n_queries, n_rows = len(self.exam.queries), len(self.exam.rows)
            yield (
                f"Accuracy is that of {'all' if n_queries == n_rows else f'{n_queries:,} drawn from the'} "
                f"{n_rows:,} labelled frames, with neighbours sought among all. Its intervals come from "
                "dropping one utterance at a time, or one speaker where speakers are left out."
            )
            if self.classifiers:
                yield (
                    f"The classifiers label the same frames in up to {N_FOLDS} folds of whole frames, "
                    f"utterances or speakers. Each is fitted to at most {MOST_TRAINING_FRAMES:,} frames from "
                    "the other folds."
                )
        if self.n_levels and self.reducer != "pca":
            yield f"At each time span, {self.reducer.upper()} was fitted to at most {N_FITTED:,} vectors."

    def _dimension(self, values: np.ndarray, **options: Any) -> Dimension:
        rows = np.flatnonzero(~self.frames.floored)
        return measure(self.frames, rows, values[rows], random_state=self.seed, **options)

    def _across_speakers(self, values: np.ndarray, announce: Callable[[str], None]) -> Estimate | Unsupported:
        """TwoNN alone: the neighbours now follow each other in time, which spoils the corrected estimate."""
        if len(self.frames.speakers) == 1:
            return ONE_SPEAKER
        announce("Measuring neighbourhoods across speakers")
        rows = ~self.frames.floored
        result = measure_groups(values[rows], self.frames.speaker[rows], quick=True, random_state=self.seed)
        return result if isinstance(result, Unsupported) else result.estimates["twonn"]

    def _spans(self, name: str, announce: Callable[[str], None]) -> tuple[Span, ...] | Unsupported:
        if self.n_levels == 0:
            return NOT_ASKED_FOR
        announce("Joining frames into longer spans")
        levels = multiscale_features(
            self.frames, name, n_levels=self.n_levels, reducer=self.reducer, random_state=self.seed
        )
        too_few = Unsupported(f"It needs at least {FEWEST_VECTORS} frames that differ from each other.")
        return tuple(level.span for level in levels) or too_few

    def _degraded(self, name: str, announce: Callable[[str], None]) -> Degraded | None:
        if self.degraded is None:
            return None
        clean, degraded = self.frames.features[name], self.degraded.features[name]
        announce("Measuring the degraded speech")
        return Degraded(
            self._dimension(degraded, quick=True), self.exam.score(degraded), self.exam.score(clean, degraded)
        )
