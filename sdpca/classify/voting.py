"""The k-nearest-neighbour rule, given the neighbours."""

from typing import NamedTuple

import numpy as np


class Votes(NamedTuple):
    winners: np.ndarray  # (n_queries,) class numbers
    posteriors: np.ndarray  # (n_queries, n_classes): each class's share of the neighbours


def vote(labels: np.ndarray, distances: np.ndarray, n_classes: int) -> Votes:
    """Give each query the class that most of its neighbours have.

    `labels` holds class numbers from 0, and both arrays have the shape (n_queries, k). Of classes with
    equally many votes, the one with the nearest neighbour wins; at equal distances, the earlier column.
    """
    if labels.ndim != 2 or labels.shape != distances.shape or labels.shape[1] == 0:
        raise ValueError(
            f"labels and distances must both be (n_queries, k), not {labels.shape} and {distances.shape}."
        )
    if labels.size and not 0 <= labels.min() <= labels.max() < n_classes:
        raise ValueError(f"labels must be class numbers from 0 to {n_classes - 1}.")
    n_queries, k = labels.shape
    rows = np.arange(n_queries)[:, None]
    counts = np.bincount((rows * n_classes + labels).ravel(), minlength=n_queries * n_classes)
    counts = counts.reshape(n_queries, n_classes)
    nearest_first = labels[rows, np.argsort(distances, axis=1, kind="stable")]
    # argmax takes the first of equals, which is the nearest.
    first_leader = counts[rows, nearest_first].argmax(axis=1)
    return Votes(nearest_first[rows[:, 0], first_leader], counts / k)
