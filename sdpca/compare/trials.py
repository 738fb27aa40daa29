"""One contender on one task, from the loosest gap to the tightest: run apart, then judged."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from sdpca.compare.contenders import REASONS_TO_FALL_SHORT, Answer, Contender, Task
from sdpca.compare.isolation import Measurement, Worker
from sdpca.compare.records import Bounds, Trial
from sdpca.exchange.judging import Judgement, judge_answer
from sdpca.graph.merging import MergedGraph
from sdpca_solvers import Progress
from sdpca_solvers.solution import relative_gap

_MOST_STEPS = 500


def run_trials(
    worker: Worker,
    contender: Contender,
    task: Task,
    merged: MergedGraph,
    tols: Sequence[float],
    on_progress: Callable[[Progress], object] | None = None,
) -> Iterator[Trial]:
    """A trial for each of the descending gaps. One that is out of reach stands for the tighter ones too.

    A program stops by its own measure of accuracy. While its answer falls short it is asked for more, and
    only the run that gave the last answer is timed.
    """
    trial, limit = Trial(solver=contender.name, tol=math.inf, status="stalled"), worker.limits.seconds
    sequel: Contender | None = None
    for tol in tols:
        is_reached = trial.status == "solved" and trial.gap is not None and trial.gap <= tol
        # Of a program that stalled, all that it can give was asked for already.
        if (
            is_reached
            or trial.status not in ("solved", "stalled")
            or (trial.status == "stalled" and trial.judged[1:])
        ):
            yield replace(trial, tol=tol)
            continue
        trial = (
            replace(trial, tol=tol, times=()) if sequel else Trial(solver=contender.name, tol=tol, status="")
        )
        while True:
            job = partial((sequel or contender).answer, replace(task, tol=tol), limit)
            measured = worker.run(job, on_progress)
            trial = _with_costs(trial, measured)
            if measured.ending != "returned":
                trial = _ended(trial, measured)
                break
            answer, sequel = measured.value, measured.value.sequel
            judgement = judge_answer(merged, answer.coordinates, answer.multipliers, tol)
            trial = _with_verdict(_with_bounds(trial, judgement), answer, limit)
            if trial.status != "stalled" or sequel is None:
                break
        yield trial


def _with_costs(trial: Trial, measured: Measurement) -> Trial:
    if measured.ending == "refused":
        return trial
    steps = measured.notes[:: -math.ceil(len(measured.notes) / _MOST_STEPS) or 1][::-1]
    history = tuple(
        (step.seconds, step.gap if math.isfinite(step.upper_bound) and math.isfinite(step.gap) else None)
        for step in steps
    )
    peak_bytes = max(trial.peak_bytes or 0, measured.peak_bytes or 0) or None
    return replace(trial, seconds=measured.seconds, peak_bytes=peak_bytes, history=history)


def _ended(trial: Trial, measured: Measurement) -> Trial:
    """A program that is stopped keeps its earlier answers."""
    if measured.ending == "timed_out" and trial.judged:
        return replace(trial, status="time_limit")
    return replace(trial, status=measured.ending, message=" ".join(measured.value.split()))


def _with_bounds(trial: Trial, judgement: Judgement) -> Trial:
    """Each the best of its answers so far, and a proven one rather than an estimate."""
    assert trial.seconds is not None
    if trial.lower_bound is None or judgement.lower_bound > trial.lower_bound:
        trial = replace(trial, lower_bound=judgement.lower_bound, rank=judgement.rank)
    if trial.upper_bound is None or (judgement.certificate == "estimated", judgement.upper_bound) < (
        trial.certificate == "estimated",
        trial.upper_bound,
    ):
        trial = replace(trial, upper_bound=judgement.upper_bound, certificate=judgement.certificate)
    assert trial.seconds is not None and trial.lower_bound is not None and trial.upper_bound is not None
    bounds = Bounds(trial.seconds, trial.lower_bound, trial.upper_bound)
    return replace(trial, gap=relative_gap(*bounds[1:]), judged=(*trial.judged, bounds))


def _with_verdict(trial: Trial, answer: Answer, time_limit: float) -> Trial:
    assert trial.seconds is not None and trial.gap is not None
    is_proven = trial.certificate != "estimated"
    is_within = is_proven and trial.gap <= trial.tol
    if trial.seconds > time_limit:
        message = f"It reached a gap of {trial.tol:g} only after the time limit." if is_within else None
        return replace(trial, status="time_limit", message=message)
    if is_proven and trial.upper_bound == -math.inf:
        return replace(trial, status="infeasible")
    if is_within:
        return replace(trial, status="solved", times=(trial.seconds,))
    message = (
        "It gave no multipliers to prove a gap with. Its primal gap shows how near it came."
        if answer.multipliers is None
        else None
    )
    return replace(
        trial,
        status=answer.status.value if answer.status in REASONS_TO_FALL_SHORT else "stalled",
        message=message,
    )


def with_repeat(earlier: Trial, repeat: Trial) -> Trial:
    """A trial that was solved so far, and one more run of it."""
    times = (*earlier.times, *repeat.times)
    if repeat.status != "solved":
        message = f"It reached a gap of {earlier.tol:g} in {len(times)} of {len(times) + 1} repeats."
        return replace(repeat, times=times, message=" ".join(filter(None, [message, repeat.message])))
    wider = max(earlier, repeat, key=lambda trial: trial.gap or 0.0)
    peak_bytes = max(earlier.peak_bytes or 0, repeat.peak_bytes or 0) or None
    return replace(wider, seconds=median(times), times=times, peak_bytes=peak_bytes)
