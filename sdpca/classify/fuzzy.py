"""The fuzzy conjunction rule."""

from collections.abc import Callable, Iterator, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from sdpca.classify.base import AbstainingClassifier
from sdpca.neighbors.validation import check_choice
from sdpca.validation import unchanged_on_failure, validate_data

Membership = Callable[[np.ndarray], ArrayLike]

# Both act on logarithms, so that a product of many small memberships does not vanish.
_CONJUNCTIONS = {"product": np.add, "minimum": np.minimum}


class FuzzyClassifier(AbstainingClassifier):
    """The class whose conjunction of memberships is largest, or the first of equals.

    Where it is zero for every class, the answer is ambiguous.

    Parameters
    ----------
    memberships : dict, optional
        ``{label: {column: function}}``. A column is a number, or a name in a data frame. A function takes an
        array of that column's values, and returns memberships from 0 to 1. A class ignores the columns that
        it does not name, and nothing is learnt from the data. By default, each class gets a bell of height 1
        in each column, with the mean and the standard deviation of its training rows.
    conjunction : {"product", "minimum"}
    ambiguous_label : number or str, optional
        As for `RCEClassifier`.
    """

    def __init__(
        self,
        memberships: Mapping[Any, Mapping[int | str, Membership]] | None = None,
        *,
        conjunction: str = "product",
        ambiguous_label: Any = None,
    ) -> None:
        self.memberships = memberships
        self.conjunction = conjunction
        self.ambiguous_label = ambiguous_label

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """With `memberships`, X only shows the columns, and y is only checked if it is given."""
        check_choice("conjunction", self.conjunction, _CONJUNCTIONS)
        with unchanged_on_failure(self):
            if self.memberships is None:
                self._learn(*self._training_set(X, y))
            else:
                validate_data(self, X)
                self._adopt(self.memberships, y)
            self._choose_ambiguous_label()
        return self

    def discriminants(self, X: ArrayLike) -> np.ndarray:
        """Each class's conjunction, with the shape (n_rows, n_classes). These are not probabilities."""
        return np.exp(self._log_discriminants(self._queries(X)))

    def _learn(self, points: np.ndarray, codes: np.ndarray) -> None:
        members = [points[codes == code] for code in range(len(self.classes_))]
        # In units of each column's range, squares neither overflow nor vanish. A constant column is ignored.
        extents = np.ptp(points, axis=0)
        extents[extents == 0] = np.inf
        self._centres = np.array([each.mean(axis=0) for each in members])
        # A class that is constant in a column still needs a width there.
        self._widths = extents * np.maximum([(each / extents).std(axis=0) for each in members], 1e-3)
        self._rules: list[list[tuple[int, Membership]]] | None = None

    def _adopt(self, memberships: Any, y: Any) -> None:
        rules = list(memberships.values()) if isinstance(memberships, Mapping) else []
        if not rules or not all(
            isinstance(rule, Mapping) and rule and all(map(callable, rule.values())) for rule in rules
        ):
            raise ValueError(
                "memberships must be {label: {column: function}}, with a function for each class."
            )
        if len({isinstance(label, str) for label in memberships}) > 1:
            raise ValueError("The labels in memberships must be all text or all numbers.")
        if y is not None and (lacking := set(column_or_1d(y).tolist()) - set(memberships)):
            raise ValueError(f"y has the label {min(lacking, key=str)!r}, which memberships lacks. Add it.")
        labels = sorted(memberships)
        self.classes_ = np.array(labels)
        self._rules = [
            [(self._column_number(column), function) for column, function in memberships[label].items()]
            for label in labels
        ]

    def _column_number(self, column: Any) -> int:
        names = list(getattr(self, "feature_names_in_", ()))
        if column in names:
            return names.index(column)
        if isinstance(column, Integral) and 0 <= int(column) < self.n_features_in_:
            return int(column)
        raise ValueError(
            f"memberships names the column {column!r}, which X lacks. Give a number from 0 to "
            f"{self.n_features_in_ - 1}, or a name in a data frame."
        )

    def _decide(self, queries: np.ndarray) -> np.ndarray:
        logs = self._log_discriminants(queries)
        return np.where(logs.max(axis=1) > -np.inf, logs.argmax(axis=1), -1)

    def _log_discriminants(self, queries: np.ndarray) -> np.ndarray:
        logs, conjoin = np.zeros((len(self.classes_), len(queries))), _CONJUNCTIONS[self.conjunction]
        for code, total in enumerate(logs):
            for term in self._log_memberships(code, queries):
                conjoin(total, term, out=total)
        return logs.T

    def _log_memberships(self, code: int, queries: np.ndarray) -> Iterator[np.ndarray]:
        if self._rules is None:
            yield from -(((queries - self._centres[code]) / self._widths[code]).T ** 2) / 2
            return
        for column, function in self._rules[code]:
            values = np.asarray(function(queries[:, column].copy()), dtype=np.float64)
            if values.shape != (len(queries),) or not np.all((values >= 0) & (values <= 1)):
                raise ValueError(
                    f"The membership of {self.classes_.tolist()[code]!r} in column {column} must return a "
                    "number from 0 to 1 for each value."
                )
            yield np.log(values, where=values > 0, out=np.full(len(values), -np.inf))
