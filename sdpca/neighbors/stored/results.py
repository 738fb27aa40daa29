"""The file of neighbours: a record for each query, in the order in which the search made them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sdpca.io.contents import Column
from sdpca.io.storage.array_file import ArrayFile, check_space
from sdpca.io.storage.atomic import write_files
from sdpca.io.storage.paged import BODY_START, Format, PagedFile, write_paged
from sdpca.io.writing import largest_table, neighbor_record, write_neighbors
from sdpca.neighbors.stored.scattering import PART_BYTES, in_input_order, reordering_bytes
from sdpca.neighbors.stored.sources import Resources, spans
from sdpca.neighbors.stored.tree_file import TreeFile

RESULTS_FORMAT = Format("neighbors", 1)


def results_disk(n_rows: int, k: int) -> int:
    records = 16 * k * n_rows
    return records + records // 2**16 + 2**12


def export_disk(suffix: str, n_rows: int, k: int, n_points: int, is_leaf_order: bool) -> int:
    scratch = n_rows * (16 * k + 8) if is_leaf_order else 0
    return largest_table(suffix, n_rows, k, n_points) + scratch


def write_results(
    path: Path, tree: TreeFile, k: int, is_leaf_order: bool, parts: Iterable[np.ndarray]
) -> None:
    def fill(file: ArrayFile) -> dict[str, Any]:
        offset, n_rows = BODY_START, 0
        for records in parts:
            offset, n_rows = file.write(offset, records), n_rows + len(records)
        order = "leaves" if is_leaf_order else "queries"
        return {"tree": tree.file.fingerprint, "n_rows": n_rows, "n_neighbors": k, "order": order}

    write_paged(path, RESULTS_FORMAT, fill)


@dataclass(frozen=True)
class Results:
    file: PagedFile
    tree: TreeFile
    n_rows: int
    k: int
    is_leaf_order: bool

    @property
    def record(self) -> np.dtype:
        return neighbor_record(self.k)

    @property
    def row_memory(self) -> int:
        """What reading takes for each row of a part."""
        return reordering_bytes(self.record.itemsize)

    def read(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The input rows and the records in a range of the file. They stay valid whatever becomes of it."""
        rows = self.tree.indices(start, stop).copy() if self.is_leaf_order else np.arange(start, stop)
        offset = BODY_START + start * self.record.itemsize
        return rows, self.file.map(offset, self.record, stop - start).copy()

    def look_up(self, rows: np.ndarray) -> np.ndarray:
        places = self.tree.positions(rows) if self.is_leaf_order else rows
        return self.file.gather(BODY_START, self.record, places)

    def part_size(self, resources: Resources, beside: int = 0) -> int:
        return resources.how_many(self.row_memory, PART_BYTES // self.record.itemsize, beside)

    def in_stored_order(
        self, resources: Resources, beside: int = 0
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start, stop in spans(self.n_rows, self.part_size(resources, beside)):
            yield self.read(start, stop)

    def in_input_order(self, resources: Resources, beside: Path) -> Iterator[np.ndarray]:
        if not self.is_leaf_order:
            return (records for _, records in self.in_stored_order(resources))
        misfit = self.tree.file.damaged("a row number is repeated")
        return in_input_order(self.read, self.n_rows, self.record, beside, resources, "Writing", misfit)


@contextmanager
def open_results(path: Path, tree: TreeFile, resources: Resources) -> Iterator[Results]:
    file = PagedFile(path, RESULTS_FORMAT)
    try:
        if file.description.get("tree") != tree.file.fingerprint:
            raise ValueError(
                f"{path}: These neighbours were not found with {tree.file.path}. "
                "Open the tree that found them, or search again."
            )
        n_rows, order = file.count("n_rows", lowest=0), file.description.get("order")
        k = file.description.get("n_neighbors")
        if type(k) is not int or not 0 < k <= tree.layout.n_points or order not in ("leaves", "queries"):
            raise file.damaged("its description is not valid")
        if BODY_START + 16 * k * n_rows != file.body_end or (
            order == "leaves" and n_rows != tree.layout.n_points
        ):
            raise file.damaged("it has the wrong number of rows")
        resources.require(reordering_bytes(16 * k), "reading these neighbours")
        yield Results(file, tree, n_rows, k, order == "leaves")
    finally:
        file.close()


def export_results(
    path: Path, output: Path, tree: TreeFile, resources: Resources, carried: Sequence[Column] = ()
) -> None:
    with open_results(path, tree, resources) as results:
        n_rows, k, suffix = results.n_rows, results.k, output.suffix
        check_space((output, export_disk(suffix, n_rows, k, tree.layout.n_points, results.is_leaf_order)))
        parts = results.in_input_order(resources, output)
        write_files({output: lambda stream: write_neighbors(stream, suffix, n_rows, k, parts, carried)})
