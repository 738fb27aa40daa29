"""How well an embedding keeps the neighbourhoods and the long distances of its input."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from sdpca.graph import Graph
from sdpca.graph.annotated import read_cells
from sdpca.graph.precomputed import DenseSpace
from sdpca.kernels.sums.functions import middle, row_blocks, squared_distances, squared_norms
from sdpca.neighbors.compilation import kernel, subroutine
from sdpca.neighbors.index import make_searcher
from sdpca.neighbors.metrics import METRICS, fit_metric
from sdpca.neighbors.searcher import arcs_of
from sdpca.neighbors.sparse_points import SparsePoints, by_entry, with_values
from sdpca.neighbors.validation import as_count, as_features, as_matrix, as_n_neighbors, check_choice
from sdpca.validation import is_anndata
from sdpca_solvers.display import html_summary

MEASURES = ("neighbors_kept", "trustworthiness", "continuity", "distance_correlation", "local_distance_error")
# The standard error of a correlation over this many pairs is below 0.002.
_CORRELATED_PAIRS = 250_000


class PointQuality(NamedTuple):
    """The measures of each scored point. Each has the measure of the whole embedding as its mean."""

    rows: np.ndarray
    neighbors_kept: np.ndarray
    trustworthiness: np.ndarray
    continuity: np.ndarray
    distance_correlation: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False)
class EmbeddingQuality:
    """What `embedding_quality` finds. A measure is None where it is undefined, as for two points.

    Attributes
    ----------
    n_points, n_scored : int
        The measures are means over the scored points, and so estimates unless those are all the points.
    n_neighbors : int
        As used: less than half the points.
    neighbors_kept : float
        The share of each point's neighbours in the input that are also its neighbours in the embedding.
    trustworthiness : float
        1 if each point's neighbours in the embedding are also its neighbours in the input, and about 0.5 by
        chance (Venna and Kaski).
    continuity : float
        The same, with the input and the embedding exchanged.
    distance_correlation : float
        Spearman's correlation between the distances in the input and in the embedding. Most pairs are far
        apart, so it judges the long distances. Above 500 points it is taken over 250,000 random pairs.
    local_distance_error : float
        The error in the distances to the input's neighbours, relative to them, at the embedding's best scale.
        It runs from 0 to 1.
    per_point : named tuple of arrays
        The scored ``rows``, ascending, and the first four measures for each of them. NaN where undefined.
    """

    n_points: int
    n_scored: int
    n_neighbors: int
    neighbors_kept: float | None = None
    trustworthiness: float | None = None
    continuity: float | None = None
    distance_correlation: float | None = None
    local_distance_error: float | None = None
    per_point: PointQuality = field(repr=False)

    def _repr_html_(self) -> str:
        title = (
            f"Quality over {self.n_neighbors} neighbours, from {self.n_scored:,} of {self.n_points:,} points"
        )
        rows = [(name.replace("_", " ").capitalize(), getattr(self, name)) for name in MEASURES]
        return html_summary(title, rows, notes=["The error is best at 0, and the rest at 1."])


def embedding_quality(
    X: Any,
    Y: ArrayLike,
    n_neighbors: int = 10,
    *,
    metric: str = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    n_scored: int | None = None,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
) -> EmbeddingQuality:
    """Measure how well the embedding Y keeps the neighbourhoods and the long distances of X.

    Each scored point is ranked against all the others. Equal distances rank by row number, so collapsing
    points earns nothing.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_points, n_features), or Graph
        In a graph, and in a sparse precomputed matrix, distances are the lengths of shortest paths.
        Of an AnnData, the points and the metric are those that `MVU.fit` would use.
    Y : array-like of shape (n_points, n_components)
        Its distances are Euclidean.
    n_neighbors : int
        The size of a neighbourhood. It is lowered to less than half the points.
    metric, metric_params
        Of X, as for `neighbor_graph`.
    n_scored : int, optional
        The most points to score. By default all of up to 5,000, and then a sample that shrinks to 250.
        Graphs, and metrics other than euclidean, cosine, correlation, haversine and mahalanobis, are slower
        to measure: all of up to 1,000 are scored, and then a sample that shrinks to 50.
    random_state : int, Generator, RandomState or None
        Draws the sample, which is the same for every embedding of one input.
    """
    ruler = make_ruler(X, metric, metric_params)
    return measure_embeddings(ruler, [Y], n_neighbors, n_scored, random_state)[0]


class Ruler(NamedTuple):
    """`squares` gives the squared distances from some rows to all. No measure depends on their unit."""

    n_points: int
    squares: Callable[[np.ndarray], np.ndarray]
    is_slow: bool = False

    @property
    def n_affordable(self) -> int:
        n_pairs, least = (1_000_000, 50) if self.is_slow else (25_000_000, 250)
        return max(n_pairs // self.n_points, least)


def measured_input(X: Any, metric: str, metric_params: Any) -> tuple[Any, str, Any]:
    """Of an AnnData, the points and the metric that a fit would choose."""
    if not is_anndata(X):
        return X, metric, metric_params
    cells = read_cells(X, None, metric, metric_params, None)
    return cells.X, cells.options["metric"], cells.options["metric_params"]


def make_ruler(X: Any, metric: str = "euclidean", metric_params: Mapping[str, Any] | None = None) -> Ruler:
    check_choice("metric", metric, (*METRICS, "precomputed"))
    X, metric, metric_params = measured_input(X, metric, metric_params)
    if isinstance(X, Graph):
        return _path_ruler(X)
    if metric == "precomputed":
        if metric_params:
            raise ValueError('metric="precomputed" takes no metric_params.')
        return _path_ruler(Graph.from_sparse(X)) if sparse.issparse(X) else _matrix_ruler(DenseSpace(X))
    points = as_features(X)
    fitted = fit_metric(points, metric, metric_params)
    points = fitted.map(points, "X")
    if fitted.p == 2 and isinstance(points, SparsePoints):
        return _sparse_ruler(points)
    if fitted.p == 2 and metric != "haversine":
        return _euclidean_ruler(points)
    if fitted.p == 2:
        return Ruler(len(points), lambda rows: arcs_of(cdist(points[rows], points)) ** 2)
    searcher, everyone = make_searcher(points, fitted), np.arange(len(points))

    def squares(rows: np.ndarray) -> np.ndarray:
        pairs = (np.column_stack([np.full(len(points), row), everyone]) for row in rows)
        return np.stack([searcher.lengths(some) for some in pairs]) ** 2

    return Ruler(len(points), squares, is_slow=True)


def _euclidean_ruler(points: np.ndarray) -> Ruler:
    return Ruler(len(points), _euclidean_squares(np.ldexp(points, _shrinking_exponent(points))))


def _euclidean_squares(points: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Centres the points in place."""
    points -= middle(points)
    norms = squared_norms(points)
    return lambda rows: squared_distances(points[rows], points, norms)


