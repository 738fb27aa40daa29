"""Holding the thread pools of BLAS, OpenMP and the factorisation down, from several threads at once.

Most of these settings belong to the whole process. If each caller put back what it had found, then of two
that overlap the later would put back the other's limit. So the holds are counted, and the lowest one rules.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from sdpca_solvers.linalg.complete import factoring_threads, set_factoring_threads

# A library's path, or this, names its pool.
_FACTORING = "factoring"
_FORK = object()


class _Holds:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.limits: dict[object, tuple[int, dict[str, int]]] = {}
        # Of the pools that are being held.
        self.own_sizes: dict[str, int] = {}

    @contextmanager
    def holding(self, limits: dict[str, int]) -> Iterator[None]:
        key = object()
        try:
            self.add(key, limits)
            yield
        finally:
            self.drop(key)

    def add(self, key: object, limits: dict[str, int]) -> None:
        with self.lock:
            self.own_sizes |= {pool: _size(pool) for pool in limits if pool not in self.own_sizes}
            self.limits[key] = threading.get_ident(), limits
            self._apply()

    def drop(self, *keys: object) -> None:
        with self.lock:
            for key in keys:
                self.limits.pop(key, None)
            self._apply()

    def _apply(self) -> None:
        for pool, own in list(self.own_sizes.items()):
            wanted = [limits[pool] for _, limits in self.limits.values() if pool in limits]
            # The factorisation's own size is a constant of its library, and no wish of the user's.
            # A size of 0, as SciPy's Matrix Market reader has, means every core.
            size = min(wanted, default=own) if pool == _FACTORING or own == 0 else min([own, *wanted])
            if size != _size(pool):
                _resize(pool, size)
            if not wanted:
                del self.own_sizes[pool]


class _HoldsOfAThread(_Holds, threading.local):
    """For the libraries that keep a setting for each calling thread."""


_SHARED, _PRIVATE = _Holds(), _HoldsOfAThread()


@contextmanager
def holding_libraries(n_threads: int, chosen: Callable[[Any], bool] = lambda library: True) -> Iterator[None]:
    """At most this many threads for the BLAS and OpenMP libraries, as threadpoolctl describes them."""
    libraries = [library for library in _libraries().values() if chosen(library)]
    shared = {library.filepath: n_threads for library in libraries if not _is_private(library)}
    private = {library.filepath: n_threads for library in libraries if _is_private(library)}
    with _SHARED.holding(shared), _PRIVATE.holding(private):
        yield


@contextmanager
def holding_factorisation(n_threads: int) -> Iterator[None]:
    with _SHARED.holding({_FACTORING: n_threads}):
        yield


def library_sizes() -> list[int]:
    """The threads that each BLAS and OpenMP library would have without our holds."""
    with _SHARED.lock:
        held = _SHARED.own_sizes | _PRIVATE.own_sizes
        sizes = [
            held[path] if path in held else _size(path)
            for path, library in _libraries().items()
            # One that is built without threads, as SCS's is, shows no wish of the user's.
            if getattr(library, "threading_layer", None) != "disabled"
        ]
    return [size for size in sizes if size > 0]


def _is_private(library: Any) -> bool:
    is_on_openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
    return is_on_openmp or library.internal_api in ("openmp", "mkl")


def _size(pool: str) -> int:
    return factoring_threads() if pool == _FACTORING else _libraries()[pool].num_threads


def _resize(pool: str, size: int) -> None:
    if pool == _FACTORING:
        set_factoring_threads(size)
        return
    library = _controller(len(sys.modules)).select(filepath=pool)
    library.limit(limits=size)
    # threadpoolctl ignores other threads' limits on OpenBLAS until the one that set it leaves such a block.
    with library.limit():
        pass


def _libraries() -> dict[str, Any]:
    found = _controller(len(sys.modules)).lib_controllers
    return {library.filepath: library for library in found if library.num_threads is not None}


@lru_cache(maxsize=1)
def _controller(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can bring a new one."""
    return ThreadpoolController()


def _before_fork() -> None:
    """A child would wait for ever on its parent's factoring threads. With one thread, there is no pool."""
    _SHARED.lock.acquire()
    _SHARED.add(_FORK, {_FACTORING: 1})


def _after_fork_in_parent() -> None:
    try:
        _SHARED.drop(_FORK)
    finally:
        _SHARED.lock.release()


def _after_fork_in_child() -> None:
    """The other threads are gone, and would never end their holds."""
    _SHARED.lock = threading.RLock()
    gone = [key for key, (thread, _) in _SHARED.limits.items() if thread != threading.get_ident()]
    _SHARED.drop(_FORK, *gone)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
    )
