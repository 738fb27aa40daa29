"""`DiffusionMap` and `ReducedSetDiffusionMap`, the scikit-learn estimators."""

from typing import Any, Self
from warnings import warn

import numpy as np

from sdpca.cores import limited_cores
from sdpca.kernels.base import KernelEmbedding
from sdpca.kernels.reduction.centers import choose_centers
from sdpca.kernels.spectral.eigen import divide_columns
from sdpca.kernels.spectral.markov import FIRM_LINK, adaptive_affinity, joining_lengths, slowest_modes
from sdpca.kernels.stored import DIFFUSION_LAYOUT, REDUCED_DIFFUSION_LAYOUT
from sdpca.kernels.sums.bandwidth import global_bandwidth
from sdpca.kernels.sums.functions import RADIAL_KERNELS, Kernel, apply_profile, reach
from sdpca.kernels.sums.matrices import METHODS, choose_method, kernel_matrix, kernel_product, support
from sdpca.kernels.validation import SHORTEST, KernelWarning, Seed, as_number, as_tolerance, merge_copies
from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.trees import LEAF_SIZE, build_tree
from sdpca.neighbors.validation import as_count, check_choice

_DEFAULT_TOL = 1e-8
_DEFAULT_N_CENTERS = 2000


class _Diffusion(KernelEmbedding):
    """The diffusion map of distinct weighted points."""

    kernel: str
    bandwidth: float | str
    alpha: float
    diffusion_time: float
    n_neighbors: int
    n_jobs: int | None

    def transform(self, X: Any) -> np.ndarray:
        """Place new points by one step of the walk (the Nyström extension).

        A point that the kernel does not reach gets the coordinates of the nearest one in the map.
        """
        queries, index = self._new_points(X), NeighborIndex(self._points, n_jobs=self.n_jobs)
        # The last column sums the probabilities, to normalise them.
        stepped = divide_columns(self._coordinates, self.eigenvalues_)
        values = self._attraction[:, None] * np.column_stack([stepped, np.ones(len(stepped))])
        distances, neighbors = index.nearest(self._n_neighbors, queries)
        if self._factor is None:
            kernel = Kernel(self._kernel, self.bandwidth_)
            with limited_cores(self.n_jobs):
                sums = kernel_product(
                    kernel, queries, self._points, values, self.method_, self._tol, self.n_jobs
                )
            is_reached = distances[:, 0] < support(kernel, self._tol)
        else:
            own = self._factor * np.maximum(distances[:, -1:], SHORTEST)
            affinities = apply_profile(self._kernel, distances**2 / (own * self._bandwidths[neighbors]))
            sums = np.column_stack([np.sum(affinities * column[neighbors], axis=1) for column in values.T])
            is_reached = affinities.max(axis=1) > self._tol
        is_new = is_reached & (distances[:, 0] > 0) & (sums[:, -1] > 0)
        coordinates = self._coordinates[neighbors[:, 0]]
        coordinates[is_new] = sums[is_new, :-1] / sums[is_new, -1:]
        return coordinates

    def _fixed_bandwidth(self, rows: np.ndarray) -> float | None:
        """None if it is adaptive. Checks the other options first, as this can be slow."""
        check_choice("kernel", self.kernel, RADIAL_KERNELS)
        as_number("alpha", self.alpha, 0, 1)
        as_number("diffusion_time", self.diffusion_time, 0, np.inf)
        as_count("n_neighbors", self.n_neighbors)
        if isinstance(self.bandwidth, str) and self.bandwidth == "adaptive":
            return None
        return global_bandwidth(self.bandwidth, rows, self.kernel, self.n_jobs)

    def _fit_weighted(
        self, points: np.ndarray, weights: np.ndarray, bandwidth: float | None, method: str, tol: float
    ) -> np.ndarray:
        """Returns where each point is in the map's own order."""
        # With neighbours close together in memory, a large graph is built and factored much faster.
        order = build_tree(points, 2.0, "kd", "median", LEAF_SIZE).indices
        points, weights = points[order], weights[order]
        self._factor: float | None
        if bandwidth is None:
            matrix, bandwidths, factor = adaptive_affinity(points, self.kernel, self.n_neighbors, self.n_jobs)
            method, bandwidth = "sparse", float(np.exp(np.log(bandwidths).mean()))
            n_neighbors, n_pieces = min(self.n_neighbors, len(points)), 1
        else:
            kernel = Kernel(self.kernel, bandwidth)
            method = choose_method(method, kernel, points, tol)
            n_pieces = self._count_pieces(points, kernel, tol)
            matrix = kernel_matrix(kernel, points, method, tol, self.n_jobs)
            bandwidths, factor, n_neighbors = np.full(len(points), bandwidth), None, 1
        modes = slowest_modes(matrix, weights, self.alpha, self.n_components)

        self.eigenvalues_, self.n_connected_components_ = modes.eigenvalues, n_pieces
        self.method_, self.bandwidth_ = method, bandwidth
        self._kernel, self._tol, self._n_neighbors, self._factor = self.kernel, tol, n_neighbors, factor
        self._points, self._bandwidths, self._attraction = points, bandwidths, modes.attraction
        self._coordinates = modes.functions * modes.eigenvalues**self.diffusion_time
        return np.argsort(order)

    def _count_pieces(self, points: np.ndarray, kernel: Kernel, tol: float) -> int:
        gaps = joining_lengths(points, support(kernel, tol), self.n_jobs)
        if len(gaps):
            warn(
                f"A bandwidth of {kernel.bandwidth:.3g} leaves the graph disconnected, in {len(gaps) + 1:,} "
                "components, so the leading coordinates only tell these apart. Use a bandwidth of "
                f'{gaps.max() / reach(kernel.name, FIRM_LINK):.3g} or more, or "adaptive".',
                KernelWarning,
                stacklevel=4,
            )
        return len(gaps) + 1


