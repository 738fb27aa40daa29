"""Which point of a curve over scale to give as the answer."""

from collections.abc import Sequence

import numpy as np

from sdpca.dimension.result import Estimate

# A plateau keeps within this ratio of dimensions, over this many steps and this ratio of scales.
_FLAT, _STEPS, _WIDTH = 1.1, 3, 1.5
# A curve that falls by this factor, to so few dimensions that a thin sample shows them, was in noise.
_STEEP, _FEW = 2.0, 3.5
# Noise fades gradually. A larger fall in one step is a gap between clusters.
_SUDDEN = 2.0


def choose_scale(curve: Sequence[Estimate]) -> int:
    """The finest scale, unless the curve falls from there and levels off, as on leaving noise behind."""
    dimensions = np.array([estimate.dimension for estimate in curve])
    for start in range(len(curve)):
        # Each step halves the points, and so widens the scale by 2^(1/d). The measured scale would not do,
        # since it leaps between clusters.
        stop = start + max(_STEPS, 1 + int(np.ceil(dimensions[start] * np.log2(_WIDTH))))
        stretch = dimensions[start:stop]
        if stop <= len(curve) and stretch.max() <= _FLAT * stretch.min():
            middle = start + int(np.argsort(stretch)[len(stretch) // 2])
            return middle if _FLAT * dimensions[middle] < dimensions[0] else 0
    # The points may run out before the curve has levelled off.
    lowest = int(np.argmin(dimensions))
    is_gradual = np.all(dimensions[:lowest] < _SUDDEN * dimensions[1 : lowest + 1])
    return lowest if is_gradual and dimensions[lowest] <= min(_FEW, dimensions[0] / _STEEP) else 0
