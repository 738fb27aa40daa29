import html
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from sdpca.cli import main, monitor
from sdpca.speech import SpeechIndex, read_corpus

RATE, PHONE_SAMPLES = 8000, 1000
RESONANCES = {"h#": 100, "aa": 700, "ao": 700, "iy": 2200, "s": 3400}
BRIEF = "--quick --levels 0 --max-parts 0"
MARKUP = '<img src=x onerror="alert(1)">&amp;%{x}'


def write_sentence(path, phones, rng):
    """SPHERE named .WAV, with labels in samples, as in TIMIT."""
    poles = [0.97 * np.exp(2j * np.pi * RESONANCES[phone] / RATE) for phone in phones]
    sounds = [
        lfilter([1], np.poly([pole, pole.conjugate()]), rng.standard_normal(PHONE_SAMPLES)) for pole in poles
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(
        path, np.concatenate([0.1 * sound / sound.std() for sound in sounds]), RATE, format="NIST"
    )
    lines = [f"{i * PHONE_SAMPLES} {(i + 1) * PHONE_SAMPLES} {phone}\n" for i, phone in enumerate(phones)]
    path.with_suffix(".PHN").write_text("".join(lines))
    path.with_suffix(".WRD").write_text(f"0 {len(phones) * PHONE_SAMPLES} word\n")
    path.with_suffix(".TXT").write_text(f"0 {len(phones) * PHONE_SAMPLES} Word.\n")


@pytest.fixture(autouse=True)
def timit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(monitor, "_SECONDS_BETWEEN_LINES", np.inf)
    rng = np.random.default_rng(0)
    for speaker in ("TRAIN/DR1/FCJF0", "TRAIN/DR2/MARC0", "TEST/DR1/MDAB0"):
        for sentence in ("SA1", "SA2", "SX13"):
            write_sentence(Path("TIMIT", speaker, f"{sentence}.WAV"), rng.permutation(list(RESONANCES)), rng)


@pytest.fixture
def run(capsys):
    return lambda command: (main(command.split()), *capsys.readouterr())


@pytest.fixture
def facts(run):
    def facts(command):
        code, out, err = run(f"{command} --json")
        assert code == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    return facts


def test_a_corpus_in_timits_layout_gets_every_measurement(facts):
    Path("TIMIT/TEST/DR1/MDAB0/SX99.WAV").write_bytes(b"not audio")
    result = facts("speech TIMIT --fold-phones --features mfcc --report out.html")
    mfcc, page = result["features"]["mfcc"], html.unescape(Path("out.html").read_text(encoding="utf-8"))

    assert (result["n_files"], result["n_speakers"], result["labels"]) == (9, 3, ["aa", "iy", "s", "sil"])
    assert mfcc["n_frames"] == 9 * (5 * PHONE_SAMPLES // 100 - 1)
    assert mfcc["interval"][0] < mfcc["dimension"] < mfcc["interval"][1]
    assert mfcc["analysis"]["control"]["dimension"] > 0
    for left_out in ("frame", "utterance", "speaker"):
        assert list(mfcc["knn_accuracy"][left_out]) == ["1", "3", "4", "7", "10"]
        assert min(mfcc["knn_accuracy"][left_out].values()) > 0.8
    right = sum(count for truth, predicted, count in mfcc["confusion"]["cells"] if truth == predicted)
    assert right / mfcc["n_frames"] == pytest.approx(mfcc["knn_accuracy"]["speaker"]["10"])
    assert list(mfcc["by_class"]) == ["fricative", "silence", "vowel"]
    assert list(mfcc["by_speaker"]) == ["FCJF0", "MARC0", "MDAB0"]
    assert [level["seconds"] for level in mfcc["multiscale"]] == pytest.approx([0.025, 0.0375])
    (skipped,) = result["skipped"]
    assert skipped["name"].endswith("SX99.WAV")
    for text in (*result["answer"], *result["sampling"], *result["notes"], *skipped.values()):
        assert text in page
    assert f"{mfcc['knn_accuracy']['speaker']['3']:.1%}" in page
    assert page.index(result["answer"][0]) < page.index("<figure") < page.index("<h3>Settings")


def test_classifiers_and_bayes_bounds_reach_the_json_and_the_page(facts):
    result = facts(
        f"speech TIMIT/TRAIN/DR1 {BRIEF} --features mfcc --classifiers RCE,edited --report out.html"
    )
    mfcc, page = result["features"]["mfcc"], html.unescape(Path("out.html").read_text(encoding="utf-8"))
    bounds, error = mfcc["bayes_error"]["utterance"], 1 - mfcc["knn_accuracy"]["utterance"]["1"]
    assert list(mfcc["bayes_error"]) == ["utterance", "speaker"]
    assert bounds["lower"] * (2 - 5 / 4 * bounds["lower"]) == pytest.approx(error)
    assert bounds["interval"][0] < bounds["lower"] < bounds["upper"] == error < bounds["interval"][1]
    assert f"{bounds['lower']:.1%} to {error:.1%}" in page
    assert all(caveat in page for caveat in result["bayes_error_caveats"]) and "unlimited data" in page

    assert list(mfcc["classifiers"]) == result["settings"]["classifiers"] == ["nn", "knn", "rce", "edited"]
    rce = mfcc["classifiers"]["rce"]
    assert rce["speaker"] is mfcc["bayes_error"]["speaker"] is None
    assert 0 < rce["utterance"]["ambiguous"] <= 1 - rce["utterance"]["accuracy"]
    assert f"({rce['utterance']['ambiguous']:.0%} ambiguous)" in page
    assert "fitted to fewer frames" in page and "is an upper bound too" in page


def test_a_saved_index_can_be_edited(facts, run):
    full = facts("recognize TIMIT/TRAIN --fold-phones --save-index index.npz")
    small = facts("recognize index.npz --edit --save-index small.npz")
    before, after = full["index"]["n_frames"], small["index"]["n_frames"]
    assert full["editing"] is None and after < before / 4
    assert small["editing"] == {"n_frames_before": before, "n_frames_after": after, "is_exact": False}
    assert Path("small.npz").stat().st_size < Path("index.npz").stat().st_size / 2
    assert facts("recognize small.npz TIMIT/TEST --score --fold-phones -k 1")["accuracy"] > 0.9
    out = run("recognize small.npz TIMIT/TEST -o out.ctm -k 1")[1]
    assert f"kept {after} of {before} frames" in out and "approximate" in out


def test_noise_costs_accuracy(facts):
    result = facts(f"speech TIMIT {BRIEF} --fold-phones --snr -15 --telephone")
    assert set(result["ranking"]["speaker"]["order"]) == {"mfcc", "nraf"}
    for feature in result["features"].values():
        for key in ("knn_accuracy", "knn_accuracy_against_clean"):
            assert feature["degraded"][key]["speaker"]["1"] < feature["knn_accuracy"]["speaker"]["1"] - 0.1


def test_what_one_file_cannot_support_is_null_with_the_reason(facts):
    result = facts("speech TIMIT/TEST/DR1/MDAB0/SA1.WAV --quick --features lpc --report out.html")
    lpc = result["features"]["lpc"]
    assert lpc["knn_accuracy"]["frame"]["1"] > 0
    assert lpc["knn_accuracy"]["utterance"] is lpc["knn_accuracy"]["speaker"] is None
    assert lpc["by_speaker"] is lpc["multiscale"] is None
    assert any("Only one speaker" in line for line in result["not_measured"])
    page = html.unescape(Path("out.html").read_text(encoding="utf-8"))
    assert all(line in page for line in result["not_measured"])


def test_digital_silence_is_counted_and_not_measured(facts):
    soundfile.write("quiet.wav", np.zeros(RATE), RATE)
    result = facts("speech quiet.wav --report out.html")
    assert result["n_silent_frames"] == result["features"]["mfcc"]["n_frames"] == 79
    assert result["features"]["mfcc"]["dimension"] is None
    assert "digital silence" in result["answer"][0]


def test_progress_goes_to_standard_error(run, monkeypatch):
    monkeypatch.setattr(monitor, "_SECONDS_BETWEEN_LINES", 0)
    code, out, err = run(f"speech TIMIT/TEST {BRIEF} --features mfcc")
    assert code == 0
    assert "progress: Making features: 3 of 3 utterances\n" in err
    assert "MFCC: " in out and "10-NN" in out and "progress" not in out


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.slow
def test_a_browser_draws_every_figure_and_names_stay_text(facts, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(6):
        write_sentence(
            Path(MARKUP, MARKUP + "ab"[number % 2], f"{MARKUP}{number % 3}.wav"), ["aa", "s"] * 3, rng
        )
    Path(MARKUP, f"{MARKUP}.wav").touch()
    options = "--label-pattern (.*) --features mfcc --quick --levels 1 --report out.html"
    assert main(["speech", MARKUP, *options.split()]) == 0
    switches = (
        "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom "
        "--disable-background-networking --disable-component-update --virtual-time-budget=8000"
    )
    command = ["chromium", *switches.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.check_output([*command, (tmp_path / "out.html").as_uri()], encoding="utf-8")
    body = re.sub(r"<script.*?</script>", "", dom, flags=re.DOTALL)

    assert body.count('class="cartesianlayer"') == body.count("<figure") == 10
    assert not re.search(r"<(img|a)\s", re.sub(r'="[^"]*"', "", body))
    ticks = {html.unescape(text) for text in re.findall(r">([^<]*)</text>", body)}
    assert {f"{MARKUP}0", f"{MARKUP}a"} <= ticks
    assert f"<td>{html.escape(MARKUP, quote=False)}.wav</td>" in body


def test_python_recognises_as_the_command_does(facts):
    printed = facts("recognize TIMIT/TRAIN TIMIT/TEST --score -k 5 -o command.ctm")
    recognition = SpeechIndex.from_corpus(read_corpus("TIMIT/TRAIN")).recognize("TIMIT/TEST", n_neighbors=5)
    recognition.write_labels("python.ctm")

    assert recognition.accuracy == printed["accuracy"]
    assert Path("python.ctm").read_text() == Path("command.ctm").read_text()
    (kept := Path("TIMIT/TEST/kept.ctm")).write_text("earlier")
    with pytest.raises(ValueError, match="would overwrite labels"):
        recognition.write_labels(kept)
    assert kept.read_text() == "earlier"


def test_recognised_labels_can_be_read_back(facts):
    facts("recognize TIMIT/TRAIN --fold-phones --save-index index.npz")
    scored = facts("recognize index.npz TIMIT/TEST --score --fold-phones -o out.ctm")
    assert scored["accuracy"] > 0.9
    assert facts("recognize TIMIT/TRAIN TIMIT/TEST --fold-phones -o grids")["accuracy"] is None
    for labels in ("out.ctm", "grids"):
        assert facts(f"recognize index.npz TIMIT/TEST --score --labels {labels}")["accuracy"] == 1

    write_sentence(Path("new.wav"), ["s", "aa", "iy"], np.random.default_rng(1))
    facts("recognize index.npz new.wav -o new.TextGrid")
    (new,) = read_corpus("new.wav", label_format="textgrid").utterances
    assert [segment.label for segment in new.segments] == ["s", "aa", "iy"]
    assert [segment.end for segment in new.segments] == pytest.approx([0.125, 0.25, 0.375], abs=0.02)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("speech missing --report kept.html", "no such folder"),
        ("speech TIMIT --features plp --report kept.html", "no feature set 'plp'"),
        ("speech TIMIT --classifiers svm --report kept.html", "not 'svm'"),
        ("speech TIMIT --snr nan --report kept.html", "SNR"),
        ("speech TIMIT --speaker-pattern x{speaker}y --report kept.html", "fits no name"),
        ("speech TIMIT --report missing/out.html", "no folder"),
        ("recognize TIMIT", "Give AUDIO"),
        ("recognize TIMIT TIMIT", "--output"),
        ("recognize TIMIT/TRAIN TIMIT/TEST -o kept.TextGrid", "one recording, not 3"),
        ("recognize TIMIT/TRAIN TIMIT/TEST -o kept.html", "must be a .ctm"),
        ("recognize TIMIT/TRAIN TIMIT/TEST -o kept.ctm -k 9999", "too few for 9999"),
        ("recognize TIMIT/TRAIN kept.wav -o kept.TextGrid", "would overwrite labels"),
        ("recognize TIMIT/TRAIN kept.wav --score", "no labels to score"),
        ("recognize kept.wav --save-index kept.npz", "No frame has a label"),
        ("recognize kept.npz TIMIT -o kept.ctm", "not a speech index"),
        ("recognize kept.npz TIMIT -o kept.ctm --features lpc", "saved index"),
    ],
)
def test_bad_input_gets_one_line_and_spoils_nothing(run, command, cause):
    kept = [Path(f"kept.{suffix}") for suffix in ("html", "ctm", "TextGrid", "npz")]
    for path in kept:
        path.write_text("earlier")
    soundfile.write("kept.wav", np.zeros(RATE), RATE)
    code, out, err = run(command)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert all(path.read_text() == "earlier" for path in kept)


@pytest.mark.skipif("SDPCA_DATA" not in os.environ, reason="SDPCA_DATA does not name a folder of real data")
def test_on_real_digits_each_stricter_rule_costs_accuracy(facts, request):
    data = request.config.invocation_params.dir / os.environ["SDPCA_DATA"]
    with tarfile.open(data / "speech" / "fsdd.tar.gz") as archive:
        archive.extractall(
            members=(each for each in archive if re.search(r"_[0-2]\.wav$", each.name)), filter="data"
        )
    patterns = "--speaker-pattern *_{speaker}_* --label-pattern {label}_*"
    result = facts(f"speech fsdd {patterns} {BRIEF} --features mfcc --queries 2000")
    mfcc = result["features"]["mfcc"]
    frame, utterance, speaker = (scores["1"] for scores in mfcc["knn_accuracy"].values())
    assert (result["n_files"], result["n_speakers"], result["labels"]) == (180, 6, list("0123456789"))
    assert frame > utterance > speaker > 2 * result["majority_share"]
    assert mfcc["twonn_across_speakers"] > mfcc["twonn"]


def test_recognition_tells_what_could_spoil_its_score(facts):
    Path("TIMIT/TRAIN/DR1/FCJF0/SA1.PHN").unlink()
    cut = Path("TIMIT/TEST/DR1/MDAB0/SA1.WAV")
    cut.write_bytes(cut.read_bytes()[:-100])
    built = facts("recognize TIMIT/TRAIN --fold-phones --save-index index.npz")
    assert "Index: Utterances with no labels (1): DR1/FCJF0/SA1." in built["notes"]
    unfolded = " ".join(facts("recognize index.npz TIMIT/TEST --score")["notes"])
    assert "Shorter than their headers say" in unfolded
    assert "the index lacks, and so cannot be right: ao, h#." in unfolded
    assert "lacks" not in " ".join(facts("recognize index.npz TIMIT/TEST --score --fold-phones")["notes"])


def test_the_summary_warns_of_too_few_utterances(run):
    assert "few utterances" in run(f"speech TIMIT/TRAIN --features mfcc {BRIEF}")[1]
