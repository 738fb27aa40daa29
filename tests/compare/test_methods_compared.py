import json
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import decomposition, manifold, pipeline, preprocessing

import sdpca
from sdpca.cli import main
from sdpca.compare import method_trials
from sdpca.datasets import swiss_roll
from sdpca.report.methods import method_figures, render_methods

ROLL = swiss_roll(150)[0]


def assert_same_axes(found, expected):
    np.testing.assert_allclose(found * np.sign(np.sum(found * expected, axis=0)), expected, atol=1e-6)


@pytest.fixture
def here(monkeypatch):
    """Starting a process for each method would take most of the tests' time."""

    def run(label, entrant, points, request, limits):
        fit = method_trials.fit_method(entrant.method, points, request)
        return sdpca.MethodTrial(method=label, status=fit.status, fit=fit)

    monkeypatch.setattr(method_trials, "run_method_apart", run)


@pytest.mark.slow
def test_a_name_and_a_local_estimator_run_apart_and_are_measured():
    class FirstColumns:
        def fit_transform(self, X):
            return X[:, :2]

    started = []
    comparison = sdpca.compare_methods(
        ROLL, ["isomap", FirstColumns()], n_neighbors=8, callback=lambda *told: started.append(told)
    )
    isomap = comparison.trial("isomap")

    assert started == [("isomap", None), ("FirstColumns", None)]
    assert_same_axes(isomap.embedding, manifold.Isomap(n_neighbors=8).fit_transform(ROLL))
    assert isomap.status == "done" and isomap.seconds > 0
    assert isomap.quality.trustworthiness == pytest.approx(
        manifold.trustworthiness(ROLL, isomap.embedding, n_neighbors=10), abs=1e-3
    )
    np.testing.assert_array_equal(comparison.trial("FirstColumns").embedding, ROLL[:, :2])
    assert [figure.title for figure in method_figures(comparison)][1] == "FirstColumns"
    assert b"2 of 2 methods gave an embedding" in render_methods(pickle.loads(pickle.dumps(comparison)))
    with pytest.raises(KeyError, match="only of isomap, FirstColumns"):
        comparison.trial("mvu")


def test_the_command_gives_what_the_function_gives(here, tmp_path, capsys):
    np.save(tmp_path / "roll.npy", ROLL)
    options = "--methods nystrom,kpca --centers 40 --seed 3 --matrix dense --json"
    assert main(["compare", str(tmp_path / "roll.npy"), *options.split()]) == 0
    printed = json.loads(capsys.readouterr().out)["methods"]
    comparison = sdpca.compare_methods(
        ROLL, ["nystrom", "kpca"], n_centers=40, random_state=3, matrix="dense"
    )

    assert [each["eigenvalues"] for each in printed] == [
        trial.fit.eigenvalues.tolist() for trial in comparison.trials
    ]
    expected = sdpca.kernels.NystromKPCA(n_landmarks=40, random_state=3).fit_transform(ROLL)
    assert_same_axes(comparison.trial("nystrom").embedding, expected)


def test_own_options_and_estimators_get_labels_of_their_own(here):
    given = decomposition.PCA(3)
    methods = ["isomap", ("isomap", {"n_neighbors": 6}), given, given, "Isomap"]
    comparison = sdpca.compare_methods(sparse.csr_array(ROLL), methods, n_neighbors=12, n_components=1)

    assert comparison.methods == ["isomap", "isomap(n_neighbors=6)", "PCA", "PCA #2"]
    assert [trial.fit.settings.get("neighbors") for trial in comparison.trials] == [12, 6, None, None]
    assert_same_axes(comparison.trial("PCA").embedding, decomposition.PCA(1).fit_transform(ROLL))
    assert given.n_components == 3 and not hasattr(given, "components_")
    assert sdpca.compare_methods(ROLL, {"mine": given, "theirs": "pca"}).methods == ["mine", "theirs"]


def test_an_mvu_estimator_keeps_its_certificate(here):
    line = np.outer(np.arange(12.0), [0.6, 0.8])
    trial = sdpca.compare_methods(line, sdpca.MVU(n_neighbors=3), n_components=1).trial("MVU")

    assert trial.status == "solved"
    assert trial.fit.findings["lower_bound"] == pytest.approx(12 * (12**2 - 1) / 12, rel=1e-3)


@pytest.mark.parametrize(
    ("methods", "options", "cause"),
    [
        ("best", {}, "no method 'best'"),
        ([], {}, "at least one"),
        (decomposition.PCA, {}, "instance of an estimator"),
        ("pca", {"n_neighbors": 5}, "n_neighbors does not apply to pca"),
        ("isomap", {"neighbors": 5}, "Its name is n_neighbors"),
        (["isomap", ("pca", {"n_neighbors": 5})], {}, "n_neighbors does not apply to pca"),
        (decomposition.PCA(), {"n_neighbors": 5}, "keeps its own parameters"),
        ("reduced-kpca", {"ell": 2, "n_centers": 9}, "either ell or n_centers"),
        ("pca", {"time_limit": 0}, "time_limit must be"),
        ("pca", {"n_components": 0}, "n_components"),
        (pipeline.make_pipeline(preprocessing.StandardScaler()), {}, r"shape \(150, 3\), not \(150, 2\)"),
    ],
)
def test_refusals_speak_of_arguments(here, methods, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause) as error:
        sdpca.compare_methods(ROLL, methods, **options)
    assert "--" not in str(error.value)
