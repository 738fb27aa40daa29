"""k-NN frame accuracy, leaving out the frame, its utterance or its speaker."""

from collections.abc import Mapping

import numpy as np
from scipy.stats import t

from sdpca.classify.bounds import bayes_error_bounds
from sdpca.classify.nearest import winners
from sdpca.neighbors import nearest_neighbors
from sdpca.speech.features import Frames
from sdpca.speech.study.results import (
    KS,
    LEFT_OUT,
    NO_LABELS,
    Accuracies,
    Accuracy,
    BayesError,
    Ranking,
    Share,
    Unsupported,
)


def share(values: np.ndarray, units: np.ndarray, lowest: float = 0.0) -> Share:
    """The mean of values from `lowest` to 1, with a 95% interval from leaving out one unit at a time."""
    mean = float(values.mean())
    unit = np.unique(units, return_inverse=True)[1]
    sizes, sums = np.bincount(unit), np.bincount(unit, values)
    n_units = len(sizes)
    if n_units < 2:
        return Share(mean, None)
    # The jackknife with Student's t stays honest for a handful of speakers, where a bootstrap is too narrow.
    without_each = (sums.sum() - sums) / (len(values) - sizes)
    margin = float(t.ppf(0.975, n_units - 1) * np.sqrt((n_units - 1) * without_each.var()))
    return Share(mean, (max(mean - margin, lowest), min(mean + margin, 1.0)))


class Exam:
    """One sample of labelled frames, put to every feature set so that their scores can be paired."""

    def __init__(self, frames: Frames, n_queries: int, rng: np.random.Generator) -> None:
        self.rows = np.flatnonzero((frames.label >= 0) & ~frames.floored)
        self.queries = np.sort(rng.permutation(len(self.rows))[:n_queries])
        self.labels = frames.label[self.rows]
        self.groups = {
            "frame": np.arange(len(self.rows)),
            "utterance": frames.utterance[self.rows],
            "speaker": frames.speaker[self.rows],
        }

    @property
    def majority_share(self) -> float | None:
        return float(np.bincount(self.labels).max() / len(self.rows)) if len(self.rows) else None

    def obstacle(self, left_out: str) -> Unsupported | None:
        if len(self.rows) == 0:
            return NO_LABELS
        if np.ptp(self.labels) == 0:
            return Unsupported("All labelled frames have the same label.")
        sizes = np.bincount(self.groups[left_out])
        if sizes.max() == len(self.rows):
            return Unsupported(f"Only one {left_out} has labels, so it cannot be left out.")
        if len(self.rows) - sizes.max() < max(KS):
            return Unsupported(f"Leaving out one {left_out} leaves fewer than {max(KS)} labelled frames.")
        return None

    def score(self, values: np.ndarray, query_values: np.ndarray | None = None) -> Accuracies:
        """Both arrays have a row for every frame. The queries come from the second if it is given."""
        points = values[self.rows]
        queries = (values if query_values is None else query_values)[self.rows[self.queries]]
        return {name: self.obstacle(name) or self._score(points, queries, name) for name in LEFT_OUT}

    def units(self, left_out: str) -> np.ndarray:
        """For each query, what counts as one independent draw."""
        return self.groups["speaker" if left_out == "speaker" else "utterance"][self.queries]

    def bayes_errors(self, accuracies: Accuracies) -> dict[str, BayesError | Unsupported]:
        """Not with only the frame left out: its nearest neighbour overlaps it, and is no independent draw."""
        results: dict[str, BayesError | Unsupported] = {}
        for left_out in ("utterance", "speaker"):
            accuracy = accuracies[left_out]
            results[left_out] = self._bayes_error(accuracy) if isinstance(accuracy, Accuracy) else accuracy
        return results

    def _bayes_error(self, accuracy: Accuracy) -> BayesError:
        n_classes, hits = len(np.unique(self.labels)), accuracy.by_k[1]
        interval = hits.interval and (
            bayes_error_bounds(1 - hits.interval[1], n_classes)[0],
            bayes_error_bounds(1 - hits.interval[0], n_classes)[1],
        )
        return BayesError(1 - hits.value, n_classes, *bayes_error_bounds(1 - hits.value, n_classes), interval)

    def _score(self, points: np.ndarray, queries: np.ndarray, left_out: str) -> Accuracy:
        groups = self.groups[left_out]
        distances, indices = nearest_neighbors(
            points, max(KS), queries=queries, groups=groups, query_groups=groups[self.queries]
        )
        labels, truth = self.labels[indices], self.labels[self.queries]
        predicted = np.column_stack([winners(labels[:, :k], distances[:, :k]) for k in KS])
        units = self.units(left_out)
        by_k = {k: share(column == truth, units) for k, column in zip(KS, predicted.T, strict=True)}
        return Accuracy(by_k, truth, predicted, units)


def rankings(accuracies: Mapping[str, Accuracies]) -> dict[str, Ranking]:
    """At one fixed k: choosing each set's best would flatter it."""
    k, ranked = max(KS), {}
    for left_out in LEFT_OUT:
        scores = {
            name: score for name, each in accuracies.items() if isinstance(score := each[left_out], Accuracy)
        }
        if len(scores) > 1:
            names = tuple(sorted(scores, key=lambda name: -scores[name].by_k[k].value))
            first, second = scores[names[0]], scores[names[1]]
            lead = share(first.hits(k).astype(float) - second.hits(k), first.units, lowest=-1.0)
            ranked[left_out] = Ranking(k, names, lead)
    return ranked
