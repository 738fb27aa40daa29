import csv
import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import sdpca
from sdpca.cli import main
from sdpca.unfolding.refining import pictures

TURNS = np.linspace(0, 6 * np.pi, 90)
HELIX = np.column_stack([np.cos(TURNS), np.sin(TURNS), 0.15 * TURNS])
# The last edge is trusted so little that the square opens into a line.
SQUARE = "source,target,length,weight\na,b,1,inf\nb,c,1,1\nc,d,1,1\nd,a,1,0.001\n"
# No triangle has these sides.
CLASH = "source,target,length,least\na,b,1,1\nb,c,1,1\na,c,9,9\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("helix.npy", HELIX)
    Path("square.csv").write_text(SQUARE)
    Path("clash.csv").write_text(CLASH)


@pytest.fixture
def run(capsys):
    def run(command, expected_code=0):
        code, (out, err) = main(command.split()), capsys.readouterr()
        assert code == expected_code, err
        return json.loads(out) if "--json" in command else out + err

    return run


@pytest.mark.parametrize("name", ["square.csv", "semicolons.csv", "square.graphml", "unit.csv"])
def test_weights_are_read_and_an_edge_gives_way(run, name):
    Path("semicolons.csv").write_text(SQUARE.upper().replace(",", ";").replace(".", ","))
    Path("unit.csv").write_text(SQUARE.replace("length,", "").replace(",1,", ","))
    square = nx.cycle_graph("abcd")
    for (head, tail), weight in zip(["ab", "bc", "cd", "da"], [np.inf, 1.0, 1.0, 0.001], strict=True):
        square.edges[head, tail].update(length=1.0, weight=weight)
    nx.write_graphml(square, "square.graphml")
    facts = run(f"embed {name} -o out.npy --constraints soft --weights weight --tol 1e-5 --json")
    assert (facts["n_edges_gave_way"], facts["penalty"], facts["warnings"]) == (1, 3.0, [])
    assert facts["eigenvalues"][0] == pytest.approx(5, rel=1e-2)
    assert facts["lower_bound"] < sum(facts["eigenvalues"])


def test_a_negative_optimum_is_not_called_infeasible(run):
    out = run(
        "embed clash.csv -o out.npy --min-lengths least --constraints soft --penalty 1000 --save m.npz "
        "--report r.html"
    )
    assert "variance less the penalties is proven" in out and "Less the penalties that is -" in out
    page = Path("r.html").read_text(encoding="utf-8")
    assert "gave way" in page and "never stretch" not in page
    assert "less penalties lies between -" in run("verify m.npz")


def test_clashing_least_lengths_are_named(run):
    out = run("embed clash.csv -o out.npy --min-lengths least", 3)
    assert "between its least length and its length" in out and "1% of its length" not in out


def test_the_largest_component_keeps_its_values(run):
    Path("islands.csv").write_text(SQUARE + "x,y,1,7\nb,a,1,inf\nb,a,2,5\n")
    run("embed islands.csv -o out.npy --largest-component --constraints soft --weights 4 --save m.npz")
    assert sorted(sdpca.load("m.npz").graph_.weights) == [0.001, 1, 1, 5, np.inf]


@pytest.mark.parametrize(
    ("rows", "lengths"),
    [
        ("a,b,1 a,b,2 a,b,2 b,c,3", [1, 2, 2, 3]),
        ("a,b,1 b,a,1 b,c,3 c,b,3.0000000000001 c,c,1", [1, 3]),
        ("a,b,1 a,b,1 b,a,1 b,a,2 c,b,3", [1, 1, 2, 3]),
    ],
)
def test_soft_repeats_all_count_and_mirror_images_do_not(run, rows, lengths):
    Path("repeats.csv").write_text("\n".join(["source,target,length", *rows.split()]))
    facts = run("embed repeats.csv -o out.npy --constraints soft --save m.npz --json")
    assert sdpca.load("m.npz").graph_.lengths.tolist() == lengths and not facts["warnings"]
    assert run("export repeats.csv -o out.dat-s --constraints soft --json")["n_edges"] == len(lengths)
    assert run("export repeats.csv -o out.dat-s --json")["n_edges"] == 2


