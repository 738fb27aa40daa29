"""`MVU` and `SDPCA`, the scikit-learn estimators."""

from collections.abc import Mapping
from functools import partialmethod
from typing import Any, Literal, Self
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from sdpca.graph import neighbor_graph
from sdpca.unfolding.axes import check_n_components, leading_axes
from sdpca.unfolding.placement import DistancePlacer, PointPlacer
from sdpca.unfolding.pruning import Unfolding, unfold_pruned
from sdpca.unfolding.solve import check_options, make_solver, unfold
from sdpca_solvers import Callback, Solution, Status
from sdpca_solvers.versioning import current_state, versioned_state

_PICKLE_VERSION = 1
_SOLVING_OPTIONS = (
    "solver",
    "tol",
    "constraints",
    "max_shrink",
    "time_limit",
    "callback",
    "random_state",
    "solver_options",
)


class MVU(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Maximum Variance Unfolding: spread the points as far as their neighbours' distances allow.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" keeps the fewest axes that hold 99% of the variance. Axes past the solution's rank are zero.
    n_neighbors, cliques, metric, metric_params, n_jobs
        As for `neighbor_graph`.
    solver, tol, constraints, max_shrink, time_limit, callback, random_state, solver_options
        As for `unfold`.
    warm_start : Solution, array, bool or None
        As for `unfold`. True starts "lowrank" from the previous fit, if that had as many points.
    prune_shortcuts : bool
        Remove the edges that tie distant parts of the data together, and solve again.

    Attributes
    ----------
    embedding_ : (n_points, n_components_) array
    eigenvalues_ : array
        The whole spectrum of the learned kernel, descending; padded with zeros to ``n_components_``.
    n_components_ : int
    graph_ : Graph
        One node for each row of X, and none of the removed shortcuts.
    removed_shortcuts_ : tuple of Shortcut
        The edges that pruning removed.
    solution_ : Solution
        With the bounds, the gap and the status. Any status but "solved" raises a ConvergenceWarning.
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = 2,
        *,
        n_neighbors: int = 10,
        solver: str = "auto",
        tol: float = 1e-3,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        cliques: bool = False,
        prune_shortcuts: bool = False,
        constraints: str = "inequality",
        max_shrink: float = 0.01,
        time_limit: float | None = None,
        warm_start: Solution | ArrayLike | bool | None = None,
        callback: Callback | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = 0,
        solver_options: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.solver = solver
        self.tol = tol
        self.metric = metric
        self.metric_params = metric_params
        self.cliques = cliques
        self.prune_shortcuts = prune_shortcuts
        self.constraints = constraints
        self.max_shrink = max_shrink
        self.time_limit = time_limit
        self.warm_start = warm_start
        self.callback = callback
        self.random_state = random_state
        self.solver_options = solver_options
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Unfold the rows of X. With ``metric="precomputed"``, X is a square matrix of distances."""
        # Before the neighbour search, which can be long.
        check_n_components(self.n_components)
        check_options(self.tol, self.constraints, self.max_shrink, self.time_limit)
        make_solver(self.solver, self.solver_options)
        for name in ("cliques", "prune_shortcuts"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        X = self._validate(X, reset=True)
        search: dict[str, Any] = {
            "n_neighbors": self.n_neighbors,
            "metric": self.metric,
            "metric_params": self.metric_params,
            "n_jobs": self.n_jobs,
        }
        graph = neighbor_graph(X, cliques=self.cliques, **search)
        options = {name: getattr(self, name) for name in _SOLVING_OPTIONS}
        options["warm_start"] = self._start(graph.n_nodes)
        self.graph_, self.solution_, self.removed_shortcuts_ = (
            unfold_pruned(graph, **options)
            if self.prune_shortcuts
            else Unfolding(graph, unfold(graph, **options), ())
        )
        solution = self.solution_
        self.embedding_ = leading_axes(solution, self.n_components)
        self.n_components_ = self._n_features_out = self.embedding_.shape[1]
        n_empty = max(self.n_components_ - len(solution.eigenvalues), 0)
        self.eigenvalues_ = np.pad(solution.eigenvalues, (0, n_empty))
        self._search = search
        self._points = None if self.metric == "precomputed" else X.copy()
        self._prepare_placer()
        if solution.status is not Status.SOLVED:
            warn(self._describe_failure(), ConvergenceWarning, stacklevel=2)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> np.ndarray:
        """Place new points among their nearest training points. Training points land on their embedding.

        This interpolates, and proves nothing. With ``metric="precomputed"``, each row of X holds a new
        point's distances to the training points.
        """
        check_is_fitted(self, "embedding_")
        return self._placer.place(self._validate(X, reset=False), self.embedding_)

    def _describe_failure(self) -> str:
        solution = self.solution_
        ending = f"The unfolding ended as '{solution.status}'"
        if solution.lower_bound > -np.inf:
            return (
                f"{ending} with a gap of {solution.gap:.2g}, above tol={self.tol:g}. The embedding is "
                "feasible, but may be that far from the optimum."
            )
        finding = "there is no embedding" if solution.status is Status.INFEASIBLE else "it found no embedding"
        return (
            f"{ending}: {finding} that keeps every edge within max_shrink={self.max_shrink:g} of its length. "
            "In the result, some edges are too short. Raise max_shrink, or use constraints='inequality'."
        )

    def _validate(self, X: Any, reset: bool) -> Any:
        is_precomputed = self.metric == "precomputed"
        X = validate_data(self, X, reset=reset, dtype=np.float64, accept_sparse=is_precomputed and "csr")
        if is_precomputed:
            check_non_negative(X, f"{type(self).__name__} with precomputed distances")
        return X

    def _start(self, n_nodes: int) -> Solution | ArrayLike | None:
        if not isinstance(self.warm_start, bool | np.bool_):
            return self.warm_start
        previous = getattr(self, "solution_", None) if self.warm_start else None
        if previous is None or len(previous.coordinates) != n_nodes:
            return None
        solver = previous.solver if self.solver == "auto" else self.solver
        return previous if solver == "lowrank" else None

    def _prepare_placer(self) -> None:
        self._placer: PointPlacer | DistancePlacer
        if self._points is None:
            self._placer = DistancePlacer(self.solution_, self._search["n_neighbors"])
        else:
            self._placer = PointPlacer(self._points, self.solution_, **self._search)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = tags.input_tags.sparse = is_precomputed
        return tags

    def __getstate__(self) -> dict[str, Any]:
        # Only plain data is stored, so that the search structures are free to change between releases.
        state = {name: value for name, value in vars(self).items() if name != "_placer"}
        return versioned_state(state, _PICKLE_VERSION)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self.__dict__.update(current_state(stored, _PICKLE_VERSION, type(self).__name__))
        if hasattr(self, "embedding_"):
            self._prepare_placer()


class SDPCA(MVU):
    """Semidefinite PCA as first published: `MVU` in which the distances between neighbours are kept.

    The parameters and attributes are those of `MVU`, but ``constraints`` is "equality" by default.
    """

    # scikit-learn reads the parameters from the signature, so this is MVU's with one default changed.
    __init__ = partialmethod(MVU.__init__, constraints="equality")
