"""`localize`: ranges and anchors in, places out."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any
from warnings import catch_warnings, warn

import numpy as np
from numpy.typing import ArrayLike

from sdpca.graph import Graph
from sdpca.graph.feasibility import embedded_lengths
from sdpca.graph.outliers import OutlierWarning
from sdpca.localization.pinning import judge_nodes
from sdpca.localization.ranges import WRONG_FROM, Ranges
from sdpca.localization.repair import repaired
from sdpca.localization.starting import Anchors, first_places, graph_to_unfold, read_anchors
from sdpca.unfolding import unfold
from sdpca.unfolding.refining.distances import least_and_weights
from sdpca.unfolding.refining.stress import banded_numbers
from sdpca_solvers import Callback, Solution, Status
from sdpca_solvers.display import html_summary
from sdpca_solvers.linalg.threads import sparse_threading
from sdpca_solvers.stages import stage
from sdpca_solvers.versioning import current_state, versioned_state

_PICKLE_VERSION = 1
# A fit is doubted if its noise is this share of the median range, or if this share of the ranges is wrong.
_POOR_FIT = 0.3
_MOST_NAMED = 5


@dataclass(frozen=True, kw_only=True, eq=False)
class Localization:
    """The places that `localize` found, and how far they can be trusted.

    Attributes
    ----------
    positions : (n_nodes, n_components) array
        In the anchors' frame. They are a local minimum of the misfit: nothing is proven of them.
    flags : (n_nodes,) array of str
        Empty for a node that is `pinned` down. Otherwise why it is not: "no_anchor", "few_ranges",
        "few_anchors", "conflict", "flexible" or "mirror".
    standard_errors : (n_nodes,) array
        The root mean square distance by which fresh noise would move each node. 0 for an anchor, and
        infinite for a node with a flag.
    residuals : (n_edges,) array
        Each range less the distance between its ends' positions. Within a range's interval it is 0.
    wrong : (n_edges,) array of bool
        The ranges that miss by more than four standard deviations.
    noise : float
        The standard deviation of a typical range, as estimated from the residuals.
    solution : Solution
        The proven soft unfolding from which the fit started.
    unfolded : Graph
        Its graph: the ranges in their order, and then the edges that hold the anchors and any islands.
    """

    positions: np.ndarray = field(repr=False)
    flags: np.ndarray = field(repr=False)
    standard_errors: np.ndarray = field(repr=False)
    residuals: np.ndarray = field(repr=False)
    wrong: np.ndarray = field(repr=False)
    noise: float
    solution: Solution
    unfolded: Graph = field(repr=False)

    @property
    def pinned(self) -> np.ndarray:
        """Whether the ranges and the anchors determine each node's place."""
        return self.flags == ""

    def _repr_html_(self) -> str:
        headline, facts = describe_localization(self)
        return html_summary(headline, facts.items())

    def __getstate__(self) -> dict[str, Any]:
        return versioned_state(vars(self), _PICKLE_VERSION)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(current_state(stored, _PICKLE_VERSION, "Localization"))


def describe_localization(found: Localization) -> tuple[str, dict[str, str]]:
    """A headline, and the facts below it."""
    facts = {
        "Ranges": f"{len(found.wrong):,}",
        "Wrong": f"{found.wrong.sum():,}",
        "Noise": f"{found.noise:.3g}",
    }
    return f"{found.pinned.sum():,} of {len(found.flags):,} nodes are pinned down.", facts


