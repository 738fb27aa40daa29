import json
from pathlib import Path

import numpy as np
import pytest

from sdpca import MVU, fit_stream
from sdpca.cli import main
from sdpca.datasets import swiss_roll
from sdpca.kernels import HebbianPCA

ROLL = swiss_roll(200)[0]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("roll.npy", ROLL)
    np.save("flat.npy", ROLL[:, :2])
    np.save("zero.npy", [[1.0, 2.0, 3.0], [0.0, 0.0, 0.0]])
    for name, rows, axes in ("a.csv", range(190), [0, 1, 2]), ("b.csv", range(190, 200), [2, 0, 1]):
        lines = [",".join([*map(repr, ROLL[row, axes].tolist()), f"p{row}"]) for row in rows]
        Path(name).write_text("\n".join([",".join("xyz"[axis] for axis in axes) + ",name", *lines]))
    Path("path.edges").write_text("a b 1\nb c 2\n")
    return lambda command: (main(["stream", *command.split()]), *capsys.readouterr())


def test_files_pass_through_a_window_in_turn(run):
    code, out, err = run("a.csv b.csv -o out.csv --window 150 -k 8 --json")
    summary, fresh = json.loads(out), MVU(n_neighbors=8).fit(ROLL[50:]).solution_
    assert (code, summary["status"], summary["n_points"]) == (0, "solved", 150)
    assert [update["n_seen"] for update in summary["updates"]] == [190, 200]
    assert summary["lower_bound"] == pytest.approx(fresh.lower_bound, rel=1e-3)
    assert "batch 2 of 2" in err
    called = fit_stream(MVU(n_neighbors=8, window=150), [ROLL[:190], ROLL[190:]])
    written = np.loadtxt("out.csv", delimiter=",", skiprows=1, usecols=(0, 1))
    np.testing.assert_allclose(written, called.embedding, atol=1e-6)
    names = [line.split(",")[-1] for line in Path("out.csv").read_text().splitlines()]
    assert names == ["name", *(f"p{row}" for row in range(50, 200))]


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("hebbian --seed 3", HebbianPCA(random_state=3)),
        (
            "kernel-hebbian --batch-size 7 --centers 30 --bandwidth 9 --components 3",
            HebbianPCA(3, kernel="gaussian", centers=30, bandwidth=9),
        ),
    ],
)
def test_the_hebbian_methods_match_the_estimator(run, arguments, model):
    code, out, _ = run(f"roll.npy -o out.npy --method {arguments}")
    assert code == 0
    assert "approximate" in out
    np.testing.assert_allclose(np.load("out.npy"), model.partial_fit(ROLL).transform(ROLL))


def test_an_unfinished_solve_is_written_and_exits_3(run):
    code, out, _ = run("roll.npy -o out.npy --batch-size 150 --time-limit 1e-9 --json")
    assert (code, json.loads(out)["status"], np.load("out.npy").shape) == (3, "time_limit", (200, 2))


def test_an_interrupt_writes_the_answer_so_far(run, monkeypatch):
    store = MVU._store

    def interrupted(model, points, *others):
        store(model, points, *others)
        if len(points) > 100:
            raise KeyboardInterrupt

    monkeypatch.setattr(MVU, "_store", interrupted)
    code, out, _ = run("roll.npy -o out.npy --batch-size 100")
    assert (code, np.load("out.npy").shape) == (3, (100, 2))
    assert "interrupted" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv flat.npy", "same coordinates"),
        ("a.csv missing.csv", "no such file"),
        ("roll.npy zero.npy --metric cosine", "Row 1 of zero.npy is all zeros"),
        ("path.edges", "need points"),
        ("roll.npy --metric precomputed", "needs coordinates"),
        ("roll.npy --method hebbian -k 5", "--neighbors does not apply"),
        ("roll.npy --centers 5", "--centers does not apply"),
        ("roll.npy --method hebbian --components 4", "only 3 feature"),
        ("roll.npy --window 1", "--window"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, arguments, message):
    code, out, err = run(f"{arguments} -o out.csv")
    assert (code, out, Path("out.csv").exists()) == (2, "", False)
    assert message in err.splitlines()[-1] and "iteration" not in err


def test_text_columns_are_matched_by_name_and_may_be_missing(run):
    Path("c.csv").write_text("kind,Name,x,y,z\nred,q0,1,2,3\nblue,q1,2,2,4\n")
    assert run("b.csv c.csv zero.npy --method hebbian -o out.csv")[0] == 0
    text = [line.split(",")[2:] for line in Path("out.csv").read_text().splitlines()]
    assert text[0] == ["name", "kind"]
    assert text[-5:] == [["p199", ""], ["q0", "red"], ["q1", "blue"], ["", ""], ["", ""]]
