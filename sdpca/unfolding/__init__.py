"""Unfolding graphs. The estimator is in `sdpca.unfolding.estimator`, as it alone needs scikit-learn."""

from sdpca.unfolding.axes import leading_axes
from sdpca.unfolding.solve import unfold

__all__ = ["leading_axes", "unfold"]
