import networkx as nx
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

from sdpca import Graph, Status, neighbor_graph, unfold
from sdpca.datasets import swiss_roll
from sdpca.graph.merging import merge
from sdpca_solvers.certificate.bounds import scale_to_feasible, upper_bound
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.certificate.spectrum import Modes, Spectrum, lanczos_proves
from sdpca_solvers.clock import Clock
from sdpca_solvers.linalg.elimination import eliminate
from sdpca_solvers.model.edge_term import EdgeTerm
from sdpca_solvers.model.problem import Problem

every_proof = pytest.mark.parametrize("certificate", ["factorised", "randomised"])


def random_case(seed, certificate="auto"):
    """A problem with unequal masses, arbitrary weights, and the dense eigenpairs of their Laplacian."""
    rng = np.random.default_rng(seed)
    shape = nx.connected_watts_strogatz_graph(int(rng.integers(5, 60)), 4, 0.3, seed=seed)
    plain = merge(Graph.from_networkx(shape)).problem
    n, m = plain.n_nodes, plain.n_edges
    problem = Problem(
        plain.edges, EdgeTerm.hard(rng.lognormal(size=m)), rng.integers(1, 5, n).astype(float), np.zeros(n)
    )
    weights = rng.lognormal(0, 2, m)
    incidence = np.eye(n)[problem.edges[:, 0]] - np.eye(n)[problem.edges[:, 1]]
    values, vectors = scipy.linalg.eigh((incidence.T * weights) @ incidence, np.diag(problem.mass))
    return problem, Spectrum(problem, rng, certificate=certificate), weights, values, vectors


@every_proof
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([1, 2, -1, 0]))
def test_the_bound_is_valid_and_sharp_whatever_the_guess(certificate, seed, guessed_mode):
    problem, spectrum, weights, values, vectors = random_case(seed, certificate)
    bound = upper_bound(problem, spectrum, weights, vectors[:, [guessed_mode]], accuracy=1e-5)
    exact = weights @ problem.sq_lengths / values[1]
    assert bound.certificate == certificate
    assert exact <= bound.value <= exact * (1 + 1e-4)
    assert bound.weights @ problem.sq_lengths == pytest.approx(bound.value)


def test_an_eigensolver_that_misses_the_lowest_mode_cannot_flatter_the_bound(monkeypatch):
    problem, spectrum, weights, values, vectors = random_case(3)
    wrong = Modes(np.array([1.0]), vectors[:, [3]], np.zeros(1))
    monkeypatch.setattr(spectrum, "lowest", lambda *_, **__: wrong)
    bound = upper_bound(problem, spectrum, weights, vectors[:, [3]], accuracy=1e-5)
    assert weights @ problem.sq_lengths / values[1] <= bound.value < np.inf


@pytest.mark.parametrize("weights", [[1.0, 0.0, 1.0], [1.0, -1.0, 1.0], [0.0, 0.0, 0.0]])
def test_weights_that_split_the_graph_prove_nothing(weights):
    problem = Problem(np.array([[0, 1], [1, 2], [2, 3]]), EdgeTerm.hard(np.ones(3)), np.ones(4), np.zeros(4))
    spectrum = Spectrum(problem, np.random.default_rng(0))
    assert upper_bound(problem, spectrum, np.array(weights), np.arange(4.0)[:, None], 1e-5).value == np.inf


def test_the_bound_covers_the_room_inside_merged_groups():
    # A path of lengths 1 and 0.1 with its short edge contracted. Unmerged, it unfolds to 0, 1, 1.1.
    problem = Problem(
        np.array([[0, 1]]), EdgeTerm.hard(np.ones(1)), np.array([1.0, 2.0]), np.array([0.0, 0.1])
    )
    spectrum = Spectrum(problem, np.random.default_rng(0))
    bound = upper_bound(problem, spectrum, np.ones(1), np.array([[0.0], [1.0]]), 1e-6)
    assert bound.value >= 3 * np.var([0, 1, 1.1]) > 2 / 3


def test_any_coordinates_are_made_just_feasible():
    problem, *_ = random_case(0)
    coordinates = scale_to_feasible(
        problem, 5 + np.random.default_rng(0).normal(size=(problem.n_nodes, 3))
    ).coordinates
    ratios = np.linalg.norm(np.subtract(*coordinates[problem.edges.T]), axis=1) / problem.lengths
    assert 1 - 1e-12 <= ratios.max() <= 1 + 1e-15
    np.testing.assert_allclose(problem.mass @ coordinates, 0, atol=1e-12)


