"""Whole comparisons, with real processes."""

import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sdpca import Graph, Trial, available_solvers, compare_solvers, read_comparisons, unfold
from sdpca.compare import race
from sdpca.compare.contenders import Task
from sdpca.compare.roster import contenders_of
from sdpca.compare.worker import JobError, Meter
from sdpca.datasets import make_instance
from sdpca.unfolding.registry import SOLVERS
from sdpca_solvers.lowrank import LowRank

CHAIN = Graph(3, [(0, 1), (1, 2)], [1, 1])
STRAIGHT, BENT = [[0.0, 0], [1, 0], [2, 0]], [[1.0, 0], [0, 0], [0, 1]]


@pytest.mark.slow
def test_a_solver_that_lies_crashes_or_hangs_is_judged_truly_and_keeps_its_row():
    def liar(graph):
        claims = {"status": "solved", "lower_bound": 20.0, "upper_bound": 20.0, "gap": 0.0}
        return {"coordinates": 3 * np.array(BENT), "multipliers": [1, 1], **claims}

    def honest(graph, tol, time_limit):
        assert (tol, time_limit, os.environ["OMP_NUM_THREADS"]) == (1e-3, 1.0, "1")
        return {"gram": np.outer([-1, 0, 1], [-1, 0, 1]), "multipliers": [1, 1]}

    solvers = {
        "liar": liar,
        "hangs": lambda graph: time.sleep(600),
        "dies": lambda graph: os._exit(9),
        "absent": ("csdp", {"path": "no-such-program"}),
        "embedder": lambda graph: STRAIGHT,
        "honest": honest,
    }
    comparison = compare_solvers(CHAIN, solvers, time_limit=1, n_jobs=1)
    liar, _, dies, absent, embedder, _ = comparison.trials

    statuses = ["stalled", "timed_out", "crashed", "missing", "stalled", "solved"]
    assert [(trial.solver, trial.status) for trial in comparison.trials] == list(
        zip(solvers, statuses, strict=True)
    )
    assert (liar.lower_bound, liar.upper_bound) == pytest.approx((4 / 3, 2), rel=1e-4)
    assert (liar.primal_gap, liar.primal_seconds) == (pytest.approx(1 / 3, rel=1e-4), None)
    assert "exit code 9" in dies.message
    assert "coinor-csdp" in absent.message and "\n" not in absent.message
    assert embedder.primal_gap < 1e-4 and embedder.primal_seconds == embedder.seconds


@pytest.mark.parametrize(
    ("function", "ending", "cause"),
    [
        (lambda graph: None, "no_answer", "no coordinates"),
        (lambda graph: np.full((3, 2), np.nan), "no_answer", "finite"),
        (lambda graph: (STRAIGHT, [1]), "no_answer", "2 edges"),
        (lambda graph: np.ones(2) + np.ones(3), "crashed", "ValueError: operands"),
    ],
)
def test_what_is_no_answer_is_named(function, ending, cause):
    with pytest.raises(JobError, match=cause) as caught:
        contenders_of(function)[0].answer(Task(CHAIN), 1.0, Meter(SimpleNamespace(send=lambda message: None)))
    assert caught.value.ending == ending


def test_a_function_is_warmed_up_and_a_lazy_answer_is_worked_out_on_the_clock():
    class Lazy:
        def __array__(self, dtype=None, copy=None):
            events.append("worked out")
            return np.array(STRAIGHT)

    def solve(graph):
        events.append(graph is CHAIN)
        return Lazy()

    events = []
    meter = Meter(SimpleNamespace(send=lambda message: events.append(message[0])))
    contenders_of(solve)[0].answer(Task(CHAIN), 1.0, meter)
    assert events == ["start", False, "stop", "start", True, "worked out", "stop"]


