"""What the classifiers share: input checks, versioned pickles, and answers that are no class."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from sdpca.cores import limited_cores
from sdpca.neighbors.index import NeighborIndex
from sdpca.validation import unchanged_on_failure, validate_data
from sdpca_solvers.versioning import current_state, versioned_state

_PICKLE_VERSION = 1


class Classifier(ClassifierMixin, BaseEstimator):
    """A subclass learns from points and class numbers, and decides on class numbers."""

    classes_: np.ndarray

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows of X and their labels. If that fails, an earlier fit is kept."""
        with unchanged_on_failure(self), limited_cores(getattr(self, "n_jobs", None)):
            self._learn(*self._training_set(X, y))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The label of each row."""
        codes = self._decide(self._queries(X))
        return self._answers()[codes]

    def _learn(self, points: np.ndarray, codes: np.ndarray) -> None:
        raise NotImplementedError

    def _decide(self, queries: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _answers(self) -> np.ndarray:
        return self.classes_

    def _training_set(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        points, labels = validate_data(self, X, y, dtype=np.float64, order="C", copy=True)
        _refuse_mixed(labels)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return points, codes

    def _queries(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "classes_")
        return validate_data(self, X, reset=False, dtype=np.float64, order="C")

    def __getstate__(self) -> dict[str, Any]:
        # Without the index, a pickle names no inner class.
        state = {name: value for name, value in vars(self).items() if name != "_index"}
        return versioned_state(state, _PICKLE_VERSION)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self.__dict__.update(current_state(stored, _PICKLE_VERSION, type(self).__name__))


class IndexedClassifier(Classifier):
    """Keeps its prototypes ready to be searched."""

    n_jobs: int | None

    def _store(
        self, points: np.ndarray, codes: np.ndarray, metric: str, metric_params: Mapping[str, Any] | None
    ) -> None:
        self._points, self._codes, self._metric = points, codes, (metric, deepcopy(metric_params))
        self._build_index()

    def _build_index(self) -> None:
        self._index = NeighborIndex(self._points, *self._metric, n_jobs=self.n_jobs)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        super().__setstate__(stored)
        if "_points" in stored:
            self._build_index()


class AbstainingClassifier(Classifier):
    """May decide on −1, which stands for the ambiguous label."""

    ambiguous_label: Any

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that get their own label. An ambiguous answer is never right."""
        codes, truth = self._decide(self._queries(X)), column_or_1d(y)
        check_consistent_length(codes, truth, sample_weight)
        is_right = (codes >= 0) & (self.classes_[codes].astype(object) == truth.astype(object))
        return float(
            np.average(is_right, weights=None if sample_weight is None else np.asarray(sample_weight))
        )

    def _choose_ambiguous_label(self) -> None:
        label, names = self.ambiguous_label, self.classes_.tolist()
        if label is None:
            label = "ambiguous" if isinstance(names[0], str) else min(0, int(names[0])) - 1
        if not np.isscalar(label):
            raise ValueError(f"ambiguous_label must be one number or string, not {label!r}.")
        if label in names:
            raise ValueError(
                f"{label!r} is a class, so it cannot mean ambiguous. Give another ambiguous_label."
            )
        self.ambiguous_label_ = label

    def _answers(self) -> np.ndarray:
        answers = [*self.classes_.tolist(), self.ambiguous_label_]
        # NumPy would turn numbers beside a string into text, and round large integers beside a float.
        is_mixed = isinstance(answers[0], str) != isinstance(answers[-1], str)
        is_spoilt = is_mixed or np.array(answers)[:-1].tolist() != answers[:-1]
        return np.array(answers, dtype=object if is_spoilt else None)


def _refuse_mixed(labels: np.ndarray) -> None:
    is_text = [isinstance(label, str) for label in labels] if labels.dtype == object else []
    if any(is_text) and not all(is_text):
        row = is_text.index(False)
        raise ValueError(f"y has {labels[row]!r} in row {row}, among text labels. Label or remove that row.")


_MOST_PAIRS = 2**22


def query_blocks(n_queries: int, n_points: int) -> Iterator[slice]:
    """Ranges of queries whose neighbours fit in memory even if every point is one."""
    step = max(8, _MOST_PAIRS // n_points)
    return (slice(start, start + step) for start in range(0, n_queries, step))


def fixed_parameters(
    points: np.ndarray, metric: str, metric_params: Mapping[str, Any] | None
) -> Mapping[str, Any] | None:
    """Parameters with which any subset of the points is measured as the whole is."""
    if metric == "mahalanobis" and not metric_params:
        return {"V": np.atleast_2d(np.cov(points - points[0], rowvar=False, ddof=min(1, len(points) - 1)))}
    return deepcopy(metric_params)
