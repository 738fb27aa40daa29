"""What the two estimators share: from domains to one aligned atlas, and the plumbing of an estimator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, Self
from warnings import warn

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from sdpca.cores import limited_cores
from sdpca.graph.outliers import warn_of_far_rows
from sdpca.neighbors.metrics import METRICS
from sdpca.neighbors.validation import as_n_neighbors
from sdpca.parallel import map_tasks
from sdpca.stored.layout import StoredEstimator
from sdpca.unfolding.axes import axes_holding, check_n_components, with_fixed_signs
from sdpca.unfolding.options import check_callback, check_tol
from sdpca.unfolding.pieces.alignment import Anchors
from sdpca.unfolding.pieces.charts import MAX_AXES, Chart, Piece, chart_piece, cut_piece
from sdpca.unfolding.pieces.cloud import Cloud
from sdpca.unfolding.pieces.coarse import coarse_graph
from sdpca.unfolding.pieces.domains import Domain
from sdpca.unfolding.pieces.gluing import Atlas
from sdpca.unfolding.pieces.projection import Projector
from sdpca.validation import unchanged_on_failure, validate_data
from sdpca_solvers.linalg.threads import one_blas_thread
from sdpca_solvers.options import check_choice, check_count

# The coarse sample is at most this share of the points, or it would be the exact problem under another name.
_MAX_COARSE_SHARE = 0.25
# Pieces of a smooth manifold differ by a few hundredths of their radius.
_MAX_DISAGREEMENT = 0.07

# Called with the number of pieces that are embedded, and the number of all.
PieceCallback = Callable[[int, int], object]


class Axes(NamedTuple):
    centre: np.ndarray
    rotation: np.ndarray

    def __call__(self, places: np.ndarray) -> np.ndarray:
        return (places - self.centre) @ self.rotation


class PiecewiseEmbedding(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, StoredEstimator, BaseEstimator, ABC
):
    """Stored attributes must be plain data, so that a pickle names no inner class."""

    n_components: int | Literal["auto"]
    n_neighbors: int
    n_coarse: int
    tol: float
    metric: str
    metric_params: Mapping[str, Any] | None
    callback: PieceCallback | None
    random_state: int | np.random.Generator | np.random.RandomState | None
    n_jobs: int | None
    scheduler: str | None

    embedding_: np.ndarray

    def fit(self, X: Any, y: Any = None) -> Self:
        # BLAS has one thread, so that the rounding does not depend on `n_jobs`.
        with unchanged_on_failure(self), limited_cores(self.n_jobs), one_blas_thread():
            self._check_options()
            X = validate_data(self, X, dtype=np.float64, order="C")
            cloud = self._cloud(X)
            self._fit(X, cloud, np.random.default_rng(self.random_state))
        warn_of_far_rows(self.embedding_, cloud.unit, cloud.radii.max() * cloud.metric.unit)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).embedding_.copy()

    @abstractmethod
    def _fit(self, X: np.ndarray, cloud: Cloud, rng: np.random.Generator) -> None: ...

    def _check_options(self) -> None:
        check_n_components(self.n_components)
        as_n_neighbors(self.n_neighbors)
        check_tol(self.tol)
        check_choice("metric", self.metric, METRICS)
        check_count("n_coarse", self.n_coarse, least=0)
        check_callback(self.callback)

    def _check_piece_size(self, name: str) -> None:
        size = getattr(self, name)
        if not (isinstance(size, int | np.integer) and size > self.n_neighbors):
            raise ValueError(f"{name} must be an integer above n_neighbors={self.n_neighbors}, not {size!r}.")

    def _cloud(self, X: np.ndarray) -> Cloud:
        if self.n_neighbors >= len(X):
            warn(
                f"n_neighbors is {self.n_neighbors}, but each row has only {len(X) - 1} others, so all of "
                "them are used.",
                stacklevel=3,
            )
        return Cloud.of(X, self.n_neighbors, self.metric, self.metric_params, self.n_jobs)

    def _chart_domains(
        self,
        X: np.ndarray,
        cloud: Cloud,
        domains: list[Domain],
        embedder: Any,
        n_coarse: int,
        rng: np.random.Generator,
    ) -> tuple[Atlas, Anchors | None]:
        n_coarse = min(n_coarse, int(_MAX_COARSE_SHARE * cloud.n_nodes))
        has_anchors = embedder is None and len(domains) > 1 and n_coarse > self.n_neighbors
        sample = np.sort(rng.choice(cloud.n_nodes, n_coarse, replace=False))
        seeds = rng.integers(1, 2**31, size=len(domains) + has_anchors).tolist()
        n_wanted = 1 if self.n_components == "auto" else self.n_components

        def pieces() -> Iterator[Piece]:
            # The largest task goes first, so that no worker is left to finish it alone.
            if has_anchors:
                yield Piece(*coarse_graph(cloud, sample, self.n_neighbors), sample[:0], None)
            first_rows = None if embedder is None else cloud.first_rows()
            for nodes, _ in domains:
                yield cut_piece(cloud, nodes, None if first_rows is None else X[first_rows[nodes]])

        tasks = (
            (piece, embedder, self.tol, max(n_wanted, MAX_AXES), seed)
            for piece, seed in zip(pieces(), seeds, strict=True)
        )
        charts: list[Chart] = []
        report = self.callback or (lambda n_done, n_pieces: None)
        report(0, len(seeds))
        for chart in map_tasks(chart_piece, tasks, n_jobs=self.n_jobs, scheduler=self.scheduler):
            charts.append(chart)
            report(len(charts), len(seeds))
        self._warn_of_unsolved(charts)
        anchors = Anchors(sample, charts.pop(0).coordinates) if has_anchors else None
        coordinates = [chart.coordinates for chart in charts]
        if embedder is None:
            shapes = [coordinates] if anchors is None else [coordinates, [anchors.places]]
            n_axes = max(n_wanted, *map(_axes_needed, shapes))
        elif (n_axes := max(places.shape[1] for places in coordinates)) < n_wanted:
            raise ValueError(
                f"n_components is {n_wanted}, but the embedder gives {n_axes}. Raise its own n_components."
            )
        nodes, trust = [domain.nodes for domain in domains], [chart.trust for chart in charts]
        return Atlas(cloud.n_nodes, n_axes, nodes, coordinates, trust), anchors

    def _warn_of_unsolved(self, charts: list[Chart]) -> None:
        if n_unsolved := sum(not chart.is_solved for chart in charts):
            warn(
                f"{n_unsolved} of {len(charts)} pieces were not solved to tol={self.tol:g}. Their best "
                "embeddings were used. Raise tol.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _judge_agreement(self, atlas: Atlas, maps: np.ndarray, spread: np.ndarray, size_name: str) -> None:
        self.disagreement_ = atlas.disagreement(maps, spread)
        if self.disagreement_ > _MAX_DISAGREEMENT:
            warn(
                f"The pieces disagree by {self.disagreement_:.0%} of their size where they overlap, so the "
                "embedding may be far from the exact one. The data may not lie on a manifold of few "
                f"dimensions. Raise {size_name}, or use MVU.",
                stacklevel=4,
            )

    def _keep_embedding(self, X: np.ndarray, cloud: Cloud, places: np.ndarray) -> Axes:
        """Centre the places, and store their leading axes in the data's units. Returns the map to those."""
        centre = np.einsum("n,na->a", cloud.mass, places) / len(X)
        places -= centre
        variances, rotation = np.linalg.eigh(np.einsum("n,na,nb->ab", cloud.mass, places, places))
        variances, rotation = np.maximum(variances[::-1], 0), rotation[:, ::-1]
        n_kept = axes_holding(variances) if self.n_components == "auto" else self.n_components
        turned = (places @ rotation[:, :n_kept])[cloud.node_of_row]
        signs = np.where(np.any(with_fixed_signs(turned) != turned, axis=0), -cloud.unit, cloud.unit)
        turned *= signs
        self.embedding_ = turned
        self.eigenvalues_ = variances * cloud.unit**2
        self.n_components_ = self._n_features_out = n_kept
        self._distinct_rows, self._points = cloud.first_rows(), X.copy()
        self._search = {name: getattr(self, name) for name in ("n_neighbors", "metric", "metric_params")}
        self._projectors: list[Projector] = []
        return Axes(centre, rotation[:, :n_kept] * signs)

    def _projector_for(self, X: Any) -> tuple[Projector, np.ndarray]:
        """It is built when first needed, since its tree would add to the peak memory of a fit.

        A list holds it, because scikit-learn forbids `transform` to set an attribute.
        """
        check_is_fitted(self, "embedding_")
        X = validate_data(self, X, reset=False, dtype=np.float64, order="C")
        if not self._projectors:
            projector = Projector(self._points, self._distinct_rows, n_jobs=self.n_jobs, **self._search)
            self._projectors.append(projector)
        return self._projectors[0], X


def _axes_needed(charts: list[np.ndarray]) -> int:
    variances = np.zeros(max(places.shape[1] for places in charts))
    for places in charts:
        variances[: places.shape[1]] += np.sum(places**2, axis=0)
    return axes_holding(variances)
