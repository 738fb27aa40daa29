"""Whole searches, as a series of batches that fit in memory."""

from collections.abc import Iterator

import numpy as np

from sdpca.io.writing import neighbor_record
from sdpca.neighbors.blocked import BLOCK_SIZE
from sdpca.neighbors.metrics import ANGULAR_METRICS
from sdpca.neighbors.search import cosine_distances
from sdpca.neighbors.stored.batch import NO_ROW, Batch
from sdpca.neighbors.stored.layout import Layout
from sdpca.neighbors.stored.sources import Resources, Source, spans
from sdpca.neighbors.stored.tree_file import TreeFile
from sdpca.neighbors.validation import as_n_neighbors

# Larger batches would pass over the tree fewer times, but report progress too seldom.
_LARGEST_BATCH_BYTES = 2**30


def check_search(layout: Layout, n_neighbors: int, queries: Source | None, resources: Resources) -> int:
    """Refuse a search that cannot succeed, and return the number of neighbours."""
    k = as_n_neighbors(n_neighbors)
    if queries is not None:
        queries.check_columns(layout.n_features)
    if k > (n_eligible := layout.n_points - (queries is None)):
        shortage = f"the tree has only {n_eligible} {'other ' if queries is None else ''}points"
        raise ValueError(f"n_neighbors is {k}, but {shortage}. Ask for fewer neighbours.")
    remedy = "Raise the limit, or ask for fewer neighbours."
    resources.require(searching_memory(layout, k), f"a search for {k:,} neighbours", remedy)
    return k


def searching_memory(layout: Layout, k: int) -> int:
    """The least that will do. Batches of fewer queries would spend their time mapping blocks."""
    n_queries = min(layout.n_points, 32)
    return (
        _blocks_memory(layout, layout.block_size)
        + _thread_memory(layout)
        + n_queries * _query_memory(layout, k)
    )


def search(
    tree: TreeFile, k: int, queries: Source | None, resources: Resources, beside: int = 0
) -> Iterator[np.ndarray]:
    """Yield records for the queries in their order, or for the tree's own points in leaf order."""
    layout = tree.layout
    beside += _blocks_memory(layout, tree.block_size)
    resources.require(beside, "a block of this tree")
    # Threads may have half of what is left.
    n_threads = resources.how_many(2 * _thread_memory(layout), resources.n_threads, beside)
    beside += n_threads * _thread_memory(layout)
    each = _query_memory(layout, k)
    step = resources.how_many(each, _LARGEST_BATCH_BYTES // each, beside)
    if queries is not None:
        for start, stop in spans(queries.n_rows, step):
            points, rows = queries.read_mapped(start, stop, tree.metric), np.full(stop - start, NO_ROW)
            yield _records(tree, *Batch(tree, points, rows, k, n_threads).search())
            resources.report("Searching", stop, queries.n_rows)
        return
    for leaf in tree.leaves.tolist():
        block = tree.block(leaf)
        for start, stop in spans(len(block.points), step):
            points, rows = block.points[start:stop], block.indices[start:stop]
            yield _records(tree, *Batch(tree, points, rows, k, n_threads).search_from(leaf, block))
            resources.report("Searching", int(tree.top.start[leaf]) + stop, layout.n_points)


def _records(tree: TreeFile, lengths: np.ndarray, indices: np.ndarray) -> np.ndarray:
    records = np.empty(len(lengths), neighbor_record(lengths.shape[1]))
    records["indices"] = indices
    records["distances"] = cosine_distances(lengths) if tree.metric.name in ANGULAR_METRICS else lengths
    records["distances"] *= tree.metric.unit
    return records


def _blocks_memory(layout: Layout, block_size: int) -> int:
    """The queries' block and the one they visit, with their nodes, and that one arranged anew."""
    return (5 if layout.n_features > 3 else 4) * block_size * layout.row_bytes


def _thread_memory(layout: Layout) -> int:
    return 2**21 + 4 * min(BLOCK_SIZE, layout.block_size) * layout.row_bytes


def _query_memory(layout: Layout, k: int) -> int:
    """Copies of its point; its neighbours as lists, records and the last batch's records; and its state."""
    return 4 * layout.row_bytes + 56 * k + 192
