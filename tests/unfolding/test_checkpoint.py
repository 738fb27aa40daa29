import errno
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from sdpca import Graph, Status, neighbor_graph, unfold
from sdpca.datasets import swiss_roll
from sdpca.unfolding.pruning import unfold_pruned


@pytest.fixture(scope="module")
def roll():
    points = swiss_roll(600)[0]
    return neighbor_graph(np.r_[points, points[:20]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.npz"


def stop_at(iteration):
    return lambda progress: progress.iteration >= iteration


def test_a_resumed_solve_does_not_repeat_its_iterations(roll, path):
    whole = unfold(roll)
    half = len(whole.history) // 2
    assert unfold(roll, checkpoint=path, callback=stop_at(half)).status is Status.CANCELLED
    resumed = unfold(roll, checkpoint=path)
    assert resumed.status is Status.SOLVED
    assert resumed.lower_bound == pytest.approx(whole.lower_bound, rel=1e-3)
    assert len(resumed.history) <= len(whole.history) - half + 2


def test_a_finished_checkpoint_is_proven_again_and_can_be_tightened(path, verified_gap):
    graph = neighbor_graph(swiss_roll(400)[0])
    loose = unfold(graph, checkpoint=str(path))
    again = unfold(graph, checkpoint=path)
    assert (again.status, len(again.history)) == (Status.SOLVED, 1)
    tight = unfold(graph, checkpoint=path, tol=1e-6)
    assert verified_gap(graph, tight) <= 1e-6
    assert len(loose.history) + len(tight.history) <= len(unfold(graph, tol=1e-6).history) + 3


@pytest.mark.slow
def test_a_killed_process_leaves_a_checkpoint_to_resume(path):
    script = f"""
import os, sdpca, sdpca.datasets, sdpca.unfolding.checkpoint
sdpca.unfolding.checkpoint._WRITING_SHARE = 1.0
graph = sdpca.neighbor_graph(sdpca.datasets.swiss_roll(600)[0])
sdpca.unfold(graph, checkpoint={str(path)!r}, callback=lambda p: p.gap < 0.05 and os.kill(os.getpid(), 9))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode in (9, -9)
    resumed = unfold(neighbor_graph(swiss_roll(600)[0]), checkpoint=path)
    assert resumed.history[0].gap < 0.05
    assert resumed.status is Status.SOLVED


@pytest.mark.parametrize("solver", ["lowrank", "alm"])
def test_equality_constraints_resume_in_their_second_stage(path, solver):
    graph = neighbor_graph(swiss_roll(500)[0])
    options = {
        "constraints": "equality",
        "max_shrink": 0.1,
        "tol": 0.02,
        "checkpoint": path,
        "solver": solver,
    }
    first, again = unfold(graph, **options), unfold(graph, **options)
    assert first.status is again.status is Status.SOLVED
    assert "coordinates_2" in np.load(path)
    assert len(again.history) < len(first.history)


def test_a_lower_max_rank_holds_on_resuming(path):
    cube = Graph.from_networkx(nx.hypercube_graph(4))
    assert unfold(cube, checkpoint=path).coordinates.shape[1] == 4
    solution = unfold(cube, checkpoint=path, solver_options={"max_rank": 2, "max_iter": 3})
    assert solution.history[0].rank == 2


def test_format_1_resumes(path):
    """The file is from a chain of 12 unit edges, stopped at its first iteration."""
    shutil.copy(Path(__file__).with_name("checkpoint_format_1.npz"), path)
    stored = np.load(path)["coordinates_1"]
    solution = unfold(Graph.from_networkx(nx.path_graph(13)), checkpoint=path)
    longest_sq_edge = np.sum(np.diff(stored, axis=0) ** 2, axis=1).max()
    assert solution.history[0].lower_bound == pytest.approx(13 * stored.var(axis=0).sum() / longest_sq_edge)
    assert solution.lower_bound == pytest.approx(13 * (13**2 - 1) / 12, rel=1e-3)


def test_another_problems_checkpoint_is_refused_and_kept(roll, path):
    unfold(roll, checkpoint=path, callback=stop_at(1))
    before = path.read_bytes()
    for graph, options, cause in [
        (Graph(roll.n_nodes, roll.edges[::-1], roll.lengths[::-1]), {}, "nodes or edges"),
        (Graph(roll.n_nodes, roll.edges, 2 * roll.lengths), {}, "lengths"),
        (Graph(roll.n_nodes, roll.edges, roll.lengths[::-1]), {}, "lengths"),
        (roll, {"constraints": "equality"}, "constraints"),
    ]:
        with pytest.raises(ValueError, match=f"another problem, with other {cause}"):
            unfold(graph, checkpoint=path, **options)
    assert path.read_bytes() == before


def rewrite(path, name, change):
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {name: change(arrays[name])})


def later_format(header):
    return np.frombuffer(header.tobytes().replace(b'"format": 1', b'"format": 2'), np.uint8)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("x,y\n1,2\n"), "is not a checkpoint"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: rewrite(path, "slacks_1", lambda array: array[:, 1:]), "do not fit"),
        (lambda path: rewrite(path, "coordinates_1", lambda array: array * np.nan), "no interior point"),
        (lambda path: rewrite(path, "header", later_format), "format 2.*Upgrade"),
    ],
)
def test_a_file_that_cannot_be_resumed_is_refused_and_kept(roll, path, spoil, message):
    unfold(roll, checkpoint=path, callback=stop_at(1))
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        unfold(roll, checkpoint=path)
    assert path.read_bytes() == before


def test_a_full_disk_costs_neither_the_solve_nor_the_last_checkpoint(roll, path, monkeypatch):
    unfold(roll, checkpoint=path, callback=stop_at(1))
    before = path.read_bytes()

    def fill_disk(stream, **arrays):
        stream.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_disk)
    with pytest.warns(UserWarning, match="No space left") as caught:
        assert unfold(roll, checkpoint=path).status is Status.SOLVED
    assert len(caught) == 1
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_what_cannot_be_checkpointed_is_refused_first(roll, path):
    with pytest.raises(ValueError, match="no folder"):
        unfold(roll, checkpoint=path / "state.npz")
    with pytest.raises(ValueError, match="writes no checkpoint"):
        unfold(roll, checkpoint=path, solver="barrier")
    with pytest.raises(ValueError, match="path of a file"):
        unfold(roll, checkpoint=True)
    with pytest.raises(ValueError, match="pruning"):
        unfold_pruned(roll, checkpoint=path)
    assert not path.exists()
