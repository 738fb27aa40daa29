"""Solvers or methods side by side: each in a process of its own, and all judged in the same way.

The comparison of methods is not imported here: scikit-learn would count in every solver's peak memory.
"""

from sdpca.compare.isolation import Limits
from sdpca.compare.race import compare_solvers
from sdpca.compare.records import Comparison, Trial
from sdpca.compare.results_file import read_comparisons
from sdpca.compare.roster import available_solvers

__all__ = ["Comparison", "Limits", "Trial", "available_solvers", "compare_solvers", "read_comparisons"]
