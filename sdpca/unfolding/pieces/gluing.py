"""Gluing charts in pairs by least squares, from the leaves of the tree to its root."""

from collections import Counter

import numpy as np

from sdpca.unfolding.pieces.atlas import Overlaps

# An overlap below this share of the median one is a corner. It waits until more lies around it.
_WEAK_OVERLAP = 0.5
# An affine map keeps to the rigid one in directions that hold less than this share of the overlap's variance.
_THIN = 1e-3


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
