"""`ReducedSetKPCA`, the scikit-learn estimator."""

from typing import Any, Self

import numpy as np

from sdpca.kernels.base import KernelEmbedding
from sdpca.kernels.reduced_set import ReducedSetMixin
from sdpca.kernels.spectral.eigen import principal_components
from sdpca.kernels.stored import REDUCED_PCA_LAYOUT
from sdpca.kernels.validation import Seed


class ReducedSetKPCA(ReducedSetMixin, KernelEmbedding):
    """An approximate Gaussian `KernelPCA`: that of the data with each point moved to its centre.

    Only the centres are kept, so both `fit` and `transform` are faster.

    Parameters
    ----------
    n_components : int
    bandwidth, selection, ell, n_centers, random_state
        As for `reduce_set`.

    Attributes
    ----------
    centers_, weights_, bandwidth_, mmd_bound_, hilbert_schmidt_bound_
        As in `ReducedSet`.
    eigenvalues_ : (n_components,) array
        On the scale of `KernelPCA`'s for all the points.
    eigenvalue_error_ : float
        Bounds the root of the summed squared differences from those.
    """

    _layout = REDUCED_PCA_LAYOUT

    def __init__(
        self,
        n_components: int = 2,
        *,
        bandwidth: float | str = "median",
        selection: str = "shadow",
        ell: float | None = None,
        n_centers: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.bandwidth = bandwidth
        self.selection = selection
        self.ell = ell
        self.n_centers = n_centers
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = self._training_points(X)
        reduced = self._reduce(rows)
        matrix = self._gaussian().matrix(reduced.centers)
        components = principal_components(matrix, reduced.weights, self.n_components)
        self.eigenvalues_ = components.eigenvalues
        # A covariance is the second moment less the outer product of the mean, whose norm is at most 1.
        self.eigenvalue_error_ = len(rows) * (reduced.hilbert_schmidt_bound + 2 * reduced.mmd_bound)
        self._coefficients, self._offset = components.coefficients, components.offset
        return self

    def transform(self, X: Any) -> np.ndarray:
        queries = self._new_points(X)
        return self._gaussian().product(queries, self.centers_, self._coefficients) - self._offset
