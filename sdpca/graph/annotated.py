"""The points in an AnnData, and the neighbours that scanpy has found among them.

anndata is never imported: whoever holds an AnnData has done that.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple
from warnings import warn

import numpy as np
from scipy import sparse

from sdpca.graph.point_space import PointSpace
from sdpca.io.arrays.anndata_files import SCANPY_SQUARES
from sdpca.neighbors.searcher import Queries
from sdpca.neighbors.validation import as_features

DEFAULT_NEIGHBORS = 10
_OUR_NAMES = {"l2": "euclidean", "sqeuclidean": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_OUR_NAMES |= {"jaccard": "tanimoto"}
# With more genes than this, scanpy searches the principal components.
_MOST_GENES = 50
# scanpy's distances are in single precision, and often from inner products.
_N_CHECKED, _ROUNDING = 2000, 1e-2


class Cells(NamedTuple):
    """What to unfold, and how. With the metric "precomputed", X is scanpy's matrix of distances."""

    X: Any
    representation: str | None  # "X", or a key of ``obsm``
    options: dict[str, Any]  # n_neighbors, metric and metric_params
    space: "ListedSpace | None" = None

    @property
    def neighbor_source(self) -> str:
        """Once the graph is built."""
        if self.space is None:
            return "searched" if self.representation else "reused"
        n_searched = self.space.n_searched
        return (
            "reused"
            if n_searched == 0
            else "completed"
            if n_searched < len(self.space.points)
            else "searched"
        )


