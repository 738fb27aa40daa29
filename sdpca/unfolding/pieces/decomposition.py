"""`DomainDecomposition`: embed the leaves of a tree one by one, and glue them."""

from collections.abc import Mapping
from typing import Any, Literal
from warnings import catch_warnings, simplefilter, warn

import numpy as np

from sdpca.cores import count_cores
from sdpca.graph import neighbor_graph
from sdpca.unfolding.options import check_flag
from sdpca.unfolding.pieces.alignment import aligned
from sdpca.unfolding.pieces.base import PieceCallback, PiecewiseEmbedding
from sdpca.unfolding.pieces.cloud import Cloud
from sdpca.unfolding.pieces.domains import Domain, domains_of, kd_leaves
from sdpca.unfolding.pieces.gluing import glued
from sdpca.unfolding.pieces.projection import Members
from sdpca.unfolding.pieces.proof import certified
from sdpca.unfolding.pieces.repair import make_feasible
from sdpca.unfolding.stored import DECOMPOSITION_LAYOUT
from sdpca_solvers.options import check_choice, check_count

_MAX_SHRINKAGE = 0.1


class DomainDecomposition(PiecewiseEmbedding):
    """An approximate embedding, glued from those of small overlapping domains.

    Only a few domains are in a solver at a time, so it needs far less memory than `MVU`.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" keeps the fewest axes that hold 99% of the variance.
    n_neighbors, metric, metric_params
        As for `neighbor_graph`, but "precomputed", "hamming", "tanimoto" and "tangent" are refused.
    embedder : estimator, optional
        Anything with ``fit_transform``, such as `KernelPCA`. A clone embeds each domain's distinct rows. By
        default domains are unfolded by MVU, and the result stretches no edge of the neighbour graph.
    leaf_size : int
        The most points in a leaf of the tree. A domain also has the overlap, and any fragments that join it.
    overlap : {"neighbors", "spill"}
        Domains grow along the graph's edges, or the points near a cut of the tree go to both sides.
    overlap_width : int
        How far a domain reaches beyond its leaf: in edges, or for "spill" in radii of neighbourhoods.
    gluing : {"affine", "rigid"}
        The maps that bring the domains together.
    align : bool
        After gluing in pairs up the tree, adjust all maps at once.
    n_coarse : int
        Under MVU, the alignment follows the unfolding of a sample of this size, or of a quarter of the points
        if that is less. 0 for none.
    tol : float
        The gap to which MVU solves each domain.
    certify : bool
        Prove how far the result can be from the optimum of MVU. This builds and factors the whole graph.
    callback : callable, optional
        Called with the number of pieces embedded so far, and the number of all.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        The number of processes, by default one for each core. The result does not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then embed the domains.

    Attributes
    ----------
    embedding_ : (n_points, n_components_) array
        It can be the ``warm_start`` of `MVU` and `unfold`.
    eigenvalues_ : array
        The summed squares on each axis of the glued embedding, descending.
    n_components_, n_domains_ : int
    disagreement_ : float
        How far apart domains put the points that they share, as a share of a domain's radius.
    solution_ : Solution or None
        With ``certify``: all axes, the bounds and the gap, on the graph that `neighbor_graph` gives.
    """

    _layout = DECOMPOSITION_LAYOUT

    def __init__(
        self,
        n_components: int | Literal["auto"] = 2,
        *,
        n_neighbors: int = 10,
        embedder: Any = None,
        leaf_size: int = 2000,
        overlap: str = "neighbors",
        overlap_width: int = 3,
        gluing: str = "affine",
        align: bool = True,
        n_coarse: int = 5000,
        tol: float = 1e-3,
        certify: bool = False,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        callback: PieceCallback | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.embedder = embedder
        self.leaf_size = leaf_size
        self.overlap = overlap
        self.overlap_width = overlap_width
        self.gluing = gluing
        self.align = align
        self.n_coarse = n_coarse
        self.tol = tol
        self.certify = certify
        self.metric = metric
        self.metric_params = metric_params
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.scheduler = scheduler

    def _fit(self, X: np.ndarray, cloud: Cloud, rng: np.random.Generator) -> None:
        places = self._glued_places(X, cloud, rng)
        lost = make_feasible(cloud, places, count_cores(self.n_jobs)) if self.embedder is None else 0.0
        if lost > _MAX_SHRINKAGE:
            warn(
                f"The glued embedding had to shrink by {lost:.0%} so that no edge is too long. "
                "Raise leaf_size or overlap_width, or use MVU.",
                stacklevel=3,
            )
        self._keep_embedding(X, cloud, places)
        self.solution_ = self._graph = None
        if self.certify:
            with catch_warnings():
                # They were given when the same graph was first built.
                simplefilter("ignore", UserWarning)
                graph = neighbor_graph(X, n_jobs=self.n_jobs, **self._search)
            coordinates = places[cloud.node_of_row] * cloud.unit
            self.solution_ = certified("decomposition", graph, coordinates, self.tol, rng)
            self._graph = graph

    def transform(self, X: Any) -> np.ndarray:
        """Place new points among their nearest training points. This interpolates, and proves nothing."""
        projector, X = self._projector_for(X)
        return projector.project(X, Members.single(self.embedding_[self._distinct_rows]))[0]

    def _check_options(self) -> None:
        super()._check_options()
        self._check_piece_size("leaf_size")
        check_choice("overlap", self.overlap, ("neighbors", "spill"))
        check_count("overlap_width", self.overlap_width)
        check_choice("gluing", self.gluing, ("affine", "rigid"))
        check_flag("align", self.align)
        check_flag("certify", self.certify)
        if self.embedder is None:
            return
        if isinstance(self.embedder, type) or not all(
            hasattr(self.embedder, method) for method in ("fit_transform", "get_params")
        ):
            raise ValueError(
                f"embedder must be an estimator with fit_transform, like KernelPCA(), not {self.embedder!r}."
            )
        if self.certify:
            raise ValueError("certify proves a gap for MVU only. Leave embedder=None, or certify=False.")

    def _domains(self, cloud: Cloud) -> list[Domain]:
        spills = self.overlap == "spill"
        leaves = kd_leaves(cloud.points, self.leaf_size, self.overlap_width * cloud.radii if spills else None)
        return domains_of(cloud, list(leaves), 1 if spills else self.overlap_width)

    def _glued_places(self, X: np.ndarray, cloud: Cloud, rng: np.random.Generator) -> np.ndarray:
        domains, is_rigid = self._domains(cloud), self.gluing == "rigid"
        atlas, anchors = self._chart_domains(
            X, cloud, domains, self.embedder, self.n_coarse * self.align, rng
        )
        overlaps = atlas.overlaps()
        # Over hundreds of domains, affine maps compound until some are flat, which no alignment undoes.
        maps = glued(overlaps, [domain.path for domain in domains], atlas.n_axes, is_rigid or self.align)
        if self.align and overlaps:
            maps = aligned(atlas, overlaps, maps, anchors, is_rigid)
        places, spread = atlas.blended(maps)
        self.n_domains_ = len(domains)
        self._judge_agreement(atlas, maps, spread, "leaf_size")
        return places
