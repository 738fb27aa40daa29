import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import decomposition
from sklearn.utils.estimator_checks import parametrize_with_checks

from sdpca.datasets import swiss_roll
from sdpca.kernels import HebbianPCA


def gaussian_rows(n_rows, deviations, seed=0):
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.standard_normal((len(deviations),) * 2))[0]
    return (rng.standard_normal((n_rows, len(deviations))) * deviations) @ rotation + 50


def alignments(model, rows):
    batch = decomposition.PCA(len(model.components_), svd_solver="full").fit(rows)
    return np.abs(np.sum(model.components_ * batch.components_, axis=1)), batch.explained_variance_


@parametrize_with_checks([HebbianPCA(), HebbianPCA(kernel="gaussian", centers=8)])
def test_scikit_learn_conventions(estimator, check, monkeypatch):
    monkeypatch.setattr("sdpca.kernels.hebbian._UPDATES_OF_A_FIT", 500)
    check(estimator)


@pytest.mark.parametrize("deviations", [0.1 ** np.arange(6), 0.9 ** np.arange(20)], ids=["steep", "close"])
@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
def test_one_pass_finds_the_batch_eigenvectors_at_any_scale(deviations, scale):
    rows, model = scale * gaussian_rows(20_000, deviations), HebbianPCA(4)
    for batch in np.array_split(rows, 7):
        model.partial_fit(batch)
    cosines, variances = alignments(model, rows)
    assert cosines.min() > 0.99
    np.testing.assert_allclose(model.eigenvalues_, variances, rtol=0.06)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(4), atol=1e-12)
    np.testing.assert_allclose(model.mean_, rows.mean(axis=0))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sets(st.integers(1, 99), max_size=6))
def test_the_cuts_between_batches_do_not_matter(cuts):
    rows, model = gaussian_rows(100, [3, 2, 1]), HebbianPCA()
    for batch in np.split(rows, sorted(cuts)):
        model.partial_fit(batch)
    np.testing.assert_array_equal(model.components_, HebbianPCA().partial_fit(rows).components_)
    np.testing.assert_array_equal(rows, gaussian_rows(100, [3, 2, 1]))


def test_kernel_components_match_batch_kernel_pca():
    rows = swiss_roll(500)[0]
    model = HebbianPCA(3, kernel="gaussian", n_centers=100, bandwidth=12).fit(rows)
    batch = decomposition.KernelPCA(3, kernel="rbf", gamma=1 / (2 * 12**2)).fit(rows)
    ours, theirs = model.transform(rows + 0.1), batch.transform(rows + 0.1)
    np.testing.assert_allclose(ours * np.sign(np.sum(ours * theirs, axis=0)), theirs, atol=0.02)
    np.testing.assert_allclose(len(rows) * model.eigenvalues_, batch.eigenvalues_, rtol=0.02)


def test_a_window_follows_a_change():
    old, new = gaussian_rows(20_000, [3, 1, 1], seed=1), gaussian_rows(2000, [2, 1, 1], seed=2) + 5
    following, lagging = (HebbianPCA(1, window=size).partial_fit(np.r_[old, new]) for size in (500, 10**400))
    assert alignments(following, new)[0] > 0.99 > alignments(lagging, new)[0]
    np.testing.assert_allclose(following.mean_, new.mean(axis=0), atol=0.3)


def test_a_fit_counts_all_its_rows_whatever_the_window():
    rows = gaussian_rows(300, [3, 2, 1])
    model = HebbianPCA(window=5).fit(rows)
    cosines, variances = alignments(model, rows)
    assert cosines.min() > 0.999
    np.testing.assert_allclose(model.eigenvalues_, variances, rtol=0.02)


def test_constant_rows_and_an_outlier_do_no_harm():
    model = HebbianPCA().partial_fit(np.ones((5, 3)))
    assert not model.eigenvalues_.any()
    model.partial_fit([[1e30, 1.0, 1.0]])
    assert np.isfinite(model.components_).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 4}, "only 3 feature"),
        ({"kernel": "knn"}, "kernel"),
        ({"window": 1}, "window"),
        ({"kernel": "gaussian", "centers": 1}, "more centres"),
        ({"kernel": "gaussian", "centers": np.ones((4, 2))}, "3 columns"),
    ],
)
def test_bad_options_are_named_and_leave_no_trace(options, message):
    model = HebbianPCA(**options)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(gaussian_rows(20, [3, 2, 1]))
    assert vars(model).keys() == model.get_params().keys()


def test_the_shape_cannot_change_within_a_stream():
    rows = gaussian_rows(20, [3, 2, 1])
    with pytest.raises(ValueError, match="cannot change"):
        HebbianPCA().partial_fit(rows).set_params(n_components=1).partial_fit(rows)
    with pytest.raises(ValueError, match="kernel must be"):
        HebbianPCA(kernel="gaussian").partial_fit(rows).set_params(kernel="knn").partial_fit(rows)


def test_a_model_stored_in_format_1_goes_on():
    """The file holds the model below, after the first 100 rows."""
    stored = pickle.loads(Path(__file__).with_name("hebbian_format_1.pickle").read_bytes())
    rows = np.sin(np.arange(200.0))[:, None]
    model = HebbianPCA(1, kernel="gaussian", centers=[[-1.0], [0.0], [1.0]]).fit(rows)
    assert stored.partial_fit(rows[100:]).n_samples_seen_ == 200
    assert abs(np.corrcoef(stored.transform(rows).T, model.transform(rows).T)[0, 1]) > 0.99


def test_values_too_small_to_square_are_refused():
    with pytest.raises(ValueError, match="too small"):
        HebbianPCA(1).partial_fit(1e-200 * np.random.default_rng(0).standard_normal((10, 3)))
