"""Random points on curved manifolds, with their true places on the flattened manifold."""

import numpy as np

_ROLL_START = 1.5 * np.pi
_ROLL_HEIGHT = 21.0
# The hole takes the middle third of the roll's range in both directions.
_HOLE = (1 / 3, 2 / 3)
_CUBE_SIDE = 2.0
_TREFOIL_CHORDS = 2**16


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
    return _rolled(*_generator(n_points, random_state).random((2, n_points)))


def holed_roll(
    n_points: int, random_state: int | np.random.Generator | None = 0
) -> tuple[np.ndarray, np.ndarray]:
    """As `swiss_roll`, without the part where ``u`` and ``v`` are both between 1/3 and 2/3.

    The sheet is not convex, so shortest paths across it overstate distances on it.
    """
    rng = _generator(n_points, random_state)
    shares = rng.random((2, n_points))
    while (in_hole := np.all((_HOLE[0] < shares) & (shares < _HOLE[1]), axis=0)).any():
        shares[:, in_hole] = rng.random((2, in_hole.sum()))
    return _rolled(*shares)


def trefoil(
    n_points: int, random_state: int | np.random.Generator | None = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Sample a knotted closed curve in three dimensions. It unfolds to a circle.

    With ``t`` uniform on [0, 2π), a point is ``(sin t + 2 sin 2t, cos t − 2 cos 2t, −sin 3t)``.

    Parameters
    ----------
    n_points : int
    random_state : int, Generator or None, default 0

    Returns
    -------
    points : (n_points, 3) array
    position : (n_points, 1) array
        Each point's arc length from ``t = 0``.
    """
    angle = 2 * np.pi * _generator(n_points, random_state).random(n_points)
    # The arc length has no closed form.
    grid = np.linspace(0, 2 * np.pi, _TREFOIL_CHORDS + 1)
    walked = np.r_[0, np.cumsum(np.linalg.norm(np.diff(_knot(grid), axis=0), axis=1))]
    return _knot(angle), np.interp(angle, grid, walked)[:, None]


def curved_cube(
    n_points: int, dimension: int = 3, random_state: int | np.random.Generator | None = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Sample a cube whose every axis is bent into an arc, without stretching.

    With ``x`` uniform on the cube [0, 2) in each direction, a point is ``(cos x, sin x)``.

    Parameters
    ----------
    n_points : int
    dimension : int, default 3
    random_state : int, Generator or None, default 0

    Returns
    -------
    points : (n_points, 2 * dimension) array
    position : (n_points, dimension) array
        Each point's place in the straight cube.
    """
    if dimension < 1:
        raise ValueError(f"dimension must be at least 1, not {dimension}.")
    position = _CUBE_SIDE * _generator(n_points, random_state).random((n_points, dimension))
    return np.hstack([np.cos(position), np.sin(position)]), position


def _generator(n_points: int, random_state: int | np.random.Generator | None) -> np.random.Generator:
    if n_points < 1:
        raise ValueError(f"n_points must be at least 1, not {n_points}.")
    return np.random.default_rng(random_state)


def _rolled(u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    angle = _ROLL_START * (1 + 2 * u)
    height = _ROLL_HEIGHT * v
    points = np.column_stack([angle * np.cos(angle), height, angle * np.sin(angle)])
    return points, np.column_stack([_spiral_length(angle) - _spiral_length(_ROLL_START), height])


def _knot(t: np.ndarray) -> np.ndarray:
    return np.column_stack([np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)])


def _spiral_length(angle: np.ndarray | float) -> np.ndarray:
    """The integral of ``sqrt(1 + t²)``, the speed along the spiral ``r = t``, from 0 to ``angle``."""
    return (angle * np.hypot(1.0, angle) + np.arcsinh(angle)) / 2
