import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sdpca.dimension.spectra
from sdpca import intrinsic_dimension, local_dimension
from sdpca.cli import main

POINTS = np.random.default_rng(0).random((120, 3)).round(6)
GROUPS, TIMES = np.arange(120) // 10, np.arange(120) % 10 / 4


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = np.c_[GROUPS, POINTS, TIMES]
    np.savetxt("in.csv", table, "%g", ",", header="who,x,y,z,when", comments="")
    np.save("in.npy", table)
    np.savez("in.npz", X=POINTS, who=GROUPS, when=TIMES, word=["one"] * 120, some=["", "a"] * 60)
    np.save("few.npy", POINTS[:5])
    Path("path.edges").write_text("a b 1\nb c 2\n")


@pytest.fixture
def run(capsys):
    def run(command):
        return main(["dimension", *command.split()]), *capsys.readouterr()

    return run


BOTH = {"groups": GROUPS, "times": TIMES, "time_window": 0.5}


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("in.csv --group who --time when --time-window 0.5", BOTH),
        ("in.npz --group who --time when --time-window 0.5", BOTH),
        ("in.npy --group 1 --time 5 --time-window 0.5", BOTH),
        ("in.csv --group who --ignore when --seed 3", {"groups": GROUPS, "random_state": 3}),
        ("in.npz --time when", {"times": TIMES}),
        ("in.npz --in-order --queries 50", {"times": range(120), "n_queries": 50}),
    ],
)
def test_the_command_gives_the_answer_of_the_function(run, arguments, options):
    code, out, err = run(f"{arguments} --quick --json")
    outcome, expected = json.loads(out), intrinsic_dimension(POINTS, quick=True, **options)
    assert code == 0 and "progress: " in err
    assert outcome["sample"] == vars(expected.sample)
    assert outcome["estimates"]["twonn"]["interval"] == pytest.approx(expected.estimates["twonn"].interval)
    assert outcome["dimension"] == pytest.approx(expected.dimension)


def test_the_local_dimensions_are_written_one_a_row(run):
    expected = local_dimension(POINTS, GROUPS)
    assert run("in.csv --group who --ignore when --quick --local out.csv")[0] == 0
    assert run("in.npz --group who --quick --local out.npy")[0] == 0
    assert np.genfromtxt("out.csv", delimiter=",", names=True)["local_dimension"] == pytest.approx(expected)
    assert np.load("out.npy") == pytest.approx(expected)


def test_a_method_without_an_answer_is_null(run):
    np.save("grid.npy", np.indices((9, 9)).reshape(2, -1).T)
    _, out, _ = run("grid.npy --json --spectrum-points 30 --report out.html")
    assert json.loads(out, parse_constant=pytest.fail)["estimates"]["twonn"]["dimension"] is None


def test_an_unfinished_unfolding_exits_with_3(run, monkeypatch):
    monkeypatch.setattr(sdpca.dimension.spectra, "_MVU_ITERATIONS", 0)
    code, out, _ = run("in.npz")
    assert code == 3 and "Intrinsic dimension" in out and "stopped early" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("few.npy", "Too few points"),
        ("in.npz --group word", "only 0 outside their own group"),
        ("in.npz --group some", "missing for point 1"),
        ("in.npz --time word", "must be a number, but is 'one'"),
        ("in.csv --group nobody", "no column 'nobody'"),
        ("in.csv --time-window 2", "needs --time"),
        ("in.csv --time when --in-order", "Leave one out"),
        ("in.npy --local in.npy", "overwrite the input"),
        ("path.edges", "needs points"),
    ],
)
def test_bad_input_gets_one_line(run, arguments, message):
    code, out, err = run(f"{arguments} --report out.html")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err and not Path("out.html").exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.slow
def test_a_browser_draws_the_report_and_the_name_stays_text(run, tmp_path):
    Path("in.npz").rename("<i>&.npz")
    code, out, _ = run("<i>&.npz --group who --spectrum-points 40 --report out.html")
    quiet = ["quic", "sync", "gpu", "background-networking", "component-update"]
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--no-first-run",
        f"--user-data-dir={tmp_path / 'p'}",
    ]
    command += [*(f"--disable-{name}" for name in quiet), "--virtual-time-budget=8000", "--dump-dom"]
    dom = subprocess.check_output([*command, (tmp_path / "out.html").as_uri()], encoding="utf-8")
    body = dom[dom.index("<main>") : dom.index("</main>")]
    assert code == 0 and body.count('class="cartesianlayer"') == 7
    assert out.splitlines()[1] in body and "With neighbours in time" in body
    assert "<h2>&lt;i&gt;&amp;.npz</h2>" in body
