"""A run's outcome in plain words, and as plain data."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, NamedTuple

from sdpca.report.run import Run
from sdpca_solvers import Status

_WHY_UNFINISHED = {
    Status.MAX_ITER: "the solver ran out of iterations",
    Status.TIME_LIMIT: "the time limit was reached",
    Status.STALLED: "the solver stopped making progress",
    Status.CANCELLED: "the solve was interrupted",
    Status.INFEASIBLE: "no embedding meets the constraints",
}


class Verdict(NamedTuple):
    headline: str
    details: list[str]
    is_proven: bool


def verdict(run: Run) -> Verdict:
    solution = run.solution
    is_solved = solution.status is Status.SOLVED
    is_estimated = solution.certificate == "estimated"
    percent = _rounded(100 * max(0.0, solution.gap), 2, ROUND_CEILING)
    nearness = f"{'estimated' if is_estimated else 'proven'} to be within {percent}%"
    if is_solved:
        headline = f"Solved: the variance is {nearness} of the optimum."
    else:
        headline = f"Tolerance not reached: {_WHY_UNFINISHED[solution.status]}."

    reached = f"The unfolding has a total variance of {_rounded(solution.lower_bound, 7, ROUND_FLOOR)}"
    if math.isfinite(solution.upper_bound):
        ceiling = "the estimated ceiling is" if is_estimated else "no unfolding can exceed"
        details = [
            f"{reached}, and {ceiling} {_rounded(solution.upper_bound, 7, ROUND_CEILING)}: "
            f"a gap of {solution.gap:.2e}, against a tolerance of {run.tol:g}."
        ]
    else:
        details = [f"{reached}. No upper bound was found."]
    if is_estimated:
        details.append(
            "The certificate is estimated, not proven: the eigenvalue behind the upper bound comes from an "
            "iterative method, and was not confirmed by a factorisation."
        )
    axes = "The first axis holds" if run.n_components == 1 else f"The first {run.n_components} axes hold"
    details.append(f"{axes} {run.variance_kept:.1%} of that variance.")
    return Verdict(headline, details, is_solved and not is_estimated)


def summarize(run: Run) -> dict[str, Any]:
    """Values that strict JSON can hold. A bound that is not finite is None."""
    solution = run.solution
    return {
        "input": run.title,
        "n_points": run.graph.n_nodes,
        "n_features": run.n_features,
        "n_edges": len(run.graph.edges),
        "n_components": run.n_components,
        "status": solution.status.value,
        "certificate": solution.certificate,
        "lower_bound": _finite(solution.lower_bound),
        "upper_bound": _finite(solution.upper_bound),
        "gap": _finite(solution.gap),
        "tol": _finite(run.tol),
        "eigenvalues": [_finite(value) for value in solution.eigenvalues],
        "variance_kept": _finite(run.variance_kept),
        "solver": solution.solver,
        "seconds": solution.seconds,
        "warnings": list(run.warnings),
    }


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _rounded(value: float, digits: int, direction: str) -> str:
    """Rounded in one direction, so that the words never claim more than the bounds do."""
    return f"{float(Context(digits, direction).create_decimal(str(value))):,.12g}"
