"""A run's outcome in plain words, and as plain data."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import Any, NamedTuple, Protocol

from sdpca.report.page import ACCENT, MUTED, Figure, layout, titled
from sdpca.report.quality import summarize_scores
from sdpca.report.run import GIVING_WAY, Run, count_gave_way
from sdpca.spelling import option
from sdpca.unfolding.shortcuts import Shortcut
from sdpca.unfolding.sweep import NeighborTrial
from sdpca_solvers import Solution, Status
from sdpca_solvers.display import finite, rounded

RANDOMISED_PROOF = "The proof of the upper bound is randomised, with a chance of error of at most 1e-9."
_WHY_UNFINISHED = {
    Status.MAX_ITER: "the solver ran out of iterations",
    Status.TIME_LIMIT: "the time limit was reached",
    Status.STALLED: "the solver stopped making progress",
    Status.CANCELLED: "the solve was interrupted",
}
_MOST_NAMED_EDGES = 8


class Verdict(NamedTuple):
    headline: str
    details: list[str]
    is_proven: bool


def verdict(run: Run) -> Verdict:
    solution = run.solution
    is_solved = solution.status is Status.SOLVED
    is_estimated = solution.certificate == "estimated"
    how_known = "estimated" if is_estimated else "proven"
    if is_solved:
        percent = rounded(100 * max(0.0, solution.gap), 2, ROUND_CEILING)
        objective = "variance" if solution.penalties is None else "variance less the penalties"
        headline = f"Solved: the {objective} is {how_known} to be within {percent}% of the optimum."
    elif solution.status is Status.INFEASIBLE:
        headline = f"Infeasible: it is {how_known} that no embedding meets the constraints."
    else:
        headline = f"Tolerance not reached: {_WHY_UNFINISHED[solution.status]}."

    details = [_bounds_in_words(run)] if run.is_feasible else _failure_in_words(run)
    if is_estimated and solution.upper_bound < math.inf:
        details.append(
            "The certificate is estimated, not proven: the eigenvalue behind the upper bound comes from an "
            "iterative method, and no proof confirmed it."
        )
    elif solution.certificate == "randomised" and solution.upper_bound < math.inf:
        details.append(RANDOMISED_PROOF)
    if (n_edges := count_gave_way(run.graph, solution)) is not None:
        details.append(describe_giving_way(n_edges))
    axes = "The first axis holds" if run.n_components == 1 else f"The first {run.n_components} axes hold"
    if solution.eigenvalues.any():
        is_stated = run.is_feasible and solution.penalties is None
        details.append(f"{axes} {run.variance_kept:.1%} of {'that' if is_stated else 'the'} variance.")
    if (n_parts := run.n_connected_components) > 1:
        details.append(
            f"The graph has {n_parts:,} components, each unfolded alone. The variance and its bounds are "
            "summed over them, and say nothing of how they are arranged."
        )
    if run.refine:
        details.append(describe_refinement(run.refine))
    details += describe_sweep(run.sweep)
    if run.removed:
        details.append(f"Shortcuts removed: {_list_edges(run, run.removed)}.")
    if run.suspects:
        details.append(
            f"Suspected shortcuts, which may keep the data folded: {_list_edges(run, run.suspects)}. "
            f"{option('robust', True)} removes them."
        )
    return Verdict(headline, details, is_solved and not is_estimated)


def describe_refinement(refinement: str) -> str:
    return f"The picture was then refined by {refinement}: a local step, which the bounds do not cover."


def describe_giving_way(n_edges: int) -> str:
    edges = "1 edge" if n_edges == 1 else f"{n_edges:,} edges" if n_edges else "No edge"
    return f"{edges} gave way by more than {GIVING_WAY:.0%}."


def _bounds_in_words(run: Run) -> str:
    solution = run.solution
    objective = rounded(solution.lower_bound, 7, ROUND_FLOOR)
    reached = f"The unfolding has a total variance of {objective}"
    if solution.penalties is not None:
        variance = rounded(solution.eigenvalues.sum(), 7, ROUND_FLOOR)
        reached = f"The unfolding has a total variance of {variance}. Less the penalties that is {objective}"
    if not math.isfinite(solution.upper_bound):
        return f"{reached}. No upper bound was found."
    aim = "" if run.tol is None else f", against a tolerance of {run.tol:g}"
    return f"{reached}, and {_ceiling(solution)}: a gap of {solution.gap:.2e}{aim}."


def _failure_in_words(run: Run) -> list[str]:
    solution, band = run.solution, f"every edge within {100 * run.max_shrink:.3g}% of its length"
    remedy = "Allow more shrinkage, or use inequality constraints."
    if run.graph is None or run.constraints is None:
        band, remedy = "every hard edge in its interval", "Widen the intervals."
    elif run.graph.min_lengths is not None and run.constraints == "equality":
        band, remedy = f"{band} and above its least length", f"Lower the least lengths. {remedy}"
    elif run.constraints == "soft":
        band = "every edge of infinite weight in its interval"
        remedy = "Lower their least lengths, or give them finite weights."
    elif run.constraints == "inequality":
        band = "every edge between its least length and its length"
        remedy = f"Lower the least lengths, or let edges give way with {option('constraints', 'soft')}."
    if solution.status is Status.INFEASIBLE:
        cause = f"No embedding keeps {band}. {remedy}"
    else:
        cause = f"No embedding was found that keeps {band}, so there is no lower bound and no gap."
    if math.isfinite(solution.upper_bound):
        cause += f" If there is one, {_ceiling(solution)}."
    edge = "hard edge" if run.constraints == "soft" else "edge"
    return [cause, f"The result is only the nearest attempt: no {edge} is too long, but some are too short."]


def _ceiling(solution: Solution) -> str:
    words = "the estimated ceiling is" if solution.certificate == "estimated" else "no unfolding can exceed"
    return f"{words} {rounded(solution.upper_bound, 7, ROUND_CEILING)}"


def _list_edges(run: Run, edges: Sequence[Shortcut]) -> str:
    named = "; ".join(" and ".join(map(run.name_of, edge.nodes)) for edge in edges[:_MOST_NAMED_EDGES])
    n_more = len(edges) - _MOST_NAMED_EDGES
    return f"{named}; {n_more:,} more" if n_more > 0 else named


def summarize(run: Run) -> dict[str, Any]:
    """Values that strict JSON can hold. A bound that is not finite is None."""
    solution = run.solution
    return {
        "input": run.title,
        "method": "mvu",
        "n_points": len(solution.coordinates),
        "n_features": run.n_features,
        "n_edges": len(solution.multipliers),
        "n_neighbors": run.n_neighbors,
        "neighbor_sweep": summarize_sweep(run.sweep),
        "n_connected_components": run.n_connected_components,
        "n_components": run.n_components,
        **describe_constraints(run.constraints, run.max_shrink, run.penalty),
        "n_edges_gave_way": count_gave_way(run.graph, solution),
        "status": solution.status.value,
        "feasible": bool(run.is_feasible),
        "certificate": solution.certificate,
        "lower_bound": finite(solution.lower_bound),
        "upper_bound": finite(solution.upper_bound),
        "gap": finite(solution.gap),
        "tol": finite(run.tol),
        "eigenvalues": [finite(value) for value in solution.eigenvalues],
        "variance_kept": finite(run.variance_kept),
        "refine": run.refine,
        **summarize_scores(run.scores),
        "solver": solution.solver,
        "seconds": solution.seconds,
        "suspected_shortcuts": _describe_edges(run, run.suspects),
        "removed_shortcuts": _describe_edges(run, run.removed),
        "warnings": list(run.warnings),
        "input_notes": list(run.input_notes),
    }


def describe_constraints(constraints: str | None, max_shrink: float, penalty: float) -> dict[str, Any]:
    return {
        "constraints": constraints,
        "max_shrink": max_shrink if constraints == "equality" else None,
        "penalty": penalty if constraints == "soft" else None,
    }


def _describe_edges(run: Run, edges: Sequence[Shortcut]) -> list[dict[str, Any]]:
    return [vars(edge) | {"names": [run.name_of(node) for node in edge.nodes]} for edge in edges]


class _Proven(Protocol):
    @property
    def lower_bound(self) -> float: ...
    @property
    def upper_bound(self) -> float: ...
    @property
    def gap(self) -> float: ...
    @property
    def certificate(self) -> str | None: ...


def describe_bounds(found: _Proven, is_penalised: bool) -> list[str]:
    """Of an answer that was checked, not solved."""
    # Penalties can make the optimum negative.
    if found.upper_bound < 0 and not is_penalised:
        lines = ["No embedding meets the constraints."]
    elif finite(found.lower_bound) is None or finite(found.upper_bound) is None:
        lines = ["No gap is proven."]
    else:
        low, high = rounded(found.lower_bound, 7, ROUND_FLOOR), rounded(found.upper_bound, 7, ROUND_CEILING)
        gap = rounded(found.gap, 2, ROUND_CEILING)
        optimum = "The largest variance less penalties" if is_penalised else "The optimum"
        lines = [f"{optimum} lies between {low} and {high}: a gap of {gap}."]
    if found.certificate == "randomised" and found.upper_bound < float("inf"):
        lines.append(RANDOMISED_PROOF)
    return lines


def describe_sweep(trials: Sequence[NeighborTrial]) -> list[str]:
    if not trials:
        return []
    best = max(trials, key=lambda trial: trial.score)
    scores = ", ".join(f"{trial.score:.3f} with {trial.n_neighbors}" for trial in trials)
    return [f"The picture is best with {best.n_neighbors} neighbours. It scores {scores}."]


def summarize_sweep(trials: Sequence[NeighborTrial]) -> list[dict[str, Any]]:
    return [vars(trial) | {"score": trial.score} for trial in trials]


def sweep_figure(run: Run) -> Figure | None:
    if not (trials := run.sweep):
        return None
    bars = {
        "type": "bar",
        "x": [str(trial.n_neighbors) for trial in trials],
        "y": [trial.score for trial in trials],
        "marker": {"color": [ACCENT if trial.n_neighbors == run.n_neighbors else MUTED for trial in trials]},
        "hovertemplate": "%{x} neighbours: %{y:.3f}<extra></extra>",
    }
    return Figure(
        "Choice of neighbours",
        "Each number was unfolded loosely, and the blue one is used. The score is the share of neighbours "
        "that the picture keeps, lowered where layers overlap on its first axis. A sudden fall is a fold.",
        [bars],
        layout(titled("Neighbours", type="category"), titled("Score", rangemode="tozero")),
    )
