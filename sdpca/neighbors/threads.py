"""Running kernels on several threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

from numba import config

Task = TypeVar("Task")


def count_threads(n_jobs: int | None) -> int:
    """None or -1 means every core that Numba may use, -2 all but one, and so on."""
    if n_jobs is None:
        n_jobs = -1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, config.NUMBA_NUM_THREADS + 1 + int(n_jobs))


def run_tasks(function: Callable[[Task], object], tasks: Sequence[Task], n_threads: int) -> None:
    """Call `function` on each task. An error or Ctrl-C drops the tasks that have not begun."""
    if n_threads == 1 or len(tasks) == 1:
        for task in tasks:
            function(task)
        return
    pool = ThreadPoolExecutor(n_threads)
    try:
        list(pool.map(function, tasks))
    finally:
        pool.shutdown(cancel_futures=True)
