import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from sdpca import DiffusionMap, KernelPCA, ReducedSetDiffusionMap, ReducedSetGPR, ReducedSetKPCA
from sdpca.kernels import KernelWarning, NystromKPCA, reduce_set
from sdpca.kernels.reduction import centers, shadow

SELECTIONS = ["shadow", "kmeans", "herding", "paring"]
quick = settings(max_examples=40, deadline=None, derandomize=True)
seeds = st.integers(0, 10_000)


@quick
@given(seed=seeds, n_features=st.integers(1, 8), ell=st.floats(0.3, 50), offset=st.sampled_from([0, 1e6]))
def test_shadows_equal_the_plain_loop(lumpy, seed, n_features, ell, offset):
    points = lumpy(seed, 700, n_features) + offset
    labels, chosen = np.full(700, -1), []
    for row in range(700):
        if labels[row] < 0:
            labels[(labels < 0) & (cdist(points[[row]], points)[0] <= 1 / ell)] = len(chosen)
            chosen.append(row)
    reduced = reduce_set(points, 1.0, ell=ell)
    assert np.array_equal(reduced.centers, points[chosen])
    assert np.array_equal(reduced.labels, labels)
    assert np.array_equal(reduced.weights, np.bincount(labels))


@quick
@given(
    seed=seeds,
    n_features=st.integers(1, 5),
    selection=st.sampled_from(SELECTIONS),
    bandwidth=st.floats(0.1, 3),
    ell=st.floats(0.5, 20),
)
@pytest.mark.filterwarnings("ignore:Only")
def test_every_bound_holds(brute, lumpy, spectrum, seed, n_features, selection, bandwidth, ell):
    points, options = lumpy(seed, 120, n_features), {"selection": selection, "ell": ell}
    reduced = reduce_set(points, bandwidth, **options)
    both, signs = np.r_[points, reduced.centers], np.r_[np.ones(120), -reduced.weights] / 120
    kernel = brute(both, both, bandwidth)
    assert signs @ kernel @ signs <= reduced.mmd_bound**2 + 1e-14
    assert signs @ kernel**2 @ signs <= reduced.hilbert_schmidt_bound**2 + 1e-14
    if selection == "shadow":
        assert reduced.mmd_bound <= np.sqrt(2 * (1 - np.exp(-0.5 / ell**2)))
        assert reduced.hilbert_schmidt_bound <= np.sqrt(2 * (1 - np.exp(-1 / ell**2)))
    model = ReducedSetKPCA(120, bandwidth=bandwidth, **options).fit(points)
    assert np.linalg.norm(model.eigenvalues_ - spectrum(kernel[:120, :120])) <= model.eigenvalue_error_ + 1e-9


@pytest.mark.parametrize("selection", SELECTIONS)
def test_the_size_follows_n_centers_or_ell(cloud, selection):
    for n_centers in (1, 2, 50, 399):
        reduced = reduce_set(cloud, selection=selection, n_centers=n_centers)
        assert 0.9 * n_centers <= len(reduced.centers) <= n_centers
        assert reduced.weights.sum() == 400
    assert len(reduce_set(cloud, selection=selection, ell=3).centers) == len(reduce_set(cloud, ell=3).centers)


@pytest.mark.parametrize("n_centers", [1, 7, 60, 250])
@pytest.mark.parametrize("shape", ["grid", "simplex", "copies", "outlier"])
def test_shadows_have_exactly_the_size_asked_for_and_leave_no_hole(cloud, shape, n_centers):
    points = {
        "grid": np.mgrid[:30.0, :30.0].reshape(2, -1).T,
        "simplex": np.eye(300),
        "copies": np.r_[np.zeros((3000, 3)), cloud],
        "outlier": np.r_[cloud, [[1e30, 0, 0]]],
    }[shape]
    reduced = reduce_set(points, n_centers=n_centers)
    assert len(np.unique(reduced.centers, axis=0)) == n_centers
    # Taking the farthest point each time comes within a factor of 2 of the best cover.
    gaps = cdist(points[:1], points)[0]
    for _ in range(n_centers - 1):
        gaps = np.minimum(gaps, cdist(points[[gaps.argmax()]], points)[0])
    assert np.linalg.norm(points - reduced.centers[reduced.labels], axis=1).max() <= 2.5 * gaps.max()


@pytest.mark.parametrize(("n_features", "most_passes"), [(3, 2), (30, 1)])
def test_a_sample_finds_the_radius(monkeypatch, n_features, most_passes):
    passes, cast = [], shadow.cast_shadows
    monkeypatch.setattr(shadow, "cast_shadows", lambda *options: passes.append(1) or cast(*options))
    reduce_set(np.random.default_rng(0).normal(size=(4000, n_features)), n_centers=600)
    assert len(passes) <= most_passes


def test_herding_matches_the_kernel_mean_better_than_chance(brute, cloud):
    def mismatch(selection):
        chosen = reduce_set(cloud, 1.0, selection=selection, n_centers=40).centers
        return brute(chosen, chosen, 1.0).mean() - 2 * brute(chosen, cloud, 1.0).mean()

    whole = brute(cloud, cloud, 1.0).mean()
    assert mismatch("herding") + whole < (mismatch("paring") + whole) / 4


