import numpy as np
import pytest
from scipy.spatial.distance import cdist


def exact_kernel(queries, points, bandwidth, kernel="gaussian"):
    squares = cdist(queries, points, "sqeuclidean") / np.square(bandwidth)
    return np.exp(-squares / 2) if kernel == "gaussian" else np.maximum(1 - squares, 0)


def lumpy_points(seed, n_points, n_features):
    """Clusters of very different widths, some rows repeated."""
    rng = np.random.default_rng(seed)
    cluster = rng.integers(4, size=n_points)
    widths = 10.0 ** rng.uniform(-2, 0, (4, 1))
    points = rng.normal(size=(4, n_features))[cluster] + widths[cluster] * rng.normal(
        size=(n_points, n_features)
    )
    points[rng.integers(n_points, size=n_points // 10)] = points[0]
    return points


def centred_spectrum(matrix):
    matrix = matrix - matrix.mean(axis=0)
    return np.linalg.eigvalsh(matrix - matrix.mean(axis=1, keepdims=True))[::-1]


def assert_same_up_to_sign(actual, expected, atol):
    np.testing.assert_allclose(
        actual * np.sign(np.sum(actual * expected, axis=0)), expected, rtol=0, atol=atol
    )


@pytest.fixture(scope="session")
def brute():
    return exact_kernel


@pytest.fixture(scope="session")
def lumpy():
    return lumpy_points


@pytest.fixture(scope="session")
def spectrum():
    return centred_spectrum


@pytest.fixture(scope="session")
def same_axes():
    return assert_same_up_to_sign


@pytest.fixture
def cloud():
    return np.random.default_rng(0).normal(size=(400, 3)) * [1.5, 1, 0.6]