class DiffusionMap(_Diffusion):
    """Coordinates in which distance is the diffusion distance of a random walk between similar points.

    Parameters
    ----------
    n_components : int
    kernel : {"gaussian", "epanechnikov"}
    bandwidth : "adaptive", float, "median" or "likelihood"
        "adaptive" links each point to its neighbours, with local bandwidths that are widened until the
        graph is connected. The others are as for `KernelPCA`, and warn if the graph is disconnected.
    alpha : float from 0 to 1
        The kernel is divided by this power of its row sums at both ends. With one bandwidth for all
        points, 1 removes the effect of the sampling density.
    diffusion_time : float
        Coordinates are scaled by their eigenvalues to this power. With ``alpha=0``, a time of 0 gives
        Laplacian eigenmaps.
    n_neighbors : int
        For the adaptive bandwidth.
    method, tol, n_jobs
        As for `KernelPCA`. The adaptive graph is always sparse.

    Attributes
    ----------
    embedding_ : (n_points, n_components) array
    eigenvalues_ : (n_components,) array
        Of the Markov matrix, descending, without the trivial 1.
    bandwidths_ : (n_points,) array
    bandwidth_ : float
        Their geometric mean over distinct points.
    n_connected_components_ : int
    method_ : str
    """

    _layout = DIFFUSION_LAYOUT

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: str = "gaussian",
        bandwidth: float | str = "adaptive",
        alpha: float = 1.0,
        diffusion_time: float = 1.0,
        n_neighbors: int = 15,
        method: str = "auto",
        tol: float = _DEFAULT_TOL,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.alpha = alpha
        self.diffusion_time = diffusion_time
        self.n_neighbors = n_neighbors
        self.method = method
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("method", self.method, METHODS)
        tol, rows = as_tolerance(self.tol), self._training_points(X)
        bandwidth = self._fixed_bandwidth(rows)
        if bandwidth is None and self.method not in ("auto", "sparse"):
            raise ValueError(f'The adaptive graph is always sparse. Give method="{self.method}" a bandwidth.')
        points, counts, of_row = merge_copies(rows)
        with limited_cores(self.n_jobs):
            of_row = self._fit_weighted(points, counts, bandwidth, self.method, tol)[of_row]
        self.embedding_, self.bandwidths_ = self._coordinates[of_row], self._bandwidths[of_row]
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).embedding_.copy()


class ReducedSetDiffusionMap(_Diffusion):
    """An approximate `DiffusionMap`: that of the data with each point moved to its centre.

    Parameters
    ----------
    n_components, kernel, bandwidth, alpha, diffusion_time, n_neighbors, n_jobs
        As for `DiffusionMap`. Adaptive bandwidths are those of the centres.
    selection, ell, n_centers, random_state
        As for `reduce_set`. The adaptive bandwidth takes no `ell`, and by default up to 2,000 centres.

    Attributes
    ----------
    centers_ : (n_centers, n_features) array
    weights_ : (n_centers,) array
    eigenvalues_, bandwidth_, n_connected_components_, method_
        As for `DiffusionMap`.
    """

    _layout = REDUCED_DIFFUSION_LAYOUT

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: str = "gaussian",
        bandwidth: float | str = "adaptive",
        alpha: float = 1.0,
        diffusion_time: float = 1.0,
        n_neighbors: int = 15,
        selection: str = "shadow",
        ell: float | None = None,
        n_centers: int | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.alpha = alpha
        self.diffusion_time = diffusion_time
        self.n_neighbors = n_neighbors
        self.selection = selection
        self.ell = ell
        self.n_centers = n_centers
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = self._training_points(X)
        bandwidth, n_centers = self._fixed_bandwidth(rows), self.n_centers
        if bandwidth is None:
            if self.ell is not None:
                raise ValueError("ell is a ratio to one bandwidth. Give a bandwidth, or n_centers instead.")
            n_centers = _DEFAULT_N_CENTERS if n_centers is None else n_centers
        scale = bandwidth or global_bandwidth("median", rows, self.kernel, self.n_jobs)
        with limited_cores(self.n_jobs):
            centers, weights, _ = choose_centers(
                rows, scale, self.selection, self.ell, n_centers, self.random_state
            )
            self._fit_weighted(centers, weights, bandwidth, "auto", _DEFAULT_TOL)
        self.centers_, self.weights_ = centers, weights
        return self
