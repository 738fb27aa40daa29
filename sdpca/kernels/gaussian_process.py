"""`ReducedSetGPR`, and the checks, scale and noise of the targets of any Gaussian process."""

from typing import Any, Self

import numpy as np
import scipy.linalg
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array

from sdpca.kernels.base import KernelEstimator
from sdpca.kernels.reduced_set import ReducedSetMixin
from sdpca.kernels.validation import LONGEST, Seed, as_number, measurable
from sdpca.validation import unchanged_on_failure, validate_data

# Variances of the noise to try, 20 to a decade, relative to that of the targets.
_NOISE_LEVELS = np.logspace(-8, 1, 181)


def as_noise(value: Any, least: float) -> float | None:
    """None if it is to be estimated."""
    if isinstance(value, str) and value != "likelihood":
        raise ValueError(f"noise must be a variance or 'likelihood', not {value!r}.")
    return None if isinstance(value, str) else as_number("noise", value, least, LONGEST)


def as_targets(y: Any) -> np.ndarray:
    """`validate_data` lets sparse targets through, and None or text that only becomes NaN as a float."""
    return measurable(check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"), "y")


def standardization(targets: np.ndarray, normalize: bool) -> tuple[np.ndarray, np.ndarray]:
    """What to subtract from each column, and what to divide it by."""
    if not normalize:
        return np.zeros(targets.shape[1]), np.ones(targets.shape[1])
    deviations = targets.std(axis=0)
    return targets.mean(axis=0), np.where((np.ptp(targets, axis=0) > 0) & (deviations > 0), deviations, 1.0)


def likeliest_noise(
    matrix: np.ndarray, observed: np.ndarray, targets: np.ndarray, scatter: np.ndarray
) -> float:
    """By the marginal likelihood of all targets. Their `scatter` about their centres' means is pure noise."""
    values, vectors = np.linalg.eigh(matrix)
    energies = np.mean((vectors.T @ observed) ** 2, axis=1)
    # The floor keeps the matrix well clear of singular.
    levels = np.maximum(_NOISE_LEVELS * np.mean(targets**2), 1e-12 * values[-1])
    variances = values.clip(0) + levels[:, None]
    costs = np.sum(energies / variances + np.log(variances), axis=1)
    costs += np.sum(scatter**2) / targets.shape[1] / levels + (len(targets) - len(matrix)) * np.log(levels)
    return float(levels[np.argmin(costs)])


class ReducedSetGPR(ReducedSetMixin, MultiOutputMixin, RegressorMixin, KernelEstimator):
    """Approximate Gaussian process regression: the exact posterior with each input moved to its centre.

    The prior has mean 0 and the Gaussian kernel as its covariance. Only the centres are kept.

    Parameters
    ----------
    bandwidth, selection, ell, n_centers, random_state
        As for `reduce_set`.
    noise : float or "likelihood"
        The variance of the noise in the targets, after `normalize_y`. "likelihood" takes the likeliest.
    normalize_y : bool
        Whether to give each target mean 0 and variance 1 before fitting. Predictions are scaled back.

    Attributes
    ----------
    centers_, weights_, bandwidth_, mmd_bound_, hilbert_schmidt_bound_
        As in `ReducedSet`.
    noise_ : float
    """

    def __init__(
        self,
        *,
        bandwidth: float | str = "median",
        noise: float | str = "likelihood",
        normalize_y: bool = True,
        selection: str = "shadow",
        ell: float | None = None,
        n_centers: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.noise = noise
        self.normalize_y = normalize_y
        self.selection = selection
        self.ell = ell
        self.n_centers = n_centers
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        with unchanged_on_failure(self):
            self._learn(X, y)
        return self

    def predict(self, X: Any, return_std: bool = False) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The posterior mean and, if asked, the standard deviation of the function, without the noise."""
        queries = self._new_points(X)
        shape = (len(queries), *self._target_shape)
        mean, variance = np.empty((len(queries), len(self._y_mean))), np.ones((len(queries), 1))
        for rows, block in self._gaussian().blocks(queries, self.centers_):
            mean[rows] = block @ self._coefficients
            if return_std:
                block *= np.sqrt(self.weights_)
                explained = scipy.linalg.solve_triangular(
                    self._cholesky, block.T, lower=True, check_finite=False
                )
                variance[rows, 0] -= np.sum(explained**2, axis=0)
        mean = (mean * self._y_scale + self._y_mean).reshape(shape)
        return (mean, (np.sqrt(variance.clip(0)) * self._y_scale).reshape(shape)) if return_std else mean

    def _learn(self, X: Any, y: Any) -> None:
        noise = as_noise(self.noise, 0)
        rows, y = validate_data(self, X, y, dtype=np.float64, order="C", multi_output=True, y_numeric=True)
        targets = as_targets(y).reshape(len(rows), -1)
        reduced = self._reduce(rows)
        self._target_shape = y.shape[1:]
        self._y_mean, self._y_scale = standardization(targets, self.normalize_y)
        targets = (targets - self._y_mean) / self._y_scale

        # The targets at a centre act as one observation: their mean, with the noise divided by their number.
        roots = np.sqrt(reduced.weights)[:, None]
        means = np.column_stack([np.bincount(reduced.labels, column) for column in targets.T]) / roots**2
        matrix = self._gaussian().matrix(reduced.centers)
        matrix *= roots
        matrix *= roots.T
        if noise is None:
            noise = likeliest_noise(matrix, roots * means, targets, targets - means[reduced.labels])
        matrix[np.diag_indices_from(matrix)] += noise
        try:
            cholesky = scipy.linalg.cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError:
            raise ValueError(f"With noise={noise:g} the kernel matrix is singular. Raise noise.") from None
        self.noise_, self._cholesky = noise, cholesky
        self._coefficients = roots * scipy.linalg.cho_solve(
            (cholesky, True), roots * means, check_finite=False
        )
