"""Solvers that follow the central path of the log-det barrier. See docs/method.md."""

from sdpca_solvers.barrier.solvers import Barrier, BarrierCG

__all__ = ["Barrier", "BarrierCG"]
