"""`SpeechIndex`: labelled frames to search among."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from sdpca.classify.nearest import posteriors, winners
from sdpca.io.cells import listed
from sdpca.neighbors.index import NeighborIndex
from sdpca.speech.corpus import Corpus, Segment, Skipped, Utterance, read_corpus
from sdpca.speech.corpus.speakers import NO_SPEAKERS
from sdpca.speech.features import Frames, extract_frames, extract_like
from sdpca.speech.features.copies import copies_among
from sdpca.speech.recognition.output import check_label_output, write_labels
from sdpca.speech.recognition.storage import KnownFrames, Unedited, load_frames, save_frames
from sdpca_solvers.options import check_count

_FRAMES_AT_ONCE = 8192


@dataclass(frozen=True)
class Recognition:
    """New audio with the labels that were found as its utterances' ``segments``.

    Attributes
    ----------
    utterances : tuple of Utterance
        Each has ``segments``, with a ``start`` and an ``end`` in seconds, and a ``label``.
    n_frames, n_scored : int
        All the frames, and those that came with a label of their own.
    accuracy : float or None
        The share of the scored frames that got the same label.
    skipped : tuple of (name, reason)
    notes : tuple of str
        What was assumed in reading, and what may distort the accuracy.
    folder : Path or None
        Of the corpus.
    """

    utterances: tuple[Utterance, ...]
    n_frames: int
    n_scored: int
    accuracy: float | None
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]
    folder: Path | None = None

    def write_labels(self, path: str | PathLike[str]) -> None:
        """Write a ``.ctm`` file, a ``.TextGrid`` of a single recording, or a folder of TextGrids.

        Labels that lie with the audio are never overwritten: that raises ValueError.
        """
        files = {utterance.path for utterance in self.utterances}
        # The folder of a single file is merely where that happens to lie.
        inputs = [self.folder] if self.folder and len(files) > 1 else list(files)
        check_label_output(Path(path), self.utterances, inputs)
        write_labels(Path(path), self.utterances)


def _reading_notes(corpus: Corpus, frames: Frames) -> list[str]:
    """What was assumed about a corpus. Who speaks matters to a search only if speakers are normalised."""
    notes = (*corpus.notes, *frames.notes)
    return [note for note in notes if note != NO_SPEAKERS or frames.settings["normalize_speakers"]]


class SpeechIndex:
    """Labelled speech, which labels new audio from its nearest frames.

    Make one by `from_corpus`, `build` or `load`.

    Attributes
    ----------
    notes, skipped : tuple
        What `from_corpus` assumed in reading, and the files that it left out. `save` does not keep them.
    """

    notes: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()

    def __init__(self, known: KnownFrames) -> None:
        self._known = known

    @classmethod
    def from_corpus(
        cls,
        corpus: Corpus,
        feature: str | None = None,
        *,
        normalize_speakers: bool = False,
        sample_rate: int | None = None,
        callback: Callable[[str], object] | None = None,
        n_jobs: int | None = None,
        scheduler: str | None = None,
    ) -> Self:
        """Make the features of a labelled corpus, and index them.

        Parameters
        ----------
        corpus : Corpus
        feature : str, optional
            One of the names of `extract_frames`. By default "mfcc", or a corpus's ready-made features.
        normalize_speakers, sample_rate, n_jobs, scheduler
            As for `extract_frames`. New audio gets the same features.
        callback : callable, optional
            Called with a few words on the progress.
        """
        if not isinstance(corpus, Corpus):
            raise TypeError(f"from_corpus takes a Corpus, not {type(corpus)}. Make one with read_corpus.")
        announce = callback or (lambda step: None)
        frames = extract_frames(
            corpus,
            feature or ("mfcc" if corpus.has_audio else None),
            normalize_speakers=normalize_speakers,
            sample_rate=sample_rate,
            callback=lambda done, total: announce(f"Indexing: {done:,} of {total:,} utterances"),
            n_jobs=n_jobs,
            scheduler=scheduler,
        )
        index = cls.build(frames)
        index.notes, index.skipped = tuple(_reading_notes(corpus, frames)), (*corpus.skipped, *frames.skipped)
        return index

    @classmethod
    def build(cls, frames: Frames, name: str | None = None) -> Self:
        """Index the labelled frames by one feature set, by default the first."""
        name = next(iter(frames.features)) if name is None else name
        if name not in frames.features:
            raise ValueError(f"The frames have no feature set {name!r}, only {', '.join(frames.features)}.")
        is_labelled = frames.label >= 0
        if not is_labelled.any():
            raise ValueError(
                "No frame has a label to index. Give label files, a label pattern or a manifest."
            )
        return cls(
            KnownFrames(
                values=frames.features[name][is_labelled],
                codes=frames.label[is_labelled],
                labels=frames.labels,
                # Noise may be added to what is known, but new audio brings its own.
                settings={**frames.settings, "names": [name], "snr": None},
                hop=frames.hop,
                n_segments=int(is_labelled[run_starts(frames.label, frames.utterance)].sum()),
            )
        )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls(load_frames(Path(path)))

    def save(self, path: str | Path) -> None:
        """Write an .npz file. It is whole or untouched, and later releases will read it."""
        save_frames(Path(path), self._known)

    def edit(self) -> Self:
        """A smaller index, of the frames that the 1-nearest-neighbour rule needs.

        For features that span up to 4 dimensions, every new frame keeps its nearest frame's label. Above that
        editing is approximate, and only the known frames are sure to. The vote of several neighbours is not
        preserved in either case. An index that has been edited is returned as it is.
        """
        from sdpca.classify.editing import edit_prototypes

        known = self._known
        if known.unedited:
            return self
        kept, is_exact = edit_prototypes(known.values.astype(np.float64), known.codes)
        edited = type(self)(
            known._replace(
                values=known.values[kept],
                codes=known.codes[kept],
                n_segments=max(1, round(known.n_segments * len(kept) / self.n_frames)),
                unedited=Unedited(self.n_frames, known.n_segments, is_exact),
            )
        )
        edited.notes, edited.skipped = self.notes, self.skipped
        return edited

    @property
    def unedited(self) -> Unedited | None:
        """If the index was edited: its ``n_frames`` before, and whether the editing ``is_exact``."""
        return self._known.unedited

    @property
    def feature(self) -> str:
        return self._known.settings["names"][0]

    @property
    def normalizes_speakers(self) -> bool:
        return bool(self._known.settings["normalize_speakers"])

    @property
    def labels(self) -> tuple[str, ...]:
        return self._known.labels

    @property
    def n_frames(self) -> int:
        return len(self._known.codes)

    def recognize(
        self,
        corpus: Corpus | str | PathLike[str],
        *,
        n_neighbors: int = 10,
        smoothing: float = 1.0,
        callback: Callable[[str], object] | None = None,
        n_jobs: int | None = None,
        scheduler: str | None = None,
    ) -> Recognition:
        """Label every utterance from start to end.

        Parameters
        ----------
        corpus : Corpus or path
            Its own labels, if it has any, serve only to score the result. A file or folder is read by
            `read_corpus`, as audio or as ready-made features, whichever the index holds.
        n_neighbors : int
            The known frames that vote on each new one.
        smoothing : float
            Scales the cost of a change of label, which is set by how long the known labels last. With 0,
            each frame takes the label that wins its vote.
        callback : callable, optional
            Called with a few words on the progress.
        n_jobs, scheduler
            As for `extract_frames`.
        """
        check_count("n_neighbors", n_neighbors, 1)
        if n_neighbors > self.n_frames:
            raise ValueError(
                f"The index has only {self.n_frames} frames, too few for {n_neighbors} neighbours."
            )
        if not 0 <= smoothing < math.inf:
            raise ValueError(f"The smoothing must be a number from 0 up, not {smoothing}.")
        if not isinstance(corpus, Corpus):
            corpus = read_corpus(Path(corpus), stored=self.feature == "stored")
        announce = callback or (lambda step: None)
        frames = extract_like(
            corpus,
            self._known.settings,
            callback=lambda done, total: announce(f"Making features: {done:,} of {total:,} utterances"),
            n_jobs=n_jobs,
            scheduler=scheduler,
        )
        distances, neighbors = self._search(frames.features[self.feature], n_neighbors, announce)
        votes = self._known.codes[neighbors]
        codes, utterances = np.empty(frames.n_frames, np.intp), []
        bounds = pairwise([*run_starts(frames.utterance), frames.n_frames])
        for utterance, (first, stop) in zip(frames.utterances, bounds, strict=True):
            rows = slice(first, stop)
            codes[rows] = self._decide(votes[rows], distances[rows], smoothing)
            segments = self._segments(codes[rows], frames.time[rows], utterance.duration)
            utterances.append(replace(utterance, segments=tuple(segments)))

        is_scored = frames.label >= 0
        own_code = {label: code for code, label in enumerate(self.labels)}
        truth = np.array([own_code.get(label, -1) for label in frames.labels])[frames.label[is_scored]]
        return Recognition(
            utterances=tuple(utterances),
            n_frames=frames.n_frames,
            n_scored=len(truth),
            accuracy=float(np.mean(codes[is_scored] == truth)) if len(truth) else None,
            skipped=(*corpus.skipped, *frames.skipped),
            notes=(
                *_reading_notes(corpus, frames),
                *self._on_foreign_labels(frames, truth),
                *self._on_copies(frames, neighbors),
            ),
            folder=corpus.folder,
        )

    def _on_foreign_labels(self, frames: Frames, truth: np.ndarray) -> Iterator[str]:
        if foreign := sorted(set(frames.labels) - set(self.labels)):
            yield (
                f"{np.mean(truth < 0):.1%} of the labelled frames have labels that the index lacks, and so "
                f"cannot be right: {listed(foreign)}. Are both labelled, and folded, in the same way?"
            )

    def _on_copies(self, frames: Frames, neighbors: np.ndarray) -> Iterator[str]:
        if not frames.labels:
            return
        takes, nearest = map(frames.by_utterance, (frames.features[self.feature], neighbors))
        if copies := copies_among(self._known.values, takes, nearest):
            yield (
                "The accuracy is flattered by utterances that are near-copies of speech in the index "
                f"({len(copies):,}): {listed(frames.utterances[copy].name for copy in copies)}. "
                "Score without them."
            )

    def _search(
        self, values: np.ndarray, k: int, announce: Callable[[str], object]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distances and the rows of each frame's neighbours."""
        known = self._known
        if values.shape[1] != known.values.shape[1]:
            raise ValueError(
                f"The new features have {values.shape[1]} columns, but the index's {known.values.shape[1]}."
            )
        index = NeighborIndex(known.values)
        distances, neighbors = np.empty((len(values), k)), np.empty((len(values), k), np.int32)
        for first in range(0, len(values), _FRAMES_AT_ONCE):
            announce(f"Searching: {first:,} of {len(values):,} frames")
            rows = slice(first, first + _FRAMES_AT_ONCE)
            distances[rows], neighbors[rows] = index.nearest(k, values[rows])
        return distances, neighbors

    def _decide(self, votes: np.ndarray, distances: np.ndarray, smoothing: float) -> np.ndarray:
        if smoothing == 0:
            return winners(votes, distances)
        # Labels with no vote anywhere in the utterance cannot win, and may be most of a vocabulary.
        candidates, columns = np.unique(votes, return_inverse=True)
        n_labels, k = len(self.labels), votes.shape[1]
        # One more vote, shared by all labels, lets a path cross a frame that gave its label none.
        scores = np.log(k * posteriors(columns.reshape(votes.shape), len(candidates)) + 1 / n_labels)
        # The log odds of staying against changing to one given label, if labels last as the known ones do.
        n_frames, n_segments, *_ = self.unedited or (self.n_frames, self._known.n_segments)
        odds = (n_frames / n_segments - 1) * (n_labels - 1)
        return candidates[best_path(scores, smoothing * math.log(max(odds, 1)))]

    def _segments(self, codes: np.ndarray, times: np.ndarray, duration: float) -> Iterator[Segment]:
        firsts = run_starts(codes)
        changes = (times[firsts[1:] - 1] + times[firsts[1:]]) / 2
        for (start, end), code in zip(
            pairwise([0.0, *changes.tolist(), duration]), codes[firsts], strict=True
        ):
            yield Segment(start, end, self.labels[code])


def best_path(scores: np.ndarray, switch_cost: float) -> np.ndarray:
    """Viterbi: the class of each row that maximises the summed scores, less a cost for each change."""
    n_frames, n_classes = scores.shape
    path = np.empty(n_frames, dtype=np.intp)
    if n_frames == 0:
        return path
    leaders = np.empty(n_frames, dtype=np.intp)
    stays = np.empty((n_frames, n_classes), dtype=bool)
    totals = np.zeros(n_classes)
    for frame in range(n_frames):
        # All changes cost the same, so each comes from the best path so far.
        leaders[frame] = totals.argmax()
        switched = totals[leaders[frame]] - switch_cost
        stays[frame] = totals >= switched
        totals = np.maximum(totals, switched) + scores[frame]
    current = totals.argmax()
    for frame in reversed(range(n_frames)):
        path[frame] = current
        if not stays[frame, current]:
            current = leaders[frame]
    return path


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """The first row of each stretch in which no column changes."""
    is_start = np.zeros(len(columns[0]), dtype=bool)
    is_start[:1] = True
    for column in columns:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)