def localize(
    graph: Graph,
    anchors: Mapping[Any, ArrayLike] | str | PathLike[str] | None = None,
    n_components: int = 2,
    *,
    tol: float = 1e-3,
    time_limit: float | None = None,
    callback: Callback | None = None,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
) -> Localization:
    """Find the places of a graph's nodes, from noisy ranges between them and the known places of a few.

    A soft unfolding, whose optimum is proven, gives the layout. A robust fit of the ranges then refines it.
    That last step is local, and proves nothing.

    Parameters
    ----------
    graph : Graph
        Each edge is one measured range, and repeated ones all count. ``weights`` are inverse variances, up to
        a common factor. With ``min_lengths``, a range says only that the distance is within its interval.
        From a file, take ``read_graph(path, keep_repeats=True)``.
    anchors : mapping from node to place, or path, optional
        By the node's name or number. It takes three that are not on a line, or four that are not in a plane,
        to pin anything down. With fewer the shape is still found, with a warning. A file is a table with
        each anchor's node and coordinates.
    n_components : {2, 3}
    tol, time_limit, callback
        Of the unfolding, as for `unfold`.
    random_state : int, Generator, RandomState or None
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"localize takes an sdpca.Graph of the ranges, not {type(graph)}.")
    if not isinstance(n_components, int | np.integer) or n_components not in (2, 3):
        raise ValueError(f"n_components must be 2 or 3, not {n_components!r}.")
    known = read_anchors({} if anchors is None else anchors, graph, n_components)
    least, weights = least_and_weights(graph)
    used = np.flatnonzero((graph.edges[:, 0] != graph.edges[:, 1]) & (weights > 0))
    if not graph.lengths[used].any():
        raise ValueError("The graph has no range above zero between two different nodes, so nothing to fit.")
    unit = float(np.median(graph.lengths[used][graph.lengths[used] > 0]))
    rng = np.random.default_rng(random_state)

    unfolded = graph_to_unfold(graph, known, unit)
    # Distant anchors are no outliers, and huge ranges are judged by the fit.
    with catch_warnings(action="ignore", category=OutlierWarning):
        solution = unfold(
            unfolded,
            solver="alm",
            constraints="soft",
            tol=tol,
            time_limit=time_limit,
            callback=callback,
            random_state=rng,
        )

    numbers = banded_numbers(graph.n_nodes, graph.edges[used])
    is_hard = np.zeros(len(weights), dtype=bool) if graph.weights is None else np.isinf(graph.weights)
    is_anchor = np.isin(np.arange(graph.n_nodes), numbers[known.nodes])
    every = Ranges(numbers[graph.edges], least / unit, graph.lengths / unit, weights, is_hard, is_anchor)
    ranges = every.among(used)
    with stage("Fitting the ranges"), sparse_threading():
        start = first_places(graph, unfolded, solution.coordinates, known, unit)
        centre = start.mean(axis=0)
        places = repaired(ranges, ranges.fitted((start - centre)[np.argsort(numbers)] / unit), rng)
        noise = ranges.noise(places)
        flags, errors = judge_nodes(ranges, places, noise, rng)

    positions = unit * places[numbers] + centre
    positions[known.nodes] = known.places
    residuals = every.residuals(embedded_lengths(every.edges, places))
    wrong = np.abs(residuals) > WRONG_FROM * np.median(noise)
    wrong[used] = ranges.are_wrong(places, noise)
    result = Localization(
        positions=positions,
        flags=flags[numbers],
        standard_errors=unit * errors[numbers],
        residuals=unit * residuals,
        wrong=wrong,
        noise=unit * float(np.median(noise)),
        solution=solution,
        unfolded=unfolded,
    )
    for doubt in _doubts(result, graph, known, unit):
        warn(doubt, stacklevel=2)
    return result


def _doubts(result: Localization, graph: Graph, anchors: Anchors, unit: float) -> list[str]:
    doubts = []
    if result.solution.status is not Status.SOLVED:
        doubts.append(f"The unfolding ended as {result.solution.status.value!r}, so the fit may start badly.")
    n_anchors, n_axes = anchors.places.shape
    flags = np.delete(result.flags, anchors.nodes)
    is_poor = result.noise > _POOR_FIT * unit or result.wrong.mean() > _POOR_FIT
    suspects = anchors.nodes[result.flags[anchors.nodes] != ""]
    are_too_few = n_anchors <= n_axes or ("few_anchors" in flags and not is_poor and len(suspects) == 0)
    if are_too_few and len(flags) and np.all(flags != ""):
        freedoms = "moved, turned or " if n_anchors == 0 else "turned or " if n_anchors < n_axes else ""
        doubts.append(
            f"With {n_anchors} anchor(s) no node is pinned down: the positions may be {freedoms}mirrored "
            f"as a whole. Give at least {n_axes + 1} anchors that have ranges and are not "
            f"{'on one line' if n_axes == 2 else 'in one plane'}."
        )
    if is_poor:
        doubts.append(
            f"The ranges fit badly: their noise is {result.noise / unit:.0%} of the median range, and "
            f"{result.wrong.mean():.0%} are judged wrong. Check that ranges and anchors have the same unit, "
            f"and that the nodes lie in {n_axes} dimensions."
        )
    elif len(suspects):
        names: list[Hashable] = [(graph.node_names or range(graph.n_nodes))[node] for node in suspects]
        doubts.append(
            f"The ranges contradict {len(names)} anchor(s), whose places may be wrong: "
            f"{', '.join(map(repr, names[:_MOST_NAMED]))}. Check their unit, correct them, or leave them out."
        )
    return doubts
