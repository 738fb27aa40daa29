"""Points to be read a part at a time, from an array, a memory map or a .npy file."""

import os
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sdpca.io.arrays.row_readers import RowReader, array_rows, npy_rows
from sdpca.neighbors.metrics import ANGULAR_METRICS, Metric
from sdpca.neighbors.validation import as_matrix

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
