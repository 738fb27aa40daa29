import tracemalloc

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness

from sdpca.compare.quality import measure_quality

POINTS = np.random.default_rng(0).normal(size=(600, 4))


@pytest.mark.parametrize("n_points", [7, 600])
def test_the_measures_equal_scikit_learns_and_brute_force(n_points):
    points, flat = POINTS[:n_points], 3 * POINTS[:n_points, :2]
    quality = measure_quality(points, flat)
    k, distances = quality.n_neighbors, cdist(points, points)
    near = np.argsort(distances, axis=1)[:, 1 : k + 1]
    true, shown = (np.take_along_axis(matrix, near, 1) for matrix in (distances, cdist(flat, flat)))
    misfit = minimize_scalar(lambda scale: np.linalg.norm(scale * shown - true)).fun / np.linalg.norm(true)

    assert quality.trustworthiness == pytest.approx(trustworthiness(points, flat, n_neighbors=k))
    assert quality.continuity == pytest.approx(trustworthiness(flat, points, n_neighbors=k))
    assert quality.local_distance_error == pytest.approx(misfit)


def test_a_scaled_copy_is_perfect_despite_ties_and_a_collapse_is_no_better_than_chance():
    grid = np.round(POINTS)
    perfect, collapsed = measure_quality(grid * 2.0**600, grid), measure_quality(POINTS, np.zeros((600, 2)))

    assert (perfect.trustworthiness, perfect.continuity, perfect.local_distance_error) == (1, 1, 0)
    assert max(collapsed.trustworthiness, collapsed.continuity) < 0.65
    assert collapsed.local_distance_error == 1
    assert measure_quality(POINTS[:2], POINTS[:2]).trustworthiness is None


def test_a_sample_estimates_the_whole():
    whole, sampled = (measure_quality(POINTS, POINTS[:, :2], most) for most in (600, 200))
    assert sampled.n_scored == 200
    assert sampled.trustworthiness == pytest.approx(whole.trustworthiness, abs=0.02)


def test_no_square_matrix_is_made():
    points = np.random.default_rng(0).random((20_000, 3))
    tracemalloc.start()
    try:
        measure_quality(points, points[:, :2], 120)
        assert tracemalloc.get_traced_memory()[1] < len(points) ** 2 / 8
    finally:
        tracemalloc.stop()
