"""What the solver does only at scale, tried on small graphs."""

import networkx as nx
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes
from scipy.sparse.csgraph import connected_components, dijkstra

from sdpca import Graph, Status, neighbor_graph, unfold
from sdpca.datasets import swiss_roll
from sdpca.graph.merging import merge
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.clock import Clock
from sdpca_solvers.layout import coarsened, first_layout
from sdpca_solvers.linalg.boundary import step_past_outliers
from sdpca_solvers.lowrank import LowRank
from sdpca_solvers.lowrank.ipm import PathFollower
from sdpca_solvers.lowrank.settings import Settings
from sdpca_solvers.lowrank.start import cold_iterate, first_iterate


def run_on(graph):
    return Run(merge(graph).problem, tol=1e-3, clock=Clock(), callback=None, rng=np.random.default_rng(0))


@pytest.fixture(scope="module")
def roll():
    return neighbor_graph(swiss_roll(1500)[0])


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 30))
def test_a_step_passes_just_as_many_outliers_as_allowed(seed, n_outliers):
    rng = np.random.default_rng(seed)
    values, changes = rng.uniform(0.1, 1, 40), rng.standard_normal(40)
    crossings = np.sort(np.where(changes < 0, -values / changes, np.inf))
    assert step_past_outliers(values, changes, n_outliers, 2.0) == pytest.approx(
        min(crossings[n_outliers], 2)
    )


def test_skipping_blocking_edges_lowers_the_barrier_further_and_stays_inside(roll):
    def after_steps(settings):
        run = run_on(roll)
        follower = PathFollower(run, first_iterate(run, 2, 2, settings), "direct", 2, settings)
        assert follower.follow_path(4) is Status.MAX_ITER
        return follower.iterate

    skipping, careful = after_steps(Settings()), after_steps(Settings(blocking_share=0.0))
    assert skipping.complementarity < careful.complementarity
    assert min(skipping.slacks.min(), skipping.multipliers.min()) > 0


def test_skipping_blocking_edges_changes_no_optimum(roll):
    careful = run_on(roll).execute(
        "", lambda run: LowRank().solve_with(Settings(blocking_share=0.0), run, None)
    )
    skipping = unfold(roll, solver="lowrank")
    assert skipping.status is careful.status is Status.SOLVED
    assert max(skipping.lower_bound, careful.lower_bound) <= min(skipping.upper_bound, careful.upper_bound)


@pytest.mark.parametrize("by_interrupt", [False, True])
@pytest.mark.slow
def test_a_solve_cut_short_is_not_shrunk_by_its_worst_edge(roll, by_interrupt, verified_gap):
    def stop(progress):
        if by_interrupt and progress.iteration == 4:
            raise KeyboardInterrupt
        return progress.iteration == 4

    solution = unfold(roll, callback=stop)
    assert solution.status is Status.CANCELLED
    assert verified_gap(roll, solution) < 1
    assert solution.lower_bound > 0.9 * unfold(roll).upper_bound


def test_a_coarse_graph_keeps_the_mass_and_shortens_no_path(roll):
    problem = merge(roll).problem
    coarse, cells, reach = coarsened(problem, np.random.default_rng(0))
    seeds = np.flatnonzero(reach == 0)
    distances = dijkstra(problem.adjacency(), indices=seeds)
    np.testing.assert_array_equal(cells, distances.argmin(axis=0))
    assert np.all(coarse.lengths >= (1 - 1e-12) * distances[:, seeds][tuple(coarse.edges.T)])
    assert coarse.mass.sum() == problem.mass.sum()
    assert connected_components(coarse.adjacency())[0] == 1


def test_a_coarse_layout_has_the_shape_of_a_strip():
    points = np.random.default_rng(0).uniform(size=(3000, 2)) * [8, 1]
    problem = merge(neighbor_graph(points), renumber=False).problem
    layout = problem.centred(first_layout(problem, 2, np.random.default_rng(0), large_from=100))
    points -= points.mean(axis=0)
    rotation, scale = orthogonal_procrustes(layout, points)
    assert problem.is_wide
    assert np.linalg.norm(layout @ rotation * scale / np.sum(layout**2) - points) < 0.1 * np.linalg.norm(
        points
    )


def test_a_far_outlier_is_not_lost_in_its_cell():
    chain = Graph.from_networkx(nx.path_graph(1000))
    graph = Graph(1000, chain.edges, np.r_[np.ones(998), 1e5])
    layout = first_layout(merge(graph, renumber=False).problem, 2, np.random.default_rng(0), large_from=100)
    assert np.linalg.norm(layout[-1] - layout[-2]) > 1e4


@pytest.mark.parametrize("shape", ["wide", "narrow"])
def test_the_start_of_a_large_graph_leads_to_the_optimum(shape):
    sides = [30, 1] if shape == "wide" else [1, 1, 1]
    run = run_on(neighbor_graph(np.random.default_rng(0).uniform(size=(800, len(sides))) * sides))
    assert run.problem.is_wide == (shape == "wide")
    iterate = cold_iterate(run.problem, first_layout(run.problem, None, run.rng, large_from=100), Settings())
    assert PathFollower(run, iterate, "auto", 20, Settings()).follow_path(100) is Status.SOLVED


@pytest.mark.skipif(numba.get_num_threads() < 2, reason="There is one thread.")
def test_a_second_thread_changes_no_bit():
    graph = neighbor_graph(swiss_roll(3000)[0], 60)  # Enough edges to share out each product.
    options = {"solver": "lowrank", "solver_options": {"backend": "matrix-free", "rank": 6, "max_iter": 2}}
    together, n_threads = unfold(graph, **options), numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        alone = unfold(graph, **options)
    finally:
        numba.set_num_threads(n_threads)
    np.testing.assert_array_equal(together.coordinates, alone.coordinates)


def test_a_graph_whose_factor_is_costly_still_gets_a_proof():
    graph = neighbor_graph(np.random.default_rng(0).uniform(size=(7000, 7)) * [2, 1.5, 1, 1, 1, 1, 1])
    assert not run_on(graph).spectrum.factorises_cheaply
    solution = unfold(graph, solver="lowrank", tol=1e-2)
    assert solution.status is Status.SOLVED
    assert solution.certificate != "estimated"
