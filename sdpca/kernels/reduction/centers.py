"""Ways to replace the rows of a data set by fewer, weighted centres."""

from typing import NamedTuple
from warnings import warn

import numpy as np
from sklearn.cluster import KMeans

from sdpca.kernels.reduction.shadow import cast_shadows, shadows_of_size
from sdpca.kernels.sums.functions import Kernel, apply_profile, middle, squared_distances, squared_norms
from sdpca.kernels.sums.matrices import MAX_DENSE, kernel_product
from sdpca.kernels.validation import Distinct, KernelWarning, Seed, as_generator, as_number, merge_copies
from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.validation import as_count, check_choice

SELECTIONS = ("shadow", "kmeans", "herding", "paring")
_DEFAULT_ELL = 4.0


class Centers(NamedTuple):
    points: np.ndarray
    weights: np.ndarray  # how many rows each stands for
    labels: np.ndarray  # each row's centre


def choose_centers(
    rows: np.ndarray, bandwidth: float, selection: str, ell: float | None, n_centers: int | None, seed: Seed
) -> Centers:
    """`reduce_set` describes the options."""
    check_choice("selection", selection, SELECTIONS)
    if ell is not None and n_centers is not None:
        raise ValueError("Give either ell or n_centers, not both.")
    ell = _DEFAULT_ELL if ell is None else as_number("ell", ell, 1e-9, np.inf)
    if n_centers is None:
        shadow = cast_shadows(rows, bandwidth / ell, MAX_DENSE)
        n_centers = len(shadow.center_rows)
        if n_centers > MAX_DENSE:
            n_centers = MAX_DENSE
            warn(
                f"ell={ell:g} would keep over {MAX_DENSE:,} centres, so they are limited to that many. "
                "Lower ell, or set the number of centres.",
                KernelWarning,
                stacklevel=3,
            )
        elif selection == "shadow":
            return _weighted(rows[shadow.center_rows], shadow.labels)

    n_centers = as_count("n_centers", n_centers)
    # Rows with different sums are distinct, which is much quicker to see than which rows are copies.
    if selection == "shadow" and len(np.unique(rows.sum(axis=1))) > 2 * n_centers:
        return _weighted(*shadows_of_size(rows, n_centers))
    distinct = merge_copies(rows)
    if n_centers >= len(distinct.points):
        return Centers(*distinct)
    if selection == "shadow":
        centers, labels = shadows_of_size(distinct.points, n_centers)
        return _weighted(centers, labels[distinct.of_row])
    rng = as_generator(seed)
    if selection == "kmeans":
        centers = _k_means(distinct, n_centers, rng)
    elif selection == "herding":
        centers = _herd(distinct, n_centers, bandwidth)
    else:
        chosen = rng.choice(len(distinct.points), n_centers, replace=False, p=distinct.counts / len(rows))
        centers = distinct.points[np.sort(chosen)]
    return _weighted(centers, NeighborIndex(centers).nearest(1, rows)[1][:, 0])


def _weighted(centers: np.ndarray, labels: np.ndarray) -> Centers:
    counts = np.bincount(labels, minlength=len(centers))
    is_used = counts > 0
    return Centers(centers[is_used], counts[is_used].astype(np.float64), (np.cumsum(is_used) - 1)[labels])


def _k_means(distinct: Distinct, n_centers: int, rng: np.random.Generator) -> np.ndarray:
    model = KMeans(n_centers, n_init=1, random_state=int(rng.integers(2**31)))
    return model.fit(distinct.points, sample_weight=distinct.counts).cluster_centers_


def _herd(distinct: Distinct, n_centers: int, bandwidth: float) -> np.ndarray:
    """Take, in turn, the point where the centres so far fall furthest short of the data's kernel mean."""
    points, shares = distinct.points - middle(distinct.points), distinct.counts / distinct.counts.sum()
    mean = kernel_product(Kernel("gaussian", bandwidth), points, points, shares, "matrix-free", 1e-10, None)
    norms, covered, chosen = squared_norms(points), np.zeros(len(points)), np.empty(n_centers, dtype=np.int64)
    for step in range(n_centers):
        chosen[step] = best = np.argmax(mean - covered / (step + 1))
        mean[best] = -np.inf
        covered += apply_profile("gaussian", squared_distances(points[[best]], points, norms), bandwidth)[0]
    return distinct.points[chosen]
