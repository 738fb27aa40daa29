"""What building a graph needs to know of its input, and joining its components by the shortest links."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from sdpca.graph.edges import key_pairs, label_components, pair_keys
from sdpca.neighbors.index import make_searcher
from sdpca.neighbors.metrics import fit_metric
from sdpca.neighbors.searcher import Queries
from sdpca.neighbors.sparse_points import SparsePoints
from sdpca.neighbors.validation import as_features

_SCOUT_SPACING = 64


class Space(Protocol):
    """The distances between the distinct rows of an input.

    Its methods speak of *points*: the rows that are not copies of an earlier one, numbered in order.
    Wherever distances tie, the lower number wins.
    """

    first_copies: np.ndarray  # for each row, the first row that coincides with it

    def neighbors(self, k: int) -> np.ndarray:
        """The k nearest others of each point, in order. One with fewer known distances lists itself."""

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        """The distance for each pair, lower point first; infinite if it is not known."""

    def exits(self, components: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs (source, point of another component), among them the shortest for each source's component.

        `sources` are all the points of some components. Returns the two ends as separate arrays.
        """


class PointSpace:
    """The `Space` of dense or sparse points under a metric."""

    def __init__(
        self, X: ArrayLike, metric: str, metric_params: Mapping[str, Any] | None, n_jobs: int | None
    ) -> None:
        rows = as_features(X)
        self.metric = fit_metric(rows, metric, metric_params)
        rows = self.metric.map(rows, "X")
        self.first_copies = find_first_copies(rows)
        is_first = self.first_copies == np.arange(len(rows))
        self.points: Any = rows if isinstance(rows, SparsePoints) and is_first.all() else rows[is_first]
        self.searcher = make_searcher(self.points, self.metric, n_jobs=n_jobs)

    def neighbors(self, k: int) -> np.ndarray:
        alone = np.arange(len(self.points))
        return self.searcher.nearest(Queries(self.points, alone, alone), k)[1]

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        return self.searcher.lengths(pairs) * self.metric.unit

    def exits(self, components: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def search(points: np.ndarray, limits: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
            queries = Queries(self.points[points], components[points], components)
            distances, targets = self.searcher.nearest(queries, 1, limits)
            return distances[:, 0], targets[:, 0]

        # Finding a distant neighbour is slow. A few scouts bound each component's shortest link, and most
        # of the other points can then give up at once.
        one_from_each = sources[np.unique(components[sources], return_index=True)[1]]
        scouts = np.concatenate([one_from_each, sources[::_SCOUT_SPACING]])
        bounds = np.full(components.max() + 1, np.inf)
        np.minimum.at(bounds, components[scouts], search(scouts, None)[0])
        distances, targets = search(sources, bounds[components[sources]])
        found = np.isfinite(distances)
        return sources[found], targets[found]


def find_first_copies(rows: np.ndarray | SparsePoints) -> np.ndarray:
    """For each row, the first that equals it."""
    if isinstance(rows, SparsePoints):
        return rows.first_copies()
    # Sorting whole rows is slow, so only those that share a hash are sorted. Adding zero turns −0 into 0.
    bits = np.add(rows, 0.0, order="C", dtype=np.float64).view(np.uint64)
    weights = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64) | np.uint64(1)
    hashes = (bits ^ (bits >> np.uint64(32))) @ weights
    _, hash_of, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    suspects = np.flatnonzero(counts[hash_of] > 1)
    as_bytes = bits[suspects].view(f"V{bits.itemsize * bits.shape[1]}").ravel()
    _, first, row_of = np.unique(as_bytes, return_index=True, return_inverse=True)
    first_copies = np.arange(len(rows))
    first_copies[suspects] = suspects[first[row_of]]
    return first_copies


def bridge_components(space: Space, n_points: int, edges: np.ndarray) -> tuple[np.ndarray, int, int]:
    """The links of a minimum spanning tree over the components, and how many there were before and after.

    In each of Borůvka's rounds, components take their shortest link to another, which about halves their
    number. Ties go to the lowest pair of points, so the links never form a cycle.
    """
    n_before, components = label_components(n_points, edges)
    n_components, keys = n_before, np.empty(0, dtype=np.int64)
    while n_components > 1:
        # The largest component need not search: the others will reach it. It is often nearly everything.
        sources, targets = space.exits(
            components, np.flatnonzero(components != np.bincount(components).argmax())
        )
        if len(sources) == 0:
            break
        candidates = pair_keys(n_points, sources, targets)
        order = np.lexsort((candidates, space.lengths(np.column_stack(np.divmod(candidates, n_points)))))
        shortest = order[np.unique(components[sources[order]], return_index=True)[1]]
        keys = np.concatenate([keys, candidates[shortest]])
        n_components, merged = label_components(
            n_components, components[key_pairs(n_points, candidates[shortest])]
        )
        components = merged[components]
    return key_pairs(n_points, keys), n_before, n_components
