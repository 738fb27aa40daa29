"""Random points on curved sheets, with their true places on the flattened sheet."""

import numpy as np

_ROLL_START = 1.5 * np.pi
_ROLL_HEIGHT = 21.0


def swiss_roll(
    n_points: int, random_state: int | np.random.Generator | None = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Sample a sheet rolled up in three dimensions.

    With ``u`` and ``v`` uniform on [0, 1) and ``t = 1.5π(1 + 2u)``, a point is ``(t cos t, 21v, t sin t)``.

    Parameters
    ----------
    n_points : int
    random_state : int, Generator or None, default 0

    Returns
    -------
    points : (n_points, 3) array
    position : (n_points, 2) array
        Each point's place on the flat sheet: its arc length from the inner edge, and its height.
    """
    if n_points < 1:
        raise ValueError(f"n_points must be at least 1, not {n_points}.")
    u, v = np.random.default_rng(random_state).random((2, n_points))
    angle = _ROLL_START * (1 + 2 * u)
    height = _ROLL_HEIGHT * v
    points = np.column_stack([angle * np.cos(angle), height, angle * np.sin(angle)])
    return points, np.column_stack([_spiral_length(angle) - _spiral_length(_ROLL_START), height])


def _spiral_length(angle: np.ndarray | float) -> np.ndarray:
    """The integral of ``sqrt(1 + t²)``, the speed along the spiral ``r = t``, from 0 to ``angle``."""
    return (angle * np.hypot(1.0, angle) + np.arcsinh(angle)) / 2
