"""`intrinsic_dimension`: the estimates for the data, and again for its controls."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sdpca.cores import limited_cores
from sdpca.dimension.cleaning import FEWEST_POINTS, clean
from sdpca.dimension.controls import gaussian_mixture, standardized
from sdpca.dimension.estimators import Resampler
from sdpca.dimension.findings import drift, findings, is_below
from sdpca.dimension.local import Parts, all_readings, find_parts, query_readings
from sdpca.dimension.neighborhoods import separate, unrelated
from sdpca.dimension.result import Analysis, IntrinsicDimension, LocalDimensions, Part, Sample, SizedEstimate
from sdpca.dimension.scales import Survey
from sdpca.dimension.spectra import principal_variances, spectra
from sdpca.neighbors.index import NeighborIndex
from sdpca.neighbors.validation import as_points
from sdpca_solvers.options import check_count

_N_QUERIES = 2000
# A comparison that only decides a finding needs fewer.
_FEWER_QUERIES = 600


def intrinsic_dimension(
    X: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    times: ArrayLike | None = None,
    time_window: float | None = None,
    quick: bool = False,
    n_queries: int = _N_QUERIES,
    n_spectrum_points: int = 1000,
    callback: Callable[[str], object] | None = None,
    random_state: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    by_size: bool = True,
) -> IntrinsicDimension:
    """Estimate in how many independent ways the rows of X vary, by Euclidean distances.

    Repeated rows and far outliers are set aside first, and counted.

    Parameters
    ----------
    X : array-like of shape (n_points, n_features)
    groups : array-like, optional
        A label for each row, such as its utterance or speaker. A point's neighbours come from other groups
        only, and the intervals from resampling whole groups.
    times : array-like, optional
        A time for each row. Points at most `time_window` apart are not neighbours.
    time_window : float, optional
        In the units of `times`. By default, the time that the points take to drift apart. With `groups`,
        each group has its own clock, and a window narrows what is left out from the whole group to that
        part of it.
    quick : bool
        Skip the spectra and the controls. The estimates stay the same.
    n_queries : int
        The most points whose neighbours are measured. The neighbours are sought among all the points.
    n_spectrum_points : int
        The most points in the KPCA and MVU spectra.
    callback : callable, optional
        Called with a few words as each stage starts.
    random_state : int, Generator or None
    n_jobs : int, optional
        The most threads to use. By default, all that are allowed.
    by_size : bool
        Also estimate from ever smaller samples. That takes most of the time of a quick run. Without them,
        the range does not allow for a drift with the sample's size.

    Returns
    -------
    IntrinsicDimension
        With ``dimension``, its ``range`` and ``interval``, and the evidence for them.

    Raises
    ------
    ValueError
        Starting "Too few points", for fewer than 20 distinct points or too few outside some point's group.
    """
    check_count("n_queries", n_queries, FEWEST_POINTS)
    check_count("n_spectrum_points", n_spectrum_points, FEWEST_POINTS)
    announce = callback or (lambda stage: None)
    X = as_points(X)
    points, unit, rows, n_duplicates, n_outliers = clean(X)
    separation = separate(points, rows, len(X), groups, times, time_window)
    resampled = separation.units()[0]

    with limited_cores(n_jobs):
        rng = np.random.default_rng(random_state)
        survey = Survey.start(points, separation, n_queries, unit, rng, n_jobs)
        announce("Measuring neighbourhoods")
        readings = query_readings(survey)
        parts = find_parts(survey, readings, rng)
        data, sized = _conclude(survey, parts, by_size, rng)

        control = with_time_neighbors = mixture_control = rescaled = None
        if not quick:
            if resampled != "points":
                announce("Measuring them with neighbours in time")
                with_time_neighbors = replace(survey, separation=unrelated(len(points))).analyze()
            if (columns := standardized(points)) is not None:
                announce("Measuring them with standardised columns")
                other = Survey.start(columns, separation, min(n_queries, _FEWER_QUERIES), 1.0, rng, n_jobs)
                rescaled = other.at_scale_of(survey)
                del columns, other
            announce("Measuring the Gaussian control")
            # On its principal axes: no estimate changes with a rotation.
            variances = principal_variances(points)
            gaussian = rng.standard_normal((len(points), len(variances))) * np.sqrt(variances)
            control = _stand_in(survey, gaussian[:, : survey.rank], n_queries, rng).analyze()
            sampled, seed = survey.shuffled[:n_spectrum_points], int(rng.integers(2**31))
            announce("Finding the spectra")
            data = replace(data, spectra=spectra(points, sampled, seed, n_jobs))
            announce("Finding the spectra of the control")
            control = replace(control, spectra=spectra(gaussian, sampled, seed, n_jobs))
            del gaussian
            if is_below(data.estimates["corrected"], control.estimates["corrected"]):
                announce("Measuring a mixture of Gaussians")
                if (mixture := gaussian_mixture(survey.flat.points, survey.shuffled, rng)) is not None:
                    mixture_control = _stand_in(survey, mixture, _FEWER_QUERIES, rng).at_scale_of(survey)

    sample = Sample(
        n_rows=len(X),
        n_features=X.shape[1],
        n_duplicates=n_duplicates,
        n_outliers=n_outliers,
        n_points=len(points),
        n_queries=len(survey.queries),
        n_groups=None if groups is None else len(np.unique(separation.groups)),
        time_window=separation.window,
        resampled=resampled,
        n_resampled=survey.resampler.n_units,
    )
    places = unit * np.pad(survey.flat.points[survey.queries, :2], ((0, 0), (0, max(2 - survey.rank, 0))))
    each_part = tuple(
        Part(float(share), answer.estimate.dimension, answer.range)
        for share, answer in zip(parts.shares, parts.answers, strict=True)
    )
    result = IntrinsicDimension(
        **vars(data),
        control=control,
        with_time_neighbors=with_time_neighbors,
        sample=sample,
        findings=(),
        by_size=sized,
        parts=each_part if len(each_part) > 1 else (),
        local=LocalDimensions(
            rows[survey.queries], np.minimum(parts.dimensions(readings), survey.rank), places
        ),
        mixture_control=mixture_control,
        standardized=rescaled,
    )
    return replace(result, findings=findings(result))


def local_dimension(
    X: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    times: ArrayLike | None = None,
    time_window: float | None = None,
    random_state: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Estimate the dimension around each row of X, from its 32 nearest neighbours.

    One value is uncertain by 10 to 15%. Their median is the answer of `intrinsic_dimension`, in each part of
    a mixture. A repeated row or far outlier gets the value of the nearest other row.

    Parameters
    ----------
    X, groups, times, time_window, random_state, n_jobs
        As for `intrinsic_dimension`, which also raises the same errors.

    Returns
    -------
    ndarray of shape (n_points,)
    """
    X = as_points(X)
    points, unit, rows, *_ = clean(X)
    separation = separate(points, rows, len(X), groups, times, time_window)
    dimensions = np.empty(len(X))
    with limited_cores(n_jobs):
        rng = np.random.default_rng(random_state)
        survey = Survey.start(points, separation, _N_QUERIES, unit, rng, n_jobs)
        parts = find_parts(survey, query_readings(survey), rng)
        dimensions[rows] = np.minimum(parts.dimensions(all_readings(survey)), survey.rank)
        if len(aside := np.setdiff1d(np.arange(len(X)), rows)):
            with np.errstate(over="ignore"):
                places = (X[aside] - X[rows[0]]) / unit + points[0]
            # An outlier may be too far away to square.
            places = np.clip(places, points.min(axis=0), points.max(axis=0))
            nearest = NeighborIndex(points, n_jobs=n_jobs).nearest(1, places)[1][:, 0]
            dimensions[aside] = dimensions[rows[nearest]]
    return dimensions


