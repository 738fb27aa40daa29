import re

import numpy as np
import pytest
import scipy.linalg
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr, truncnorm

from sdpca import DiffusionMap, ReducedSetDiffusionMap
from sdpca.datasets import swiss_roll
from sdpca.kernels import KernelWarning
from sdpca.kernels.spectral import markov
from sdpca.kernels.spectral.markov import FIRM_LINK, adaptive_affinity

KERNELS = ["gaussian", "epanechnikov"]


def two_squares(rng, gap=0.2):
    return np.r_[rng.random((300, 2)), rng.random((300, 2)) + np.array([1 + gap, 0])]


def two_half_circles(rng):
    """The left and right halves, slightly apart, and crowded near the top."""
    angles = 1.2 * truncnorm.rvs(0, np.pi / 1.2, size=600, random_state=rng)
    return np.c_[np.repeat([-1, 1], 300) * (np.sin(angles) + 0.05), np.cos(angles)]


def two_arches(rng):
    """The upper and lower halves, each crowded in its middle."""
    angles = rng.beta(2, 2, size=600) * np.pi
    return np.c_[np.cos(angles), np.repeat([-1, 1], 300) * (np.sin(angles) + 0.1)]


def normalised(kernel, alpha):
    density = kernel.sum(axis=1) ** alpha
    return kernel / np.outer(density, density)


