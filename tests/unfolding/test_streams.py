import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from sdpca import MVU, SDPCA, neighbor_graph
from sdpca.datasets import swiss_roll
from sdpca.graph.building import graph_of_space
from sdpca.neighbors.searcher import Searcher
from sdpca.unfolding.streaming import StreamSpace, steadied

POINTS = swiss_roll(1000)[0]


def assert_same_graph(graph, expected):
    np.testing.assert_array_equal(graph.edges, expected.edges)
    np.testing.assert_array_equal(graph.lengths, expected.lengths)


def drift(moved, fixed):
    return np.linalg.norm((moved - moved.mean(axis=0)) - (fixed - fixed.mean(axis=0))) / np.linalg.norm(fixed)


@pytest.mark.parametrize("window", [None, 900])
def test_updates_prove_what_a_fresh_fit_does_in_fewer_iterations(window, verified_gap):
    model, iterations = MVU(n_neighbors=8, window=window).fit(POINTS[:900]), []
    for end in range(909, 940, 9):
        iterations.append(model.partial_fit(POINTS[end - 9 : end]).solution_.history[-1].iteration)
    held = POINTS[end - (window or end) : end]
    fresh = clone(model).fit(held)
    assert_same_graph(model.graph_, fresh.graph_)
    assert verified_gap(fresh.graph_, model.solution_) <= 1e-3
    assert np.mean(iterations) <= fresh.solution_.history[-1].iteration / 2
    assert model.n_samples_seen_ == end
    np.testing.assert_array_equal(model.transform(held), model.embedding_)


@pytest.mark.filterwarnings("ignore:The neighbour graph has")
@pytest.mark.parametrize(
    "added",
    [
        POINTS[:5],
        POINTS[:5] + 1e-7,
        POINTS[300:305] + 500,
        POINTS[300:301],
        POINTS[300:500],
        1e6 * POINTS[:2],
    ],
    ids=["copies", "near copies", "an island", "one", "many", "outliers"],
)
def test_awkward_batches_are_solved(added, verified_gap):
    model = MVU().fit(POINTS[:300]).partial_fit(added)
    assert model.solution_.status == "solved"
    assert_same_graph(model.graph_, neighbor_graph(np.r_[POINTS[:300], added]))
    if added.max() < 1e3:  # Beyond that, the dense check loses the low modes to rounding.
        assert verified_gap(model.graph_, model.solution_) <= 1e-3


@pytest.mark.parametrize(
    "model",
    [
        MVU(cliques=True, n_neighbors=4),
        MVU(metric="mahalanobis"),
        MVU(solver="barrier"),
        MVU(prune_shortcuts=True),
        MVU(tol=1e-5),
        SDPCA(n_neighbors=4),
        SDPCA(n_neighbors=4, solver="lowrank", max_shrink=0.2),
    ],
    ids=repr,
)
def test_options_mean_what_they_do_in_a_fit(model):
    fresh = clone(model).fit(POINTS[:42])
    model = clone(model).partial_fit(POINTS[:40]).partial_fit(POINTS[40:42])
    assert_same_graph(model.graph_, fresh.graph_)
    assert model.solution_.status == "solved"
    assert model.solver in ("auto", model.solution_.solver)
    assert model.solution_.lower_bound == pytest.approx(fresh.solution_.lower_bound, rel=model.tol)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    side=st.sampled_from([8, 20, 10**6]),
    metric=st.sampled_from(["euclidean", "manhattan", "cosine", "mahalanobis"]),
    steps=st.lists(
        st.tuples(st.integers(0, 4), st.integers(1, 4), st.integers(3, 4)), min_size=1, max_size=4
    ),
)
def test_reused_neighbours_give_the_fresh_graph(seed, side, metric, steps):
    """On a coarse lattice, with its ties and copies."""
    rows = 1.0 + np.random.default_rng(seed).integers(side, size=(140, 2))
    lists, first, last = None, 0, 120
    for n_dropped, n_added, k in [(0, 0, 3), *steps]:
        first, last = first + n_dropped, last + n_added
        space = StreamSpace(rows[first:last], lists and lists.without_oldest(n_dropped), metric, None, 1)
        assert_same_graph(graph_of_space(space, k, False), neighbor_graph(rows[first:last], k, metric=metric))
        lists = space.lists


def test_an_update_searches_only_near_its_points(monkeypatch):
    model, n_queries, nearest = MVU(window=500).fit(POINTS[:500]), [], Searcher.nearest

    def counted(searcher, queries, k, limits=None):
        n_queries.append(len(queries.points) * (k > 1))
        return nearest(searcher, queries, k, limits)

    monkeypatch.setattr(Searcher, "nearest", counted)
    model.partial_fit(POINTS[500:502])
    assert 2 < sum(n_queries) < 100


def test_a_batch_larger_than_the_window_leaves_its_last_rows():
    model = MVU(window=np.uint8(50)).fit(POINTS[:80])
    assert len(model.embedding_) == 80
    assert_same_graph(model.partial_fit(POINTS[80:200]).graph_, neighbor_graph(POINTS[150:200]))
    assert model.n_samples_seen_ == 200


