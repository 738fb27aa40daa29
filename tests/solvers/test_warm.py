from dataclasses import replace

import numpy as np
import pytest

from sdpca import Graph, neighbor_graph, unfold
from sdpca.datasets import swiss_roll
from sdpca.graph.merging import merge
from sdpca_solvers.alm.settling import Schedule, SmoothedSprings, settle
from sdpca_solvers.linalg.laplacian import incidence_of


@pytest.fixture(scope="module")
def roll():
    graph = neighbor_graph(swiss_roll(700)[0], 8)
    return graph, unfold(graph)


@pytest.fixture(scope="module")
def thinned(roll):
    """The roll without every 50th edge, and its old answer."""
    graph, solution = roll
    kept = np.arange(len(graph.edges)) % 50 > 0
    start = replace(solution, multipliers=solution.multipliers[kept])
    return Graph(graph.n_nodes, graph.edges[kept], graph.lengths[kept]), start


def chain(n_nodes):
    edges = np.c_[np.arange(n_nodes - 1), np.arange(1, n_nodes)]
    return merge(Graph(n_nodes, edges, np.ones(n_nodes - 1)), renumber=False).problem


def test_settling_finds_the_tensions_of_a_pulled_chain():
    problem, places = chain(4), 0.9 * np.arange(4.0)[:, None]
    springs = SmoothedSprings(np.ones(3), np.zeros(3), np.ones(3), np.full(3, 1e-9))
    forces = np.array([[-1.5], [-0.5], [0.5], [1.5]])
    schedule, is_awake = Schedule(200.0, 1e-9, 0), np.ones(4, dtype=bool)
    settle(incidence_of(problem), springs, forces, problem.mass, schedule, is_awake, False, places)
    np.testing.assert_allclose(np.diff(places[:, 0]), 1, atol=1e-6)
    np.testing.assert_allclose(springs.weights, [1.5, 2, 1.5], atol=1e-5)


def test_coordinates_near_the_optimum_are_kept_and_improved(roll, verified_gap):
    graph, cold = roll
    warm = unfold(graph, warm_start=unfold(graph, tol=0.02).coordinates)
    assert verified_gap(graph, warm) <= 1e-3
    assert warm.history[0].lower_bound > 0.97 * cold.upper_bound > cold.history[0].lower_bound


@pytest.mark.parametrize("backend", ["direct", "matrix-free"])
def test_dropped_edges_are_adjusted_to(thinned, backend, verified_gap):
    graph, start = thinned
    seen = []
    warm = unfold(graph, warm_start=start, callback=seen.append, solver_options={"backend": backend})
    assert verified_gap(graph, warm) <= 1e-3
    assert [progress.iteration for progress in seen] == list(range(len(warm.history)))
    assert all(progress.lower_bound > 0.9 * warm.upper_bound for progress in seen)


@pytest.mark.parametrize(
    ("options", "status", "last"),
    [
        ({"callback": lambda progress: progress.iteration == 1}, "cancelled", 1),
        ({"solver_options": {"max_iter": 1}}, "max_iter", 1),
        ({"time_limit": 0}, "time_limit", 0),
    ],
)
def test_an_adjustment_obeys_the_limits(thinned, options, status, last, verified_gap):
    graph, start = thinned
    warm = unfold(graph, tol=1e-6, warm_start=start, **options)
    assert (warm.status, warm.history[-1].iteration) == (status, last)
    assert verified_gap(graph, warm) <= warm.gap + 1e-9


def test_an_adjusted_answer_reaches_the_checkpoint(thinned, tmp_path):
    graph, start = thinned
    warm = unfold(graph, warm_start=start, checkpoint=tmp_path / "state.npz")
    stored = np.load(tmp_path / "state.npz")["coordinates_1"]
    assert np.sum(stored**2) == pytest.approx(warm.lower_bound, rel=0.01)
