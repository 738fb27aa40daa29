"""Named families of problems to compare solvers on. A name, a size and a seed make the same one again."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from sdpca.datasets.manifolds import curved_cube, holed_roll, swiss_roll, trefoil
from sdpca.graph import Graph, neighbor_graph
from sdpca.neighbors.validation import as_count
from sdpca_solvers.options import check_choice

_FEWEST_NODES = 16


@dataclass(frozen=True, eq=False)
class Instance:
    """A connected graph, and the ``options`` of `unfold` that make it the family's problem."""

    name: str
    graph: Graph
    options: Mapping[str, Any] = field(default_factory=dict)


class _Family(NamedTuple):
    kind: str
    make: Callable[[int, np.random.Generator], Graph]
    options: Mapping[str, Any] = {}


def make_instance(family: str, n_nodes: int, random_state: int = 0) -> Instance:
    """One problem of a family.

    Parameters
    ----------
    family : str
        A key of `INSTANCE_FAMILIES`.
    n_nodes : int
        At least 16.
    random_state : int, default 0

    Examples
    --------
    >>> instance = make_instance("band", 200)
    >>> solution = sdpca.unfold(instance.graph, **instance.options)
    """
    check_choice("family", family, list(_FAMILIES))
    if (n_nodes := as_count("n_nodes", n_nodes)) < _FEWEST_NODES:
        raise ValueError(f"n_nodes must be at least {_FEWEST_NODES}, not {n_nodes}.")
    graph = _FAMILIES[family].make(n_nodes, np.random.default_rng(random_state))
    return Instance(f"{family}-{n_nodes}-seed{random_state}", graph, dict(_FAMILIES[family].options))


def _joined(points: np.ndarray, n_neighbors: int = 10) -> Graph:
    with warnings.catch_warnings():
        # A bridge between two components is an edge like any other here.
        warnings.filterwarnings("ignore", "The neighbour graph has")
        return neighbor_graph(points, n_neighbors)


def _grid(n_nodes: int, rng: np.random.Generator) -> Graph:
    """The last row may be short."""
    width, nodes = isqrt(n_nodes), np.arange(n_nodes)
    across = np.c_[nodes[:-1], nodes[1:]][nodes[1:] % width > 0]
    edges = np.vstack([across, np.c_[nodes[:-width], nodes[width:]]])
    return Graph(n_nodes, edges, np.ones(len(edges)))


def _noisy_roll(n_nodes: int, rng: np.random.Generator) -> Graph:
    """The noise is in 20 columns, and about as long as the way to a neighbour on the clean sheet."""
    points = np.pad(swiss_roll(n_nodes, rng)[0], ((0, 0), (0, 17)))
    return _joined(points + rng.normal(scale=10 / np.sqrt(n_nodes), size=points.shape))


def _scale_free(n_nodes: int, rng: np.random.Generator) -> Graph:
    import networkx as nx

    return _unit_lengths(nx.barabasi_albert_graph(n_nodes, 3, seed=int(rng.integers(2**31))))


def _small_world(n_nodes: int, rng: np.random.Generator) -> Graph:
    import networkx as nx

    return _unit_lengths(nx.connected_watts_strogatz_graph(n_nodes, 6, 0.05, seed=int(rng.integers(2**31))))


def _unit_lengths(network: Any) -> Graph:
    edges = np.array(sorted(map(sorted, network.edges)))
    return Graph(len(network), edges, np.ones(len(edges)))


def _uneven_density(n_nodes: int, rng: np.random.Generator) -> Graph:
    """A disc whose radii are uniform in their logarithm, over three orders of magnitude."""
    radii, angles = 10 ** rng.uniform(-3, 0, n_nodes), rng.uniform(0, 2 * np.pi, n_nodes)
    return _joined(radii[:, None] * np.c_[np.cos(angles), np.sin(angles)])


def _uneven_network(n_nodes: int, rng: np.random.Generator) -> Graph:
    edges = _scale_free(n_nodes, rng).edges
    return Graph(n_nodes, edges, rng.lognormal(sigma=1.5, size=len(edges)))


def _noisy_ranges(n_nodes: int, rng: np.random.Generator) -> Graph:
    """Sensors in a square. Ranges are off by 10%, and one in 50 reads a fifth of the truth."""
    true = _joined(rng.random((n_nodes, 2)))
    errors = rng.lognormal(sigma=0.1, size=len(true.edges))
    errors[rng.random(len(errors)) < 0.02] /= 5
    return Graph(n_nodes, true.edges, true.lengths * errors)


_FAMILIES = {
    "trefoil": _Family("curve", lambda n, rng: _joined(trefoil(n, rng)[0])),
    "roll": _Family("surface", lambda n, rng: _joined(swiss_roll(n, rng)[0])),
    "holed-roll": _Family("surface", lambda n, rng: _joined(holed_roll(n, rng)[0])),
    "grid": _Family("surface", _grid),
    "curved-cube": _Family("volume", lambda n, rng: _joined(curved_cube(n, 3, rng)[0])),
    "gaussian-10": _Family("volume", lambda n, rng: _joined(rng.normal(size=(n, 10)))),
    "gaussian-30": _Family("noise", lambda n, rng: _joined(rng.normal(size=(n, 30)))),
    "noisy-roll": _Family("noise", _noisy_roll),
    "scale-free": _Family("network", _scale_free),
    "small-world": _Family("network", _small_world),
    "uneven-density": _Family("hard lengths", _uneven_density),
    "uneven-network": _Family("hard lengths", _uneven_network),
    "band": _Family(
        "band",
        lambda n, rng: _joined(swiss_roll(n, rng)[0], 6),
        {"constraints": "equality", "max_shrink": 0.05},
    ),
    "soft-ranges": _Family("soft edges", _noisy_ranges, {"constraints": "soft", "penalty": 3.0}),
}
INSTANCE_FAMILIES: Mapping[str, str] = {name: family.kind for name, family in _FAMILIES.items()}
