"""`OnlineGPR`: Gaussian process regression on a stream, in constant time and memory for each sample."""

from typing import Any, Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from sklearn.base import MultiOutputMixin, RegressorMixin

from sdpca.kernels.base import KernelEstimator
from sdpca.kernels.gaussian_process import as_noise, as_targets, likeliest_noise, standardization
from sdpca.kernels.online_posterior import JITTER, Posterior, Rules, learn
from sdpca.kernels.sums.bandwidth import global_bandwidth
from sdpca.kernels.sums.functions import Kernel, row_blocks, spaced_rows, squared_norms
from sdpca.kernels.sums.matrices import MAX_DENSE
from sdpca.kernels.validation import LONGEST, as_number, measurable
from sdpca.neighbors.validation import as_count, check_choice
from sdpca.validation import unchanged_on_failure, validate_data

_LEAST_NOISE = 10 * JITTER
_N_FOR_NOISE = 500
# A rule's choice from fewer rows than this would spoil the whole stream.
_N_FOR_RULES = 10
_FIXED_WITHIN_A_STREAM = ("bandwidth", "noise", "normalize_y")


class OnlineGPR(MultiOutputMixin, RegressorMixin, KernelEstimator):
    """Approximate Gaussian process regression, updated one sample at a time on a budget of centres.

    The prior has mean 0 and the Gaussian kernel as its covariance. The posterior is exact as long as every
    sample has become a centre and none has been removed. A sample costs O(`n_centers`²).

    Parameters
    ----------
    bandwidth : float, "median" or "likelihood"
    noise : float or "likelihood"
        The variance of the noise in the targets, after `normalize_y`: 1e-10 or more. Rules for this and for
        `bandwidth` are applied once, to the first batch. "likelihood" looks at up to 500 of its rows.
    normalize_y : bool
        Whether to give each target mean 0 and variance 1, over all samples so far. Predictions are scaled
        back.
    n_centers : int
        The budget: the most centres (basis vectors) to keep, up to 5,000.
    tol : float
        The novelty test. A sample becomes a centre if at least this share of its prior variance would be
        left on knowing the function at the centres. Otherwise it still updates the posterior, as a
        measurement of its projection on them. With 0, every sample becomes a centre.
    removal : {"kl", "oldest"}
        Which centre leaves when the budget is passed. "kl" takes the least informative, by a bound on the
        Kullback-Leibler divergence that its loss causes. That may be the newest.

    Attributes
    ----------
    centers_ : (at most n_centers, n_features) array
        Oldest first.
    bandwidth_, noise_ : float
    n_samples_seen_ : int
    """

    def __init__(
        self,
        *,
        bandwidth: float | str = "median",
        noise: float | str = "likelihood",
        normalize_y: bool = True,
        n_centers: int = 100,
        tol: float = 1e-10,
        removal: str = "kl",
    ) -> None:
        self.bandwidth = bandwidth
        self.noise = noise
        self.normalize_y = normalize_y
        self.n_centers = n_centers
        self.tol = tol
        self.removal = removal

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and learn from each row once, in order."""
        with unchanged_on_failure(self):
            self._check_parameters()
            rows, y = self._samples(X, y, reset=True)
            self._begin(rows, y)
            self._learn(rows, y)
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Learn from each row once, in order. A call that fails leaves the model as it was.

        `n_centers`, `tol` and `removal` may change between calls. NumPy arrays of float64 are the fastest.
        """
        with unchanged_on_failure(self):
            self._check_parameters()
            is_first = not hasattr(self, "centers_")
            rows, y = self._samples(X, y, reset=is_first)
            if is_first:
                self._check_rules_have_data(rows, y)
                self._begin(rows, y)
            self._check_same_stream(y)
            self._learn(rows, y)
        return self

    def predict(self, X: Any, return_std: bool = False) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The posterior mean and, if asked, the standard deviation of the function, without the noise."""
        queries = X if self._are_plain_rows(X) else self._new_points(X)
        shape, size = (len(queries), *self._target_shape), len(self.centers_)
        posterior = Posterior(**self._posterior)
        mean, variance = np.empty((len(queries), len(self._y_origin))), np.empty((len(queries), 1))
        for rows in row_blocks(len(queries), size):
            # `Kernel.blocks` would take longer to prepare than one row takes here.
            block = np.exp(cdist(queries[rows], self.centers_, "sqeuclidean") * (-0.5 / self.bandwidth_**2))
            mean[rows] = block @ posterior.coefficients[:, :size].T
            if return_std:
                upper, root = posterior.upper[:size, :size], posterior.precision_root[:size, :size]
                features = solve_triangular(upper, block.T, trans="T", check_finite=False)
                spread = solve_triangular(root, features, trans="T", lower=True, check_finite=False)
                variance[rows, 0] = np.maximum(1 - squared_norms(features.T), 0) + squared_norms(spread.T)
        mean = (mean + posterior.target_mean + self._y_origin).reshape(shape)
        return (mean, (np.sqrt(variance) * posterior.target_scale).reshape(shape)) if return_std else mean

    def _check_parameters(self) -> None:
        if as_count("n_centers", self.n_centers) > MAX_DENSE:
            raise ValueError(f"n_centers is {self.n_centers:,}, above the limit of {MAX_DENSE:,}. Use fewer.")
        as_number("tol", self.tol, 0, 1)
        check_choice("removal", self.removal, ("kl", "oldest"))

    def _samples(self, X: Any, y: Any, reset: bool) -> tuple[np.ndarray, np.ndarray]:
        if not reset and self._are_plain_rows(X) and _is_plain(y, (len(X), *self._target_shape)):
            return X, y
        rows, y = validate_data(self, X, y, reset=reset, dtype=np.float64, multi_output=True, y_numeric=True)
        return measurable(rows), as_targets(y)

    def _are_plain_rows(self, X: Any) -> bool:
        """Whether scikit-learn's checks, which cost more than an update, would pass X as it is."""
        return (
            hasattr(self, "centers_")
            and not hasattr(self, "feature_names_in_")
            and type(X) is np.ndarray
            and _is_plain(X, (*X.shape[:1], self.n_features_in_))
        )

    def _check_rules_have_data(self, rows: np.ndarray, y: np.ndarray) -> None:
        for name, label, values in ("bandwidth", "X", rows), ("noise", "y", y):
            rule = getattr(self, name)
            if isinstance(rule, str) and (len(values) < _N_FOR_RULES or np.all(values == values[0])):
                raise ValueError(
                    f"{name}={rule!r} is settled by the first batch, which needs {_N_FOR_RULES} or more rows "
                    f"in which {label} varies. Start with one, or give bandwidth and noise as numbers."
                )

    def _check_same_stream(self, y: np.ndarray) -> None:
        for name, first in self._settings.items():
            if getattr(self, name) != first:
                raise ValueError(
                    f"{name} cannot change within a stream. Set it back to {first!r}, or use fit."
                )
        if y.size != len(y) * len(self._y_origin):
            raise ValueError(
                f"y has {y.size // len(y)} target(s), but earlier batches had {len(self._y_origin)}. "
                "Give the same targets, or use fit."
            )

    def _begin(self, rows: np.ndarray, y: np.ndarray) -> None:
        targets, noise = y.reshape(len(y), -1), as_noise(self.noise, _LEAST_NOISE)
        self.bandwidth_ = global_bandwidth(self.bandwidth, np.ascontiguousarray(rows), "gaussian", None)
        self.noise_ = self._likeliest_noise(rows, targets) if noise is None else noise
        self.centers_, self.n_samples_seen_ = np.empty((0, rows.shape[1])), 0
        self._settings = {name: getattr(self, name) for name in _FIXED_WITHIN_A_STREAM}
        self._target_shape = y.shape[1:]
        # Measured from the first of them, targets far from 0 keep their digits.
        self._y_origin = targets[0].copy() if self.normalize_y else np.zeros(targets.shape[1])
        self._posterior = Posterior.empty(rows.shape[1], targets.shape[1])._asdict()

    def _likeliest_noise(self, rows: np.ndarray, targets: np.ndarray) -> float:
        mean, scale = standardization(targets, self.normalize_y)
        chosen = spaced_rows(len(rows), _N_FOR_NOISE)
        sample = (targets[chosen] - mean) / scale
        matrix = Kernel("gaussian", self.bandwidth_).matrix(np.ascontiguousarray(rows[chosen]))
        return max(likeliest_noise(matrix, sample, sample, np.zeros(0)), _LEAST_NOISE)

    def _learn(self, rows: np.ndarray, y: np.ndarray) -> None:
        budget, size, n_seen = int(self.n_centers), len(self.centers_), self.n_samples_seen_
        rules = Rules(
            self.bandwidth_,
            self.noise_,
            bool(self.normalize_y),
            budget,
            float(self.tol),
            self.removal == "oldest",
        )
        # On a copy, so that an interruption loses nothing.
        posterior = Posterior(**self._posterior).copy(min(size + len(rows), max(size, budget) + 1))
        for block in row_blocks(len(rows), max(budget, rows.shape[1])):
            points = np.array(rows[block], order="C")
            targets = np.subtract(y[block].reshape(len(points), -1), self._y_origin, order="C")
            size = learn(posterior, size, n_seen, points, targets, rules)
            n_seen += len(points)
        self._posterior = posterior._asdict()
        self.centers_, self.n_samples_seen_ = posterior.centers[:size].copy(), n_seen


def _is_plain(values: Any, shape: tuple[int, ...]) -> bool:
    return (
        type(values) is np.ndarray
        and values.dtype == np.float64
        and values.shape == shape
        and values.size > 0
        and bool(np.abs(values).max() <= LONGEST)
    )
