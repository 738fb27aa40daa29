"""The layout of a tree's file.

The tree has two levels. The *top* stays in memory, and each of its leaves is a *block*: a `Tree` of its own,
of a few megabytes, that is mapped while it is searched.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sdpca.io.storage.array_file import ArrayFile
from sdpca.io.storage.paged import BODY_START, Format
from sdpca.neighbors.metrics import METRICS, SCANNED_METRICS, Metric
from sdpca.neighbors.trees import LEAF_SIZE, Tree

TREE_FORMAT = Format("tree", 1)
STORED_METRICS = tuple(name for name in METRICS if name not in ("mahalanobis", "haversine", *SCANNED_METRICS))
INDEX = np.dtype("<i8")
REAL = np.dtype("<f8")
POINT_TYPES: dict[str, np.dtype] = {"float32": np.dtype("<f4"), "float64": REAL}

_BLOCK_BYTES = 2**23
_FEWEST_IN_A_BLOCK, _MOST_IN_A_BLOCK = 64, 2**17


class Layout(NamedTuple):
    """The arrays with a row for each point come first, so their places follow from their sizes."""

    n_points: int
    n_features: int
    dtype: np.dtype

    @property
    def row_bytes(self) -> int:
        """Of a point and its index in memory."""
        return 8 * (self.n_features + 1)

    @property
    def block_size(self) -> int:
        """It does not depend on the memory limit, so a tree built under one limit opens under another."""
        return min(self.n_points, _MOST_IN_A_BLOCK, max(_FEWEST_IN_A_BLOCK, _BLOCK_BYTES // self.row_bytes))

    def point_offset(self, position: int) -> int:
        return BODY_START + position * self.n_features * self.dtype.itemsize

    @property
    def indices_offset(self) -> int:
        return -(-self.point_offset(self.n_points) // 8) * 8

    @property
    def positions_offset(self) -> int:
        return self.indices_offset + 8 * self.n_points

    @property
    def nodes_offset(self) -> int:
        return self.positions_offset + 8 * self.n_points

    @property
    def node_bytes(self) -> int:
        return 8 * (4 + 2 * self.n_features)

    @property
    def largest_file(self) -> int:
        most_nodes = 2 * self.n_points // (LEAF_SIZE // 4) + 2
        return self.nodes_offset + most_nodes * self.node_bytes + 2**12


def write_nodes(file: ArrayFile, offset: int, tree: Tree) -> int:
    """Returns the offset that follows them."""
    for links in (tree.start, tree.stop, tree.right, tree.lowest_index):
        offset = file.write(offset, links.astype(INDEX, copy=False))
    for corners in (tree.lower, tree.upper):
        offset = file.write(offset, corners.astype(REAL, copy=False))
    return offset


def write_top(
    file: ArrayFile, offset: int, layout: Layout, metric: Metric, top: Tree, block_table: np.ndarray
) -> dict[str, Any]:
    """End the body, and return the description. The table has each block's offset and number of nodes."""
    file.write(write_nodes(file, offset, top), block_table.astype(INDEX))
    return {
        "n_points": layout.n_points,
        "n_features": layout.n_features,
        "dtype": layout.dtype.name,
        "metric": metric.name,
        "p": None if metric.p == math.inf else metric.p,
        "unit": metric.unit,
        "top_offset": offset,
        "n_blocks": len(block_table),
    }


def kd_tree(
    points: np.ndarray, indices: np.ndarray, links: np.ndarray, corners: np.ndarray, p: float
) -> Tree:
    start, stop, right, lowest_index = links
    lower, upper = corners
    no_balls = np.empty((0, corners.shape[2])), np.empty(0)
    return Tree(points, indices, start, stop, right, lowest_index, lower, upper, *no_balls, p)


def top_tree(links: np.ndarray, corners: np.ndarray, p: float) -> Tree:
    """A tree whose points are elsewhere."""
    return kd_tree(np.empty((0, corners.shape[2])), np.empty(0, dtype=np.int64), links, corners, p)
