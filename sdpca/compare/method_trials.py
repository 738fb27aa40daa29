"""One embedding method on one set of points: run, timed, and then measured."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter

import numpy as np

from sdpca.compare.approximate_mvu import fits_one_piece
from sdpca.compare.fits import Fit, Request
from sdpca.compare.isolation import Limits, run_isolated
from sdpca.compare.methods import fit_method
from sdpca.compare.worker import Meter
from sdpca.quality import EmbeddingQuality, embedding_quality

# Enough that the methods take the same iterative paths as on large inputs.
_REHEARSAL_POINTS = 400
_REHEARSAL_SECONDS = 1.0
# Several pieces, so that the workers start and the gluing is compiled.
_REHEARSAL_OPTIONS = {"leaf_size": _REHEARSAL_POINTS // 2, "member_size": _REHEARSAL_POINTS // 2, "trees": 1}
_WOULD_REPEAT_MVU = "The points fit in one piece, so it would only repeat mvu. Ask for it by name to run it."


@dataclass(frozen=True, kw_only=True, eq=False)
class MethodTrial:
    """`status` is the fit's, if there is one. Otherwise it and `message` are as in `Trial`."""

    method: str
    status: str
    message: str | None = None
    seconds: float | None = None
    peak_bytes: int | None = None
    fit: Fit | None = None
    quality: EmbeddingQuality | None = None
    warnings: tuple[str, ...] = ()


def run_method_here(name: str, points: np.ndarray, request: Request) -> MethodTrial:
    """In this process, so errors and warnings reach the caller, and the time may include compilation."""
    started = perf_counter()
    fit = fit_method(name, points, request)
    seconds = perf_counter() - started
    quality = embedding_quality(points, fit.embedding)
    return MethodTrial(method=name, status=fit.status, seconds=seconds, fit=fit, quality=quality)


def run_method_apart(name: str, points: np.ndarray, request: Request, limits: Limits) -> MethodTrial:
    sent = replace(request, time_limit=limits.seconds, memory_bytes=limits.memory_bytes, on_progress=None)
    measured = run_isolated(partial(_job, name, points, sent), limits, request.on_progress)
    if measured.ending == "refused":
        return MethodTrial(method=name, status="refused", message=measured.value)
    trial = MethodTrial(
        method=name, status=measured.ending, seconds=measured.seconds, peak_bytes=measured.peak_bytes
    )
    if measured.ending != "returned":
        return replace(trial, message=measured.value)
    fit, warned = measured.value
    quality = embedding_quality(points, fit.embedding)
    return replace(trial, status=fit.status, fit=fit, quality=quality, warnings=warned)


def run_methods(
    names: Sequence[str],
    points: np.ndarray,
    request: Request,
    limits: Limits,
    on_start: Callable[[str], object],
    skip_repeats: bool = False,
) -> list[MethodTrial]:
    """One after another, so that each has every core. Ctrl-C cancels one and skips the rest."""
    trials: list[MethodTrial] = []
    for name in names:
        if any(trial.status == "cancelled" for trial in trials):
            trials.append(MethodTrial(method=name, status="skipped", message="Not started."))
        elif skip_repeats and fits_one_piece(name, len(points), request):
            trials.append(MethodTrial(method=name, status="skipped", message=_WOULD_REPEAT_MVU))
        else:
            try:
                on_start(name)
                trials.append(run_method_apart(name, points, request, limits))
            except KeyboardInterrupt:
                trials.append(MethodTrial(method=name, status="cancelled", message="Interrupted."))
    return trials


def _job(name: str, points: np.ndarray, request: Request, meter: Meter) -> tuple[Fit, tuple[str, ...]]:
    _rehearse(name, points, request)
    with warnings.catch_warnings(record=True) as caught, meter.measuring():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", UserWarning)
        fit = fit_method(name, points, replace(request, on_progress=meter.note))
    return fit, tuple(dict.fromkeys(str(warning.message) for warning in caught))


def _rehearse(name: str, points: np.ndarray, request: Request) -> None:
    """Import and compile on some of the points, before the clock starts."""
    sample = points[:: -(-len(points) // _REHEARSAL_POINTS)]
    # What fails on the sample may still work on the whole.
    with warnings.catch_warnings(), suppress(ValueError):
        warnings.simplefilter("ignore")
        options = {
            **request.options,
            **({} if fits_one_piece(name, len(points), request) else _REHEARSAL_OPTIONS),
        }
        fit_method(name, sample, replace(request, options=options, time_limit=_REHEARSAL_SECONDS))
