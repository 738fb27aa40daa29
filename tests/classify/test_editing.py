import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import QhullError
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group

from sdpca.classify import EditedNNClassifier, KNNClassifier, editing


def awkward_points(kind, dimension, rng):
    X = rng.standard_normal((120, dimension))
    side = round(120 ** (1 / dimension))
    grid = rng.permutation(np.indices((side,) * dimension).reshape(dimension, -1).T).astype(float)
    sphere = X / np.linalg.norm(X, axis=1, keepdims=True)
    return {
        "scattered": X,
        "grid": grid,
        "copies": np.round(2 * X),
        "near copies": np.vstack([X, X[:20] + 1e-14 * X[20:40]]),
        "sphere": sphere,
        "sphere and centre": np.vstack([sphere, np.zeros(dimension)]),
        "subspace": grid @ ortho_group.rvs(9, random_state=rng)[:dimension] + 5,
        "far from the origin": np.round(X, 1) + 1e9,
        "outlier": np.vstack([X, 1e9 * X[0]]),
        "few": X[: dimension + 1],
    }[kind]


KINDS = "scattered,grid,copies,near copies,sphere,sphere and centre,subspace,far from the origin,outlier,few"


@pytest.mark.parametrize("dimension", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", KINDS.split(","))
def test_voronoi_editing_changes_no_prediction(kind, dimension):
    rng = np.random.default_rng(dimension)
    X = awkward_points(kind, dimension, rng)
    heights = X @ rng.standard_normal(X.shape[1])
    y = np.where(rng.random(len(X)) < 0.03, 2, heights > np.median(heights))
    first, second = X[rng.integers(len(X), size=(2, 1000))]
    steps = rng.standard_normal(first.shape)
    # Midpoints and half steps are ties.
    queries = np.vstack(
        [X, (first + second) / 2, first + np.round(steps) / 2, first + steps, 100 * steps + first]
    )
    edited = EditedNNClassifier().fit(X, y)
    assert edited.is_exact_
    np.testing.assert_array_equal(edited.predict(queries), KNNClassifier(1).fit(X, y).predict(queries))


def assert_no_prediction_changes(X, y, queries):
    edited = EditedNNClassifier("voronoi").fit(X, y)
    np.testing.assert_array_equal(edited.predict(queries), y[cdist(queries, X).argmin(axis=1)])
    return edited.prototype_indices_


def test_small_integer_sets_full_of_ties_agree_with_brute_force():
    rng, n_dropped = np.random.default_rng(0), 0
    for _ in range(60):
        X = rng.integers(rng.integers(2, 7), size=(rng.integers(2, 50), rng.integers(1, 4)))
        y = (X.sum(axis=1) > X.sum(axis=1).mean()) ^ (rng.random(len(X)) < 0.05)
        kept = assert_no_prediction_changes(X, y, rng.integers(-4, 16, (400, X.shape[1])) / 2)
        n_dropped += len(np.unique(X, axis=0)) - len(kept)
    assert n_dropped > 100


def test_collinear_points_keep_one_on_each_side_of_a_change():
    X = np.outer(np.arange(10), [1, 2, -3])
    queries = np.random.default_rng(0).integers(-60, 60, (2000, 3)) / 2
    assert assert_no_prediction_changes(X, np.arange(10) // 4, queries).tolist() == [3, 4, 7, 8]


@pytest.mark.parametrize("seed", range(4))
def test_cocircular_points_keep_the_answer_at_their_centre(seed):
    grid = np.indices((21, 21)).reshape(2, -1).T - 10
    X = np.random.default_rng(seed).permutation(grid[(grid**2).sum(axis=1) == 25])
    assert_no_prediction_changes(X, X[:, 0] > 0, grid)


@pytest.mark.parametrize("dimension", [1, 2])
def test_just_the_cells_that_touch_another_class_are_kept(dimension):
    X = np.random.default_rng(0).standard_normal((18, dimension))
    y, squares = X[:, 0] > 0, (X**2).sum(axis=1)

    def touch(i, j):
        nearest = 2 * (X - X[i]), squares - squares[i]
        return linprog(np.zeros(dimension), *nearest, nearest[0][[j]], nearest[1][[j]], (None, None)).success

    expected = [i for i in range(len(X)) if any(touch(i, j) for j in np.flatnonzero(y != y[i]))]
    assert len(expected) < len(X)
    assert EditedNNClassifier().fit(X, y).prototype_indices_.tolist() == expected


def test_on_a_grid_a_corner_counts_as_touching():
    X = np.indices((7, 7)).reshape(2, -1).T
    kept = EditedNNClassifier().fit(X, (X == 3).all(axis=1)).prototype_indices_
    assert kept.tolist() == np.flatnonzero(np.abs(X - 3).max(axis=1) <= 1).tolist()


def test_one_class_or_one_place_needs_one_prototype():
    assert EditedNNClassifier().fit(np.eye(3), [1, 1, 1]).prototype_indices_.tolist() == [0]
    assert EditedNNClassifier().fit(np.ones((3, 2)), list("bab")).predict([[0, 5]]).tolist() == ["b"]


def test_if_the_triangulation_fails_everything_is_kept(monkeypatch):
    def fail(points):
        raise QhullError

    monkeypatch.setattr(editing, "Delaunay", fail)
    X = np.random.default_rng(0).random((50, 2))
    with pytest.warns(UserWarning, match="all distinct ones are kept"):
        assert len(EditedNNClassifier().fit(X, X[:, 0] > 0.5).prototype_indices_) == 50


@pytest.mark.parametrize(("metric", "dimension"), [("euclidean", 8), ("manhattan", 3), ("mahalanobis", 3)])
def test_condensing_says_that_it_is_approximate_and_keeps_the_training_predictions(metric, dimension):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=500)
    X = np.round(rng.standard_normal((500, dimension)) + 2 * y[:, None])
    with pytest.warns(UserWarning, match="approximate"):
        edited = EditedNNClassifier(metric=metric).fit(X, y)
    assert not edited.is_exact_
    assert len(edited.prototype_indices_) < 125
    np.testing.assert_array_equal(edited.predict(X), KNNClassifier(1, metric=metric).fit(X, y).predict(X))
    with pytest.raises(ValueError, match=r"[uU]se method"):
        EditedNNClassifier("voronoi", metric=metric).fit(X, y)
