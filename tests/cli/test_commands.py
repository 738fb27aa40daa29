import csv
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

from sdpca.cli import main
from sdpca.cli.monitor import Monitor
from sdpca.datasets import swiss_roll
from sdpca.unfolding import stages

# Unevenly spaced on a line, in no order. The line is its own unfolding.
PLACES = np.array([7.0, 0.0, 3.5, 12.0, 1.5, 9.0, 5.0, 10.25, 14.0, 15.5, 17.0, 19.5])
LINE = np.outer(PLACES, [0.6, 0.8])
VARIANCE = PLACES.var() * len(PLACES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("line.npy", LINE)
    Path("path.edges").write_text("ann bob 1\ncy bob 2\n")


@pytest.fixture
def run(capsys):
    def run(command):
        return main(command.split()), *capsys.readouterr()

    return run


@pytest.fixture
def outcome(run):
    def outcome(arguments, expected_code=0):
        code, out, err = run(f"embed {arguments} -o out.csv --json")
        assert code == expected_code, err
        return json.loads(out, parse_constant=pytest.fail)

    return outcome


def read_output():
    with Path("out.csv").open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_a_table_is_embedded_row_for_row(run):
    rows = [f"p{row};{x:.4f};{y:.4f};={row % 2}".replace(".", ",") for row, (x, y) in enumerate(LINE)]
    Path("line.csv").write_text("\n".join(["name;x;y;side", *rows]))
    code, out, err = run("embed line.csv -o out.csv --report out.html -k 4 --label SIDE --tol 1e-6")
    output = read_output()

    assert code == 0
    assert list(output[0]) == ["axis_1", "axis_2", "name", "side"]
    assert [(row["name"], row["side"]) for row in output] == [
        (f"p{i}", f"'={i % 2}") for i in range(len(LINE))
    ]
    axis = np.array([float(row["axis_1"]) for row in output])
    np.testing.assert_allclose(axis * np.sign(axis[-1]), PLACES - PLACES.mean(), atol=1e-2)
    assert "proven to be within" in out
    assert "gap" in err
    assert "warning: Columns not used as coordinates: 'name' (text).\n" in err
    assert "Colour shows “side”" in Path("out.html").read_text(encoding="utf-8")


def test_json_brackets_the_known_optimum(outcome):
    result = outcome("line.npy -k 4 --components auto")

    assert (result["n_points"], result["n_features"], result["n_components"]) == (12, 2, 1)
    assert (result["status"], result["certificate"]) == ("solved", "factorised")
    assert result["lower_bound"] * (1 - 1e-9) <= VARIANCE <= result["upper_bound"] * (1 + 1e-9)
    assert result["gap"] <= 1e-3


@pytest.mark.parametrize(
    ("arguments", "variance"),
    [
        ("line.npy --metric minkowski --minkowski-p 1", VARIANCE * 1.4**2),
        ("line.npy --standardize", 2 * len(LINE)),
        ("line.npy --ignore 1", VARIANCE * 0.8**2),
        ("line.npy --cliques --seed 5", VARIANCE),
        ("line.npy --solver cvxpy", VARIANCE),
        ("line.npy --solver barrier --constraints equality --max-shrink 0.05", VARIANCE),
        ("line.npy --prune-shortcuts", VARIANCE),
        ("distances.npy --metric precomputed", VARIANCE),
    ],
)
def test_options_reach_the_problem(outcome, arguments, variance):
    np.save("distances.npy", cdist(LINE, LINE))
    assert outcome(f"{arguments} -k 4")["lower_bound"] == pytest.approx(variance, rel=1.1e-3)


def test_distances_read_as_points_are_pointed_out(outcome):
    np.save("distances.npy", cdist(LINE, LINE))
    assert "--metric precomputed" in outcome("distances.npy")["warnings"][0]


def test_an_edge_list_keeps_its_names(outcome):
    result = outcome("path.edges --components 1")
    places = {row["node"]: abs(float(row["axis_1"])) for row in read_output()}

    assert result["n_features"] is None
    assert places == pytest.approx({"ann": 4 / 3, "bob": 1 / 3, "cy": 5 / 3}, abs=0.02)


def test_npy_output_has_the_axes_asked_for(run):
    assert run("embed line.npy -o out.npy --components 5")[0] == 0
    assert np.load("out.npy").shape == (12, 5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "no such file"),
        ("bad.csv", "Line 4, column 'y'"),
        ("apart.edges", "components"),
        ("out.csv", "overwrite the input"),
        ("line.npy --report absent/r.html", "no folder"),
        ("line.npy --report line.npy", "must end in .html"),
        ("line.npy -o out.xlsx", "must end in .csv"),
        ("line.npy --tol nan", "--tol"),
        ("line.npy --time-limit 0", "--time-limit"),
        ("line.npy --components 0", "--components"),
        ("line.npy -k 0", "--neighbors"),
        ("line.npy --solver best", "--solver"),
        ("line.npy --minkowski-p 3", "together"),
        ("line.npy --max-shrink 0.1", "needs --constraints equality"),
        ("line.npy --constraints equality --max-shrink nan", "--max-shrink"),
        ("line.npy --constraints equality --solver barrier-cg", "barrier-cg"),
        ("line.npy --metric precomputed", "square"),
        ("line.npy --metric precomputed --standardize", "--standardize"),
        ("line.npy --no-such-flag", "--no-such-flag"),
        ("path.edges --cliques", "--cliques is for points"),
        ("\x1b[2J.csv", r"\x1b[2J.csv"),
        ("", "INPUT"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(run, arguments, cause):
    Path("out.csv").write_text("precious")
    Path("bad.csv").write_text("A title, which is a warning,\nname,x,y\na,1,2\nb,3,?\nc,5,6\n")
    Path("apart.edges").write_text("# a comment, which is a warning\n0 1\n2 3\n")
    before = sorted(Path().iterdir())
    code, out, err = run(f"embed -o out.csv --json {arguments}")

    assert (code, out) == (2, "")
    assert err.startswith("error: ")
    assert cause in err
    assert err.count("\n") == 1
    assert Path("out.csv").read_text() == "precious"
    assert sorted(Path().iterdir()) == before


def test_a_time_limit_still_writes_the_result(outcome):
    np.save("roll.npy", swiss_roll(300)[0])

    assert outcome("roll.npy --time-limit 1e-9 --report out.html", expected_code=3)["status"] == "time_limit"
    assert len(read_output()) == 300
    assert "the time limit was reached" in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_ctrl_c_during_the_solve_still_writes_the_result(outcome, monkeypatch):
    np.save("roll.npy", swiss_roll(300)[0])
    monkeypatch.setattr(
        Monitor,
        "show_progress",
        lambda _, progress: progress.iteration == 2 and signal.raise_signal(signal.SIGINT),
    )

    assert outcome("roll.npy", expected_code=3)["status"] == "cancelled"
    assert len(read_output()) == 300


def test_lengths_that_cannot_be_kept_are_reported_as_infeasible(outcome):
    Path("triangle.edges").write_text("a b 1\nb c 1\na c 5\n")
    result = outcome("triangle.edges --constraints equality --report out.html", expected_code=3)

    assert (result["status"], result["feasible"], result["max_shrink"]) == ("infeasible", False, 0.01)
    assert result["lower_bound"] is result["upper_bound"] is result["gap"] is None


def test_shortcuts_are_suspected_and_removed_only_on_request(outcome):
    np.save("roll.npy", swiss_roll(500)[0])
    folded, pruned = outcome("roll.npy"), outcome("roll.npy --robust")

    assert folded["removed_shortcuts"] == pruned["suspected_shortcuts"] == []
    assert pruned["removed_shortcuts"] == folded["suspected_shortcuts"] != []
    assert pruned["n_edges"] == folded["n_edges"] - len(pruned["removed_shortcuts"])
    assert pruned["lower_bound"] > 2 * folded["upper_bound"]


def test_export_writes_the_program_of_the_merged_graph(run):
    Path("twins.edges").write_text("a b 0\nb c 2\n")
    code, out, _ = run("export twins.edges -o p.dat-s --constraints equality --max-shrink 0.5 --json")

    assert (code, json.loads(out)["merged"]) == (0, [0, 0, 1])
    assert Path("p.dat-s").read_text().splitlines()[1:5] == ["2", "2", "1 -2", "4 1"]


@pytest.mark.slow
def test_compare_judges_each_solver_and_records_refusals(run):
    code, out, err = run(
        "compare line.npy -k 4 --solvers barrier,barrier-cg --constraints equality --json --report c.html"
    )
    solved, refused = json.loads(out, parse_constant=pytest.fail)["solvers"]

    assert code == 0
    assert (solved["status"], solved["rank"]) == ("solved", 1)
    assert solved["lower_bound"] * (1 - 1e-9) <= VARIANCE <= solved["upper_bound"] * (1 + 1e-9)
    assert (refused["status"], refused["gap"]) == ("refused", None)
    assert "barrier: iteration 0" in err
    assert "Gap against time" in Path("c.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_compare_prints_a_table_and_fails_if_no_solver_succeeds(run):
    code, out, _ = run("compare path.edges --solvers lowrank --memory-limit 0.001")

    assert code == 3
    assert "No solver reached" in out
    assert out.splitlines()[4].split()[:2] == ["lowrank", "out_of_memory"]


@pytest.mark.parametrize(
    ("arguments", "cause"), [("line.npy --solvers lowrank,best", "'best'"), ("apart.edges", "components")]
)
def test_compare_refuses_bad_input_before_it_starts(run, arguments, cause):
    Path("apart.edges").write_text("0 1\n2 3\n")
    code, out, err = run(f"compare {arguments}")

    assert (code, out) == (2, "")
    assert cause in err


def test_an_estimated_certificate_is_announced(run, monkeypatch):
    unfold = stages.unfold
    monkeypatch.setattr(
        stages,
        "unfold",
        lambda *args, **kwargs: replace(unfold(*args, **kwargs), certificate="estimated"),
    )

    assert "estimated, not proven" in run("embed line.npy -o out.csv")[1]


def test_demo_unfolds_the_roll_and_the_digits(run):
    code, out, err = run("demo --json")
    roll, digits = json.loads(out)["runs"]

    assert code == 0
    assert "gap" in err
    assert (digits["n_points"], digits["n_features"]) == (1797, 64)
    # The flat sheet is feasible, nearly, and no unfolding does much better.
    assert roll["lower_bound"] == pytest.approx(swiss_roll(2000)[1].var(axis=0).sum() * 2000, rel=0.05)
    assert Path("sdpca-demo.html").read_text(encoding="utf-8").count("<section>") == 2


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", {"numpy", "rich"}),
        ("embed --help", {"numpy", "rich"}),
        ("embed path.edges -o out.csv", {"cvxpy", "plotly", "networkx", "anndata"}),
        ("compare path.edges --solvers lowrank", {"cvxpy", "plotly", "networkx", "sklearn"}),
        ("embed line.npy -o out.csv", {"cvxpy", "plotly", "networkx"}),
    ],
)
@pytest.mark.slow
def test_commands_import_only_what_they_need(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "sdpca", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}

    assert "typer" in imported
    assert not imported & unwanted


@pytest.mark.slow
def test_names_that_the_terminal_cannot_show_do_no_harm():
    Path("path.edges").rename("путь.edges")
    command = [sys.executable, "-m", "sdpca", "embed", "путь.edges", "-o", "out.csv"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})

    assert done.returncode == 0
    assert rb"\u043f" in done.stdout