def _sparse_ruler(points: SparsePoints) -> Ruler:
    """By inner products, as for dense points. Columns that most rows store are centred, lest they cancel."""
    (n_points, width), matrix = points.shape, points.matrix
    exponent = _shrinking_exponent(matrix.data)
    matrix = with_values(matrix, np.ldexp(matrix.data - by_entry(matrix, points.fill), exponent))
    is_common = np.bincount(matrix.indices, minlength=width) > n_points / 2
    common = _euclidean_squares(matrix[:, np.flatnonzero(is_common)].toarray()) if is_common.any() else None
    rare = matrix[:, np.flatnonzero(~is_common)] if is_common.any() else matrix
    by_column, norms = rare.T.tocsr(), with_values(rare, rare.data**2).sum(axis=1)
    # For centred rows x + a and y + b, the squared distance is |x − y|² − width·(a − b)².
    fill = np.ldexp(points.fill, exponent) * np.sqrt(width)

    def squares(rows: np.ndarray) -> np.ndarray:
        total = norms[rows, None] + norms - 2 * (rare[rows] @ by_column).toarray()
        if common is not None:
            total += common(rows)
        if fill.any():
            total -= (fill[rows, None] - fill) ** 2
        return np.maximum(total, 0, out=total)

    return Ruler(n_points, squares)


