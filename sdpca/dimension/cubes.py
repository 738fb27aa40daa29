"""How fast neighbours multiply in a cube, whose faces make it read lower than its dimension."""

import numpy as np
from scipy.special import comb, gamma

MOST_DIMENSIONS = 6
_RADII = np.geomspace(1e-9, 1, 400)


def cube_dimension(stretch: np.ndarray, near_share: float, far_share: float) -> np.ndarray:
    """The dimension, from 1 to 6, of the cube in which log(radius) grows by `stretch` between two shares."""
    dimensions = range(1, MOST_DIMENSIONS + 1)
    shares = np.log([near_share, far_share])
    radii = [np.interp(shares, np.log(pairs_within(_RADII, d)), np.log(_RADII)) for d in dimensions]
    return np.interp(1 / stretch, [1 / (far - near) for near, far in radii], dimensions)


def pairs_within(radii: np.ndarray, dimension: int) -> np.ndarray:
    """The chance that two points of the unit cube are within each radius. Exact for radii up to 1."""
    j = np.arange(dimension + 1)
    terms = (-1.0) ** j * comb(dimension, j) * np.pi ** ((dimension - j) / 2) / gamma(1 + (dimension + j) / 2)
    return radii[:, None] ** (dimension + j) @ terms
