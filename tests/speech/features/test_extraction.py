import json
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sdpca.speech.corpus import phone_class, read_corpus
from sdpca.speech.features import extract_frames, extract_like

WIDTHS = {"mfcc": 39, "nraf": 39, "logmel": 27, "lpc": 12}
NOISE = np.random.default_rng(0).normal(0, 0.05, 8000)


def corpus_of(folder, recordings, rate=16_000):
    for name, samples in recordings.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{name}.wav", samples, rate, "FLOAT")
    return read_corpus(folder)


def test_frames_know_their_utterance_speaker_label_and_time(tmp_path):
    (tmp_path / "bob").mkdir()
    (tmp_path / "bob/b.phn").write_text("0 400 s\n400 450 t\n450 500 unheard\n700 1200 aa\n")
    corpus = corpus_of(tmp_path, {"anna/a": NOISE[:600], "anna/short": NOISE[:399], "bob/b": NOISE[:1200]})
    calls = []
    frames = extract_frames(corpus, list(WIDTHS), callback=lambda *progress: calls.append(progress))
    assert {name: values.shape for name, values in frames.features.items()} == {
        name: (7, width) for name, width in WIDTHS.items()
    }
    assert all(values.dtype == np.float32 for values in frames.features.values())
    assert [frames.utterances[index].name for index in frames.utterance] == ["anna/a"] * 2 + ["bob/b"] * 5
    assert [frames.speakers[index] for index in frames.speaker] == ["anna"] * 2 + ["bob"] * 5
    assert (frames.labels, frames.label.tolist()) == (("aa", "s", "t"), [-1, -1, 1, 2, -1, 0, 0])
    np.testing.assert_allclose(frames.time * 80, [1, 2, 1, 2, 3, 4, 5])
    assert frames.skipped == (("anna/short.wav", "It is shorter than one 25 ms window."),)
    assert calls == [(1, 3), (2, 3), (3, 3)]


@settings(derandomize=True, deadline=None, max_examples=20, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([4000, 8000, 11_025, 22_050, 48_000]),
    st.floats(0.026, 0.15),
    st.sampled_from([0, 1e-7, 1, 1e5]),
    st.booleans(),
    st.sampled_from([None, -10, 30]),
)
def test_all_sets_share_their_frames_and_are_finite(tmp_path, rate, seconds, gain, telephone, snr):
    corpus = corpus_of(tmp_path, {"a": gain * NOISE[: round(rate * seconds)]}, rate)
    frames = extract_frames(corpus, list(WIDTHS), telephone=telephone, snr=snr, normalize_speakers=True)
    assert all(
        len(values) == frames.n_frames and np.isfinite(values).all() for values in frames.features.values()
    )
    assert frames.time[-1] + frames.hop == pytest.approx(seconds - frames.hop / 2, abs=0.51 * frames.hop)


