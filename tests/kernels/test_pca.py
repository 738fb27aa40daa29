import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import decomposition
from sklearn.neighbors import kneighbors_graph

from sdpca import KernelPCA
from sdpca.kernels import KernelWarning
from sdpca.kernels.sums import matrices


@pytest.mark.parametrize("n_points", [60, 400])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"bandwidth": 2.0}, {"kernel": "rbf", "gamma": 1 / 8}),
        ({"kernel": "polynomial", "bandwidth": 2.0}, {"kernel": "poly", "gamma": 1 / 4}),
    ],
)
def test_dense_equals_scikit_learn_with_its_signs(cloud, n_points, ours, theirs):
    points = np.r_[cloud[:n_points], cloud[:9]]
    model = KernelPCA(6, **ours).fit(points)
    peer = decomposition.KernelPCA(6, eigen_solver="dense", **theirs)
    np.testing.assert_allclose(model.embedding_, peer.fit_transform(points), rtol=0, atol=1e-8)
    np.testing.assert_allclose(model.eigenvalues_, peer.eigenvalues_, rtol=1e-10)
    np.testing.assert_allclose(model.transform(cloud + 0.3), peer.transform(cloud + 0.3), rtol=0, atol=1e-8)
    assert (model.method_, model.eigenvalue_error_, model.negative_eigenvalue_) == ("dense", 0, 0)


@pytest.mark.parametrize(
    ("kernel", "method", "n_features"),
    [
        ("gaussian", "sparse", 3),
        ("gaussian", "matrix-free", 3),
        ("gaussian", "matrix-free", 20),
        ("epanechnikov", "sparse", 3),
        ("epanechnikov", "matrix-free", 3),
        ("polynomial", "matrix-free", 3),
    ],
)
def test_every_method_agrees_with_dense(cloud, kernel, method, n_features):
    points = np.pad(cloud, ((0, 0), (0, n_features - 3)))
    dense, other = (
        KernelPCA(3, kernel=kernel, bandwidth=1.0, method=m).fit(points) for m in ("dense", method)
    )
    assert other.method_ == method
    np.testing.assert_allclose(other.embedding_, dense.embedding_, atol=1e-6)
    np.testing.assert_allclose(other.transform(points * 0.9), dense.transform(points * 0.9), atol=1e-6)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    n_features=st.integers(1, 5),
    bandwidth=st.floats(0.03, 1),
    tol=st.sampled_from([0.3, 0.01, 1e-5]),
    method=st.sampled_from(["sparse", "matrix-free"]),
)
@pytest.mark.filterwarnings("ignore:Only")
def test_the_eigenvalue_error_is_bounded(brute, lumpy, spectrum, seed, n_features, bandwidth, tol, method):
    points = lumpy(seed, 380, n_features)
    model = KernelPCA(4, bandwidth=bandwidth, method=method, tol=tol).fit(points)
    exact = brute(points, points, bandwidth)
    assert np.linalg.norm(model.eigenvalues_ - spectrum(exact)[:4]) <= model.eigenvalue_error_ + 1e-9
    if method == "sparse":
        assert np.linalg.norm(exact[exact < tol]) <= model.eigenvalue_error_ * (1 + 1e-9) + 1e-150


def test_the_boxes_give_a_much_tighter_bound_than_the_cutoff_alone(brute):
    points = np.random.default_rng(0).random((1500, 2))
    exact = brute(points, points, 0.02)
    bound = KernelPCA(bandwidth=0.02, method="sparse", tol=1e-3).fit(points).eigenvalue_error_
    assert bound < 10 * np.linalg.norm(exact[exact < 1e-3])
    assert bound < 0.3 * 1e-3 * np.sqrt(np.count_nonzero(exact < 1e-3))


def test_the_knn_kernel(cloud, spectrum):
    links = kneighbors_graph(cloud, 9, include_self=True).toarray()
    expected = spectrum((links + links.T) / 2)
    model = KernelPCA(3, kernel="knn", n_neighbors=8).fit(cloud)
    np.testing.assert_allclose(model.eigenvalues_, expected[:3])
    assert model.negative_eigenvalue_ == pytest.approx(expected[-1], rel=0.01)
    assert np.array_equal(model.transform(cloud), model.embedding_)
    assert np.corrcoef(model.transform(cloud + 1e-6)[:, 0], model.embedding_[:, 0])[0, 1] > 0.9


def test_an_indefinite_kernel_is_named(cloud, brute, spectrum):
    expected = spectrum(brute(cloud, cloud, 2.0, "epanechnikov"))
    with pytest.warns(KernelWarning, match="indefinite"):
        model = KernelPCA(40, kernel="epanechnikov", bandwidth=2.0).fit(cloud)
    np.testing.assert_allclose(model.eigenvalues_, expected[:40])
    assert model.negative_eigenvalue_ == pytest.approx(expected[-1], rel=0.01)


@pytest.mark.parametrize("n_points", [50, 400])
def test_components_past_the_rank_are_zero_and_named(cloud, same_axes, n_points):
    points = cloud[:n_points]
    with pytest.warns(KernelWarning, match="Only 3 of the 6"):
        model = KernelPCA(6, kernel="polynomial", degree=1, bandwidth=1.0).fit(points)
    same_axes(model.transform(points)[:, :3], decomposition.PCA().fit_transform(points), 1e-9)
    assert not model.transform(points + 1)[:, 3:].any()


def test_both_of_two_equal_eigenvalues_are_found():
    angles = np.arange(600) * 2 * np.pi / 600
    model = KernelPCA(4).fit(np.c_[np.cos(angles), np.sin(angles)])
    np.testing.assert_allclose(model.eigenvalues_[::2], model.eigenvalues_[1::2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "kernel must be one of"),
        ({"bandwidth": "wide"}, "bandwidth must be"),
        ({"n_components": 0}, "n_components must be"),
        ({"tol": 0}, "tol must be"),
        ({"kernel": "knn", "method": "dense"}, "always sparse"),
        ({"kernel": "polynomial", "method": "sparse"}, "cannot be truncated"),
        ({"kernel": "polynomial", "bandwidth": 1e-60}, "overflows"),
    ],
)
def test_bad_options_are_named(cloud, options, message):
    with pytest.raises(ValueError, match=message):
        KernelPCA(**options).fit(cloud)


def test_matrix_free_products_by_series_agree_with_dense(cloud, monkeypatch):
    monkeypatch.setattr(matrices, "beats_tree", lambda *_: True)
    dense, series = (KernelPCA(3, method=method).fit(cloud[:, :2]) for method in ("dense", "matrix-free"))
    assert np.linalg.norm(series.eigenvalues_ - dense.eigenvalues_) <= series.eigenvalue_error_
    np.testing.assert_allclose(series.transform(cloud[:, 1:]), dense.transform(cloud[:, 1:]), atol=1e-6)
