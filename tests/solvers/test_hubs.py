import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from sdpca import Graph, neighbor_graph, unfold
from sdpca.graph.merging import merge
from sdpca_solvers.certificate.hubs import holding_every_node, star_weights


def test_a_stars_weights_prove_the_sum_of_squared_distances():
    rng = np.random.default_rng(0)
    edges = np.array(nx.connected_watts_strogatz_graph(40, 4, 0.3, seed=0).edges)
    problem = merge(Graph(40, edges, rng.uniform(0.5, 2, len(edges)))).problem
    weights = star_weights(problem, 7)
    distances = dijkstra(Graph(40, problem.edges, problem.lengths).to_sparse(), indices=7)
    assert weights @ problem.sq_lengths == pytest.approx(distances @ distances)
    laplacian = sparse.csgraph.laplacian(Graph(40, problem.edges, weights).to_sparse().toarray())
    assert np.linalg.eigvalsh(laplacian)[1] >= 1 - 1e-9
    assert problem.degrees(holding_every_node(problem, 0 * weights)).min() >= 39 / 40 - 1e-12


def test_leaves_around_hubs_do_not_drive_the_rank_up():
    """The rows of least norm are the nearest to all the others."""
    X = sparse.random_array((1200, 20_000), density=0.005, format="lil", rng=0)
    X[0] *= 0.05
    graph = neighbor_graph(X)
    solution = unfold(graph, solver="alm")
    assert solution.status == "solved"
    assert max(progress.rank for progress in solution.history) <= 80
    assert solution.upper_bound == pytest.approx(np.sum(graph.lengths[graph.edges[:, 0] == 0] ** 2), rel=1e-3)
