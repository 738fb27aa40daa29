import pickle

import numpy as np
import pytest

from sdpca import DomainDecomposition, SubtreeEnsemble
from sdpca.cli import main
from sdpca.datasets import swiss_roll
from sdpca.unfolding.pieces.charts import Piece

ROLL = swiss_roll(900)[0]

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


def test_a_cluster_that_loses_a_worker_gives_what_one_process_gives(scheduler, a_worker_dies, sent):
    models = (
        DomainDecomposition(leaf_size=200, n_jobs=1),
        SubtreeEnsemble(member_size=250, n_trees=2, n_jobs=1),
    )
    alone = [model.fit_transform(ROLL) for model in models]
    # One death serves, since both send the same kind of task, and a new worker takes seconds to start.
    with a_worker_dies():
        shared = [model.set_params(scheduler=scheduler).fit_transform(ROLL) for model in models]
    np.testing.assert_array_equal(shared, alone)

    pieces = [part for task in sent for part in pickle.loads(task)[1] if isinstance(part, Piece)]
    assert len(pieces) == len(sent) > 4
    assert max(piece.graph.n_nodes for piece in pieces) < len(ROLL) / 2
    assert not any(ROLL[:2].tobytes() in task for task in sent)


def test_embed_uses_a_cluster(scheduler, sent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("roll.npy", ROLL[:400])
    command = ["embed", "roll.npy", "--method", "decomposition", "--leaf-size", "250", "-o"]

    assert main([*command, "here.npy", "--jobs", "1"]) == 0 and not sent
    assert main([*command, "there.npy", "--scheduler", scheduler]) == 0 and sent
    np.testing.assert_array_equal(np.load("there.npy"), np.load("here.npy"))
