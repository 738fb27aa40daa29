"""A graph on a sample of the points, whose unfolding gives the shape of the whole.

A piece alone does not feel the pull of the rest, which narrows a long sheet and opens a closed curve.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from sdpca.graph import Graph
from sdpca.graph.edges import key_pairs, pair_keys
from sdpca.neighbors.searcher import Queries, Searcher
from sdpca.unfolding.pieces.cloud import Cloud
from sdpca.unfolding.pieces.domains import touching_pairs

# Masses are whole numbers. This is their mean.
_MASS_STEPS = 4


def coarse_graph(cloud: Cloud, sample: np.ndarray, n_neighbors: int) -> tuple[Graph, np.ndarray]:
    """The neighbour graph of the sample as far as the full graph bears it out, and the nodes' masses.

    Each sampled point stands for the cell of points that are fewest edges from it.
    """
    size = len(sample)
    cells = cloud.adjacency.flood(sample)
    touching = touching_pairs(cloud.adjacency, cells)
    points, numbers = cloud.points[sample], np.arange(size)
    nearest = Searcher(points, cloud.metric.p, n_jobs=1).nearest(
        Queries(points, numbers, numbers), min(n_neighbors, size - 1)
    )[1]
    pairs = key_pairs(size, pair_keys(size, numbers[:, None], nearest).ravel())
    # A thin sample has neighbours on other sheets. Theirs are not cells that a short chain of cells joins.
    steps = sparse.csr_array((np.ones(len(touching), dtype=bool), tuple(touching.T)), shape=(size, size))
    steps = steps + steps.T + sparse.eye_array(size, dtype=bool)
    is_near = np.concatenate(
        [
            (steps[batch[:, 0]] @ steps).multiply(steps[batch[:, 1]] @ steps).sum(axis=1) > 0
            for batch in np.array_split(pairs, 1 + len(pairs) // 1024)
        ]
    )
    ranks = 1 + np.argsort(np.argsort(cloud.lengths(sample[touching]), kind="stable"))
    tree = minimum_spanning_tree(sparse.csr_array((ranks, tuple(touching.T)), shape=(size, size))).tocoo()
    edges = key_pairs(size, np.r_[pair_keys(size, *pairs[is_near].T), pair_keys(size, *tree.coords)])
    mass = np.bincount(cells, cloud.mass)
    mass = np.maximum(np.rint(_MASS_STEPS * mass / mass.mean()), 1).astype(np.int32)
    return Graph(size, edges, cloud.lengths(sample[edges])), mass
