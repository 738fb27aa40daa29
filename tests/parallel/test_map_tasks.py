import os
import socket
import sys
import threading
import warnings
from importlib import metadata, util
from itertools import count, islice
from types import SimpleNamespace

import joblib
import numba
import pytest
from threadpoolctl import threadpool_info

from sdpca.parallel import cluster, map_tasks

IN_THIS_PROCESS = {"processes": False, "protocol": "tcp://"}


@pytest.fixture(params=["here", "processes", "cluster"])
def where(request):
    if request.param == "cluster":
        return {"scheduler": request.getfixturevalue("scheduler")}
    return {"n_jobs": 1 if request.param == "here" else 2}


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_FOR_A_WORKER", 0.1)


@pytest.mark.slow
def test_tasks_run_in_order_where_they_were_sent_on_one_thread_and_are_heard(where):
    def look(number):
        warnings.warn(f"task {number}", FutureWarning, stacklevel=1)
        threads = {numba.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())}
        return number, os.getpid() == caller, threads

    caller, endless = os.getpid(), ((number,) for number in count())
    with pytest.warns(FutureWarning) as caught:
        before = look(-1)
        seen = list(islice(map_tasks(look, endless, **where), 6))
        assert look(6) == (6, *before[1:])
    assert seen == [(number, where == {"n_jobs": 1}, {1}) for number in range(6)]
    said = [str(each.message) for each in caught if each.category in (FutureWarning, UserWarning)]
    assert said == [f"task {number}" for number in range(-1, 7)]
    assert list(map_tasks(look, [], **where)) == []


def test_a_bad_n_jobs_is_refused_before_any_task_is_drawn():
    for n_jobs in (0, 1.5, "2"):
        with pytest.raises(ValueError, match="n_jobs must be"):
            map_tasks(pow, [], n_jobs=n_jobs)


@pytest.mark.skipif(sys.platform != "linux", reason="It counts Linux's page faults")
@pytest.mark.slow
def test_local_workers_keep_their_pages_between_factorisations():
    def count_faults():
        import resource

        import rslab
        from scipy import sparse

        path = sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(150, 150))
        grid = sparse.tril(sparse.kronsum(path, path), format="csc")
        analysis, faults = rslab.analyze(grid, path="ldlt"), []
        for _ in range(12):
            analysis.factor(grid.data)
            faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
        return faults[-1] - faults[-6]

    assert max(map_tasks(count_faults, [(), ()], n_jobs=2)) < 500


def test_the_death_of_a_local_worker_is_reported():
    with pytest.raises(ChildProcessError, match="use fewer jobs"):
        list(map_tasks(os._exit, [(1,), (1,)], n_jobs=2))


def test_errors_come_back_from_a_cluster_and_what_cannot_be_pickled_is_one(scheduler):
    with pytest.raises(ValueError, match="invalid literal"):
        list(map_tasks(int, [("1",), ("x",)], scheduler=scheduler))
    with pytest.raises(TypeError, match="pickle"):
        list(map_tasks(id, [(threading.Lock(),)], scheduler=scheduler))
    with pytest.raises(TypeError, match="pickle"):
        list(map_tasks(threading.Lock, [()], scheduler=scheduler))


def test_tasks_that_share_a_worker_keep_their_own_warnings(own_cluster):
    def complain(text):
        # Both are running when either warns.
        sys.modules["sdpca"].meeting.wait(60)
        warnings.warn(text, FutureWarning, stacklevel=1)
        sys.modules["sdpca"].meeting.wait(60)

    with (
        pytest.MonkeyPatch.context() as patch,
        own_cluster(1, **IN_THIS_PROCESS, threads_per_worker=2) as shared,
    ):
        patch.setattr("sdpca.meeting", threading.Barrier(2), raising=False)
        with pytest.warns(FutureWarning) as caught:
            list(map_tasks(complain, [("a",), ("b",)], scheduler=shared.scheduler_address))
    assert [str(each.message) for each in caught if each.category is FutureWarning] == ["a", "b"]


def test_a_cluster_of_one_core_does_the_work_itself_and_its_loss_is_reported(own_cluster):
    with own_cluster(1, **IN_THIS_PROCESS) as small:
        endless = map_tasks(threading.get_ident, (() for _ in count()), scheduler=small.scheduler_address)
        assert next(endless) != threading.get_ident()
    with pytest.raises(ChildProcessError, match="scheduler was lost"):
        list(endless)


def test_a_task_that_kills_its_workers_is_reported(client, scheduler, monkeypatch):
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)
    with pytest.raises(ChildProcessError, match="Every worker that tried"):
        list(map_tasks(os._exit, [(1,)], scheduler=scheduler))


@pytest.mark.parametrize(
    "address", ["", " ", "8786", ":8786", "tcp://:8786", "tcp://", "host", "host:0", 8786]
)
def test_no_part_of_an_address_has_a_default(address, monkeypatch):
    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("It tried to connect."))
    with pytest.raises(ValueError, match="HOST:PORT"):
        list(map_tasks(pow, [], scheduler=address))


def test_an_unreachable_scheduler_is_refused(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="No Dask scheduler answers"):
            cluster.check_cluster(f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_cluster_without_workers_is_refused(own_cluster, impatient):
    with own_cluster(0) as empty, pytest.raises(ValueError, match="has no workers"):
        cluster.check_cluster(empty.scheduler_address)


@pytest.mark.parametrize(
    ("module", "name", "value", "message"),
    [
        (util, "find_spec", None, "worker .* does not have sdpca"),
        (metadata, "distributions", [SimpleNamespace(version="0.0.1")], "worker .* has sdpca 0.0.1"),
    ],
)
def test_workers_need_the_same_sdpca(client, scheduler, module, name, value, message):
    def swap(replace):
        if replace:
            module.original = getattr(module, name)
        setattr(module, name, (lambda *_, **__: value) if replace else module.original)

    worker = list(client.nthreads())[:1]
    client.run(swap, True, workers=worker)
    try:
        with pytest.raises(ValueError, match=message):
            cluster.check_cluster(scheduler)
    finally:
        client.run(swap, False, workers=worker)


def test_a_missing_dask_is_named(scheduler, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match="pip install distributed"):
        cluster.check_cluster(scheduler)


def test_tasks_run_here_where_joblib_cannot_start_processes(monkeypatch):
    monkeypatch.delitem(joblib.parallel.BACKENDS, "loky")
    assert list(map_tasks(os.getpid, [(), ()], n_jobs=2)) == [os.getpid()] * 2
