from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import sdpca

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The neighbour graph has")]


def test_a_slice_of_the_stress_run_is_solved(load):
    # Eighty seeds in a row cover every kind.
    outcomes = [load("stress").run_case(seed, sizes=(8, 120)) for seed in range(160)]
    assert [outcome for outcome in outcomes if outcome.verdict != "solved"] == []


@pytest.mark.parametrize(
    "forge",
    [
        lambda true: {"coordinates": 1.001 * true.coordinates},
        lambda true: {"coordinates": 0.999 * true.coordinates},
        lambda true: {"multipliers": np.ones_like(true.multipliers)},
        lambda true: {"multipliers": -true.multipliers},
        lambda true: {"lower_bound": 1.0001 * true.lower_bound},
        lambda true: {"upper_bound": true.lower_bound},
    ],
    ids=[
        "stretched",
        "shrunk",
        "weak multipliers",
        "negative multipliers",
        "high lower bound",
        "low upper bound",
    ],
)
def test_a_forged_answer_is_found_out(load, monkeypatch, forge):
    true = sdpca.unfold(load("stress_cases").make_case(0, (8, 40)).graph)
    monkeypatch.setattr(sdpca, "unfold", lambda graph: replace(true, **forge(true)))
    assert load("stress").run_case(0, (8, 40)).verdict == "falsely solved"


def test_connectivity_agrees_with_an_eigensolver_and_outlasts_it(load):
    connectivity = load("stress_proof").algebraic_connectivity
    graph = nx.connected_watts_strogatz_graph(30, 4, 0.3, seed=0)
    expected = np.linalg.eigvalsh(nx.laplacian_matrix(graph).toarray())[1]
    assert connectivity(30, np.array(graph.edges), np.ones(60)) == pytest.approx(expected)
    # A stiff edge makes one node of mass 2, and 1/2 + 1/1 of the other edge's weight is left.
    assert connectivity(3, np.array([[0, 1], [1, 2]]), np.array([1e30, 1.0])) == pytest.approx(1.5)
