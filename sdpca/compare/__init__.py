"""Solvers or methods side by side: each in a process of its own, and all judged in the same way."""

from sdpca.compare.isolation import Limits
from sdpca.compare.solvers import Contender, OwnSolver, Task
from sdpca.compare.trials import Trial, run_trial, run_trials

__all__ = ["Contender", "Limits", "OwnSolver", "Task", "Trial", "run_trial", "run_trials"]