def test_mixed_rates_give_the_same_features(tmp_path):
    generator = np.random.default_rng(1)
    hertz, phases = np.arange(50, 7800, 50), generator.uniform(0, 7, 155)
    for rate in (8000, 16_000, 44_100):
        waves = np.sin(2 * np.pi * np.outer(np.arange(rate // 2) / rate, hertz) + phases)
        corpus = corpus_of(tmp_path, {str(rate): waves[:, hertz < 0.48 * rate].sum(axis=1) / 100}, rate)
    frames = extract_frames(corpus, ["mfcc", "nraf"])
    assert frames.settings["sample_rate"] == 8000
    assert "16,000, 44,100 Hz was resampled to 8,000 Hz" in frames.notes[0]
    for values in frames.features.values():
        by_rate = values.reshape(3, -1, 39)[:, 15:-6]
        assert np.abs(by_rate - by_rate[0]).max() < 0.1


@pytest.mark.parametrize(("rate", "offset"), [(16_000, 0), (16_000, 0.01), (48_000, 0)])
def test_digital_silence_is_floored_and_counted(tmp_path, rate, offset):
    samples = np.r_[np.zeros(rate // 2), NOISE] + offset
    frames = extract_frames(corpus_of(tmp_path, {"a": samples}, rate), ["logmel", "lpc"])
    # Resampling spreads the sound into the last window before it.
    assert frames.n_floored == (39 if rate == 16_000 else 38)
    assert frames.floored[: frames.n_floored].all()
    np.testing.assert_allclose(frames.features["logmel"][frames.floored], np.log(0.01), rtol=1e-6)
    np.testing.assert_allclose(frames.features["lpc"][frames.floored], 0, atol=1e-6)


def test_speakers_are_normalised_apart_and_without_their_silence(tmp_path):
    recordings = {"anna/a": NOISE, "anna/b": 9 * NOISE, "anna/c": 0 * NOISE, "bob/a": NOISE[::-1] / 9}
    frames = extract_frames(corpus_of(tmp_path, recordings), "mfcc", normalize_speakers=True)
    for speaker in (0, 1):
        values = frames.features["mfcc"][(frames.speaker == speaker) & ~frames.floored]
        np.testing.assert_allclose(values.mean(axis=0), 0, atol=1e-4)
        np.testing.assert_allclose(values.std(axis=0), 1, atol=1e-4)
    assert frames.features["mfcc"][frames.utterance == 1, 0].min() > 0


def test_stored_settings_make_the_same_features_of_new_audio(tmp_path):
    corpus = corpus_of(tmp_path / "old", {"a": NOISE, "b": NOISE})
    options = {"snr": np.float32(5), "telephone": True, "sample_rate": np.int64(11_025)}
    old = extract_frames(corpus, ["nraf", "lpc"], random_state=3, **options)
    new = extract_like(corpus_of(tmp_path / "new", {"b": NOISE}), json.loads(json.dumps(old.settings)))
    reseeded = extract_frames(corpus, ["nraf", "lpc"], random_state=4, **options)
    for name, values in old.features.items():
        np.testing.assert_array_equal(new.features[name], values[old.utterance == 1])
        assert not np.allclose(new.features[name], values[old.utterance == 0])
        assert not np.allclose(reseeded.features[name], values)


def test_settings_of_format_1_are_read_and_others_refused(tmp_path):
    stored = {"format": 1, "names": ["logmel"], "sample_rate": 16_000, "normalize_speakers": False}
    stored |= {"snr": None, "telephone": False, "random_state": 0}
    corpus = corpus_of(tmp_path / "wide", {"a": NOISE})
    assert extract_like(corpus, stored).settings == stored
    with pytest.raises(ValueError, match="format 2"):
        extract_like(corpus, {**stored, "format": 2})
    with pytest.raises(ValueError, match="damaged"):
        extract_like(corpus, {"format": 1})
    with pytest.raises(ValueError, match="lacks the upper band"):
        extract_like(corpus_of(tmp_path / "narrow", {"a": NOISE}, 8000), stored)


def test_faults_found_in_the_samples_skip_only_that_file(tmp_path):
    corpus = corpus_of(tmp_path, {"a": NOISE, "gone": NOISE, "huge": NOISE * 1e38, "nan": NOISE * np.nan})
    (tmp_path / "gone.wav").unlink()
    frames = extract_frames(corpus, "logmel")
    assert [skipped.name for skipped in frames.skipped] == ["gone.wav", "huge.wav", "nan.wav"]
    assert frames.n_frames == 39


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["plp"]}, "no feature set 'plp'"),
        ({"names": []}, "No feature set"),
        ({"names": "stored"}, "read as audio"),
        ({"snr": float("nan")}, "SNR"),
        ({"sample_rate": 16}, "sample rate"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_wrong_options(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        extract_frames(corpus_of(tmp_path, {"a": NOISE}), **options)


@pytest.mark.skipif("SDPCA_DATA" not in os.environ, reason="SDPCA_DATA does not name a folder of real data")
def test_real_labels_line_up_with_their_frames(tmp_path):
    with tarfile.open(Path(os.environ["SDPCA_DATA"]) / "speech" / "arctic_slt.tar.gz") as archive:
        for member in archive:
            if "arctic_a000" in member.name:
                (tmp_path / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    frames = extract_frames(read_corpus(tmp_path))
    classes = np.array([phone_class(label) for label in frames.labels])[frames.label]
    for values in frames.features.values():
        loudness, tilt = values[:, 0], values[:, 1]
        assert np.quantile(loudness[classes == "vowel"], 0.1) > np.quantile(
            loudness[classes == "silence"], 0.9
        )
        assert np.median(tilt[classes == "fricative"]) < np.quantile(tilt[classes == "vowel"], 0.1)
