"""A stored tree gives the answers of brute force and of the search in memory."""

import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numba import config
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from sdpca import nearest_neighbors
from sdpca.neighbors.stored import StoredTree, batch, building, layout, scattering

RANDOM = np.random.default_rng(0)
UNIFORM = RANDOM.random((1500, 3))
DATA = {
    "uniform": UNIFORM,
    "clustered": RANDOM.random((6, 3))[np.arange(1500) % 6]
    + UNIFORM * 0.1 ** (np.arange(1500) % 6 + 2)[:, None],
    "sorted": np.sort(UNIFORM, axis=0),
    "duplicated": np.floor(UNIFORM * 3),
    "identical": np.ones((1500, 2)),
    "skewed": RANDOM.standard_cauchy((1500, 3)) ** 3,
    "line": RANDOM.integers(0, 400, (1500, 1)),
    "wide": RANDOM.normal(size=(900, 40)).astype(np.float32),
    "binary": RANDOM.random((900, 12)) < 0.2,
    "huge": UNIFORM * 1e300,
    "tiny": UNIFORM * 1e-300,
}


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("name", DATA)
def test_the_answers_are_those_of_the_search_in_memory(name):
    X = DATA[name]
    queries = np.r_[X[::9], X[:150] * 0.5 + X[150:300] * 0.75]
    StoredTree.build(X, "tree").close()
    with StoredTree.open("tree", n_jobs=2) as tree:
        assert (tree.n_points, tree.n_features) == X.shape
        assert_same(tree.nearest_neighbors(4), nearest_neighbors(X, 4))
        # More than a block holds, and enough to be kept in a heap.
        assert_same(tree.nearest_neighbors(230, queries=queries), nearest_neighbors(X, 230, queries=queries))


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.integers(2, 700), st.integers(1, 5), st.sampled_from([1, 2, 5, 1000]), st.data())
def test_ties_fall_as_brute_force_has_them(n_points, n_features, n_values, data):
    k = data.draw(st.integers(1, n_points - 1))
    X = np.random.default_rng(n_points).integers(0, n_values, (n_points, n_features))
    lengths = cdist(X, X) + np.diag(np.full(n_points, np.inf))
    indices = np.argsort(lengths, kind="stable")[:, :k]
    with StoredTree.build(X, "tree") as tree:
        assert_same(tree.nearest_neighbors(k), (np.take_along_axis(lengths, indices, 1), indices))


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "minkowski", "cosine", "correlation"])
def test_the_metric_is_stored(metric):
    X = DATA["wide"][:500, :9]
    options = {"metric": metric, "metric_params": {"p": 3} if metric == "minkowski" else None}
    StoredTree.build(X, "tree", **options).close()
    with StoredTree.open("tree") as tree:
        assert tree.metric == metric
        assert_same(tree.nearest_neighbors(3), nearest_neighbors(X, 3, **options))
        assert_same(tree.nearest_neighbors(3, queries=-X), nearest_neighbors(X, 3, queries=-X, **options))


@pytest.fixture
def visits(monkeypatch):
    """The algorithm and the number of queries of each visit to a block."""
    seen, run_plan = [], batch.run_plan

    def spy(plan, *arguments):
        seen.append((plan.algorithm, len(plan.queries.points)))
        run_plan(plan, *arguments)

    monkeypatch.setattr(batch, "run_plan", spy)
    return seen


def test_high_dimensions_get_the_blocked_search_and_keep_their_ties(visits, monkeypatch):
    monkeypatch.setattr(layout, "_MOST_IN_A_BLOCK", 1000)
    X = np.random.default_rng(1).integers(0, 2, (1000, 30))[np.arange(2200) % 1000]
    with StoredTree.build(X, "tree") as tree:
        assert_same(tree.nearest_neighbors(5), nearest_neighbors(X, 5, algorithm="single_tree"))
    assert "blocked" in dict(visits)


@pytest.mark.parametrize("name", ["uniform", "clustered", "sorted", "duplicated", "identical"])
def test_a_query_meets_few_blocks(name, visits):
    with StoredTree.build(DATA[name], "tree") as tree:
        tree.nearest_neighbors(1)
        assert len(tree._file.leaves) >= 8 and tree._file.block_size <= 200
    assert sum(n_queries for _, n_queries in visits) < 2.5 * tree.n_points


