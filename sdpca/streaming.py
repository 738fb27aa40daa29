"""`fit_stream`: rows fed to a model batch by batch, with a record of each update."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse

from sdpca.kernels.hebbian import HebbianPCA, draw_centers
from sdpca.kernels.validation import as_generator
from sdpca.neighbors.metrics import check_rows
from sdpca.neighbors.validation import as_count, as_matrix, as_sparse
from sdpca.unfolding.estimator import MVU
from sdpca.unfolding.options import check_callback
from sdpca_solvers.options import under_either_name

_BATCHES_OF_ONE_ARRAY = 10


@dataclass(frozen=True, kw_only=True)
class StreamUpdate:
    """One batch of a stream. `HebbianPCA` proves nothing, so it leaves all but the first two None.

    Attributes
    ----------
    n_seen : int
        The rows that had been fed by the end of this batch.
    seconds : float
    status, certificate, lower_bound, upper_bound, gap
        Of the solve on the points then held, as in `Solution`.
    iterations : int or None
    n_neighbors : int or None
        Of that solve's graph.
    refine : str or None
        The refinement that the picture then had.
    """

    n_seen: int
    seconds: float
    status: str | None = None
    certificate: str | None = None
    lower_bound: float | None = None
    upper_bound: float | None = None
    gap: float | None = None
    iterations: int | None = None
    n_neighbors: int | None = None
    refine: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class StreamResult:
    """Where a stream stood after its last update.

    Attributes
    ----------
    embedding : array of shape (n_held, n_components)
    rows : slice
        The rows of the stream that it embeds: all that were fed, or those in the model's ``window``.
    updates : tuple of StreamUpdate
    is_interrupted : bool
        Whether Ctrl-C, or the model's own callback, ended the stream.
    """

    embedding: np.ndarray = field(repr=False)
    rows: slice
    updates: tuple[StreamUpdate, ...] = field(repr=False)
    is_interrupted: bool


def fit_stream(
    model: MVU | HebbianPCA,
    X: Any,
    *,
    batch_size: int | None = None,
    callback: Callable[[int, int], object] | None = None,
) -> StreamResult:
    """Update a model batch by batch with ``partial_fit``, and keep a record of each update.

    All rows are checked before the first update. After it, Ctrl-C returns the answer so far.

    Parameters
    ----------
    model : MVU or HebbianPCA
        It is fitted in place, and one that is fitted already goes on from where it stands. A new Gaussian
        `HebbianPCA` draws its ``n_centers`` from all the rows, rather than from the first batch.
    X : array-like of shape (n_rows, n_features), or a list or an iterator of them
        An iterator is read to its end first. The columns of data frames are matched by name. `MVU` also
        takes sparse matrices.
    batch_size : int, optional
        The rows of each update. By default each array of a list is a batch, and a single array is cut in ten.
    callback : callable, optional
        Called with the number of batches done and the number in all: at the start, and after each update.

    Returns
    -------
    StreamResult

    Examples
    --------
    >>> from sdpca.datasets import swiss_roll
    >>> result = fit_stream(MVU(window=200), swiss_roll(300)[0], batch_size=100)
    >>> result.rows, result.embedding.shape
    (slice(100, 300, None), (200, 2))
    """
    if not isinstance(model, MVU | HebbianPCA):
        raise TypeError(f"fit_stream takes an MVU or a HebbianPCA to update, not {type(model)}.")
    check_callback(callback)
    parts = _parts(list(X) if isinstance(X, Iterator) else X, getattr(model, "feature_names_in_", None))
    points, sizes = _stacked(parts)
    if isinstance(model, MVU):
        if model.metric == "precomputed":
            raise ValueError("A stream needs coordinates. For precomputed distances, use fit.")
        check_rows(points, model.metric, "X")
    # Frames are fed as a frame, so that the model knows the names of their columns.
    first = next(iter(parts.values()))
    is_frame = hasattr(first, "iloc") and not sparse.issparse(points)
    source = type(first)(points, columns=first.columns).iloc if is_frame else points
    batches, n_before = _batches(sizes, batch_size), getattr(model, "n_samples_seen_", 0)
    with _centers_from_all(model, points):
        updates = _feed(model, source, batches, callback or (lambda *_: None))

    n_seen = model.n_samples_seen_ - n_before
    rows = slice(max(n_seen - int(model.window or n_seen), 0), n_seen)
    is_unfolding = isinstance(model, MVU)
    embedding = model.embedding_[rows.start - n_seen :] if is_unfolding else model.transform(source[rows])
    return StreamResult(
        embedding=np.array(embedding),
        rows=rows,
        updates=tuple(updates),
        is_interrupted=n_seen < sum(sizes) or was_interrupted(model),
    )


def was_interrupted(model: Any) -> bool:
    """Whether Ctrl-C ended the solve of an `MVU`, or its refinement."""
    if not hasattr(model, "solution_"):
        return False
    status = model.solution_.status
    return status == "cancelled" or (model.refinement_ != model.refine and status != "time_limit")


def _parts(X: Any, known_columns: Any) -> dict[str, Any]:
    """Each by its name in messages. Data frames get the columns of the model, or else of the first."""
    is_list = isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 2
    parts = {f"X[{number}]": part for number, part in enumerate(X)} if is_list else {"X": X}
    owner, columns = "the model", known_columns
    for name, part in parts.items():
        if hasattr(part, "columns"):
            if columns is None:
                owner, columns = name, part.columns
            if (own := list(part.columns)) != (wanted := list(columns)):
                if set(own) != set(wanted):
                    raise ValueError(
                        f"{name} has the columns {own}, but {owner} has {wanted}. Give all the same."
                    )
                parts[name] = part[wanted]
    return parts


def _stacked(named: dict[str, Any]) -> tuple[Any, list[int]]:
    """All the rows, and how many each part gave."""
    parts: list[Any] = []
    for name, part in named.items():
        parts.append(as_sparse(part, name) if sparse.issparse(part) else as_matrix(part, name))
        if parts[-1].shape[0] == 0:
            raise ValueError(f"{name} has no rows.")
        if parts[-1].shape[1] != parts[0].shape[1]:
            raise ValueError(f"{name} has {parts[-1].shape[1]} columns, but X[0] has {parts[0].shape[1]}.")
    sizes = [part.shape[0] for part in parts]
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr"), sizes
    return np.concatenate(parts) if parts[1:] else parts[0], sizes


def _batches(sizes: Sequence[int], batch_size: int | None) -> list[slice]:
    total = sum(sizes)
    if batch_size is None and len(sizes) > 1:
        ends = list(accumulate(sizes, initial=0))
    else:
        size = (
            -(-total // _BATCHES_OF_ONE_ARRAY) if batch_size is None else as_count("batch_size", batch_size)
        )
        ends = [*range(0, total, size), total]
    return [slice(start, end) for start, end in pairwise(ends)]


@contextmanager
def _centers_from_all(model: Any, points: Any) -> Iterator[None]:
    """The first batch may be smaller than the number of centres, and unlike the rest."""
    is_new = isinstance(model, HebbianPCA) and not hasattr(model, "components_")
    if not (is_new and model.kernel == "gaussian" and np.ndim(model.centers) == 0):
        yield
        return
    given, rng = model.get_params(), as_generator(model.random_state)
    size = under_either_name("n_centers", model.n_centers, "centers", model.centers, HebbianPCA().centers)
    centers = draw_centers(as_matrix(points, "X"), as_count("n_centers", size), rng)
    model.set_params(n_centers=None, centers=centers, random_state=rng)
    try:
        yield
    finally:
        model.set_params(**given)


def _feed(
    model: Any, source: Any, batches: Sequence[slice], callback: Callable[[int, int], object]
) -> list[StreamUpdate]:
    updates: list[StreamUpdate] = []
    try:
        callback(0, len(batches))
        for batch in batches:
            started = perf_counter()
            model.partial_fit(source[batch])
            updates.append(
                StreamUpdate(n_seen=batch.stop, seconds=perf_counter() - started, **_proven(model))
            )
            callback(len(updates), len(batches))
            if was_interrupted(model):
                break
    except KeyboardInterrupt:
        # An update that is cut short leaves the model as it was.
        if not updates:
            raise
    return updates


def _proven(model: Any) -> dict[str, Any]:
    if not isinstance(model, MVU):
        return {}
    solution = model.solution_
    return {
        "status": solution.status.value,
        **{name: getattr(solution, name) for name in ("certificate", "lower_bound", "upper_bound", "gap")},
        "iterations": solution.history[-1].iteration,
        "n_neighbors": model.n_neighbors_,
        "refine": model.refinement_,
    }
