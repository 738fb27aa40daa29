"""What a solver leaves with its caller, so that a later solve can go on from there."""

from typing import NamedTuple, Protocol

import numpy as np


class Snapshot(NamedTuple):
    """An interior point. Slacks and multipliers have a row for each of the problem's sides."""

    coordinates: np.ndarray
    slacks: np.ndarray
    multipliers: np.ndarray


class Checkpoint(Protocol):
    """Holds one snapshot for each number of sides, as a band's solve begins with its relaxation."""

    def stored(self, n_sides: int) -> Snapshot | None:
        """What an earlier solve left, to be taken over."""

    def keep(self, snapshot: Snapshot) -> None:
        """Called in every iteration. The solver goes on updating the arrays in place."""
