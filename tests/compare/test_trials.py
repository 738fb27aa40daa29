"""The rules of a trial, with a worker that only plays back answers."""

import numpy as np
import pytest

from sdpca import Graph, Status
from sdpca.compare import Limits
from sdpca.compare.contenders import Answer, OwnSolver, Task
from sdpca.compare.isolation import Measurement
from sdpca.compare.trials import run_trials, with_repeat

CHAIN = Task(Graph(3, [(0, 1), (1, 2)], [1, 1]))
SOLVER = OwnSolver("solver", "lowrank")


def answer(gap, seconds, status=Status.STALLED, goes_on=False):
    """A chain bent by an angle has the variance (4 + 2 cos(angle)) / 3, and at best 2."""
    angle = np.arccos(1 - 3 * gap)
    coordinates = np.array([[-1, 0], [0, 0], [np.cos(angle), np.sin(angle)]])
    value = Answer(coordinates, np.ones(2), status, SOLVER if goes_on else None)
    return Measurement(ending="returned", value=value, seconds=seconds)


def trials_of(measurements, tols=(1e-2, 1e-4)):
    class Player:
        limits = Limits(10.0)

        def run(self, job, on_note):
            return measurements.pop(0)

    trials = list(run_trials(Player(), SOLVER, CHAIN, CHAIN.merged(), tols))
    assert measurements == []
    return trials


KILLED = Measurement(ending="timed_out", value="Stopped.", seconds=12.0)
CASES = {
    "each gap has its run": ([answer(5e-3, 1), answer(0, 3)], [("solved", 1), ("solved", 3)]),
    "one answer serves both": ([answer(0, 2)], [("solved", 2), ("solved", 2)]),
    "late": ([answer(5e-3, 9), answer(0, 10.1)], [("solved", 9), ("time_limit", 10.1)]),
    "late for both": ([answer(0, 10.1)], [("time_limit", 10.1)] * 2),
    "a false claim": (
        [answer(0.1, 1, Status.SOLVED), answer(0.1, 2, Status.INFEASIBLE)],
        [("stalled", 1), ("stalled", 2)],
    ),
    "a true reason": ([answer(0.1, 4, Status.MAX_ITER)], [("max_iter", 4)] * 2),
    "killed": ([KILLED], [("timed_out", 12)] * 2),
    "stages": (
        [answer(0.1, 1, goes_on=True), answer(1e-3, 2, goes_on=True), answer(5e-4, 5, goes_on=True), KILLED],
        [("solved", 2), ("time_limit", 12)],
    ),
}


@pytest.mark.parametrize(("measurements", "expected"), CASES.values(), ids=CASES)
def test_only_a_proven_gap_within_the_limit_is_solved(measurements, expected):
    trials = trials_of(list(measurements))
    assert [(trial.status, trial.seconds) for trial in trials] == expected
    assert [trial.times for trial in trials] == [(time,) * (status == "solved") for status, time in expected]


def test_a_program_that_is_killed_keeps_its_best_answer():
    (trial,) = trials_of([answer(0.01, 1, goes_on=True), answer(0.2, 3, goes_on=True), KILLED], [1e-4])

    assert trial.gap == pytest.approx(0.01, rel=1e-3)
    assert trial.primal_standing(1.9801, 10.0) == {
        "primal_gap": pytest.approx(1 - 1.98 / 1.9801),
        "primal_seconds": 1,
    }
    assert trial.primal_standing(1.9801, 0.5)["primal_seconds"] is None


def test_repeats_give_their_median_and_widest_gap_and_all_must_succeed():
    runs = [
        trials_of([answer(gap, seconds)], [1e-2])[0]
        for gap, seconds in [(1e-3, 9), (5e-3, 1), (0, 2), (0.1, 3)]
    ]
    three = with_repeat(with_repeat(runs[0], runs[1]), runs[2])
    four = with_repeat(three, runs[3])

    assert (three.status, three.seconds, three.times) == ("solved", 2, (9, 1, 2))
    assert three.gap == pytest.approx(5e-3, rel=0.05)
    assert (four.status, four.message) == ("stalled", "It reached a gap of 0.01 in 3 of 4 repeats.")
