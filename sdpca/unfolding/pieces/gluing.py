"""The charts of all domains side by side, and gluing them in pairs by least squares, from leaves to root."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse

# An overlap below this share of the median one is a corner. It waits until more lies around it.
_WEAK_OVERLAP = 0.5
# An affine map keeps to the rigid one in directions that hold less than this share of the overlap's variance.
_THIN = 1e-3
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


def glued(overlaps: Overlaps, paths: list[int], n_axes: int, is_rigid: bool) -> np.ndarray:
    """A map for each chart. At each node of the tree, the groups of charts that overlap most join first.

    Groups that do not meet there, such as different sheets, join at a higher node.
    """
    maps = np.tile(np.eye(n_axes + 1, n_axes), (len(paths), 1, 1))
    group_of = np.arange(len(paths))
    touching: list[list[int]] = [[] for _ in paths]
    for a, b in overlaps:
        touching[a].append(b)
        touching[b].append(a)
    levels = {(a, b): (paths[a] ^ paths[b]).bit_length() for a, b in overlaps}
    top = max(levels.values(), default=0)
    weak = _WEAK_OVERLAP * np.median([moments[-1, -1] for moments in overlaps.values()] or 0)
    for level in range(top + 2):
        shared: Counter[tuple[int, ...]] = Counter()
        for (a, b), moments in overlaps.items():
            if levels[a, b] <= level and group_of[a] != group_of[b]:
                shared[tuple(sorted((group_of[a], group_of[b])))] += moments[-1, -1]
        for groups, count in shared.most_common():
            # A group is named after one of its charts, which tells where it has gone since.
            moving, fixed = sorted((np.flatnonzero(group_of == group_of[name]) for name in groups), key=len)
            if moving[0] == fixed[0] or (count < weak and level <= top):
                continue
            pairs = [
                (a, b) for a in moving.tolist() for b in touching[a] if group_of[b] == group_of[fixed[0]]
            ]
            step = best_map(
                np.sum([_mapped_moments(overlaps, maps, a, b) for a, b in pairs], axis=0), is_rigid
            )
            maps[moving] = composed(maps[moving], step)
            group_of[moving] = group_of[fixed[0]]
    return maps


def best_map(moments: np.ndarray, is_rigid: bool) -> np.ndarray:
    """The map that takes the first of two sets of lifted places nearest to the second. It may reflect."""
    n_axes = len(moments) // 2 - 1
    source, target = slice(n_axes), slice(n_axes + 1, -1)
    means = moments[-1] / moments[-1, -1]
    scatter = moments - np.outer(moments[-1], means)
    linear = nearest_rotations(scatter[source, target])
    ridge = _THIN * np.trace(scatter[source, source])
    if not is_rigid and ridge > 1e-12 * np.trace(moments[source, source]):
        linear = np.linalg.solve(
            scatter[source, source] + ridge * np.eye(n_axes), scatter[source, target] + ridge * linear
        )
    return np.vstack([linear, means[target] - means[source] @ linear])


def composed(maps: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Each of the maps, followed by ``step``."""
    moved = maps @ step[:-1]
    moved[:, -1] += step[-1]
    return moved


def nearest_rotations(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices)
    return left @ right


def _mapped_moments(overlaps: Overlaps, maps: np.ndarray, a: int, b: int) -> np.ndarray:
    size = maps.shape[1]
    moments = overlaps[a, b] if a < b else np.roll(overlaps[b, a], size, axis=(0, 1))
    both = np.eye(2 * size)
    both[:size, : size - 1], both[size:, size:-1] = maps[a], maps[b]
    return both.T @ moments @ both
