"""Weights for graphs in which most nodes hang from a few hubs, as neighbours among wide, sparse noise do.

Each such leaf circles its hub, so it has a mode of its own at 1. With thousands of those, some always fall
short, and a solver's weights come to prove their bound only very slowly.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order, dijkstra

from sdpca_solvers.model.problem import Problem

# A leaf's weights sum to less than this multiple of its mass. A hub's, to more than this share of all mass.
_LEAF, _HUB = 1.1, 0.01
_FEWEST_NODES = 1000


def is_star_like(problem: Problem, weights: np.ndarray) -> bool:
    if problem.n_nodes < _FEWEST_NODES or problem.term.is_soft or problem.term.has_floor:
        return False
    degrees = problem.degrees(weights)
    return bool(degrees.max() > _HUB * problem.mass.sum() and np.median(degrees / problem.mass) < _LEAF)


def holding_every_node(problem: Problem, weights: np.ndarray) -> np.ndarray:
    """The weights, raised at each node whose own mode lies below 1, as ``λ₂`` then would."""
    shortfall = np.maximum(problem.mass * (1 - problem.mass_share) - problem.degrees(weights), 0.0)
    shares = shortfall / problem.degrees(1 / problem.sq_lengths)
    return weights + shares[problem.edges].sum(axis=1) / problem.sq_lengths


def star_weights(problem: Problem, hub: int) -> np.ndarray:
    """Weights with ``λ₂ ≥ 1`` that cost ``Σ mass · (distance from the hub)²``.

    They lie on the tree of shortest paths, where each edge bears the pull of all the nodes beyond it.
    """
    shape, (first, second) = (problem.n_nodes, problem.n_nodes), problem.edges.T
    lengths = sp.csr_array((problem.lengths, (first, second)), shape=shape)
    distances, parents = dijkstra(lengths, directed=False, indices=hub, return_predecessors=True)
    children = np.where(parents[first] == second, first, np.where(parents[second] == first, second, -1))
    in_tree = children >= 0
    tree = sp.csr_array((np.ones(problem.n_nodes - 1), (first[in_tree], second[in_tree])), shape=shape)
    pulls = problem.mass * distances
    for node in breadth_first_order(tree, hub, directed=False, return_predecessors=False)[:0:-1]:
        pulls[parents[node]] += pulls[node]
    return np.where(in_tree, pulls[children] / problem.lengths, 0.0)