@pytest.mark.slow
def test_export_and_compare_pose_the_same_soft_problem(run):
    options = "square.csv --constraints soft --weights weight --penalty 5"
    own = run(f"embed {options} -o out.npy --save m.npz --json")
    run(f"export {options} -o cli.dat-s")
    sdpca.write_sdpa(sdpca.load("m.npz").graph_, "python.dat-s", constraints="soft", penalty=5)
    assert Path("cli.dat-s").read_bytes() == Path("python.dat-s").read_bytes()
    (trial,) = run(f"compare {options} --solvers barrier --json")["solvers"]
    assert trial["status"] == "solved"
    assert trial["lower_bound"] == pytest.approx(own["lower_bound"], rel=2e-3)


def test_multipliers_maximise_the_algebraic_connectivity(run):
    # On a path of four nodes, the best weights are in the ratio 3 : 4 : 3.
    Path("path.edges").write_text("a b\nb c\nc d\n")
    run("embed path.edges -o out.npy --multipliers w.csv --tol 1e-6")
    rows = csv.DictReader(Path("w.csv").read_text().splitlines())
    weights = {row["source"] + row["target"]: float(row["multiplier"]) for row in rows}
    assert weights == pytest.approx({"ab": 1.5, "bc": 2, "cd": 1.5}, rel=1e-2)


def test_the_sweep_and_the_refinement_are_shown(run):
    command = "embed helix.npy -o out.npy -k AUTO --refine distances"
    facts = run(f"{command} --report r.html --save m.npz --json")
    best = max(facts["neighbor_sweep"], key=lambda trial: trial["score"])["n_neighbors"]
    assert facts["n_neighbors"] == best < 10 and facts["refine"] == "distances"
    assert "Choice of neighbours" in Path("r.html").read_text(encoding="utf-8")
    assert "neither checked nor proven" in run("verify m.npz")
    assert f"best with {best} neighbours" in run(command)
    assert f"best with {best} neighbours" in run("export helix.npy -k auto -o helix.dat-s")


def test_a_stream_takes_the_same_options(run):
    out = run("stream helix.npy -o out.npy --batch-size 80 -k auto --refine distances --constraints soft")
    assert all(words in out for words in ("best with", "refined by distances", "less the penalties"))


@pytest.mark.parametrize("command", ["embed", "stream --batch-size 30"])
def test_ctrl_c_in_the_refinement_writes_the_leading_axes(run, monkeypatch, command):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(pictures, "refine_distances", interrupt)
    facts = run(f"{command} helix.npy -o out.npy -k 4 --refine distances --json", 3)
    assert (facts["status"], facts["refine"]) == ("solved", None)
    assert len(np.load("out.npy")) == (90 if command == "embed" else 30)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("square.csv --weights weight", "name it with --lengths"),
        ("square.csv --penalty 5", "needs --constraints soft"),
        ("square.csv --constraints soft --penalty 1", "cannot bound the variance"),
        ("square.csv --min-lengths weight", "Line 2: a least length must lie"),
        ("square.csv --min-lengths source", "holds nodes"),
        ("square.csv -k auto", "a graph already"),
        ("helix.npy --min-lengths 3", "--min-lengths is for an edge list"),
        ("helix.npy -k many", "neither 'auto' nor"),
        ("helix.npy -k auto --method isomap", "Give a number"),
        ("helix.npy -k auto --warm-start decomposition", "Give a number"),
        ("helix.npy --refine neighbors --method pca", "--refine does not apply"),
        ("helix.npy --multipliers w.csv --method pca", "--multipliers does not apply"),
    ],
)
def test_options_without_a_meaning_are_refused(run, arguments, cause):
    assert cause in run(f"embed {arguments} -o out.npy", 2)
