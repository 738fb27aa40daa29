from collections import Counter

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from sdpca.classify.nearest import posteriors, winners


@pytest.mark.parametrize("k", [1, 3, 4, 7, 10])
def test_agrees_with_scikit_learn_where_there_is_no_tie(k):
    rng = np.random.default_rng(k)
    points, labels, queries = rng.random((200, 3)), rng.integers(4, size=200), rng.random((100, 3))
    peer = KNeighborsClassifier(k).fit(points, labels)
    distances, indices = peer.kneighbors(queries)
    chosen, shares = winners(labels[indices], distances), posteriors(labels[indices], 4)

    np.testing.assert_allclose(shares, peer.predict_proba(queries))
    is_clear = (shares == shares.max(axis=1, keepdims=True)).sum(axis=1) == 1
    assert is_clear.sum() > 30
    np.testing.assert_array_equal(chosen[is_clear], peer.predict(queries)[is_clear])


@pytest.mark.parametrize("seed", range(10))
def test_a_tie_goes_to_the_class_with_the_nearest_neighbour(seed):
    rng = np.random.default_rng(seed)
    shape = (50, rng.integers(1, 9))
    labels, distances = rng.integers(5, size=shape), rng.integers(4, size=shape).astype(float)
    chosen = winners(labels, distances)
    for row, lengths, winner in zip(labels, distances, chosen, strict=True):
        counts = Counter(row)
        assert winner == row[min(range(len(row)), key=lambda j: (-counts[row[j]], lengths[j], j))]

    renamed = rng.permutation(5)
    np.testing.assert_array_equal(winners(renamed[labels], distances), renamed[chosen])


def test_bad_neighbours_are_refused():
    with pytest.raises(ValueError, match="but distances"):
        winners(np.array([[0, 1]]), np.array([[1.0]]))
    with pytest.raises(ValueError, match="from 0 up"):
        winners(np.array([[-1]]), np.array([[1.0]]))
    with pytest.raises(ValueError, match="from 0 to 1"):
        posteriors(np.array([[0, 2]]), 2)
