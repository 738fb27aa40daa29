"""Building a tree in a file: divide the points into blocks on disk, then build each block's tree."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from sdpca.io.storage.array_file import ArrayFile, Section, scratch_beside
from sdpca.io.storage.paged import BODY_START, write_paged
from sdpca.neighbors.compilation import kernel
from sdpca.neighbors.metrics import ANGULAR_METRICS, SCANNED_METRICS, Metric, fit_metric
from sdpca.neighbors.ranking import precedes
from sdpca.neighbors.stored.layout import (
    INDEX,
    POINT_TYPES,
    STORED_METRICS,
    TREE_FORMAT,
    Layout,
    top_tree,
    write_nodes,
    write_top,
)
from sdpca.neighbors.stored.scattering import PART_BYTES, Bins, in_input_order
from sdpca.neighbors.stored.sources import Resources, Source, spans
from sdpca.neighbors.trees import LEAF_SIZE, Tree, build_tree
from sdpca.neighbors.validation import check_choice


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


# Cells are planned smaller than a block, so that few come out too large and have to be divided again.
_FILL = 0.75
_SAMPLES_A_CELL = 64
# More would make the writes to each too short.
_MOST_CELLS = 1024

# The mapped points in a range, and their input rows.
_Reader = Callable[[int, int], tuple[np.ndarray, np.ndarray]]


def plan_layout(source: Source, metric: str, parameters: Mapping[str, Any] | None) -> Layout:
    """Also refuses whatever can be refused without reading the points."""
    if metric == "mahalanobis":
        raise ValueError('A stored tree has no mahalanobis metric. Whiten the points and use "euclidean".')
    if metric == "haversine":
        raise ValueError(
            'A stored tree has no haversine metric. Store unit vectors and use "euclidean", which finds the '
            "same neighbours, or use nearest_neighbors, in memory."
        )
    if metric in SCANNED_METRICS:
        raise ValueError(
            f"A stored tree cannot bound the {metric} distance. Use nearest_neighbors, in memory."
        )
    check_choice("metric", metric, STORED_METRICS)
    fit_metric(np.ones((1, 1)), metric, parameters)
    if source.n_rows == 0:
        raise ValueError(f"{source.name} has no rows.")
    is_single = np.can_cast(source.reader.dtype, np.float32) and metric not in ANGULAR_METRICS
    return Layout(source.n_rows, source.n_features, POINT_TYPES["float32" if is_single else "float64"])


def building_memory(layout: Layout) -> int:
    """The least that will do: a block, its reordered copy and its nodes, beside the top."""
    return _block_memory(layout) + _top_memory(layout)


def building_disk(layout: Layout) -> int:
    """The file, and scratch space for the positions or for a cell that is divided again."""
    cell = 0 if layout.n_points <= layout.block_size else 2 * layout.n_points // _most_cells(layout)
    return layout.largest_file + max(16 * layout.n_points, cell * layout.row_bytes)


def load_building_kernels() -> None:
    points, rows = np.eye(2), np.arange(2)
    Planes.fit(points, rows, 2).locate(points, rows)
    build_tree(points, 2.0, "kd", "midpoint", LEAF_SIZE)


def build_file(
    source: Source,
    path: Path,
    layout: Layout,
    metric: str,
    parameters: Mapping[str, Any] | None,
    resources: Resources,
) -> None:
    write_paged(
        path,
        TREE_FORMAT,
        lambda file: _Builder(file, path, layout, resources).run(source, metric, parameters),
    )


def _block_memory(layout: Layout) -> int:
    return 5 * layout.block_size * (layout.row_bytes + 8)


def _top_memory(layout: Layout) -> int:
    return 4 * (layout.n_points // layout.block_size) * (layout.node_bytes + 256)


def _most_cells(layout: Layout) -> int:
    return min(_MOST_CELLS, max(2, layout.block_size // _SAMPLES_A_CELL))


class _Builder:
    def __init__(self, file: ArrayFile, path: Path, layout: Layout, resources: Resources) -> None:
        self.file, self.path, self.layout, self.resources = file, path, layout, resources
        self.points = Section(file, BODY_START, layout.dtype, (layout.n_features,))
        self.indices = Section(file, layout.indices_offset, INDEX)
        self.top_links: list[list[int]] = []  # each node's start, stop and right child
        self.misfit = ValueError("The points changed while the tree was being built. Build it again.")
        beside = _top_memory(layout) + layout.block_size * layout.row_bytes  # the sample
        self.step = resources.how_many(4 * layout.row_bytes + 32, PART_BYTES // layout.row_bytes, beside)

    def run(self, source: Source, name: str, parameters: Mapping[str, Any] | None) -> dict[str, Any]:
        n_points = self.layout.n_points
        metric, sample, sample_rows = self._survey(source, name, parameters)

        def read(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            return source.read_mapped(start, stop, metric), np.arange(start, stop)

        planes = self._fit_planes(sample, sample_rows, n_points)
        del sample, sample_rows
        self._add_nodes(planes, self._divide(read, planes, 0, n_points, is_whole=True))
        top, block_table, end = self._build_blocks(metric.p)
        self._write_positions()
        return write_top(self.file, end, self.layout, metric, top, block_table)

    def _choose_sample(self, size: int) -> np.ndarray:
        """One place at random from each of many equal stretches, so that no order of the rows misleads."""
        n_samples = min(size, self.layout.block_size)
        bounds = np.arange(n_samples + 1) * size // n_samples
        return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])

    def _survey(
        self, source: Source, name: str, parameters: Mapping[str, Any] | None
    ) -> tuple[Metric, np.ndarray, np.ndarray]:
        """Check every point, fit the metric and draw the first sample."""
        rows = self._choose_sample(source.n_rows)
        sample, extremes = np.empty((len(rows), source.n_features)), np.zeros((2, 1))
        for start, stop in spans(source.n_rows, self.step):
            points = source.survey(start, stop, name)
            extremes[:, 0] = points.min(initial=extremes[0, 0]), points.max(initial=extremes[1, 0])
            first, last = np.searchsorted(rows, (start, stop))
            sample[first:last] = points[rows[first:last] - start]
            del points
            self.resources.report("Reading", stop, source.n_rows)
        metric = fit_metric(extremes, name, parameters)
        sample /= metric.unit
        return metric, sample, rows

    def _fit_planes(self, sample: np.ndarray, rows: np.ndarray, size: int) -> Planes:
        block_size = self.layout.block_size
        n_cells = 1 if size <= block_size else math.ceil(size / (_FILL * block_size))
        return Planes.fit(sample, rows, min(n_cells, _most_cells(self.layout)))

    def _divide(self, read: _Reader, planes: Planes, first: int, size: int, is_whole: bool) -> np.ndarray:
        """Write some points cell by cell from the position `first`, and return the bounds of the cells."""
        report = self.resources.report if is_whole else lambda *progress: None
        counts = np.zeros(planes.first_cell[-1] + 1, dtype=np.int64)
        for start, stop in spans(size, self.step):
            counts += np.bincount(planes.locate(*read(start, stop)), minlength=len(counts))
            report("Counting", stop, size)
        if not counts.all():
            raise self.misfit
        bounds = first + np.r_[0, np.cumsum(counts)]
        bins = Bins([self.points, self.indices], bounds, self.misfit)
        for start, stop in spans(size, self.step):
            points, rows = read(start, stop)
            bins.deal(planes.locate(points, rows), points, rows)
            del points, rows
            report("Dividing", stop, size)
        return bounds

    def _add_nodes(self, planes: Planes, bounds: np.ndarray, node: int = 0) -> int:
        """Add a node of the planes and all under it to the top, and return where its points stop."""
        cell = planes.first_cell[node]
        start, stop = bounds[cell : cell + 2].tolist()
        if not planes.right[node] and stop - start > self.layout.block_size:
            return self._add_nodes(*self._divide_again(start, stop))
        self.top_links.append(links := [start, stop, 0])
        if planes.right[node]:
            self._add_nodes(planes, bounds, node + 1)
            links[2] = len(self.top_links)
            links[1] = self._add_nodes(planes, bounds, planes.right[node])
        else:
            self.resources.report("Refining", stop, self.layout.n_points)
        return links[1]

    def _divide_again(self, first: int, last: int) -> tuple[Planes, np.ndarray]:
        size = last - first
        places = self._choose_sample(size)
        sample, sample_rows = np.empty((len(places), self.layout.n_features)), np.empty_like(places)
        with scratch_beside(self.path) as scratch:
            indices = Section(scratch, 0, INDEX)
            points = self.points._replace(file=scratch, offset=8 * size)
            for start, stop in spans(size, self.step):
                low, high = np.searchsorted(places, (start, stop))
                for section, copy, drawn in (
                    (self.points, points, sample),
                    (self.indices, indices, sample_rows),
                ):
                    copy.write(start, part := section.read(first + start, first + stop))
                    drawn[low:high] = part[places[low:high] - start]
            planes = self._fit_planes(sample, sample_rows, size)
            del sample, sample_rows, drawn, part

            def read(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
                return points.read(start, stop).astype(np.float64, copy=False), indices.read(start, stop)

            return planes, self._divide(read, planes, first, size, is_whole=False)

    def _build_blocks(self, p: float) -> tuple[Tree, np.ndarray, int]:
        """Returns the top, the table of blocks, and the offset that follows their nodes."""
        layout, n_nodes = self.layout, len(self.top_links)
        links = np.zeros((4, n_nodes), dtype=np.int64)
        links[:3] = np.transpose(self.top_links)
        top = top_tree(links, np.empty((2, n_nodes, layout.n_features)), p)
        leaves = np.flatnonzero(top.right == 0).tolist()

        def build_block(leaf: int) -> Tree:
            start, stop = int(top.start[leaf]), int(top.stop[leaf])
            rows = self.indices.read(start, stop)
            block = build_tree(self.points.read(start, stop), p, "kd", "midpoint", LEAF_SIZE)
            self.points.write(start, block.points)
            self.indices.write(start, rows[block.indices])
            # Dealing kept the rows ascending, so the lowest of the block's own indices is the lowest row.
            return block._replace(lowest_index=rows[block.lowest_index])

        block_table, offset = [], layout.nodes_offset
        n_threads = self.resources.how_many(
            _block_memory(layout), self.resources.n_threads, _top_memory(layout)
        )
        with ThreadPoolExecutor(n_threads) as pool:
            # Each thread's allocator keeps memory of its own, so one thread is not worth starting.
            apply = pool.map if n_threads > 1 else map
            for first, last in spans(len(leaves), n_threads):
                for leaf, block in zip(
                    leaves[first:last], apply(build_block, leaves[first:last]), strict=True
                ):
                    block_table.append((offset, len(block.start)))
                    offset = write_nodes(self.file, offset, block)
                    top.lower[leaf], top.upper[leaf] = block.lower[0], block.upper[0]
                    top.lowest_index[leaf] = block.lowest_index[0]
                    self.resources.report("Building", int(top.stop[leaf]), layout.n_points)
                del block
        for node in np.flatnonzero(top.right)[::-1]:
            children = [node + 1, top.right[node]]
            top.lower[node], top.upper[node] = (
                top.lower[children].min(axis=0),
                top.upper[children].max(axis=0),
            )
            top.lowest_index[node] = top.lowest_index[children].min()
        return top, np.array(block_table), offset

    def _write_positions(self) -> None:
        def read(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            return self.indices.read(start, stop), np.arange(start, stop)

        offset, n_points = self.layout.positions_offset, self.layout.n_points
        for positions in in_input_order(
            read, n_points, INDEX, self.path, self.resources, "Indexing", self.misfit
        ):
            offset = self.file.write(offset, positions)
