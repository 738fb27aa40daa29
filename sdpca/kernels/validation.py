"""Checks on options and rows, repeated rows as one weighted point, and the warning that this folder gives."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sdpca.graph.point_space import find_first_copies
from sdpca.neighbors.validation import as_matrix, as_points, as_queries

Seed = int | np.random.Generator | np.random.RandomState | None

# Lengths in this range can be squared, and the squares divided, without overflow.
SHORTEST, LONGEST = 1e-70, 1e70


class KernelWarning(UserWarning):
    """The kernel cannot give all that was asked: the graph is in pieces, or components are missing."""


class ComponentWarning(KernelWarning):
    """Asking for fewer components would avoid it."""


def as_number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def as_generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)


def as_tolerance(value: Any) -> float:
    return as_number("tol", value, 1e-300, 0.5)


def as_bandwidth(value: Any) -> float:
    return as_number("bandwidth", value, SHORTEST, LONGEST)


def as_bandwidths(values: ArrayLike, n_points: int) -> np.ndarray:
    """One bandwidth for each point, from one for all or one for each."""
    if np.ndim(values) == 0:
        return np.full(n_points, as_bandwidth(values))
    bandwidths = as_column("bandwidth", values, n_points)
    as_bandwidth(float(bandwidths.min()))
    as_bandwidth(float(bandwidths.max()))
    return bandwidths


def as_column(name: str, values: ArrayLike, n_points: int) -> np.ndarray:
    if np.shape(values) != (n_points,):
        raise ValueError(f"{name} must have one value for each of {n_points} points, not {np.shape(values)}.")
    return as_matrix(np.reshape(values, (-1, 1)), name)[:, 0]


def measurable(points: np.ndarray, name: str = "X") -> np.ndarray:
    if max(points.max(initial=0), -points.min(initial=0)) > LONGEST:
        raise ValueError(f"{name} has values beyond ±{LONGEST:g}, too large for a kernel. Rescale them.")
    return points


def as_points_and_queries(X: ArrayLike, queries: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    points = measurable(as_points(X))
    if queries is None:
        return points, points
    return points, measurable(as_queries(queries, points.shape[1]), "queries")


class Distinct(NamedTuple):
    points: np.ndarray  # in the order of their first appearance
    counts: np.ndarray  # as floats
    of_row: np.ndarray


def merge_copies(rows: np.ndarray) -> Distinct:
    first_copies = find_first_copies(as_points(rows))
    is_first = first_copies == np.arange(len(rows))
    of_row = (np.cumsum(is_first) - 1)[first_copies]
    return Distinct(rows[is_first], np.bincount(of_row).astype(np.float64), of_row)
