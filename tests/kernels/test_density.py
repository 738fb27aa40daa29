import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.special import logsumexp
from sklearn.neighbors import KernelDensity

from sdpca.kernels import (
    adaptive_bandwidths,
    knn_log_density,
    likelihood_bandwidth,
    median_bandwidth,
    parzen_log_density,
)

KERNELS = ["gaussian", "epanechnikov"]


def left_out_logs(points, bandwidth):
    """Gaussian estimates at the points, by brute force."""
    n_points, dimension = points.shape
    terms = -cdist(points, points, "sqeuclidean") / (2 * bandwidth**2)
    terms -= dimension * np.log(np.sqrt(2 * np.pi) * bandwidth)
    np.fill_diagonal(terms, -np.inf)
    return logsumexp(terms, axis=1) - np.log(n_points - 1)


@pytest.mark.parametrize("kernel", KERNELS)
def test_parzen_equals_scikit_learn(cloud, kernel):
    expected = KernelDensity(kernel=kernel, bandwidth=0.9).fit(cloud).score_samples(cloud + 0.1)
    actual = parzen_log_density(cloud, 0.9, queries=cloud + 0.1, kernel=kernel)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1.1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_adaptive_estimate_integrates_to_one(kernel):
    points, grid = np.random.default_rng(0).normal(size=(300, 1)), np.linspace(-40, 40, 20_001)
    bandwidths = adaptive_bandwidths(points, kernel=kernel)
    logs = parzen_log_density(points, bandwidths, queries=grid[:, None], kernel=kernel)
    assert np.trapezoid(np.exp(logs), grid) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("n_features", [2, 300])
def test_leaving_out_is_accurate_for_outliers_copies_and_many_dimensions(lumpy, n_features):
    points = lumpy(0, 700, n_features)
    points[5] += 1000
    bandwidths = np.geomspace(0.01, 1, 700)
    actual = parzen_log_density(points, bandwidths)
    np.testing.assert_allclose(actual, left_out_logs(points, bandwidths), rtol=1e-11, atol=1.1e-6)


def test_outside_its_support_the_epanechnikov_estimate_is_zero(cloud):
    assert parzen_log_density(cloud, 1.0, queries=[[99, 0, 0]], kernel="epanechnikov")[0] == -np.inf


def test_nearest_neighbour_estimates_have_their_closed_form():
    line = np.arange(11.0)[:, None]
    assert np.exp(knn_log_density(line, 2)[5]) == pytest.approx(2 / (10 * 2))
    assert np.exp(knn_log_density([[3, 4], [9, 9]], 1, queries=[[0, 0]])[0]) == pytest.approx(
        1 / (50 * np.pi)
    )
    assert knn_log_density(line, 1, queries=line[:1])[0] == np.inf


def test_the_likelihood_bandwidth_is_the_best_on_a_fine_grid(cloud):
    grid = np.geomspace(0.1, 2, 100)
    best = grid[np.argmax([left_out_logs(cloud, bandwidth).mean() for bandwidth in grid])]
    assert likelihood_bandwidth(cloud) == pytest.approx(best, rel=0.03)
    assert likelihood_bandwidth([[0], [3]]) == pytest.approx(3, rel=0.01)
    # (1 − 1/h²)/h peaks at √3.
    assert likelihood_bandwidth([[0], [1]], kernel="epanechnikov") == pytest.approx(3**0.5, rel=0.01)


@pytest.mark.parametrize("rule", [likelihood_bandwidth, median_bandwidth])
def test_copies_constant_columns_and_scale_do_not_mislead(cloud, rule):
    some = cloud[:200]
    assert rule(1e-9 * np.c_[np.r_[some, some], np.ones(400)]) == pytest.approx(1e-9 * rule(some), rel=1e-6)
    assert rule(np.ones((5, 2))) == 1
    with pytest.raises(ValueError, match="Rescale"):
        rule(some * 1e-200)


def test_the_median_bandwidth(cloud):
    assert median_bandwidth(cloud) == pytest.approx(np.median(pdist(cloud)))
    assert median_bandwidth(np.r_[np.zeros((100_000, 1)), [[2]]]) == 2


def test_local_bandwidths_follow_the_pilot_estimate_and_raise_the_likelihood():
    points = np.random.default_rng(0).standard_t(2, size=(500, 2))
    bandwidths = adaptive_bandwidths(points)
    assert np.ptp(np.log(bandwidths) + knn_log_density(points, 15) / 2) < 1e-12
    adaptive = left_out_logs(points, bandwidths).mean()
    assert adaptive > left_out_logs(points, likelihood_bandwidth(points)).mean() + 0.1
    assert adaptive > max(left_out_logs(points, factor * bandwidths).mean() for factor in (0.9, 1.1))


@pytest.mark.parametrize("seed", range(12))
def test_left_out_estimates_are_within_rtol(lumpy, seed):
    rng = np.random.default_rng(seed)
    points, rtol = lumpy(seed, 600, 1 + seed % 4), 10 ** rng.uniform(-4, -0.3)
    bandwidths = 10 ** rng.uniform(-2, 0.5) * rng.uniform(0.5, 2, 600)
    errors = parzen_log_density(points, bandwidths, rtol=rtol) - left_out_logs(points, bandwidths)
    assert np.abs(np.expm1(errors)).max() <= rtol
