import numpy as np
import pytest

from sdpca.dimension.plateau import choose_scale
from sdpca.dimension.result import Estimate


@pytest.mark.parametrize(
    ("dimensions", "expected"),
    [([14, 4.5, 3.2, 2.6, 2.4, 2.2, 2], 2), ([14, 13, 12, 11, 10, 8, 6, 4, 2.7, 2.8], 14), ([5], 5)],
)
def test_a_fall_moves_the_answer_only_if_it_levels_off(dimensions, expected):
    curve = [Estimate(dimension, (dimension, dimension), 1.0) for dimension in dimensions]
    assert dimensions[choose_scale(curve, curve, np.ones(10))] == expected
