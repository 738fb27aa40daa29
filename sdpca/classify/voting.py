"""The k-nearest-neighbour rule, given the neighbours.

``labels`` holds the class number of each neighbour, and has the shape (n_queries, k).
"""

import numpy as np


def winners(labels: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The class that most of each query's neighbours have.

    Of classes with equally many votes, the one with the nearest neighbour wins; at equal distances, the one
    in the earlier column.
    """
    _check(labels)
    if labels.shape != distances.shape:
        raise ValueError(f"labels has the shape {labels.shape}, but distances {distances.shape}.")
    rows = np.arange(len(labels))
    nearest_first = np.take_along_axis(labels, np.argsort(distances, axis=1, kind="stable"), axis=1)
    # Only the classes that occur are counted, since a corpus of words can have tens of thousands.
    ballots = rows[:, None] * (int(labels.max(initial=0)) + 1) + nearest_first
    _, ballot, counts = np.unique(ballots, return_inverse=True, return_counts=True)
    # argmax takes the first of equals, which is the nearest.
    return nearest_first[rows, counts[ballot].reshape(labels.shape).argmax(axis=1)]


def posteriors(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's share of each query's neighbours, with the shape (n_queries, n_classes)."""
    _check(labels)
    if labels.max(initial=0) >= n_classes:
        raise ValueError(f"labels must be class numbers from 0 to {n_classes - 1}.")
    n_queries, k = labels.shape
    cells = np.arange(n_queries)[:, None] * n_classes + labels
    return np.bincount(cells.ravel(), minlength=n_queries * n_classes).reshape(n_queries, n_classes) / k


def _check(labels: np.ndarray) -> None:
    if labels.ndim != 2 or labels.shape[1] == 0:
        raise ValueError(f"labels must have the shape (n_queries, k), not {labels.shape}.")
    if labels.min(initial=0) < 0:
        raise ValueError("labels must be class numbers from 0 up.")
