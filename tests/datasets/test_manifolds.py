import numpy as np
import pytest
from scipy.spatial.distance import pdist

from sdpca.datasets import curved_cube, holed_roll, swiss_roll, trefoil

GENERATORS = [swiss_roll, holed_roll, trefoil, curved_cube]


@pytest.mark.parametrize("roll", [swiss_roll, holed_roll])
def test_position_is_the_distance_walked_along_the_sheet(roll):
    points, position = roll(5000)
    order = np.argsort(position[:, 0])
    walked = np.cumsum(np.linalg.norm(np.diff(points[order][:, [0, 2]], axis=0), axis=1))

    np.testing.assert_allclose(walked, position[order[1:], 0] - position[order[0], 0], rtol=1e-5)
    np.testing.assert_array_equal(position[:, 1], points[:, 1])


def test_points_fill_the_stated_ranges():
    points, position = swiss_roll(5000)
    radius = np.hypot(points[:, 0], points[:, 2])

    np.testing.assert_allclose([radius.min(), radius.max()], [1.5 * np.pi, 4.5 * np.pi], atol=0.02)
    np.testing.assert_allclose(position.min(axis=0), [0, 0], atol=0.05)
    assert position[:, 1].max() == pytest.approx(21, abs=0.05)


def test_the_hole_is_the_middle_ninth_and_the_rest_is_filled_evenly():
    points, _ = holed_roll(8000)
    radius = np.hypot(points[:, 0], points[:, 2])
    counts = np.histogram2d(radius, points[:, 1], bins=3, range=[(1.5 * np.pi, 4.5 * np.pi), (0, 21)])[0]

    np.testing.assert_allclose(counts, [[1000] * 3, [1000, 0, 1000], [1000] * 3], rtol=0.1)


def test_the_trefoil_closes_and_position_is_the_distance_walked():
    points, position = trefoil(5000)
    order = np.argsort(position[:, 0])
    steps = np.linalg.norm(np.diff(points[order], axis=0), axis=1)

    np.testing.assert_allclose(steps, np.diff(position[order, 0]), rtol=1e-3)
    assert np.linalg.norm(points[order[0]] - points[order[-1]]) < steps.max()


def test_the_cube_is_bent_without_stretching():
    points, position = curved_cube(3000, 2)
    near = pdist(position) < 0.05

    assert points.shape == (3000, 4)
    np.testing.assert_allclose(pdist(points)[near], pdist(position)[near], rtol=2e-4)
    with pytest.raises(ValueError, match="dimension must be at least 1"):
        curved_cube(10, 0)


@pytest.mark.parametrize("generate", GENERATORS)
def test_the_seed_fixes_the_sample(generate):
    first, again, other = (generate(10, random_state=seed)[0] for seed in (3, 3, 4))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("generate", GENERATORS)
def test_an_empty_sample_is_refused(generate):
    with pytest.raises(ValueError, match="n_points must be at least 1"):
        generate(0)
