"""Parzen-window classifiers, and the probabilistic neural network."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from sdpca.classify.base import IndexedClassifier, fixed_parameters, query_blocks
from sdpca.kernels import parzen_log_density
from sdpca.kernels.sums.functions import spaced_rows
from sdpca.kernels.validation import LONGEST, SHORTEST, as_bandwidth, measurable
from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.validation import check_choice, number_groups
from sdpca.validation import unchanged_on_failure

# In bandwidths. The hypercube's bandwidth is its side, and its distance is Chebyshev's.
REACHES = {"gaussian": np.inf, "epanechnikov": 1.0, "hypercube": 0.5}

_N_SCORED = 1000
_N_NEIGHBORS = 500
_STEP = 2**0.25
# Wider windows would give weight to the neighbours that were not sought.
_MOST_WEIGHT_AT_EDGE = 0.2


def window(kernel: str, distances: np.ndarray, nearest: np.ndarray, bandwidth: float) -> np.ndarray:
    """The window's values. The Gaussian's are divided by that at `nearest`, so that they never all vanish."""
    if kernel == "gaussian":
        return np.exp((nearest - distances) / bandwidth * ((nearest + distances) / bandwidth) / 2)
    if kernel == "epanechnikov":
        return np.maximum(1 - (distances / bandwidth) ** 2, 0)
    return (distances <= bandwidth / 2).astype(np.float64)


def choose_bandwidth(
    index: NeighborIndex,
    points: np.ndarray,
    codes: np.ndarray,
    class_weights: np.ndarray,
    kernel: str,
    groups: ArrayLike | None,
) -> float:
    """The bandwidth with the best Brier score on a sample of the points, each leaving out its group.

    The likeliest bandwidth for the density would not do: in many dimensions it is so narrow that every
    posterior is 0 or 1.
    """
    numbers = number_groups(groups, len(points), None, None)[0]
    k = min(_N_NEIGHBORS, len(points) - np.bincount(numbers).max())
    if k == 0 and groups is not None:
        raise ValueError(
            "All rows are in one group, so none can be left out. Give a bandwidth, or no groups."
        )
    if k == 0:
        return 1.0
    scored = spaced_rows(len(points), _N_SCORED)
    distances, neighbors = index.nearest(k, points[scored], numbers, numbers[scored])
    if not distances.any():
        return _within_copies(index, points)
    votes, truth, weights = codes[neighbors], codes[scored], class_weights[codes[neighbors]]
    # Only the classes that occur among a row's neighbours are counted, since there may be thousands.
    rows, n_classes = np.arange(len(scored)), len(class_weights)
    ballots, ballot = np.unique((rows[:, None] * n_classes + votes).ravel(), return_inverse=True)
    voter, is_right = ballots // n_classes, ballots % n_classes == truth[ballots // n_classes]

    best, least = 1.0, np.inf
    for bandwidth in _candidates(distances, kernel):
        terms = window(kernel, distances, distances[:, :1], bandwidth) * weights
        terms[~terms.any(axis=1), 0] = 1
        terms /= terms.sum(axis=1, keepdims=True)
        if k == _N_NEIGHBORS and least < np.inf and k * terms[:, -1].mean() > _MOST_WEIGHT_AT_EDGE:
            break
        shares = np.bincount(ballot, terms.ravel())
        brier = 1 + np.bincount(voter, shares * (shares - 2 * is_right))
        loss = np.average(brier, weights=class_weights[truth])
        # Of equally good windows, the widest leaves the fewest points uncovered.
        if loss <= least + 1e-9:
            best, least = bandwidth, min(loss, least)
    return float(best)


def _candidates(distances: np.ndarray, kernel: str) -> np.ndarray:
    gaps = np.where(distances > 0, distances, np.inf).min(axis=1)
    gap = np.median(gaps[gaps < np.inf])
    if gap < SHORTEST:
        raise ValueError(f"The rows of X are under {SHORTEST:g} apart, too close for a kernel. Rescale them.")
    # In many dimensions distances differ little, and a Gaussian must be far narrower than they are long.
    narrowest = gap / 32 if kernel == "gaussian" else gap / 2 / REACHES[kernel]
    widest = 4 * max(gap, np.median(distances[:, -1]))
    n_steps = np.log(widest / narrowest) / np.log(_STEP)
    # Off the round multiples of the gap, at which rounding would decide what a window on a grid holds.
    return np.clip(narrowest * _STEP ** np.arange(0.5, n_steps), SHORTEST, LONGEST)


def _within_copies(index: NeighborIndex, points: np.ndarray) -> float:
    """Every row has copies enough to decide it, so the window need not reach anything else."""
    distances = index.nearest(len(points), points[:1])[0]
    return float(np.clip(distances[distances > 0].min() / 8, SHORTEST, LONGEST)) if distances.any() else 1.0


_RTOL = 1e-8


class WindowClassifier(IndexedClassifier):
    """Bayes's rule with a Parzen estimate of each class's density."""

    bandwidth: float | str
    priors: ArrayLike | None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from the rows of X and their labels.

        `groups` labels rows that are related, such as the frames of one recording. The automatic bandwidth
        then leaves out a row's whole group, where it would otherwise come out too narrow.
        """
        with unchanged_on_failure(self):
            points, codes = self._training_set(X, y)
            self._kernel, metric, metric_params = self._window()
            sizes = np.bincount(codes)
            self.priors_ = sizes / len(codes) if self.priors is None else _as_priors(self.priors, len(sizes))
            self._class_weights = self.priors_ / sizes
            is_possible = self.priors_[codes] > 0
            if groups is not None:
                groups = number_groups(groups, len(codes), None, None)[0][is_possible]
            if not is_possible.all():
                metric_params = fixed_parameters(points, metric, metric_params)
            points, codes = self._patterns(points)[is_possible], codes[is_possible]
            self._store(points, codes, metric, metric_params)
            if not isinstance(self.bandwidth, str):
                self.bandwidth_ = as_bandwidth(self.bandwidth)
            elif self.bandwidth == "auto":
                self.bandwidth_ = choose_bandwidth(
                    self._index, points, codes, self._class_weights, self._kernel, groups
                )
            else:
                raise ValueError(f"bandwidth must be a positive number or 'auto', not {self.bandwidth!r}.")
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The posterior of each class for each row, in the order of ``classes_``."""
        return self._posteriors(self._queries(X))

    def _window(self) -> tuple[str, str, Mapping[str, Any] | None]:
        """The kernel, the metric and its parameters."""
        raise NotImplementedError

    def _patterns(self, points: np.ndarray) -> np.ndarray:
        return measurable(points)

    def _decide(self, queries: np.ndarray) -> np.ndarray:
        return self._posteriors(queries).argmax(axis=1)

    def _posteriors(self, queries: np.ndarray) -> np.ndarray:
        queries = self._patterns(queries)
        logs = self._sum_by_trees(queries) if self._metric[0] == "euclidean" else self._sum_by_search(queries)
        if len(empty := np.flatnonzero(logs.max(axis=1) == -np.inf)):
            # What the window would hold first if it grew.
            logs[empty, self._codes[self._index.nearest(1, queries[empty])[1][:, 0]]] = 0
        return softmax(logs, axis=1)

    def _sum_by_trees(self, queries: np.ndarray) -> np.ndarray:
        logs = np.full((len(queries), len(self.classes_)), -np.inf)
        for code in np.flatnonzero(self.priors_):
            logs[:, code] = np.log(self.priors_[code]) + parzen_log_density(
                self._points[self._codes == code],
                self.bandwidth_,
                queries=queries,
                kernel=self._kernel,
                rtol=_RTOL,
                n_jobs=self.n_jobs,
            )
        return logs

    def _sum_by_search(self, queries: np.ndarray) -> np.ndarray:
        sums, reach = np.zeros((len(queries), len(self.classes_))), REACHES[self._kernel] * self.bandwidth_
        for rows in query_blocks(len(queries), len(self._points)):
            distances, indices, offsets = self._index.within(reach, queries[rows])
            query = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            values = window(self._kernel, distances, distances[offsets[query]], self.bandwidth_)
            np.add.at(sums[rows], (query, self._codes[indices]), values)
        if self.priors is not None:
            # Otherwise the weights are equal, and their rounding would break ties between whole counts.
            sums *= self._class_weights
        with np.errstate(divide="ignore"):
            return np.log(sums)


class ParzenClassifier(WindowClassifier):
    """The class with the largest prior times Parzen density, or the first of equals.

    Densities are compared as logarithms, so they may be far below a float's range. A point whose window is
    empty gets the class of its nearest training row.

    Parameters
    ----------
    bandwidth : float or "auto"
        "auto" takes the best leave-one-out Brier score of up to 1,000 rows, among windows that hold up to
        about 500 rows.
    kernel : {"gaussian", "epanechnikov", "hypercube"}
        ``exp(−d²/2h²)``, ``max(0, 1 − d²/h²)``, or 1 within a closed cube of side h.
    priors : array-like of shape (n_classes,), optional
        In the order of the sorted labels. By default, the classes' shares of the training rows.
    metric, metric_params, n_jobs
        As for `sdpca.nearest_neighbors`, but the cosine metric's d is the chord between unit vectors. With
        any but the Euclidean metric, a Gaussian window measures every pair. The hypercube takes no metric.

    Attributes
    ----------
    bandwidth_ : float
    priors_ : ndarray of shape (n_classes,)
    """

    def __init__(
        self,
        bandwidth: float | str = "auto",
        *,
        kernel: str = "gaussian",
        priors: ArrayLike | None = None,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.priors = priors
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _window(self) -> tuple[str, str, Mapping[str, Any] | None]:
        check_choice("kernel", self.kernel, REACHES)
        if self.kernel != "hypercube":
            return self.kernel, self.metric, self.metric_params
        if self.metric not in ("euclidean", "chebyshev"):
            raise ValueError(f"A hypercube has no {self.metric} form. Choose another kernel, or no metric.")
        return self.kernel, "chebyshev", self.metric_params


class PNNClassifier(WindowClassifier):
    """The probabilistic neural network: each class sums ``exp((w·x − 1)/σ²)`` over its patterns w.

    Patterns and queries are scaled to length 1, so only their directions count. A row of zeros is taken to be
    at right angles to all other rows.

    Parameters
    ----------
    bandwidth : float or "auto"
        σ, chosen as in `ParzenClassifier`.
    priors, n_jobs
        As for `ParzenClassifier`.
    """

    def __init__(
        self, bandwidth: float | str = "auto", *, priors: ArrayLike | None = None, n_jobs: int | None = None
    ) -> None:
        self.bandwidth = bandwidth
        self.priors = priors
        self.n_jobs = n_jobs

    def _window(self) -> tuple[str, str, None]:
        # Between unit vectors, w·x − 1 is −|w − x|²/2.
        return "gaussian", "euclidean", None

    def _patterns(self, points: np.ndarray) -> np.ndarray:
        patterns = np.column_stack([points, ~points.any(axis=1)])
        patterns /= np.abs(patterns).max(axis=1, keepdims=True)
        return patterns / np.linalg.norm(patterns, axis=1, keepdims=True)


def _as_priors(priors: ArrayLike, n_classes: int) -> np.ndarray:
    values = np.asarray(priors)
    is_numeric = values.shape == (n_classes,) and values.dtype.kind in "iuf"
    if not (is_numeric and values.min() >= 0 and np.isclose(values.sum(), 1)):
        raise ValueError(
            f"priors must list a probability for each of the {n_classes} classes, in the order of the sorted "
            f"labels, and they must sum to 1. They are {priors!r}."
        )
    return values / values.sum()
