"""The radial kernels as functions of (distance / bandwidth)², in a form that compiles to vector code."""

from math import factorial, log

import numpy as np

from sdpca.neighbors.compilation import approximate, inline, kernel

RADIAL_KERNELS = ("gaussian", "epanechnikov")

_HALVINGS_PER_SQUARE = 0.5 / log(2)
# The Taylor series of 2^x, highest power first. On [-1/2, 1/2] it is exact to rounding.
_SERIES = tuple(log(2) ** power / factorial(power) for power in range(12, -1, -1))


@inline
def gaussian(square: float) -> float:
    """exp(−square / 2), or 0 where that is below 1e-308. The C library's exp would not vectorise."""
    exponent = -_HALVINGS_PER_SQUARE * square
    exponent = exponent if exponent > -1023.0 else -1023.0
    whole = np.floor(exponent + 0.5)
    fraction = exponent - whole
    value = 0.0
    for coefficient in _SERIES:
        value = value * fraction + coefficient
    return value * np.int64(np.int64(np.int32(whole + 1023.0)) << 52).view(np.float64)


@inline
def epanechnikov(square: float) -> float:
    return 1.0 - square if square < 1.0 else 0.0


@inline
def profile(is_gaussian: bool, square: float) -> float:
    return gaussian(square) if is_gaussian else epanechnikov(square)


def apply_profile(name: str, squares: np.ndarray, bandwidth: float = 1.0) -> np.ndarray:
    """Overwrite a C-contiguous array of squared distances with the kernel's values, and return it."""
    _apply(name == "gaussian", squares.reshape(-1), bandwidth**-2.0)
    return squares


def reach(name: str, smallest_value: float) -> float:
    """In bandwidths, the distance at which the kernel falls to a value."""
    return float(np.sqrt(-2 * np.log(smallest_value) if name == "gaussian" else 1 - smallest_value))


@kernel
def _apply(is_gaussian: bool, values: np.ndarray, scale: float) -> None:
    _apply_fused(is_gaussian, values, scale)


@approximate
def _apply_fused(is_gaussian: bool, values: np.ndarray, scale: float) -> None:
    if is_gaussian:
        for entry in range(len(values)):
            values[entry] = gaussian(values[entry] * scale)
    else:
        for entry in range(len(values)):
            values[entry] = epanechnikov(values[entry] * scale)
