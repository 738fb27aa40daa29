"""`SubtreeEnsemble`: unfold random subtrees that overlap, and average them."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from sdpca.unfolding.pieces.alignment import aligned
from sdpca.unfolding.pieces.base import Axes, PieceCallback, PiecewiseEmbedding
from sdpca.unfolding.pieces.cloud import Cloud
from sdpca.unfolding.pieces.domains import domains_of, random_leaves
from sdpca.unfolding.pieces.gluing import Atlas, glued
from sdpca.unfolding.pieces.projection import Members
from sdpca.unfolding.stored import ENSEMBLE_LAYOUT
from sdpca_solvers.options import check_count


class SubtreeEnsemble(PiecewiseEmbedding):
    """An approximation to `MVU`: the average of many small unfoldings, and how much they differ.

    Each of several random trees is cut into subtrees. The connected parts of these, with their neighbours,
    are the members, so every point is in at least ``n_trees`` of them. The average may stretch edges.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" keeps the fewest axes that hold 99% of the variance.
    n_neighbors, metric, metric_params
        As for `neighbor_graph`, but "precomputed", "hamming", "tanimoto" and "tangent" are refused.
    n_trees : int
    member_size : int
        The most points in a subtree. A member also has their neighbours, and any fragments that join it.
    n_coarse, tol, callback, random_state, n_jobs, scheduler
        As for `DomainDecomposition`.

    Attributes
    ----------
    embedding_ : (n_points, n_components_) array
    spread_ : (n_points,) array
        The root mean square distance between a point's place and where its members put it. It shows where
        they disagree, and is no bound on the error: what all of them get wrong does not show.
    eigenvalues_ : array
        The summed squares on each axis of the average, descending.
    n_components_, n_members_ : int
    disagreement_ : float
        The root mean square spread over all axes, as a share of a member's radius.
    """

    _layout = ENSEMBLE_LAYOUT

    def __init__(
        self,
        n_components: int | Literal["auto"] = 2,
        *,
        n_neighbors: int = 10,
        n_trees: int = 3,
        member_size: int = 2000,
        n_coarse: int = 5000,
        tol: float = 1e-3,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        callback: PieceCallback | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.n_trees = n_trees
        self.member_size = member_size
        self.n_coarse = n_coarse
        self.tol = tol
        self.metric = metric
        self.metric_params = metric_params
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.scheduler = scheduler

    def _check_options(self) -> None:
        super()._check_options()
        self._check_piece_size("member_size")
        check_count("n_trees", self.n_trees)

    def _fit(self, X: np.ndarray, cloud: Cloud, rng: np.random.Generator) -> None:
        # Data that fits into one member would give the same member for every tree.
        n_trees = self.n_trees if cloud.n_nodes > self.member_size else 1
        domains = [
            domain
            for _ in range(n_trees)
            for domain in domains_of(cloud, list(random_leaves(cloud.points, self.member_size, rng)), 1)
        ]
        atlas, anchors = self._chart_domains(X, cloud, domains, None, self.n_coarse, rng)
        overlaps = atlas.overlaps()
        maps = glued(overlaps, [domain.path for domain in domains], atlas.n_axes, is_rigid=True)
        if overlaps:
            maps = aligned(atlas, overlaps, maps, anchors, is_rigid=False)
        places, spread = atlas.blended(maps)
        self._judge_agreement(atlas, maps, spread, "member_size")
        members = _members(atlas, maps, self._keep_embedding(X, cloud, places))
        means = np.repeat(self.embedding_[self._distinct_rows], np.diff(members.starts), axis=0)
        sq_misses = members.shares * np.sum((members.places - means) ** 2, axis=1)
        self.spread_ = np.sqrt(np.add.reduceat(sq_misses, members.starts[:-1]))[cloud.node_of_row]
        self.n_members_ = len(domains)
        self._members = members._asdict()

    def transform(self, X: Any) -> np.ndarray:
        """Project new points into the members that hold any of their neighbours, and average."""
        projector, X = self._projector_for(X)
        return projector.project(X, Members(**self._members))[0]

    def spread(self, X: Any) -> np.ndarray:
        """As ``spread_``, for the projections of new points."""
        projector, X = self._projector_for(X)
        return projector.project(X, Members(**self._members))[1]


def _members(atlas: Atlas, maps: np.ndarray, axes: Axes) -> Members:
    nodes = np.concatenate(atlas.nodes)
    order = np.argsort(nodes, kind="stable")
    trust = np.concatenate(atlas.trust).astype(np.float64)
    places = np.concatenate([axes(atlas.lifted(chart) @ maps[chart]) for chart in range(len(atlas))])
    return Members(
        starts=np.r_[0, np.cumsum(np.bincount(nodes))],
        member=np.repeat(np.arange(len(atlas), dtype=np.int32), list(map(len, atlas.nodes)))[order],
        places=places[order],
        shares=(trust / np.bincount(nodes, trust)[nodes])[order],
    )
