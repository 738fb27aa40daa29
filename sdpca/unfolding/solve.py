"""`unfold`: a graph in, a certified embedding out."""

from collections.abc import Mapping
from dataclasses import fields, replace
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sdpca.graph import Graph
from sdpca.graph.merging import merge
from sdpca.unfolding.axes import with_fixed_signs
from sdpca_solvers import Callback, Solution
from sdpca_solvers.lowrank import LowRank
from sdpca_solvers.reference import Reference
from sdpca_solvers.run import Run

SOLVERS: dict[str, type[LowRank | Reference]] = {"lowrank": LowRank, "cvxpy": Reference}


def unfold(
    graph: Graph,
    *,
    solver: str = "auto",
    tol: float = 1e-3,
    constraints: str = "inequality",
    max_shrink: float = 0.01,
    time_limit: float | None = None,
    warm_start: Solution | ArrayLike | None = None,
    callback: Callback | None = None,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
    solver_options: Mapping[str, Any] | None = None,
) -> Solution:
    """Spread a graph's nodes as far apart as its edges allow, and prove how near the optimum that is.

    However the solve ends, by Ctrl-C too, the result is feasible and carries its true gap.

    Parameters
    ----------
    graph : Graph
        Must be connected.
    solver : {"auto", "lowrank", "cvxpy"}
        "auto" is "lowrank". "cvxpy" is the reference for small graphs.
    tol : float
        The relative gap to prove.
    constraints : {"inequality"}
        Edges may shrink, but not stretch.
    max_shrink : float
        Has no effect on inequality constraints.
    time_limit : float, optional
        Seconds after which no new step starts. Proving the last step's bound comes on top.
    warm_start : Solution or (n_nodes, rank) array, optional
        An earlier answer for these nodes. A solution's multipliers are used if the edges are as many.
    callback : callable, optional
        Called with a `Progress` in every iteration. A true return value cancels the solve.
    random_state : int, Generator, RandomState or None
    solver_options : mapping, optional
        For "lowrank": ``backend`` ("auto", "direct" or "matrix-free"), ``rank`` (to start from),
        ``max_rank`` and ``max_iter``. For "cvxpy": ``inner_solver``.
    """
    started = perf_counter()
    if not isinstance(graph, Graph):
        raise TypeError(
            f"unfold takes a Graph, not {type(graph).__name__}. Make one with neighbor_graph, "
            "Graph.from_sparse or Graph.from_networkx."
        )
    check_options(tol, constraints, max_shrink, time_limit)
    name, method = make_solver(solver, solver_options)
    merged = merge(graph)
    start = None if warm_start is None else merged.restrict(*_read_warm_start(warm_start, graph))
    rng = np.random.default_rng(random_state)
    run = Run(merged.problem, tol=tol, time_limit=time_limit, callback=callback, rng=rng, started=started)
    solution = merged.expand(run.execute(name, lambda run: method.solve(run, start)))
    return replace(solution, coordinates=with_fixed_signs(solution.coordinates))


def check_options(tol: float, constraints: str, max_shrink: float, time_limit: float | None) -> None:
    if not (isinstance(tol, Real) and 0 < tol < 1):
        raise ValueError(f"tol must lie between 0 and 1, not {tol!r}.")
    if constraints != "inequality":
        raise ValueError(f"constraints={constraints!r} is not supported; only 'inequality' is.")
    if not (isinstance(max_shrink, Real) and 0 <= max_shrink <= 1):
        raise ValueError(f"max_shrink must lie between 0 and 1, not {max_shrink!r}.")
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
        raise ValueError(f"time_limit must be a number of seconds, zero or more, not {time_limit!r}.")


def make_solver(solver: str, options: Mapping[str, Any] | None) -> tuple[str, LowRank | Reference]:
    name = "lowrank" if solver == "auto" else solver
    if name not in SOLVERS:
        raise ValueError(f"solver must be one of {', '.join(['auto', *SOLVERS])}, not {solver!r}.")
    known = [field.name for field in fields(SOLVERS[name])]
    for option in options or {}:
        if option not in known:
            raise ValueError(f"The solver {name!r} has no option {option!r}. It has {', '.join(known)}.")
    return name, SOLVERS[name](**options or {})


def _read_warm_start(warm_start: Solution | ArrayLike, graph: Graph) -> tuple[np.ndarray, np.ndarray | None]:
    multipliers = None
    if isinstance(warm_start, Solution):
        if len(warm_start.multipliers) == len(graph.edges):
            multipliers = warm_start.multipliers
        warm_start = warm_start.coordinates
    coordinates = np.asarray(warm_start, dtype=np.float64)
    if coordinates.ndim != 2 or len(coordinates) != graph.n_nodes or coordinates.shape[1] == 0:
        raise ValueError(
            f"warm_start needs one row of coordinates for each of the {graph.n_nodes:,} nodes, "
            f"but has the shape {coordinates.shape}."
        )
    if not np.isfinite(coordinates).all():
        raise ValueError("warm_start holds NaN or inf.")
    return coordinates, multipliers
