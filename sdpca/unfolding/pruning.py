"""Unfolding a graph without its shortcuts."""

from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from sdpca.graph import Graph
from sdpca.unfolding.shortcuts import Shortcut, find_shortcuts
from sdpca.unfolding.solve import unfold
from sdpca_solvers import Solution, Status

_MOST_ROUNDS = 12
_SEARCH_OPTIONS = {"solver": "lowrank", "constraints": "inequality", "tol": 1e-3, "solver_options": None}


class Unfolding(NamedTuple):
    """``solution`` is for ``graph``, which lacks the ``removed`` edges."""

    graph: Graph
    solution: Solution
    removed: tuple[Shortcut, ...]


def unfold_pruned(graph: Graph, *, time_limit: float | None = None, **options: Any) -> Unfolding:
    """Solve, remove the suspects and solve again until none is left. Takes the options of `unfold`.

    The time limit and the solution's ``seconds`` cover all the rounds.
    """
    started = perf_counter()

    def solve(graph: Graph, options: dict[str, Any]) -> Solution:
        seconds_left = None if time_limit is None else max(time_limit - (perf_counter() - started), 0.0)
        return unfold(graph, time_limit=seconds_left, **options)

    # Other solvers are too slow to repeat, and under equalities a multiplier need not be a tension.
    needs_last_solve = options.get("solver", "auto") not in ("auto", "lowrank") or (
        options.get("constraints", "inequality") != "inequality"
    )
    search_options = options | _SEARCH_OPTIONS if needs_last_solve else options
    solution = solve(graph, search_options)
    removed: list[Shortcut] = []
    for _ in range(_MOST_ROUNDS):
        if solution.status in (Status.CANCELLED, Status.TIME_LIMIT):
            break
        try:
            found = find_shortcuts(graph, solution)
        except KeyboardInterrupt:
            solution = replace(solution, status=Status.CANCELLED)
            break
        if not found:
            break
        removed += found.values()
        edges, lengths = (np.delete(values, list(found), axis=0) for values in (graph.edges, graph.lengths))
        graph = Graph(graph.n_nodes, edges, lengths, graph.node_names)
        # The folded answer, as a start, takes twice the iterations of a fresh one from shortest paths.
        solution = solve(graph, search_options | {"warm_start": None})

    if needs_last_solve:
        is_interrupted = solution.status is Status.CANCELLED
        solution = solve(graph, options | ({"callback": lambda _: True} if is_interrupted else {}))
    return Unfolding(graph, replace(solution, seconds=perf_counter() - started), tuple(removed))
