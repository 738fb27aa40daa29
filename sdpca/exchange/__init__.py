"""Problems out to other solvers, their answers back in, and the judge of anyone's answer."""

from sdpca.exchange.export import Export, export_problem, write_sdpa
from sdpca.exchange.judging import Judgement, judge

__all__ = ["Export", "Judgement", "export_problem", "judge", "write_sdpa"]
