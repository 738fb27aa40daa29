"""Sparse rows against their dense copy, and the newer metrics against SciPy and scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from sdpca import nearest_neighbors, neighbor_graph, radius_neighbors
from sdpca.neighbors import sparse_scanning
from sdpca.neighbors.index import NeighborIndex

METRICS = [
    *({"metric": name} for name in ("euclidean", "cosine", "manhattan", "chebyshev", "hamming", "tanimoto")),
    {"metric": "minkowski", "metric_params": {"p": 3}},
]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(sparse_scanning, "_LEAST_BLOCK", 16)
    monkeypatch.setattr(sparse_scanning, "_SHORTLISTS_AT_ONCE", 50)


def counts(seed, n_rows=200, n_columns=150):
    """With full and rare columns, ties and copies. No row is empty."""
    rng = np.random.default_rng(seed)
    X = rng.poisson(2 / np.arange(1, n_columns + 1), (n_rows, n_columns)).astype(float)
    X[np.arange(n_rows), rng.integers(n_columns, size=n_rows)] += 1
    X[-20:] = X[rng.integers(3, size=20)]
    return X


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(np.concatenate(ours), np.concatenate(theirs))


@pytest.mark.parametrize("options", METRICS, ids=lambda options: options["metric"])
def test_sparse_rows_give_the_dense_answer_bit_for_bit(options):
    X, queries, groups = counts(0), counts(1, 70), np.arange(200) % 7
    S = sparse.csr_array(X)
    expected = nearest_neighbors(X, 8, **options)
    for more in {"n_jobs": 1}, {"n_jobs": 2}, {"algorithm": "naive"}:
        assert_same(nearest_neighbors(S, 8, **options, **more), expected)
    assert_same(
        nearest_neighbors(S, 3, groups=groups, **options), nearest_neighbors(X, 3, groups=groups, **options)
    )
    radius = np.median(expected[0][:, -1])
    assert_same(radius_neighbors(S, radius, **options), radius_neighbors(X, radius, **options))
    expected = nearest_neighbors(X, 5, queries=queries, **options)
    for points, asked in (S, queries), (S, sparse.coo_matrix(queries)), (X, sparse.csc_array(queries)):
        assert_same(nearest_neighbors(points, 5, queries=asked, **options), expected)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.sampled_from(METRICS),
    st.sampled_from([1e-200, 1e-30, 1, 1e60]),
    st.sampled_from(["plain", "offset", "close", "outlier", "far queries", "wide range"]),
)
def test_cancellation_and_scale_change_nothing(seed, options, scale, kind):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(90, 40)) * (rng.random((90, 40)) < rng.uniform(0.02, 0.4))
    X[np.arange(90), rng.integers(40, size=90)] = 1
    if kind == "offset":
        X[:, 3] += 1e9
    elif kind == "close":
        X = X[rng.integers(2, size=90)] * (1 + 1e-9 * rng.normal(size=X.shape))
    elif kind == "outlier":
        X[0] *= 1e40
    elif kind == "far queries":
        X[-10:] *= 10.0 ** rng.integers(-40, 40, (10, 1))
    elif kind == "wide range":
        X *= 10.0 ** rng.integers(-30, 30, X.shape)
    X = (np.abs(X) if options["metric"] == "tanimoto" else X) * scale
    for queries in None, X[70:]:
        found = nearest_neighbors(sparse.csr_array(X[:80]), 4, queries=queries, **options)
        assert_same(found, nearest_neighbors(X[:80], 4, queries=queries, **options))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["correlation", "hamming"])
@pytest.mark.parametrize("kind", ["counts", "sets", "offset"])
def test_distances_are_scipys(form, metric, kind):
    X = {"counts": counts(2), "sets": counts(2) > 0, "offset": counts(2) + 1e4}[kind]
    every = cdist(X.astype(float), X.astype(float), metric)
    np.fill_diagonal(every, np.inf)
    distances, indices = nearest_neighbors(form(X), 6, metric=metric)
    np.testing.assert_allclose(distances, np.sort(every)[:, :6], atol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(every, indices, 1), atol=1e-12)
    if metric == "hamming":
        np.testing.assert_array_equal(indices, np.argsort(every, kind="stable")[:, :6])
    radius = np.median(distances[:, -1]) + 1e-9
    assert list(map(len, radius_neighbors(form(X), radius, metric=metric)[1])) == list(
        (every <= radius).sum(1)
    )
    graph = neighbor_graph(form(X), 30, metric=metric)
    reported = graph.lengths**2 / 2 if metric == "correlation" else graph.lengths
    np.testing.assert_allclose(reported, every[tuple(graph.edges.T)], atol=1e-12)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_every_format_and_type(form, dtype):
    X = counts(3, 40, 30).astype(dtype)
    X[5] = X[9] = 0
    assert_same(nearest_neighbors(sparse.csr_matrix(X).asformat(form), 4), nearest_neighbors(X, 4))


def test_repeats_and_stored_zeros_are_tidied_in_a_copy():
    S = sparse.csr_array(([2.0, 1, 1, 0, 1, 3, 5], [2, 0, 2, 1, 0, 2, 1], [0, 4, 6, 7]), shape=(3, 3))
    graph = neighbor_graph(S, 1)
    assert graph.edges.tolist() == [[0, 1], [0, 2]]
    assert graph.lengths.tolist() == [0, np.sqrt(35)]
    assert S.indices.tolist() == [2, 0, 2, 1, 0, 2, 1]


def test_a_million_columns_and_a_pickled_index():
    X = counts(4, 60, 50)
    wide = sparse.csr_array(X)
    wide = sparse.csr_array((wide.data, wide.indices * 20_000, wide.indptr), shape=(60, 10**6))
    index = pickle.loads(pickle.dumps(NeighborIndex(wide, "cosine")))
    np.testing.assert_allclose(index.nearest(3)[0], NeighborIndex(X, "cosine").nearest(3)[0], atol=1e-14)
    assert nearest_neighbors(sparse.csr_array((4, 3)), 3)[0].tolist() == [[0] * 3] * 4
    assert nearest_neighbors(wide, 3, queries=wide[:0], metric="cosine")[0].shape == (0, 3)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[1, 0], [0, np.nan]], {}, "NaN in row 1, column 1"),
        ([[1, 0], [0, 1j]], {}, "real numbers"),
        ([[1, 0], [0, 0]], {"metric": "cosine"}, "Row 1 of X is all zeros"),
        ([[1, 0], [3, 3]], {"metric": "correlation"}, "Row 1 of X is constant"),
        ([[0, 0], [1, 3]], {"metric": "correlation"}, "Row 0 of X is constant"),
        ([[0, 0], [0, -2]], {"metric": "tanimoto"}, "-2 in row 1, column 1"),
    ],
)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_bad_rows_are_named(rows, options, message, form):
    with pytest.raises(ValueError, match=message):
        nearest_neighbors(form(np.array(rows)), 1, **options)


def test_what_needs_dense_points_says_so():
    for metric in "mahalanobis", "tangent", "haversine":
        with pytest.raises(TypeError, match=f"{metric} metric needs dense"):
            nearest_neighbors(sparse.eye_array(4), 1, metric=metric)
    with pytest.raises(ValueError, match="needs dense"):
        nearest_neighbors(sparse.eye_array(4), 1, algorithm="dual_tree")


def test_haversine_is_scikit_learns():
    degrees = np.random.default_rng(0).uniform([-90, -180], [90, 180], (150, 2))
    degrees[:4] = [[10, 179.9], [10, -179.9], [90, 0], [-90, 0]]
    X = np.radians(degrees)
    every = haversine_distances(X)
    np.fill_diagonal(every, np.inf)
    found = nearest_neighbors(X, 149, metric="haversine")
    np.testing.assert_allclose(found[0], np.sort(every)[:, :-1], rtol=1e-7)
    assert found[1][0, 0] == 1
    assert_same(nearest_neighbors(degrees, 149, metric="haversine", metric_params={"degrees": True}), found)
    for radius in found[0][7, 3], np.nextafter(found[0][7, 3], 0), 4:
        within = radius_neighbors(X, radius, metric="haversine")[1]
        assert list(map(len, within)) == list((found[0] <= radius).sum(axis=1))
    with pytest.warns(UserWarning, match="components"):
        graph = neighbor_graph(X, 1, metric="haversine")
    np.testing.assert_allclose(graph.lengths, every[tuple(graph.edges.T)], rtol=1e-10)


@pytest.mark.parametrize(
    ("rows", "parameters", "message"),
    [
        ([[0, 0], [48.9, 2.4]], None, "latitude 48.9.*'degrees': True"),
        ([[0, 0], [1.3, 103.8]], None, "longitude 103.8.*'degrees': True"),
        ([[0, 0], [103.8, 1.3]], {"degrees": True}, "latitude first"),
        ([[0, 0, 0], [1, 1, 1]], None, "two columns"),
        ([[0, 0], [1, 1]], {"degrees": "yes"}, "True or False"),
    ],
)
def test_places_that_are_none(rows, parameters, message):
    with pytest.raises(ValueError, match=message):
        nearest_neighbors(rows, 1, metric="haversine", metric_params=parameters)


def test_boolean_columns_count_as_0_and_1():
    X = counts(5, 40, 4)
    X[:, :2] = X[:, :2] > 1
    frame = pd.DataFrame(X).astype({0: bool, 1: "boolean"})
    assert_same(nearest_neighbors(frame, 3), nearest_neighbors(X, 3))
