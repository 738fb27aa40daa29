import os
import signal
import threading

import networkx as nx
import pytest

from sdpca import Graph, neighbor_graph, unfold
from sdpca.datasets import swiss_roll
from sdpca_solvers import reference


@pytest.mark.parametrize(("n_nodes", "inner_solver"), [(5000, "SCS"), (200, "CLARABEL")])
def test_a_big_graph_is_refused_with_the_remedy(n_nodes, inner_solver):
    graph = Graph.from_networkx(nx.path_graph(n_nodes))
    with pytest.raises(ValueError, match="lowrank"):
        unfold(graph, solver="cvxpy", solver_options={"inner_solver": inner_solver})


@pytest.mark.parametrize("inner_solver", ["NO_SUCH_SOLVER", "OSQP"])
def test_an_unusable_inner_solver_is_named(inner_solver):
    with pytest.raises(ValueError, match=inner_solver):
        unfold(
            Graph.from_networkx(nx.path_graph(4)),
            solver="cvxpy",
            solver_options={"inner_solver": inner_solver},
        )


def test_a_warm_start_is_refused_not_ignored():
    graph = Graph.from_networkx(nx.path_graph(4))
    with pytest.raises(ValueError, match="warm start"):
        unfold(graph, solver="cvxpy", warm_start=unfold(graph))


@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_ctrl_c_inside_scs_cancels():
    def interrupt_the_next_round(progress):
        if progress.iteration == 0:
            timer.start()

    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    graph = neighbor_graph(swiss_roll(70)[0], 6)
    solution = unfold(graph, solver="cvxpy", tol=1e-12, callback=interrupt_the_next_round)
    assert solution.status == "cancelled"
    assert solution.lower_bound > 0


def test_each_round_of_scs_goes_on_from_the_last(monkeypatch):
    monkeypatch.setattr(reference, "_SCS_STEPS_A_ROUND", 100)
    gaps = []
    graph = neighbor_graph(swiss_roll(30)[0], 6)
    solution = unfold(graph, solver="cvxpy", callback=lambda progress: gaps.append(progress.gap))
    assert gaps[0] > 1e-2
    assert solution.status == "solved"
