"""A point on the way to the optimum."""

from dataclasses import dataclass

import numpy as np

from sdpca_solvers.model.problem import Problem
from sdpca_solvers.solution import Snapshot


@dataclass(eq=False)
class Iterate:
    """Primal and dual variables. With ``c = |y_i − y_j|²/length² − 1`` and ``G = Yᵀ diag(mass) Y``, the path
    that the solver follows is

        c + slacks = 0                    slacks · multipliers = μ
        L(w) Y = diag(mass) Y (I + Z)     Z G = ν I

    where ``w = multipliers/length²`` and ``Z = axis_multipliers``. Iterates need not be feasible.
    Slacks and multipliers have a row for each of the problem's sides. A band's second row is for the least
    lengths, and its multipliers count against ``w``.

    Soft edges double the rows. The further slacks are the excesses ``t`` in ``c − t + slacks = 0``, and their
    multipliers are the room that the first have below their caps.

    ``Z`` belongs to a barrier ``ν log det G``. It stops an axis from collapsing while ``μ`` is large, to be
    regrown slowly later, and it keeps spare axes on the next modes of ``L(w)``, where they watch ``λ₂``.
    """

    coordinates: np.ndarray
    slacks: np.ndarray
    multipliers: np.ndarray
    axis_multipliers: np.ndarray

    @property
    def rank(self) -> int:
        return self.coordinates.shape[1]

    def weights(self, problem: Problem) -> np.ndarray:
        return problem.term.sides @ self.snapshot(problem).multipliers / problem.sq_lengths

    def snapshot(self, problem: Problem) -> Snapshot:
        """The excesses and their multipliers follow from the rest."""
        n_sides = len(problem.term.sides)
        return Snapshot(self.coordinates, self.slacks[:n_sides], self.multipliers[:n_sides])

    @property
    def complementarity(self) -> float:
        """What the edges' barrier adds to the gap."""
        return float(np.vdot(self.slacks, self.multipliers))
