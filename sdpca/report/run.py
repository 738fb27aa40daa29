"""The record that every report is made from."""

from dataclasses import dataclass

import numpy as np

from sdpca.graph import Graph
from sdpca.io import Column
from sdpca_solvers import Solution


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """One unfolding, from its input to the embedding that the user gets.

    Attributes
    ----------
    title : str
        Names the input.
    n_features : int or None
        None when the input was a graph or distances.
    embedding : (n_nodes, n_components) array
        The leading axes of the solution.
    warnings : tuple of str
        What the user was told along the way.
    """

    title: str
    n_features: int | None
    graph: Graph
    tol: float
    solution: Solution
    embedding: np.ndarray
    label: Column | None = None
    warnings: tuple[str, ...] = ()

    @property
    def n_components(self) -> int:
        return self.embedding.shape[1]

    @property
    def variance_shares(self) -> np.ndarray:
        """Each axis's share of the solution's variance. Empty when all points coincide."""
        eigenvalues = self.solution.eigenvalues
        return eigenvalues / eigenvalues.sum() if eigenvalues.sum() > 0 else np.empty(0)

    @property
    def variance_kept(self) -> float:
        return max(0.0, 1.0 - float(self.variance_shares[self.n_components :].sum()))
