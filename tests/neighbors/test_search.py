"""The public searches against all-pairs distances from SciPy."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from sdpca import nearest_neighbors, radius_neighbors

METHODS = [{"algorithm": "auto"}, {"algorithm": "naive"}, {"algorithm": "blocked"}] + [
    {"algorithm": algorithm, "tree": tree, "split": split}
    for algorithm in ("single_tree", "dual_tree")
    for tree in ("kd", "ball")
    for split in ("midpoint", "median")
]
every_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(method.values()))


def gaussian(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def lattice(n, d, seed=0, levels=5):
    """Small integers: their distances are computed exactly, and many tie."""
    return np.random.default_rng(seed).integers(levels, size=(n, d)).astype(float)


def all_distances(X, queries=None, groups=None, query_groups=None, **metric):
    distances = cdist(X if queries is None else queries, X, **metric)
    if queries is None:
        groups = query_groups = np.arange(len(X)) if groups is None else groups
    if groups is not None:
        distances[np.asarray(query_groups)[:, None] == np.asarray(groups)] = np.inf
    return distances


def assert_nearest(found, expected, k):
    # The order of the others is not needed, and equal values sort quickly.
    is_near = expected <= np.partition(expected, k - 1, axis=1)[:, k - 1 : k]
    order = np.argsort(np.where(is_near, expected, np.inf), axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(found[1], order, strict=True)
    np.testing.assert_allclose(found[0], np.take_along_axis(expected, order, axis=1), rtol=1e-9)


def assert_within(found, expected, radius):
    order = np.argsort(np.where(expected <= radius, expected, np.inf), axis=1, kind="stable")
    ranked = np.take_along_axis(expected, order, axis=1)
    assert [len(row) for row in found[1]] == list(np.sum(ranked <= radius, axis=1))
    np.testing.assert_array_equal(np.concatenate(found[1]), order[ranked <= radius])
    np.testing.assert_allclose(np.concatenate(found[0]), ranked[ranked <= radius], rtol=1e-9)


def far_clusters():
    return gaussian(900, 12) + 1e7 * gaussian(3, 12, seed=1).repeat(300, axis=0)


def with_outlier():
    return np.r_[gaussian(900, 6), np.full((1, 6), 1e6)]


POINT_SETS = {
    "line": lambda: gaussian(900, 1),
    "3-D": lambda: gaussian(900, 3),
    "40-D": lambda: gaussian(900, 40),
    "ties": lambda: lattice(900, 4),
    "few distinct": lambda: lattice(900, 2, levels=2),
    "identical": lambda: np.ones((500, 3)),
    "sorted grid": lambda: np.indices((30, 30)).reshape(2, -1).T,
    "geometric": lambda: 1.4 ** np.arange(600.0)[:, None] * np.array([1, 0]) / 1e40,
    "tiny": lambda: gaussian(900, 20) * 1e-9,
    "huge": lambda: gaussian(900, 20) * 1e9,
    "float32 far away": lambda: (gaussian(900, 30) + 1e4).astype(np.float32),
    "far clusters": far_clusters,
    "outlier": with_outlier,
    "uint8": lambda: lattice(900, 8, levels=256).astype(np.uint8),
}


@every_method
@pytest.mark.parametrize("name", POINT_SETS)
def test_nearest_matches_brute_force(name, method):
    X = POINT_SETS[name]()
    assert_nearest(nearest_neighbors(X, 7, **method), all_distances(X), 7)


@every_method
@pytest.mark.parametrize("k", [1, 33, 128, 129, 599])
def test_any_number_of_neighbours(k, method):
    X = lattice(600, 5)
    assert_nearest(nearest_neighbors(X, k, **method), all_distances(X), k)


@every_method
@pytest.mark.parametrize("radius", [0, 2, 1e9])
def test_radius_includes_its_boundary(radius, method):
    X = lattice(500, 4)
    assert_within(radius_neighbors(X, radius, **method), all_distances(X), radius)


@every_method
def test_queries_and_groups(method):
    X, queries = gaussian(900, 3), gaussian(450, 3, seed=1) * 2
    # Slabs, so that whole nodes belong to one group. The queries also have labels of their own.
    groups, query_groups = np.floor(X[:, 0]).astype(str), np.floor(queries[:, 0]).astype(str)
    for scope in (
        {"queries": queries},
        {"queries": X},
        {"groups": groups},
        {"queries": queries, "groups": groups, "query_groups": query_groups},
    ):
        expected = all_distances(X, **scope)
        assert_nearest(nearest_neighbors(X, 5, **scope, **method), expected, 5)
        assert_within(radius_neighbors(X, 0.7, **scope, **method), expected, 0.7)


COVARIANCE = np.cov(gaussian(9, 4).T)
METRICS = [
    ("manhattan", None, {"metric": "cityblock"}),
    ("chebyshev", None, {"metric": "chebyshev"}),
    ("minkowski", None, {"metric": "euclidean"}),
    ("minkowski", {"p": 1.5}, {"metric": "minkowski", "p": 1.5}),
    ("minkowski", {"p": 7}, {"metric": "minkowski", "p": 7}),
    ("cosine", None, {"metric": "cosine"}),
    ("mahalanobis", {"VI": COVARIANCE}, {"metric": "mahalanobis", "VI": COVARIANCE}),
    ("mahalanobis", {"V": COVARIANCE}, {"metric": "mahalanobis", "VI": np.linalg.inv(COVARIANCE)}),
]


@pytest.mark.parametrize(("metric", "parameters", "in_scipy"), METRICS)
def test_metrics_match_scipy(metric, parameters, in_scipy):
    X, queries = gaussian(500, 4), gaussian(100, 4, seed=1)
    expected = all_distances(X, queries, **in_scipy)
    radius = np.quantile(expected, 0.02)
    for method in METHODS:
        if method["algorithm"] != "blocked" or metric in ("cosine", "mahalanobis"):
            options = {"queries": queries, "metric": metric, "metric_params": parameters, **method}
            assert_nearest(nearest_neighbors(X, 6, **options), expected, 6)
            assert_within(radius_neighbors(X, radius, **options), expected, radius)


def test_mahalanobis_is_estimated_from_the_points_whatever_their_units():
    X, queries = gaussian(300, 4) @ COVARIANCE, gaussian(50, 4, seed=1) * [9, 1, 1, 1]
    expected = all_distances(X, queries, metric="mahalanobis", VI=np.linalg.inv(np.cov(X.T)))
    units = np.array([1e-9, 1, 1e9, 1])
    assert_nearest(
        nearest_neighbors(X * units, 4, queries=queries * units, metric="mahalanobis"), expected, 4
    )


def test_mahalanobis_ignores_constant_and_redundant_columns():
    X = gaussian(200, 3)
    padded = np.c_[X, np.full(200, 0.1), X[:, 0] - X[:, 1]]
    expected = all_distances(X, metric="mahalanobis", VI=np.linalg.inv(np.cov(X.T)))
    assert_nearest(nearest_neighbors(padded, 4, metric="mahalanobis"), expected, 4)


def test_cosine_resolves_small_angles():
    distances, _ = nearest_neighbors([[1, 0], [1e200, 1e190]], 1, metric="cosine")
    np.testing.assert_allclose(distances, 0.5e-20)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_a_returned_distance_is_within_that_radius_and_no_smaller(metric):
    X = gaussian(60, 3)
    distances, _ = nearest_neighbors(X[1:], 59, queries=X[:1], metric=metric)
    for rank, radius in enumerate(distances[0]):
        for reach, count in ((radius, rank + 1), (np.nextafter(radius, 0), rank)):
            assert len(radius_neighbors(X[1:], reach, queries=X[:1], metric=metric)[1][0]) == count


@pytest.mark.parametrize("algorithm", ["single_tree", "blocked"])
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**-150, 2.0**300, 2.0**900])
def test_squares_neither_overflow_nor_vanish(scale, algorithm):
    X = gaussian(500, 5)
    expected = all_distances(X) * scale
    assert_nearest(nearest_neighbors(X * scale, 3, algorithm=algorithm), expected, 3)
    assert_within(radius_neighbors(X * scale, scale, algorithm=algorithm), expected, scale)


def test_a_large_exponent_does_not_overflow():
    X = gaussian(200, 3) * 1e9
    distances, _ = nearest_neighbors(X, 1, metric="minkowski", metric_params={"p": 1e4})
    np.testing.assert_allclose(distances[:, 0], all_distances(X, metric="chebyshev").min(axis=1), rtol=2e-4)


def test_blocked_search_separates_distances_that_single_precision_cannot():
    directions = gaussian(1500, 50)
    shell = (
        directions / np.linalg.norm(directions, axis=1, keepdims=True) * (1 + 1e-10 * gaussian(1500, 1, 1))
    )
    queries = np.r_[np.zeros((1, 50)), gaussian(40, 50, seed=2) + 100]
    found = nearest_neighbors(shell, 10, queries=queries, algorithm="blocked")
    assert_nearest(found, all_distances(shell, queries), 10)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "mahalanobis"])
def test_results_are_identical_across_methods_and_threads(metric):
    # Tenths are inexact, so near ties depend on the order of rounding.
    X = 0.1 + lattice(1500, 6) / 10
    expected = nearest_neighbors(X, 12, metric=metric, algorithm="naive", n_jobs=1)
    for method in METHODS:
        for n_jobs in (1, 5):
            np.testing.assert_equal(
                nearest_neighbors(X, 12, metric=metric, n_jobs=n_jobs, **method), expected
            )


def test_a_large_search_matches_ckdtree():
    X = gaussian(40_000, 3)
    distances, indices = cKDTree(X).query(X, 11)
    found = nearest_neighbors(X, 10)
    np.testing.assert_array_equal(found[1], indices[:, 1:])
    np.testing.assert_allclose(found[0], distances[:, 1:], rtol=1e-12)


def test_no_queries_give_no_rows():
    distances, indices = nearest_neighbors(gaussian(5, 2), 3, queries=np.empty((0, 2)))
    assert distances.shape == indices.shape == (0, 3)
    assert radius_neighbors(gaussian(5, 2), 1, queries=np.empty((0, 2))) == ([], [])


def test_input_may_be_read_only_and_in_any_layout():
    X = np.asfortranarray(gaussian(400, 6))[::2, ::-1]
    X.flags.writeable = False
    assert_nearest(nearest_neighbors(X, 3), all_distances(X), 3)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    n=st.integers(2, 500),
    d=st.integers(1, 9),
    levels=st.sampled_from([1, 2, 4, 1000]),
    n_groups=st.sampled_from([2, 5, 500]),
    k=st.integers(1, 40),
    method=st.sampled_from(METHODS),
    metric=st.sampled_from(["euclidean", "manhattan", "chebyshev"]),
    seed=st.integers(0, 999),
)
def test_random_searches_match_brute_force(n, d, levels, n_groups, k, method, metric, seed):
    X, groups = lattice(n, d, seed, levels), np.arange(n) % n_groups
    metric = "euclidean" if method["algorithm"] == "blocked" else metric
    expected = all_distances(X, groups=groups, metric=metric.replace("manhattan", "cityblock"))
    k = min(k, np.isfinite(expected).sum(axis=1).min())
    radius = np.sort(expected[0])[k - 1]
    assert_nearest(nearest_neighbors(X, k, groups=groups, metric=metric, **method), expected, k)
    assert_within(radius_neighbors(X, radius, groups=groups, metric=metric, **method), expected, radius)


@pytest.mark.skipif("SDPCA_DATA" not in os.environ, reason="SDPCA_DATA does not name a folder of real data")
@pytest.mark.parametrize("name", ["frey_faces", "pbmc700_pca"])
def test_real_data_matches_brute_force(name):
    X = np.load(Path(os.environ["SDPCA_DATA"]) / "points" / f"{name}.npz")["X"]
    assert_nearest(nearest_neighbors(X, 10), all_distances(X), 10)
