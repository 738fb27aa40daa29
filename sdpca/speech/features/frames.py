"""The frames of a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sdpca.io.cells import listed, quoted, tidy
from sdpca.speech.corpus import Skipped, Utterance
from sdpca.speech.corpus.phones import phone_classes, plain_symbol
from sdpca_solvers.display import html_summary
from sdpca_solvers.options import check_count


def codes_named(labels: Sequence[str], wanted: str) -> list[int]:
    """The label itself or, failing that, a phone in any case and with any stress, or a class of phones."""
    wanted, classes = tidy(wanted), phone_classes(labels)
    if wanted in labels:
        return [labels.index(wanted)]
    # Other alphabets tell phones apart by case.
    plain = wanted.strip("/").lower()
    phones = [code for code, label in enumerate(labels) if classes[label] and plain_symbol(label) == plain]
    if found := phones or [code for code, label in enumerate(labels) if classes[label] == plain]:
        return found
    if not labels:
        raise ValueError("No frame has a label. Give label files, a label pattern or a manifest.")
    raise ValueError(f"No frame has the label {quoted(wanted)}. The labels are {listed(labels)}.")


def midpoint_mask(utterances: Sequence[Utterance], times: Sequence[np.ndarray]) -> np.ndarray:
    """True for the frame nearest the middle of each segment that has any frames."""
    masks = [np.zeros(len(time), bool) for time in times]
    for utterance, time, mask in zip(utterances, times, masks, strict=True):
        for start, end, _ in utterance.segments:
            first, stop = np.searchsorted(time + 1e-9, [start, end])
            if first < stop:
                mask[first + np.abs(time[first:stop] - (start + end) / 2).argmin()] = True
    return np.concatenate(masks)


@dataclass(frozen=True, eq=False)
class Frames:
    """Row ``i`` of every array is the same frame. An utterance's frames are together, in order of time.

    Attributes
    ----------
    features
        For each feature set, a float32 array of shape (n_frames, d).
    utterance, speaker, label
        Indices into ``utterances``, ``speakers`` and ``labels``. A frame takes the label at its centre,
        and -1 where there is none.
    time
        The frame's centre, in seconds from the start of its utterance.
    floored
        True for frames of digital silence. They are nearly one point, so leave them out of estimates.
    utterances, speakers, labels
        Only those that have frames.
    hop
        Seconds from one frame to the next.
    skipped, notes
        What was left out or is worth telling in extraction. The corpus has its own.
    settings
        Plain JSON values, with a format version, from which a `SpeechIndex` makes the same features.
    """

    features: Mapping[str, np.ndarray]
    utterance: np.ndarray
    speaker: np.ndarray
    label: np.ndarray
    time: np.ndarray
    floored: np.ndarray
    utterances: tuple[Utterance, ...]
    speakers: tuple[str, ...]
    labels: tuple[str, ...]
    hop: float
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]
    settings: dict[str, Any]

    def _repr_html_(self) -> str:
        facts = {
            "Utterances": len(self.utterances),
            "Speakers": len(self.speakers),
            "Labels": len(self.labels),
        }
        facts |= {f"Columns of {name}": values.shape[1] for name, values in self.features.items()}
        return html_summary(f"{self.n_frames:,} frames", facts.items(), notes=self.notes)

    @property
    def n_frames(self) -> int:
        return len(self.time)

    def by_utterance(self, values: np.ndarray) -> list[np.ndarray]:
        """An array with a row for each frame, cut into a view for each utterance."""
        return np.split(values, np.flatnonzero(np.diff(self.utterance)) + 1)

    @property
    def n_floored(self) -> int:
        return int(self.floored.sum())

    def select(
        self,
        labels: str | Sequence[str] | None = None,
        *,
        midpoints: bool = False,
        per_label: int | None = None,
        random_state: int = 0,
    ) -> "Frames":
        """Some of the frames, in their order. Digital silence is left out.

        Parameters
        ----------
        labels
            Labels, or classes of phones such as ``"vowel"``. By default all frames, labelled or not. Where no
            label is spelled just so, ``"aa"`` takes ``AA0``, ``AA1`` and ``AA2``.
        midpoints
            Keep only the middle frame of each labelled segment.
        per_label
            Draw at most this many frames for each of ``labels``, or else for each label there is.
        random_state
            Seeds that draw.
        """
        if per_label is not None:
            check_count("per_label", per_label, 1)
        is_kept = ~self.floored
        if midpoints:
            is_kept &= midpoint_mask(self.utterances, self.by_utterance(self.time))
        if labels is None:
            groups = [[code] for code in range(-1, len(self.labels))]
        else:
            names = [labels] if isinstance(labels, str) else dict.fromkeys(labels)
            groups = [codes_named(self.labels, name) for name in names]
        rng, is_drawn = np.random.default_rng(random_state), np.zeros(self.n_frames, bool)
        for codes in groups:
            is_drawn[rng.permutation(np.flatnonzero(is_kept & np.isin(self.label, codes)))[:per_label]] = True
        if not len(rows := np.flatnonzero(is_drawn)):
            raise ValueError(
                "No frame is left: they are digital silence, or lack the labels that are needed."
            )

        utterances, utterance = np.unique(self.utterance[rows], return_inverse=True)
        speakers, speaker = np.unique(self.speaker[rows], return_inverse=True)
        # With -1 among them, it stays -1.
        known, label = np.unique(np.r_[-1, self.label[rows]], return_inverse=True)
        return replace(
            self,
            features={name: values[rows] for name, values in self.features.items()},
            utterance=utterance.astype(np.int32),
            speaker=speaker.astype(np.int32),
            label=label[1:].astype(np.int32) - 1,
            time=self.time[rows],
            floored=self.floored[rows],
            utterances=tuple(self.utterances[index] for index in utterances),
            speakers=tuple(self.speakers[index] for index in speakers),
            labels=tuple(self.labels[code] for code in known[1:]),
        )