@every_proof
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_a_claim_that_is_false_by_a_ten_thousandth_is_rejected(certificate, seed):
    _, spectrum, weights, values, _ = random_case(seed, certificate)
    assert spectrum.prove(weights, values[1] * (1 + 1e-4)) is None
    assert spectrum.prove(weights, values[1] * (1 - 1e-4)) == certificate


@every_proof
@pytest.mark.parametrize("stiffness", [1, 1e6])
def test_one_loose_node_among_thousands_is_found(certificate, stiffness):
    # A leaf of weight w on an infinitely stiff bulk has the mode w·n/(n − 1). Any give only lowers it.
    shape = nx.random_regular_graph(6, 3000, seed=0)
    shape.add_edge(0, 3000)
    problem = merge(Graph.from_networkx(shape), renumber=False).problem
    weights = np.where(problem.edges[:, 1] == 3000, 1.0, 1e5 * stiffness)
    spectrum = Spectrum(problem, np.random.default_rng(0), certificate=certificate)
    assert spectrum.prove(weights, 3001 / 3000 * (1 + 1e-4)) is None
    assert spectrum.prove(weights, 3001 / 3000 * (1 - 1e-2)) == certificate


def test_the_randomised_proof_errs_no_more_often_than_it_states():
    problem, _, weights, values, _ = random_case(1)
    weights, chance = weights / (1.0001 * values[1]), 0.2
    factor = eliminate(problem.edges, weights, 0.01 * problem.mass)
    errors = sum(lanczos_proves(problem, weights, 1.0, factor, chance, lambda: False) for _ in range(400))
    # A standard normal number is within 0.2 of zero 64 times in 400. Over 115 has a chance of 1e-10.
    assert errors <= 115


def test_weights_beyond_a_factorisation_are_still_proven():
    problem = merge(Graph.from_networkx(nx.path_graph(4)), renumber=False).problem
    weights = np.array([1e20, 1.0, 1e20])  # Two rigid pairs on one spring: λ₂ = 1.
    spectrum = Spectrum(problem, np.random.default_rng(0))
    assert spectrum.prove(weights, 0.9999) == "randomised"
    assert spectrum.prove(weights, 1.0001) is None


@every_proof
@pytest.mark.parametrize("points", [swiss_roll(600)[0], np.random.default_rng(0).random((300, 6))])
def test_the_proof_that_is_demanded_is_the_one_given(points, certificate, verified_gap):
    graph = neighbor_graph(points, 8)
    solution = unfold(graph, certificate=certificate)
    assert (solution.status, solution.certificate) == (Status.SOLVED, certificate)
    assert verified_gap(graph, solution) <= solution.gap + 1e-9


@pytest.fixture(scope="module")
def expander():
    return Graph.from_networkx(nx.random_regular_graph(16, 4000, seed=0))


def test_a_graph_that_fills_in_gets_the_randomised_proof(expander):
    solution = unfold(expander, tol=0.05)
    assert (solution.status, solution.certificate) == (Status.SOLVED, "randomised")


def test_a_demanded_factorisation_that_cannot_fit_is_refused(expander):
    with pytest.raises(ValueError, match="factorised certificate would need"):
        unfold(expander, certificate="factorised", memory_limit=4e7)
    with pytest.raises(ValueError, match="certificate must be one of"):
        unfold(expander, certificate="estimated")


def test_a_bound_that_time_left_unproven_is_estimated_and_solves_nothing():
    problem, _, weights, _, vectors = random_case(2)
    run = Run(
        problem,
        tol=0.999999,
        clock=Clock(),
        callback=None,
        rng=np.random.default_rng(0),
        certificate="randomised",
    )
    run.spectrum.is_out_of_time = lambda: True

    def offer(run):
        run.offer_coordinates(vectors[:, 1:3])
        run.offer_weights(weights)
        return Status.TIME_LIMIT

    solution = run.execute("", offer)
    assert solution.gap <= run.tol
    assert (solution.status, solution.certificate) == (Status.TIME_LIMIT, "estimated")
    assert not solution.history[-1].certified


def test_the_solver_stops_early_enough_for_the_proof(expander):
    problem = merge(expander).problem
    options = {"tol": 1e-3, "callback": None, "rng": np.random.default_rng(0)}
    for certificate in ("randomised", "factorised"):
        run = Run(problem, clock=Clock(1000), certificate=certificate, **options)
        assert 0 < run.seconds_left < run.clock.seconds_left
    assert Run(problem, clock=Clock(), **options).seconds_left == np.inf
