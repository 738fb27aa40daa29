import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdpca import Graph, judge, neighbor_graph, unfold
from sdpca.datasets import swiss_roll

# A straight chain of three has variance 2, and equal weights prove it.
CHAIN = Graph(3, [(0, 1), (1, 2)], [1, 1])
STRAIGHT, BENT = np.array([[0.0, 0], [1, 0], [2, 0]]), np.array([[1.0, 0], [0, 0], [0, 1]])
CYCLE = Graph.from_networkx(nx.cycle_graph(12))
CYCLE_OPTIMUM = 12 / (4 * np.sin(np.pi / 12) ** 2)
ROLL = neighbor_graph(swiss_roll(200)[0])


@pytest.mark.parametrize("scale", [1e-200, 0.1, 1.0, 10.0, 1e200])
@pytest.mark.parametrize(
    ("coordinates", "status", "lower_bound"), [(STRAIGHT, "solved", 2), (BENT, "unsolved", 4 / 3)]
)
def test_only_the_shape_of_an_answer_counts(coordinates, status, lower_bound, scale):
    found = judge(CHAIN, scale * (coordinates + 5), np.ones(2) / scale)

    assert (found.status, found.supplied) == (status, None)
    assert (found.lower_bound, found.upper_bound) == pytest.approx((lower_bound, 2), rel=1e-5)


def test_a_gram_matrix_counts_by_its_positive_part():
    gram = BENT @ BENT.T
    gram[1, 1] = -100.0
    found = judge(CHAIN, gram=gram, multipliers=[1, 1])
    assert (found.lower_bound, found.rank) == (pytest.approx(4 / 3), 2)


def test_the_missing_half_is_supplied_and_named():
    primal, dual = judge(CHAIN, BENT), judge(CHAIN, multipliers=[1.0, 3.0])
    connectivity = 4 - np.sqrt(7)

    assert (primal.supplied, primal.gap) == ("multipliers", pytest.approx(1 / 3, rel=1e-3))
    assert (dual.supplied, dual.lower_bound) == ("coordinates", pytest.approx(2, rel=1e-3))
    assert 0.9 * 4 / connectivity < dual.upper_bound <= 1.0001 * 4 / connectivity


@settings(max_examples=40, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), noise=st.sampled_from([1e-6, 1e-3, 0.03, 3.0]))
def test_no_answer_proves_a_false_bound(verified_gap, seed, noise):
    rng, angles = np.random.default_rng(seed), 2 * np.pi * np.arange(12) / 12
    circle = np.c_[np.cos(angles), np.sin(angles), np.zeros(12)] / (2 * np.sin(np.pi / 12))
    found = judge(CYCLE, circle + rng.normal(0, noise, (12, 3)), 1 + rng.normal(0, noise, 12))
    object.__setattr__(found, "merged", np.arange(12))

    assert found.lower_bound <= CYCLE_OPTIMUM * (1 + 1e-12) <= found.upper_bound * (1 + 1e-9)
    assert verified_gap(CYCLE, found) <= found.gap + 1e-9
    assert found.gap < 20 * noise + 1e-4


def test_an_answer_that_only_just_passes_is_upheld():
    own = unfold(ROLL)
    assert judge(ROLL, own.coordinates, own.multipliers, tol=own.gap).status == "solved"


def test_one_stretched_edge_and_one_loose_node_do_not_spoil_an_answer():
    own = unfold(ROLL, tol=1e-6)
    coordinates, multipliers = own.coordinates.copy(), own.multipliers.copy()
    i, j = ROLL.edges[shortest := ROLL.lengths.argmin()]
    coordinates[i] = coordinates[j] + np.eye(coordinates.shape[1])[0] * 1.5 * ROLL.lengths[shortest]
    degrees = np.bincount(ROLL.edges.ravel(), np.repeat(multipliers, 2))
    multipliers[(ROLL.edges == degrees.argmin()).any(axis=1)] = 0
    found = judge(ROLL, coordinates, multipliers)

    assert found.violation == pytest.approx(0.5, abs=0.01)
    assert found.lower_bound <= own.upper_bound and own.lower_bound <= found.upper_bound
    assert found.gap < 0.02


def test_the_multipliers_of_parallel_edges_add_up():
    doubled = Graph(4, [(0, 1), (1, 0), (1, 2), (2, 3), (2, 2), (3, 1)], [1, 1, 1, 0, 0, 1])
    found = judge(doubled, [0, 1, 2, 2], [0.25, 1.0, 0.5, 7.0, 9.0, 1.0], tol=1e-6)
    assert (found.status, found.upper_bound) == ("solved", pytest.approx(2.75))


def test_bands_and_penalties_are_judged_as_posed():
    triangle = Graph(3, [(0, 1), (1, 2), (0, 2)], [1, 1, 2.5])
    assert judge(triangle, STRAIGHT, [2, 2, -1], constraints="equality").status == "infeasible"
    assert judge(triangle, STRAIGHT, [1, 1, 0], constraints="equality").lower_bound == -np.inf
    assert judge(triangle, STRAIGHT, [1, 1, 0], constraints="equality", max_shrink=0.3).status == "solved"
    soft = unfold(ROLL, constraints="soft", penalty=1.5)
    found = judge(ROLL, soft.coordinates, soft.multipliers, constraints="soft", penalty=1.5)
    assert (found.status, found.lower_bound) == ("solved", pytest.approx(soft.lower_bound, rel=1e-3))


def test_the_rank_leaves_out_dust():
    dusty = STRAIGHT + np.array([[0, 0], [0, 0.01], [0, 0]])
    assert [judge(CHAIN, dusty, [1, 1], tol=tol).rank for tol in (1e-3, 1e-5)] == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Give either"),
        ({"coordinates": BENT, "answer": "a.txt"}, "Give either"),
        ({"coordinates": BENT, "gram": np.eye(3)}, "not both"),
        ({"coordinates": BENT, "problem": "p.dat-s"}, "for an answer file"),
        ({"coordinates": BENT.T}, "each of 3 nodes"),
        ({"coordinates": np.nan * BENT}, "finite"),
        ({"coordinates": [["a"], ["b"], ["c"]]}, "real numbers"),
        ({"gram": np.triu(np.ones((3, 3)))}, "not symmetric"),
        ({"gram": np.eye(2)}, "3 by 3"),
        ({"multipliers": [1, 1, 1]}, "2 edges"),
        ({"multipliers": [1, 1], "tol": 2}, "tol"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        judge(CHAIN, **arguments)
