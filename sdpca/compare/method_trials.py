"""`compare_methods`: embedding methods on one set of points, each run, timed, and then measured."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from sdpca.compare.approximate_mvu import fits_one_piece
from sdpca.compare.fits import Fit, Request
from sdpca.compare.isolation import Limits, checked_limits, run_isolated
from sdpca.compare.methods import METHODS, Method, check_options, fit_method, method_of, options_of
from sdpca.compare.roster import has_options, send_whole_if_unimportable, unused_name
from sdpca.compare.worker import Meter
from sdpca.neighbors.validation import as_count, as_points
from sdpca.quality import EmbeddingQuality, embedding_quality, principal_components
from sdpca.unfolding.options import check_callback
from sdpca_solvers.display import html_summary

# Enough that the methods take the same iterative paths as on large inputs.
_REHEARSAL_POINTS = 400
_REHEARSAL_SECONDS = 1.0
# Several pieces, so that the workers start and the gluing is compiled.
_REHEARSAL_OPTIONS = {"leaf_size": _REHEARSAL_POINTS // 2, "member_size": _REHEARSAL_POINTS // 2, "trees": 1}
_WOULD_REPEAT_MVU = "The points fit in one piece, so it would only repeat mvu. Ask for it by name to run it."


@dataclass(frozen=True, kw_only=True, eq=False)
class MethodTrial:
    """How one embedding method did.

    Attributes
    ----------
    method : str
        Its name or label.
    status : str
        "done", or for MVU the solver's status. Without an embedding it is "refused", "timed_out",
        "out_of_memory", "crashed", "cancelled" or "skipped", and ``message`` says why.
    embedding : array of shape (n_points, n_components), or None
    seconds : float or None
        Of the fit alone, without imports and compilation.
    peak_bytes : int or None
        The most memory that its processes held during the fit.
    quality : EmbeddingQuality or None
    fit : object or None
        Has the ``eigenvalues``, the ``settings`` as used, and ``findings`` such as MVU's bounds.
    warnings : tuple of str
        Those that the method gave.
    """

    method: str
    status: str
    message: str | None = None
    seconds: float | None = None
    peak_bytes: int | None = None
    fit: Fit | None = field(default=None, repr=False)
    quality: EmbeddingQuality | None = None
    warnings: tuple[str, ...] = ()

    @property
    def embedding(self) -> np.ndarray | None:
        return None if self.fit is None else self.fit.embedding


@dataclass(frozen=True, kw_only=True, eq=False)
class MethodComparison:
    """Embedding methods on one set of points.

    Attributes
    ----------
    trials : tuple of MethodTrial
        One for each method, in the order given. `trial` finds one by name.
    pca_quality : EmbeddingQuality or None
        Of the points' leading principal components, as a baseline.
    time_limit, memory_limit : float
        The seconds and bytes that each method was allowed.
    """

    title: str
    n_points: int
    n_features: int
    n_components: int
    trials: tuple[MethodTrial, ...]
    pca_quality: EmbeddingQuality | None = field(default=None, repr=False)
    time_limit: float | None = None  # None for one method that ran in this process
    memory_limit: float = field(default=math.inf, repr=False)

    @property
    def methods(self) -> list[str]:
        return [trial.method for trial in self.trials]

    def trial(self, method: str) -> MethodTrial:
        """The trial of the method with this name or label."""
        if method not in self.methods:
            raise KeyError(f"There is no trial of {method!r}, only of {', '.join(self.methods)}.")
        return self.trials[self.methods.index(method)]

    def _repr_html_(self) -> str:
        measures = ("trustworthiness", "continuity", "distance_correlation")
        rows = [
            (
                each.method,
                each.status,
                each.seconds,
                *(getattr(each.quality, name, None) for name in measures),
            )
            for each in self.trials
        ]
        return html_summary(
            f"Methods on {self.title}: {self.n_points:,} points",
            rows,
            columns=("Method", "Status", "Seconds", "Trustworthiness", "Continuity", "Distance correlation"),
            notes=[f"{each.method}: {each.message}" for each in self.trials if each.message],
        )


class _Entrant(NamedTuple):
    name: str | None  # in METHODS; None for an estimator
    method: Method
    options: Mapping[str, Any]
    is_by_name: bool = True  # rather than as one of "all"


def compare_methods(
    X: Any,
    methods: Any = "all",
    *,
    n_components: int = 2,
    time_limit: float = 60.0,
    memory_limit: float | None = None,
    random_state: int = 0,
    title: str = "points",
    callback: Callable[[str, str | None], object] | None = None,
    **options: Any,
) -> MethodComparison:
    """Embed the same points by several methods, each in a process of its own, and measure all alike.

    A method that refuses the points, crashes or passes a limit keeps its row. Ctrl-C returns what has
    finished.

    Parameters
    ----------
    X : array-like of shape (n_points, n_features)
        A sparse matrix is made dense, since most of the methods need that.
    methods : list, or mapping from labels
        Each is a name, a pair of a name and its own options, or an estimator with ``fit_transform``, such as
        ``umap.UMAP()``. The names are "mvu", "decomposition", "ensemble", "landmark", "kpca", "diffusion",
        "laplacian", "reduced-kpca", "reduced-diffusion", "nystrom" and "weighted-nystrom", and
        scikit-learn's "pca", "isomap", "lle" and "ltsa". "all" stands for every name.

        An estimator is copied. The copy gets ``n_components``, and ``random_state`` if it has none; its
        other parameters stay as they are.
    n_components : int
        The axes of every embedding.
    time_limit : float
        Seconds for each method.
    memory_limit : float, optional
        Bytes for each method; by default, 80% of what is free.
    random_state : int
    title : str
        The points' name in reports.
    callback : callable, optional
        Called with a method's name and None when it starts, and then with each step that it reports, as text.
    **options
        Each goes to the named methods that use it, and one that none of them uses is refused. They are
        ``n_neighbors``; MVU's ``cliques``, ``constraints``, ``max_shrink``, ``penalty``, ``refine`` and
        ``tol``; the kernel methods' ``kernel``, ``bandwidth``, ``degree``, ``coef0``, ``matrix``, ``alpha``,
        ``diffusion_time``, ``selection``, ``ell`` and ``n_centers``; and the approximations'
        ``leaf_method``, ``leaf_size``, ``overlap``, ``overlap_width``, ``gluing``, ``n_trees``,
        ``member_size``, ``n_coarse``, ``n_landmarks``, ``certify``, ``n_jobs`` and ``scheduler``.

    Returns
    -------
    MethodComparison

    Examples
    --------
    >>> from sdpca.datasets import swiss_roll
    >>> comparison = compare_methods(swiss_roll(300)[0], ["mvu", "isomap"], n_neighbors=8)
    >>> comparison.trial("mvu").embedding.shape
    (300, 2)
    """
    limits = checked_limits(time_limit, memory_limit)
    check_callback(callback)
    if not (isinstance(random_state, Integral) and random_state >= 0):
        raise ValueError(f"random_state must be an integer from 0 up, not {random_state!r}.")
    shared, entrants = options_of(options), _entrants_of(methods)
    check_options([(each.name, each.options) for each in entrants.values() if each.name], shared)
    request = Request(
        n_components=as_count("n_components", n_components),
        options=({"seed": int(random_state)} if random_state else {}) | shared,
    )
    points = _dense_points(X, limits.memory_bytes)
    trials = _run_in_turn(entrants, points, request, limits, callback or (lambda *_: None))
    comparison = comparison_of(trials, points, request.n_components, str(title))
    return replace(comparison, time_limit=limits.seconds, memory_limit=limits.memory_bytes)


def comparison_of(
    trials: Iterable[MethodTrial], points: np.ndarray, n_components: int, title: str
) -> MethodComparison:
    return MethodComparison(
        title=title,
        n_points=len(points),
        n_features=points.shape[1],
        n_components=n_components,
        trials=tuple(trials),
        pca_quality=embedding_quality(points, principal_components(points, n_components)),
    )


def run_method_here(name: str, points: np.ndarray, request: Request) -> MethodTrial:
    """In this process, so errors and warnings reach the caller, and the time may include compilation."""
    started = perf_counter()
    fit = fit_method(METHODS[name], points, request)
    seconds = perf_counter() - started
    quality = embedding_quality(points, fit.embedding)
    return MethodTrial(method=name, status=fit.status, seconds=seconds, fit=fit, quality=quality)


def run_method_apart(
    label: str, entrant: _Entrant, points: np.ndarray, request: Request, limits: Limits
) -> MethodTrial:
    sent = replace(request, time_limit=limits.seconds, memory_bytes=limits.memory_bytes, on_progress=None)
    measured = run_isolated(partial(_job, entrant, points, sent), limits, request.on_progress)
    if measured.ending == "refused":
        return MethodTrial(method=label, status="refused", message=measured.value)
    trial = MethodTrial(
        method=label, status=measured.ending, seconds=measured.seconds, peak_bytes=measured.peak_bytes
    )
    if measured.ending != "returned":
        return replace(trial, message=measured.value)
    fit, warned = measured.value
    quality = embedding_quality(points, fit.embedding)
    return replace(trial, status=fit.status, fit=fit, quality=quality, warnings=warned)


def _dense_points(X: Any, memory_bytes: float) -> np.ndarray:
    if issparse(X) and (needed := 8 * math.prod(X.shape)) > memory_bytes:
        raise ValueError(
            f"The methods need dense points, which would take {needed / 1e9:,.3g} GB. Reduce the features "
            "first, as with scikit-learn's TruncatedSVD."
        )
    return as_points(X.toarray() if issparse(X) else X)


def _entrants_of(methods: Any) -> dict[str, _Entrant]:
    """By label."""
    if isinstance(methods, Mapping):
        entrants = {str(label): _entrant(entry)[1] for label, entry in methods.items()}
    else:
        is_one = isinstance(methods, str) or has_options(methods) or hasattr(methods, "fit_transform")
        entrants = {}
        for entry in [methods] if is_one or not isinstance(methods, Iterable) else methods:
            if isinstance(entry, str) and entry.lower() == "all":
                for name in METHODS:
                    entrants.setdefault(name, _Entrant(name, METHODS[name], {}, is_by_name=False))
            else:
                label, entrant = _entrant(entry)
                entrants[label if isinstance(entry, str) else unused_name(label, entrants)] = entrant
    if not entrants:
        raise ValueError("Name at least one method.")
    return entrants


def _entrant(entry: Any) -> tuple[str, _Entrant]:
    if hasattr(entry, "fit_transform") and not isinstance(entry, type):
        send_whole_if_unimportable(type(entry))
        return type(entry).__name__, _Entrant(None, method_of(entry), {})
    name, parameters = entry if has_options(entry) else (entry, {})
    if not isinstance(name, str):
        raise TypeError(
            "A method is a name, alone or paired with its options, or an instance of an estimator with "
            f"fit_transform, not {entry!r}."
        )
    if (name := name.lower()) not in METHODS:
        raise ValueError(f"There is no method {name!r}. Name any of {', '.join(METHODS)}; or all.")
    settings = ", ".join(f"{parameter}={value}" for parameter, value in parameters.items())
    return f"{name}({settings})" if settings else name, _Entrant(name, METHODS[name], options_of(parameters))


def _run_in_turn(
    entrants: Mapping[str, _Entrant],
    points: np.ndarray,
    shared: Request,
    limits: Limits,
    callback: Callable[[str, str | None], object],
) -> list[MethodTrial]:
    """One after another, so that each has every core. Ctrl-C cancels one and skips the rest."""
    trials: list[MethodTrial] = []
    for label, entrant in entrants.items():
        request = replace(
            shared, options={**shared.options, **entrant.options}, on_progress=partial(callback, label)
        )
        if any(trial.status == "cancelled" for trial in trials):
            trials.append(MethodTrial(method=label, status="skipped", message="Not started."))
        elif not entrant.is_by_name and fits_one_piece(entrant.name, len(points), request):
            trials.append(MethodTrial(method=label, status="skipped", message=_WOULD_REPEAT_MVU))
        else:
            try:
                callback(label, None)
                trials.append(run_method_apart(label, entrant, points, request, limits))
            except KeyboardInterrupt:
                trials.append(MethodTrial(method=label, status="cancelled", message="Interrupted."))
    return trials


def _job(
    entrant: _Entrant, points: np.ndarray, request: Request, meter: Meter
) -> tuple[Fit, tuple[str, ...]]:
    _rehearse(entrant, points, request)
    with warnings.catch_warnings(record=True) as caught, meter.measuring():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", UserWarning)
        fit = fit_method(entrant.method, points, replace(request, on_progress=meter.note))
    return fit, tuple(dict.fromkeys(str(warning.message) for warning in caught))


def _rehearse(entrant: _Entrant, points: np.ndarray, request: Request) -> None:
    """Import and compile on some of the points, before the clock starts."""
    sample = points[:: -(-len(points) // _REHEARSAL_POINTS)]
    # What fails on the sample may still work on the whole, and another's estimator may fail in any way.
    with warnings.catch_warnings(), suppress(ValueError if entrant.name else Exception):
        warnings.simplefilter("ignore")
        options = {
            **request.options,
            **({} if fits_one_piece(entrant.name, len(points), request) else _REHEARSAL_OPTIONS),
        }
        fit_method(entrant.method, sample, replace(request, options=options, time_limit=_REHEARSAL_SECONDS))
