"""Which solvers "auto" runs, and what they hand over."""

import networkx as nx
import numpy as np
import pytest

from sdpca import Graph, Status, neighbor_graph, unfold
from sdpca.datasets import make_instance, swiss_roll
from sdpca.graph.merging import merge
from sdpca_solvers.alm import MethodOfMultipliers
from sdpca_solvers.auto import Leg, follow
from sdpca_solvers.barrier import Barrier
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.clock import Clock
from sdpca_solvers.lowrank import LowRank

CYCLE = Graph.from_networkx(nx.cycle_graph(40))
CYCLE_OPTIMUM = 40 / (4 * np.sin(np.pi / 40) ** 2)


def wire_simplex(n_corners, n_links):
    """Its separators are small, but its optimum has an axis for every corner but one."""
    shape = nx.Graph()
    for first, second in nx.complete_graph(n_corners).edges:
        nx.add_path(shape, [first, *((first, second, step) for step in range(1, n_links)), second])
    return Graph.from_networkx(nx.convert_node_labels_to_integers(shape))


WIRES = wire_simplex(11, 20)

STRUCTURES = {
    "curve": (lambda: Graph.from_networkx(nx.cycle_graph(200)), "lowrank"),
    "sheet": (lambda: neighbor_graph(swiss_roll(1500)[0]), "lowrank"),
    "mesh": (lambda: Graph.from_networkx(nx.grid_2d_graph(30, 30)), "alm"),
    "small sheet": (lambda: neighbor_graph(swiss_roll(400)[0]), "alm"),
    "hubs": (lambda: Graph.from_networkx(nx.barabasi_albert_graph(300, 2, seed=0)), "alm"),
    "small world": (
        lambda: Graph.from_networkx(nx.connected_watts_strogatz_graph(400, 6, 0.3, seed=0)),
        "alm",
    ),
    "noise": (lambda: neighbor_graph(np.random.default_rng(0).normal(size=(300, 20))), "alm"),
}


@pytest.mark.parametrize(("make", "solver"), STRUCTURES.values(), ids=STRUCTURES)
def test_the_structure_chooses_the_solver(make, solver):
    solution = unfold(make())
    assert (solution.solver, solution.status) == (solver, Status.SOLVED)


@pytest.mark.parametrize("name", ["mesh", "small sheet"])
def test_a_tight_gap_on_any_surface_goes_to_lowrank(name):
    solution = unfold(STRUCTURES[name][0](), tol=1e-5)
    assert (solution.solver, solution.status) == ("lowrank", Status.SOLVED)


def test_soft_edges_on_a_sheet_that_is_not_wide_go_to_alm():
    graph = make_instance("soft-ranges", 1500, random_state=5).graph
    assert [unfold(graph, constraints=each).solver for each in ("soft", "inequality")] == ["alm", "lowrank"]


def test_a_first_try_with_alm_gives_way_to_lowrank(monkeypatch):
    monkeypatch.setattr("sdpca_solvers.auto._MOST_FIRST_ROUNDS", 2)
    solution = unfold(STRUCTURES["small sheet"][0]())
    assert (solution.solver, solution.status) == ("alm+lowrank", Status.SOLVED)


def test_a_rank_that_outgrows_lowrank_is_handed_over_with_the_iterate(verified_gap):
    solution = unfold(WIRES, tol=4e-4)
    assert solution.solver == "lowrank+alm"
    assert verified_gap(WIRES, solution) <= 1e-3
    first_of_alm = 1 + next(step.iteration for step in solution.history if step.rank > 8)
    assert solution.history[first_of_alm].gap < 0.5


def test_a_checkpoint_goes_on_with_the_solver_that_wrote_it(tmp_path):
    options = {"checkpoint": tmp_path / "state.npz"}
    assert unfold(WIRES, **options).solver == "lowrank+alm"
    again = unfold(WIRES, **options)
    assert (again.solver, again.status) == ("alm", Status.SOLVED)


@pytest.mark.parametrize("options", [{"solver": "lowrank"}, {"solver_options": {"max_iter": 100}}])
def test_a_solver_that_was_asked_for_never_hands_over(options):
    assert unfold(WIRES, **options).solver == "lowrank"


def run_legs(callback=None):
    legs = [Leg(LowRank(), lambda _: True), Leg(MethodOfMultipliers(), lambda _: True), Leg(Barrier())]
    run = Run(merge(CYCLE).problem, tol=1e-3, clock=Clock(), callback=callback, rng=np.random.default_rng(0))
    return run.execute("lowrank", lambda run: follow(legs, run, None))


def test_every_solver_that_ran_is_named():
    solution = run_legs()
    assert (solution.solver, solution.status) == ("lowrank+alm+barrier", Status.SOLVED)
    assert solution.lower_bound == pytest.approx(CYCLE_OPTIMUM, rel=1e-3)


def test_a_cancelled_solve_is_not_handed_over():
    solution = run_legs(callback=lambda _: True)
    assert (solution.solver, solution.status) == ("lowrank", Status.CANCELLED)