def _matrix_ruler(space: DenseSpace) -> Ruler:
    point_of = np.unique(space.first_copies, return_inverse=True)[1]
    exponent = _shrinking_exponent(space.matrix)
    return Ruler(
        len(point_of), lambda rows: np.ldexp(space.matrix[np.ix_(point_of[rows], point_of)], exponent) ** 2
    )


def _path_ruler(graph: Graph) -> Ruler:
    lengths = graph.to_sparse()
    lengths.data = np.ldexp(lengths.data, _shrinking_exponent(lengths.data))
    return Ruler(graph.n_nodes, lambda rows: dijkstra(lengths, indices=rows) ** 2, is_slow=True)


def _shrinking_exponent(values: np.ndarray) -> int:
    """Keeps squares in range. A power of two leaves equal distances equal."""
    return -int(np.frexp(max(values.max(initial=0), -values.min(initial=0)))[1])


def measure_embeddings(
    ruler: Ruler,
    embeddings: Sequence[ArrayLike],
    n_neighbors: int = 10,
    n_scored: int | None = None,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
    n_pairs: int = _CORRELATED_PAIRS,
) -> list[EmbeddingQuality]:
    """`embedding_quality` for several embeddings of one input, whose distances are then found only once."""
    n_points, rng = ruler.n_points, np.random.default_rng(random_state)
    rulers = [_euclidean_ruler(_as_embedding(Y, n_points)) for Y in embeddings]
    k = min(as_n_neighbors(n_neighbors), (n_points - 1) // 2)
    n_scored = min(n_points, ruler.n_affordable if n_scored is None else as_count("n_scored", n_scored))
    if k < 1:
        nobody = PointQuality(np.empty(0, dtype=np.int64), *np.empty((4, 0)))
        return [
            EmbeddingQuality(n_points=n_points, n_scored=0, n_neighbors=0, per_point=nobody) for _ in rulers
        ]

    rows = np.sort(rng.choice(n_points, n_scored, replace=False))
    n_partners = max(n_pairs // n_scored, 1)
    if n_partners >= n_points - 1:
        steps = np.arange(1, n_points)
    else:
        steps = rng.integers(1, n_points, (n_scored, n_partners))
    partners = (rows[:, None] + steps) % n_points

    blocks: list[list[_Tally]] = [[] for _ in rulers]
    for block in row_blocks(n_scored, n_points):
        true = ruler.squares(rows[block])
        neighbors = _nearest(true, rows[block], k)
        for tallies, picture in zip(blocks, rulers, strict=True):
            tallies.append(
                _tally(true, picture.squares(rows[block]), rows[block], neighbors, partners[block])
            )
    return [
        _summed(_Tally(*map(np.concatenate, zip(*tallies, strict=True))), rows, n_points)
        for tallies in blocks
    ]


def _as_embedding(Y: ArrayLike, n_points: int) -> np.ndarray:
    embedding = as_matrix(Y, "Y")
    if len(embedding) != n_points:
        raise ValueError(
            f"Y has {len(embedding):,} rows, but X has {n_points:,} points. Give a row for each."
        )
    return embedding


class _Tally(NamedTuple):
    """Each has a row for every scored point."""

    true_ranks: np.ndarray  # of its neighbours in the embedding
    shown_ranks: np.ndarray  # of its neighbours in the input
    true_near: np.ndarray  # squared distances to its neighbours in the input
    shown_near: np.ndarray
    true_far: np.ndarray  # and to its random partners
    shown_far: np.ndarray


def _tally(
    true: np.ndarray, shown: np.ndarray, rows: np.ndarray, neighbors: np.ndarray, partners: np.ndarray
) -> _Tally:
    true_ranks, shown_ranks = np.empty_like(neighbors), np.empty_like(neighbors)
    _rank(true, rows, _nearest(shown, rows, neighbors.shape[1]), true_ranks)
    _rank(shown, rows, neighbors, shown_ranks)
    picked = (np.take_along_axis(all_, some, 1) for some in (neighbors, partners) for all_ in (true, shown))
    return _Tally(true_ranks, shown_ranks, *picked)


def _summed(tally: _Tally, rows: np.ndarray, n_points: int) -> EmbeddingQuality:
    k = tally.true_ranks.shape[1]
    worst = k * (2 * n_points - 3 * k - 1) / 2
    measures = {
        "neighbors_kept": np.mean(tally.shown_ranks <= k, axis=1),
        "trustworthiness": 1 - np.maximum(tally.true_ranks - k, 0).sum(axis=1) / worst,
        "continuity": 1 - np.maximum(tally.shown_ranks - k, 0).sum(axis=1) / worst,
        "distance_correlation": _correlations(tally.true_far, tally.shown_far),
    }
    for values in (rows, *measures.values()):
        values.flags.writeable = False
    return EmbeddingQuality(
        n_points=n_points,
        n_scored=len(rows),
        n_neighbors=k,
        local_distance_error=_misfit(tally.true_near, tally.shown_near),
        per_point=PointQuality(rows, **measures),
        **{
            name: None if np.isnan(values).any() else float(values.mean())
            for name, values in measures.items()
        },
    )


def _correlations(true: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Spearman's correlation is 1 less half the mean squared difference of standardised ranks.

    So it splits by rows. Pairs that no path joins tie as the farthest.
    """
    ranks = [rankdata(squares).reshape(squares.shape) for squares in (true, shown)]
    if not all(map(np.ptp, ranks)):
        return np.full(len(true), np.nan)
    first, second = ((values - values.mean()) / values.std() for values in ranks)
    return 1 - np.mean((first - second) ** 2, axis=1) / 2


def _misfit(true: np.ndarray, shown: np.ndarray) -> float | None:
    lengths, embedded = (np.sqrt(squares[np.isfinite(true)]) for squares in (true, shown))
    if not lengths.any():
        return None
    scale = lengths @ embedded / (embedded @ embedded) if embedded.any() else 0.0
    return float(np.linalg.norm(scale * embedded - lengths) / np.linalg.norm(lengths))


def _nearest(squares: np.ndarray, rows: np.ndarray, k: int) -> np.ndarray:
    nearest = np.empty((len(rows), k), dtype=np.int64)
    _select(squares, rows, nearest)
    return nearest


@kernel
def _select(squares: np.ndarray, rows: np.ndarray, nearest: np.ndarray) -> None:
    k = nearest.shape[1]
    for line in range(len(rows)):
        values, kept, n_kept, limit = squares[line], nearest[line], 0, np.inf
        for column in range(len(values)):
            if (values[column] < limit or n_kept < k) and column != rows[line]:
                n_kept = min(n_kept + 1, k)
                place = n_kept - 1
                while place and values[kept[place - 1]] > values[column]:
                    kept[place] = kept[place - 1]
                    place -= 1
                kept[place] = column
                limit = values[kept[n_kept - 1]]


@kernel
def _rank(squares: np.ndarray, rows: np.ndarray, chosen: np.ndarray, ranks: np.ndarray) -> None:
    """Among the other points, from 1."""
    for line in range(len(rows)):
        values, row = squares[line], rows[line]
        for place in range(chosen.shape[1]):
            column = chosen[line, place]
            value = values[column]
            n_before = (
                _count_below(values[:column], np.nextafter(value, np.inf)) if value < np.inf else column
            )
            n_before += _count_below(values[column:], value)
            is_self_before = values[row] < value or (values[row] == value and row < column)
            ranks[line, place] = 1 + n_before - is_self_before


@subroutine
def _count_below(values: np.ndarray, limit: float) -> int:
    count = 0
    for index in range(len(values)):
        count += values[index] < limit
    return count


def principal_components(points: Any, n_axes: int) -> np.ndarray:
    """The baseline that a picture is held against, in no particular unit."""
    from sklearn.decomposition import PCA

    if sparse.issparse(points):
        # ARPACK centres without filling in the zeros, but cannot give every axis.
        if n_axes < min(points.shape) and (points.max(axis=0) != points.min(axis=0)).nnz:
            return PCA(n_axes, svd_solver="arpack", random_state=0).fit_transform(points / abs(points).max())
        points = points.toarray() if n_axes >= min(points.shape) else np.zeros((points.shape[0], 1))
    # scikit-learn may form the covariance before it centres, which loses points that are huge or far from 0.
    centred = points - points[0]
    if not (size := np.abs(centred).max()):
        return centred[:, :1]
    return PCA(min(n_axes, *points.shape), random_state=0).fit_transform(centred / size)
