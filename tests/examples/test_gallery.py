"""Each script of the gallery runs on a small input, finds what the gallery says, and draws a picture."""

import runpy
import sys
from pathlib import Path

import anndata
import networkx as nx
import numpy as np
import pytest
import soundfile
from matplotlib.image import imread
from scipy.stats import spearmanr
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import silhouette_score

import sdpca

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Returns the script's variables."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments, pictures=None):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        variables = runpy.run_path(EXAMPLES / f"{name}.py", run_name="__main__")
        for picture in pictures or [name]:
            assert imread(f"{picture}.png")[..., :3].std() > 0.05
        return variables

    return run


def follows(picture, truth):
    return abs(spearmanr(picture[:, 0], truth[:, 0]).statistic)


def test_the_overview_unrolls_the_roll(run):
    found = run("overview", "--points", 1200)
    assert found["unrolled"].solution_.status == found["mapped"].solution_.status == "solved"
    assert follows(found["unrolled"].embedding_, found["sheet"]) > 0.99


@pytest.mark.filterwarnings("ignore::UserWarning")  # Half of these fits are there to show a fault.
def test_each_option_gets_its_picture(run):
    run("choosing", "--points", 120, pictures=["n_neighbors", "refine", "disconnected"])


def test_the_noisy_sheet_opens_only_when_robust(run):
    with pytest.warns(sdpca.FoldWarning):
        found = run("noisy_sheet")
    assert follows(found["robust"].embedding_, found["sheet"]) > 0.99
    assert follows(found["plain"].embedding_, found["sheet"]) < 0.9


def test_images_get_thumbnails(run):
    images, digits = load_digits(return_X_y=True)
    np.save("threes.npy", images[digits == 3])
    found = run("images", "threes.npy", "--shape", 8, 8)
    assert found["model"].solution_.status == "solved"
    assert 10 < len(found["axes"].artists) < len(found["X"])


def test_cells_of_one_type_lie_together(run):
    scores, types = make_blobs(150, n_features=20, center_box=(-1.5, 1.5), random_state=0)
    anndata.AnnData(obs={"kind": types.astype(str)}, obsm={"X_pca": scores}).write_h5ad("cells.h5ad")
    found = run("cells", "cells.h5ad", "--label", "kind")
    assert silhouette_score(found["adata"].obsm["X_mvu"], types) > 0.5


def test_the_multipliers_connect_a_network_better_than_equal_weights(run):
    nx.write_gml(nx.Graph(list(nx.karate_club_graph().edges)), "karate.gml")
    found = run("network", "karate.gml")
    assert round(found["equal"], 4) == 0.4685  # The karate club's published algebraic connectivity.
    assert found["best"] == pytest.approx(78 / found["solution"].upper_bound, rel=2e-3)


def test_sensors_are_placed_and_echoes_found(run):
    found = run("sensors")
    assert np.median(found["errors"]) < 0.5
    assert np.mean(found["result"].wrong[found["echoes"]]) > 0.9


def test_a_layer_of_spectra_tells_tones_apart_and_a_layer_of_noise_does_not(run, stand_in_model):
    rng, n_samples = np.random.default_rng(0), 4000
    Path("corpus").mkdir()
    for take in range(8):
        pitches = rng.permutation([500, 1500, 3000])
        tones = np.sin(2 * np.pi * np.outer(pitches, np.arange(n_samples)) / 16_000).ravel()
        soundfile.write(f"corpus/{take}.wav", 0.3 * tones + rng.normal(0, 0.01, len(tones)), 16_000)
        lines = [f"{i * n_samples} {(i + 1) * n_samples} p{pitch}\n" for i, pitch in enumerate(pitches)]
        Path(f"corpus/{take}.phn").write_text("".join(lines))
    spectra, _, noise = run("speech_layers", "corpus")["layers"][:, 1, 0]
    assert spectra > 0.9 > 0.6 > noise


def test_the_race_is_drawn_without_a_solver_that_has_no_answer(run):
    found = run("solver_race", "--points", 130, "--solvers", "alm,mosek")
    ours, theirs = found["race"].trials
    assert ours.status == "solved" and theirs.status in ("missing", "refused")  # It takes 120 nodes at most.
    assert [label.get_text() for label in found["axes"].get_yticklabels()] == ["alm"]
