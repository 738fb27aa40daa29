"""Solvers for the semidefinite program of Maximum Variance Unfolding."""

from sdpca_solvers.available import stop_reserving
from sdpca_solvers.solution import Callback, Progress, Solution, Status

__all__ = ["Callback", "Progress", "Solution", "Status"]

stop_reserving()
