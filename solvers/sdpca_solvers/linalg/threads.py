"""Who gets the cores while a solver runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numba
import numpy as np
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


@contextmanager
def dense_threading() -> Iterator[None]:
    """Leave the threads to SciPy's BLAS, if NumPy's wheel brings another.

    Idle BLAS threads spin, so two pools that take turns slow each other, by five times on small matrices.
    """
    # The prefix covers both numpy.libs/ and numpy/.dylibs/.
    home = str(Path(np.__file__).resolve().parent)
    bundled = [pool["filepath"] for pool in _controller().info() if pool["filepath"].startswith(home)]
    with _controller().select(filepath=bundled).limit(limits=1):
        yield
