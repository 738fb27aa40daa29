"""A sparse matrix must give the model of its dense copy."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import haversine_distances

import sdpca
from sdpca import MVU, SDPCA, embedding_quality, neighbor_graph
from sdpca.quality import MEASURES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def bumps(n_rows, seed=0, n_columns=60):
    """A bump that slides along the columns, so that the rows lie on a curve."""
    rng = np.random.default_rng(seed)
    offsets = np.arange(n_columns) - rng.uniform(5, n_columns - 5, (n_rows, 1))
    return np.maximum(1 - (offsets / 5) ** 2, 0) * rng.uniform(0.95, 1.05, offsets.shape)


def two_parts():
    X = sparse.block_diag([bumps(60), 3 * bumps(40, 1)]).toarray()
    X[10:13] = X[0]
    return X


def assert_same_graph(graph, expected):
    np.testing.assert_array_equal(graph.edges, expected.edges)
    np.testing.assert_allclose(graph.lengths, expected.lengths, rtol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        MVU(),
        SDPCA(n_neighbors=4, cliques=True, tol=1e-2),
        MVU(metric="cosine", robust=True, refine="distances"),
        MVU(metric="manhattan", disconnected="separate"),
        MVU(metric="tanimoto", n_neighbors="auto"),
    ],
    ids=str,
)
def test_fit_and_transform_are_those_of_the_dense_copy(model):
    X = two_parts()
    new = X[5:20] * 1.01
    expected, graph, placed = model.fit_transform(X), model.graph_, model.transform(new)
    np.testing.assert_allclose(model.transform(sparse.csr_array(new)), placed)
    np.testing.assert_allclose(model.fit_transform(sparse.coo_matrix(X)), expected, atol=1e-9)
    assert_same_graph(model.graph_, graph)
    model = pickle.loads(pickle.dumps(model))
    for form in np.asarray, sparse.csc_array:
        np.testing.assert_allclose(model.transform(form(new)), placed, atol=1e-7)
        np.testing.assert_allclose(model.transform(form(X)), expected, atol=1e-9)


def test_correlation_places_points_and_refines_pictures():
    X, new = bumps(100), bumps(10, 1)
    models = [
        MVU(metric="correlation", refine="neighbors").fit(form(X)) for form in (np.array, sparse.csr_array)
    ]
    assert_same_graph(models[1].graph_, models[0].graph_)
    assert models[1].refinement_ == "neighbors"
    assert embedding_quality(X, models[1].embedding_, metric="correlation").trustworthiness > 0.97
    models[1].embedding_ = models[0].embedding_
    np.testing.assert_allclose(models[1].transform(new), models[0].transform(new), atol=1e-6)


def test_empty_rows_are_copies_of_each_other():
    X = bumps(50)
    X[[3, 30]] = 0
    model = MVU().fit(sparse.csr_array(X))
    assert_same_graph(model.graph_, neighbor_graph(X))
    np.testing.assert_array_equal(model.embedding_[3], model.embedding_[30])


def test_a_stream_stays_sparse_and_has_the_graph_of_its_window():
    X = bumps(140)
    model = MVU(window=120, metric="cosine").partial_fit(sparse.csr_array(X[:118]))
    for stop, form in (122, sparse.lil_array), (125, np.array), (128, sparse.csr_matrix):
        model.partial_fit(form(X[model.n_samples_seen_ : stop]))
        assert_same_graph(model.graph_, neighbor_graph(X[stop - 120 : stop], metric="cosine"))
    assert sparse.issparse(model._points)
    dense = MVU().partial_fit(X[:30]).partial_fit(sparse.csr_array(X[30:40]))
    assert_same_graph(dense.graph_, neighbor_graph(X[:40]))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "manhattan", "hamming"])
def test_quality_is_that_of_the_dense_copy(metric):
    rng = np.random.default_rng(0)
    X = bumps(80) + (rng.random((80, 60)) < 0.3) * rng.random((80, 60))
    X[:, 0] += 1e7 if metric == "euclidean" else 1
    Y = X[:, 1:] @ rng.normal(size=(59, 2))
    found, expected = (embedding_quality(form(X), Y, metric=metric) for form in (sparse.csr_array, np.array))
    for name in MEASURES:
        assert getattr(found, name) == pytest.approx(getattr(expected, name), abs=1e-9)


def test_nothing_is_made_dense():
    narrow = sparse.csr_array(bumps(300))
    X = sparse.csr_array((narrow.data, narrow.indices * 1000, narrow.indptr), shape=(300, 200_000))
    model = MVU(metric="correlation")
    model.fit(narrow).transform(narrow)
    tracemalloc.start()
    try:
        embedding_quality(X, model.fit(X).transform(X), metric="correlation")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 300 * 200_000 / 10


def test_a_sparse_model_is_saved_loaded_and_verified(tmp_path):
    X = sparse.csr_array(bumps(60))
    model = MVU(metric="cosine").fit(X)
    sdpca.save(model, tmp_path / "model.npz")
    loaded = sdpca.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.transform(X[:5] ** 2), model.transform(X[:5] ** 2))
    assert sdpca.verify(tmp_path / "model.npz").passed
    loaded._points.data[0] += 1
    assert "not that of the points" in sdpca.verify(loaded).faults[0]
    model._points.indices[:2] = model._points.indices[1::-1]
    sdpca.save(model, tmp_path / "model.npz")
    with pytest.raises(ValueError, match=r"points\.columns is out of order"):
        sdpca.load(tmp_path / "model.npz")


def test_places_along_a_great_circle_unfold_to_their_arcs(tmp_path):
    X = np.column_stack([np.zeros(60), np.linspace(-120, 120, 60)])
    options = {"n_neighbors": 4, "metric": "haversine", "metric_params": {"degrees": True}}
    model = MVU(1, tol=1e-6, **options).fit(X)
    assert np.ptp(model.embedding_) == pytest.approx(np.radians(240), rel=1e-4)
    assert abs(model.transform([[0, 30]])[0, 0]) == pytest.approx(np.radians(30), rel=1e-2)
    sdpca.save(model, tmp_path / "model.npz")
    assert sdpca.verify(tmp_path / "model.npz").passed
    pieces = sdpca.DomainDecomposition(1, leaf_size=30, **options).fit(X)
    assert np.ptp(pieces.embedding_) == pytest.approx(np.radians(240), rel=1e-2)
    given = embedding_quality(haversine_distances(np.radians(X + bumps(60)[:, :2])), X, metric="precomputed")
    found = embedding_quality(np.radians(X + bumps(60)[:, :2]), X, metric="haversine")
    assert found.local_distance_error == pytest.approx(given.local_distance_error, abs=1e-9)


def test_hamming_takes_booleans_with_ties_and_copies():
    steps = np.repeat(np.arange(30), 2)
    model = MVU(1, metric="hamming", n_neighbors=4, tol=1e-6).fit(steps[:, None] > np.arange(40))
    np.testing.assert_allclose(np.abs(model.embedding_ - model.embedding_[0])[:, 0], steps / 40, atol=1e-3)
