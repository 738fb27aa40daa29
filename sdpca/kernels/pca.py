"""`KernelPCA`, the scikit-learn estimator."""

from dataclasses import asdict
from typing import Any, Self
from warnings import warn

import numpy as np

from sdpca.cores import limited_cores
from sdpca.kernels.base import KernelEmbedding
from sdpca.kernels.spectral.eigen import centred, principal_components
from sdpca.kernels.stored import KERNEL_PCA_LAYOUT
from sdpca.kernels.sums.bandwidth import global_bandwidth
from sdpca.kernels.sums.functions import RADIAL_KERNELS, Kernel
from sdpca.kernels.sums.matrices import Matrix, choose_method, frobenius_error, kernel_matrix, kernel_product
from sdpca.kernels.validation import LONGEST, ComponentWarning, as_number, as_tolerance, merge_copies
from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.validation import as_count, check_choice


class KernelPCA(KernelEmbedding):
    """Principal components in the feature space of a kernel.

    Parameters
    ----------
    n_components : int
        Components without a positive eigenvalue are zero, with a `KernelWarning`.
    kernel : {"gaussian", "epanechnikov", "polynomial", "knn"}
        ``exp(−d²/2h²)``, ``max(0, 1 − d²/h²)``, ``(x·y/h² + coef0)^degree``, or ½ for each of two points
        that has the other among itself and its `n_neighbors` nearest distinct points.
    bandwidth : float, "median" or "likelihood"
        h, or the median distance between points, or the bandwidth of the best density estimate.
    degree, coef0, n_neighbors
        For the polynomial and knn kernels.
    method : {"auto", "dense", "sparse", "matrix-free"}
        "auto" is dense up to 5,000 distinct points. The other two approximate the kernel matrix.
    tol : float
        The largest error in one entry of an approximate kernel matrix.
    n_jobs : int, optional
        The most threads of the trees and BLAS. By default, all that are allowed.

    Attributes
    ----------
    embedding_ : (n_points, n_components) array
    eigenvalues_ : (n_components,) array
        Of the centred kernel matrix, descending.
    eigenvalue_error_ : float
        Bounds the root of the summed squared errors of the eigenvalues, rounding aside. 0 if exact.
    negative_eigenvalue_ : float
        The most negative eigenvalue of an indefinite kernel, otherwise 0.
    bandwidth_ : float
    method_ : str
    """

    _layout = KERNEL_PCA_LAYOUT

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: str = "gaussian",
        bandwidth: float | str = "median",
        degree: int = 3,
        coef0: float = 1.0,
        n_neighbors: int = 10,
        method: str = "auto",
        tol: float = 1e-8,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.degree = degree
        self.coef0 = coef0
        self.n_neighbors = n_neighbors
        self.method = method
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("kernel", self.kernel, (*RADIAL_KERNELS, "polynomial", "knn"))
        tol, rows = as_tolerance(self.tol), self._training_points(X)
        kernel = Kernel(
            self.kernel,
            global_bandwidth(self.bandwidth, rows, self.kernel, self.n_jobs),
            as_count("degree", self.degree),
            as_number("coef0", self.coef0, -LONGEST, LONGEST),
            as_count("n_neighbors", self.n_neighbors),
        )
        points, counts, of_row = merge_copies(rows)
        method = choose_method(self.method, kernel, points, tol)
        with limited_cores(self.n_jobs):
            matrix = kernel_matrix(kernel, points, method, tol, self.n_jobs)
            error = frobenius_error(kernel, points, counts, method, tol, self.n_jobs)
            # The tree's errors are not symmetric, so eigenvectors below their size mean nothing.
            components = principal_components(
                matrix, counts, self.n_components, error * (method == "matrix-free")
            )

        self.eigenvalues_, self.embedding_ = components.eigenvalues, components.embedding[of_row]
        self.eigenvalue_error_, self.method_, self.bandwidth_ = error, method, kernel.bandwidth
        with limited_cores(self.n_jobs):
            self.negative_eigenvalue_ = 0.0 if kernel.is_semidefinite else self._negative_part(matrix, counts)
        self._kernel, self._tol, self._points = asdict(kernel), tol, points
        self._coefficients, self._offset = components.coefficients, components.offset
        self._first_rows = np.unique(of_row, return_index=True)[1]
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> np.ndarray:
        """Project new points on the components (the Nyström extension)."""
        queries, kernel = self._new_points(X), Kernel(**self._kernel)
        with limited_cores(self.n_jobs):
            sums = kernel_product(
                kernel, queries, self._points, self._coefficients, self.method_, self._tol, self.n_jobs
            )
        coordinates = sums - self._offset
        if kernel.name == "knn":
            # A new point is nobody's neighbour, so its row is one-sided. A training point has its own.
            distances, nearest = NeighborIndex(self._points, n_jobs=self.n_jobs).nearest(1, queries)
            is_known = distances[:, 0] == 0
            coordinates[is_known] = self.embedding_[self._first_rows[nearest[is_known, 0]]]
        return coordinates

    def _negative_part(self, matrix: Matrix, counts: np.ndarray) -> float:
        lowest = centred(matrix, counts).lowest_value()
        if lowest > -1e-10 * max(counts.sum(), self.eigenvalues_[0]):
            return 0.0
        if n_outweighed := np.count_nonzero(self.eigenvalues_ < -lowest):
            warn(
                f"The {self.kernel} kernel is indefinite on this data. Its eigenvalue {lowest:.3g} is left "
                f"out, but outweighs {n_outweighed} of the components. Ask for fewer, or use the gaussian "
                "kernel.",
                ComponentWarning,
                stacklevel=3,
            )
        return lowest
