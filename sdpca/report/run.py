"""The record that every report is made from."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from sdpca.graph import Graph
from sdpca.graph.edges import label_components
from sdpca.graph.feasibility import embedded_lengths
from sdpca.io import Column
from sdpca.report.quality import Scores
from sdpca.unfolding.options import DEFAULT_PENALTY
from sdpca.unfolding.shortcuts import Shortcut, find_shortcuts
from sdpca.unfolding.sweep import NeighborTrial
from sdpca_solvers import Solution

if TYPE_CHECKING:
    from sdpca.unfolding.estimator import MVU

# An edge has given way if it leaves its interval by this share of its length. Less may be the solver's gap.
GIVING_WAY = 0.01


def count_gave_way(graph: Graph | None, solution: Solution) -> int | None:
    """Of the edges that pay a penalty. None under hard constraints."""
    if graph is None or solution.penalties is None:
        return None
    embedded = embedded_lengths(graph.edges, solution.coordinates)
    least = 0.0 if graph.min_lengths is None else graph.min_lengths
    is_outside = np.abs(embedded - np.clip(embedded, least, graph.lengths)) > GIVING_WAY * graph.lengths
    return int(np.count_nonzero(is_outside & (solution.penalties > 0) & np.isfinite(solution.penalties)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """One unfolding, from its input to the embedding that the user gets.

    Attributes
    ----------
    title : str
        Names the input.
    n_features : int or None
        None when the input was a graph or distances.
    graph, tol, constraints
        None where only a `Solution` is at hand, which does not hold them.
    embedding : (n_nodes, n_components) array
        The leading axes of the solution, or the picture that ``refine`` made of it.
    scores : Scores or None
        The quality of the embedding. None if the solve was interrupted.
    sweep : tuple of NeighborTrial
        The trials that chose ``n_neighbors``, which is None for a graph.
    suspects, removed : tuple of Shortcut
        Those found in ``graph``, and those taken out of the input to make it.
    warnings, input_notes : tuple of str
        What the user was told along the way.
    """

    title: str
    n_features: int | None
    graph: Graph | None
    tol: float | None
    solution: Solution
    embedding: np.ndarray
    refine: str | None = None
    scores: Scores | None = None
    label: Column | None = None
    constraints: str | None = "inequality"
    max_shrink: float = 0.01
    penalty: float = DEFAULT_PENALTY
    n_neighbors: int | None = None
    sweep: tuple[NeighborTrial, ...] = ()
    suspects: tuple[Shortcut, ...] = ()
    removed: tuple[Shortcut, ...] = ()
    warnings: tuple[str, ...] = ()
    input_notes: tuple[str, ...] = ()

    @classmethod
    def of_model(cls, model: "MVU", title: str, label: Column | None) -> Self:
        return cls(
            title=title,
            n_features=None if model._points is None else model.n_features_in_,
            graph=model.graph_,
            tol=model._posed["tol"],
            solution=model.solution_,
            embedding=model.embedding_,
            refine=model.refinement_,
            n_neighbors=model.n_neighbors_,
            sweep=model.neighbor_sweep_,
            label=label,
            constraints=model.constraints,
            max_shrink=model.max_shrink,
            penalty=model.penalty,
            removed=model.removed_shortcuts_,
        )

    @classmethod
    def of_solution(cls, solution: Solution, graph: Graph | None, title: str, label: Column | None) -> Self:
        n_empty = max(2 - solution.coordinates.shape[1], 0)
        return cls(
            title=title,
            n_features=None,
            graph=graph,
            tol=None,
            solution=solution,
            embedding=np.pad(solution.coordinates[:, :2], ((0, 0), (0, n_empty))),
            label=label,
            constraints=None,
        )

    def with_suspects(self) -> Self:
        if self.graph is None:
            return self
        return replace(self, suspects=tuple(find_shortcuts(self.graph, self.solution).values()))

    def name_of(self, node: int) -> str:
        names = None if self.graph is None else self.graph.node_names
        return f"Row {node + 1}" if names is None else str(names[node])

    @property
    def is_feasible(self) -> bool:
        """Where edges have least lengths, the coordinates may be only the nearest that the solver came."""
        return self.solution.lower_bound > -np.inf

    @property
    def n_connected_components(self) -> int:
        """Several were unfolded separately."""
        return 1 if self.graph is None else label_components(self.graph.n_nodes, self.graph.edges)[0]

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
