import json
import math
from dataclasses import replace
from pathlib import Path

import pytest

from sdpca import Comparison, Trial, read_comparisons
from sdpca.compare.records import Bounds
from sdpca.compare.results_file import write_comparisons
from sdpca.report.standings import Column, Standings, render_standings

FORMAT_1 = Path(__file__).with_name("results_format_1.json")


def comparison(title, processor="Fast", **outcomes):
    trials = tuple(
        Trial(solver=name, tol=1e-3, status=status, seconds=seconds, times=(seconds,) * (status == "solved"))
        for name, (status, seconds) in outcomes.items()
    )
    return Comparison(
        title=title, n_nodes=5, n_edges=4, time_limit=9.0, trials=trials, machine={"processor": processor}
    )


def test_format_1_opens_whole():
    stored, comparisons = json.loads(FORMAT_1.read_text()), read_comparisons(FORMAT_1)
    trials = [trial for each in comparisons for trial in each.trials]

    assert [(each.title, each.n_nodes, each.time_limit) for each in comparisons] == [
        ("roll 100", 100, 3),
        ("pbmc", 700, 3),
    ]
    assert (comparisons[0].machine, comparisons[0].tols) == (stored["machine"], [0.01])
    for run, trial in zip(stored["runs"], trials, strict=True):
        assert {name: getattr(trial, name) for name in run if hasattr(trial, name)}.items() <= run.items()


def test_the_released_output_of_the_command_opens(tmp_path):
    trial = {
        "solver": "lowrank",
        "status": "solved",
        "seconds": 2.0,
        "history": [{"seconds": 1.0, "gap": None}],
    }
    printed = {
        "input": "a.csv",
        "n_points": 3,
        "n_edges": 2,
        "tol": 0.01,
        "time_limit": 60.0,
        "solvers": [trial],
    }
    (tmp_path / "r.json").write_text(json.dumps(printed), encoding="utf-16")
    (found,) = read_comparisons(tmp_path / "r.json")[0].trials
    assert (found.tol, found.times, found.history) == (0.01, (2.0,), ((1.0, None),))


def test_infinite_bounds_survive_strict_json(tmp_path):
    shared = {"solver": "a", "lower_bound": -math.inf, "gap": math.inf, "certificate": "factorised"}
    trials = (
        Trial(tol=0.1, status="infeasible", upper_bound=-math.inf, **shared),
        Trial(
            tol=0.01,
            status="stalled",
            upper_bound=math.inf,
            judged=(Bounds(1.0, -math.inf, math.inf),),
            **shared,
        ),
    )
    write_comparisons(tmp_path / "r.json", [replace(comparison("p"), trials=trials)])

    json.loads((tmp_path / "r.json").read_text(), parse_constant=pytest.fail)
    assert read_comparisons(tmp_path / "r.json")[0].trials == trials


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"comparisons": [', "not JSON"),
        ('{"methods": []}', "no comparison"),
        ('{"format_version": 3, "comparisons": []}', "Upgrade"),
        ('{"format_version": 2, "comparisons": [{"input": "a"}]}', "damaged"),
    ],
)
def test_a_faulty_file_names_its_cause(tmp_path, text, cause):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_comparisons(tmp_path / "r.json")


def test_two_machines_stand_side_by_side_and_only_solved_runs_count():
    standings = Standings(
        {
            "here": [
                comparison("<b>p</b>", a=("solved", 1.0), b=("solved", 8.0)),
                comparison("q", a=("solved", 2.0), b=("solved", 4.0)),
                comparison("r", a=("stalled", 0.1), b=("solved", 5.0)),
                comparison("s", a=("timed_out", 9.0), b=("crashed", 0.1)),
            ],
            "there": [comparison("q", "Slow", a=("solved", 6.0))],
        }
    )
    table, profile = standings.table(1e-3), standings.profile(1e-3)

    assert table[0][3:] == ["a (here)", "a (there)", "b (here)"]
    assert table[2] == ["q", "5", "4", "2.00", "6.00", "4.00"]
    assert [row[3:] for row in table[-2:]] == [
        ["2 of 4", "1 of 1", "3 of 4"],
        ["1.0 on 2", "3.0 on 1", "4.0 on 2"],
    ]
    assert profile[Column("b", "here")] == ([1, 1, 2, 8, 16], [0.25, 0.25, 0.5, 0.75, 0.75])
    page = render_standings(standings).decode()
    assert "&lt;b&gt;p&lt;/b&gt;" in page and "there: Slow, a limit of 9 s." in page
