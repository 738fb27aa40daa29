import signal

import networkx as nx
import numpy as np
import pytest

from sdpca import Graph, Status, neighbor_graph, unfold
from sdpca.datasets import swiss_roll
from sdpca.graph.merging import merge
from sdpca_solvers import preconditioner
from sdpca_solvers.certificate.spectrum import Spectrum
from sdpca_solvers.linalg.complete import CompleteFactor
from sdpca_solvers.linalg.incomplete import IncompleteFactor
from sdpca_solvers.lowrank.newton import NewtonSystem
from sdpca_solvers.lowrank.settings import DEFAULTS
from sdpca_solvers.lowrank.start import interior_iterate


@pytest.fixture(scope="module")
def roll():
    return neighbor_graph(swiss_roll(700)[0], 8)


@pytest.mark.parametrize("max_shrink", [None, 0.1])
def test_the_newton_direction_cancels_the_residual_to_first_order(max_shrink):
    """Finite differences of the central path's equations, written out densely."""
    rng = np.random.default_rng(0)
    points = rng.standard_normal((15, 3))
    problem = merge(neighbor_graph(np.r_[points, points[:3]], 5), max_shrink).problem
    n, mass, limits = problem.n_nodes, problem.mass[:, None], problem.term.sq_stretch_limits
    slacks, multipliers, targets = rng.random((3, *limits.shape))
    multipliers[0] += 50
    iterate = interior_iterate(
        problem, rng.standard_normal((n, 3)), slacks + 0.1, multipliers, 0.1, settings=DEFAULTS
    )
    incidence = np.eye(n)[problem.edges[:, 0]] - np.eye(n)[problem.edges[:, 1]]
    axis_target = 0.3
    start = iterate.coordinates, iterate.slacks, iterate.multipliers, iterate.axis_multipliers

    def residuals(Y, slacks, multipliers, Z):
        vectors = incidence @ Y
        forces = incidence.T @ (vectors * (problem.term.sides @ multipliers / problem.sq_lengths)[:, None])
        # The solver leaves out the concave term, which amounts to holding this Y fixed.
        stationarity = forces - mass * Y - mass * start[0] @ Z
        centring = Z @ problem.gram(Y) @ np.linalg.inv(problem.gram(start[0]))
        return (
            problem.term.sides[:, None] * (np.sum(vectors**2, axis=1) / problem.sq_lengths - limits) + slacks,
            slacks * multipliers - targets,
            stationarity,
            (centring + centring.T) / 2 - axis_target * np.linalg.inv(problem.gram(start[0])),
        )

    direct = preconditioner.choose_preconditioner(problem, Spectrum(problem, rng), 3, "direct")
    system = NewtonSystem(problem, 3, direct, must_stop=lambda: False)
    system.linearise(iterate)
    system.factorise(theta=1.0)
    direction = system.solve(targets, axis_target, tolerance=1e-28, max_steps=200)
    assert direction.is_convex
    ahead, behind = (
        residuals(*(value + h * change for value, change in zip(start, direction[:4], strict=True)))
        for h in (1e-5, -1e-5)
    )
    for now, after, before in zip(residuals(*start), ahead, behind, strict=True):
        np.testing.assert_allclose((after - before) / 2e-5, -now, atol=1e-6 * np.abs(now).max())


@pytest.mark.parametrize("name", ["direct", "matrix-free"])
def test_both_back_ends_reach_a_tight_gap(roll, name, verified_gap):
    solution = unfold(roll, tol=1e-6, solver_options={"backend": name})
    assert solution.status is Status.SOLVED
    assert verified_gap(roll, solution) <= 1e-6


def test_the_back_end_follows_the_fill():
    rng = np.random.default_rng(0)

    def chosen(points, rank):
        problem = merge(neighbor_graph(points)).problem
        return type(
            preconditioner.choose_preconditioner(problem, Spectrum(problem, rng), rank, "auto").factor
        )

    assert chosen(swiss_roll(3000)[0], rank=2) is CompleteFactor
    assert chosen(rng.standard_normal((3000, 20)), rank=8) is IncompleteFactor


def test_the_rank_grows_to_what_the_optimum_needs():
    """Seven points at most 1 apart spread furthest as a regular simplex."""
    solution = unfold(Graph.from_networkx(nx.complete_graph(7)), solver_options={"rank": 1})
    assert solution.status is Status.SOLVED
    assert solution.history[0].rank == 1
    assert solution.coordinates.shape[1] >= 6


def test_dead_axes_are_dropped(roll):
    solution = unfold(roll, solver_options={"rank": 9})
    assert solution.status is Status.SOLVED
    assert solution.history[-2].rank < 9


def test_too_low_a_rank_stalls_with_a_true_gap(verified_gap):
    graph = Graph.from_networkx(nx.complete_graph(10))
    solution = unfold(graph, solver_options={"max_rank": 2})
    assert solution.status is Status.STALLED
    assert solution.lower_bound < 0.9 * 4.5 < 4.5 <= solution.upper_bound
    assert verified_gap(graph, solution) <= solution.gap + 1e-9


