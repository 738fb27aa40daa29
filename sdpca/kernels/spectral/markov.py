"""The random walk of a diffusion map: the graph that it runs on, and its slowest modes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import logsumexp

from sdpca.graph.edges import label_components, neighbor_pairs
from sdpca.graph.point_space import PointSpace, bridge_components
from sdpca.kernels.spectral.eigen import Deflated, lanczos, usable_pairs
from sdpca.kernels.sums.bandwidth import N_SCORED, maximize, resolvable
from sdpca.kernels.sums.functions import apply_profile, reach, spaced_rows
from sdpca.kernels.sums.matrices import Matrix
from sdpca.kernels.validation import LONGEST
from sdpca.neighbors.index import NeighborIndex
from sdpca_solvers.linalg.complete import CompleteFactor
from sdpca_solvers.linalg.laplacian import scalar_laplacian
from sdpca_solvers.linalg.threads import sparse_threading

# A link this strong, beside a point's affinity of 1 with itself, counts as holding the graph together.
FIRM_LINK = 0.01

_N_LINKS_TRIED = 8
# A point is a stray if its neighbourhood is this many times as wide as those of most of its neighbours.
_STRAY_RATIO = 3.0
_STRAY_LINK = 0.5


class Affinity(NamedTuple):
    matrix: sp.csr_array
    bandwidths: np.ndarray
    factor: float  # a bandwidth divided by the distance to the point's farthest neighbour, strays aside


def adaptive_affinity(points: np.ndarray, kernel: str, n_neighbors: int, n_jobs: int | None) -> Affinity:
    """Neighbours i and j among distinct points get the kernel of bandwidth √(h_i h_j)."""
    n_points = len(points)
    if n_points == 1:
        return Affinity(sp.eye_array(1, format="csr"), np.ones(1), 1.0)
    space = PointSpace(points, "euclidean", None, n_jobs)
    distances, neighbors = NeighborIndex(points, n_jobs=n_jobs).nearest(min(n_neighbors, n_points - 1))
    scales = resolvable(distances[:, -1])
    n_varying = int(np.count_nonzero(np.ptp(points, axis=0)))
    # Left in, one far outlier would set the common factor, and flatten the kernel of every other point.
    is_stray = 2 * np.sum(scales[:, None] > _STRAY_RATIO * scales[neighbors], axis=1) > neighbors.shape[1]
    scored = np.flatnonzero(~is_stray)[spaced_rows(n_points - is_stray.sum(), N_SCORED)]
    factor = _likeliest_factor(distances[scored], scales[neighbors[scored]], kernel, n_varying)
    # A stray hangs on one neighbour, since several could be in different classes, and is widened alone until
    # that link is strong. The cap keeps the product of two scales finite.
    strays = np.flatnonzero(is_stray)
    nearest = np.argmin(is_stray[neighbors[strays]], axis=1)
    anchors = neighbors[strays, nearest]
    needed = (distances[strays, nearest] / (factor * reach(kernel, _STRAY_LINK))) ** 2 / scales[anchors]
    scales[strays], neighbors[strays] = np.clip(needed, scales[strays], LONGEST**2), anchors[:, None]

    def spans_of(edges: np.ndarray) -> np.ndarray:
        return space.lengths(edges) / np.sqrt(scales[edges[:, 0]] * scales[edges[:, 1]])

    edges, firm_reach = neighbor_pairs(neighbors), reach(kernel, FIRM_LINK)
    spans = spans_of(edges)
    if label_components(n_points, edges[spans <= factor * firm_reach])[0] > 1:
        bridges = bridge_components(space, n_points, edges)[0]
        edges, spans = np.concatenate([edges, bridges]), np.concatenate([spans, spans_of(bridges)])
        # SciPy reads a zero as no edge.
        graph = sp.csr_array((np.maximum(spans, 1e-300), tuple(edges.T)), shape=(n_points, n_points))
        factor = max(factor, float(minimum_spanning_tree(graph).max()) / firm_reach)

    upper = sp.csr_array((apply_profile(kernel, spans**2, factor), tuple(edges.T)), (n_points, n_points))
    return Affinity(upper + upper.T + sp.eye_array(n_points, format="csr"), factor * scales, factor)


def joining_lengths(points: np.ndarray, limit: float, n_jobs: int | None) -> np.ndarray:
    """The links that join the pieces left by all links shorter than `limit`: one fewer than the pieces."""
    if len(points) == 1:
        return np.empty(0)
    space = PointSpace(points, "euclidean", None, n_jobs)
    edges = neighbor_pairs(space.neighbors(min(_N_LINKS_TRIED, len(points) - 1)))
    lengths = space.lengths(bridge_components(space, len(points), edges[space.lengths(edges) < limit])[0])
    return lengths[lengths >= limit]


def _likeliest_factor(distances: np.ndarray, their_scales: np.ndarray, kernel: str, n_features: int) -> float:
    """By the leave-one-out likelihood of an adaptive Gaussian estimate over each point's neighbours."""
    distances = resolvable(distances)
    # The density lives on the manifold. In the dimension of the whole space, the likelihood would reward
    # kernels for being thin across it, and shrink them until they no longer overlap.
    growth = np.mean(np.log(distances[:, -1:] / distances))
    dimension = max(1.0, 1 / max(growth, 1 / n_features))
    squares, log_scales = (distances / their_scales) ** 2, np.log(their_scales)

    def likelihood(factor: float) -> float:
        terms = -squares / (2 * factor**2) - dimension * (log_scales + np.log(factor))
        return float(logsumexp(terms, axis=1).mean())

    factor = maximize(likelihood, np.sqrt(squares.min(axis=1).mean() / dimension))
    # The Epanechnikov kernel of the same variance.
    return factor if kernel == "gaussian" else factor * float(np.sqrt(dimension + 4))


