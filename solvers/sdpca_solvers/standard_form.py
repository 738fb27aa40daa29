"""The problem as general solvers take it: maximise ``tr(C X)`` subject to ``tr(A_k X) = b_k`` and ``X ⪰ 0``.

``X`` has two blocks: a Gram matrix, and a diagonal of slacks. Each edge has a row ``tr(A_e X) + slack =
length²``. Least lengths add a second run of rows, ``tr(A_e X) − slack = min_length²``. A soft edge's rows
also have an excess each, after the slacks, which relaxes the row and costs the edge's penalty.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import scipy.sparse as sp

from sdpca_solvers.layout import shortest_path_layout
from sdpca_solvers.model.problem import Problem

# The grounded objective is dense, with about n²/2 entries: 50 million at this size.
MAX_GROUNDED_NODES = 10_000
# The nodes in a group of the sparse objective, and the groups below each in its tree.
_FAN = 16
# Solvers that start from a penalty near 1 do best with this. Interior-point solvers hardly mind.
_MULTIPLIER_SIZE = 0.07

Centring = Literal["grounded", "penalised", "constrained"]


@dataclass(frozen=True)
class Scaling:
    """Lengths are in the ``unit``, each row is divided by that power of its edge's length, and the
    objective, in those units, is multiplied by ``objective``."""

    unit: float = 1.0
    row_power: float = 0
    objective: float = 1.0

    @property
    def to_variance(self) -> float:
        """The factor from the program's objective to the problem's."""
        return self.unit**2 / self.objective


def radius_scaling(problem: Problem) -> Scaling:
    """Lengths in units of the embedding's radius, as shortest paths foretell it."""
    _require_two_nodes(problem)
    layout = shortest_path_layout(problem, None, np.random.default_rng(0))
    return Scaling(float(np.sqrt(problem.variance(layout) / problem.mass.sum())))


def balanced_scaling(problem: Problem) -> Scaling:
    """Edges of length about 1, rows whose gradients are alike, and multipliers of a size that is known."""
    radius, unit = radius_scaling(problem).unit, float(np.sqrt(problem.sq_lengths.mean()))
    variance = float(problem.mass.sum()) * (radius / unit) ** 2
    return Scaling(unit, 1, _MULTIPLIER_SIZE * problem.n_edges / variance)


def _require_two_nodes(problem: Problem) -> None:
    if problem.n_nodes < 2:
        raise ValueError("All the nodes are at one place, so there is no program to write.")


