"""The stages of a fit of `MVU`: the graph, the solve without its false edges, and the picture.

Each reads the parameters that concern it, under the estimator's names for them.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from inspect import signature
from types import MappingProxyType
from typing import Any, NamedTuple, get_args

import numpy as np
from scipy import sparse

from sdpca.graph import Graph
from sdpca.graph.building import graph_of_space, make_space
from sdpca.graph.edges import label_components
from sdpca.graph.point_space import Space
from sdpca.neighbors.metrics import METRICS
from sdpca.neighbors.validation import as_n_neighbors
from sdpca.quality import Ruler, make_ruler
from sdpca.unfolding.arranging import Distances, arranged, distances_in
from sdpca.unfolding.axes import check_n_components, leading_axes
from sdpca.unfolding.options import (
    RESUMING_SOLVERS,
    check_callback,
    check_certificate,
    check_constraints,
    check_flag,
    check_resources,
    check_tol,
)
from sdpca.unfolding.pruning import Unfolding, unfold_pruned
from sdpca.unfolding.refining.pictures import Refinement, Refiner
from sdpca.unfolding.registry import make_solver
from sdpca.unfolding.separating import unfold_separately
from sdpca.unfolding.solve import unfold
from sdpca.unfolding.streaming import NeighborLists, StreamSpace, steadied
from sdpca.unfolding.sweep import SWEEP_TOL, NeighborTrial, SearchedOnce, Sweep, sweep
from sdpca_solvers import Solution, Status
from sdpca_solvers.clock import Clock
from sdpca_solvers.options import check_choice
from sdpca_solvers.stages import stage

Parameters = Mapping[str, Any]

_SEARCH_OPTIONS = ("n_neighbors", "metric", "metric_params", "n_jobs")
_SOLVING_OPTIONS = signature(unfold).parameters.keys() - {"graph"}
# Bands and the slower solvers would cost many times as much, and a fold shows without them.
_TRIAL_OPTIONS = {
    "tol": SWEEP_TOL,
    "constraints": "inequality",
    "solver": "auto",
    "solver_options": None,
    "checkpoint": None,
    "warm_start": None,
    "certificate": "auto",
}


class Neighborhoods(NamedTuple):
    graph: Graph
    search: dict[str, Any]  # the options that found the neighbours, and will find those of new points
    lists: NeighborLists | None = None  # for the next update of a stream
    distances: Distances | None = None  # for arranging components, if all are known
    trials: tuple[NeighborTrial, ...] = ()  # that chose the number of neighbours
    changes: Parameters = MappingProxyType({})  # to the solve's options, if those took time or were cancelled


class Earlier(NamedTuple):
    """The previous picture of a stream."""

    places: np.ndarray  # of the rows that are kept, which come first
    start: np.ndarray | None  # those and the new rows' places, if its refinement is to go on


class Drawing(NamedTuple):
    embedding: np.ndarray
    refinement: Refinement | None  # the one that was carried out


def check_parameters(parameters: Parameters) -> None:
    """Before the neighbour search, which can be long."""
    check_n_components(parameters["n_components"])
    if isinstance(k := parameters["n_neighbors"], str) and k != "auto":
        raise ValueError(f"n_neighbors must be a positive integer or 'auto', not {k!r}.")
    check_tol(parameters["tol"])
    check_constraints(parameters["constraints"], parameters["max_shrink"], parameters["penalty"])
    check_callback(parameters["callback"])
    check_certificate(parameters["certificate"])
    check_resources(*(parameters[name] for name in ("solver", "time_limit", "memory_limit", "checkpoint")))
    make_solver(parameters["solver"], parameters["solver_options"])
    for name in ("cliques", "prune_shortcuts", "robust"):
        check_flag(name, parameters[name])
    if parameters["refine"] is not None:
        check_choice("refine", parameters["refine"], get_args(Refinement))
    check_choice("disconnected", parameters["disconnected"], ("bridge", "separate"))
    if parameters["disconnected"] == "separate" and parameters["checkpoint"] is not None:
        raise ValueError(
            "A checkpoint belongs to one solve, and disconnected='separate' takes one for each component. "
            "Leave out one of the two."
        )
    window = parameters["window"]
    if window is not None and not (isinstance(window, int | np.integer) and window > 1):
        raise ValueError(f"window must be None or a number of points, 2 or more, not {window!r}.")


def connect(
    parameters: Parameters, X: Any, earlier: NeighborLists | None = None, space: Space | None = None
) -> Neighborhoods:
    """The graph of points, of distances or of a `Graph`. ``earlier`` lists are reused where they hold.

    ``space`` is that of X, if the caller has it already.
    """
    search = {name: parameters[name] for name in _SEARCH_OPTIONS}
    if isinstance(X, Graph):
        # A graph needs no search, but what is stored of it must be a number.
        return Neighborhoods(X, search | {"n_neighbors": 1} if is_automatic(parameters) else search)
    is_bridged = parameters["disconnected"] == "bridge"
    metric = search["metric"], search["metric_params"], search["n_jobs"]
    if space is None:
        space = StreamSpace(X, earlier, *metric) if search["metric"] in METRICS else make_space(X, *metric)
    distances = None if is_bridged or _lists_distances(parameters, X) else distances_in(space)
    searched: Space = space
    found = None
    if is_automatic(parameters):
        searched = once = SearchedOnce(space)
        found, changes = _choose_neighbors(parameters, X, once, distances)
        search["n_neighbors"] = found.n_neighbors
    graph = graph_of_space(searched, as_n_neighbors(search["n_neighbors"]), parameters["cliques"], is_bridged)
    lists = space.lists if isinstance(space, StreamSpace) else None
    if found is None:
        return Neighborhoods(graph, search, lists, distances)
    return Neighborhoods(graph, search, lists, distances, found.trials, changes)


def is_automatic(parameters: Parameters) -> bool:
    return isinstance(parameters["n_neighbors"], str) and parameters["n_neighbors"] == "auto"


def _choose_neighbors(
    parameters: Parameters, X: Any, space: SearchedOnce, distances: Distances | None
) -> tuple[Sweep, Parameters]:
    """The sweep, which gets half of the time, and what it changes in the options of the solve."""
    limit = parameters["time_limit"]
    clock = Clock(None if limit is None else limit / 2)
    drawn = {**parameters, "refine": None, "n_components": 1 if parameters["n_components"] == 1 else 2}

    def try_out(k: int) -> tuple[Solution, np.ndarray]:
        graph = graph_of_space(space, k, parameters["cliques"], parameters["disconnected"] == "bridge")
        seconds = {"time_limit": None if limit is None else max(clock.seconds_left, 0.0)}
        unfolding = solve({**parameters, **_TRIAL_OPTIONS, **seconds}, graph)
        # Separate components lie on top of each other until they are drawn.
        return unfolding.solution, draw(drawn, X, unfolding, distances, None).embedding

    ruler = make_ruler(X, parameters["metric"], parameters["metric_params"])
    found = sweep(space.candidates, try_out, ruler)
    changes: dict[str, Any] = {} if limit is None else {"time_limit": max(limit - clock.working_seconds, 0.0)}
    if found.is_cancelled:
        changes["callback"] = lambda _: True
        if parameters["solver"] in RESUMING_SOLVERS and not is_robust(parameters):
            changes["warm_start"] = found.solution
    return found, changes


def solve(parameters: Parameters, graph: Graph) -> Unfolding:
    """The proven optimum, of the graph without the edges that are found to be false."""
    options = {name: parameters[name] for name in _SOLVING_OPTIONS & parameters.keys()}
    solve_connected = unfold_pruned if is_robust(parameters) else _unfold_whole
    if _is_separated(parameters, graph):
        return unfold_separately(graph, solve_connected, **options)
    return solve_connected(graph, **options)


def draw(
    parameters: Parameters, X: Any, unfolding: Unfolding, distances: Distances | None, earlier: Earlier | None
) -> Drawing:
    """The embedding. It is not refined after a solve that was cut short, or if Ctrl-C stops the refining."""
    graph, solution = unfolding.graph, unfolding.solution
    is_separated = _is_separated(parameters, graph)
    if earlier is not None and not is_separated:
        turned = steadied(solution.coordinates, solution.eigenvalues, earlier.places)
        solution = replace(solution, coordinates=turned)
    picture, refinement = leading_axes(solution, parameters["n_components"]), None
    if parameters["refine"] is not None and solution.status not in (Status.CANCELLED, Status.TIME_LIMIT):
        refiner = Refiner(parameters["refine"], picture.shape[1], parameters["random_state"])
        start = earlier and earlier.start
        if start is not None and start.shape != picture.shape:
            start = None
        with suppress(KeyboardInterrupt), stage("Refining the picture"):
            if is_separated:
                picture = refiner.separate(graph, solution.coordinates, distances, start)
            else:
                picture = refiner.connected(graph, solution.coordinates, _input_ruler(parameters, X), start)
            refinement = refiner.refinement
    if is_separated:
        picture = arranged(picture, graph, distances)
    if earlier is not None and (is_separated or refinement):
        # Of separate components only the plane that is drawn is turned, so the further axes keep their order.
        shown = picture[:, : 2 if is_separated else None]
        shown[:] = steadied(shown, np.ones(shown.shape[1]), earlier.places)
    return Drawing(picture, refinement)


def _input_ruler(parameters: Parameters, X: Any) -> Ruler | None:
    """For ``refine="neighbors"``, if the input holds more distances than its edges."""
    if parameters["refine"] != "neighbors" or isinstance(X, Graph) or _lists_distances(parameters, X):
        return None
    return make_ruler(X, parameters["metric"], parameters["metric_params"])


def _lists_distances(parameters: Parameters, X: Any) -> bool:
    """Whether X holds only some of the distances."""
    return sparse.issparse(X) and parameters["metric"] == "precomputed"


def is_robust(parameters: Parameters) -> bool:
    return bool(parameters["robust"] or parameters["prune_shortcuts"])


def _unfold_whole(graph: Graph, **options: Any) -> Unfolding:
    return Unfolding(graph, unfold(graph, **options), ())


def _is_separated(parameters: Parameters, graph: Graph) -> bool:
    return parameters["disconnected"] == "separate" and label_components(graph.n_nodes, graph.edges)[0] > 1
