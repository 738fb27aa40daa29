"""Who gets the cores while a sparse solver runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numba
from threadpoolctl import ThreadpoolController

from sdpca_solvers.linalg.complete import factoring_threads

_controller = cache(ThreadpoolController)


@contextmanager
def sparse_threading() -> Iterator[None]:
    """Give the factorisation Numba's share of threads, and BLAS one.

    The dense products here are too thin to gain from threads, which would spin on the factorisation's cores.
    """
    with _controller().limit(limits=1, user_api="blas"), factoring_threads(numba.get_num_threads()):
        yield
