import tracemalloc

import networkx as nx
import numpy as np
import pytest
import scipy.linalg

from sdpca import Graph, Status, neighbor_graph, unfold
from sdpca.datasets import swiss_roll
from sdpca.graph.merging import merge
from sdpca_solvers.barrier import BarrierCG, newton, stochastic
from sdpca_solvers.barrier.dense import TreeProgram
from sdpca_solvers.barrier.dual_point import DualPoint, first_weights
from sdpca_solvers.barrier.rows import RowProgram, maximise_trace
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.clock import Clock
from sdpca_solvers.linalg.dense import inverse_of


def small_problem(max_shrink=None):
    points = np.random.default_rng(0).standard_normal((14, 3))
    return merge(neighbor_graph(np.r_[points, points[:2]], 4), max_shrink).problem


def central_differences(function, at):
    steps = 1e-5 * np.diag(at)
    return np.array([(function(at + step) - function(at - step)) / (2 * step.sum()) for step in steps])


class DenseDual:
    """``S = L(w) − mass`` on centred vectors, written out."""

    def __init__(self, problem):
        root = np.sqrt(problem.mass)
        basis = scipy.linalg.null_space(root[None]) / root[:, None]
        self.rows = basis[problem.edges[:, 0]] - basis[problem.edges[:, 1]]

    def slack(self, weights):
        return (self.rows.T * weights) @ self.rows - np.eye(self.rows.shape[1])


def dual_point(n_modes):
    problem = small_problem()
    run = Run(problem, tol=1e-3, clock=Clock(), callback=None, rng=np.random.default_rng(0))
    weights, modes = first_weights(problem, run.spectrum, problem.n_nodes - 1)
    return run, DualPoint(problem, run.spectrum, weights, modes.first(n_modes))


def exact_rest(point):
    return np.diag(point.B @ point.apply_rest(point.B.T.toarray(), tolerance=1e-13))


PROGRAMS = {
    "tree": lambda: TreeProgram(small_problem()),
    "band": lambda: TreeProgram(small_problem(0.1)),
    "rows": lambda: RowProgram(np.random.default_rng(0).standard_normal((30, 5))),
}
every_program = pytest.mark.parametrize("make_program", PROGRAMS.values(), ids=PROGRAMS)


@every_program
def test_the_dense_gradient_and_hessian_match_finite_differences(make_program):
    program = make_program()
    at = program.sides @ program.first_point().multipliers
    at *= np.random.default_rng(1).uniform(1, 2, len(at))

    def slack(multipliers):
        return program.adjoint(multipliers) - program.C

    def gradient(multipliers):
        return -program.loads(inverse_of(slack(multipliers)))

    numeric = central_differences(lambda multipliers: -np.linalg.slogdet(slack(multipliers))[1], at)
    np.testing.assert_allclose(gradient(at), numeric, rtol=1e-6)
    hessian = np.zeros((len(at), len(at)))
    program.schur_complement(inverse_of(slack(at)), inverse_of(slack(at)), hessian)
    expected = np.tril(central_differences(gradient, at))
    np.testing.assert_allclose(hessian, expected, atol=1e-7 * expected.max())


@every_program
def test_a_full_newton_step_meets_the_linear_equations(make_program):
    program = make_program()
    point = program.first_point()
    targets = point.mu * np.random.default_rng(0).random(point.slacks.shape)
    system = newton.NewtonSystem(program, point, np.zeros((len(targets.T), len(targets.T))))
    step = system.solve(point.mu / 2 * inverse_of(point.S), targets)
    after = point.moved(step, 1.0, 1.0)
    excess = program.sides[:, None] * (program.loads(after.Z) - program.limits)
    np.testing.assert_allclose(excess + after.slacks, 0, atol=1e-9)
    np.testing.assert_allclose(
        after.S, program.adjoint(program.sides @ after.multipliers) - program.C, atol=1e-9
    )
    np.testing.assert_allclose(after.slacks * after.multipliers - step.slacks * step.multipliers, targets)


@pytest.mark.parametrize(("max_iter", "least_share"), [(2, 0.0), (100, 1 - 1e-8)])
def test_dense_rows_bracket_a_known_optimum(max_iter, least_share):
    """Orthogonal rows of norm ``s`` each allow ``1/s²`` of the trace, and much shorter rows never bind."""
    rng = np.random.default_rng(0)
    norms = np.array([0.5, 1.0, 2.0, 30.0])
    rows = np.r_[
        norms[:, None] * np.linalg.qr(rng.standard_normal((4, 4))).Q, rng.uniform(-0.1, 0.1, (20, 4))
    ]
    kernel, upper_bound = maximise_trace(rows, gap=1e-8, max_iter=max_iter)
    assert np.linalg.eigvalsh(kernel)[0] > 0
    assert np.diag(rows @ kernel @ rows.T).max() <= 1 + 1e-12
    assert least_share * upper_bound <= np.trace(kernel) <= np.sum(norms**-2) <= upper_bound


