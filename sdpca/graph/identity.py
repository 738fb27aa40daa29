"""A few numbers by which a stored file knows its problem again, on another machine too.

They are ``n_nodes``, the SHA-256 of the ``edges``, ``max_shrink`` and ``weighted_length``, the sum of each
edge's length times its number from 1. A problem with least lengths or soft edges has such sums as
``weighted_min_length`` and ``weighted_penalty`` too. Whole lengths often share such a sum, so each has a
twin, such as ``scattered_length``, whose factors are 2 plus the sine of that number. Older checkpoints lack
those.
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
        **_sums("length", graph.lengths),
        "max_shrink": None if max_shrink is None else float(max_shrink),
    }
    if graph.min_lengths is not None:
        identity |= _sums("min_length", graph.min_lengths)
    if penalties is not None:
        identity |= _sums("penalty", np.nan_to_num(penalties, posinf=0.0) * graph.lengths**2)
    return identity


def difference(one: Mapping[str, Any], other: Mapping[str, Any]) -> str | None:
    """What two problems differ in, if anything."""
    if (one["n_nodes"], one["edges"]) != (other["n_nodes"], other["edges"]):
        return "nodes or edges"

    def agree(name: str, rounding: float) -> bool:
        keys = [f"weighted_{name}", *(key for key in [f"scattered_{name}"] if key in one and key in other)]
        return all(math.isclose(one.get(key, 0.0), other.get(key, 0.0), rel_tol=rounding) for key in keys)

    # Another machine may round the lengths differently.
    if not agree("length", 1e-9):
        return "lengths"
    # Penalties rest on an eigenvalue, which is found to fewer digits.
    are_alike = (
        one["max_shrink"] == other["max_shrink"] and agree("min_length", 1e-9) and agree("penalty", 1e-4)
    )
    return None if are_alike else "constraints"


def _sums(name: str, values: np.ndarray) -> dict[str, float]:
    numbers = np.arange(1, len(values) + 1)
    return {
        f"weighted_{name}": float(np.sum(values * numbers)),
        f"scattered_{name}": float(np.sum(values * (2 + np.sin(numbers)))),
    }
