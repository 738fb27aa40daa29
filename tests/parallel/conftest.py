import logging
import os
from contextlib import contextmanager
from multiprocessing import get_all_start_methods

import dask
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from distributed.utils import get_mp_context


def start_cluster(n_workers, **options):
    return LocalCluster(
        n_workers=n_workers,
        host="127.0.0.1",
        # Without a port of its own, a scheduler serves HTTP on a fixed one.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
        **{"threads_per_worker": 1, "processes": True} | options,
    )


@pytest.fixture
def own_cluster():
    return start_cluster


@pytest.fixture(scope="package")
def client():
    # A fork server imports once for all the workers, and for those that replace the killed ones.
    # It must not import sdpca: rslab starts threads then, and fails in a fork.
    method = "forkserver" if "forkserver" in get_all_start_methods() else "spawn"
    with dask.config.set({"distributed.worker.multiprocessing-method": method}):
        get_mp_context().set_forkserver_preload(["distributed", "numba", "scipy.signal", "sklearn.cluster"])
        with start_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
            yield client


@pytest.fixture
def scheduler(client):
    return client.scheduler.address


@pytest.fixture
def a_worker_dies(client, tmp_path):
    """In this block, the first worker to start a second task is killed, with no chance to hand it on."""
    tombstone = tmp_path / "killed"

    class Killer(WorkerPlugin):
        n_started = 0

        def transition(self, key, start, finish, **details):
            self.n_started += finish == "executing"
            if self.n_started == 2:
                try:
                    tombstone.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), 9)

    @contextmanager
    def killing():
        client.wait_for_workers(2, timeout=120)
        client.register_plugin(Killer(), name="killer")
        yield
        assert tombstone.exists()
        client.wait_for_workers(2, timeout=120)
        client.unregister_worker_plugin("killer")

    return killing


@pytest.fixture
def sent(monkeypatch):
    """Every task that goes to a cluster, as it is sent."""
    from sdpca.parallel import dask_backend

    tasks, pickled = [], dask_backend.pickled
    monkeypatch.setattr(dask_backend, "pickled", lambda *call: tasks.append(pickled(*call)) or tasks[-1])
    return tasks
