"""`sdpca export`, `judge` and `results`, and `compare` with outside solvers."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sdpca
from sdpca.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    def run(command, expected_code=0):
        code, (out, err) = main(command.split()), capsys.readouterr()
        assert code == expected_code, err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in command else out + err

    monkeypatch.chdir(tmp_path)
    # At 0, 1 and 3 along a line, the variance is 14/3.
    Path("chain.edges").write_text("ann bob 1\ncy bob 2\n")
    return run


def test_the_files_of_embed_are_judged_in_any_order_of_rows(run):
    run("embed chain.edges -o y.csv --multipliers w.csv --tol 1e-6")
    for name in ("y.csv", "w.csv"):
        header, *rows = Path(name).read_text().splitlines()
        Path(name).write_text("\n".join([header.upper(), *rows[1:], rows[0]]).replace(",", ";"))
    found = run("judge chain.edges --coordinates y.csv --multipliers w.csv --tol 1e-5 --json")

    assert (found["status"], found["supplied"], found["rank"]) == ("solved", None, 1)
    assert found["lower_bound"] == pytest.approx(14 / 3, rel=1e-5)
    chain = sdpca.Graph(3, [(0, 1), (2, 1)], [1, 2], ["ann", "bob", "cy"])
    called = sdpca.judge(chain, "y.csv", Path("w.csv"), tol=1e-5)
    assert (called.lower_bound, called.upper_bound) == pytest.approx(
        (found["lower_bound"], found["upper_bound"])
    )


def test_plain_arrays_are_judged_and_a_poor_answer_exits_with_3(run):
    np.save("gram.npy", np.outer([0, 1, 3], [0, 1, 3]))
    np.save("w.npy", [4 / 3, 5 / 6])
    np.savetxt("w.txt", [4 / 3, 5 / 6])
    np.savetxt("bent.txt", [[2, 0], [0, 0], [0, 4]])

    assert "Solved" in run("judge chain.edges --gram gram.npy --multipliers w.txt")
    assert "no coordinates" in run("judge chain.edges --multipliers w.npy")
    text = run("judge chain.edges --coordinates bent.txt", 3)
    assert "between 3.333333 and 4.66" in text and "by 1 of its length" in text


@pytest.mark.skipif(not shutil.which("csdp"), reason="CSDP is not installed")
@pytest.mark.slow
def test_csdp_is_judged_on_a_scaled_export_and_raced(run):
    export = run("export chain.edges -o p.dat-s --form sparse --constraints equality --max-shrink 0.1 --json")
    log = subprocess.run(["csdp", "p.dat-s", "a.txt"], capture_output=True, text=True).stdout
    found = run("judge chain.edges --answer a.txt --problem p.dat-s --tol 1e-6 --json")
    (trial,) = run("compare chain.edges --solvers CSDP --json")["solvers"]

    claimed = float(log.partition("Primal objective value:")[2].split()[0]) * export["objective_factor"]
    assert (found["constraints"], trial["status"]) == ("equality", "solved")
    assert [claimed, found["lower_bound"], trial["upper_bound"]] == pytest.approx([14 / 3] * 3, rel=1e-3)
    assert "another export" in run("judge chain.edges --answer a.txt", 2)


@pytest.mark.slow
def test_a_user_s_file_is_raced_and_its_results_set_side_by_side(run):
    Path("Mine.py").write_text("def Solve(graph):\n    return [0, 1, 3], [4 / 3, 5 / 6]\n")
    command = (
        "compare chain.edges --solvers Mine.py:Solve --tol 1e-2,1e-6 --repeats 2 --jobs 1 --results a.json"
    )
    printed = run(f"{command} --json")
    Path("b.json").write_text(json.dumps(printed | {"machine": {"processor": "Abacus"}}))

    assert (printed["tol"], printed["threads"]) == (1e-6, 1)
    assert [(each["tol"], len(each["times"])) for each in printed["solvers"]] == [(1e-2, 2), (1e-6, 2)]
    assert "Aim" in run(f"{command} --report c.html")
    text = run("results a.json b.json --report r.html")
    assert (
        "Mine.py:Solve (a)" in text
        and "b: Abacus, 1 thread" in text
        and "Abacus" in Path("r.html").read_text("utf-8")
    )
    assert [column["ratio"] for column in run("results a.json b.json --json")["columns"]] == [1] * 4


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("judge chain.edges", "Give either"),
        ("judge chain.edges --answer none.txt", "no such file"),
        ("judge chain.edges --coordinates strangers.csv", "no row for the node 'cy'"),
        ("judge chain.edges --multipliers strangers.csv", "2 edges"),
        ("export chain.edges -o p.sdplr --form sparse", ".dat-s"),
        ("compare chain.edges --tol 0.1,big", "--tol"),
        ("compare chain.edges --methods pca --repeats 2", "--repeats"),
        ("results chain.edges", "not JSON"),
    ],
)
def test_bad_input_names_its_cause(run, command, cause):
    Path("strangers.csv").write_text("node,x\nann,0\nbob,1\ndi,3\n")
    assert cause in run(command, 2)
