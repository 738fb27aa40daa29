"""Sorting rows on disk, by dealing them into bins whose sizes are known."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from sdpca.io.storage.array_file import Section, scratch_beside
from sdpca.neighbors.stored.layout import INDEX
from sdpca.neighbors.stored.sources import Resources, spans

# Larger parts would be no faster.
PART_BYTES = 2**25


class Bins:
    """Consecutive ranges of rows in some sections. Each bin keeps its rows in the order they were dealt."""

    def __init__(self, sections: Sequence[Section], bounds: np.ndarray, misfit: ValueError) -> None:
        """`misfit` is raised if a bin is dealt more than it holds."""
        self._sections, self._misfit = sections, misfit
        self._cursors, self._stops = bounds[:-1].copy(), bounds[1:]

    def deal(self, bins: np.ndarray, *arrays: np.ndarray) -> None:
        counts = np.bincount(bins, minlength=len(self._stops))
        if np.any(self._cursors + counts > self._stops):
            raise self._misfit
        # NumPy sorts short integers in linear time.
        order = np.argsort(bins.astype(np.min_scalar_type(len(counts))), kind="stable")
        ends = np.cumsum(counts)
        pieces = np.column_stack([self._cursors, ends - counts, ends])[counts > 0].tolist()
        for section, array in zip(self._sections, arrays, strict=True):
            ordered = np.take(array, order, axis=0)
            for cursor, start, stop in pieces:
                section.write(cursor, ordered[start:stop])
        self._cursors += counts


def reordering_bytes(itemsize: int) -> int:
    """The memory that `in_input_order` needs for each row of a part."""
    return 4 * itemsize + 56


def in_input_order(
    read: Callable[[int, int], tuple[np.ndarray, np.ndarray]],
    n_rows: int,
    dtype: np.dtype,
    beside: Path,
    resources: Resources,
    stage: str,
    misfit: ValueError,
) -> Iterator[np.ndarray]:
    """Yield items in the order of their rows, given the rows and items at any range of positions.

    `misfit` is raised unless each row comes once.
    """
    step = resources.how_many(reordering_bytes(dtype.itemsize), 4 * PART_BYTES // (dtype.itemsize + 8))
    parts = spans(n_rows, step)
    with scratch_beside(beside) as scratch:
        row_section, item_section = Section(scratch, 0, INDEX), Section(scratch, 8 * n_rows, dtype)
        bins = Bins([row_section, item_section], np.r_[0:n_rows:step, n_rows], misfit)
        for start, stop in parts:
            rows, items = read(start, stop)
            bins.deal(rows // step, rows, items)
            del rows, items
            resources.report(stage, stop // 2, n_rows)
        for start, stop in parts:
            order = np.full(stop - start, -1)
            order[row_section.read(start, stop) - start] = np.arange(stop - start)
            if order.min() < 0:
                raise misfit
            yield np.take(item_section.read(start, stop), order)
            resources.report(stage, (n_rows + stop) // 2, n_rows)
