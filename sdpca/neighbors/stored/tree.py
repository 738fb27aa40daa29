"""The public class."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sdpca.io.storage.array_file import check_space
from sdpca.io.storage.atomic import check_outputs
from sdpca.io.writing import NEIGHBOR_SUFFIXES
from sdpca.neighbors.stored.batch import load_search_kernels
from sdpca.neighbors.stored.building import (
    build_file,
    building_disk,
    building_memory,
    load_building_kernels,
    plan_layout,
)
from sdpca.neighbors.stored.layout import Layout
from sdpca.neighbors.stored.results import (
    export_results,
    open_results,
    results_disk,
    write_results,
)
from sdpca.neighbors.stored.searching import check_search, search, searching_memory
from sdpca.neighbors.stored.sources import Callback, PathLike, Resources, Source, spans
from sdpca.neighbors.stored.tree_file import TreeFile


class StoredTree:
    """A kd-tree in a file, for exact neighbour search among more points than fit in memory.

    Make one with `build` or `open`. Its answers are those of `nearest_neighbors`, bit for bit. It keeps its
    file open until `close` or the end of a ``with`` block.

    Attributes
    ----------
    path : Path
    n_points, n_features : int
    metric : str
    """

    def __init__(self, file: TreeFile, resources: Resources) -> None:
        self._file, self._resources = file, resources
        self.path, self.metric = file.file.path, file.metric.name
        self.n_points, self.n_features = file.layout.n_points, file.layout.n_features

    @classmethod
    def build(
        cls,
        X: ArrayLike | PathLike,
        path: PathLike,
        *,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        memory_limit: float | None = None,
        n_jobs: int | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Write a tree of the rows of X to `path`, and open it. The file holds the points too.

        Parameters
        ----------
        X : array-like, memory map or path of a .npy file, of shape (n_points, n_features)
        path : path
        metric : {"euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation"}
        metric_params : dict, optional
            For minkowski, the exponent "p".
        memory_limit, n_jobs, callback
            As for `open`.
        """
        source, path = Source.open(X, "X"), Path(path)
        layout = plan_layout(source, metric, metric_params)
        check_outputs([path], source.paths)
        check_space((path, building_disk(layout)))
        resources = reserve(layout, memory_limit, n_jobs, callback, builds=True)
        build_file(source, path, layout, metric, metric_params, resources)
        return cls(TreeFile(path), resources)

    @classmethod
    def open(
        cls,
        path: PathLike,
        *,
        memory_limit: float | None = None,
        n_jobs: int | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Open a tree that `build` wrote.

        Parameters
        ----------
        path : path
        memory_limit : float, optional
            The most bytes that the whole process may have resident while the tree works, mapped pages
            included. What the process holds already is measured now. By default, most of the free memory.
        n_jobs : int, optional
            The number of threads. By default, one for each core.
        callback : callable, optional
            Called now and then with the name of a stage, the rows done and the rows in all.
        """
        file = TreeFile(Path(path))
        try:
            return cls(file, reserve(file.layout, memory_limit, n_jobs, callback, builds=False))
        except BaseException:
            file.file.close()
            raise

    def nearest_neighbors(
        self, n_neighbors: int, *, queries: ArrayLike | PathLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and indices of shape (n_queries, n_neighbors), which must fit in the memory limit.

        Without `queries`, they are for the tree's own points in input order, each leaving out itself.
        """
        source = None if queries is None else Source.open(queries, "queries")
        k = check_search(self._file.layout, n_neighbors, source, self._resources)
        n_rows = self.n_points if source is None else source.n_rows
        distances, indices = self._allocate(
            n_rows, k, searching_memory(self._file.layout, k), "save_neighbors"
        )
        start = 0
        for records in search(self._file, k, source, self._resources, 2 * indices.nbytes):
            stop = start + len(records)
            rows = self._file.indices(start, stop) if source is None else slice(start, stop)
            distances[rows], indices[rows], start = records["distances"], records["indices"], stop
        return distances, indices

    def save_neighbors(
        self, path: PathLike, n_neighbors: int, *, queries: ArrayLike | PathLike | None = None
    ) -> None:
        """Search, and write the results to a file however large they are.

        Those of the tree's own points are stored in leaf order, and those of `queries` in their order.
        """
        source, path = None if queries is None else Source.open(queries, "queries"), Path(path)
        k = check_search(self._file.layout, n_neighbors, source, self._resources)
        check_outputs([path], [self.path, *(source.paths if source else ())])
        check_space((path, results_disk(self.n_points if source is None else source.n_rows, k)))
        write_results(path, self._file, k, source is None, search(self._file, k, source, self._resources))

    def load_neighbors(self, path: PathLike, rows: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The saved distances and indices of some input rows, or of all in input order."""
        with open_results(Path(path), self._file, self._resources) as results:
            wanted = None if rows is None else _as_rows(rows, results.n_rows)
            n_rows = results.n_rows if wanted is None else len(wanted)
            distances, indices = self._allocate(n_rows, results.k, results.row_memory, "iter_neighbors")
            if wanted is None:
                for places, records in results.in_stored_order(self._resources, 2 * indices.nbytes):
                    distances[places], indices[places] = records["distances"], records["indices"]
            else:
                for start, stop in spans(n_rows, results.part_size(self._resources, 2 * indices.nbytes)):
                    records = results.look_up(wanted[start:stop].astype(np.int64))
                    distances[start:stop], indices[start:stop] = records["distances"], records["indices"]
        return distances, indices

    def iter_neighbors(self, path: PathLike) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield input rows with their saved distances and indices, a part at a time, in the stored order."""
        with open_results(Path(path), self._file, self._resources) as results:
            for rows, records in results.in_stored_order(self._resources):
                yield rows, records["distances"], records["indices"]

    def export_neighbors(self, path: PathLike, output: PathLike) -> None:
        """Copy saved results to a .npy, .csv or .tsv file, in input order, however large they are."""
        path, output = Path(path), Path(output)
        if output.suffix.lower() not in NEIGHBOR_SUFFIXES:
            raise ValueError(f"{output} must end in {' or '.join(NEIGHBOR_SUFFIXES)}.")
        check_outputs([output], [path, self.path])
        export_results(path, output, self._file, self._resources)

    def close(self) -> None:
        self._file.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<StoredTree of {self.n_points:,} points with {self.n_features:,} features in {self.path}>"

    def _allocate(self, n_rows: int, k: int, beside: int, other_way: str) -> tuple[np.ndarray, np.ndarray]:
        task = f"returning {k:,} neighbours of {n_rows:,} points"
        self._resources.require(16 * k * n_rows + beside, task, f"Raise the limit, or use {other_way}.")
        return np.empty((n_rows, k)), np.empty((n_rows, k), dtype=np.int64)


def reserve(
    layout: Layout, memory_limit: float | None, n_jobs: int | None, callback: Callback | None, builds: bool
) -> Resources:
    """Make sure that the limit leaves room to search a tree, and to build it if need be."""

    def measure() -> Resources:
        resources = Resources.measure(memory_limit, n_jobs, callback)
        needed = max(searching_memory(layout, 1), building_memory(layout) if builds else 0)
        resources.require(needed, "this tree")
        return resources

    resources = measure()
    if memory_limit is None:
        return resources
    # Compiled code is resident too, and compiling it leaves more behind.
    load_building_kernels()
    load_search_kernels(layout.n_features)
    return measure()


def _as_rows(rows: ArrayLike, n_rows: int) -> np.ndarray:
    wanted = np.asarray(rows)
    if wanted.ndim != 1 or (wanted.dtype.kind not in "iu" and len(wanted)):
        raise ValueError(f"rows must be a list of integers, not {wanted.dtype} of shape {wanted.shape}.")
    if len(wanted) and not 0 <= wanted.min() <= wanted.max() < n_rows:
        raise ValueError(
            f"rows must lie from 0 to {n_rows - 1}, but run from {wanted.min()} to {wanted.max()}."
        )
    return wanted