def test_the_axes_of_a_disc_neither_flip_nor_spin():
    rng = np.random.default_rng(0)
    radii, angles = np.sqrt(rng.random(400)), rng.uniform(0, 2 * np.pi, 400)
    disc = np.c_[radii * np.cos(angles), radii * np.sin(angles)]
    model, principal_drifts = MVU(window=300).fit(disc[:300]), []
    for first in range(300, 400, 10):
        before, principal = model.embedding_[10:], model.solution_.coordinates[10:, :2]
        model.partial_fit(disc[first : first + 10])
        assert drift(model.embedding_[:-10], before) < 0.05
        principal_drifts.append(drift(model.solution_.coordinates[:-10, :2], principal))
    assert max(principal_drifts) > 0.5


def test_distinct_axes_are_only_flipped():
    axes = np.random.default_rng(0).standard_normal((50, 3)) * [9, 3, 1]
    earlier = axes[:40, :2] @ [[-0.9, 0.2], [0.2, 0.9]]
    turned = steadied(axes, np.array([81.0, 9.0, 1.0]), earlier)
    np.testing.assert_allclose(turned[:, :2], axes[:, :2] * [-1, 1])
    np.testing.assert_allclose(np.abs(turned[:, 2]), np.abs(axes[:, 2]))


def fail(progress):
    raise RuntimeError("mine")


@pytest.mark.parametrize(
    ("added", "changes", "error", "message"),
    [
        (np.full((2, 3), np.nan), {}, ValueError, "NaN"),
        (np.ones((2, 4)), {}, ValueError, "4 features"),
        (np.ones((0, 3)), {}, ValueError, "0 sample"),
        (np.zeros((1, 3)), {"metric": "cosine"}, ValueError, "Row 0 of X"),
        (POINTS[100:103], {"window": 1}, ValueError, "window"),
        (POINTS[100:103], {"window": 2.5}, ValueError, "window"),
        (POINTS[100:103], {"memory_limit": 10}, ValueError, "memory"),
        (POINTS[100:103], {"callback": fail}, RuntimeError, "mine"),
    ],
)
def test_a_failed_update_leaves_the_model_as_it_was(added, changes, error, message):
    model = MVU().fit(POINTS[:100]).set_params(**changes)
    before = dict(vars(model))
    with pytest.raises(error, match=message):
        model.partial_fit(added)
    assert vars(model).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(model).items())
    model.set_params(**MVU().get_params()).partial_fit(POINTS[100:103])
    assert_same_graph(model.graph_, neighbor_graph(POINTS[:103]))


def test_a_failed_first_batch_leaves_the_model_unfitted():
    model = MVU(callback=fail)
    with pytest.raises(RuntimeError):
        model.partial_fit(POINTS[:50])
    assert vars(model) == vars(MVU(callback=fail))


def test_an_unfinished_update_warns_and_the_next_catches_up(verified_gap):
    model = MVU().fit(POINTS[:300])
    with pytest.warns(ConvergenceWarning, match="cancelled"):
        model.set_params(callback=lambda _: True).partial_fit(POINTS[300:303])
    model.set_params(callback=None).partial_fit(POINTS[303:306])
    assert verified_gap(model.graph_, model.solution_) <= 1e-3


def test_a_warning_raised_as_an_error_keeps_a_fit_but_undoes_an_update():
    model = MVU(time_limit=0)
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        for call in model.fit, model.partial_fit:
            with pytest.raises(ConvergenceWarning):
                call(POINTS[:50])
            assert len(model.embedding_) == 50


def test_distances_cannot_be_streamed():
    model = MVU(metric="precomputed", n_neighbors=2).fit(np.abs(np.arange(5.0)[:, None] - np.arange(5)))
    assert not hasattr(model, "partial_fit")
    with pytest.raises(ValueError, match="fitted to distances"):
        model.set_params(metric="euclidean").partial_fit(np.ones((1, 5)))


def test_only_fit_uses_a_checkpoint(tmp_path):
    path = tmp_path / "state.npz"
    model = MVU(checkpoint=path).fit(POINTS[:100])
    assert len(model.fit(POINTS[:100]).solution_.history) <= 2
    stored = path.read_bytes()
    with pytest.warns(UserWarning, match="partial_fit does not use it"):
        model.partial_fit(POINTS[100:102])
    assert path.read_bytes() == stored


@pytest.mark.parametrize(("version", "n_seen", "n_held"), [(1, 12, 12), (2, 14, 10), (3, 12, 12)])
def test_a_stored_model_goes_on(version, n_seen, n_held):
    """The files hold MVU(n_neighbors=2) on the points 0, 1, … of a line. The second has a window."""
    model = pickle.loads(Path(__file__).with_name(f"mvu_format_{version}.pickle").read_bytes())
    model.partial_fit([[n_seen - 2.0, 0.0], [n_seen - 1.0, 0.0]])
    assert model.n_samples_seen_ == n_seen
    np.testing.assert_allclose(model.embedding_[:, 0], (n_held - 1) / 2 - np.arange(n_held), atol=0.02)
    assert pickle.loads(pickle.dumps(model)).n_samples_seen_ == n_seen
