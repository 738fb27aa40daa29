"""The reference solver: the semidefinite program as it is written on paper, handed to CVXPY."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from sdpca_solvers.problem import Problem
from sdpca_solvers.run import Run
from sdpca_solvers.solution import Status, WarmStart

# SCS projects onto the cone with a dense eigendecomposition in every step. Interior-point solvers factor a
# dense matrix with a row for every entry of the kernel.
MAX_NODES_FOR_SCS = 400
MAX_NODES_FOR_OTHERS = 120

_SCS_STEPS_A_ROUND = 2500
_SCS_ROUNDS = 80
# Slack edges get no weight, and one loosely held node then spoils λ₂. This share of the tolerance, spread
# over all the edges, prevents it.
_WEIGHT_FLOOR = 0.3


@dataclass(frozen=True, kw_only=True)
class Reference:
    """The solver, with its option: ``inner_solver``, any installed CVXPY solver for semidefinite programs."""

    inner_solver: str = "SCS"

    def solve(self, run: Run, warm_start: WarmStart | None) -> Status:
        problem, inner_solver = run.problem, str(self.inner_solver).upper()
        limit = MAX_NODES_FOR_SCS if inner_solver == "SCS" else MAX_NODES_FOR_OTHERS
        if problem.n_nodes > limit:
            raise ValueError(
                f"The cvxpy solver with {inner_solver} takes at most {limit} nodes, and this graph has "
                f"{problem.n_nodes:,}. Use the solver 'lowrank'."
            )
        if warm_start is not None:
            raise ValueError("The cvxpy solver takes no warm start. Use the solver 'lowrank'.")
        import cvxpy as cp

        # The kernel is K = P Z Pᵀ, where Z is the Gram matrix of a spanning tree's edge vectors, each divided
        # by its length. K is then centred by construction, and Z is far better scaled.
        P = problem.centred(_tree_paths(problem))
        B = (P[problem.edges[:, 0]] - P[problem.edges[:, 1]]) / problem.lengths[:, None]
        C = problem.gram(P)
        scale = np.trace(C)

        Z = cp.Variable(C.shape, PSD=True)
        variance = cp.sum(cp.multiply(C / scale, Z))
        no_edge_too_long = _outer_products(B) @ cp.vec(Z, order="C") <= 1
        program = cp.Problem(cp.Maximize(variance), [no_edge_too_long])

        try:
            program.get_problem_data(inner_solver)
        except cp.SolverError as error:
            raise ValueError(
                f"inner_solver={self.inner_solver!r} is not an installed solver of semidefinite programs. "
                "SCS and CLARABEL come with CVXPY."
            ) from error
        for _ in range(_SCS_ROUNDS if inner_solver == "SCS" else 1):
            try:
                with warnings.catch_warnings():
                    # The certificate judges accuracy, not the inner solver.
                    warnings.filterwarnings("ignore", "Solution may be inaccurate")
                    program.solve(solver=inner_solver, warm_start=True, **_settings(inner_solver, run))
            except cp.SolverError:
                return run.reason_to_stop() or Status.STALLED
            if Z.value is not None:
                # Tiny negative eigenvalues can hide large violations, so only the positive part counts.
                values, vectors = np.linalg.eigh(Z.value)
                run.offer_coordinates(P @ vectors * np.sqrt(np.maximum(values, 0.0)))
                multipliers = np.maximum(no_edge_too_long.dual_value, 0.0)
                multipliers += _WEIGHT_FLOOR * run.tol * multipliers.mean()
                run.offer_weights(scale * multipliers / problem.sq_lengths)
                run.certify()
            run.report(rank=len(C))
            if reason := run.reason_to_stop():
                return reason
        return Status.MAX_ITER if inner_solver == "SCS" else Status.STALLED


def _tree_paths(problem: Problem) -> np.ndarray:
    """Row ``i`` holds the lengths of the minimum spanning tree's edges between node 0 and node ``i``."""
    adjacency = problem.adjacency()
    order, parents = breadth_first_order(minimum_spanning_tree(adjacency), 0, directed=False)
    paths = np.zeros((problem.n_nodes, problem.n_nodes - 1))
    for column, node in enumerate(order[1:]):
        paths[node] = paths[parents[node]]
        paths[node, column] = adjacency[node, parents[node]]
    return paths


def _outer_products(rows: np.ndarray) -> sp.csr_array:
    """Each row's ``b bᵀ``, flattened. Only the tree edges between an edge's ends appear in it."""
    sparse_rows = sp.csr_array(rows)
    return sp.vstack([sp.kron(sparse_rows[[row]], sparse_rows[[row]]) for row in range(len(rows))], "csr")


def _settings(inner_solver: str, run: Run) -> dict[str, Any]:
    seconds = float(np.clip(run.seconds_left, 1e-3, 1e9))
    if inner_solver == "SCS":
        # SCS runs in rounds, and the certificate decides when to stop. Its adaptive scaling cycles here.
        return {
            "max_iters": _SCS_STEPS_A_ROUND,
            "eps_abs": run.tol * 1e-4,
            "eps_rel": run.tol * 1e-4,
            "adaptive_scale": False,
            "scale": 0.003,
            "time_limit_secs": seconds,
        }
    return {"time_limit": seconds} if inner_solver == "CLARABEL" else {}
