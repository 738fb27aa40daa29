import importlib
import math
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from sdpca.compare import isolation
from sdpca.compare.isolation import Limits, run_isolated

pytestmark = pytest.mark.slow

AMPLE = Limits(60.0)


@pytest.fixture
def jobs(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("isolated_jobs")


def survivors(pids):
    """Those still running after a generous wait. A zombie has ended, and waits only to be reaped."""
    for _ in range(200):
        running = []
        for pid in pids:
            with suppress(psutil.NoSuchProcess):
                running += [pid] if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE else []
        if not running:
            break
        time.sleep(0.05)
    return running


def test_a_job_returns_its_value_and_leaves_no_output_or_file(jobs, capfd):
    result = run_isolated(jobs.returns, AMPLE)
    n_bytes, folder = result.value

    assert (result.ending, result.notes) == ("returned", ["half way"])
    assert result.peak_bytes > n_bytes
    assert not Path(folder).exists()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("job", "ending", "message"),
    [
        ("refuses", "refused", "Too large."),
        ("fails", "crashed", "LinAlgError: Singular matrix"),
        ("dies", "crashed", "The process ended with exit code 7. last words"),
        ("hoards", "out_of_memory", "Stopped at the limit of 0.4 GB."),
    ],
)
def test_each_failure_is_recorded_as_what_it_is(jobs, job, ending, message):
    result = run_isolated(getattr(jobs, job), Limits(60.0, 4e8))
    assert (result.ending, result.value) == (ending, message)


def test_a_time_out_ends_the_job_and_its_programs(jobs):
    result = run_isolated(jobs.hangs_with_a_program, Limits(0.5))

    assert result.ending == "timed_out"
    assert survivors(result.notes[0]) == []


def test_ctrl_c_ends_the_job_and_its_programs(jobs):
    def interrupt(_):
        raise KeyboardInterrupt

    result = run_isolated(jobs.hangs_with_a_program, AMPLE, interrupt)

    assert result.ending == "cancelled"
    assert survivors(result.notes[0]) == []


def test_a_killed_parent_leaves_no_orphan(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = (
        "import isolated_jobs as jobs; from sdpca.compare.isolation import Limits, run_isolated;"
        "run_isolated(jobs.hangs_with_a_program, Limits(60), lambda pids: print(*pids, flush=True))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, stdout=subprocess.PIPE
    ) as parent:
        pids = [int(pid) for pid in parent.stdout.readline().split()]
        parent.kill()

    assert len(pids) == 2
    assert survivors(pids) == []


@pytest.mark.parametrize(
    ("note_at", "end_at", "ending"), [(9, 20, "returned"), (9, 23, "timed_out"), (11, 14, "timed_out")]
)
def test_only_a_step_begun_within_the_limit_may_end(note_at, end_at, ending, monkeypatch):
    """A limit of 10 s has 2 s of grace, and a step may be as long as the one before."""
    messages = {
        1: ("start", isolation.Block()),
        1 + note_at: ("note", "a step"),
        1 + end_at: ("returned", None),
    }

    class Job:
        now = 0

        def poll(self, _):
            self.now += 1
            return self.now in messages

        def recv(self):
            return messages[self.now]

    job = Job()
    monkeypatch.setattr(isolation, "perf_counter", lambda: job.now)
    watch = isolation._Watch(psutil.Process(), Limits(10.0, math.inf), None)
    assert watch.follow(job)[0] == ending
