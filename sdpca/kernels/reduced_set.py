"""Weighted centres in place of the data, with bounds on what that changes for a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sdpca.kernels.reduction.centers import choose_centers
from sdpca.kernels.sums.bandwidth import global_bandwidth
from sdpca.kernels.sums.functions import Kernel, row_blocks, squared_norms
from sdpca.kernels.validation import Seed, as_points_and_queries


@dataclass(frozen=True, eq=False)
class ReducedSet:
    """The bounds compare the data with a copy in which every row is moved to its centre."""

    centers: np.ndarray
    weights: np.ndarray  # how many rows each centre stands for
    labels: np.ndarray  # each row's centre
    bandwidth: float
    mmd_bound: float  # on the distance between the two means in feature space
    hilbert_schmidt_bound: float  # on the distance between the two second moments in feature space


def reduce_set(
    X: ArrayLike,
    bandwidth: float | str = "median",
    *,
    selection: str = "shadow",
    ell: float | None = None,
    n_centers: int | None = None,
    random_state: Seed = 0,
) -> ReducedSet:
    """Choose centres for the rows of X, each weighted by the number of rows that it stands for.

    Parameters
    ----------
    X : array-like of shape (n_points, n_features)
    bandwidth : float, "median" or "likelihood"
        Of the Gaussian kernel.
    selection : {"shadow", "kmeans", "herding", "paring"}
        With "shadow", each row that is left in turn absorbs all within ``bandwidth / ell``. "herding" matches
        the kernel mean greedily, and "paring" draws rows at random. With all but "shadow", a row belongs to
        its nearest centre.
    ell : float, optional
        Keep as many centres as "shadow" does with this ratio, up to 5,000. By default 4.
    n_centers : int, optional
        Instead of `ell`, keep at most this many. "shadow" finds a radius that gives at least as many, and
        drops the surplus.
    random_state : int, Generator, RandomState or None
        For "kmeans" and "paring".
    """
    rows = as_points_and_queries(X, None)[0]
    bandwidth = global_bandwidth(bandwidth, rows, "gaussian", None)
    centers, weights, labels = choose_centers(rows, bandwidth, selection, ell, n_centers, random_state)
    moves = [
        squared_norms(rows[some] - centers[labels[some]])
        for some in row_blocks(len(rows), 32 * rows.shape[1])
    ]
    squares = np.concatenate(moves) / bandwidth**2
    # With k the kernel between a row and its centre, its feature moves by √(2(1 − k)), and the outer product
    # of that with itself by √(2(1 − k²)).
    mmd_bound = np.sqrt(-2 * np.expm1(-squares / 2)).mean()
    hilbert_schmidt_bound = np.sqrt(-2 * np.expm1(-squares)).mean()
    return ReducedSet(centers, weights, labels, bandwidth, float(mmd_bound), float(hilbert_schmidt_bound))


class ReducedSetMixin:
    bandwidth: float | str
    selection: str
    ell: float | None
    n_centers: int | None
    random_state: Seed

    def _reduce(self, rows: np.ndarray) -> ReducedSet:
        reduced = reduce_set(
            rows,
            self.bandwidth,
            selection=self.selection,
            ell=self.ell,
            n_centers=self.n_centers,
            random_state=self.random_state,
        )
        self.centers_, self.weights_, self.bandwidth_ = reduced.centers, reduced.weights, reduced.bandwidth
        self.mmd_bound_, self.hilbert_schmidt_bound_ = reduced.mmd_bound, reduced.hilbert_schmidt_bound
        return reduced

    def _gaussian(self) -> Kernel:
        return Kernel("gaussian", self.bandwidth_)