def test_ell_alone_never_keeps_too_many_centres(cloud, monkeypatch):
    monkeypatch.setattr(centers, "MAX_DENSE", 100)
    with pytest.warns(KernelWarning, match="limited to that many"):
        assert 90 <= len(reduce_set(cloud, ell=np.inf).centers) <= 100
    with pytest.raises(ValueError, match="not both"):
        reduce_set(cloud, ell=3, n_centers=5)


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize(
    ("reduced", "full", "bandwidth"),
    [
        (ReducedSetKPCA, KernelPCA, "median"),
        (ReducedSetDiffusionMap, DiffusionMap, 1.0),
        (ReducedSetDiffusionMap, DiffusionMap, "adaptive"),
    ],
)
def test_a_reduced_model_is_the_full_one_of_the_moved_points(cloud, selection, reduced, full, bandwidth):
    queries = cloud[:50] + 0.1
    whole = reduced(3, bandwidth=bandwidth, selection=selection, n_centers=400).fit(cloud)
    np.testing.assert_allclose(
        whole.transform(queries), full(3, bandwidth=bandwidth).fit(cloud).transform(queries)
    )

    model = reduced(3, bandwidth=bandwidth, selection=selection, n_centers=60).fit(cloud)
    moved = np.repeat(model.centers_, model.weights_.astype(int), axis=0)
    expected = full(3, bandwidth=model.bandwidth_ if bandwidth == "median" else bandwidth).fit(moved)
    np.testing.assert_allclose(model.eigenvalues_, expected.eigenvalues_)
    np.testing.assert_allclose(model.transform(queries), expected.transform(queries), atol=1e-9)


@pytest.mark.parametrize("n_centers", [40, 400])
@pytest.mark.parametrize("normalize_y", [False, True])
@pytest.mark.parametrize("n_targets", [1, 2])
def test_the_process_equals_scikit_learns_on_the_moved_points(cloud, n_centers, normalize_y, n_targets):
    y = np.squeeze(3 + np.sin(cloud[:, :n_targets]))
    model = ReducedSetGPR(bandwidth=1.2, noise=0.05, normalize_y=normalize_y, n_centers=n_centers).fit(
        cloud, y
    )
    reduced = reduce_set(cloud, 1.2, n_centers=n_centers)
    peer = GaussianProcessRegressor(RBF(1.2), alpha=0.05, optimizer=None, normalize_y=normalize_y)
    peer.fit(cloud if n_centers == 400 else reduced.centers[reduced.labels], y)
    np.testing.assert_allclose(model.predict(cloud + 0.2, True), peer.predict(cloud + 0.2, True), atol=1e-9)


def test_the_noise_is_scikit_learns_likeliest(cloud):
    y = np.sin(cloud[:, 0]) + 0.2 * np.random.default_rng(1).normal(size=400)
    reduced = reduce_set(cloud, 2.0, ell=6)
    peer = GaussianProcessRegressor(RBF(2.0, "fixed") + WhiteKernel(), normalize_y=True)
    expected = peer.fit(reduced.centers[reduced.labels], y).kernel_.k2.noise_level
    assert ReducedSetGPR(bandwidth=2.0, ell=6).fit(cloud, y).noise_ == pytest.approx(expected, rel=0.07)


def test_constant_targets_and_a_singular_matrix(cloud):
    np.testing.assert_allclose(ReducedSetGPR().fit(cloud, np.full(400, 0.1)).predict(cloud + 1), 0.1)
    with pytest.raises(ValueError, match="or 'likelihood'"):
        ReducedSetGPR(noise="auto").fit(cloud, cloud[:, 0])
    with pytest.raises(ValueError, match="Raise noise"):
        ReducedSetGPR(bandwidth=1e3, noise=0, n_centers=400).fit(cloud, cloud[:, 0])


def test_a_failed_refit_keeps_the_earlier_process(cloud):
    model = ReducedSetGPR(n_centers=30).fit(cloud, cloud[:, 0])
    expected = model.predict(cloud)
    with pytest.raises(ValueError, match="Raise noise"):
        model.set_params(bandwidth=1e3, noise=0, n_centers=400).fit(cloud, cloud[:, 1])
    np.testing.assert_array_equal(model.predict(cloud), expected)


@pytest.mark.parametrize("estimator", [ReducedSetKPCA, ReducedSetDiffusionMap, ReducedSetGPR])
def test_only_the_centres_are_kept(estimator):
    points = np.random.default_rng(0).random((20_000, 3))
    assert len(pickle.dumps(estimator(n_centers=30).fit(points, points[:, 0]))) < 15_000


@pytest.mark.parametrize("weighting", ["uniform", "density"])
def test_nystrom_approaches_kernel_pca(cloud, same_axes, weighting):
    points = np.r_[cloud, cloud[:20]]
    expected = KernelPCA().fit_transform(points)
    same_axes(NystromKPCA(weighting=weighting, n_landmarks=420).fit_transform(points), expected, 1e-9)
    same_axes(NystromKPCA(weighting=weighting, n_centers=150).fit_transform(points), expected, 0.15)
