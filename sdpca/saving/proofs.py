"""The proof that a model holds: a solution with the problem that it answers, and those as fields."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, NamedTuple, get_args
from warnings import catch_warnings

import numpy as np

from sdpca.graph import Graph, neighbor_graph
from sdpca.stored.fields import LARGEST_COORDINATE, Fields
from sdpca.unfolding.estimator import MVU
from sdpca.unfolding.landmarks.estimator import LandmarkMVU
from sdpca.unfolding.pieces.decomposition import DomainDecomposition
from sdpca.unfolding.separating import shapes_of
from sdpca_solvers import Progress, Solution, Status
from sdpca_solvers.solution import Certificate

_CERTIFYING = (DomainDecomposition, LandmarkMVU)
_SCALING_ROUNDING = 1e-13


class Proof(NamedTuple):
    graph: Graph
    solution: Solution
    tol: float
    max_shrink: float | None  # None but under equality constraints


def proof_fields(proof: Proof) -> dict[str, Any]:
    graph, solution = proof.graph, proof.solution
    extras = {"min_lengths": graph.min_lengths, "weights": graph.weights, "penalties": solution.penalties}
    return {
        "edges": graph.edges,
        "lengths": graph.lengths,
        "node_names": None if graph.node_names is None else list(graph.node_names),
        "max_shrink": proof.max_shrink,
        "tol": proof.tol,
        "coordinates": solution.coordinates,
        "multipliers": solution.multipliers,
        "eigenvalues": solution.eigenvalues,
        "lower_bound": solution.lower_bound,
        "upper_bound": solution.upper_bound,
        "status": solution.status.value,
        "certificate": solution.certificate,
        "merged": solution.merged,
        "solver": solution.solver,
        "seconds": solution.seconds,
        "history": [asdict(progress) for progress in solution.history],
    } | {name: values for name, values in extras.items() if values is not None}


def read_proof(fields: Fields) -> Proof:
    limits: dict[str, Any] = {"low": -LARGEST_COORDINATE, "high": LARGEST_COORDINATE}
    coordinates = fields.numbers("coordinates", "rows", "rank", **limits)
    graph = Graph(
        len(coordinates),
        fields.indices("edges", "edges", 2, below=len(coordinates)),
        fields.numbers("lengths", "edges", low=0),
        fields.optional(fields.value, "node_names", list),
        _read_extra(fields, "min_lengths"),
        _read_extra(fields, "weights"),
    )
    solution = Solution(
        coordinates=coordinates,
        multipliers=fields.numbers("multipliers", "edges", **limits),
        eigenvalues=fields.numbers("eigenvalues", "rank", low=0),
        **_read_bounds(fields),
        status=Status(fields.choice("status", list(Status))),
        certificate=fields.choice("certificate", get_args(Certificate)),
        merged=fields.indices("merged", "rows", below=len(coordinates)),
        solver=fields.value("solver", str),
        seconds=fields.number("seconds", 0),
        history=tuple(map(_read_progress, fields.groups("history"))),
        penalties=_read_extra(fields, "penalties"),
    )
    if not solution.history:
        raise fields.fault("history", "is empty")
    return Proof(
        graph, solution, fields.number("tol", 0, 1), fields.optional(fields.number, "max_shrink", 0, 1)
    )


def _read_extra(fields: Fields, name: str) -> np.ndarray | None:
    """A value for each edge, which only some problems have."""
    return fields.numbers(name, "edges", low=0, high=np.inf) if name in fields else None


def _read_bounds(fields: Fields) -> dict[str, Any]:
    return {name: fields.number(name, -np.inf, np.inf) for name in ("lower_bound", "upper_bound")}


def _read_progress(fields: Fields) -> Progress:
    return Progress(
        iteration=fields.value("iteration", int),
        seconds=fields.number("seconds", 0),
        **_read_bounds(fields),
        rank=fields.value("rank", int),
        certified=fields.value("certified", bool),
    )


def proof_of(model: Any) -> Proof | None:
    if isinstance(model, MVU):
        return Proof(model.graph_, model.solution_, **model._posed)
    if getattr(model, "solution_", None) is None:
        return None
    # A model from an older pickle did not keep its graph.
    if (graph := getattr(model, "_graph", None)) is None:
        search = {"n_neighbors": model._n_neighbors} if isinstance(model, LandmarkMVU) else model._search
        with catch_warnings(action="ignore", category=UserWarning):
            graph = neighbor_graph(model._points, n_jobs=model.n_jobs, **search)
    return Proof(graph, model.solution_, model.tol, None)


def component_proofs(proof: Proof) -> Iterator[tuple[Proof, float]]:
    """Each component's part of the proof, and its weight in the sum. Scaled copies of one are given once.

    The parts keep the bounds and the status of the whole.
    """
    whole = proof.solution
    for shape in shapes_of(proof.graph):
        coordinates = whole.coordinates[shape.nodes] / shape.scales[:, None, None]
        is_copy = np.isclose(coordinates, coordinates[0], rtol=_SCALING_ROUNDING, atol=0).all(axis=(1, 2))
        for values in whole.multipliers, whole.penalties:
            if values is not None:
                is_copy &= (values[shape.edges] == values[shape.edges[0]]).all(axis=1)
        weights = shape.scales**2
        weights[0] = weights[is_copy].sum()
        for copy in 0, *np.flatnonzero(~is_copy):
            edges = shape.edges[copy]
            part = replace(
                whole,
                coordinates=coordinates[copy],
                multipliers=whole.multipliers[edges],
                penalties=None if whole.penalties is None else whole.penalties[edges],
                merged=np.unique(whole.merged[shape.nodes[copy]], return_inverse=True)[1],
            )
            yield proof._replace(graph=shape.graph, solution=part), float(weights[copy])


def proof_field(model: Any) -> dict[str, Any]:
    """Empty for an estimator that never holds a proof."""
    if not isinstance(model, (MVU, *_CERTIFYING)):
        return {}
    proof = proof_of(model)
    return {"proof": proof and proof_fields(proof)}


def restore_proof(model: Any, fields: Fields) -> None:
    if isinstance(model, MVU):
        posed = read_proof(fields.group("proof"))._asdict()
        model.graph_, model.solution_, model._posed = posed.pop("graph"), posed.pop("solution"), posed
    elif isinstance(model, _CERTIFYING):
        model._graph = model.solution_ = None
        if not fields.is_null("proof"):
            proof = read_proof(fields.group("proof"))
            model._graph, model.solution_, model.tol = proof.graph, proof.solution, proof.tol
