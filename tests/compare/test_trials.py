import numpy as np
import pytest

from sdpca import Graph, Status, neighbor_graph, unfold
from sdpca.compare import Limits, OwnSolver, Task, run_trials
from sdpca.compare.judging import judge, notable_rank
from sdpca.compare.solvers import Answer
from sdpca.datasets import swiss_roll

# A straight chain of three has variance 2, and equal weights prove it.
CHAIN = Task(Graph(3, [(0, 1), (1, 2)], [1, 1]))
STRAIGHT, BENT = np.array([[0.0, 0], [1, 0], [2, 0]]), np.array([[1.0, 0], [0, 0], [0, 1]])


@pytest.mark.parametrize(
    ("coordinates", "claim", "status", "lower_bound"),
    [
        (STRAIGHT, Status.MAX_ITER, "solved", 2),
        (BENT, Status.SOLVED, "stalled", 4 / 3),
        (10 * BENT, Status.TIME_LIMIT, "time_limit", 4 / 3),
        (np.nan * BENT, Status.INFEASIBLE, "stalled", 0),
    ],
)
def test_the_judge_goes_by_the_answer_and_not_the_claim(coordinates, claim, status, lower_bound):
    solution = judge(CHAIN, Answer(coordinates, np.ones(2), claim))

    assert solution.status == status
    assert (solution.lower_bound, solution.upper_bound) == pytest.approx((lower_bound, 2), rel=1e-5)


def test_the_judge_upholds_an_answer_that_only_just_passes(verified_gap):
    graph = neighbor_graph(swiss_roll(200)[0])
    own = unfold(graph)
    judged = judge(Task(graph, tol=own.gap), Answer(own.coordinates, own.multipliers, own.status))

    assert judged.status == "solved"
    assert judged.gap == pytest.approx(verified_gap(graph, own), rel=0.01)


def test_the_rank_leaves_out_dust():
    dusty = STRAIGHT + np.array([[0, 0], [0, 0.01], [0, 0]])
    solution = judge(CHAIN, Answer(dusty, np.ones(2), Status.SOLVED))
    assert (notable_rank(solution, tol=1e-3), notable_rank(solution, tol=1e-5)) == (1, 2)


def test_ctrl_c_keeps_the_finished_trials_and_skips_the_rest():
    def interrupt_the_second(name):
        if name == "second":
            raise KeyboardInterrupt

    contenders = [OwnSolver(name, "lowrank") for name in ("first", "second", "third")]
    seen = []
    trials = run_trials(contenders, CHAIN, Limits(60.0), interrupt_the_second, seen.append)

    assert [trial.status for trial in trials] == ["solved", "cancelled", "skipped"]
    assert trials[0].lower_bound == pytest.approx(2, rel=1e-3)
    assert trials[0].history == tuple(seen) != ()
