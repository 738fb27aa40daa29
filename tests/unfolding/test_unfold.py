import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from sdpca import Graph, neighbor_graph, unfold
from sdpca.datasets import swiss_roll

PATH = Graph.from_networkx(nx.path_graph(5))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tol": 0}, "tol"),
        ({"tol": np.nan}, "tol"),
        ({"solver": "fastest"}, "lowrank"),
        ({"constraints": "loose"}, "inequality"),
        ({"max_shrink": 2}, "max_shrink"),
        ({"time_limit": -1}, "time_limit"),
        ({"solver_options": {"inner_solver": "SCS"}}, "no option 'inner_solver'"),
        ({"solver_options": {"backend": "gpu"}}, "backend"),
        ({"solver_options": {"rank": 0}}, "rank"),
        ({"solver_options": {"max_iter": None}}, "max_iter"),
        ({"warm_start": np.zeros((4, 2))}, "5 nodes"),
        ({"warm_start": np.full((5, 2), np.nan)}, "NaN"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        unfold(PATH, **options)


def test_other_kinds_of_graph_are_pointed_to_their_converter():
    with pytest.raises(TypeError, match="from_networkx"):
        unfold(nx.path_graph(5))


def test_signs_do_not_depend_on_the_seed():
    graph = neighbor_graph(swiss_roll(800)[0], 8)
    seeds = [0, 1, np.random.default_rng(2), np.random.RandomState(3)]
    first, *others = (unfold(graph, random_state=seed).coordinates[:, :2] for seed in seeds)
    for other in others:
        assert np.linalg.norm(other - first) < 0.01 * np.linalg.norm(first)


def test_the_library_prints_nothing(capfd):
    for solver in ("lowrank", "cvxpy"):
        unfold(PATH, solver=solver)
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
@pytest.mark.slow
def test_a_forked_child_can_solve():
    script = """
import os, signal, sdpca, sdpca.datasets
graph = sdpca.neighbor_graph(sdpca.datasets.swiss_roll(300)[0])
sdpca.unfold(graph)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(sdpca.unfold(graph).status != "solved")
raise SystemExit(os.wait()[1] != 0 or sdpca.unfold(graph).status != "solved")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
