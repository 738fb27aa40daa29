"""Block Laplacians, kept as one record an edge and never as a matrix."""

from typing import NamedTuple, Protocol

import numpy as np

from sdpca_solvers.compiling import njit
from sdpca_solvers.model.problem import Problem


class Incidence(NamedTuple):
    """Node ``i`` has the entries from ``starts[i]`` to ``starts[i + 1]``."""

    starts: np.ndarray
    edges: np.ndarray
    neighbors: np.ndarray

    def means(self, entries: np.ndarray) -> np.ndarray:
        """Over each node's entries."""
        return np.add.reduceat(entries, self.starts[:-1]) / np.diff(self.starts)


def incidence_of(problem: Problem) -> Incidence:
    ends = problem.edges.ravel()
    starts = np.r_[0, np.cumsum(np.bincount(ends))]
    # Unsigned, so that compiled code need not look for negative indices.
    incidence = Incidence(starts, np.empty(len(ends), np.uint32), np.empty(len(ends), np.uint32))
    _fill(ends, starts.copy(), incidence.edges, incidence.neighbors)
    return incidence


@njit(cache=True, nogil=True)
def _fill(ends: np.ndarray, free: np.ndarray, edges: np.ndarray, neighbors: np.ndarray) -> None:
    for position in range(len(ends)):
        entry = free[ends[position]]
        free[ends[position]] += 1
        edges[entry], neighbors[entry] = position // 2, ends[position ^ 1]


# Sums may be reordered and fused, which lets them vectorise; NaN and infinity keep their meaning.
FAST_SUMS = {"reassoc", "contract"}


class BlockLaplacian(NamedTuple):
    """The Laplacian whose block on edge ``e`` is ``weights[e]·I + stiffness[e]·u uᵀ``, ``u = directions[e]``.

    It acts on (n_nodes, rank) arrays. Edges are sorted, with the smaller node first.
    """

    edges: np.ndarray
    weights: np.ndarray
    stiffness: np.ndarray
    directions: np.ndarray


class Factor(Protocol):
    """An exact or approximate inverse of a block Laplacian plus a diagonal."""

    def update(self, laplacian: BlockLaplacian, shift: np.ndarray) -> None:
        """Factor ``laplacian + diag(shift) ⊗ I``."""

    def solve(self, right_side: np.ndarray, out: np.ndarray) -> None:
        """Apply the inverse to an (n_nodes, rank) array."""

    def release(self) -> None:
        """Free whatever the next update would not reuse."""


def scalar_laplacian(edges: np.ndarray, weights: np.ndarray) -> BlockLaplacian:
    """The ordinary Laplacian ``L(weights)``, as blocks of size one."""
    return BlockLaplacian(edges, weights, np.zeros(len(edges)), np.zeros((len(edges), 1)))


@njit(cache=True, nogil=True, fastmath=FAST_SUMS)
def add_block_product(laplacian: BlockLaplacian, vector: np.ndarray, out: np.ndarray) -> None:
    """``out += laplacian @ vector``."""
    edges, weights, stiffness, directions = laplacian
    rank = vector.shape[1]
    for edge in range(len(edges)):
        i, j = np.uint64(edges[edge, 0]), np.uint64(edges[edge, 1])
        along = 0.0
        for axis in range(rank):
            along += directions[edge, axis] * (vector[i, axis] - vector[j, axis])
        along *= stiffness[edge]
        for axis in range(rank):
            force = weights[edge] * (vector[i, axis] - vector[j, axis]) + along * directions[edge, axis]
            out[i, axis] += force
            out[j, axis] -= force


@njit(cache=True, nogil=True)
def _add_scalar_product(edges: np.ndarray, weights: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for edge in range(len(edges)):
        i, j = np.uint64(edges[edge, 0]), np.uint64(edges[edge, 1])
        for axis in range(columns.shape[1]):
            force = weights[edge] * (columns[i, axis] - columns[j, axis])
            out[i, axis] += force
            out[j, axis] -= force


def scalar_product(edges: np.ndarray, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """``L(weights) @ columns``.

    Differences are taken before weighting. A stored matrix would lose the low modes to cancellation, as its
    entries can exceed their eigenvalues by twelve orders of magnitude.
    """
    out = np.zeros(columns.shape)
    _add_scalar_product(edges, weights, np.ascontiguousarray(columns), out)
    return out


@njit(cache=True, nogil=True)
def fill_diagonal_blocks(
    laplacian: BlockLaplacian, shift: np.ndarray, rounding: float, out: np.ndarray
) -> None:
    """Lower triangles of the diagonal blocks of ``laplacian + diag(shift) ⊗ I``.

    Each block's diagonal also gains ``rounding`` times its trace, to outweigh the errors of a factorisation.
    """
    edges, weights, stiffness, directions = laplacian
    rank = directions.shape[1]
    out.fill(0.0)
    for edge in range(len(edges)):
        for end in range(2):
            node = edges[edge, end]
            for a in range(rank):
                pull = stiffness[edge] * directions[edge, a]
                for b in range(a + 1):
                    out[node, a, b] += pull * directions[edge, b]
                out[node, a, a] += weights[edge]
    for node in range(len(out)):
        trace = 0.0
        for a in range(rank):
            trace += out[node, a, a]
        for a in range(rank):
            out[node, a, a] += shift[node] + rounding * abs(trace)


@njit(cache=True, nogil=True)
def measure_edges(
    edges: np.ndarray,
    lengths: np.ndarray,
    coordinates: np.ndarray,
    directions: np.ndarray,
    sq_stretches: np.ndarray,
) -> None:
    """Write each edge's vector divided by its length, and that vector's squared norm."""
    for edge in range(len(edges)):
        i, j = edges[edge, 0], edges[edge, 1]
        scale = 1.0 / lengths[edge]
        sq_norm = 0.0
        for axis in range(coordinates.shape[1]):
            directions[edge, axis] = (coordinates[i, axis] - coordinates[j, axis]) * scale
            sq_norm += directions[edge, axis] ** 2
        sq_stretches[edge] = sq_norm
