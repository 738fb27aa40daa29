"""All that needs no torch, with `stand_in_model`."""

import json
import os
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import sdpca
from sdpca.cli import main
from sdpca.speech import SpeechIndex, extract_frames, extract_layers, read_corpus, study_layers
from sdpca.speech.layers import extraction
from sdpca.speech.layers.model import load_model


@pytest.fixture
def heard(stand_in_model):
    return stand_in_model


def write_clock(path, seconds, rate=16_000):
    """Each sample is a twentieth of its own time, so layer 1 of the stand-in tells where a frame lies."""
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, np.arange(round(seconds * rate)) / rate / 20, rate, "FLOAT")


def change_layers(monkeypatch, change):
    model = extraction.load_model("m")
    changed = replace(model, run=lambda samples: list(map(change, model.run(samples))))
    monkeypatch.setattr(extraction, "load_model", lambda *_: changed)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
@pytest.mark.parametrize("seconds", [0.3, 2.0, 2.001, 3.2, 9.87])
def test_every_frame_lies_at_its_time_however_the_audio_is_cut(tmp_path, heard, seconds, rate):
    write_clock(tmp_path / "a" / "clock.wav", seconds, rate)
    frames = extract_layers(read_corpus(tmp_path / "a"), "m")

    # The last may have no MFCC frame near it.
    assert 0 <= (round(seconds * 16_000) - 400) // 320 + 1 - frames.n_frames <= 1
    assert frames.time == pytest.approx(0.0125 + 0.02 * np.arange(frames.n_frames))
    assert 20 * frames.features["layer_1"][:, 0] == pytest.approx(frames.time, abs=1e-3)
    assert max(heard) <= 32_000 and (len(heard) == 1) == (seconds <= 2)
    assert any("no upper band" in note for note in frames.notes) == (rate < 16_000)


def test_mfccs_and_labels_are_those_at_the_models_frames(tones, heard):
    frames, alone = (
        extract_layers(read_corpus(tones), "m", [-1, 0]),
        extract_frames(read_corpus(tones), "mfcc"),
    )

    assert list(frames.features) == ["mfcc", "layer_0", "layer_2"]
    apart = np.abs(frames.time[:, None] - alone.time) + (frames.utterance[:, None] != alone.utterance)
    assert np.array_equal(frames.features["mfcc"], alone.features["mfcc"][apart.argmin(axis=1)])
    for utterance, time, code in zip(frames.utterance, frames.time, frames.label, strict=True):
        assert frames.labels[code] == frames.utterances[utterance].segments[int(time / 0.2)].label


def test_a_long_corpus_is_sampled_before_the_model_runs(tmp_path, heard):
    write_clock(tmp_path / "a" / "long.wav", 16)
    frames = extract_layers(read_corpus(tmp_path / "a"), "m", max_minutes=0.05)

    assert len(heard) == 2 and frames.n_frames == pytest.approx(160, abs=2)
    assert 20 * frames.features["layer_1"][:, 0] == pytest.approx(frames.time, abs=1e-5)
    assert any("drawn at random" in note for note in frames.notes)


def test_short_and_copied_recordings_are_skipped_by_name(tones, heard):
    write_clock(tones / "19" / "blip.wav", 0.02)
    write_clock(tones / "19" / "one.wav", 0.025)
    (tones / "26" / "twin.wav").write_bytes((tones / "19" / "0.wav").read_bytes())
    frames = extract_layers(read_corpus(tones), "m")

    assert sorted(name for name, _ in frames.skipped) == ["19/blip.wav", "26/twin"]
    assert len(frames.utterances) == 9 and np.bincount(frames.utterance).min() == 1
    assert len(extract_layers(read_corpus(tones), "m", keep_copies=True).utterances) == 10


def test_speakers_are_normalised_in_every_layer(tones, heard):
    frames = extract_layers(read_corpus(tones), "m", normalize_speakers=True)
    for values in frames.features.values():
        assert values[frames.speaker == 1].std(axis=0) == pytest.approx(1, abs=1e-4)


def test_the_cache_follows_the_model_and_the_samples(tones, tmp_path, heard):
    def n_runs(folder, *arguments, **options):
        heard.clear()
        extract_layers(read_corpus(folder), *arguments, cache=tmp_path / "kept", **options)
        return len(heard)

    assert n_runs(tones, "m", 0) == 8
    moved = tones.rename(tmp_path / "moved")
    assert n_runs(moved, "m") == 0
    path = moved / "19" / "0.wav"
    before = path.stat()
    soundfile.write(path, soundfile.read(path)[0][::-1], 16_000)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert n_runs(moved, "m") == 1
    assert n_runs(moved, "m", revision="older") == 8


def test_damaged_entries_are_made_again(tones, tmp_path, heard):
    expected = dict(extract_layers(read_corpus(tones), "m").features)
    cut, flipped, emptied, *_ = tmp_path.glob(".cache/sdpca/layers/v1-*/*.npz")
    cut.write_bytes(cut.read_bytes()[:1000])
    contents = bytearray(flipped.read_bytes())
    contents[1000] ^= 1
    flipped.write_bytes(contents)
    emptied.write_bytes(b"")
    again = extract_layers(read_corpus(tones), "m")

    assert len(heard) == 8 + 3
    assert all(np.array_equal(again.features[name], values) for name, values in expected.items())


