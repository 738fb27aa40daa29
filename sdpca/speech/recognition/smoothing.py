"""From a vote on each frame to labels that last."""

import numpy as np


def best_path(scores: np.ndarray, switch_cost: float) -> np.ndarray:
    """Viterbi: the class of each row that maximises the summed scores, less a cost for each change."""
    n_frames, n_classes = scores.shape
    path = np.empty(n_frames, dtype=np.intp)
    if n_frames == 0:
        return path
    leaders = np.empty(n_frames, dtype=np.intp)
    stays = np.empty((n_frames, n_classes), dtype=bool)
    totals = np.zeros(n_classes)
    for frame in range(n_frames):
        # All changes cost the same, so each comes from the best path so far.
        leaders[frame] = totals.argmax()
        switched = totals[leaders[frame]] - switch_cost
        stays[frame] = totals >= switched
        totals = np.maximum(totals, switched) + scores[frame]
    current = totals.argmax()
    for frame in reversed(range(n_frames)):
        path[frame] = current
        if not stays[frame, current]:
            current = leaders[frame]
    return path


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """The first row of each stretch in which no column changes."""
    is_start = np.zeros(len(columns[0]), dtype=bool)
    is_start[:1] = True
    for column in columns:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)
