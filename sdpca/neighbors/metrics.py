"""Each metric as a map into the space that is searched. For most, it is a Minkowski distance there."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from sdpca.neighbors.compilation import kernel
from sdpca.neighbors.sparse_points import SparsePoints, row_extremes, unit_rows, with_values
from sdpca.neighbors.tangents import Tangents, choose_tangents
from sdpca.neighbors.validation import as_matrix, check_choice, first_position
from sdpca.spelling import either
from sdpca_solvers.linalg.threads import one_blas_thread

_EXPONENTS = {"manhattan": 1.0, "chebyshev": np.inf}
_PARAMETERS: dict[str, tuple[str, ...]] = {
    "euclidean": (),
    "manhattan": (),
    "chebyshev": (),
    "minkowski": ("p",),
    "cosine": (),
    "mahalanobis": ("V", "VI"),
    "tanimoto": (),
    "tangent": ("shape", "smoothing", "tangents"),
    "correlation": (),
    "hamming": (),
    "haversine": ("degrees",),
}
METRICS = tuple(_PARAMETERS)
# No map makes these a Minkowski distance, so no tree can search by them.
SCANNED_METRICS = ("tanimoto", "tangent", "hamming")
# These map rows to unit vectors. A length is the chord between two, and a reported distance is 1 − cos θ.
ANGULAR_METRICS = ("cosine", "correlation")
DENSE_METRICS = ("mahalanobis", "tangent", "haversine")
# Single precision rounds π/2 upwards.
_ANGLE_ROUNDING = 1 + 1e-6
# Coordinates up to this size can be squared and summed without overflow.
LARGEST = 1e145


@dataclass(frozen=True)
class Metric:
    """A metric fitted to a point set. Distances between mapped points, times `unit`, are true lengths."""

    name: str
    p: float  # NaN unless `is_minkowski`
    unit: float = 1.0  # a power of two; other than 1 only when squares would overflow or vanish
    origin: np.ndarray | None = None
    whitening: np.ndarray | None = None
    tangents: Tangents | None = None
    degrees: bool = False

    @property
    def is_minkowski(self) -> bool:
        return self.name not in SCANNED_METRICS

    def measures_like(self, other: "Metric") -> bool:
        """Whether both give the same distances between points that are mapped already."""
        if self.is_minkowski:
            return self.p == other.p and (self.name == "haversine") == (other.name == "haversine")
        return (self.name, self.tangents) == (other.name, other.tangents)

    def map(self, points: Any, name: str, first_row: int = 0) -> Any:
        """An array for an array, and `SparsePoints` for a sparse matrix from `as_features`."""
        check_rows(points, self.name, name, first_row, self.degrees)
        if self.name in ANGULAR_METRICS:
            to_unit_length = unit_rows if sparse.issparse(points) else _unit_vectors
            return to_unit_length(points, self.name == "correlation")
        if self.name == "haversine":
            return _on_sphere(np.radians(points) if self.degrees else points)
        if self.whitening is not None:
            points = whiten(points - self.origin, self.whitening)
        if self.name != "hamming" and not _magnitude(points) <= LARGEST * self.unit:
            raise ValueError(
                f"The values in {name} are too large to measure distances between. Rescale them."
            )
        if sparse.issparse(points):
            return SparsePoints.of(points if self.unit == 1 else with_values(points, points.data / self.unit))
        points = points if self.unit == 1 else points / self.unit
        return points if self.tangents is None else self.tangents.smooth(points)


def fit_metric(points: Any, name: str, parameters: Mapping[str, Any] | None) -> Metric:
    check_choice("metric", name, METRICS)
    parameters = parameters or {}
    for key in parameters:
        if key not in _PARAMETERS[name]:
            accepted = " or ".join(map(repr, _PARAMETERS[name])) or "none"
            raise ValueError(f"metric_params has {key!r}, but the {name} metric takes {accepted}.")
    if name in DENSE_METRICS and sparse.issparse(points):
        raise TypeError(
            f"X is sparse, but the {name} metric needs dense points. Convert it with .toarray(), or choose "
            "another metric."
        )
    if name in ANGULAR_METRICS:
        return Metric(name, 2.0)
    if name == "haversine":
        if not isinstance(degrees := parameters.get("degrees", False), bool | np.bool_):
            raise ValueError(f"metric_params['degrees'] must be True or False, not {degrees!r}.")
        return Metric(name, 2.0, degrees=bool(degrees))
    if name == "mahalanobis":
        origin = np.median(points, axis=0)
        # One thread, so that the rounding does not depend on how many there are.
        with one_blas_thread():
            whitening = fit_whitening(points - origin, parameters)
        return Metric(name, 2.0, origin=origin, whitening=np.ascontiguousarray(whitening))
    if name in ("tanimoto", "hamming"):
        return Metric(name, np.nan)
    if name == "tangent":
        return Metric(name, np.nan, _unit(points), tangents=choose_tangents(points.shape[1], parameters))
    p = parameters.get("p", _EXPONENTS.get(name, 2.0))
    if not isinstance(p, Real) or not float(p) >= 1:
        raise ValueError(f"The Minkowski exponent p must be a number of at least 1, not {p!r}.")
    return Metric(name, float(p), _unit(points))


def _unit(points: np.ndarray) -> float:
    magnitude = _magnitude(points)
    if magnitude == 0 or 1e-50 < magnitude < 1e100:
        return 1.0
    # Outliers set the magnitude, so large data is shrunk no further than it must be.
    return float(np.ldexp(1.0, np.frexp(magnitude / (1e100 if magnitude > 1 else 1))[1]))


def _magnitude(points: Any) -> float:
    values = points.data if sparse.issparse(points) else points
    return float(max(values.max(initial=0), -values.min(initial=0)))


def check_rows(points: Any, metric: str, name: str, first_row: int = 0, degrees: bool = True) -> None:
    """Refuse a row that the metric cannot measure, whatever the other rows are."""
    is_sparse = sparse.issparse(points)
    if metric == "cosine":
        has_direction = (points.count_nonzero(axis=1) > 0) if is_sparse else points.any(axis=1)
        if not has_direction.all():
            raise ValueError(
                f"Row {first_row + np.argmin(has_direction)} of {name} is all zeros, so it has no direction "
                "for the cosine metric. Remove it or choose another metric."
            )
    if metric == "correlation" and points.shape[0]:
        lowest, highest = row_extremes(points) if is_sparse else (points.min(axis=1), points.max(axis=1))
        if (is_constant := lowest == highest).any():
            raise ValueError(
                f"Row {first_row + np.argmax(is_constant)} of {name} is constant, so it has no correlation "
                "with any other. Remove it or choose another metric."
            )
    if metric == "tanimoto" and (values := points.data if is_sparse else points).min(initial=0) < 0:
        row, column = first_position(points, values < 0)
        raise ValueError(
            f"{name} contains {points[row, column]:g} in row {first_row + row}, column {column}, but the "
            "tanimoto metric takes no negative values. Give sets as 0 and 1, or choose another metric."
        )
    if metric == "haversine" and not is_sparse:
        _check_places(points, name, first_row, degrees)


def _check_places(points: np.ndarray, name: str, first_row: int, degrees: bool) -> None:
    if points.shape[1] != 2:
        raise ValueError(
            f"The haversine metric takes two columns, latitude and longitude, but {name} has "
            f"{points.shape[1]}. Select those two."
        )
    limits = np.array([1, 4]) * (90 if degrees else np.pi / 2) * _ANGLE_ROUNDING
    if (is_beyond := np.abs(points) > limits).any():
        row, column = first_position(points, is_beyond)
        limit = ("90", "360")[column] if degrees else ("π/2", "2π")[column]
        switch = either("--degrees", "metric_params={'degrees': True}")
        remedy = "" if degrees else f" For degrees, pass {switch}."
        raise ValueError(
            f"Row {first_row + row} of {name} has the {('latitude', 'longitude')[column]} "
            f"{points[row, column]:g}, beyond ±{limit}. The haversine metric takes the latitude first and "
            f"then the longitude, in {'degrees' if degrees else 'radians'}.{remedy}"
        )


def _on_sphere(radians: np.ndarray) -> np.ndarray:
    (cos_latitude, cos_longitude), (sin_latitude, sin_longitude) = np.cos(radians).T, np.sin(radians).T
    return np.column_stack([cos_latitude * cos_longitude, cos_latitude * sin_longitude, sin_latitude])


def _unit_vectors(points: np.ndarray, centered: bool) -> np.ndarray:
    if centered:
        # By a power of two, which keeps small differences between large values.
        points = np.ldexp(points, -np.frexp(np.abs(points).max(axis=1, keepdims=True))[1])
        points -= points.mean(axis=1, keepdims=True)
    points = points / np.abs(points).max(axis=1, keepdims=True)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def whiten(points: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    whitened = np.zeros((len(points), whitening.shape[1]))
    _multiply(points, whitening, whitened)
    return whitened


def fit_whitening(points: np.ndarray, parameters: Mapping[str, Any]) -> np.ndarray:
    """A matrix W for which W·Wᵀ is the inverse covariance, given or estimated."""
    if len(parameters) > 1:
        raise ValueError("Give the mahalanobis metric either 'V' or 'VI', not both.")
    if not parameters:
        spread = np.abs(points).max(axis=0)
        spread[spread == 0] = 1
        scaled = points / spread
        scaled -= scaled.mean(axis=0)
        covariance = scaled.T @ scaled / max(1, len(points) - 1)
        return _square_root(covariance, "The covariance of X", invert=True) / spread[:, None]
    ((key, given),) = parameters.items()
    name = f"metric_params[{key!r}]"
    matrix = as_matrix(given, name)
    if matrix.shape != (points.shape[1],) * 2:
        raise ValueError(f"{name} must have shape {(points.shape[1],) * 2} to match X, not {matrix.shape}.")
    return _square_root((matrix + matrix.T) / 2, name, invert=key == "V")


def _square_root(matrix: np.ndarray, name: str, invert: bool) -> np.ndarray:
    """W such that W·Wᵀ is the matrix or its inverse. Directions without variance are given no weight."""
    # With a unit diagonal, what counts as singular does not depend on the units of the columns.
    scale = np.sqrt(np.abs(np.diag(matrix)))[:, None]
    varies = scale > 0
    scale = np.where(varies, scale, 1)
    values, vectors = np.linalg.eigh(matrix / scale / scale.T)
    if values[0] < -1e-6 * abs(values[-1]):
        raise ValueError(f"{name} must be positive semidefinite, but it has a negative eigenvalue.")
    kept = values > 1e-13 * values[-1]
    if not kept.any():
        return np.zeros((len(matrix), 1))
    vectors, roots = vectors[:, kept] * varies, np.sqrt(values[kept])
    return vectors / roots / scale if invert else vectors * roots * scale


@kernel
def _multiply(points: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    # Not BLAS, which may round two copies of a row differently.
    for row in range(len(points)):
        for inner in range(len(matrix)):
            value = points[row, inner]
            for column in range(matrix.shape[1]):
                out[row, column] += value * matrix[inner, column]