class ListedSpace(PointSpace):
    """Takes each point's neighbours from its row of ``lists``, and searches only where those are too few.

    Lists fall short where cells were removed after they were made, and where they name copies.
    """

    lists: sparse.coo_array
    n_searched = 0

    def reproduces_lists(self) -> bool:
        """Whether these are the points that the lists were made from."""
        some = slice(None, None, 1 + self.lists.nnz // _N_CHECKED)
        pairs, stated = self._point_of_row()[np.column_stack(self.lists.coords)[some]], self.lists.data[some]
        return np.allclose(self.lengths(pairs), stated, rtol=_ROUNDING, atol=_ROUNDING * np.median(stated))

    def neighbors(self, k: int) -> np.ndarray:
        n_points, point_of = len(self.points), self._point_of_row()
        order = np.lexsort((self.lists.col, self.lists.data, point_of[self.lists.row]))
        tails, heads = point_of[self.lists.row[order]], point_of[self.lists.col[order]]
        kept = np.sort(np.unique(tails * n_points + heads, return_index=True)[1])
        kept = kept[tails[kept] != heads[kept]]
        tails, heads = tails[kept], heads[kept]
        ranks = np.arange(len(tails)) - np.searchsorted(tails, tails)
        neighbors = np.empty((n_points, k), dtype=np.int64)
        neighbors[tails[ranks < k], ranks[ranks < k]] = heads[ranks < k]
        short = np.flatnonzero(np.bincount(tails, minlength=n_points) < k)
        self.n_searched = len(short)
        neighbors[short] = self.searcher.nearest(Queries(self.points[short], short, np.arange(n_points)), k)[
            1
        ]
        return neighbors

    def _point_of_row(self) -> np.ndarray:
        return np.unique(self.first_copies, return_inverse=True)[1]


def read_cells(
    adata: Any, n_neighbors: Any, metric: str, metric_params: Mapping[str, Any] | None, n_jobs: int | None
) -> Cells:
    """scanpy's graph if there is one, else ``obsm["X_pca"]``, else ``X``.

    The default metric gives way to the graph's, and the default number of neighbours to a lower one. Any
    other metric than the graph's asks for a new search.
    """
    options = {"n_neighbors": n_neighbors, "metric": metric, "metric_params": metric_params}
    stored = adata.uns.get("neighbors", {})
    key, settings = stored.get("distances_key", "distances"), stored.get("params", {})
    name = str(settings.get("metric", "euclidean"))
    theirs = _OUR_NAMES.get(name, name), dict(settings.get("metric_kwds", {}))
    defers = metric in ("euclidean", "precomputed") or (metric, dict(metric_params or {})) == theirs
    lists = _lengths(adata.obsp[key], name) if key in adata.obsp and defers else None
    if lists is None or lists.nnz == 0:
        if metric == "precomputed":
            raise ValueError(
                f'metric="precomputed" needs the distances in obsp[{key!r}], but the AnnData has none. Run '
                "scanpy.pp.neighbors, or choose another metric."
            )
        keys = [settings.get("use_rep"), "X_pca", "X"]
        representation = next(key for key in keys if key == "X" or (key and key in adata.obsm))
        return Cells(points_in(adata, representation), representation, options)

    counts = np.bincount(lists.row, minlength=adata.n_obs)
    # scanpy counts each cell among its own neighbours.
    n_listed = max(int(np.ravel(settings.get("n_neighbors", counts.max() + 1))[0]) - 1, 1)
    # The nearest few of batch-balanced lists would all be of one batch.
    if isinstance(n_neighbors, int) and n_neighbors == DEFAULT_NEIGHBORS:
        options["n_neighbors"] = n_listed if "bbknn" in settings else min(n_neighbors, n_listed)
    for representation in _candidates(adata, settings) if metric != "precomputed" else ():
        # Points that the metric cannot measure are not those that scanpy measured.
        with suppress(ValueError, TypeError):
            X = points_in(adata, representation, settings.get("n_pcs"))
            space = ListedSpace(X, *theirs, n_jobs)
            space.lists = lists
            if space.reproduces_lists():
                options |= {"metric": theirs[0], "metric_params": theirs[1] or None}
                return Cells(X, representation, options, space)
    if isinstance(k := options["n_neighbors"], int | np.integer) and (n_short := np.sum(counts < k)):
        warn(
            f"obsp[{key!r}] lists fewer than {k} neighbours for {n_short:,} of the cells, as it does after "
            "subsetting, and the points that it was made from are not there to search. Run "
            "scanpy.pp.neighbors again, or lower n_neighbors.",
            stacklevel=3,
        )
    return Cells(lists.tocsr(), None, options | {"metric": "precomputed", "metric_params": None})


def points_in(adata: Any, representation: str, n_columns: int | None = None) -> Any:
    """``n_columns`` keeps the leading columns of an entry of ``obsm``."""
    if representation != "X" and representation not in adata.obsm:
        raise ValueError(
            f"The model was fitted to obsm[{representation!r}], which this AnnData lacks. Project its cells "
            "into the same basis first, as scanpy.tl.ingest does."
        )
    values = adata.X if representation == "X" else adata.obsm[representation]
    if values is None:
        raise ValueError(
            "The AnnData has no X, no obsm['X_pca'] and no neighbour graph. Give it one of them."
        )
    points = as_features(values.to_memory() if hasattr(values, "to_memory") else values)
    return points[:, :n_columns] if n_columns and representation != "X" else points


def digest_of_genes(adata: Any) -> str:
    return sha256("\n".join(map(str, adata.var_names)).encode()).hexdigest()


def _candidates(adata: Any, settings: Mapping[str, Any]) -> Iterator[str]:
    """Where scanpy may have searched. It records that only if it was told."""
    if settings.get("use_rep"):
        yield str(settings["use_rep"])
        return
    if "X_pca" in adata.obsm:
        yield "X_pca"
    if "X_pca" not in adata.obsm or adata.n_vars <= _MOST_GENES or settings.get("n_pcs") == 0:
        yield "X"


def _lengths(distances: Any, metric: str) -> sparse.coo_array:
    """The entries off the diagonal, as the lengths that `neighbor_graph` gives edges."""
    entries = sparse.coo_array(distances)
    is_proper = entries.row != entries.col
    values = entries.data[is_proper].astype(np.float64)
    if metric in SCANPY_SQUARES:
        values = np.sqrt(np.maximum(values, 0) * SCANPY_SQUARES[metric])
    return sparse.coo_array((values, (entries.row[is_proper], entries.col[is_proper])), shape=entries.shape)
