from collections import Counter

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import confusion_matrix

from sdpca.speech import extract_frames, study_speech
from sdpca.speech.study import classifiers
from sdpca.speech.study.accuracy import Exam, rankings, share
from sdpca.speech.study.classifiers import Folds
from sdpca.speech.study.results import KS, LEFT_OUT


def random_frames(stored_corpus, rng, n_speakers=3, n_utterances=3, symbols=("aa", "s", "n", "")):
    utterances = {}
    for speaker in range(n_speakers):
        for number in range(n_utterances):
            codes = rng.integers(len(symbols), size=rng.integers(20, 40))
            values = rng.standard_normal((len(codes), 3)) + codes[:, None] + rng.standard_normal(3) / 2
            utterances[f"s{speaker}/u{number}"] = values, [symbols[code] for code in codes]
    return extract_frames(stored_corpus(utterances))


@pytest.mark.parametrize("seed", range(3))
def test_every_score_agrees_with_brute_force(stored_corpus, seed):
    rng = np.random.default_rng(seed)
    frames = random_frames(stored_corpus, rng)
    values = frames.features["stored"]
    queries = values if seed == 0 else values + rng.standard_normal(values.shape) / 4
    scores = Exam(frames, 10_000, rng).score(values, queries)

    rows = np.flatnonzero(frames.label >= 0)
    assert len(rows) < frames.n_frames
    truth = frames.label[rows]
    for left_out, groups in zip(LEFT_OUT, (rows, frames.utterance[rows], frames.speaker[rows]), strict=True):
        distances = np.where(groups[:, None] == groups, np.inf, cdist(queries[rows], values[rows]))
        for k in KS:
            # Of equal counts, most_common gives the first seen, which is the nearest.
            votes = [Counter(truth[np.argsort(row)[:k]]).most_common(1)[0][0] for row in distances]
            assert scores[left_out].by_k[k].value == pytest.approx(np.mean(votes == truth))
            matrix = confusion_matrix(truth, votes)
            assert scores[left_out].confusion(k) == [[i, j, matrix[i, j]] for i, j in np.argwhere(matrix)]


@pytest.mark.parametrize(
    ("shape", "unsupported", "reason"),
    [
        ({"n_speakers": 1}, ["speaker"], "Only one speaker"),
        ({"n_speakers": 1, "n_utterances": 1}, ["utterance", "speaker"], "Only one"),
        ({"symbols": ("aa",)}, LEFT_OUT, "the same label"),
        ({"symbols": ("",)}, LEFT_OUT, "No frame has a label"),
    ],
)
def test_what_cannot_be_left_out_has_a_reason(stored_corpus, shape, unsupported, reason):
    rng = np.random.default_rng(0)
    frames = random_frames(stored_corpus, rng, **shape)
    for left_out, score in Exam(frames, 50, rng).score(frames.features["stored"]).items():
        assert reason in score.reason if left_out in unsupported else 0 <= score.by_k[1].value <= 1


def test_a_lead_is_told_from_a_draw(stored_corpus):
    rng = np.random.default_rng(0)
    frames = random_frames(stored_corpus, rng, n_speakers=6)
    exam, good = Exam(frames, 300, rng), frames.features["stored"]
    ranked = rankings({"noise": exam.score(rng.random(good.shape)), "good": exam.score(good)})["utterance"]
    assert ranked.names == ("good", "noise")
    assert ranked.lead.interval[0] > 0
    assert rankings({"a": exam.score(good), "b": exam.score(2 * good)})["speaker"].lead.interval == (0, 0)


def test_with_equal_units_the_interval_is_students_for_their_means():
    rng = np.random.default_rng(0)
    hits = rng.random((6, 200)) < rng.uniform(0.3, 0.7, (6, 1))
    expected = stats.ttest_1samp(hits.mean(axis=1), 0).confidence_interval()
    assert share(hits.ravel(), np.repeat([3, 9, 4, 0, 7, 5], 200)).interval == pytest.approx(expected)
    assert share(hits[0], np.zeros(200)).interval is None


def test_no_fold_trains_on_a_group_that_it_is_asked_about(stored_corpus, monkeypatch):
    monkeypatch.setattr(classifiers, "MOST_TRAINING_FRAMES", 90)
    rng = np.random.default_rng(0)
    frames = random_frames(stored_corpus, rng)
    exam = Exam(frames, 100, rng)
    folds, points = Folds(exam, 0), frames.features["stored"][exam.rows]
    trials = folds.score(frames.features["stored"], ["nn"], lambda step: None)["nn"]
    for left_out, groups in zip(
        LEFT_OUT, (np.arange(frames.n_frames), frames.utterance, frames.speaker), strict=True
    ):
        groups, hits = groups[exam.rows], []
        for training, is_asked in folds.splits(left_out):
            asked = exam.queries[is_asked]
            assert len(training) == 90 and set(groups[training]).isdisjoint(groups[asked])
            nearest = training[cdist(points[asked], points[training]).argmin(axis=1)]
            hits += list(exam.labels[nearest] == exam.labels[asked])
        assert len(hits) == 100
        assert trials[left_out].accuracy.value == pytest.approx(np.mean(hits))


def test_no_classifier_learns_a_label_that_only_the_left_out_speaker_has(stored_corpus):
    rng = np.random.default_rng(0)
    utterances = {
        f"s{speaker}/u{number}": (
            30 * np.eye(3)[speaker] + rng.standard_normal((15, 3)),
            ["abc"[speaker]] * 15,
        )
        for speaker in range(3)
        for number in range(4)
    }
    study = study_speech(stored_corpus(utterances), classifiers="all", quick=True, n_levels=0, max_parts=0)
    trials = study.features["stored"].classifiers
    assert list(trials) == ["nn", "knn", "parzen", "pnn", "rce", "edited", "fuzzy"]
    for trial in trials.values():
        assert trial["utterance"].accuracy.value > 0.9
        assert trial["speaker"].accuracy.value == 0
    assert trials["edited"]["frame"].kept == pytest.approx(3 / 144)
    bounds = study.features["stored"].bayes_error
    assert (bounds["utterance"].upper, bounds["speaker"].lower) == pytest.approx((0, 2 / 3))
    assert [study.features["stored"].least_error(each) for each in ("utterance", "speaker")] == [0, 1]
