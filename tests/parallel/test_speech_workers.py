import json

import numpy as np
import pytest
import soundfile

from sdpca.cli import main
from sdpca.speech import extract_frames, read_corpus
from sdpca.speech.features import extraction

pytestmark = pytest.mark.slow

RATE, N_FILES = 8000, 12
OPTIONS = {"names": ["mfcc", "lpc"], "snr": 10, "normalize_speakers": True}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "_SECONDS_IN_A_BATCH", 1.0)
    rng, folder = np.random.default_rng(0), tmp_path / "recordings"
    for number in range(N_FILES):
        path = folder / f"speaker{number % 2}" / f"{'ab'[number % 3 == 0]}_{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, rng.normal(0, 0.1, 20 if number == 4 else RATE), RATE)
    return folder


def assert_same(frames, expected):
    for name, values in expected.features.items():
        np.testing.assert_array_equal(frames.features[name], values)
    assert (frames.utterances, frames.skipped) == (expected.utterances, expected.skipped)


def test_features_are_the_same_wherever_they_are_made(folder, scheduler, a_worker_dies, sent):
    corpus = read_corpus(folder)
    corpus.utterances[7].path.unlink()
    alone = extract_frames(corpus, **OPTIONS, n_jobs=1)
    assert len(alone.skipped) == 2
    with a_worker_dies():
        assert_same(extract_frames(corpus, **OPTIONS, scheduler=scheduler), alone)

    # A second of float32 samples each, and no path but that in the message on the missing file.
    assert len(sent) == N_FILES - 1 and max(map(len, sent)) < 1.1 * 4 * RATE
    assert sum(b"recordings" in task for task in sent) <= 1


@pytest.mark.parametrize(
    ("command", "n_passes"),
    [("speech {0} --quick --levels 0 --max-parts 0", 1), ("recognize {0} {0} --score", 2)],
)
def test_the_commands_use_a_cluster(folder, scheduler, sent, capsys, command, n_passes):
    def facts(*options):
        words = [word.format(folder) for word in command.split()]
        assert main([*words, "--label-pattern", "{label}_*", "--features", "mfcc", "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    assert facts("--scheduler", scheduler) == facts("--jobs", "1")
    assert len(sent) == n_passes * (N_FILES - 1)
