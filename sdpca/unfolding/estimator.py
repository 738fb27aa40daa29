"""`MVU` and `SDPCA`, the scikit-learn estimators."""

from collections.abc import Mapping
from functools import partialmethod
from html import escape
from os import PathLike
from typing import Any, Literal, Self
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, check_non_negative

from sdpca.cores import limited_cores
from sdpca.graph import Graph
from sdpca.graph.annotated import Cells, digest_of_genes, points_in, read_cells
from sdpca.graph.edges import label_components
from sdpca.graph.point_space import Space
from sdpca.neighbors.metrics import DENSE_METRICS, check_rows
from sdpca.neighbors.validation import as_sparse, in_form
from sdpca.stored.layout import StoredEstimator
from sdpca.unfolding import stages
from sdpca.unfolding.options import DEFAULT_PENALTY, RESUMING_SOLVERS
from sdpca.unfolding.placement import DistancePlacer, PointPlacer
from sdpca.unfolding.pruning import Unfolding
from sdpca.unfolding.refining.pictures import Refinement
from sdpca.unfolding.shortcuts import warn_of_fold
from sdpca.unfolding.stored import MVU_LAYOUT, posed_problem
from sdpca.unfolding.streaming import NeighborLists, carried_over
from sdpca.unfolding.sweep import NeighborTrial
from sdpca.validation import is_anndata, unchanged_on_failure, validate_data, without_rounding_below_zero
from sdpca_solvers import Callback, Solution, Status
from sdpca_solvers.solution import CertificateChoice


class UnsolvedWarning(ConvergenceWarning):
    """The status is not "solved". A caller that reports the status itself can filter this out."""


def _has_coordinates(model: "MVU") -> bool:
    if model.metric == "precomputed":
        raise AttributeError("partial_fit needs coordinates. With precomputed distances, use fit.")
    return True


def _stacked(held: Any, added: Any) -> Any:
    """A stream stays sparse or dense, as it began."""
    if sparse.issparse(held):
        return sparse.vstack([held, in_form(added, True, "X")], format="csr")
    return np.concatenate([held, in_form(added, False, "X")])


