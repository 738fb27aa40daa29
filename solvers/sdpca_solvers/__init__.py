"""Solvers for the semidefinite program of Maximum Variance Unfolding."""

from sdpca_solvers.solution import Callback, Progress, Solution, Status

__all__ = ["Callback", "Progress", "Solution", "Status"]
