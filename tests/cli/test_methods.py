import json
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from sklearn import decomposition, manifold

import sdpca
from sdpca.cli import main
from sdpca.cli.methods import MethodName
from sdpca.compare.fits import Request
from sdpca.compare.method_trials import run_method_here
from sdpca.compare.methods import METHODS
from sdpca.datasets import swiss_roll
from sdpca.kernels import NystromKPCA

ROLL = swiss_roll(150)[0]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("roll.npy", ROLL)
    np.save("huge.npy", ROLL * 1e200)
    Path("path.edges").write_text("a b 1\nb c 2\n")
    return lambda command: (main(command.split()), *capsys.readouterr())


def test_the_command_line_names_every_method():
    assert get_args(MethodName) == tuple(METHODS)


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("kpca --bandwidth 5", decomposition.KernelPCA(2, kernel="rbf", gamma=1 / 50)),
        (
            "kpca --kernel polynomial --bandwidth 10 --degree 2 --coef0 3 --matrix matrix-free",
            decomposition.KernelPCA(2, kernel="poly", gamma=0.01, degree=2, coef0=3),
        ),
        ("kpca --kernel knn -k 7", sdpca.KernelPCA(kernel="knn", n_neighbors=7)),
        ("diffusion --alpha 0.5 --diffusion-time 3", sdpca.DiffusionMap(alpha=0.5, diffusion_time=3)),
        ("laplacian -k 8", sdpca.DiffusionMap(alpha=0, diffusion_time=0, n_neighbors=8)),
        ("reduced-kpca --ell 2", sdpca.ReducedSetKPCA(ell=2)),
        (
            "reduced-diffusion --centers 60 --selection paring --seed 4",
            sdpca.ReducedSetDiffusionMap(n_centers=60, selection="paring", random_state=4),
        ),
        ("nystrom --centers 40", NystromKPCA(n_landmarks=40)),
        ("weighted-nystrom --centers 40", NystromKPCA(n_landmarks=40, weighting="density")),
        ("pca --metric euclidean", decomposition.PCA(2)),
        ("isomap -k 8", manifold.Isomap(n_neighbors=8)),
        ("lle", manifold.LocallyLinearEmbedding(n_neighbors=10)),
        ("ltsa", manifold.LocallyLinearEmbedding(n_neighbors=10, method="ltsa")),
    ],
)
def test_each_method_writes_what_its_estimator_gives(run, arguments, model):
    code, out, err = run(f"embed roll.npy -o out.npy --json --method {arguments}")
    assert code == 0, err
    result, written = json.loads(out, parse_constant=pytest.fail), np.load("out.npy")
    expected = model.fit_transform(ROLL)

    np.testing.assert_allclose(written * np.sign(np.sum(written * expected, axis=0)), expected, atol=1e-6)
    assert (result["status"], result["n_points"], result["n_features"]) == ("done", 150, 3)
    assert result["lower_bound"] is result["upper_bound"] is result["gap"] is None
    assert (result["approximation"] is not None) == ("--centers" in arguments or "--ell" in arguments)
    assert result["quality"]["trustworthiness"] == pytest.approx(
        manifold.trustworthiness(ROLL, written, n_neighbors=10), abs=1e-3
    )


def test_the_words_and_the_page_own_up_to_approximation_and_warnings(run):
    code, out, err = run(
        "embed roll.npy -o out.csv --method reduced-diffusion --bandwidth 0.5 --centers 40 --report r.html"
    )

    assert code == 0
    assert "disconnected" in err
    for text in (out, Path("r.html").read_text(encoding="utf-8")):
        assert "no bound or gap" in text
        assert "Approximate: The 150 points are represented by" in text


def test_axes_past_the_rank_are_zero_and_named(run):
    assert "Only 3 of the 5 axes" in run("embed roll.npy -o out.npy --method pca --components 5")[2]
    assert not np.load("out.npy")[:, 3:].any()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("embed roll.npy --bandwidth 2", "--bandwidth does not apply to mvu"),
        ("embed roll.npy --method kpca --tol 0.001", "--tol does not apply to kpca"),
        ("embed roll.npy --method kpca -k 5", "--neighbors"),
        ("embed roll.npy --method kpca --degree 2", "--degree"),
        ("embed roll.npy --method kpca --bandwidth wide", "neither a number"),
        ("embed roll.npy --method kpca --bandwidth adaptive", "'adaptive'"),
        ("embed roll.npy --method diffusion --matrix dense", "--matrix"),
        ("embed roll.npy --method diffusion --kernel knn", "kernel must be"),
        ("embed roll.npy --method laplacian --alpha 1", "--alpha"),
        ("embed roll.npy --method reduced-kpca --ell 2 --centers 9", "not both"),
        ("embed roll.npy --method pca --metric cosine", "--metric"),
        ("embed roll.npy --method pca --components auto", "auto"),
        ("embed roll.npy --method lle --time-limit 5", "--time-limit"),
        ("embed roll.npy --method isomap -k 150", "too many"),
        ("embed huge.npy --method isomap", "Rescale"),
        ("embed path.edges --method isomap", "need points"),
        ("compare roll.npy --methods pca,best", "'best'"),
        ("compare roll.npy --methods pca --solvers lowrank", "--solvers"),
        ("compare roll.npy --methods pca,kpca --cliques", "--cliques"),
        ("compare roll.npy --methods mvu --max-shrink 0.1", "needs --constraints equality"),
        ("compare roll.npy --components 3", "--components"),
    ],
)
def test_what_does_not_apply_is_refused_in_one_line(run, command, cause):
    code, out, err = run(command + (" -o out.csv" if command.startswith("embed") else ""))

    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not Path("out.csv").exists()


@pytest.mark.slow
def test_compare_measures_one_method_and_records_that_another_is_too_big(run):
    np.save("big.npy", np.c_[np.random.default_rng(0).random((12_000, 2)), np.zeros(12_000)])
    code, out, _ = run("compare big.npy --methods isomap,pca -k 5 --memory-limit 2 --json --report c.html")
    isomap, pca = json.loads(out, parse_constant=pytest.fail)["methods"]

    assert code == 0
    assert (isomap["status"], isomap["quality"]) == ("refused", None)
    assert "3.46 GB" in isomap["message"]
    assert pca["quality"]["local_distance_error"] == pytest.approx(0, abs=1e-9)
    assert "estimated from 2,083 of the points" in Path("c.html").read_text(encoding="utf-8")


def test_mvu_among_the_methods_keeps_its_certificate():
    line = np.outer(np.arange(12.0), [0.6, 0.8])
    trial = run_method_here("mvu", line, Request(n_components=1, options={"neighbors": 3, "ell": 2}))

    assert trial.status == "solved"
    assert trial.fit.findings["lower_bound"] == pytest.approx(12 * (12**2 - 1) / 12, rel=1e-3)
    assert "ell" not in trial.fit.settings
