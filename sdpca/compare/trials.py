"""One contender on one task: run apart, then judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sdpca.compare.isolation import Limits, run_isolated
from sdpca.compare.judging import judge, notable_rank
from sdpca.compare.solvers import Contender, Task
from sdpca_solvers import Progress


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The bounds, gap, rank and certificate are the judge's, and None without an answer.

    Attributes
    ----------
    status : str
        A `Status` if there was an answer. Otherwise "refused", "timed_out", "out_of_memory", "crashed",
        "cancelled" or "skipped", and ``message`` says more.
    history : tuple of Progress
        What the contender reported as it ran. It is not judged.
    """

    solver: str
    status: str
    message: str | None = None
    seconds: float | None = None
    peak_bytes: int | None = None
    lower_bound: float | None = None
    upper_bound: float | None = None
    gap: float | None = None
    rank: int | None = None
    certificate: str | None = None
    history: tuple[Progress, ...] = ()


def run_trial(
    contender: Contender, task: Task, limits: Limits, on_progress: Callable[[Progress], object] | None = None
) -> Trial:
    measured = run_isolated(partial(contender.answer, task, limits.seconds), limits, on_progress)
    if measured.ending == "refused":
        return Trial(solver=contender.name, status="refused", message=measured.value)
    trial = Trial(
        solver=contender.name,
        status=measured.ending,
        seconds=measured.seconds,
        peak_bytes=measured.peak_bytes,
        history=tuple(measured.notes),
    )
    if measured.ending != "returned":
        return replace(trial, message=measured.value)
    solution = judge(task, measured.value)
    return replace(
        trial,
        status=solution.status.value,
        lower_bound=solution.lower_bound,
        upper_bound=solution.upper_bound,
        gap=solution.gap,
        rank=notable_rank(solution, task.tol),
        certificate=solution.certificate,
    )


def run_trials(
    contenders: Sequence[Contender],
    task: Task,
    limits: Limits,
    on_start: Callable[[str], object],
    on_progress: Callable[[Progress], object],
) -> list[Trial]:
    """One after another, so that each has every core. Ctrl-C cancels one and skips the rest."""
    # A graph that no solver could take is bad input, not a refusal by each.
    task.merged()
    trials: list[Trial] = []
    for contender in contenders:
        if trials and trials[-1].status in ("cancelled", "skipped"):
            trials.append(Trial(solver=contender.name, status="skipped", message="Not started."))
            continue
        try:
            on_start(contender.name)
            trials.append(run_trial(contender, task, limits, on_progress))
        except KeyboardInterrupt:
            trials.append(Trial(solver=contender.name, status="cancelled", message="Interrupted."))
    return trials