def test_a_run_that_stops_while_writing_keeps_the_whole_entries(tones, tmp_path, heard, monkeypatch):
    def sync(descriptor):
        if len(heard) == 4:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(ValueError, match="No space left"):
        extract_layers(read_corpus(tones), "m")
    assert len(list(tmp_path.glob(".cache/sdpca/layers/*/*"))) == 3
    extract_layers(read_corpus(tones), "m")
    assert len(heard) == 4 + 5


def test_padded_frames_are_dropped(tones, heard, monkeypatch):
    change_layers(monkeypatch, lambda x: np.pad(x, ((0, 50), (0, 0)), constant_values=np.nan))
    assert extract_layers(read_corpus(tones), "m").features["layer_0"].shape == (8 * 39, 10)


@pytest.mark.parametrize(
    ("change", "message"), [(lambda x: x[::2], "times are unknown"), (lambda x: x * np.nan, "not finite")]
)
def test_output_that_cannot_be_used_is_refused(tones, heard, monkeypatch, change, message):
    change_layers(monkeypatch, change)
    with pytest.raises(ValueError, match=message):
        extract_layers(read_corpus(tones), "m")


def test_an_index_of_a_layer_can_be_opened_again(tones, tmp_path, heard):
    SpeechIndex.build(extract_layers(read_corpus(tones), "m"), "layer_0").save(tmp_path / "index.npz")
    assert SpeechIndex.load(tmp_path / "index.npz").feature == "layer_0"


def test_the_study_finds_what_each_layer_holds(tones, tmp_path, heard):
    (tmp_path / "net").mkdir()
    for number, values in enumerate(np.random.default_rng(0).random((8, 80, 2))):
        np.save(tmp_path / "net" / str(number), values)
    study = study_layers(read_corpus(tones, feature_sets=tmp_path / "net"), "m", [0, 2])

    assert list(study.references) == ["mfcc", "net"]
    assert study.references["net"].dimension.dimension == pytest.approx(2, abs=0.5)
    assert study.layers[2].dimension.dimension == pytest.approx(3, abs=0.6)
    spectra, noise = (study.layers[number].accuracy["speaker"] for number in (0, 2))
    assert spectra.by_k[10].value > 0.75 and noise.by_k[10].value < 0.4
    assert np.array_equal(spectra.truth, study.references["mfcc"].accuracy["speaker"].truth)

    curve = next(sdpca.plot(study).select_traces({"name": "Layers"}))
    assert curve.y[-1] == pytest.approx(study.layers[2].dimension.dimension)
    assert "<td>net</td>" in sdpca.write_report(study, tmp_path / "r.html").read_text("utf-8")
    assert "layer 2" in study._repr_html_()


def test_the_page_plots_what_the_json_holds(tones, tmp_path, heard, capsys):
    page = tmp_path / "page.html"
    assert main(["layers", str(tones), "--model=<b>m", "--layers=0,2", "--json", f"--report={page}"]) == 0
    facts, text = json.loads(capsys.readouterr().out), page.read_text()
    figures = re.findall(r'<script type="application/json">(.*?)</script>', text)
    dimension, _, speaker = (json.loads(figure)["data"] for figure in figures)

    assert "<b>m on" not in text and "layer 0 labels the most" in facts["answer"][1]
    first, last = facts["layers"]
    assert dimension[0]["y"] == [first["range"][0], last["range"][0], last["range"][1], first["range"][1]]
    assert (dimension[1]["x"], dimension[1]["y"]) == ([0, 2], [first["dimension"], last["dimension"]])
    mfcc, own = (each["knn_accuracy"]["speaker"]["10"] for each in (facts["references"]["mfcc"], last))
    assert (speaker[1]["y"][1], speaker[3]["name"], speaker[3]["y"]) == (own, "MFCC", [mfcc, mfcc])
    assert last["lead_over_mfcc"]["speaker"]["value"] == pytest.approx(own - mfcc)


def test_a_corpus_that_supports_nothing_says_so(tmp_path, heard, capsys):
    write_clock(tmp_path / "a" / "short.wav", 0.1)
    assert main(["layers", str(tmp_path / "a"), "--model=m", f"--report={tmp_path / 'page.html'}"]) == 0
    assert "too small for any measurement" in capsys.readouterr().out


def test_a_layer_is_exported(tones, tmp_path, heard):
    assert (
        main(["frames", str(tones), "--model=m", "--layer=0", "--phones=sh", f"-o{tmp_path / 'f.npz'}"]) == 0
    )
    with np.load(tmp_path / "f.npz") as saved:
        # 3,300 Hz lies in the ninth band of 400 Hz.
        assert saved["X"].mean(axis=0).argmax() == 8 and set(saved["label"]) == {"SH"}


@pytest.mark.parametrize(
    ("option", "message"), [("--layers=3", "has the layers 0 to 2"), ("--layers=a", "takes whole numbers")]
)
def test_wrong_layers_are_refused_before_the_model_runs(tones, heard, capsys, option, message):
    assert main(["layers", str(tones), "--model=m", option]) == 2
    assert message in capsys.readouterr().err and not heard


def test_a_missing_extra_is_one_line(tones, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["layers", str(tones), "--model=openai/whisper-tiny"]) == 2
    (line,) = (line for line in capsys.readouterr().err.splitlines() if not line.startswith("progress"))
    assert "[models]" in line


def test_a_missing_folder_is_not_sought_on_the_hub(tmp_path):
    with pytest.raises(ValueError, match="no such folder"):
        load_model(str(tmp_path / "nowhere"))
