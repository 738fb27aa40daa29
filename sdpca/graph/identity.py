"""A few numbers by which a stored file knows its problem again, on another machine too.

They are ``n_nodes``, the SHA-256 of the ``edges``, ``max_shrink`` and ``weighted_length``, the sum of each
edge's length times its number from 1. A problem with least lengths or soft edges has such sums as
``weighted_min_length`` and ``weighted_penalty`` too.
"""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sdpca.graph.merging import MergedGraph


def identity_of(merged: MergedGraph) -> dict[str, Any]:
    graph, max_shrink, penalties = merged.graph, merged.max_shrink, merged.penalties
    identity: dict[str, Any] = {
        "n_nodes": int(graph.n_nodes),
        "edges": hashlib.sha256(np.ascontiguousarray(graph.edges, dtype="<i8").data).hexdigest(),
        "weighted_length": _weighted_sum(graph.lengths),
        "max_shrink": None if max_shrink is None else float(max_shrink),
    }
    if graph.min_lengths is not None:
        identity["weighted_min_length"] = _weighted_sum(graph.min_lengths)
    if penalties is not None:
        identity["weighted_penalty"] = _weighted_sum(np.nan_to_num(penalties, posinf=0.0) * graph.lengths**2)
    return identity


def difference(one: Mapping[str, Any], other: Mapping[str, Any]) -> str | None:
    """What two problems differ in, if anything."""
    if (one["n_nodes"], one["edges"]) != (other["n_nodes"], other["edges"]):
        return "nodes or edges"
    # Another machine may round the lengths differently.
    if not math.isclose(one["weighted_length"], other["weighted_length"], rel_tol=1e-9):
        return "lengths"
    # Penalties rest on an eigenvalue, which is found to fewer digits.
    are_alike = one["max_shrink"] == other["max_shrink"] and all(
        math.isclose(one.get(name, 0.0), other.get(name, 0.0), rel_tol=rounding)
        for name, rounding in [("weighted_min_length", 1e-9), ("weighted_penalty", 1e-4)]
    )
    return None if are_alike else "constraints"


def _weighted_sum(values: np.ndarray) -> float:
    return float(np.sum(values * np.arange(1, len(values) + 1)))
