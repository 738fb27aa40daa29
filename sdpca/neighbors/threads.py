"""Running kernels on several threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")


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