Solve = Callable[[np.ndarray], np.ndarray]

# How far above the top eigenvalue, 1, the matrix is inverted.
_SHIFT = 1e-9
_RESIDUAL = 1e-9
_NEGLIGIBLE_EIGENVALUE = 1e-10
# Graphs that fill in more than this are well connected, and plain Lanczos converges quickly on them.
_MAX_FLOPS_PER_LINK = 2e5
_MAX_FACTOR_BYTES = 6e9


class Modes(NamedTuple):
    """The walk steps from x to point j with a probability proportional to ``k(x, j) * attraction[j]``."""

    eigenvalues: np.ndarray
    functions: np.ndarray  # right eigenvectors, of variance 1 under the stationary distribution
    attraction: np.ndarray


def slowest_modes(matrix: Matrix, weights: np.ndarray, alpha: float, n_components: int) -> Modes:
    attraction = weights * (matrix @ weights) ** -alpha
    degrees = attraction * (matrix @ attraction)
    root_stationary = np.sqrt(degrees / degrees.sum())
    # The symmetric conjugate of the Markov matrix.
    problem = Deflated(matrix, attraction / np.sqrt(degrees), root_stationary)
    solve = None if problem.is_small(n_components) else _factorise(problem, attraction, degrees)
    if solve is None:
        values, vectors = problem.leading(n_components)
    else:
        # The eigenvalues crowd towards 1, and inverting there spreads them out. ARPACK fills its basis before
        # it looks at a residual, and its default of 20 vectors is then more than is needed.
        def inverse(vector: np.ndarray) -> np.ndarray:
            return problem.project(solve(problem.project(vector)))

        basis = lanczos(inverse, len(weights), n_components, _RESIDUAL, 2 * n_components + 10)
        values, vectors = problem.within(basis)
    functions = vectors / root_stationary[:, None]
    return Modes(
        *usable_pairs(np.minimum(values, 1), functions, n_components, _NEGLIGIBLE_EIGENVALUE), attraction
    )


def _factorise(problem: Deflated, attraction: np.ndarray, degrees: np.ndarray) -> Solve | None:
    """Solves with ``(1 + shift) I`` less the symmetric conjugate, if that is affordable."""
    if isinstance(problem.kernel, np.ndarray):
        shifted = problem.kernel * -problem.scale
        shifted *= problem.scale[:, None]
        shifted[np.diag_indices_from(shifted)] += 1 + _SHIFT
        cholesky = scipy.linalg.cho_factor(shifted.T, overwrite_a=True, check_finite=False)
        return lambda vector: scipy.linalg.cho_solve(cholesky, vector, check_finite=False)
    if not sp.issparse(problem.kernel):
        return None

    links = sp.triu(problem.kernel, k=1, format="csr").sorted_indices().tocoo()
    edges = np.column_stack(links.coords).astype(np.int64)
    with sparse_threading():
        factor = CompleteFactor(len(degrees), edges, rank=1)
        if factor.flops > _MAX_FLOPS_PER_LINK * len(edges) or 8 * factor.n_entries > _MAX_FACTOR_BYTES:
            return None
        strengths = links.data * attraction[links.row] * attraction[links.col]
        factor.update(scalar_laplacian(edges, strengths), _SHIFT * degrees)
    root_degrees = np.sqrt(degrees)

    def solve(vector: np.ndarray) -> np.ndarray:
        solution = np.empty_like(vector)
        factor.solve(root_degrees * vector, solution)
        return root_degrees * solution

    return solve
