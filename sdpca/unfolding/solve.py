"""`unfold`: a graph in, a certified embedding out."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike

from sdpca.graph import Graph
from sdpca.graph.feasibility import NARROWEST_BAND
from sdpca.graph.merging import pose
from sdpca.graph.outliers import warn_of_outliers
from sdpca.unfolding.axes import with_fixed_signs
from sdpca.unfolding.checkpoint import CheckpointFile
from sdpca.unfolding.options import (
    DEFAULT_PENALTY,
    check_callback,
    check_certificate,
    check_constraints,
    check_resources,
    check_tol,
)
from sdpca.unfolding.registry import make_solver
from sdpca_solvers import Callback, Solution, Status
from sdpca_solvers.auto import Leg, follow, plan
from sdpca_solvers.available import available_bytes, left_in_address_space
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.clock import Clock
from sdpca_solvers.memory import in_gigabytes
from sdpca_solvers.solution import CertificateChoice


def unfold(
    graph: Graph,
    *,
    solver: str = "auto",
    tol: float = 1e-3,
    constraints: str = "inequality",
    max_shrink: float = 0.01,
    penalty: float = DEFAULT_PENALTY,
    time_limit: float | None = None,
    warm_start: Solution | ArrayLike | None = None,
    callback: Callback | None = None,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
    solver_options: Mapping[str, Any] | None = None,
    memory_limit: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    certificate: CertificateChoice = "auto",
) -> Solution:
    """Spread a graph's nodes as far apart as its edges allow, and prove how near the optimum that is.

    However the solve ends, by Ctrl-C too, the result is the best found and carries its true gap.

    Parameters
    ----------
    graph : Graph
        Must be connected.
    solver : {"auto", "lowrank", "alm", "barrier", "barrier-cg", "cvxpy"}
        "auto" starts with "lowrank" on curves and surfaces and with "alm" on other graphs, and goes on with
        another solver if that does not finish. With ``solver_options`` it is "lowrank". `Solution.solver`
        names what ran.
    tol : float
        The relative gap to prove.
    constraints : {"inequality", "equality", "soft"}
        Under the first two, edges never stretch, and under "inequality" they shrink down to the graph's
        ``min_lengths``, or freely. Under "soft" an edge may leave that interval, and pays for it.
    max_shrink : float
        Under "equality", the share of its length that an edge may lose. Less than 5e-7 is solved as 5e-7,
        with a warning.
    penalty : float
        Under "soft", the price of leaving an interval, as a multiple of the least that bounds the variance.
        Each edge's own is in proportion to its weight over its squared length.
    time_limit : float, optional
        Seconds for the solve and its proof. Compiling does not count, and the proof may take one more.
    warm_start : Solution or (n_nodes, rank) array, optional
        An earlier answer for these nodes. A solution's multipliers are used if the edges are as many.
    callback : callable, optional
        Called with a `Progress` in every iteration. A true return value cancels the solve.
    random_state : int, Generator, RandomState or None
    solver_options : mapping, optional
        For "lowrank": ``backend``, ``rank``, ``max_rank``, ``max_iter``. For "alm": the same but
        ``backend``. For "barrier": ``scheme``, ``max_iter``. For "barrier-cg": ``scheme``, ``n_probes``,
        ``max_iter``. For "cvxpy": ``inner_solver``.
    memory_limit : float, optional
        The bytes that the solve may allocate; by default, those available. It is estimated beforehand what
        each factor needs. One that does not fit gives way to a slower method; a hopeless solve is refused.
    checkpoint : path, optional
        A file in which "lowrank" and "alm" keep their state, from time to time and at the end. If the file
        exists, the solve goes on from it, and not from ``warm_start``.
    certificate : {"auto", "factorised", "randomised"}
        How the upper bound is proven. "auto" factorises where that is cheap. "randomised" is wrong with a
        chance of at most 1e-9.
    """
    if not isinstance(graph, Graph):
        raise TypeError(
            f"unfold takes an sdpca.Graph, not {type(graph)}. Make one with neighbor_graph, "
            "Graph.from_neighbors, Graph.from_sparse or Graph.from_networkx."
        )
    check_tol(tol)
    check_constraints(constraints, max_shrink, penalty)
    check_callback(callback)
    check_certificate(certificate)
    check_resources(solver, time_limit, memory_limit, checkpoint)
    clock = Clock(time_limit)
    method = make_solver(solver, solver_options)
    memory_limit = min(memory_limit or available_bytes(), left_in_address_space())
    merged = pose(graph, constraints, max_shrink, penalty)
    start = None if warm_start is None else merged.restrict(*read_warm_start(warm_start, graph))
    file = None if checkpoint is None else CheckpointFile(Path(checkpoint), merged)
    legs = [Leg(method)]
    if solver == "auto" and not solver_options:
        legs = plan(merged.problem, tol, memory_limit, start is not None, file)
        method = legs[0].solver
    method.check(merged.problem, warm_start is not None)
    if (needed := method.least_bytes(merged.problem)) > memory_limit:
        raise ValueError(
            f"The solver {method.name!r} needs at least {in_gigabytes(needed)} for this graph, and has "
            f"{in_gigabytes(memory_limit)}. Allow it more memory, or use fewer neighbours or a decomposition."
        )
    if constraints == "equality" and max_shrink < NARROWEST_BAND:
        warn(
            f"max_shrink={max_shrink:g} is solved as {NARROWEST_BAND:g}, since floating point cannot meet an "
            "equality exactly. The upper bound holds for both, and the lower bound only for the latter.",
            stacklevel=2,
        )
    run = Run(
        merged.problem,
        tol=tol,
        clock=clock,
        callback=callback,
        rng=np.random.default_rng(random_state),
        memory_limit=memory_limit,
        checkpoint=file,
        certificate=certificate,
    )
    if merged.contradiction is not None:
        solution = run.execute(method.name, lambda run: Status.STALLED)
    else:
        solution = run.execute(method.name, lambda run: follow(legs, run, start))
    solution = merged.expand(solution)
    if file:
        file.flush()
    warn_of_outliers(graph, solution.coordinates)
    return replace(solution, coordinates=with_fixed_signs(solution.coordinates))


def read_warm_start(warm_start: Solution | ArrayLike, graph: Graph) -> tuple[np.ndarray, np.ndarray | None]:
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
    # Only the shape counts. This keeps squares in range, and leaves no rounding noise of equal rows.
    coordinates = np.ldexp(coordinates, -np.frexp(np.abs(coordinates).max())[1])
    return coordinates - coordinates[0], multipliers
