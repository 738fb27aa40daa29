"""What `MVU` and its approximations store. A graph with its solution is saved as a proof, by `saving`."""

from dataclasses import asdict
from typing import Any, get_args

import numpy as np
from scipy import sparse

from sdpca.neighbors.metrics import DENSE_METRICS, METRICS, fit_metric
from sdpca.stored.fields import LARGEST_COORDINATE, SMALLEST, Fields
from sdpca.stored.layout import Layout, Stored, checked, optional
from sdpca.unfolding.refining.pictures import Refinement
from sdpca.unfolding.shortcuts import Shortcut
from sdpca.unfolding.sweep import NeighborTrial


def posed_problem(model: Any) -> dict[str, Any]:
    """What the bounds and the status refer to. It is kept, since parameters may change after a fit."""
    return {"tol": model.tol, "max_shrink": model.max_shrink if model.constraints == "equality" else None}


def _read_rows(fields: Fields, name: str) -> np.ndarray:
    return fields.indices(name, name, below=fields.sizes["rows"])


def _read_shortcuts(fields: Fields, name: str) -> tuple[Shortcut, ...]:
    return tuple(map(_read_shortcut, fields.groups(name)))


def _read_shortcut(fields: Fields) -> Shortcut:
    nodes = fields.value("nodes", tuple)
    if len(nodes) != 2 or not all(type(node) is int and 0 <= node < fields.sizes["rows"] for node in nodes):
        raise fields.fault("nodes", "is not a pair of nodes")
    return Shortcut(
        nodes=nodes,
        length=fields.number("length", 0),
        detour=fields.number("detour", 0, np.inf),
        share=fields.number("share"),
    )


def _read_trials(fields: Fields, name: str) -> tuple[NeighborTrial, ...]:
    return tuple(
        NeighborTrial(
            n_neighbors=trial.count("n_neighbors"),
            neighbors_kept=trial.number("neighbors_kept", 0, 1),
            axis_trustworthiness=trial.number("axis_trustworthiness", 0, 1),
        )
        for trial in fields.groups(name)
    )


def _read_starts(fields: Fields, name: str) -> np.ndarray:
    n_entries = fields.sizes["entries"]
    starts = fields.indices(name, fields.sizes["distinct_rows"] + 1, below=n_entries + 1)
    if starts[0] != 0 or starts[-1] != n_entries or np.diff(starts).min() < 1:
        raise fields.fault(name, "does not give every point an entry")
    return starts


def _read_member(fields: Fields, name: str) -> np.ndarray:
    return fields.indices(name, "entries", below=fields.sizes["n_members"])


def _write_points(points: Any) -> Any:
    if not sparse.issparse(points):
        return points
    return {"starts": points.indptr, "columns": points.indices, "values": points.data}


def _read_points(fields: Fields, name: str) -> Any:
    """An array, or the three of a CSR matrix."""
    if not isinstance(fields.value(name, np.ndarray, dict), dict):
        return _POINTS(fields, name)
    if "features" not in fields.sizes:
        raise fields.fault("n_features", "is null")
    parts, shape = fields.group(name), (fields.sizes["rows"], fields.sizes["features"])
    values = parts.numbers("values", "nonzeros")
    starts = parts.indices("starts", shape[0] + 1, below=len(values) + 1)
    if starts[0] != 0 or starts[-1] != len(values) or np.diff(starts).min() < 0:
        raise parts.fault("starts", "does not divide the values into rows")
    columns = parts.indices("columns", "nonzeros", below=shape[1])
    index_type = sparse.get_index_dtype(maxval=max(len(values), *shape))
    points = sparse.csr_array((values, columns.astype(index_type), starts.astype(index_type)), shape=shape)
    if not (points.has_canonical_format and values.all()):
        raise parts.fault("columns", "is out of order, repeats a column or holds a zero")
    return points


def _check_search(model: Any, fields: Fields) -> None:
    if model._points is not None:
        # The search is built on first use, which is too late to blame the file.
        metric = fields.choice("metric", METRICS)
        if sparse.issparse(model._points) and metric in DENSE_METRICS:
            raise fields.fault("metric", "needs dense points")
        fit_metric(model._points, metric, model._search["metric_params"])
    elif fields.sizes.get("features") not in (None, fields.sizes["rows"]):
        raise fields.fault("n_features", "is not the number of rows, as it is for distances")


_POINTS = checked(Fields.numbers, "rows", "features")
_AXES = (
    Stored(
        "embedding_",
        checked(Fields.numbers, "rows", "axes", low=-LARGEST_COORDINATE, high=LARGEST_COORDINATE),
    ),
    Stored("eigenvalues_", checked(Fields.numbers, "spectrum", low=0)),
    Stored("n_components_", default=lambda model: model.embedding_.shape[1]),
    Stored("_n_features_out", default=lambda model: model.n_components_),
)
_SEARCH = (
    Stored("_search.n_neighbors", Fields.count),
    Stored("_search.metric", checked(Fields.value, str)),
    Stored("_search.metric_params", optional(checked(Fields.value, dict))),
)
_DISTINCT_POINTS = (Stored("_points", _POINTS), Stored("_distinct_rows", _read_rows))
_PIECES = (
    *_AXES,
    *_DISTINCT_POINTS,
    *_SEARCH,
    Stored("disagreement_", checked(Fields.number, 0, np.inf)),
    Stored("_projectors", default=lambda _: [], is_cache=True),
)

MVU_LAYOUT = Layout(
    (
        *_AXES,
        *_SEARCH,
        Stored("_search.n_jobs", default=lambda _: None),
        Stored("_points", optional(_read_points), write=_write_points),
        Stored("_posed", default=posed_problem),
        Stored("n_samples_seen_", Fields.count, default=lambda model: len(model.embedding_)),
        Stored("removed_shortcuts_", _read_shortcuts, write=lambda edges: list(map(asdict, edges))),
        Stored("refinement_", optional(checked(Fields.choice, get_args(Refinement))), default=lambda _: None),
        Stored(
            "neighbor_sweep_",
            _read_trials,
            write=lambda trials: list(map(asdict, trials)),
            default=lambda _: (),
        ),
        Stored("representation_", optional(checked(Fields.value, str)), default=lambda _: None),
        Stored("neighbor_source_", optional(checked(Fields.value, str)), default=lambda _: None),
        Stored("_genes", optional(checked(Fields.value, str)), default=lambda _: None),
        Stored("_lists", default=lambda _: None, is_cache=True),
        Stored("_placers", default=lambda _: [], is_cache=True),
    ),
    pickle_version=3,
    check=_check_search,
)
DECOMPOSITION_LAYOUT = Layout((*_PIECES, Stored("n_domains_", Fields.count)), check=_check_search)
ENSEMBLE_LAYOUT = Layout(
    (
        *_PIECES,
        Stored("spread_", checked(Fields.numbers, "rows", low=0)),
        Stored("n_members_", Fields.size),
        Stored("_members.places", checked(Fields.numbers, "entries", "axes"), key="members.places"),
        Stored("_members.starts", _read_starts, key="members.starts"),
        Stored("_members.member", _read_member, key="members.member"),
        Stored(
            "_members.shares", checked(Fields.numbers, "entries", low=SMALLEST, high=1), key="members.shares"
        ),
    ),
    check=_check_search,
)
LANDMARK_LAYOUT = Layout(
    (
        *_AXES,
        *_DISTINCT_POINTS,
        Stored("_n_neighbors", Fields.count),
        Stored("landmarks_", _read_rows),
        Stored("lower_bound_", checked(Fields.number, 0)),
    )
)