def _conclude(
    survey: Survey, parts: Parts, with_sizes: bool, rng: np.random.Generator
) -> tuple[Analysis, tuple[SizedEstimate, ...]]:
    """The analysis, with a range that allows for a mixture or for a drift with the sample's size."""
    data = survey.analyze()
    if len(parts.answers) > 1:
        best, _, by_equations = parts.answers[int(np.argmax(parts.shares))]
        span = parts.answers[0].range[0], parts.answers[-1].range[1]
        data = replace(data, dimension=best.dimension, interval=best.interval, scale=best.scale, range=span)
        data = replace(data, by_equations=by_equations)
        return data, (SizedEstimate(len(survey.shuffled), best.dimension, best.interval),)
    by_size = survey.by_size(rng) if with_sizes else ()
    if start := drift(by_size):
        # More points may move the answer as far again.
        further = float(np.clip(data.dimension**2 / start.dimension, 1, survey.rank))
        data = replace(data, range=(min(data.range[0], further), max(data.range[1], further)))
    return data, by_size


def _stand_in(survey: Survey, points: np.ndarray, n_queries: int, rng: np.random.Generator) -> Survey:
    """A survey of independent points in the data's place."""
    queries, rule = survey.queries[:n_queries], unrelated(len(points))
    flat, resampler = survey.flat._replace(points=points), Resampler(rule.groups, queries, rng)
    return Survey(flat, rule, survey.shuffled, queries, resampler, survey.unit, survey.n_jobs)
