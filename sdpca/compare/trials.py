"""One contender on one task: run apart, then judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

from sdpca.compare.isolation import Limits, run_isolated
from sdpca.compare.judging import judge, notable_rank
from sdpca.compare.solvers import Contender, Task
from sdpca_solvers import Progress


class _HasStatus(Protocol):
    @property
    def status(self) -> str: ...


Entrant = TypeVar("Entrant")
Record = TypeVar("Record", bound=_HasStatus)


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
    # A graph that no solver could take is bad input, not a refusal by each.
    task.merged()

    def run(contender: Contender) -> Trial:
        on_start(contender.name)
        return run_trial(contender, task, limits, on_progress)

    return in_turn(
        contenders, run, lambda one, status, why: Trial(solver=one.name, status=status, message=why)
    )


def in_turn(
    entrants: Sequence[Entrant],
    run: Callable[[Entrant], Record],
    unrun: Callable[[Entrant, str, str], Record],
) -> list[Record]:
    """One after another, so that each has every core. Ctrl-C cancels one and skips the rest.

    `unrun` makes the record of those from a status and a message.
    """
    records: list[Record] = []
    for entrant in entrants:
        if any(record.status == "cancelled" for record in records):
            records.append(unrun(entrant, "skipped", "Not started."))
            continue
        try:
            records.append(run(entrant))
        except KeyboardInterrupt:
            records.append(unrun(entrant, "cancelled", "Interrupted."))
    return records
