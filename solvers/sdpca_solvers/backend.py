"""The two ways to precondition a block Laplacian, and the choice between them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sdpca_solvers.linalg.complete import MAX_FACTOR_BYTES, CompleteFactor
from sdpca_solvers.linalg.incomplete import IncompleteFactor
from sdpca_solvers.linalg.laplacian import BlockLaplacian, Factor
from sdpca_solvers.problem import Problem
from sdpca_solvers.spectrum import Spectrum

BackendName = Literal["auto", "direct", "matrix-free"]

# A block Laplacian is singular along translations; this much mass makes it definite.
_FACTOR_SHIFT = 0.01

# Costs in the time of one multiply-add of a dense factorisation. Only their order of magnitude matters.
_COST_PER_FACTOR_ENTRY = 400
_COST_PER_EDGE_AXIS = 40
_COST_PER_NODE_ENTRY = 200


@dataclass(frozen=True)
class Backend:
    """A preconditioner, and the conjugate-gradient steps that it needs."""

    problem: Problem
    factor: Factor
    predictor_steps: int
    corrector_steps: int
    tolerance: float

    def prepare(self, laplacian: BlockLaplacian) -> None:
        self.factor.update(laplacian, _FACTOR_SHIFT * self.problem.mass)

    def precondition(self, residual: np.ndarray, out: np.ndarray) -> None:
        self.factor.solve(residual, out)
        out -= self.problem.mass_share @ out


def choose_backend(problem: Problem, spectrum: Spectrum, rank: int, name: BackendName) -> Backend:
    """The named back end, or for "auto" the one with the cheaper iteration, going by predicted fill."""
    scalar = spectrum.complete_factor
    factor_bytes = 8 * scalar.n_entries * rank**2
    if name == "direct" and factor_bytes > MAX_FACTOR_BYTES:
        raise ValueError(
            f"The direct back end would need {factor_bytes / 1e9:.0f} GB at rank {rank}, above its limit of "
            f"{MAX_FACTOR_BYTES / 1e9:.0f} GB. Use the 'matrix-free' or 'auto' back end."
        )
    # An incomplete factor acts locally, so it needs more steps on a wider graph.
    steps = min(max(2 * problem.hops_across, 30), 500)
    step_cost = (
        _COST_PER_EDGE_AXIS * problem.n_edges * rank + _COST_PER_NODE_ENTRY * problem.n_nodes * rank**2
    )
    direct_cost = scalar.flops * rank**3 + _COST_PER_FACTOR_ENTRY * scalar.n_entries * rank**2
    direct_pays = factor_bytes <= MAX_FACTOR_BYTES and direct_cost <= steps * step_cost
    if name == "direct" or (name == "auto" and direct_pays):
        return Backend(problem, CompleteFactor(problem.n_nodes, problem.edges, rank), 2, 3, tolerance=1e-4)
    return Backend(problem, IncompleteFactor(problem.n_nodes, rank), steps // 4, steps, tolerance=1e-5)
