"""Reusing an index, and how it chooses and runs an algorithm."""

import pickle

import numpy as np
import pytest

from sdpca import nearest_neighbors
from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.threads import run_tasks

NOISE = np.random.default_rng(0).standard_normal((30_000, 30))


@pytest.mark.parametrize(
    ("X", "options", "expected"),
    [
        (NOISE[:, :3], {"queries": NOISE[:5, :3]}, "naive"),
        (NOISE[:, :3], {"queries": NOISE[:500, :3]}, "single_tree"),
        (NOISE[:, :3], {}, "dual_tree"),
        (NOISE[:3000], {}, "blocked"),
        (NOISE[:10_000, :2] @ NOISE[:2], {}, "single_tree"),
        (NOISE[:1000], {"metric": "manhattan"}, "single_tree"),
    ],
    ids=["few queries", "sparse queries", "many points", "30-D", "a plane in 30-D", "not euclidean"],
)
def test_auto_follows_the_data(X, options, expected, monkeypatch):
    chosen = []
    monkeypatch.setattr("sdpca.neighbors.searcher.run_plan", lambda plan, *_: chosen.append(plan.algorithm))
    nearest_neighbors(X, 5, **options)
    assert chosen == [expected]


def test_an_index_answers_alike_when_reused_and_unpickled():
    X, queries = NOISE[:2000, :3], NOISE[2000:2100, :3]
    index = NeighborIndex(X, "mahalanobis")
    size_unused = len(pickle.dumps(index))
    one_by_one = [index.nearest(4, query[None])[1][0] for query in queries]
    expected = nearest_neighbors(X, 4, queries=queries, metric="mahalanobis")
    np.testing.assert_array_equal(one_by_one, expected[1])
    np.testing.assert_equal(pickle.loads(pickle.dumps(index)).nearest(4, queries), expected)
    assert len(pickle.dumps(index)) < 1.01 * size_unused


def test_an_index_measures_cosine_as_chords():
    lengths, _ = NeighborIndex([[2, 0], [0, 5], [-1, 0]], "cosine").nearest(2)
    np.testing.assert_allclose(lengths[0], [np.sqrt(2), 2])


def test_an_error_in_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda task: 1 / task, [3, 2, 1, 0], 2)
