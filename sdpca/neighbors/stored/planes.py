"""Planes that cut a sample into equal cells, and so cut the points into nearly equal ones."""

from typing import NamedTuple, Self

import numpy as np

from sdpca.neighbors.compilation import kernel
from sdpca.neighbors.ranking import precedes


class Planes(NamedTuple):
    """A binary tree in depth-first order. A point on a plane goes by its row, so even copies are divided."""

    right: np.ndarray  # a node's right child, or 0 for a cell
    axes: np.ndarray
    values: np.ndarray  # with `rows`, the first that goes right
    rows: np.ndarray
    first_cell: np.ndarray  # under the node

    @classmethod
    def fit(cls, sample: np.ndarray, sample_rows: np.ndarray, n_cells: int) -> Self:
        """Every cell gets some of the sample, which must have at least `n_cells` points."""
        right, axes, rows, first_cell = np.zeros((4, 2 * n_cells - 1), dtype=np.int64)
        values = np.zeros(len(right))
        pending = [(0, 0, n_cells, np.arange(len(sample)))]
        while pending:
            node, cell, n_cells, members = pending.pop()
            first_cell[node] = cell
            if n_cells == 1:
                continue
            axis = axes[node] = np.argmax(np.ptp(sample[members], axis=0))
            members = members[np.lexsort((sample_rows[members], sample[members, axis]))]
            n_left = n_cells // 2
            cut = len(members) * n_left // n_cells
            values[node], rows[node] = sample[members[cut], axis], sample_rows[members[cut]]
            right[node] = node + 2 * n_left
            pending.append((node + 1, cell, n_left, members[:cut]))
            pending.append((node + 2 * n_left, cell + n_left, n_cells - n_left, members[cut:]))
        return cls(right, axes, values, rows, first_cell)

    def locate(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The cell of each point."""
        cells = np.empty(len(points), dtype=np.int64)
        # One compiled version serves arrays that can be written to and those that cannot.
        points = points.view()
        points.flags.writeable = False
        _locate(self, points, rows, cells)
        return cells


@kernel
def _locate(planes: Planes, points: np.ndarray, rows: np.ndarray, cells: np.ndarray) -> None:
    for point in range(len(points)):
        node = 0
        while planes.right[node]:
            value = points[point, planes.axes[node]]
            is_left = precedes(value, rows[point], planes.values[node], planes.rows[node])
            node = node + 1 if is_left else planes.right[node]
        cells[point] = planes.first_cell[node]
