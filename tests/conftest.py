import numpy as np
import pytest
import scipy.linalg


def check_solution(graph, solution):
    """Recompute both bounds with dense algebra that shares nothing with the solvers. Returns the true gap."""
    edges, lengths, coordinates = graph.edges, graph.lengths, solution.coordinates
    embedded = np.linalg.norm(coordinates[edges[:, 0]] - coordinates[edges[:, 1]], axis=1)
    assert np.all(embedded <= lengths * (1 + 1e-9))
    lower = np.sum((coordinates - coordinates.mean(axis=0)) ** 2)
    assert solution.lower_bound == pytest.approx(lower, rel=1e-9)

    assert np.all(solution.multipliers >= 0)
    groups = solution.merged
    incidence = np.zeros((len(edges), groups.max() + 1))
    np.add.at(incidence, (np.arange(len(edges)), groups[edges[:, 0]]), 1)
    np.add.at(incidence, (np.arange(len(edges)), groups[edges[:, 1]]), -1)
    laplacian = (incidence.T * solution.multipliers) @ incidence
    connectivity = scipy.linalg.eigvalsh(laplacian, np.diag(np.bincount(groups)))[1]
    upper = solution.multipliers @ lengths**2 / connectivity if connectivity > 0 else np.inf
    assert solution.upper_bound >= upper * (1 - 1e-7)
    return 1 - lower / upper


@pytest.fixture(scope="session")
def verified_gap():
    return check_solution
