"""What ``n_jobs`` means, for threads and for processes alike."""

from numbers import Integral

from numba import config


def count_cores(n_jobs: int | None) -> int:
    """None or -1 means every core that Numba may use, -2 all but one, and so on."""
    if n_jobs is None:
        n_jobs = -1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, config.NUMBA_NUM_THREADS + 1 + int(n_jobs))
