"""What "auto" runs: the solver that suits the graph's structure, and others if that does not finish.

Work is counted in the multiply-adds of a dense factorisation, not by the clock, so that results repeat. Only
the orders of magnitude matter.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sdpca_solvers.alm import MethodOfMultipliers
from sdpca_solvers.barrier import Barrier
from sdpca_solvers.certificate.run import Run
from sdpca_solvers.lowrank import LowRank
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.solution import Checkpoint, Progress, Status, WarmStart
from sdpca_solvers.solver import Solver

# The widest level of a breadth-first search, squared, over the nodes. It stays near 5 on a surface of any
# size, and grows with the size in more dimensions. Graphs that are many hops across are allowed the second.
_SURFACE_SEPARATOR = 10
_WIDE_SEPARATOR = 50
# "lowrank" costs the cube of the rank, and on a surface needs 10 to 30 iterations.
_HIGHEST_LOW_RANK = 8
_MOST_LOW_RANK_ITERATIONS = 50
# To a loose gap, "alm" is about twice as quick on a surface that is few hops across, or whose edges are all
# of one length. It then needs 5 to 20 rounds. A curve has more hops than this many roots of its nodes.
_LOOSE_GAP = 5e-4
_FEW_HOPS = 25
_SURFACE_HOPS = 4
_MOST_FIRST_ROUNDS = 25

# An iteration of the convex solver then costs a few seconds at most.
_BARRIER_BYTES = 1e9
_BARRIER_ITERATIONS = 20
_WORK_A_DENSE_NODE = 10
_WORK_A_ROUND = 5e7
_WORK_AN_EDGE_AXIS = 1500
# About a second, which is not worth saving.
_LITTLE_WORK = 4e10


class Leg(NamedTuple):
    """A solver, and when it gives way to the next."""

    solver: Solver
    gives_up: Callable[[Sequence[Progress]], bool] = lambda history: False


def plan(
    problem: Problem, tol: float, memory_limit: float, has_warm_start: bool, checkpoint: Checkpoint | None
) -> list[Leg]:
    """The solvers to try, in order. "barrier" takes no warm start, and keeps no checkpoint."""
    low_rank, multipliers, barrier = LowRank(), MethodOfMultipliers(), Barrier()
    if multipliers.least_bytes(problem) > memory_limit:
        return [Leg(min(low_rank, multipliers, key=lambda solver: solver.least_bytes(problem)))]
    is_small = checkpoint is None and barrier.least_bytes(problem) <= min(_BARRIER_BYTES, memory_limit)
    barrier_work = _BARRIER_ITERATIONS * (problem.n_edges**3 / 3 + _WORK_A_DENSE_NODE * problem.n_nodes**3)
    # A band's optimum buckles into many small dimensions, on a surface too.
    if problem.term.has_floor and is_small and barrier_work <= _LITTLE_WORK and not has_warm_start:
        return [Leg(barrier), Leg(multipliers)] if problem.term.is_soft else [Leg(barrier)]
    legs = [Leg(multipliers)]
    if is_small:
        patience = max(barrier_work, _LITTLE_WORK)
        legs = [Leg(multipliers, lambda history: _multiplier_work(problem, history) > patience), Leg(barrier)]
    if not is_surface_like(problem):
        return legs
    if problem.term.has_floor:
        return legs if is_small or low_rank.least_bytes(problem) > memory_limit else [*legs, Leg(low_rank)]
    if (
        checkpoint
        and (stored := checkpoint.stored(n_sides=1))
        and stored.coordinates.shape[1] > _HIGHEST_LOW_RANK
    ):
        return legs
    legs = [Leg(low_rank, _has_outgrown_low_rank), *legs]
    if tol >= _LOOSE_GAP and not has_warm_start and checkpoint is None and _is_well_conditioned(problem):
        return [Leg(multipliers, lambda history: len(history) >= _MOST_FIRST_ROUNDS), *legs]
    return legs


def follow(legs: Sequence[Leg], run: Run, warm_start: WarmStart | None) -> Status:
    """Each solver goes on from the best answer so far, if it can. The solution names all that ran."""
    status = Status.STALLED
    for number, (solver, gives_up) in enumerate(legs):
        if number > 0:
            warm_start = run.hand_over_to(solver.name)
        with run.giving_up_when(gives_up):
            status = solver.solve(run, warm_start)
        if reason := run.reason_to_stop():
            return reason
        if status is Status.CANCELLED:
            break
    return status


def is_surface_like(problem: Problem) -> bool:
    """Whether the graph has small separators, as curves, sheets, meshes and roads do."""
    allowed = _WIDE_SEPARATOR if problem.is_wide else _SURFACE_SEPARATOR
    return problem.level_sizes.max() ** 2 <= allowed * problem.n_nodes


def _is_well_conditioned(problem: Problem) -> bool:
    if problem.hops_across <= _FEW_HOPS or (problem.term.is_soft and not problem.is_wide):
        return True
    return (
        problem.hops_across**2 <= _SURFACE_HOPS**2 * problem.n_nodes
        and problem.lengths.min() == problem.lengths.max()
    )


def _has_outgrown_low_rank(history: Sequence[Progress]) -> bool:
    return history[-1].rank > _HIGHEST_LOW_RANK or len(history) > _MOST_LOW_RANK_ITERATIONS


def _multiplier_work(problem: Problem, history: Sequence[Progress]) -> float:
    return sum(_WORK_A_ROUND + _WORK_AN_EDGE_AXIS * problem.n_edges * progress.rank for progress in history)