@pytest.mark.slow
def test_an_unreachable_tolerance_stalls_near_the_optimum(verified_gap):
    graph = neighbor_graph(swiss_roll(150)[0], 8)
    solution = unfold(graph, tol=1e-15)
    assert solution.status is Status.STALLED
    assert verified_gap(graph, solution) <= solution.gap + 1e-9 < 1e-6


def interrupt(progress):
    if progress.iteration == 7:
        signal.raise_signal(signal.SIGINT)


@pytest.mark.usefixtures("ctrl_c_is_heard")
@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"solver_options": {"max_iter": 7}}, Status.MAX_ITER),
        ({"callback": lambda progress: progress.iteration == 7}, Status.CANCELLED),
        ({"callback": interrupt}, Status.CANCELLED),
    ],
    ids=["max_iter", "callback", "ctrl-c"],
)
def test_an_early_stop_returns_the_best_so_far(roll, options, status, verified_gap):
    solution = unfold(roll, **options)
    assert solution.status is status
    assert len(solution.history) == 8
    assert 1e-3 < verified_gap(roll, solution) <= solution.gap < 0.5


def test_an_interrupted_proof_keeps_the_coordinates(roll, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Spectrum, "prove", interrupted)
    solution = unfold(roll)
    assert solution.status is Status.CANCELLED
    assert solution.lower_bound > 0
    assert (solution.upper_bound, solution.gap) == (np.inf, 1)


def test_an_error_in_the_callback_is_not_swallowed(roll):
    def fail(_):
        raise np.linalg.LinAlgError("mine")

    with pytest.raises(np.linalg.LinAlgError, match="mine"):
        unfold(roll, callback=fail)


def test_a_warm_start_begins_near_the_optimum(roll, verified_gap):
    cold = unfold(roll)
    assert len(unfold(roll, warm_start=cold).history) == 1

    lengths = roll.lengths * np.random.default_rng(0).uniform(0.999, 1.001, len(roll.lengths))
    for graph, tol in (Graph(roll.n_nodes, roll.edges, lengths), 1e-3), (roll, 1e-5):
        warm = unfold(graph, tol=tol, warm_start=cold)
        assert verified_gap(graph, warm) <= tol
        assert warm.history[0].lower_bound > 0.99 * warm.upper_bound


@pytest.mark.parametrize("start", ["zeros", "constant", "line", "noise", "wide", "huge", "other graph"])
def test_a_poor_warm_start_does_no_harm(roll, start, verified_gap):
    rng = np.random.default_rng(0)
    warm_start = {
        "zeros": lambda: np.zeros((700, 2)),
        "constant": lambda: np.full((700, 2), 0.1),
        "wide": lambda: rng.standard_normal((700, 300)),
        "line": lambda: np.arange(700.0)[:, None],
        "noise": lambda: 1e-6 * rng.standard_normal((700, 4)),
        "huge": lambda: 1e200 * swiss_roll(700)[0],
        "other graph": lambda: unfold(Graph(700, roll.edges, rng.permutation(roll.lengths))),
    }[start]()
    solution = unfold(roll, warm_start=warm_start)
    assert solution.status is Status.SOLVED
    assert verified_gap(roll, solution) <= 1e-3


def test_a_warm_start_of_high_rank_is_cut_down(verified_gap):
    graph = neighbor_graph(swiss_roll(200)[0], 7)
    rough = unfold(graph, solver="barrier", callback=lambda progress: progress.iteration == 3)
    solution = unfold(graph, warm_start=rough)
    assert solution.history[0].rank <= 8 < len(rough.eigenvalues)
    assert verified_gap(graph, solution) <= 1e-3


@pytest.mark.parametrize("jitter", [1e-4, 1e-7])
def test_very_short_edges_are_solved_without_merging(jitter):
    points = swiss_roll(300)[0]
    copies = points + jitter * np.sign(np.random.default_rng(0).standard_normal(points.shape))
    solution = unfold(neighbor_graph(np.r_[points, copies], 16))
    assert solution.status is Status.SOLVED
    assert solution.merged.max() == 599


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("distance", [1e7, 1e9])
def test_an_outlier_can_leave_a_single_axis(distance, seed):
    """The others are a speck beside it, so the optimum is that of two masses."""
    points = np.r_[np.random.default_rng(seed).random((60, 2)), [[distance, 0]]]
    solution = unfold(neighbor_graph(points))
    optimum = 60 / 61 * distance**2
    assert solution.lower_bound <= (1 + 1e-6) * optimum <= (1 + 2e-6) * solution.upper_bound
    # At 1e9 the speck's edges are on the verge of being merged, which can stall the solve.
    assert solution.status is Status.SOLVED or (distance == 1e9 and solution.gap < 0.02)
