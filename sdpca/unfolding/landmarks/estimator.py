"""`LandmarkMVU`, the scikit-learn estimator."""

from collections.abc import Callable
from typing import Any, Literal, Self
from warnings import warn

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from sdpca.cores import limited_cores
from sdpca.graph import neighbor_graph
from sdpca.graph.merging import merge
from sdpca.graph.outliers import warn_of_outliers
from sdpca.stored.layout import StoredEstimator
from sdpca.unfolding.axes import check_n_components, first_axes, with_fixed_signs
from sdpca.unfolding.landmarks.basis import best_in_span, landmark_basis, reconstruction_weights
from sdpca.unfolding.options import check_callback, check_flag, check_tol
from sdpca.unfolding.pieces.projection import Members, Projector
from sdpca.unfolding.pieces.proof import certified
from sdpca.unfolding.stored import LANDMARK_LAYOUT
from sdpca.validation import unchanged_on_failure, validate_data
from sdpca_solvers.certificate.axes import principal_axes
from sdpca_solvers.certificate.bounds import scale_to_feasible
from sdpca_solvers.linalg.threads import dense_threading
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.options import under_either_name

# The program's cost grows faster than the cube of their number.
_LANDMARKS = 40
_MAX_LANDMARKS = 200
# Of the variance of the points as they are, which is a lower bound on the optimum.
_LEAST_SHARE = 0.5


class LandmarkMVU(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StoredEstimator, BaseEstimator):
    """An approximation to `MVU`, by Weinberger, Packer and Saul (2005).

    LLE's weights make each point a linear function Q of some landmarks, and only kernels ``Q L Qᵀ`` are
    searched. The result stretches no edge of the neighbour graph, but is not its optimum.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" keeps the fewest axes that hold 99% of the variance. Axes past the kernel's rank are zero.
    n_neighbors : int
        For the graph and for the weights, under the Euclidean metric.
    n_centers : int, optional
        The number of landmarks: from 2 to 200, and 40 by default. They are drawn from the distinct points.
    n_landmarks : int
        Another name for ``n_centers``.
    tol : float
        The gap to which the restricted program is solved. It says nothing of the gap to the optimum of MVU.
    certify : bool
        Prove how far the result can be from the optimum of MVU.
    callback : callable, optional
        Called after each round of the restricted program with the round's number and that program's gap.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        The most threads of the search, the solver and BLAS.

    Attributes
    ----------
    embedding_ : (n_points, n_components_) array
    eigenvalues_ : array
        The whole spectrum of the learned kernel, descending.
    lower_bound_ : float
        The variance in all axes, which the optimum of MVU is known to reach.
    landmarks_ : array
        Their rows in X.
    n_components_ : int
    solution_ : Solution or None
        With ``certify``: all axes, the bounds and the gap, on the graph that `neighbor_graph` gives.
    """

    _layout = LANDMARK_LAYOUT

    def __init__(
        self,
        n_components: int | Literal["auto"] = 2,
        *,
        n_neighbors: int = 10,
        n_centers: int | None = None,
        n_landmarks: int = _LANDMARKS,
        tol: float = 1e-3,
        certify: bool = False,
        callback: Callable[[int, float], object] | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.n_centers = n_centers
        self.n_landmarks = n_landmarks
        self.tol = tol
        self.certify = certify
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        with unchanged_on_failure(self), limited_cores(self.n_jobs):
            self._check_options()
            X = validate_data(self, X, dtype=np.float64, order="C")
            rng = np.random.default_rng(self.random_state)
            graph = neighbor_graph(X, self.n_neighbors, n_jobs=self.n_jobs)
            merged = merge(graph)
            problem, rows = merged.problem, np.unique(merged.problem_node, return_index=True)[1]
            landmarks = rng.choice(len(rows), min(self._n_landmarks(), len(rows)), replace=False)
            feasible = scale_to_feasible(problem, self._unfold(problem, X[rows], landmarks))
            feasible, self.eigenvalues_ = principal_axes(problem, feasible, 0.999999 * feasible.variance)
            coordinates = with_fixed_signs(feasible.coordinates[merged.problem_node])
            _warn_if_collapsed(feasible.variance, X)
            warn_of_outliers(graph, X)
            self.embedding_ = first_axes(coordinates, self.eigenvalues_, self.n_components)
            self.n_components_ = self._n_features_out = self.embedding_.shape[1]
            self.lower_bound_, self.landmarks_ = feasible.variance, np.sort(rows[landmarks])
            self._points, self._distinct_rows, self._n_neighbors = X.copy(), np.sort(rows), self.n_neighbors
            self.solution_ = self._graph = None
            if self.certify:
                self.solution_ = certified("landmark", graph, coordinates, self.tol, rng)
                self._graph = graph
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> np.ndarray:
        """Place new points among their nearest training points. This interpolates, and proves nothing."""
        check_is_fitted(self, "embedding_")
        X = validate_data(self, X, reset=False, dtype=np.float64, order="C")
        rows = self._distinct_rows
        projector = Projector(self._points, rows, self._n_neighbors, "euclidean", None, self.n_jobs)
        return projector.project(X, Members.single(self.embedding_[rows]))[0]

    def _n_landmarks(self) -> int:
        count = under_either_name("n_centers", self.n_centers, "n_landmarks", self.n_landmarks, _LANDMARKS)
        if not (isinstance(count, int | np.integer) and 2 <= count <= _MAX_LANDMARKS):
            name = "n_landmarks" if self.n_centers is None else "n_centers"
            raise ValueError(f"{name} must be an integer from 2 to {_MAX_LANDMARKS}, not {count!r}.")
        return int(count)

    def _check_options(self) -> None:
        check_n_components(self.n_components)
        check_tol(self.tol)
        self._n_landmarks()
        check_flag("certify", self.certify)
        check_callback(self.callback)

    def _unfold(self, problem: Problem, points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        if problem.n_nodes == 1:
            return np.zeros((1, 1))
        weights = reconstruction_weights(points, self.n_neighbors, self.n_jobs)
        basis = landmark_basis(problem, weights, landmarks)
        with dense_threading():
            coordinates, gap = best_in_span(problem, basis, self.tol, self.callback or (lambda *_: None))
        if gap > self.tol:
            warn(
                f"The landmarks' program stopped at a gap of {gap:.2g}, above tol={self.tol:g}. The "
                "embedding is still feasible. Raise tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return coordinates


def _warn_if_collapsed(variance: float, X: np.ndarray) -> None:
    # Offsets from a row are exact for copies of it, as those from the mean are not.
    own = len(X) * np.var(X - X[0], axis=0).sum()
    if variance < _LEAST_SHARE * own:
        warn(
            f"The embedding has only {variance / own:.0%} of the variance of the points themselves, so it is "
            "far from the optimum. Remove outliers, raise n_centers, or use MVU.",
            stacklevel=3,
        )