@pytest.mark.parametrize("command", ["embed", "stream --batch-size 12", "transform model.npz"])
def test_a_spreadsheets_table_gives_the_clean_result_and_no_formula(run, command):
    rows = [f'{row};"{x}";{y};{"=+-@"[row % 4]}A1'.replace(".", ",") for row, (x, y) in enumerate(LINE)]
    Path("saved.csv").write_bytes("\r\n".join(["\ufeffSurvey;;;", ";;;", ";x;y;=note", *rows]).encode())
    run("embed line.npy -o out.csv --save model.npz")
    code, _, err = run(f"{command} saved.csv -o out.csv")
    output = read_output()

    assert code == 0, err
    places = [abs(float(row["axis_1"])) for row in output]
    assert places == pytest.approx(abs(PLACES - PLACES.mean()), abs=0.05)
    assert [row["'=note"] for row in output] == ["'=A1", "'+A1", "'-A1", "'@A1"] * 3
    assert [row["index"] for row in output] == [str(row) for row in range(12)]


@pytest.mark.parametrize(
    ("command", "metric"),
    [
        ("embed", "euclidean"),
        ("embed --metric cosine", "cosine"),
        ("embed --method kpca", "euclidean"),
        ("stream --batch-size 50", "euclidean"),
    ],
)
def test_every_summary_has_the_quality_beside_pcas(run, command, metric):
    points = np.random.default_rng(0).normal(size=(70, 4)) + 1
    np.save("cloud.npy", points)
    facts = json.loads(run(f"{command} cloud.npy -o out.npy --json")[1])
    own, pca = (
        trustworthiness(points, Y, n_neighbors=10, metric=metric)
        for Y in (np.load("out.npy"), PCA(2).fit_transform(points))
    )
    text = run(f"{command} cloud.npy -o out.npy")[1]

    assert facts["quality"]["trustworthiness"] == pytest.approx(own)
    assert facts["pca_quality"]["trustworthiness"] == pytest.approx(pca)
    assert f"trustworthiness {own:.3f} (PCA {pca:.3f})" in text or (
        f"{own:.4f}" in text and f"{pca:.4f}" in text
    )


def test_a_graph_has_a_quality_and_no_pca(outcome):
    facts = outcome("path.edges")
    assert (facts["quality"]["neighbors_kept"], facts["pca_quality"]) == (1, None)


@pytest.mark.parametrize("method", ["mvu", "pca"])
def test_a_dominant_column_and_empty_rows_reach_the_json_and_the_report(outcome, method):
    rows = [f"{100 * place},{row % 3}" for row, place in enumerate(PLACES)]
    Path("wide.csv").write_text("\n".join(["price,rooms", *rows[:2], ",", *rows[2:]]))
    facts = outcome(f"wide.csv --method {method} --report out.html")

    (note,) = facts["input_notes"]
    assert note.startswith("Column 'price' holds over 99.99% of the variance")
    assert "holds over 99.99% of the variance" in Path("out.html").read_text(encoding="utf-8")
    assert facts["empty_lines"] == [4]
