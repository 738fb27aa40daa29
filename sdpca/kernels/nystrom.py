"""`NystromKPCA`, the usual shortcut that reduced sets are measured against."""

from typing import Any, Self

import numpy as np

from sdpca.kernels.base import KernelEmbedding
from sdpca.kernels.reduction.centers import choose_centers
from sdpca.kernels.spectral.eigen import divide_columns, principal_components
from sdpca.kernels.stored import NYSTROM_LAYOUT
from sdpca.kernels.sums.bandwidth import global_bandwidth
from sdpca.kernels.sums.functions import Kernel
from sdpca.kernels.validation import Seed, as_generator, merge_copies
from sdpca.neighbors.validation import as_count, check_choice
from sdpca_solvers.options import under_either_name

_CENTERS = 500


class NystromKPCA(KernelEmbedding):
    """An approximate Gaussian `KernelPCA`: eigenvectors found on landmarks, and extended to all points.

    It keeps all the points, so `transform` is no faster than `KernelPCA`'s.

    Parameters
    ----------
    n_components : int
    bandwidth : float, "median" or "likelihood"
    weighting : {"uniform", "density"}
        Random points of equal weight, or k-means centres weighted by the sizes of their clusters.
    n_centers : int, optional
        The number of landmarks, 500 by default.
    n_landmarks : int
        Another name for ``n_centers``.
    random_state : int, Generator, RandomState or None

    Attributes
    ----------
    eigenvalues_ : (n_components,) array
        On the scale of `KernelPCA`'s for all the points.
    bandwidth_ : float
    """

    _layout = NYSTROM_LAYOUT

    def __init__(
        self,
        n_components: int = 2,
        *,
        bandwidth: float | str = "median",
        weighting: str = "uniform",
        n_centers: int | None = None,
        n_landmarks: int = _CENTERS,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.bandwidth = bandwidth
        self.weighting = weighting
        self.n_centers = n_centers
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("weighting", self.weighting, ("uniform", "density"))
        asked = under_either_name("n_centers", self.n_centers, "n_landmarks", self.n_landmarks, _CENTERS)
        n_centers, rows = as_count("n_centers", asked), self._training_points(X)
        kernel = Kernel("gaussian", global_bandwidth(self.bandwidth, rows, "gaussian", None))
        landmarks, weights = self._landmarks(rows, kernel.bandwidth, min(n_centers, len(rows)))
        components = principal_components(kernel.matrix(landmarks), weights, self.n_components)
        embedding = kernel.product(rows, landmarks, components.coefficients)
        embedding -= embedding.mean(axis=0)

        self.eigenvalues_, self.bandwidth_ = components.eigenvalues, kernel.bandwidth
        self._points = rows.copy()
        self._coefficients = divide_columns(embedding, components.eigenvalues)
        self._offset = weights / len(rows) @ kernel.product(landmarks, rows, self._coefficients)
        return self

    def transform(self, X: Any) -> np.ndarray:
        queries = self._new_points(X)
        kernel = Kernel("gaussian", self.bandwidth_)
        return kernel.product(queries, self._points, self._coefficients) - self._offset

    def _landmarks(self, rows: np.ndarray, bandwidth: float, size: int) -> tuple[np.ndarray, np.ndarray]:
        if self.weighting == "density":
            return choose_centers(rows, bandwidth, "kmeans", None, size, self.random_state)[:2]
        chosen = np.sort(as_generator(self.random_state).choice(len(rows), size, replace=False))
        landmarks, counts, _ = merge_copies(rows[chosen])
        return landmarks, counts * len(rows) / size