@pytest.mark.parametrize("emphasis", [1.0, 7.0])
def test_the_sparse_gradient_matches_finite_differences(emphasis):
    _, point = dual_point(n_modes=3)
    problem, dense, mu = point.problem, DenseDual(point.problem), 0.3

    def barrier(weights):
        logs = np.log(np.linalg.eigvalsh(dense.slack(weights)))
        edge_terms = problem.sq_lengths @ weights / mu - problem.barrier_shares @ np.log(weights)
        return edge_terms - emphasis * logs[:3].sum() - logs[3:].sum()

    gradient = stochastic.gradient(point, exact_rest(point), mu, emphasis)
    np.testing.assert_allclose(gradient, central_differences(barrier, point.weights), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("n_modes", [0, 3])
def test_the_sampled_gradient_is_unbiased(n_modes):
    run, point = dual_point(n_modes)
    dense = DenseDual(point.problem)
    expected = np.einsum("ei,ie->e", dense.rows, np.linalg.solve(dense.slack(point.weights), dense.rows.T))
    samples = np.array([point.sample_rest(run.rng, 400, tolerance=1e-10) for _ in range(100)])
    estimate = samples.mean(axis=0) + np.sum(point.BZ**2, axis=1)
    standard_error = samples.std(axis=0) / np.sqrt(len(samples))
    assert np.all(np.abs(estimate - expected) < 4 * standard_error)
    assert np.all(standard_error < 0.02 * expected)


@pytest.mark.parametrize("n_modes", [3, 13])
def test_the_sparse_step_inverts_its_hessian(n_modes):
    """With every mode exact, the model is the true Hessian of ``−emphasis·log det S``, plus the diagonal."""
    run, point = dual_point(n_modes)
    model = stochastic.NewtonModel(run, n_modes)
    dense, low = DenseDual(point.problem), point.BZ @ point.BZ.T
    whole = dense.rows @ np.linalg.solve(dense.slack(point.weights), dense.rows.T)
    diagonal, slope = point.weights**-2, run.rng.standard_normal(len(low)) / point.weights
    hessian = np.diag(diagonal) + model.emphasis * low * (2 * whole - low)
    step = model.step(point, slope, diagonal, mu=1.0)
    np.testing.assert_allclose(hessian @ step.weights, -slope, atol=1e-4 * np.abs(slope).max())


def test_barrier_reaches_a_tight_gap_at_full_rank(verified_gap):
    graph = Graph.from_networkx(nx.paley_graph(29).to_undirected())
    solution = unfold(graph, solver="barrier", tol=1e-8)
    assert verified_gap(graph, solution) <= 1e-8
    # The graph looks the same from every edge, so equal weights are optimal. Their λ₂ is 14-fold.
    np.testing.assert_allclose(solution.eigenvalues[:14], 203 / ((29 - 29**0.5) / 2) / 14, rtol=1e-6)


def test_barrier_refuses_a_big_graph_with_an_estimate():
    with pytest.raises(ValueError, match=r"about [\d,.]+ GB for 20,000 nodes.*'lowrank'"):
        unfold(Graph.from_networkx(nx.path_graph(20_000)), solver="barrier")


def test_barrier_cg_stays_strictly_feasible():
    inside = []

    class WatchedRun(Run):
        def offer_weights(self, weights, estimated_bound=np.inf):
            inside.append(weights.min() > 0 and self.spectrum.prove(weights, 1.0))
            super().offer_weights(weights, estimated_bound)

    problem = merge(neighbor_graph(swiss_roll(400)[0], 6)).problem
    run = WatchedRun(problem, tol=1e-2, clock=Clock(), callback=None, rng=np.random.default_rng(0))
    assert BarrierCG().solve(run, None) is Status.SOLVED
    assert inside
    assert all(inside)


@pytest.mark.slow
def test_barrier_cg_works_alone_in_little_memory(verified_gap):
    graph = neighbor_graph(swiss_roll(1200)[0], 6)
    unfold(graph, solver="barrier-cg", solver_options={"max_iter": 1})  # Compiling takes memory too.
    tracemalloc.start()
    solution = unfold(graph, solver="barrier-cg", tol=1e-2)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert verified_gap(graph, solution) <= 1e-2
    assert solution.solver == "barrier-cg"
    assert peak_bytes < 8 * graph.n_nodes**2 / 2


@pytest.mark.parametrize(("solver", "scheme"), [("barrier", "inverse-update"), ("barrier-cg", "columns")])
def test_the_plain_schemes_descend_and_report_their_true_gap(solver, scheme, verified_gap):
    graph = neighbor_graph(swiss_roll(40)[0], 6)
    solution = unfold(graph, solver=solver, solver_options={"scheme": scheme, "max_iter": 25})
    assert solution.status is Status.MAX_ITER
    assert 1e-3 < verified_gap(graph, solution) <= solution.gap + 1e-9
    assert solution.upper_bound < 0.8 * solution.history[0].upper_bound


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"solver": "barrier-cg", "constraints": "equality"}, "no equality constraints"),
        ({"solver": "barrier", "warm_start": np.ones((5, 1))}, "no warm start"),
        ({"solver": "barrier", "solver_options": {"scheme": "columns"}}, "newton, inverse-update"),
        ({"solver": "barrier-cg", "solver_options": {"n_probes": 0}}, "positive integer"),
    ],
)
def test_what_a_barrier_solver_cannot_do_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        unfold(Graph.from_networkx(nx.path_graph(5)), **options)
