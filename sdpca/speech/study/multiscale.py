"""Ever longer stretches: their dimension, and features made by joining neighbours in time and reducing."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA

from sdpca.dimension import IntrinsicDimension
from sdpca.kernels import KernelPCA
from sdpca.neighbors.validation import check_choice
from sdpca.speech.features import Frames
from sdpca.speech.features.sets import STORED
from sdpca.speech.study.results import Span
from sdpca.speech.study.sets import measure
from sdpca.unfolding.estimator import MVU
from sdpca_solvers.options import check_count

REDUCERS = ("pca", "kpca", "mvu")
# The kernel methods are fitted to this many vectors, and place the rest.
N_FITTED = 1000


class Reduced(NamedTuple):
    values: np.ndarray
    variance_kept: float | None


def reduce(values: np.ndarray, n_components: int, reducer: str, rng: np.random.Generator) -> Reduced:
    if reducer == "pca":
        pca = PCA(n_components, svd_solver="covariance_eigh")
        # This solver forms the covariance before it centres, which loses points far from 0.
        reduced = pca.fit_transform(values - values.mean(axis=0, dtype=float))
        return Reduced(reduced.astype(np.float32), float(min(pca.explained_variance_ratio_.sum(), 1)))

    model: Any = KernelPCA(n_components) if reducer == "kpca" else MVU(n_components, tol=1e-2)
    model.fit(values[rng.permutation(len(values))[:N_FITTED]].astype(float))
    return Reduced(model.transform(values).astype(np.float32), None)


FEWEST_VECTORS = 200
_MOST_MEASURED = 10_000
_N_QUERIES = 500
# Wider vectors are projected at random. That keeps the dimension, and every distance to a few percent.
_MOST_COLUMNS = 1024


class Level(NamedTuple):
    span: Span
    values: np.ndarray  # (n_vectors, span.n_kept)
    rows: np.ndarray  # the first frame of each vector


def multiscale_features(
    frames: Frames, name: str, *, n_levels: int = 5, reducer: str = "pca", random_state: int = 0
) -> Iterator[Level]:
    """Yield features of 1, 2, 4, ... frames, until `n_levels` or until fewer than 200 vectors are left.

    Each level is reduced to its intrinsic dimension rounded up. Consecutive pairs of its vectors, joined end
    to end, make the next. A reduction loses dimensions, so they are measured on the frames themselves, joined
    end to end. No vector crosses an utterance's end or digital silence.

    Parameters
    ----------
    frames : Frames
    name : str
        One of its feature sets.
    n_levels : int
    reducer : {"pca", "kpca", "mvu"}
    random_state : int

    Yields
    ------
    Level
        With the reduced ``values``, the ``rows`` of their first frames, and a ``span`` that has
        ``n_frames_joined``, ``seconds``, ``n_vectors``, ``n_columns``, ``n_kept``, ``variance_kept``,
        the ``dimension`` of the unreduced frames, and that of ``unrelated`` halves, paired at random.
    """
    check_choice("name", name, tuple(frames.features))
    check_choice("reducer", reducer, REDUCERS)
    check_count("n_levels", n_levels, 0)
    return _levels(frames, name, n_levels, reducer, np.random.default_rng(random_state))


def _levels(
    frames: Frames, name: str, n_levels: int, reducer: str, rng: np.random.Generator
) -> Iterator[Level]:
    starts = _starts(frames, n_levels)
    if not starts:
        return
    # Estimates drift with the size of the sample, so every level gets the same size.
    n_measured = min(len(starts[-1]), _MOST_MEASURED)
    values = frames.features[name][starts[0]]
    for level, rows in enumerate(starts):
        if level:
            first = np.searchsorted(starts[level - 1], rows)
            values = np.hstack([values[first], values[first + 1]])
        drawn = np.sort(rng.permutation(len(rows))[:n_measured])
        parts = _halves(frames.features[name], rows[drawn], 2**level, rng)
        if (result := _measure(frames, rows[drawn], np.hstack(parts), rng)) is None:
            return
        unrelated = None
        if level:
            early, late = parts
            unrelated = _measure(frames, rows[drawn], np.hstack([early, rng.permutation(late)]), rng)
        n_columns = values.shape[1]
        n_kept = min(math.ceil(result.dimension), n_columns)
        values, variance_kept = reduce(values, n_kept, reducer, rng)
        # A window is two hops long. Ready-made features do not say how long theirs is.
        seconds = (2**level + (name != STORED)) * frames.hop
        span = Span(2**level, seconds, len(rows), n_columns, n_kept, variance_kept, result, unrelated)
        yield Level(span, values, rows)


def _halves(
    values: np.ndarray, rows: np.ndarray, n_joined: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """The early and the late frames of each span, joined end to end. A single frame is one part."""
    if n_joined == 1:
        return [values[rows]]
    halves = np.split(np.arange(n_joined), 2)
    if n_joined * values.shape[1] <= _MOST_COLUMNS:
        return [np.hstack([values[rows + lag] for lag in lags]) for lags in halves]
    shape, centre = (values.shape[1], _MOST_COLUMNS // 2), values[rows].mean(axis=0)
    projected = np.zeros((2, len(rows), shape[1]))
    for half, lags in zip(projected, halves, strict=True):
        for lag in lags:
            half += (values[rows + lag] - centre) @ rng.standard_normal(shape, np.float32)
    return list(projected / np.sqrt(shape[1]))


def _measure(
    frames: Frames, rows: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> IntrinsicDimension | None:
    result = measure(frames, rows, points, quick=True, n_queries=_N_QUERIES, random_state=rng)
    return result if isinstance(result, IntrinsicDimension) and math.isfinite(result.dimension) else None


def _starts(frames: Frames, n_levels: int) -> list[np.ndarray]:
    """For each level, the first rows of the whole blocks into which the stretches of sound divide."""
    rows = np.flatnonzero(~frames.floored)
    is_first = (np.diff(rows, prepend=-2) > 1) | (np.diff(frames.utterance[rows], prepend=-1) != 0)
    stretch = np.cumsum(is_first) - 1
    position = rows - rows[is_first][stretch]
    remaining = np.bincount(stretch)[stretch] - position
    levels: list[np.ndarray] = []
    for level in range(n_levels):
        starts = rows[(position % 2**level == 0) & (remaining >= 2**level)]
        if len(starts) < FEWEST_VECTORS:
            break
        levels.append(starts)
    return levels
