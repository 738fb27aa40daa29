import pytest

from sdpca import Trial, read_comparisons
from sdpca.compare import race

pytestmark = pytest.mark.slow


def test_what_is_out_of_reach_is_skipped_on_larger_graphs_and_a_crash_is_not(
    load, monkeypatch, tmp_path, capsys
):
    def run_trials(worker, contender, task, merged, tols, on_progress):
        for tol in tols:
            status = {"alm": "crashed", "auto": "solved" if tol > 1e-6 else "time_limit"}[contender.name]
            yield Trial(
                solver=contender.name,
                tol=tol,
                status=status,
                seconds=3.0,
                times=(3.0,) * (status == "solved"),
            )

    monkeypatch.setattr(race, "run_trials", run_trials)
    load("suite").main(
        f"--families roll scale-free --sizes 20 500 --solvers auto alm --output {tmp_path}".split()
    )
    small, large, other, _ = read_comparisons(tmp_path / "results.json")

    assert [each.trial("auto").status for each in (small, large, other)] == [
        "time_limit",
        "skipped",
        "time_limit",
    ]
    assert large.trial("auto").message == "It missed this gap on roll with 20 nodes."
    assert (large.trial("auto", 1e-3).status, large.trial("alm").status) == ("solved", "crashed")
    assert "| roll | 500 |" in (tmp_path / "results.md").read_text(encoding="utf-8")
    assert "auto is fastest on 2 of 2" in capsys.readouterr().out