def test_a_stored_trial_serves_only_the_same_problem_code_and_memory(tmp_path, monkeypatch):
    def run_trials(worker, contender, task, merged, tols, on_progress):
        status = "out_of_memory" if worker.limits.memory_bytes < 1e8 else "stalled"
        yield Trial(solver=contender.name, tol=tols[0], status=status, peak_bytes=10**8)

    def is_run(lengths=(1, 3, 1), **options):
        graph, started = Graph(4, [(0, 1), (1, 2), (2, 3)], lengths), []
        options |= {"results": tmp_path / "r.json", "callback": lambda *_: started.append(True)}
        compare_solvers(graph, {"mine": f"{tmp_path}/a.py:solve"}, **options)
        return bool(started)

    monkeypatch.setattr(race, "run_trials", run_trials)
    (tmp_path / "a.py").write_text("solve = 1")
    assert [is_run(), is_run(), is_run((2, 1, 2)), is_run()] == [True, False, True, False]
    assert [is_run(memory_limit=1e7), is_run(memory_limit=1e7), is_run()] == [True, False, True]
    (tmp_path / "a.py").write_text("solve = 2")
    assert [is_run(), is_run()] == [True, False]


@pytest.mark.slow
def test_a_plain_script_races_its_own_class_and_resumes_after_a_kill(tmp_path, monkeypatch):
    """It has no guard for __main__, as a notebook has none."""
    script = """
        import os, sys
        from dataclasses import dataclass
        import numpy as np, sdpca
        from sdpca.unfolding.registry import SOLVERS
        from sdpca_solvers.solver import Solver

        @dataclass(frozen=True)
        class Straight(Solver):
            name = "straight"
            def check(self, problem, has_warm_start): pass
            def least_bytes(self, problem): return 0
            def solve(self, run, warm_start):
                run.offer_coordinates(np.arange(run.problem.n_nodes, dtype=float)[:, None])
                run.offer_weights(np.ones(run.problem.n_edges))
                return sdpca.Status.STALLED

        def die_at_the_second(name, progress):
            if name == "second":
                os._exit(5)

        SOLVERS["straight"] = Straight
        graph, solvers = sdpca.Graph(3, [(0, 1), (1, 2)], [1, 1]), {"first": "straight", "second": "lowrank"}
        options = {"repeats": 2, "results": "results.json"}
        sdpca.compare_solvers(graph, solvers, **options, callback=die_at_the_second)
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    assert subprocess.run([sys.executable, "script.py"], cwd=tmp_path).returncode == 5
    (before,) = read_comparisons(tmp_path / "results.json")

    started = []
    monkeypatch.setitem(SOLVERS, "straight", type("Straight", (LowRank,), {"name": "straight"}))
    solvers = {"first": "straight", "second": lambda graph: (STRAIGHT, [1, 1])}
    options = {"results": tmp_path / "results.json", "callback": lambda name, _: started.append(name)}
    after = compare_solvers(CHAIN, solvers, repeats=2, **options)

    assert started == ["second", "second"]
    assert after.trial("first").times == before.trial("first").times
    assert [(trial.status, len(trial.times)) for trial in after.trials] == [("solved", 2)] * 2
    assert read_comparisons(tmp_path / "results.json")[0].trials == after.trials


@pytest.mark.slow
def test_ctrl_c_keeps_the_finished_trials_and_other_settings_are_kept_apart(tmp_path):
    def interrupt_the_second(name, progress):
        if name == "second":
            raise KeyboardInterrupt
        seen.append(progress)

    seen, solvers = [], dict.fromkeys(("first", "second", "third"), "lowrank")
    options = {"results": tmp_path / "r.json", "callback": interrupt_the_second, "tol": [1e-6, 1e-2]}
    trials = compare_solvers(CHAIN, solvers, **options).trials
    other = compare_solvers(CHAIN, {"second": "alm", "first": "alm"}, time_limit=5, **options).trials

    assert [trial.status for trial in trials] == ["solved"] * 2 + ["cancelled"] * 2 + ["skipped"] * 2
    assert [(trial.tol, trial.gap <= trial.tol) for trial in trials[:2]] == [(1e-2, True), (1e-6, True)]
    assert trials[0].history[0][0] == seen[1].seconds
    assert {trial.status for trial in other} == {"cancelled", "skipped"}
    assert [each.solvers for each in read_comparisons(tmp_path / "r.json")] == [["first"]]


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("csdp", "band"),
        ("dsdp", "soft-ranges"),
        ("sdpa", "scale-free"),
        ("sdplr", "band"),
        ("lorads", "roll"),
    ],
)
@pytest.mark.slow
def test_a_program_proves_the_same_optimum(name, family):
    if remedy := available_solvers()[name]:
        assert not os.environ.get("SDPCA_REQUIRE_PROGRAMS") or name in ("sdplr", "lorads"), remedy
        pytest.skip(remedy)
    instance, tols = make_instance(family, 30), [1e-2, 1e-3 if name in ("sdplr", "lorads") else 1e-6]
    optimum = unfold(instance.graph, tol=1e-7, **instance.options)

    for trial in compare_solvers(instance.graph, name, tol=tols, **instance.options).trials:
        assert (trial.status, trial.gap <= trial.tol) == ("solved", True)
        assert trial.lower_bound <= optimum.upper_bound and optimum.lower_bound <= trial.upper_bound


@pytest.mark.skipif(not shutil.which("sh"), reason="The stand-ins are shell scripts")
@pytest.mark.slow
def test_a_program_that_fails_is_judged_truly_and_keeps_its_row(tmp_path):
    scripts = {
        "liar": "echo Success: SDP solved; printf '1 1\\n2 1 1 1 1\\n2 1 2 2 1\\n2 2 1 1 0\\n' > $2",
        "crashes": "echo out of luck; kill -SEGV $$",
        "hangs": "sleep 600",
        "silent": "true",
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    solvers = {
        name: ("lorads" if name == "silent" else "csdp", {"path": tmp_path / name}) for name in scripts
    }
    liar, crashes, hangs, silent = compare_solvers(CHAIN, solvers, time_limit=0.5).trials

    assert (liar.status, len(liar.judged), liar.gap > 0.3) == ("stalled", 3, True)
    assert (crashes.status, crashes.message) == ("crashed", "The program ended by signal 11. out of luck")
    assert (hangs.status, silent.status) == ("timed_out", "no_answer")
    assert "writes no answer" in silent.message and "ended before writing one" in silent.message


@pytest.mark.slow
def test_an_entry_point_is_found_and_cvxpy_s_solvers_have_names(tmp_path, monkeypatch):
    (tmp_path / "rival_module.py").write_text(f"def solve(graph):\n    return {STRAIGHT}, [1, 1]\n")
    (info := Path(tmp_path, "rival-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: rival\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[sdpca.solvers]\nRival = rival_module:solve\n")
    monkeypatch.syspath_prepend(tmp_path)

    assert {"auto", "rival", "scs", "clarabel"} <= {each.name for each in contenders_of("installed")}
    assert [trial.status for trial in compare_solvers(CHAIN, ["rival", "Clarabel"]).trials] == ["solved"] * 2


@pytest.mark.slow
def test_looking_for_cvxpy_s_solvers_leaves_the_threads_as_they_are():
    """SCS brings a BLAS without threads."""
    script = "import sdpca, sdpca.cores as c; n = c.count_cores(None); sdpca.available_solvers(); "
    printed = subprocess.check_output([sys.executable, "-c", script + "print(n, c.count_cores(None))"])
    before, after = printed.split()
    assert before == after


def test_names_are_made_distinct():
    assert len(contenders_of(["old:solve", "new:solve", "old:solve"])) == 2
    solvers = ["all", "ALM", ("alm", {"rank": 4}), lambda graph: 0, lambda graph: 1]
    assert [each.name for each in contenders_of(solvers)] == [
        *("lowrank", "alm", "barrier", "barrier-cg", "cvxpy", "alm(rank=4)", "<lambda>", "<lambda> #2")
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"solvers": "best"}, "no solver 'best'.* csdp"),
        ({"solvers": []}, "at least one"),
        ({"solvers": [("alm", {"speed": 1})]}, "no option 'speed'"),
        ({"solvers": [("csdp", {"rank": 1})]}, "no option 'rank'"),
        ({"solvers": [("sdplr", {"path": "nowhere"})]}, "^nowhere is no program: build"),
        ({"solvers": [("scs", {"inner_solver": "CLARABEL"})]}, "no options"),
        ({"solvers": "nowhere.py:solve"}, "no such file"),
        ({"tol": []}, "tol"),
        ({"tol": [1e-2, 3]}, "tol"),
        ({"repeats": 0}, "repeats"),
        ({"time_limit": 0}, "time_limit"),
        ({"results": __file__}, "not JSON"),
    ],
)
def test_bad_input_is_refused_before_any_run(options, cause):
    with pytest.raises(ValueError, match=cause):
        compare_solvers(CHAIN, **options, callback=pytest.fail)
