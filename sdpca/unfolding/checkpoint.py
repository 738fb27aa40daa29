"""A solve's state as a file.

Format 1 is a bundle. Its header names the problem, as `sdpca.graph.identity` describes.

For each stage ``k``, the number of constraints an edge has in it, ``coordinates_k`` has a row for each node,
and ``slacks_k`` and ``multipliers_k`` have ``k`` rows with an entry for each edge. All are in the graph's own
numbering. No bound is stored: a resumed solve proves its own.
"""

from pathlib import Path
from time import perf_counter
from warnings import warn

import numpy as np

from sdpca.graph.identity import difference, identity_of
from sdpca.graph.merging import MergedGraph
from sdpca.io.storage.atomic import check_outputs
from sdpca.io.storage.bundle import BundleFormat
from sdpca_solvers.solution import Snapshot

_FORMAT = BundleFormat("checkpoint", version=1)
# Writing takes at most this share of a solve's time.
_WRITING_SHARE = 0.02


class CheckpointFile:
    """Raises ValueError, and leaves the file alone, if it holds anything but a checkpoint of this problem."""

    def __init__(self, path: Path, merged: MergedGraph) -> None:
        check_outputs([path])
        self._path = path
        self._merged = merged
        self._identity = identity_of(merged)
        self._stages = self._read() if path.exists() else {}
        self._next_write = 0.0
        self._has_news = self._has_failed = False

    def stored(self, n_sides: int) -> Snapshot | None:
        return self._stages.get(n_sides)

    def keep(self, snapshot: Snapshot) -> None:
        self._stages[len(snapshot.slacks)] = snapshot
        self._has_news = True
        if perf_counter() >= self._next_write:
            self.flush()

    def flush(self) -> None:
        """Write the latest snapshots. A failure only warns: the solve is worth more than the file."""
        if not (self._has_news and all(map(_is_finite, self._stages.values()))):
            return
        started = perf_counter()
        arrays = {
            f"{name}_{n_sides}": array
            for n_sides, snapshot in self._stages.items()
            for name, array in self._for_graph(snapshot)._asdict().items()
        }
        try:
            _FORMAT.save(self._path, self._identity, arrays)
            self._has_news = False
        except ValueError as error:
            if not self._has_failed:
                warn(f"{error} The solve goes on, and the checkpoint may be out of date.", stacklevel=2)
            self._has_failed = True
        self._next_write = started + (perf_counter() - started) / _WRITING_SHARE

    def _for_graph(self, snapshot: Snapshot) -> Snapshot:
        merged = self._merged
        slacks, multipliers = np.zeros((2, len(snapshot.slacks), merged.n_graph_edges))
        slacks[:, merged.shortest_edge] = snapshot.slacks
        multipliers[:, merged.shortest_edge] = snapshot.multipliers
        return Snapshot(snapshot.coordinates[merged.problem_node], slacks, multipliers)

    def _read(self) -> dict[int, Snapshot]:
        header, arrays = _FORMAT.load(self._path)
        with _FORMAT.checking(self._path):
            other = difference(header, self._identity)
        if other:
            raise ValueError(
                f"{self._path}: The checkpoint is of another problem, with other {other}. "
                "Delete it, or name another file."
            )
        with _FORMAT.checking(self._path):
            stages = [n_sides for n_sides in (1, 2) if f"coordinates_{n_sides}" in arrays] or [1]
            snapshots = {n_sides: self._for_problem(arrays, n_sides) for n_sides in stages}
        # An older release merged more nodes around huge edges, and kept no state for the edges between them.
        return {n_sides: snapshot for n_sides, snapshot in snapshots.items() if _covers_all_edges(snapshot)}

    def _for_problem(self, arrays: dict[str, np.ndarray], n_sides: int) -> Snapshot:
        merged = self._merged
        snapshot = Snapshot(*(arrays[f"{name}_{n_sides}"].astype(np.float64) for name in Snapshot._fields))
        coordinates, slacks, multipliers = snapshot
        has_nodes = coordinates.ndim == 2 and len(coordinates) == len(merged.problem_node)
        if not (has_nodes and slacks.shape == multipliers.shape == (n_sides, merged.n_graph_edges)):
            raise ValueError("its arrays do not fit the graph")
        if not (_is_finite(snapshot) and coordinates.any() and multipliers.max() > 0):
            raise ValueError("it holds no interior point")
        return Snapshot(
            merged.restrict(coordinates, None).coordinates,
            slacks.take(merged.shortest_edge, axis=1),
            multipliers.take(merged.shortest_edge, axis=1),
        )


def _covers_all_edges(snapshot: Snapshot) -> bool:
    return bool(np.all(snapshot.slacks.any(axis=0) | snapshot.multipliers.any(axis=0)))


def _is_finite(snapshot: Snapshot) -> bool:
    return all(np.isfinite(array).all() for array in snapshot)
