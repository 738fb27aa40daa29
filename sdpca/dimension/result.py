"""What `intrinsic_dimension` returns."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sdpca_solvers.display import html_summary

_FORMAT = 2


@dataclass(frozen=True)
class Estimate:
    """A dimension with its 95% interval, at the distance `scale`. NaN where the method has no answer."""

    dimension: float
    interval: tuple[float, float]
    scale: float


@dataclass(frozen=True)
class SizedEstimate:
    """The answer from `n_points` of the points, with its 95% interval."""

    n_points: int
    dimension: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Part:
    """The points of a mixture that have one dimension, and their `share` of all."""

    share: float
    dimension: float
    range: tuple[float, float]


@dataclass(frozen=True, eq=False)
class LocalDimensions:
    """The dimension around each query, with its row of X and its place on the two leading principal axes."""

    rows: np.ndarray
    dimensions: np.ndarray
    places: np.ndarray


@dataclass(frozen=True)
class Spectrum:
    """Each axis's share of the variance, descending, for a sample of `n_points`."""

    shares: tuple[float, ...]
    n_axes: int  # that hold 95% of the variance
    n_points: int
    converged: bool = True


@dataclass(frozen=True)
class Analysis:
    """The estimates for one set of points under one rule of who may be a neighbour."""

    dimension: float
    interval: tuple[float, float]
    scale: float
    estimates: dict[str, Estimate]
    curves: dict[str, tuple[Estimate, ...]]
    spectra: dict[str, Spectrum]
    range: tuple[float, float] = field(default=(math.nan, math.nan), kw_only=True)
    noise: float = field(default=0.0, kw_only=True)
    by_equations: bool = field(default=False, kw_only=True)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"format": _FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Format 1 has no number, and lacks the fields that have defaults.
        if (number := state.pop("format", 1)) > _FORMAT:
            raise ValueError(f"This result has format {number}, from a newer sdpca. Upgrade to open it.")
        vars(self).update(state)


@dataclass(frozen=True)
class Sample:
    """What was measured, and what was set aside."""

    n_rows: int
    n_features: int
    n_duplicates: int
    n_outliers: int
    n_points: int  # the other rows: any of them can be a neighbour
    n_queries: int  # the points whose neighbours were measured
    n_groups: int | None
    time_window: float | None
    resampled: str  # "points", "groups" or "time blocks"
    n_resampled: int


@dataclass(frozen=True)
class Finding:
    """Something that a reader of the number should know. `kind` is for programs and `text` for people."""

    kind: str
    text: str


@dataclass(frozen=True)
class IntrinsicDimension(Analysis):
    """An intrinsic dimension, with the evidence for it and against it.

    Attributes
    ----------
    dimension : float
        The bias-corrected estimate. For a mixture of dimensions, that of the largest part.
    interval : (float, float)
        Its 95% interval. It covers the luck of the sample, not the bias of the method.
    range : (float, float)
        Where the true dimension is likely to lie, allowing for bias too. It contains the interval.
    scale : float
        The median distance to the neighbours that it describes, in the units of X.
    noise : float
        The standard deviation, along each axis, of the noise that was projected away. 0 if none was found.
    by_equations : bool
        Whether the dimension was counted from quadratic equations that the points satisfy.
    estimates : dict
        For "corrected", "twonn", "mle" and "correlation", a record with ``dimension``, ``interval`` and
        ``scale``. Each is the point of its curve that goes with the answer. In a mixture, they average.
    curves : dict
        For the same names, such records from the finest scale to the coarsest.
    spectra : dict
        For "pca", "kpca" and "mvu", a record with the ``shares`` of the variance, the ``n_axes`` that hold
        95% of it, the ``n_points`` sampled and whether it ``converged``. Empty in quick mode.
    control : record or None
        The attributes above for a Gaussian with the data's covariance and size. None in quick mode.
    with_time_neighbors : record or None
        Likewise, without spectra, when no neighbour is left out. None in quick mode or if none was.
    mixture_control : record or None
        The estimate for a mixture of Gaussians fitted to the data. None unless the data is below `control`.
    standardized : record or None
        The estimate with every column at unit variance. None in quick mode, or if they nearly are.
    by_size : tuple
        Records with ``n_points``, ``dimension`` and ``interval``, from the smallest sample to the whole.
        Samples are thinned by whole groups or blocks of time, where there are any.
    parts : tuple
        For a mixture of dimensions, records with a ``share``, ``dimension`` and ``range``. Otherwise empty.
    local : record
        The queries' ``rows`` of X, their local ``dimensions``, and their ``places`` on two principal axes.
    sample : record
        ``n_rows``, ``n_features``, ``n_duplicates``, ``n_outliers``, ``n_points``, ``n_queries``,
        ``n_groups``, ``time_window``, and what was ``resampled`` with their number, ``n_resampled``.
    findings : tuple
        Records with a ``kind`` and a ``text`` in plain words.
    """

    control: Analysis | None
    with_time_neighbors: Analysis | None
    sample: Sample
    findings: tuple[Finding, ...]
    by_size: tuple[SizedEstimate, ...] = ()
    parts: tuple[Part, ...] = ()
    local: LocalDimensions | None = field(default=None, compare=False)
    mixture_control: Estimate | None = None
    standardized: Estimate | None = None

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"IntrinsicDimension(dimension={self.dimension:.3g}, interval=({low:.3g}, {high:.3g}), "
            f"range=({self.range[0]:.3g}, {self.range[1]:.3g}), "
            f"scale={self.scale:.3g}, findings={[finding.kind for finding in self.findings]})"
        )

    def _repr_html_(self) -> str:
        facts = {
            "95% interval": "{:.3g} to {:.3g}".format(*self.interval),
            "Range, allowing for bias": "{:.3g} to {:.3g}".format(*self.range),
            "At distances around": self.scale,
            "Points": self.sample.n_points,
            "Features": self.sample.n_features,
        }
        notes = [finding.text for finding in self.findings]
        return html_summary(f"Intrinsic dimension {self.dimension:.1f}", facts.items(), notes=notes)