@pytest.mark.parametrize(("alpha", "time"), [(0, 1), (0.5, 2), (1, 3)])
def test_distances_are_diffusion_distances(brute, cloud, alpha, time):
    points = np.r_[cloud[:30], cloud[:4]]
    links = normalised(brute(points, points, 0.7), alpha)
    steps = np.linalg.matrix_power(links / links.sum(axis=1, keepdims=True), time)
    embedding = DiffusionMap(29, bandwidth=0.7, alpha=alpha, diffusion_time=time).fit_transform(points)
    np.testing.assert_allclose(
        pdist(embedding), pdist(steps / np.sqrt(links.sum(axis=0) / links.sum())), atol=1e-9
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", ["dense", "sparse", "matrix-free"])
def test_laplacian_eigenmaps_are_a_special_case(brute, same_axes, kernel, method):
    points = np.random.default_rng(0).random((400, 2)) * [1.7, 1]
    links = brute(points, points, 0.25, kernel)
    degrees = np.diag(links.sum(axis=1))
    values, vectors = scipy.linalg.eigh(degrees - links, degrees / links.sum(), subset_by_index=[1, 3])
    options = {"kernel": kernel, "bandwidth": 0.25, "method": method, "tol": 1e-12}
    model = DiffusionMap(3, alpha=0, diffusion_time=0, **options).fit(points)
    np.testing.assert_allclose(model.eigenvalues_, 1 - values / links.sum())
    same_axes(model.embedding_, vectors, 1e-7)
    np.testing.assert_allclose(model.transform(points + 1e-10), model.embedding_, atol=1e-7)


def test_alpha_of_one_removes_the_sampling_density():
    even = np.arange(500) * 2 * np.pi / 500
    angles = even + 0.6 * np.sin(even)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    radii = [np.hypot(*DiffusionMap(bandwidth=0.1, alpha=a).fit_transform(circle).T) for a in (1, 0)]
    assert np.ptp(radii[0]) < 0.02 < 0.3 < np.ptp(radii[1])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("example", [two_squares, two_half_circles, two_arches])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("error")
def test_automatic_bandwidths_separate_two_classes(example, kernel, seed):
    first = DiffusionMap(1, kernel=kernel).fit_transform(example(np.random.default_rng(seed)))[:, 0]
    assert first[:300].max() < first[300:].min() or first[300:].max() < first[:300].min()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("strays", [[[10, 0]], [[0.3, 1e9]], [[1e3, 0], [1e3, 1], [-1e60, 0]]])
def test_outliers_leave_the_other_bandwidths_and_the_classes_alone(kernel, strays):
    points = two_half_circles(np.random.default_rng(0))
    clean, model = (DiffusionMap(1, kernel=kernel).fit(rows) for rows in (points, np.r_[points, strays]))
    np.testing.assert_allclose(model.bandwidths_[:600], clean.bandwidths_)
    first = model.embedding_[:600, 0]
    assert first[:300].max() < first[300:].min() or first[300:].max() < first[:300].min()


@pytest.mark.parametrize("kernel", KERNELS)
def test_bandwidths_are_widened_just_until_the_graph_is_connected(kernel):
    points = two_squares(np.random.default_rng(0), gap=50)
    matrix = adaptive_affinity(points, kernel, 15, None).matrix
    assert connected_components(matrix >= 0.999 * FIRM_LINK)[0] == 1
    assert connected_components(matrix >= 1.001 * FIRM_LINK)[0] == 2
    assert 0.999 < DiffusionMap(kernel=kernel).fit(points).eigenvalues_[0] < 1 - 1e-8


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", ["dense", "sparse"])
def test_a_bandwidth_that_disconnects_is_named_with_one_that_does_not(kernel, method):
    square = np.random.default_rng(0).random((150, 2))
    points = np.concatenate([square + 5 * step for step in range(4)])
    with pytest.warns(KernelWarning, match="disconnected, in 4 components") as caught:
        model = DiffusionMap(4, kernel=kernel, bandwidth=0.3, method=method).fit(points)
    assert model.n_connected_components_ == 4
    np.testing.assert_allclose(model.eigenvalues_[:3], 1)
    assert model.eigenvalues_[3] < 0.999
    advice = float(re.search(r"Use a bandwidth of (\S+)", str(caught[0].message))[1])
    assert DiffusionMap(kernel=kernel, bandwidth=advice).fit(points).n_connected_components_ == 1


def test_factorising_or_not_gives_the_same_map(cloud, monkeypatch):
    factorised = DiffusionMap(3).fit_transform(cloud)
    monkeypatch.setattr(markov, "_MAX_FLOPS_PER_LINK", 0)
    np.testing.assert_allclose(DiffusionMap(3).fit_transform(cloud), factorised, atol=1e-7)


@pytest.mark.parametrize("model", [DiffusionMap(), ReducedSetDiffusionMap(n_centers=600)], ids=repr)
def test_the_roll_is_unrolled_and_new_points_follow(model):
    points, position = swiss_roll(3000)
    embedding = model.fit_transform(points[:2500])
    placed = np.r_[embedding, model.transform(points[2500:])]
    assert abs(spearmanr(placed[:, 0], position[:, 0])[0]) > 0.995
    assert abs(spearmanr(placed[2500:, 0], position[2500:, 0])[0]) > 0.995


@pytest.mark.parametrize("bandwidth", ["adaptive", 1.0])
def test_a_point_out_of_reach_lands_on_the_nearest(cloud, bandwidth):
    model = DiffusionMap(bandwidth=bandwidth).fit(cloud)
    assert np.array_equal(model.transform([[1e9, 0, 0]])[0], model.embedding_[cloud[:, 0].argmax()])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DiffusionMap(alpha=2), "alpha must be"),
        (DiffusionMap(diffusion_time=-1), "diffusion_time must be"),
        (DiffusionMap(method="dense"), "always sparse"),
        (ReducedSetDiffusionMap(ell=3), "Give a bandwidth"),
    ],
)
def test_bad_options_are_named(cloud, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(cloud)


@pytest.mark.filterwarnings("ignore:Only")
def test_the_mean_distance_to_the_nearest_neighbour_disconnects_the_squares(brute):
    points = two_squares(np.random.default_rng(0))
    bandwidth = np.sort(cdist(points, points))[:, 1].mean()
    n_pieces = connected_components(brute(points, points, bandwidth, "epanechnikov") > 0)[0]
    with pytest.warns(KernelWarning, match=f"disconnected, in {n_pieces} components"):
        DiffusionMap(kernel="epanechnikov", bandwidth=bandwidth).fit(points)
