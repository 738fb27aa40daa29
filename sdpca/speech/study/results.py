"""What `study_speech` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdpca.dimension import IntrinsicDimension
from sdpca.dimension.result import Estimate
from sdpca.speech.corpus import Skipped
from sdpca_solvers.display import html_summary

KS = (1, 3, 4, 7, 10)
LEFT_OUT = ("frame", "utterance", "speaker")
CLASSIFIER_TITLES = {
    "nn": "1-NN",
    "knn": f"{max(KS)}-NN",
    "parzen": "Parzen window",
    "pnn": "PNN",
    "rce": "RCE network",
    "edited": "Edited 1-NN",
    "fuzzy": "Fuzzy rule",
}


@dataclass(frozen=True)
class Unsupported:
    """Stands in for a result that the corpus cannot give."""

    reason: str


NEAR_COPIES = "Some utterances are near-copies of others"
NO_LABELS = Unsupported("No frame has a label. Give label files, a label pattern or a manifest.")
ONE_SPEAKER = Unsupported("There is only one speaker.")
NOT_ASKED_FOR = Unsupported("It was not asked for.")

Dimension = IntrinsicDimension | Unsupported


@dataclass(frozen=True)
class Share:
    """A fraction, or a difference of two, with its 95% interval if it has one."""

    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Accuracy:
    """How often a frame's neighbours vote for its label."""

    by_k: dict[int, Share]
    truth: np.ndarray  # (n_queries,) indices into the labels
    predicted: np.ndarray  # (n_queries, len(KS))
    units: np.ndarray  # (n_queries,) the speaker or utterance: frames of one are not independent

    def hits(self, k: int) -> np.ndarray:
        return self.predicted[:, KS.index(k)] == self.truth

    def confusion(self, k: int) -> list[list[int]]:
        """The matrix's cells that are not zero, each as true label, predicted label and count."""
        pairs = np.column_stack([self.truth, self.predicted[:, KS.index(k)]])
        return np.column_stack(np.unique(pairs, axis=0, return_counts=True)).tolist()


Accuracies = dict[str, Accuracy | Unsupported]  # by what was left out


@dataclass(frozen=True)
class BayesError:
    """Cover and Hart's bounds on the error of the best rule for single frames. ``lower`` is asymptotic."""

    nn_error: float
    n_classes: int
    lower: float
    upper: float
    interval: tuple[float, float] | None  # the bounds at the ends of the 95% interval of nn_error


@dataclass(frozen=True)
class Trial:
    """How a classifier did in cross-validation."""

    accuracy: Share
    ambiguous: float | None  # the share of frames that an RCE network would not label; they count as wrong
    kept: float | None  # the share of the training frames that editing kept


Trials = dict[str, dict[str, Trial | Unsupported]]  # by classifier, then by what was left out


@dataclass(frozen=True)
class Part:
    """One group of a comparison. It has `n_frames`, of which a matched sample was measured."""

    name: str
    n_frames: int
    dimension: Dimension
    interval: tuple[float, float] | None = None  # over speakers, if the group has several


@dataclass(frozen=True)
class Difference:
    """The dimension of the `first` group less that of the `second`."""

    first: str
    second: str
    value: float
    interval: tuple[float, float] | None  # those of all the pairs hold together, with 95% confidence
    p_value: float | None  # of this pair alone

    @property
    def is_significant(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


@dataclass(frozen=True)
class GroupComparison:
    """The dimensions of some groups. The sample of each has `n_frames`, `n_utterances` and `n_speakers`."""

    by: str
    parts: tuple[Part, ...]
    differences: tuple[Difference, ...]
    n_frames: int
    n_utterances: int
    n_speakers: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Span:
    """One level of the multi-scale features."""

    n_frames_joined: int
    seconds: float
    n_vectors: int
    n_columns: int  # after joining two vectors of the level before
    n_kept: int  # after reducing
    variance_kept: float | None  # known for PCA only
    dimension: IntrinsicDimension  # of the frames joined end to end, with no reduction
    unrelated: IntrinsicDimension | None  # the control: the same halves, paired at random


@dataclass(frozen=True)
class Degraded:
    """A feature set of the same speech, with noise or through a telephone band."""

    dimension: Dimension
    matched: Accuracies  # degraded frames, sought among degraded ones
    mismatched: Accuracies  # degraded frames, sought among clean ones


@dataclass(frozen=True)
class FeatureStudy:
    """``dimension`` leaves a frame's own utterance out of its neighbours."""

    n_columns: int
    dimension: Dimension
    twonn_across_speakers: Estimate | Unsupported
    accuracy: Accuracies
    by_class: tuple[Part, ...] | Unsupported
    by_speaker: tuple[Part, ...] | Unsupported
    multiscale: tuple[Span, ...] | Unsupported
    degraded: Degraded | None
    bayes_error: dict[str, BayesError | Unsupported]  # by what was left out
    classifiers: Trials
    comparisons: tuple[GroupComparison, ...] = ()

    def least_error(self, left_out: str) -> float:
        """The lowest error of all the rules that were tried, or NaN if none was."""
        accuracy, trials = self.accuracy[left_out], (each[left_out] for each in self.classifiers.values())
        shares = [trial.accuracy for trial in trials if isinstance(trial, Trial)]
        shares += accuracy.by_k.values() if isinstance(accuracy, Accuracy) else ()
        return 1 - max((share.value for share in shares), default=np.nan)


@dataclass(frozen=True)
class Ranking:
    """The feature sets from the most accurate down, and the lead of the first over the second."""

    k: int
    names: tuple[str, ...]
    lead: Share


@dataclass(frozen=True)
class SpeechStudy:
    """``sampling`` and ``notes`` are sentences: on what was measured, and on how the folder was read."""

    title: str
    n_files: int
    n_utterances: int
    seconds: float
    n_frames: int
    n_silent_frames: int
    n_labelled_frames: int
    speakers: tuple[str, ...]
    labels: tuple[str, ...]
    majority_share: float | None  # the accuracy of always answering the commonest label
    classes_are_phonetic: bool
    features: dict[str, FeatureStudy]
    rankings: dict[str, Ranking]  # by what was left out
    settings: dict[str, Any]
    sampling: tuple[str, ...]
    notes: tuple[str, ...]
    skipped: tuple[Skipped, ...]

    def _repr_html_(self) -> str:
        rows = {name: (each.n_columns, each.dimension) for name, each in self.features.items()}
        return dimensions_in_html(f"{self.title}: {self.n_frames:,} frames", rows)


def dimensions_in_html(title: str, sets: Mapping[str, tuple[int, Dimension]]) -> str:
    """Of feature sets, each with its number of columns."""
    rows = [
        (name, n_columns, None, found.reason)
        if isinstance(found, Unsupported)
        else (name, n_columns, f"{found.dimension:.1f}", "{:.1f} to {:.1f}".format(*found.range))
        for name, (n_columns, found) in sets.items()
    ]
    return html_summary(title, rows, columns=("Features", "Columns", "Dimension", "Range"))
