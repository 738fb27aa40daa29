from collections import Counter

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from sdpca.classify.voting import vote


@pytest.mark.parametrize("k", [1, 3, 4, 7, 10])
def test_agrees_with_scikit_learn_where_there_is_no_tie(k):
    rng = np.random.default_rng(k)
    points, labels, queries = rng.random((200, 3)), rng.integers(4, size=200), rng.random((100, 3))
    peer = KNeighborsClassifier(k).fit(points, labels)
    distances, indices = peer.kneighbors(queries)
    winners, posteriors = vote(labels[indices], distances, 4)

    np.testing.assert_allclose(posteriors, peer.predict_proba(queries))
    is_clear = (posteriors == posteriors.max(axis=1, keepdims=True)).sum(axis=1) == 1
    assert is_clear.sum() > 30
    np.testing.assert_array_equal(winners[is_clear], peer.predict(queries)[is_clear])


@pytest.mark.parametrize("seed", range(10))
def test_a_tie_goes_to_the_class_with_the_nearest_neighbour(seed):
    rng = np.random.default_rng(seed)
    shape = (50, rng.integers(1, 9))
    labels, distances = rng.integers(5, size=shape), rng.integers(4, size=shape).astype(float)
    winners = vote(labels, distances, 5).winners
    for row, lengths, winner in zip(labels, distances, winners, strict=True):
        counts = Counter(row)
        assert winner == row[min(range(len(row)), key=lambda j: (-counts[row[j]], lengths[j], j))]

    renamed = rng.permutation(5)
    np.testing.assert_array_equal(vote(renamed[labels], distances, 5).winners, renamed[winners])


@pytest.mark.parametrize(
    ("labels", "distances", "cause"),
    [([[0, 1]], [[1.0]], "must both be"), ([[0, 2]], [[1.0, 2.0]], "0 to 1"), ([[-1]], [[1.0]], "0 to 1")],
)
def test_bad_neighbours_are_refused(labels, distances, cause):
    with pytest.raises(ValueError, match=cause):
        vote(np.array(labels), np.array(distances), 2)
