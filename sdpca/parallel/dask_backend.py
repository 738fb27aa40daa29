"""joblib's Dask back end, made to survive or report the loss of a worker."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

import cloudpickle
from distributed import KilledWorker
from joblib._dask import DaskDistributedBackend

from sdpca.parallel.task import run_task


def pickled(function: Callable[..., Any], task: tuple[Any, ...]) -> bytes:
    """joblib would place an array on one worker, and it would be lost with that worker.

    Bytes stay with the scheduler, which can then give the task to another.
    """
    return cloudpickle.dumps((function, task))


def run_pickled(call: bytes) -> bytes:
    """Dask would wait for ever for a result that cannot be pickled. Here that is the task's error."""
    return cloudpickle.dumps(run_task(*cloudpickle.loads(call)))


class Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        # Told of a single core, joblib would run the tasks here instead.
        return max(2, sum(self.client.nthreads().values()))

    def submit(self, func: Any, callback: Any = None) -> Future[Any]:
        # joblib hears nothing when Dask gives up on a task, and would wait for ever.
        future = super().submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, KilledWorker):
            raise ChildProcessError(
                "Every worker that tried one of the tasks died. If memory ran out, give the workers more."
            ) from out
        if isinstance(out, CancelledError):
            raise ChildProcessError("The Dask scheduler was lost or restarted. Run again.") from out
        if isinstance(out, BaseException):
            raise out
        return [cloudpickle.loads(outcome) for outcome in super().retrieve_result_callback(out)]
