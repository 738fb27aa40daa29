import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile
from sklearn.neighbors import KNeighborsClassifier

from sdpca.speech import SpeechIndex, extract_frames, read_corpus
from sdpca.speech.corpus import Segment, Utterance
from sdpca.speech.recognition.index import best_path
from sdpca.speech.recognition.output import check_label_output, write_labels

# Made from a low, a middle and a high tone in noise, as in `test_a_format_1_index_still_recognises`.
FORMAT_1 = Path(__file__).with_name("index_format_1.npz")


def blurred_speech(rng, n_utterances):
    """Labels last 20 frames, and their frames overlap."""
    codes = rng.integers(3, size=(n_utterances, 5)).repeat(20, axis=1)
    values = 1.5 * np.eye(3)[codes] + rng.standard_normal((*codes.shape, 3))
    return {f"u{i}": (values[i], ["abc"[code] for code in codes[i]]) for i in range(n_utterances)}


@pytest.mark.parametrize("seed", range(10))
def test_the_path_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    scores, cost = rng.standard_normal((rng.integers(1, 7), 3)), rng.uniform(0, 2)

    def total(path):
        return scores[range(len(scores)), path].sum() - cost * np.count_nonzero(np.diff(path))

    assert tuple(best_path(scores, cost)) == max(product(range(3), repeat=len(scores)), key=total)


def test_search_agrees_with_scikit_learn_and_smoothing_improves_on_it(stored_corpus):
    rng = np.random.default_rng(0)
    known = extract_frames(stored_corpus(blurred_speech(rng, 8), "known"))
    new = stored_corpus(blurred_speech(rng, 4), "new")
    index, frames = SpeechIndex.build(known), extract_frames(new)
    peer = KNeighborsClassifier(1).fit(known.features["stored"], known.label)

    plain = index.recognize(new, n_neighbors=1, smoothing=0)
    assert plain.accuracy == pytest.approx(peer.score(frames.features["stored"], frames.label))
    smooth = index.recognize(new)
    assert smooth.accuracy > 0.9 > index.recognize(new, smoothing=0).accuracy
    for utterance in smooth.utterances:
        starts, ends, _ = zip(*utterance.segments, strict=True)
        assert (*starts, utterance.duration) == (0, *ends)

    with pytest.raises(ValueError, match="2 columns, but the index's 3"):
        index.recognize(stored_corpus({"u": (np.zeros((9, 2)), None)}, "narrow"))


def test_a_saved_index_gives_the_same_labels(stored_corpus, tmp_path):
    corpus = stored_corpus(blurred_speech(np.random.default_rng(1), 2))
    index = SpeechIndex.build(extract_frames(corpus))
    index.save(tmp_path / "index.npz")
    assert SpeechIndex.load(tmp_path / "index.npz").recognize(corpus) == index.recognize(corpus)


def test_a_format_1_index_still_recognises(tmp_path):
    pitches = np.repeat([2500, 300, 1000], 3200)
    noise = np.random.default_rng(5).standard_normal(len(pitches))
    soundfile.write(
        tmp_path / "a.wav", 0.3 * np.sin(2 * np.pi * pitches.cumsum() / 8000) + 0.01 * noise, 8000
    )
    (utterance,) = SpeechIndex.load(FORMAT_1).recognize(read_corpus(tmp_path)).utterances
    assert [segment.label for segment in utterance.segments] == ["high", "low", "middle"]
    assert [segment.end for segment in utterance.segments] == pytest.approx([0.4, 0.8, 1.2], abs=0.03)


@pytest.mark.parametrize(
    ("header", "arrays", "cause"),
    [
        ({"format": 2}, {}, "format 2, .* Upgrade"),
        ({"kind": "other"}, {}, "not a speech index"),
        ({"labels": ["low"]}, {}, "a label has no name"),
        ({"n_segments": 0}, {}, "timing"),
        ({"unedited": {"n_frames": 1, "n_segments": 1, "is_exact": True}}, {}, "before editing"),
        ({"settings": {"format": 1}}, {}, "settings are damaged"),
        ({}, {"codes": np.zeros(3, int)}, "one label each"),
        ({}, {"values": np.array([{}], dtype=object)}, "not a speech index"),
    ],
)
def test_a_damaged_or_newer_index_is_refused(tmp_path, header, arrays, cause):
    with np.load(FORMAT_1) as archive:
        stored = dict(archive)
    text = json.dumps(json.loads(stored["header"].tobytes()) | header)
    np.savez(tmp_path / "index.npz", **stored | arrays | {"header": np.frombuffer(text.encode(), np.uint8)})
    with pytest.raises(ValueError, match=cause):
        SpeechIndex.load(tmp_path / "index.npz")


def test_stretches_are_written_on_their_recordings_clock(tmp_path):
    stretches = [
        Utterance(label, tmp_path, 1.0, segments=(Segment(0, 1, label),), recording="tape", start=start)
        for label, start in (("late", 5.0), ("early", 2.0))
    ]
    write_labels(tmp_path / "out.ctm", stretches)
    assert (
        tmp_path / "out.ctm"
    ).read_text() == "tape 1 2.000000 1.000000 early\ntape 1 5.000000 1.000000 late\n"


def test_a_key_cannot_lead_out_of_the_output_folder(tmp_path):
    with pytest.raises(ValueError, match="cannot name a file inside"):
        check_label_output(tmp_path / "out", [Utterance("../a", tmp_path, 1.0)], [])


def test_an_edited_index_is_smaller_and_keeps_the_nearest_label(stored_corpus, tmp_path):
    rng = np.random.default_rng(0)
    full = SpeechIndex.build(extract_frames(stored_corpus(blurred_speech(rng, 8), "known")))
    new, edited = stored_corpus(blurred_speech(rng, 4), "new"), full.edit()
    assert full.unedited is None and edited.unedited.is_exact
    assert edited.n_frames < edited.unedited.n_frames == full.n_frames == 800
    edited.save(tmp_path / "index.npz")
    loaded = SpeechIndex.load(tmp_path / "index.npz")
    assert loaded.edit().unedited == edited.unedited
    # With smoothing too, since labels must seem to last as long as before.
    for smoothing in (0, 0.3, 1):
        options = {"n_neighbors": 1, "smoothing": smoothing}
        assert loaded.recognize(new, **options) == full.recognize(new, **options)
