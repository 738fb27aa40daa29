"""What a search on disk works with: points that are read a part at a time, memory, threads and a callback."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import psutil
from numpy.typing import ArrayLike

from sdpca.cores import count_cores
from sdpca.io.arrays.numpy_files import RowReader, array_rows, npy_rows
from sdpca.neighbors.metrics import ANGULAR_METRICS, Metric
from sdpca.neighbors.validation import as_matrix
from sdpca_solvers.available import available_bytes

Callback = Callable[[str, int, int], object]

# For what no plan counts: Python's objects, stacks, and the edges of mapped windows.
_RESERVE = 24 * 10**6
# The allocator keeps some of what is freed, so arrays are planned to fill only part of the room.
_SLACK = 1.5
_SHARE_OF_FREE_MEMORY = 0.8


def resident_bytes() -> int:
    return int(psutil.Process().memory_info().rss)


@dataclass(frozen=True)
class Resources:
    limit: float  # on the process's resident size
    taken: int  # of that, before any work
    n_threads: int
    callback: Callback | None

    @classmethod
    def measure(cls, memory_limit: float | None, n_jobs: int | None, callback: Callback | None) -> Self:
        taken = resident_bytes()
        if memory_limit is None:
            memory_limit = taken + _SHARE_OF_FREE_MEMORY * available_bytes()
        elif not isinstance(memory_limit, Real) or not 0 < float(memory_limit) < math.inf:
            raise ValueError(f"memory_limit must be a positive number of bytes, not {memory_limit!r}.")
        return cls(float(memory_limit), taken, count_cores(n_jobs), callback)

    @property
    def room(self) -> int:
        """How many bytes of arrays may exist at once."""
        return int((self.limit - self.taken - _RESERVE) / _SLACK)

    def require(self, n_bytes: int, task: str, remedy: str = "Raise the limit.") -> None:
        if n_bytes > self.room:
            needed = math.ceil((self.taken + _RESERVE + _SLACK * n_bytes) / 1e6)
            limit = f"{self.limit / 1e6:,.0f} MB" if self.limit >= 1e6 else f"{self.limit:,.0f} bytes"
            raise ValueError(
                f"The memory limit is {limit}, but {task} needs {needed:,} MB, counting the "
                f"{self.taken / 1e6:,.0f} MB that the process holds already. {remedy}"
            )

    def how_many(self, bytes_each: int, most: int, beside: int = 0) -> int:
        """How many of something fit beside so many other bytes. `require` has made sure of one."""
        return max(1, min(most, (self.room - beside) // bytes_each))

    def report(self, stage: str, done: int, total: int) -> None:
        if self.callback is not None:
            self.callback(stage, done, total)


def spans(size: int, step: int) -> list[tuple[int, int]]:
    return [(start, min(start + step, size)) for start in range(0, size, step)]


PathLike = str | os.PathLike[str]


class Source(NamedTuple):
    name: str
    reader: RowReader

    @classmethod
    def open(cls, points: ArrayLike | PathLike, name: str) -> Self:
        if isinstance(points, str | os.PathLike):
            name, reader = str(points), npy_rows(Path(points))
        elif isinstance(getattr(points, "dtype", None), np.dtype) and not hasattr(points, "tocsr"):
            reader = array_rows(points)
        else:
            reader = array_rows(as_matrix(points, name))
        if len(reader.shape) != 2 or reader.shape[1] == 0:
            raise ValueError(
                f"{name} must be 2-D, with a row for each point and at least one column, not {reader.shape}."
            )
        return cls(name, reader)

    @property
    def n_rows(self) -> int:
        return self.reader.shape[0]

    @property
    def n_features(self) -> int:
        return self.reader.shape[1]

    @property
    def paths(self) -> list[Path]:
        """The files that no output may replace."""
        return [self.reader.path] if self.reader.path else []

    def read(self, start: int, stop: int) -> np.ndarray:
        """Finite float64 rows, which may be the caller's own."""
        return as_matrix(self.reader.read(start, stop), self.name, start)

    def read_mapped(self, start: int, stop: int, metric: Metric) -> np.ndarray:
        return metric.map(self.read(start, stop), self.name, start)

    def survey(self, start: int, stop: int, metric_name: str) -> np.ndarray:
        """Rows checked, and mapped as far as they can be before the metric has been fitted."""
        if metric_name in ANGULAR_METRICS:
            return self.read_mapped(start, stop, Metric(metric_name, 2.0))
        return self.read(start, stop)

    def check_columns(self, n_features: int) -> None:
        if self.n_features != n_features:
            raise ValueError(f"{self.name} has {self.n_features} columns, but the tree has {n_features}.")
