import numpy as np
import pytest

from sdpca import Graph, Status, unfold


def test_only_the_shortest_of_parallel_edges_carries_weight():
    solution = unfold(Graph(2, [[0, 1], [1, 0], [0, 1], [1, 1]], [3, 2, 5, 1]))
    assert solution.lower_bound == pytest.approx(2)
    assert (solution.multipliers > 0).tolist() == [False, True, False, False]


def test_groups_are_numbered_by_their_first_node():
    solution = unfold(Graph(5, [[4, 1], [0, 1], [2, 0], [3, 2]], [1e-12, 1, 1, 0]))
    assert solution.merged.tolist() == [0, 1, 2, 2, 1]
    np.testing.assert_array_equal(solution.coordinates[[1, 2]], solution.coordinates[[4, 3]])
    assert solution.upper_bound >= 4 * (1 + 0.5e-12) ** 2


def test_a_huge_edge_that_never_binds_merges_nothing():
    solution = unfold(Graph(4, [[0, 1], [1, 2], [2, 3], [0, 3]], [1, 1, 1, 1e15]))
    assert solution.status is Status.SOLVED
    assert solution.merged.tolist() == [0, 1, 2, 3]
    assert solution.lower_bound == pytest.approx(5, rel=1e-3)


@pytest.mark.parametrize("graph", [Graph(1, [], []), Graph(3, [[0, 1], [1, 2], [0, 2]], [0, 0, 7])])
def test_a_single_place_has_no_variance_and_no_gap(graph):
    solution = unfold(graph)
    assert (solution.status, solution.upper_bound, solution.gap) == (Status.SOLVED, 0, 0)
    np.testing.assert_array_equal(solution.coordinates, np.zeros((graph.n_nodes, 1)))


def test_a_disconnected_graph_is_refused_with_two_of_its_nodes():
    with pytest.raises(ValueError, match=r"2 components.*'a' and 'c'"):
        unfold(Graph(3, [[0, 1]], [1], "abc"))


@pytest.mark.parametrize("length", [1e-59, 1e59])
def test_lengths_at_the_limits_are_solved(length):
    solution = unfold(Graph(4, [[0, 1], [1, 2], [2, 3], [3, 0]], np.full(4, length)))
    assert solution.status is Status.SOLVED
    assert solution.lower_bound / length**2 == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("length", [1e-200, 1e200])
def test_lengths_past_the_limits_are_refused(length):
    with pytest.raises(ValueError, match="Rescale"):
        unfold(Graph(2, [[0, 1]], [length]))
