import numpy as np
import pytest
from sklearn.neighbors import KNeighborsTransformer, NearestNeighbors
from sklearn.pipeline import make_pipeline

from sdpca import MVU, Graph, neighbor_graph, radius_neighbors, unfold

X = np.random.default_rng(0).random((80, 3))
DISTANCES, INDICES = NearestNeighbors(n_neighbors=7).fit(X).kneighbors(X)


def assert_is_the_neighbor_graph(graph):
    expected = neighbor_graph(X, 6)
    np.testing.assert_array_equal(graph.edges, expected.edges)
    np.testing.assert_allclose(graph.lengths, expected.lengths, rtol=1e-6)


def test_lists_with_and_without_the_point_itself():
    assert_is_the_neighbor_graph(Graph.from_neighbors(INDICES.astype(np.int32), DISTANCES))
    assert_is_the_neighbor_graph(Graph.from_neighbors(INDICES[:, 1:].tolist(), DISTANCES[:, 1:].tolist()))


def test_squares_with_missing_neighbours_as_faiss_gives_them():
    squares = np.c_[DISTANCES**2, np.full(80, np.finfo(np.float32).max)].astype(np.float32)
    squares[:, 0] = -1e-6
    assert_is_the_neighbor_graph(Graph.from_neighbors(np.c_[INDICES, np.full(80, -1)], squares, squared=True))


def test_repeats_give_their_shortest_and_rounding_gives_zero():
    graph = Graph.from_neighbors([[1, 1], [0, 2], [1, 3]], [[9, 16], [4, -1e-3], [0, np.inf]], squared=True)
    assert (graph.edges.tolist(), graph.lengths.tolist()) == ([[0, 1], [1, 2]], [2, 0])


def test_lists_of_unequal_lengths():
    distances, indices = radius_neighbors(X, 0.15)
    graph = Graph.from_neighbors(indices, distances)
    assert 2 * len(graph.edges) == sum(map(len, indices))
    np.testing.assert_allclose(graph.lengths, np.linalg.norm(np.subtract(*X[graph.edges.T]), axis=1))
    with pytest.raises(ValueError, match=r"more neighbours.*disconnected='separate'"):
        unfold(graph)


@pytest.mark.parametrize(
    ("indices", "distances", "message"),
    [
        (DISTANCES, INDICES, "swapped"),
        (INDICES, DISTANCES[:, 1:], "same shape"),
        (INDICES[:40], DISTANCES[:40], "only 40 nodes"),
        (INDICES[0], DISTANCES[0], "a row for each node"),
        ([[1], [0]], [[np.nan], [1]], "NaN"),
        ([[1], [0]], [[-1], [1]], "not negative"),
    ],
)
@pytest.mark.parametrize("squared", [False, True])
def test_faults_are_named(indices, distances, message, squared):
    with pytest.raises(ValueError, match=message):
        Graph.from_neighbors(indices, distances, squared=squared)


def test_similarities_are_noticed():
    with pytest.warns(UserWarning, match="similarities"):
        Graph.from_neighbors(INDICES, 1 - DISTANCES)


def test_a_transformer_feeds_a_pipeline():
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=6), MVU(metric="precomputed")).fit(X)
    assert_is_the_neighbor_graph(pipeline[-1].graph_)
    np.testing.assert_allclose(pipeline.transform(X[:5]), pipeline[-1].embedding_[:5])
