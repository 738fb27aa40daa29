"""How much more memory this process can take. ``ulimit -v`` counts what is reserved as if it were used."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_M_ARENA_MAX = -8  # From glibc's malloc.h.


def address_space_limit() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def stop_reserving() -> None:
    """Under a limit, make the allocators map only what they need. It must come before rslab's import."""
    if address_space_limit() is None:
        return
    # rslab's allocator takes a gigabyte at once, or whatever it can get, and NumPy cannot use any of it.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "0")
    # glibc takes 64 MB for each thread that allocates.
    if "MALLOC_ARENA_MAX" not in os.environ and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


# Estimates count the bytes in use, and the allocators map up to a tenth more.
_PLANNED_SHARE = 0.9
# Compiled code, BLAS's buffers and the stacks of threads, which come on first use.
_UNPLANNED_BYTES = 100_000_000
_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
# For each version of cgroups: the limit, the use, and the parts of the use that are given back on demand.
# A file that was read twice counts as active. Shared memory is cache too, but is in neither list.
_VERSION_1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_inactive_file", "total_active_file"))
_VERSION_2 = ("memory.max", "memory.current", ("inactive_file", "active_file", "slab_reclaimable"))


def available_bytes() -> int:
    """The least of what the machine has free, and what a container's limit and ``ulimit -v`` leave."""
    return max(1, min(psutil.virtual_memory().available, *_left_in_groups(), left_in_address_space()))


def left_in_address_space() -> int:
    """Less a margin, because rslab, LLVM and OpenBLAS abort the process when an allocation fails."""
    free = free_address_space()
    return 2**63 if free is None else max(1, int(_PLANNED_SHARE * free) - _UNPLANNED_BYTES)


def free_address_space() -> int | None:
    """All that ``ulimit -v`` leaves, or None without a limit."""
    limit = address_space_limit()
    return None if limit is None else limit - psutil.Process().memory_info().vms


def _left_in_groups() -> Iterator[int]:
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in ("", "memory"):
            continue
        limit, use, reclaimable = _VERSION_1 if controller else _VERSION_2
        # Every group above limits this one too, and a container may see its own group as the root.
        own = Path(group.lstrip("/"))
        for folder in (_GROUPS / controller / name for name in (own, *own.parents)):
            # A group without a limit has no such file, or the word 'max' in it.
            with suppress(OSError, ValueError):
                left = int((folder / limit).read_text()) - int((folder / use).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield left + sum(int(counts.get(name, 0)) for name in reclaimable)
