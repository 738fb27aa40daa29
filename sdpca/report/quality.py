"""An embedding's quality beside that of PCA: in words, as a table, and as plain data."""

from typing import Any, NamedTuple, Self

import numpy as np

from sdpca.graph import Graph
from sdpca.neighbors.validation import as_features
from sdpca.quality import (
    MEASURES,
    EmbeddingQuality,
    make_ruler,
    measure_embeddings,
    measured_input,
    principal_components,
)

TITLES = {
    "trustworthiness": "Trustworthiness",
    "continuity": "Continuity",
    "local_distance_error": "Local error",
    "neighbors_kept": "Neighbours kept",
    "distance_correlation": "Distance correlation",
}


class Scores(NamedTuple):
    own: EmbeddingQuality
    pca: EmbeddingQuality | None  # with as many axes; None if the input has no coordinates

    @classmethod
    def of(cls, X: Any, embedding: np.ndarray, metric: str = "euclidean", metric_params: Any = None) -> Self:
        X, metric, metric_params = measured_input(X, metric, metric_params)
        ruler = make_ruler(X, metric, metric_params)
        if isinstance(X, Graph) or metric == "precomputed":
            return cls(measure_embeddings(ruler, [embedding])[0], None)
        return cls(
            *measure_embeddings(ruler, [embedding, principal_components(as_features(X), embedding.shape[1])])
        )

    @classmethod
    def of_model(cls, model: Any, X: Any = None) -> Self:
        """Of a fitted `MVU`. It does not keep precomputed distances, so without X its graph stands in."""
        # Paths must not take the edges that were found to be false.
        X = model._points if X is None or isinstance(X, Graph) else X
        if X is None:
            return cls.of(model.graph_, model.embedding_)
        return cls.of(X, model.embedding_, model._search["metric"], model._search["metric_params"])

    @property
    def columns(self) -> tuple[str, ...]:
        return ("Picture", "Axes", *TITLES.values())

    def rows(self, n_axes: int) -> list[tuple[str, ...]]:
        named = {"This embedding": self.own, "PCA": self.pca}
        return [(name, str(n_axes), *quality_cells(quality)) for name, quality in named.items() if quality]

    @property
    def legend(self) -> str:
        return quality_legend(self.own)

    @property
    def sentences(self) -> list[str]:
        """For the terminal. There are none if there is nothing to measure."""
        own, pca = self
        if not own.n_scored:
            return []
        parts = [
            f"{TITLES[name].lower()} {_shown(own, name, 3)}"
            + (f" (PCA {_shown(pca, name, 3)})" if pca else "")
            for name in ("trustworthiness", "continuity", "neighbors_kept", "distance_correlation")
        ]
        sample = f", estimated from {own.n_scored:,} points" if own.n_scored < own.n_points else ""
        return [
            f"Quality over {own.n_neighbors} neighbours{sample}, best at 1: {', '.join(parts)}.",
            *self.caveats,
        ]

    @property
    def caveats(self) -> list[str]:
        own, pca = self
        if pca is None or (pca.distance_correlation or 0) <= (own.distance_correlation or 0) + 0.05:
            return []
        return [
            "The correlation is with the input's direct distances, which unrolling a curved sheet changes."
        ]


def summarize_scores(scores: Scores | None) -> dict[str, Any]:
    own, pca = scores or (None, None)
    return {"quality": summarize_quality(own), "pca_quality": summarize_quality(pca)}


def summarize_quality(quality: EmbeddingQuality | None) -> dict[str, Any] | None:
    if quality is None:
        return None
    return {name: getattr(quality, name) for name in ("n_neighbors", "n_scored", *MEASURES)}


def quality_cells(quality: EmbeddingQuality | None) -> list[str]:
    """Text for each of the `TITLES`."""
    return [_shown(quality, name, 4) for name in TITLES]


def quality_legend(quality: EmbeddingQuality | None) -> str:
    if quality is None or not quality.n_scored:
        return "There is nothing to measure."
    is_sampled = quality.n_scored < quality.n_points
    return (
        "The distance correlation judges the long distances, and the other measures each point's "
        f"{quality.n_neighbors} nearest neighbours. The local error is best at 0, and the rest at 1."
        + (f" They are estimated from {quality.n_scored:,} of the points." if is_sampled else "")
    )


def _shown(quality: EmbeddingQuality | None, name: str, digits: int) -> str:
    value = getattr(quality, name, None)
    return "-" if value is None else f"{value:.{digits}f}"