def test_the_files_do_not_depend_on_memory_or_threads(limit_for, monkeypatch, visits):
    X = DATA["duplicated"]
    with StoredTree.build(X, "roomy", n_jobs=3) as tree:
        tree.save_neighbors("roomy.sdnn", 60)
    for module in building, scattering:
        monkeypatch.setattr(module, "PART_BYTES", 2000)
    with StoredTree.build(X, "tight", memory_limit=limit_for(2.3e6)) as tree:
        visits.clear()
        tree.save_neighbors("tight.sdnn", 60)
        assert max(n_queries for _, n_queries in visits) < 50
        tree.export_neighbors("tight.sdnn", "out.npy")
        tree.save_neighbors("queries.sdnn", 60, queries=X[:300])
        assert_same(tree.load_neighbors("queries.sdnn"), nearest_neighbors(X, 60, queries=X[:300]))
    for suffix in "", ".sdnn":
        assert Path(f"tight{suffix}").read_bytes() == Path(f"roomy{suffix}").read_bytes()
    exported = np.load("out.npy")
    assert_same((exported["distances"], exported["indices"]), nearest_neighbors(X, 60))


@pytest.mark.skipif(config.DISABLE_JIT, reason="Nothing is compiled.")
def test_nothing_is_compiled_after_memory_has_been_measured():
    def count_versions():
        modules = [module for name, module in sys.modules.items() if name.startswith("sdpca.neighbors.")]
        return sum(
            len(getattr(value, "signatures", ())) for module in modules for value in vars(module).values()
        )

    X, counts = DATA["wide"].astype(float), []
    X.flags.writeable = False
    with StoredTree.build(
        X, "tree", memory_limit=1e12, callback=lambda *_: counts.append(count_versions())
    ) as tree:
        tree.nearest_neighbors(2)
        tree.nearest_neighbors(200, queries=X[:70])
    assert len(set(counts)) == len(building._locate.signatures) == len(batch._keep_needy.signatures) == 1


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<i2"])
@pytest.mark.parametrize("order", "CF")
def test_files_and_memory_maps_give_the_tree_of_the_array(dtype, order, monkeypatch):
    monkeypatch.setattr(building, "PART_BYTES", 5000)
    X = (UNIFORM[:500] * 1000).astype(dtype, order=order)
    np.save("points.npy", X)
    for name, source in {"a": X, "b": "points.npy", "c": np.load("points.npy", mmap_mode="r")}.items():
        with StoredTree.build(source, name) as tree:
            assert_same(tree.nearest_neighbors(1, queries=source), nearest_neighbors(X, 1, queries=X))
    assert Path("a").read_bytes() == Path("b").read_bytes() == Path("c").read_bytes()


@pytest.mark.parametrize("mode", ["c", "r+"])
def test_a_changed_view_of_a_memory_map_is_read_and_kept(mode):
    np.save("points.npy", UNIFORM)
    view = np.load("points.npy", mmap_mode=mode)[900:10:-2, 1:]
    view **= 2
    X = UNIFORM[900:10:-2, 1:] ** 2
    with StoredTree.build(view, "tree") as tree:
        assert_same(tree.nearest_neighbors(2), nearest_neighbors(X, 2))
    assert_array_equal(view, X)


def test_single_precision_is_stored_as_such():
    for dtype in "float32", "float64":
        StoredTree.build(UNIFORM.astype("float32").astype(dtype), dtype).close()
    assert Path("float64").stat().st_size - Path("float32").stat().st_size == 4 * UNIFORM.size


def test_results_are_stored_in_leaf_order_and_found_by_row():
    X = np.random.default_rng(2).random((1500, 1))
    distances, indices = nearest_neighbors(X, 20)
    with StoredTree.build(X, "tree") as tree:
        tree.save_neighbors("found", 20)
    with StoredTree.open("tree") as tree:
        assert_same(tree.load_neighbors("found"), (distances, indices))
        for wanted in [1499, 0, 7, 7], range(1499, 0, -3), np.array([], dtype=np.uint8):
            assert_same(tree.load_neighbors("found", wanted), (distances[wanted], indices[wanted]))
        rows, *stored = map(np.concatenate, zip(*tree.iter_neighbors("found"), strict=True))
    assert_same(stored, (distances[rows], indices[rows]))
    assert sorted(rows) == list(range(1500))
    # On a line, leaf order is sorted order but for the order within each leaf.
    assert np.abs(np.argsort(X[rows, 0]) - np.arange(1500)).max() < 32


def test_one_point_and_no_queries():
    with StoredTree.build([[1, 2]], "tree") as tree:
        assert_same(tree.nearest_neighbors(1, queries=[[4, 6]]), (np.array([[5.0]]), np.array([[0]])))
        tree.save_neighbors("none", 1, queries=np.empty((0, 2)))
        tree.export_neighbors("none", "none.npy")
        assert tree.load_neighbors("none")[1].shape == np.load("none.npy")["indices"].shape == (0, 1)


def test_format_1_still_loads():
    folder, rows = Path(__file__).parent, np.arange(150)
    X = np.c_[rows * 37 % 101, rows * rows % 53] / 4
    with StoredTree.open(folder / "tree_format_1.sdtree") as tree:
        expected = nearest_neighbors(X, 2, metric="chebyshev")
        assert_same(tree.nearest_neighbors(2), expected)
        assert_same(tree.load_neighbors(folder / "neighbors_format_1.sdnn", rows), expected)
