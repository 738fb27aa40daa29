"""The directions in which a row moves under small transformations, and the options that choose them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import isqrt, sqrt
from numbers import Integral, Real
from typing import Any

import numpy as np

from sdpca.neighbors.validation import as_matrix, check_choice
from sdpca.spelling import either

# From an image's slopes across and down, and the pixels' places relative to its centre.
_TRANSFORMATIONS: dict[str, Callable[..., np.ndarray]] = {
    "horizontal": lambda across, down, x, y: across,
    "vertical": lambda across, down, x, y: down,
    "rotation": lambda across, down, x, y: y * across - x * down,
    "scaling": lambda across, down, x, y: x * across + y * down,
    "axis_shear": lambda across, down, x, y: x * across - y * down,
    "diagonal_shear": lambda across, down, x, y: y * across + x * down,
    "thickness": lambda across, down, x, y: np.hypot(across, down),
}
# A share of the image's side, so that the distance depends little on the resolution.
_SMOOTHING = 1 / 20


@dataclass(frozen=True)
class ImageTangents:
    shape: tuple[int, int]
    smoothing: float
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    def smooth(self, rows: np.ndarray) -> np.ndarray:
        from scipy.ndimage import gaussian_filter

        # Edge pixels continue outwards, so the background may have any level.
        images = gaussian_filter(rows.reshape(-1, *self.shape), self.smoothing, mode="nearest", axes=(1, 2))
        return images.reshape(rows.shape)

    def at(self, rows: np.ndarray) -> np.ndarray:
        """For smoothed rows, an array of shape (n_rows, n_tangents, n_features)."""
        padded = np.pad(rows.reshape(-1, *self.shape), ((0, 0), (1, 1), (1, 1)), mode="edge")
        across, down = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2], padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
        y, x = np.ix_(*((np.arange(side) - (side - 1) / 2) / max(self.shape) for side in self.shape))
        tangents = [_TRANSFORMATIONS[name](across, down, x, y).reshape(rows.shape) for name in self.names]
        return np.stack(tangents, axis=1)


@dataclass(frozen=True, eq=False)
class LinearTangents:
    """Each matrix G gives a row x the tangent G·x."""

    matrices: np.ndarray

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LinearTangents) and np.array_equal(self.matrices, other.matrices)

    def __len__(self) -> int:
        return len(self.matrices)

    def smooth(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def at(self, rows: np.ndarray) -> np.ndarray:
        # A product for each row: one for all of them may round two copies of a row differently.
        return (self.matrices @ rows[:, None, :, None])[..., 0]


Tangents = ImageTangents | LinearTangents


def choose_tangents(n_features: int, parameters: Mapping[str, Any]) -> Tangents:
    chosen = parameters.get("tangents", tuple(_TRANSFORMATIONS))
    if isinstance(chosen, str) or not np.iterable(chosen) or not (chosen := list(chosen)):
        raise ValueError(
            "metric_params['tangents'] must be a list of names of transformations, or of square matrices, "
            f"not {chosen!r}."
        )
    tangents: Tangents
    if isinstance(chosen[0], str):
        for name in chosen:
            check_choice("Each name in metric_params['tangents']", name, _TRANSFORMATIONS)
        shape = _image_shape(parameters.get("shape"), n_features)
        tangents = ImageTangents(shape, _smoothing(parameters.get("smoothing"), shape), tuple(chosen))
    elif len(parameters) > 1:
        raise ValueError(
            "With matrices as 'tangents', rows are not images. Leave out 'shape' and 'smoothing'."
        )
    else:
        tangents = LinearTangents(np.array([_generator(matrix, n_features) for matrix in chosen]))
    if len(tangents) >= n_features:
        raise ValueError(
            f"{len(tangents)} tangents can span all {n_features} columns of X, which would make every "
            "distance 0. Choose fewer with metric_params['tangents'], or another metric."
        )
    return tangents


def _image_shape(shape: Any, n_features: int) -> tuple[int, int]:
    if shape is None:
        side = isqrt(n_features)
        if side * side != n_features:
            raise ValueError(
                f"The tangent metric reads rows as images, but {n_features} columns make no square. Give "
                + either("--image-shape.", "metric_params={'shape': (height, width)}.")
            )
        return side, side
    sides = list(shape) if np.iterable(shape) else []
    if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise ValueError(f"The images' shape must be two positive integers, (height, width), not {shape!r}.")
    height, width = map(int, sides)
    if height * width != n_features:
        raise ValueError(
            f"Images of shape ({height}, {width}) have {height * width} pixels, but X has {n_features} "
            "columns. Correct the shape, or leave out the columns that are not pixels."
        )
    return height, width


def _smoothing(smoothing: Any, shape: tuple[int, int]) -> float:
    if smoothing is None:
        return _SMOOTHING * sqrt(shape[0] * shape[1])
    if not isinstance(smoothing, Real) or not 0 <= float(smoothing) <= max(shape):
        raise ValueError(
            f"metric_params['smoothing'] must be from 0 to {max(shape)} pixels, not {smoothing!r}."
        )
    return float(smoothing)


def _generator(given: Any, n_features: int) -> np.ndarray:
    name = "Each matrix in metric_params['tangents']"
    if np.shape(given) != (n_features, n_features):
        raise ValueError(f"{name} must have shape {(n_features,) * 2} to match X, not {np.shape(given)}.")
    matrix = as_matrix(given, name)
    # Only a tangent's direction counts. At one scale, none is mistaken for another's rounding error.
    return matrix / (np.abs(matrix).max() or 1)
