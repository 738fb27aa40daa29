"""Who gets the cores while a solver runs."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from sdpca_solvers.linalg.complete import factoring_threads

Result = TypeVar("Result")

# Starting a thread takes about as long as a sweep over a tenth of this many numbers.
_WORTH_A_THREAD = 500_000

_controller = cache(ThreadpoolController)


def side_by_side(here: Callable[[], Result], aside: Callable[[], object], size: int) -> Result:
    """Call both, at once if there is a second thread and they work on ``size`` numbers that repay it."""
    if size < _WORTH_A_THREAD or numba.get_num_threads() == 1:
        aside()
        return here()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(aside)
        result = here()
        other.result()
    return result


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
