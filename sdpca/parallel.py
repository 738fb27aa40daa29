"""Running independent tasks on several processes or machines."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Result = TypeVar("Result")


def map_tasks(
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """``function(*task)`` for each task, in order. Tasks are drawn only as workers become free.

    Each task has one core, so it should pass ``n_jobs=1`` to whatever it calls.

    Parameters
    ----------
    n_jobs
        The number of processes. None or -1 means one for each core, and 1 means this process.
    scheduler
        The address of a dask.distributed scheduler, whose workers then run the tasks.
    """
    from joblib import Parallel, delayed, parallel_config

    calls = (delayed(function)(*task) for task in tasks)
    if scheduler is None:
        yield from Parallel(n_jobs or -1, return_as="generator", max_nbytes=None)(calls)
        return
    from distributed import Client

    with Client(scheduler, set_as_default=False) as client, parallel_config("dask", client=client):
        yield from Parallel(-1, return_as="generator")(calls)