class MVU(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StoredEstimator, BaseEstimator):
    """Maximum Variance Unfolding: spread the points as far as their neighbours' distances allow.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" keeps the fewest axes that hold 99% of the variance. Axes past the solution's rank are zero.
    n_neighbors : int or "auto"
        As for `neighbor_graph`. "auto" unfolds loosely with 4 to 30, and takes the number whose picture is
        best. A stream chooses again whenever the count of its rows passes a power of two.
    cliques, metric, metric_params
        As for `neighbor_graph`.
    n_jobs : int, optional
        The most threads of the search, the solver and BLAS. By default, all that are allowed.
    solver, tol, constraints, max_shrink, penalty, time_limit, callback, random_state, solver_options
        As for `unfold`.
    certificate, memory_limit, checkpoint
        As for `unfold`. A checkpoint belongs to one problem, so `partial_fit` does not use it.
    warm_start : Solution, array, bool or None
        As for `unfold`. True starts "lowrank" or "alm" from the previous fit, if that had as many
        points. `partial_fit` does not use it.
    robust : bool
        Remove the false edges that noise or stray points make between distant parts of the data, and solve
        again. Without it, a suspected fold raises a `FoldWarning`.
    prune_shortcuts : bool
        Another name for ``robust``.
    window : int, optional
        The most points that `partial_fit` holds; it drops the oldest. `fit` keeps all its rows.
    disconnected : {"bridge", "separate"}
        "bridge" joins the components of a neighbour graph by their shortest links, and refuses a `Graph` that
        has several. "separate" unfolds each alone, and arranges them in ``embedding_``. ``solution_`` then
        has each centred at the origin, and its bounds are the sums of theirs.
    refine : {None, "distances", "neighbors"}
        Move the points of ``embedding_`` on from the optimum's leading axes. "distances" restores the edges'
        lengths in ``n_components`` dimensions. "neighbors" separates neighbourhoods, and holds the order of
        the long distances. Both are local descents and prove nothing; ``solution_`` stays the proven optimum.

    Attributes
    ----------
    embedding_ : (n_points, n_components_) array
    eigenvalues_ : array
        The whole spectrum of the learned kernel, descending; padded with zeros to ``n_components_``.
    n_components_ : int
    n_neighbors_ : int or None
        As given or chosen. None for a `Graph`.
    neighbor_sweep_ : tuple of NeighborTrial
        What ``n_neighbors="auto"`` tried, with the scores.
    refinement_ : {None, "distances", "neighbors"}
        How ``embedding_`` was refined. It is None, with a warning, if the fit was cancelled or out of time.
    representation_ : str or None
        Where an AnnData held the points: a key of ``obsm``, or "X". None if only its graph was used.
    neighbor_source_ : {None, "reused", "completed", "searched"}
        For an AnnData, whether the neighbours are those that scanpy stored, those with a search for the cells
        that had too few, or all newly found.
    n_samples_seen_ : int
        The rows given to `fit` and to `partial_fit` since, the dropped ones included.
    graph_ : Graph
        One node for each row of X, and none of the removed shortcuts.
    removed_shortcuts_ : tuple of Shortcut
        The edges that ``robust`` removed.
    solution_ : Solution
        With the bounds, the gap and the status. Any status but "solved" raises a ConvergenceWarning.
    """

    _layout = MVU_LAYOUT
    representation_: str | None
    neighbor_source_: str | None
    _genes: str | None

    def __init__(
        self,
        n_components: int | Literal["auto"] = 2,
        *,
        n_neighbors: int | Literal["auto"] = 10,
        solver: str = "auto",
        tol: float = 1e-3,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        cliques: bool = False,
        prune_shortcuts: bool = False,
        constraints: str = "inequality",
        max_shrink: float = 0.01,
        penalty: float = DEFAULT_PENALTY,
        time_limit: float | None = None,
        warm_start: Solution | ArrayLike | bool | None = None,
        callback: Callback | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = 0,
        solver_options: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        window: int | None = None,
        memory_limit: float | None = None,
        checkpoint: str | PathLike[str] | None = None,
        certificate: CertificateChoice = "auto",
        disconnected: Literal["bridge", "separate"] = "bridge",
        robust: bool = False,
        refine: Refinement | None = None,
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
        self.penalty = penalty
        self.time_limit = time_limit
        self.warm_start = warm_start
        self.callback = callback
        self.random_state = random_state
        self.solver_options = solver_options
        self.n_jobs = n_jobs
        self.window = window
        self.memory_limit = memory_limit
        self.checkpoint = checkpoint
        self.certificate = certificate
        self.disconnected = disconnected
        self.robust = robust
        self.refine = refine

    @property
    def n_neighbors_(self) -> int | None:
        check_is_fitted(self, "embedding_")
        return self._search["n_neighbors"] if hasattr(self, "n_features_in_") else None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Unfold the rows of X, dense or sparse. With ``metric="precomputed"``, X holds their distances.

        X may also be a `Graph`. The options of the neighbour search then go unused, and the model cannot
        place new points.

        Of an AnnData, the graph of ``scanpy.pp.neighbors`` is reused, with its metric, unless ``metric``
        names another than the default. Without a graph, the points are ``obsm["X_pca"]``, or else ``X``. The
        embedding is written to ``obsm["X_mvu"]``, and what was used and proven to ``uns["mvu"]``.
        """
        with unchanged_on_failure(self), limited_cores(self.n_jobs):
            stages.check_parameters(vars(self))
            if is_anndata(X):
                self._fit_cells(X)
            else:
                self._fit(self._training_input(X), vars(self))
            self.n_samples_seen_ = self.graph_.n_nodes
        # Outside the rollback, so that the answer survives a warning that is raised as an error.
        self._warn_of_faults()
        return self

    @available_if(_has_coordinates)
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add the rows of X, drop the oldest beyond ``window``, and solve again from the previous answer.

        The graph and the proven gap are those of `fit` on the points now held. The attributes describe
        those points, oldest first. A call that fails leaves the model as it was.
        """
        with unchanged_on_failure(self), limited_cores(self.n_jobs):
            stages.check_parameters(vars(self))
            if self.checkpoint is not None:
                warn(
                    "A checkpoint belongs to one problem, so partial_fit does not use it. "
                    "Save the model between updates instead.",
                    stacklevel=2,
                )
            is_first = not hasattr(self, "embedding_")
            if not is_first and self._points is None:
                raise ValueError(
                    "The model was fitted to distances, so it holds no points to add to. Use fit."
                )
            X = self._validate(X, reset=is_first)
            parameters: dict[str, Any] = vars(self) | {"warm_start": None, "checkpoint": None}
            origin = {name: getattr(self, name, None) for name in ("representation_", "_genes")}
            if origin["representation_"] is not None and self.metric == "euclidean":
                # The default gave way to scanpy's metric.
                parameters |= {name: self._search[name] for name in ("metric", "metric_params")}
            degrees = bool((parameters["metric_params"] or {}).get("degrees"))
            check_rows(X, parameters["metric"], "X", degrees=degrees)
            points = X if is_first else _stacked(self._points, X)
            points = points[-int(self.window) :] if self.window else points
            n_before = 0 if is_first else self.n_samples_seen_
            n_seen = n_before + X.shape[0]
            is_due = n_seen.bit_length() > n_before.bit_length()
            trials = self.neighbor_sweep_ if stages.is_automatic(parameters) and not is_due else ()
            if trials:
                parameters["n_neighbors"] = self.n_neighbors_
            self._fit(points, parameters, n_kept=max(points.shape[0] - X.shape[0], 0))
            self.__dict__.update(origin, n_samples_seen_=n_seen)
            self.neighbor_sweep_: tuple[NeighborTrial, ...] = trials or self.neighbor_sweep_
            self._warn_of_faults()
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> np.ndarray:
        """Place new points among their nearest training points. Training points land on their embedding.

        This interpolates, and proves nothing. With ``metric="precomputed"``, each row of X holds a new
        point's distances to the training points. Of an AnnData, the matrix that the fit used is read, and
        nothing is written.
        """
        check_is_fitted(self, "embedding_")
        if not hasattr(self, "n_features_in_"):
            raise ValueError(
                "The model was fitted to a graph, so it cannot place new points. Add them to the graph, and "
                "unfold it again."
            )
        return self._place(self._validate(self._new_cells(X) if is_anndata(X) else X, reset=False))

    def _new_cells(self, adata: Any) -> Any:
        if self.representation_ is None:
            raise ValueError(
                "The model was not fitted to an AnnData, so it is not clear which matrix to read. Pass that "
                "matrix, such as adata.obsm['X_pca'] or adata.X."
            )
        if self.representation_ == "X" and digest_of_genes(adata) != self._genes:
            raise ValueError(
                "The var_names are not those that the model was fitted to. Select the same genes in the same "
                "order, as adata[:, training.var_names] does."
            )
        return points_in(adata, self.representation_, self.n_features_in_)

    def _fit_cells(self, adata: Any) -> None:
        cells = read_cells(adata, self.n_neighbors, self.metric, self.metric_params, self.n_jobs)
        self._forget_features()
        # Without the points, new ones cannot be placed, unless the caller means to give their distances.
        if cells.representation is not None or self.metric == "precomputed":
            self.n_features_in_ = cells.X.shape[1]
        self._fit(cells.X, vars(self) | cells.options, space=cells.space)
        self.representation_, self.neighbor_source_ = cells.representation, cells.neighbor_source
        self._genes = digest_of_genes(adata) if cells.representation == "X" else None
        if adata.is_view and adata.isbacked:
            message = (
                "A view of a backed AnnData cannot take the result. Use embedding_, or .to_memory() first."
            )
            warn(message, stacklevel=3)
        else:
            adata.obsm["X_mvu"], adata.uns["mvu"] = self.embedding_.copy(), self._facts(cells)

    def _facts(self, cells: Cells) -> dict[str, Any]:
        """Only what an .h5ad file can hold."""
        solution, used = self.solution_, self.get_params() | self._search
        kinds = str | int | float | np.number | np.bool_
        return {
            "params": {name: value for name, value in used.items() if isinstance(value, kinds)},
            "representation": cells.representation or "distances",
            "neighbors": cells.neighbor_source,
            "status": str(solution.status),
            "gap": float(solution.gap),
            "lower_bound": float(solution.lower_bound),
            "upper_bound": float(solution.upper_bound),
            "certificate": solution.certificate,
            "eigenvalues": self.eigenvalues_.copy(),
        }

    def _place(self, X: Any) -> np.ndarray:
        return self._placer().place(X, self.embedding_, has_gaps=self.refinement_ == "neighbors")

    def _fit(
        self, X: Any, parameters: stages.Parameters, n_kept: int = 0, space: Space | None = None
    ) -> None:
        """The one path through a fit. In a stream, X starts with the last ``n_kept`` points that are held."""
        lists = earlier = None
        if n_kept:
            lists = self._lists and self._lists.without_oldest(len(self.embedding_) - n_kept)
            earlier = self._earlier(n_kept, X[n_kept:])
        neighborhoods = stages.connect(parameters, X, lists, space)
        graph = neighborhoods.graph
        start = self._carried_start(graph, X[n_kept:]) if n_kept else self._start(graph, parameters)
        unfolding = stages.solve({**parameters, "warm_start": start, **neighborhoods.changes}, graph)
        drawing = stages.draw(parameters, X, unfolding, neighborhoods.distances, earlier)
        self._store(X, neighborhoods, unfolding, drawing)

    def _earlier(self, n_kept: int, added: np.ndarray) -> stages.Earlier:
        places = self.embedding_[-n_kept:]
        # A picture of the lesser part of the points is no guide to the rest.
        goes_on = self.refine is not None and self.refine == self.refinement_ and n_kept >= added.shape[0]
        return stages.Earlier(places, np.concatenate([places, self._place(added)]) if goes_on else None)

    def _store(
        self, X: Any, neighborhoods: stages.Neighborhoods, unfolding: Unfolding, drawing: stages.Drawing
    ) -> None:
        self.graph_, self.solution_ = unfolding.graph, unfolding.solution
        self.removed_shortcuts_ = unfolding.removed
        self.embedding_, self.refinement_ = drawing
        self.n_components_ = self._n_features_out = self.embedding_.shape[1]
        n_empty = max(self.n_components_ - len(self.solution_.eigenvalues), 0)
        self.eigenvalues_ = np.pad(self.solution_.eigenvalues, (0, n_empty))
        self._search, self.neighbor_sweep_ = neighborhoods.search, neighborhoods.trials
        self._lists: NeighborLists | None = neighborhoods.lists
        self._posed = posed_problem(self)
        self._points = None if isinstance(X, Graph) or self._search["metric"] == "precomputed" else X.copy()
        self.representation_ = self.neighbor_source_ = self._genes = None
        self._placers: list[PointPlacer | DistancePlacer] = []

    def _training_input(self, X: Any) -> Any:
        if not isinstance(X, Graph):
            return self._validate(X, reset=True)
        self._forget_features()
        return X

    def _forget_features(self) -> None:
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)

    def _warn_of_faults(self) -> None:
        if self.solution_.status is not Status.SOLVED:
            warn(self._describe_failure(), UnsolvedWarning, stacklevel=3)
        elif not stages.is_robust(vars(self)):
            warn_of_fold(self.graph_, self.solution_)
        if self.refine != self.refinement_:
            cause = "ran out of time" if self.solution_.status is Status.TIME_LIMIT else "was cancelled"
            warn(
                f"The picture is not refined, since the fit {cause}. It shows the solution's leading axes.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _describe_failure(self) -> str:
        solution = self.solution_
        ending = f"The unfolding ended as '{solution.status}'"
        if solution.lower_bound > -np.inf:
            return (
                f"{ending} with a gap of {solution.gap:.2g}, above tol={self.tol:g}. The embedding is "
                "feasible, but may be that far from the optimum."
            )
        finding = "there is no embedding" if solution.status is Status.INFEASIBLE else "it found no embedding"
        if self.graph_.min_lengths is not None:
            remedy = {
                "soft": "give them finite weights",
                "equality": "raise max_shrink",
            }.get(self.constraints, "let them give way under constraints='soft'")
            return (
                f"{ending}: {finding} that keeps every hard edge as long as it must be. In the result, some "
                f"are too short. Lower their min_lengths, or {remedy}."
            )
        return (
            f"{ending}: {finding} that keeps every edge within max_shrink={self.max_shrink:g} of its length. "
            "In the result, some edges are too short. Raise max_shrink, or use constraints='inequality'."
        )

    def _validate(self, X: Any, reset: bool) -> Any:
        is_precomputed = self.metric == "precomputed"
        X = validate_data(self, X, reset=reset, dtype=np.float64, accept_sparse="csr")
        if is_precomputed:
            X = without_rounding_below_zero(X)
            check_non_negative(X, f"{type(self).__name__} with precomputed distances")
        elif sparse.issparse(X):
            X = as_sparse(X, "X")
        return X

    def _start(self, graph: Graph, parameters: stages.Parameters) -> Solution | ArrayLike | None:
        if not isinstance(asked := parameters["warm_start"], bool | np.bool_):
            return asked
        previous = getattr(self, "solution_", None) if asked else None
        if previous is None or len(previous.coordinates) != graph.n_nodes:
            return None
        return previous if self._can_resume() else None

    def _can_resume(self) -> bool:
        last = self.solution_.solver.rpartition("+")[2]
        return (last if self.solver == "auto" else self.solver) in RESUMING_SOLVERS

    def _carried_start(self, graph: Graph, added: np.ndarray) -> Solution | None:
        # The new graph has the shortcuts again, and an answer without them is far from feasible.
        if not self._can_resume() or self.removed_shortcuts_:
            return None
        places = self._placer().place(added, self.solution_.coordinates)
        return carried_over(self.graph_, self.solution_, graph, places)

    def _placer(self) -> PointPlacer | DistancePlacer:
        """Built when first needed. A list holds it, because `transform` must not set an attribute."""
        if not self._placers:
            components = label_components(self.graph_.n_nodes, self.graph_.edges)[1]
            self._placers.append(
                DistancePlacer(self.solution_, components, self._search["n_neighbors"])
                if self._points is None
                else PointPlacer(self._points, self.solution_, components, **self._search)
            )
        return self._placers[0]

    def _repr_html_(self) -> str:
        """scikit-learn's diagram, if that is switched on, and below it what the fit has proven."""
        proof = self.solution_._repr_html_() if hasattr(self, "solution_") else ""
        return getattr(super(), "_repr_html_", lambda: f"<pre>{escape(repr(self))}</pre>")() + proof

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed
        tags.input_tags.sparse = self.metric not in DENSE_METRICS
        return tags


class SDPCA(MVU):
    """Semidefinite PCA as first published: `MVU` in which the distances between neighbours are kept.

    The parameters and attributes are those of `MVU`, but ``constraints`` is "equality" by default.
    """

    # scikit-learn reads the parameters from the signature, so this is MVU's with one default changed.
    __init__ = partialmethod(MVU.__init__, constraints="equality")
