"""Fill values and huge edges: what is merged, what counts as solved, and what the user is told."""

import warnings
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import sdpca
from sdpca import Graph, Status, neighbor_graph, unfold
from sdpca.graph import merging
from sdpca.graph.feasibility import negligible_length
from sdpca.graph.outliers import OutlierWarning

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLEAN = np.random.default_rng(0).random((40, 3))


def filled(value, scale=1.0, cells=((7, 1),)):
    points = scale * CLEAN
    for cell in cells:
        points[cell] = value
    return points


def path(lengths, names=None):
    n = len(lengths)
    return Graph(n + 1, np.c_[:n, 1 : n + 1], lengths, names)


def kept_shares(graph, coordinates):
    return np.linalg.norm(np.subtract(*coordinates[graph.edges.T]), axis=1) / graph.lengths


@contextmanager
def merging_the_bulk():
    """As the release did, whose files must still open."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "negligible_length", lambda graph, _: negligible_length(graph, False))
        yield


@pytest.mark.parametrize(("value", "scale"), [(-9999, 1), (1e10, 1), (-9999, 1e-6)])
def test_a_bulk_that_coordinates_can_hold_keeps_its_lengths(value, scale):
    with pytest.warns(OutlierWarning, match="from row 7 .*fill value"):
        model = sdpca.SDPCA(n_neighbors=5).fit(filled(value, scale))
    assert model.solution_.status is Status.SOLVED
    assert kept_shares(model.graph_, model.solution_.coordinates).min() >= 0.99 - 1e-8
    assert sdpca.verify(model)


def test_inequalities_keep_the_bulk_apart_beside_a_fill_value_of_1e12():
    solution = unfold(neighbor_graph(filled(1e12), 5))
    assert solution.status is Status.SOLVED
    assert solution.merged.tolist() == list(range(40))


def scattered_fills():
    """The outliers are a minority of the rows, and own most of the edges."""
    points = np.random.default_rng(0).random((40, 20))
    points[np.arange(22, 40), np.arange(18)] = 1e20
    return points


LOST = {
    "1e20": (neighbor_graph(filled(1e20), 5), "row 7 "),
    "netCDF": (neighbor_graph(filled(9.97e36), 5), "row 7 "),
    "tiny data": (neighbor_graph(filled(-9999, 1e-14), 5), "row 7 "),
    "several": (neighbor_graph(filled(1e20, cells=[(7, 1), (9, 1), (30, 0)]), 5), "rows 7, 9 and 30 "),
    "scattered": (neighbor_graph(scattered_fills(), 5), "edge between rows"),
    "distances": (neighbor_graph(cdist(filled(1e20), filled(1e20)), 5, metric="precomputed"), "row 7 "),
    "end of a path": (path([1, 1, 1, 1e20], "abcde"), "node 'e'"),
    "middle of a path": (path([1, 1, 1e20, 1, 1], "abcdef"), "nodes 'c' and 'd'"),
}


@pytest.mark.parametrize(("graph", "named"), LOST.values(), ids=LOST)
@pytest.mark.parametrize("constraints", ["inequality", "equality"])
def test_a_bulk_that_is_merged_is_announced_and_meets_no_band(graph, named, constraints):
    with pytest.warns(OutlierWarning, match=f"{named}.*were merged.*fill value.*remove"):
        model = sdpca.MVU(constraints=constraints).fit(graph)
    solution, found = model.solution_, sdpca.verify(model)
    assert found.faults == ()
    if constraints == "inequality":
        assert solution.status is Status.SOLVED
    else:
        assert (solution.status, found.passed) == (Status.STALLED, False)
        assert solution.lower_bound == solution.history[-1].lower_bound == found.lower_bound == -np.inf


def test_neither_verify_nor_the_judge_accepts_a_merged_bulk_under_equality():
    model = sdpca.SDPCA(n_neighbors=5).fit(filled(1e20))
    solution = model.solution_
    judged = sdpca.judge(model.graph_, solution.coordinates, solution.multipliers, constraints="equality")
    assert (judged.status, judged.lower_bound) == ("unsolved", -np.inf)
    model.solution_ = replace(solution, status=Status.SOLVED, lower_bound=np.sum(solution.coordinates**2))
    assert "not feasible" in sdpca.verify(model).faults[0]


def test_parallel_edges_whose_bands_barely_meet_are_judged_each_by_its_own():
    graph = Graph(3, [[0, 1], [1, 2], [0, 2], [2, 0]], [1, 1, 1, 1 / 0.99 - 1e-12])
    solution = unfold(graph, constraints="equality")
    is_feasible = kept_shares(graph, solution.coordinates).min() >= 0.99 - 2e-8
    assert is_feasible or (solution.status is not Status.SOLVED and solution.lower_bound == -np.inf)


@pytest.mark.parametrize("jitter", [2e-16, 1e-11])
def test_near_copies_count_as_copies_under_equality(jitter):
    with warnings.catch_warnings(action="error"):
        model = sdpca.SDPCA(n_neighbors=8).fit(np.r_[CLEAN, CLEAN * (1 + jitter)])
    assert model.solution_.merged.tolist() == 2 * list(range(40))
    assert sdpca.verify(model)


@pytest.mark.parametrize(
    "graph",
    [
        neighbor_graph(np.r_[CLEAN, np.repeat(CLEAN[:1], 200, axis=0)], 5),
        Graph(4, [[0, 1], [1, 2], [2, 3], [0, 3]], [1, 1, 1, 1e15]),
        Graph(340, [*((0, leaf) for leaf in range(1, 300)), *np.c_[299:339, 300:340]], np.ones(339)),
    ],
    ids=["mostly copies", "a huge edge that never binds", "a long tail"],
)
def test_no_false_alarm(graph):
    with warnings.catch_warnings(action="error", category=OutlierWarning):
        unfold(graph)


@pytest.mark.parametrize("method", [sdpca.LandmarkMVU, sdpca.DomainDecomposition, sdpca.SubtreeEnsemble])
def test_approximations_name_the_row_once(method):
    with pytest.warns(OutlierWarning) as caught:
        method().fit(filled(-9999))
    (message,) = (str(each.message) for each in caught if each.category is OutlierWarning)
    assert "row 7 " in message


@pytest.mark.parametrize("value", [1e100, 1.7e308])
def test_a_fill_value_beyond_the_solvers_is_refused_by_its_row(value):
    with pytest.raises(ValueError, match=r"rows \d and 7 .*fill value"):
        unfold(neighbor_graph(filled(value), 5))


def test_a_model_and_a_checkpoint_with_a_merged_bulk_still_serve(tmp_path):
    options = {"n_neighbors": 5, "checkpoint": tmp_path / "checkpoint"}
    with merging_the_bulk():
        earlier = sdpca.MVU(**options).fit(filled(1e11))
    assert earlier.solution_.merged.max() == 1
    sdpca.save(earlier, tmp_path / "model")
    assert sdpca.verify(tmp_path / "model")
    resumed = sdpca.MVU(**options).fit(filled(1e11)).solution_
    assert (resumed.status, resumed.merged.max()) == (Status.SOLVED, 39)