@dataclass(frozen=True, eq=False)
class StandardForm:
    """The variance is not ``tr(X)`` unless the points are centred. There are three ways to say that.

    "grounded"
        Node 0 is at the origin and is left out, and ``C`` subtracts the mean, which makes it dense.
    "penalised"
        ``C`` charges for a mean away from the origin, through extra points that keep it sparse.
    "constrained"
        A last row, ``tr(m mᵀ X) = 0`` for the masses ``m``, whose matrix is given by its `centring_vector`.
        It leaves the feasible set no interior, and so does not suit interior-point methods.
    """

    problem: Problem
    centring: Centring
    scaling: Scaling = Scaling()

    def __post_init__(self) -> None:
        _require_two_nodes(self.problem)
        if self.centring == "grounded" and self.problem.n_nodes > MAX_GROUNDED_NODES:
            raise ValueError(
                f"The plain and dense forms take up to {MAX_GROUNDED_NODES:,} distinct nodes, and this "
                f"graph has {self.problem.n_nodes:,}. Export the sparse form, which has no such limit."
            )

    @property
    def gram_size(self) -> int:
        extra = {"grounded": -1, "penalised": self._n_groups - 1, "constrained": 0}
        return self.problem.n_nodes + extra[self.centring]

    @property
    def n_slacks(self) -> int:
        term = self.problem.term
        return len(term.sides) * (self.problem.n_edges + int(np.count_nonzero(~term.is_hard)))

    @cached_property
    def right_sides(self) -> np.ndarray:
        sq_lengths = (self.problem.lengths / self.scaling.unit) ** 2
        limits = self.problem.term.sq_stretch_limits * (sq_lengths * self._row_scales)
        return np.r_[limits.ravel(), [0.0] * (self.centring == "constrained")]

    @property
    def centring_vector(self) -> np.ndarray:
        return self.problem.mass / np.sqrt(self.problem.mass.sum())

    def entries(self) -> Iterator[np.ndarray]:
        """Tables of matrix, block, row, column and value, for the upper triangles. All count from 1, and
        matrix 0 is the objective. The row of the `centring_vector` is not among them."""
        term, m, row_scales = self.problem.term, self.problem.n_edges, self._row_scales
        yield from self._variance_entries()
        soft, n_sides = np.flatnonzero(~term.is_hard), len(term.sides)
        excesses = np.arange(n_sides * m + 1, self.n_slacks + 1).reshape(n_sides, len(soft))
        for columns in excesses:
            yield _table(0, 2, columns, columns, -self.scaling.objective * (term.penalty / row_scales)[soft])
        i, j = self.problem.edges.T + (self.centring != "grounded")
        all_rows = np.arange(1, n_sides * m + 1).reshape(n_sides, m)
        for rows, columns, side in zip(all_rows, excesses, term.sides, strict=True):
            yield _table(rows, 1, i, i, row_scales)
            yield _table(rows, 1, j, j, row_scales)
            yield _table(rows, 1, i, j, -row_scales)
            yield _table(rows, 2, rows, rows, side)
            yield _table(rows[soft], 2, columns, columns, -side)

    def coordinates(self, factor: np.ndarray) -> np.ndarray:
        """Of the problem's nodes, from a factor of the first block."""
        if self.centring == "grounded":
            factor = np.pad(factor, ((1, 0), (0, 0)))
        return self.scaling.unit * factor[: self.problem.n_nodes]

    def weights(self, multipliers: np.ndarray) -> np.ndarray:
        """Of the problem's edges, from the ``y`` for which ``Σ y_k A_k − C ⪰ 0``."""
        n_sides, m = len(self.problem.term.sides), self.problem.n_edges
        return (
            multipliers[: n_sides * m].reshape(n_sides, m).sum(axis=0)
            * self._row_scales
            / self.scaling.objective
        )

    @cached_property
    def _row_scales(self) -> np.ndarray:
        return (self.problem.lengths / self.scaling.unit) ** -self.scaling.row_power

    @property
    def _n_groups(self) -> int:
        return -(-self.problem.n_nodes // _FAN)

    def _variance_entries(self) -> Iterator[np.ndarray]:
        mass = self.scaling.objective * self.problem.mass
        shares, n = self.problem.mass_share, self.problem.n_nodes
        if self.centring == "grounded":
            for node in range(1, n):
                row = -mass[node] * shares[node:]
                row[0] += mass[node]
                yield _table(0, 1, node, np.arange(node, n), row)
            return
        objective = sp.diags_array(np.pad(mass, (0, self.gram_size - n)))
        if self.centring == "penalised":
            # Once would leave the variance, which is the same for any mean. Twice prefers the mean 0.
            parts = self._parts_of_the_sum()
            objective = objective - 2 * self.scaling.objective * (parts.T @ parts)
        upper = sp.triu(objective, format="csr").tocoo()
        yield _table(0, 1, upper.row + 1, upper.col + 1, upper.data)

    def _parts_of_the_sum(self) -> sp.csr_array:
        """``P`` such that ``|P (y, z)|²``, at the best extra points ``z``, is ``|Σ m_i y_i|² / Σ m_i``.

        The nodes are dealt into groups, which form a tree. Each group but the root hands some of its sum
        to its parent, as its ``z``, and has a row for what remains over the root of its mass. The remainders
        add up to the whole sum, and by Cauchy's inequality cost least in proportion to the masses.
        """
        mass, n, n_groups = self.problem.mass, self.problem.n_nodes, self._n_groups
        # Dealt in turn, every group has a mean near the origin, and the extra points stay small.
        groups, children = np.arange(n) % n_groups, np.arange(1, n_groups)
        root_mass = np.sqrt(np.bincount(groups, mass))
        rows = np.r_[groups, children, (children - 1) // _FAN]
        columns = np.r_[np.arange(n), n - 1 + children, n - 1 + children]
        values = np.r_[mass, -root_mass[children], root_mass[children]]
        return sp.csr_array((values / root_mass[rows], (rows, columns)), shape=(n_groups, self.gram_size))


def _table(*columns: np.ndarray | float) -> np.ndarray:
    entries = np.column_stack(np.broadcast_arrays(*columns))
    return entries[(entries[:, 2] > 0) & (entries[:, 4] != 0)]
