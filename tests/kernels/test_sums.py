import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdpca.kernels import KernelSum, fast_gauss_transform
from sdpca.kernels.sums import hermite
from sdpca.kernels.sums.functions import apply_profile

quick = settings(max_examples=60, deadline=None, derandomize=True)
seeds = st.integers(0, 10_000)


def test_the_vectorised_exponential_is_accurate_and_ends_in_zero():
    squares = np.r_[0, np.geomspace(1e-20, 1400, 5000)]
    relative = apply_profile("gaussian", squares.copy()) / np.exp(-squares / 2) - 1
    assert np.all(np.abs(relative) <= 5e-16 * (1 + squares))
    assert apply_profile("gaussian", np.array([0, 1500, 1e300, np.inf])).tolist() == [1, 0, 0, 0]


@quick
@given(
    seed=seeds,
    n_points=st.sampled_from([1, 7, 700, 2000]),
    n_features=st.sampled_from([1, 2, 3, 6]),
    kernel=st.sampled_from(["gaussian", "epanechnikov"]),
    log_bandwidth=st.floats(-2, 1.5),
    tolerances=st.sampled_from([(0, 0), (1e-6, 0), (0.3, 0), (0, 0.05), (0, 1e-7), (0.01, 1e-4)]),
    is_local=st.booleans(),
)
def test_sums_keep_their_guarantee(
    brute, lumpy, seed, n_points, n_features, kernel, log_bandwidth, tolerances, is_local
):
    rng, (rtol, atol) = np.random.default_rng(seed), tolerances
    points = lumpy(seed, n_points, n_features)
    queries = np.r_[points[:400], lumpy(seed + 1, 200, n_features)]
    bandwidth = 10**log_bandwidth * (rng.uniform(0.5, 2, n_points) if is_local else 1)
    weights = rng.normal(seed % 3, size=n_points) * 10.0 ** rng.uniform(-3, 3, n_points)
    exact = brute(queries, points, bandwidth, kernel)
    sums = KernelSum(points, bandwidth, queries=queries, kernel=kernel, rtol=rtol, atol=atol) @ weights
    allowed = (rtol + 1e-11) * exact @ np.abs(weights) + (atol + 1e-300) * np.abs(weights).sum()
    assert np.all(np.abs(sums - exact @ weights) <= allowed)


def test_a_tolerance_is_used_and_threads_change_nothing(brute):
    points, weights = np.random.default_rng(0).normal(size=(3000, 2)), np.ones(3000)
    one, two = (KernelSum(points, 0.1, rtol=0.01, n_jobs=n_jobs) @ weights for n_jobs in (1, 2))
    assert np.array_equal(one, two)
    assert 1e-6 < np.abs(one / (brute(points, points, 0.1) @ weights) - 1).max() <= 0.01


def test_without_rtol_the_operator_is_one_fixed_matrix(brute, lumpy):
    points = lumpy(0, 600, 2)
    operator = KernelSum(points, 0.3, queries=points[:90], rtol=0, atol=0.01)
    matrix, weights = operator @ np.eye(600), np.random.default_rng(0).normal(size=600)
    assert 0 < np.abs(matrix - brute(points[:90], points, 0.3)).max() <= 0.01
    np.testing.assert_allclose(operator @ weights, matrix @ weights, atol=1e-12)


def test_the_transpose_and_empty_input(brute, cloud):
    operator, weights = KernelSum(cloud, 1.0, queries=cloud[:5] + 1, rtol=0), np.arange(5.0)
    expected = weights @ brute(cloud[:5] + 1, cloud, 1.0)
    np.testing.assert_allclose(operator.T @ weights, expected)
    np.testing.assert_allclose(operator.rmatvec(weights), expected)
    assert not (operator @ np.zeros(400)).any()
    assert (KernelSum(cloud, 1.0, queries=cloud[:0]) @ np.ones(400)).shape == (0,)


@quick
@given(
    seed=seeds,
    n_features=st.integers(1, 3),
    bandwidth=st.floats(1, 5),
    atol=st.sampled_from([0.1, 1e-3, 1e-7, 1e-11]),
    n_points=st.sampled_from([1, 100]),
)
def test_the_gauss_transform_keeps_its_guarantee(brute, lumpy, seed, n_features, bandwidth, atol, n_points):
    points, weights = lumpy(seed, n_points, n_features), np.random.default_rng(seed).normal(size=n_points)
    queries = np.r_[lumpy(seed + 1, 50, n_features), np.full((1, n_features), 1e9)]
    sums = fast_gauss_transform(points, weights, bandwidth, queries=queries, atol=atol)
    assert np.abs(sums - brute(queries, points, bandwidth) @ weights).max() <= atol * np.abs(weights).sum()


def test_series_are_preferred_for_many_points_under_a_wide_kernel_in_few_dimensions():
    points = np.random.default_rng(0).random((50_000, 4))
    few, low = points[:200, :3], points[:, :3]
    assert hermite.beats_tree(low, low, 0.5, 1e-8)
    assert not hermite.beats_tree(low, low, 1e-3, 1e-8)
    assert not hermite.beats_tree(low, low, 0.5, 1e-14)
    assert not hermite.beats_tree(low, low + 1e60, 1e-60, 1e-8)
    assert not hermite.beats_tree(few, few, 0.5, 1e-8)
    assert not hermite.beats_tree(points, points, 0.5, 1e-8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: KernelSum(X, 0), "bandwidth must be"),
        (lambda X: KernelSum(X, [1, 2]), "one value for each of 400"),
        (lambda X: KernelSum(X, 1, kernel="box"), "kernel must be one of"),
        (lambda X: KernelSum(X, 1, rtol=-1), "rtol must be"),
        (lambda X: KernelSum(X, 1, queries=X[:, :2]), "2 columns"),
        (lambda X: KernelSum(X * 1e100, 1), "Rescale"),
        (lambda X: KernelSum(X, 1) @ np.full(400, np.nan), "weights contains NaN"),
        (lambda X: KernelSum(X, np.arange(1, 401)).T, "same bandwidth"),
        (lambda X: fast_gauss_transform(np.c_[X, X], X[:, 0], 1), "up to 3 columns"),
        (lambda X: fast_gauss_transform(X, X[:, 0], 1e-3), "use KernelSum"),
    ],
)
def test_bad_input_is_named(cloud, call, message):
    with pytest.raises(ValueError, match=message):
        call(cloud)


def test_a_pickled_sum_names_the_module_that_earlier_pickles_do():
    stored = pickle.dumps(KernelSum([[0.0], [1.0]], 1.0))

    assert set(re.findall(rb"sdpca[a-z_.]+", stored)) == {
        b"sdpca.kernels.summation",
        b"sdpca.neighbors.trees",
    }
    np.testing.assert_allclose(pickle.loads(stored) @ [1, 0], [1, np.exp(-0.5)], rtol=1e-6)
