"""A graph's unfolding problem, for outside solvers."""

from os import PathLike
from pathlib import Path

import numpy as np

from sdpca.graph import Graph
from sdpca.graph.merging import merge
from sdpca.io import write_files
from sdpca.unfolding.solve import check_options
from sdpca_solvers.sdpa_format import write_problem


def write_sdpa(
    graph: Graph, path: str | PathLike[str], *, constraints: str = "inequality", max_shrink: float = 0.01
) -> np.ndarray:
    """Write the program that `unfold` solves, in the sparse SDPA format that CSDP, DSDP and SDPA read.

    Its optimum is the largest variance. Its first block is the Gram matrix of the groups of merged nodes from
    1 on, with group 0 at the origin.

    Parameters
    ----------
    graph : Graph
        Must be connected.
    path : path-like
    constraints, max_shrink
        As for `unfold`.

    Returns
    -------
    (n_nodes,) array
        Each node's group, as in ``Solution.merged``. Without duplicates it is the node's own number.
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"write_sdpa takes a Graph, not {type(graph).__name__}.")
    check_options(tol=0.5, constraints=constraints, max_shrink=max_shrink, time_limit=None)
    merged = merge(graph, max_shrink if constraints == "equality" else None, renumber=False)
    if merged.contradiction is not None:
        raise ValueError(
            "No embedding meets the constraints: the graph has a loop with a length, or parallel edges whose "
            "lengths differ by more than max_shrink."
        )
    write_files({Path(path): lambda stream: write_problem(stream, merged.problem, relative_rows=False)})
    return merged.problem_node
