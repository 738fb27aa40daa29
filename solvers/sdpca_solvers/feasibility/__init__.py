"""Pulling edges into their intervals, so that a few of them do not spoil the whole lower bound."""

from sdpca_solvers.feasibility.projection import restore_feasibility

__all__ = ["restore_feasibility"]
