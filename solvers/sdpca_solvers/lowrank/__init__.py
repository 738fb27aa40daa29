"""A primal-dual interior-point method on a thin factor ``Y`` of the kernel. See docs/method.md."""

from sdpca_solvers.lowrank.solver import LowRank

__all__ = ["LowRank"]
