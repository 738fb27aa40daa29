"""Frame accuracy of the rules in `sdpca.classify`, by cross-validation over frames, utterances or speakers.

Radii, bandwidths and edited sets depend on all the training frames. Hiding a group from the search alone
would leave its mark on them, so each rule is fitted afresh without a fold of whole groups.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sdpca import classify
from sdpca.neighbors.validation import check_choice
from sdpca.speech.study.accuracy import Exam, share
from sdpca.speech.study.results import CLASSIFIER_TITLES, KS, LEFT_OUT, Trial, Trials, Unsupported

N_FOLDS = 5
MOST_TRAINING_FRAMES = 20_000

# The main table's neighbours come from more frames, so it is no fair comparison.
_BASELINES = ("nn", "knn")
_RULES: dict[str, Callable[[], Any]] = {
    "nn": lambda: classify.KNNClassifier(1),
    "knn": lambda: classify.KNNClassifier(max(KS)),
    "parzen": lambda: classify.ParzenClassifier(),
    "pnn": lambda: classify.PNNClassifier(),
    "rce": lambda: classify.RCEClassifier(),
    "edited": lambda: classify.EditedNNClassifier("condensed"),
    "fuzzy": lambda: classify.FuzzyClassifier(),
}


def choose_classifiers(names: str | Sequence[str]) -> tuple[str, ...]:
    """The named rules after the two that they are compared with, or none."""
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        check_choice("A classifier", name, (*_RULES, "all"))
    return tuple(name for name in _RULES if names and (name in (*_BASELINES, *names) or "all" in names))


class Folds:
    """One division of an exam's frames, put to every rule and every feature set."""

    def __init__(self, exam: Exam, seed: int) -> None:
        self._exam, self._seed = exam, seed

    def splits(self, left_out: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each fold, which of the exam's rows train, and which of its queries are asked."""
        rng = np.random.default_rng(self._seed)
        group = np.unique(self._exam.groups[left_out], return_inverse=True)[1]
        fold = (rng.permutation(group.max() + 1) % N_FOLDS)[group]
        asked = fold[self._exam.queries]
        for number in np.unique(asked):
            training = rng.permutation(np.flatnonzero(fold != number))[:MOST_TRAINING_FRAMES]
            yield np.sort(training), asked == number

    def score(self, values: np.ndarray, names: Sequence[str], announce: Callable[[str], None]) -> Trials:
        points, trials = values[self._exam.rows], Trials()
        for name in names:
            trials[name] = {}
            for left_out in LEFT_OUT:
                announce(f"Cross-validating {CLASSIFIER_TITLES[name]}, leaving out the {left_out}")
                trials[name][left_out] = self._obstacle(left_out) or self._trial(points, name, left_out)
        return trials

    def _obstacle(self, left_out: str) -> Unsupported | None:
        if obstacle := self._exam.obstacle(left_out):
            return obstacle
        if min(len(training) for training, _ in self.splits(left_out)) < max(KS):
            return Unsupported(f"Leaving out a fold leaves fewer than {max(KS)} labelled frames.")
        return None

    def _trial(self, points: np.ndarray, name: str, left_out: str) -> Trial:
        exam = self._exam
        predicted, shares_kept = np.empty(len(exam.queries), dtype=np.int64), []
        for training, is_asked in self.splits(left_out):
            groups = exam.groups[left_out][training]
            # A bandwidth is chosen under the same rule, as far as the training frames allow.
            options = {"groups": groups} if name in ("parzen", "pnn") and np.ptp(groups) else {}
            rule = _RULES[name]().fit(points[training], exam.labels[training], **options)
            predicted[is_asked] = rule.predict(points[exam.queries[is_asked]])
            if name == "edited":
                shares_kept.append(len(rule.prototype_indices_) / len(training))
        return Trial(
            accuracy=share(predicted == exam.labels[exam.queries], exam.units(left_out)),
            ambiguous=float(np.mean(predicted < 0)) if name == "rce" else None,
            kept=float(np.mean(shares_kept)) if shares_kept else None,
        )
