import numpy as np
import pytest

from sdpca.datasets import swiss_roll


def test_position_is_the_distance_walked_along_the_sheet():
    points, position = swiss_roll(5000)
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


def test_the_seed_fixes_the_sample():
    np.testing.assert_array_equal(swiss_roll(10, 3)[0], swiss_roll(10, 3)[0])
    assert not np.array_equal(swiss_roll(10, 3)[0], swiss_roll(10, 4)[0])


def test_an_empty_sample_is_refused():
    with pytest.raises(ValueError, match="n_points must be at least 1"):
        swiss_roll(0)
