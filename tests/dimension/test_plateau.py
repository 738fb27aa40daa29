import numpy as np
import pytest

from sdpca.dimension.result import Estimate
from sdpca.dimension.scales import choose_scale


@pytest.mark.parametrize(
    ("dimensions", "widening", "expected"),
    [
        ([14, 4.5, 3.2, 2.6, 2.4, 2.2, 2], 7, 2),
        ([14, 13, 12, 11, 10, 8, 6, 4, 2.7, 2.8], 7, 14),
        ([14, 13, 12, 11, 10, 9.5, 3.7, 3.4, 4.3], 3.5, 14),
        ([5], 1, 5),
    ],
)
def test_a_fall_moves_the_answer_only_if_it_levels_off_far_above_the_noise(dimensions, widening, expected):
    scales = np.geomspace(1, widening, len(dimensions))
    curve = [Estimate(value, (value, value), scale) for value, scale in zip(dimensions, scales, strict=True)]
    assert dimensions[choose_scale(curve, curve, np.ones(10))] == expected
