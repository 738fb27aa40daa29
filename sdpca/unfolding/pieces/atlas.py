"""The charts of all domains side by side, and averaging them once each has a map into a common frame."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

Overlaps = dict[tuple[int, int], np.ndarray]


@dataclass(frozen=True, eq=False)
class Atlas:
    """A *map* is an (n_axes + 1, n_axes) array: a chart's coordinates, with a 1 appended, multiply it."""

    n_nodes: int
    n_axes: int
    nodes: list[np.ndarray]  # of each chart, ascending
    coordinates: list[np.ndarray]  # with any number of axes
    trust: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.nodes)

    def lifted(self, chart: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A chart's coordinates, cut or padded to ``n_axes``, and a column of ones."""
        coordinates = self.coordinates[chart][rows, : self.n_axes]
        lifted = np.zeros((len(coordinates), self.n_axes + 1))
        lifted[:, : coordinates.shape[1]], lifted[:, -1] = coordinates, 1
        return lifted

    def overlaps(self) -> Overlaps:
        """For each pair of charts that share points, the moments of the two `lifted` there, side by side.

        A point counts less the more charts hold it, so that its pairs add up to its scatter about their mean.
        """
        starts = np.cumsum([0, *map(len, self.nodes)])
        holds = sparse.csr_array(
            (np.ones(starts[-1], dtype=bool), np.concatenate(self.nodes), starts.astype(np.int32)),
            shape=(len(self), self.n_nodes),
        )
        n_holders, overlaps = np.bincount(holds.indices), {}
        for a, b in sorted(zip(*sparse.triu(holds @ holds.T, k=1).coords, strict=True)):
            shared, in_a, in_b = np.intersect1d(self.nodes[a], self.nodes[b], True, return_indices=True)
            both = np.hstack([self.lifted(a, in_a), self.lifted(b, in_b)])
            overlaps[int(a), int(b)] = (both.T / n_holders[shared]) @ both
        return overlaps

    def blended(self, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each node's mean place over its charts, weighted by trust, and their root mean square from it."""
        places, sq_spread = np.zeros((self.n_nodes, self.n_axes)), np.zeros(self.n_nodes)
        total = np.zeros(self.n_nodes)
        for nodes, trust in zip(self.nodes, self.trust, strict=True):
            total[nodes] += trust
        for chart, (nodes, trust) in enumerate(zip(self.nodes, self.trust, strict=True)):
            places[nodes] += (trust / total[nodes])[:, None] * (self.lifted(chart) @ maps[chart])
        for chart, (nodes, trust) in enumerate(zip(self.nodes, self.trust, strict=True)):
            misses = self.lifted(chart) @ maps[chart] - places[nodes]
            sq_spread[nodes] += trust / total[nodes] * np.sum(misses**2, axis=1)
        return places, np.sqrt(sq_spread)

    def disagreement(self, maps: np.ndarray, spread: np.ndarray) -> float:
        """The root mean square ``spread`` of the points in overlaps, as a share of the charts' radius."""
        is_shared = np.bincount(np.concatenate(self.nodes)) > 1
        sq_radii = sum(
            np.sum((self.lifted(chart)[:, :-1] @ maps[chart, :-1]) ** 2) for chart in range(len(self))
        )
        if not (is_shared.any() and sq_radii):
            return 0.0
        return float(np.sqrt(np.mean(spread[is_shared] ** 2) * sum(map(len, self.nodes)) / sq_radii))
