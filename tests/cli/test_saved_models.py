import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import sdpca
from sdpca.cli import main
from sdpca.datasets import swiss_roll

ROWS = swiss_roll(60)[0] * [1, 100, 0.01] + [0, 5000, 0]
AXES = ["axis_1", "axis_2"]
TRAINING = "table.csv --standardize --label kind --ignore year"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(ROWS, columns=["x", "y", "z"])
    table.insert(0, "name", [f"row {number}" for number in range(len(table))])
    table["kind"], table["year"] = np.arange(len(table)) % 3, ["2001", "", "1999"] * 20
    table.to_csv("table.csv", index=False)
    return table


@pytest.fixture
def run(capsys):
    def run(command, expected_code=0):
        code, out, err = main(command.split()), *capsys.readouterr()
        assert code == expected_code, err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in command else out + err

    return run


def read(name):
    return pd.read_csv(name)


@pytest.mark.parametrize(
    "command",
    [
        "embed",
        "embed --method decomposition --leaf-size 35 --jobs 1 --leaf-method kpca",
        "embed --method ensemble --member-size 40 --trees 1 --jobs 1 --tol 0.01",
        "embed --method landmark --landmarks 6",
        "embed --method kpca --kernel knn",
        "embed --method laplacian",
        "embed --method reduced-kpca --centers 20",
        "embed --method reduced-diffusion --centers 20",
        "embed --method weighted-nystrom --centers 20",
        "stream --batch-size 40",
        "stream --method kernel-hebbian",
    ],
)
def test_the_training_rows_get_their_own_embedding(command, run):
    assert run(f"{command} {TRAINING} -o fitted.csv --save model --json")["model"] == "model"
    outcome = run("transform model table.csv -o placed.csv --json")
    assert [outcome[key] for key in ("n_points", "n_features", "n_components")] == [60, 3, 2]
    pd.testing.assert_frame_equal(read("placed.csv"), read("fitted.csv"), rtol=0, atol=1e-9)


def test_columns_are_matched_by_name_and_scaled_as_in_training(run, table):
    run(f"embed {TRAINING} -o fitted.csv --save model -k 7")
    fitted = read("fitted.csv")
    new = table.assign(note="=1+1", w=1.5)[["z", "year", "note", "w", "y", "x"]].rename(columns={"y": "Y"})
    for rows in slice(10, 14), slice(3, 4):
        new[rows].to_csv("new.csv", sep=";", decimal=",")
        run("transform model new.csv -o placed.csv --ignore year")
        placed = read("placed.csv")
        np.testing.assert_array_equal(placed[AXES], fitted[AXES][rows])
        np.testing.assert_allclose(sdpca.transform("model", "new.csv", ignore="year"), placed[AXES])
        assert list(placed) == [*AXES, "index", "year", "note", "w"]
        assert set(placed["note"]) == {"'=1+1"}

    between = pd.DataFrame(0.7 * ROWS[1:] + 0.3 * ROWS[:-1], columns=["x", "y", "z"])
    np.save("between.npy", between.to_numpy())
    assert "taken as 'x', 'y'" in run("transform model between.npy -o placed.npy")
    pipeline = sdpca.load("model")
    np.testing.assert_array_equal(pipeline.transform(between), np.load("placed.npy"))
    scaled = (between.to_numpy() - ROWS.mean(axis=0)) / ROWS.std(axis=0)
    np.testing.assert_allclose(pipeline[-1].transform(scaled), np.load("placed.npy"), atol=1e-8)
    assert pipeline[-1].n_neighbors == 7
    with pytest.raises(TypeError, match="model's own transform"):
        sdpca.transform(pipeline, between)
    assert sdpca.verify(pipeline)
    sdpca.save(pipeline, "again")
    np.testing.assert_array_equal(sdpca.load("again").transform(between), np.load("placed.npy"))


def test_unnamed_columns_may_come_with_or_without_those_set_aside(run):
    np.savetxt("plain.txt", np.column_stack([np.arange(60) % 3, ROWS]))
    run("embed plain.txt --label 1 -o fitted.npy --save model")
    np.savez("bare.npz", first=ROWS[:2], second=ROWS)
    np.save("wider.npy", np.column_stack([ROWS, ROWS]))
    for source in "plain.txt", "bare.npz --array second", "wider.npy --ignore 1,2,3":
        run(f"transform model {source} -o placed.npy")
        np.testing.assert_array_equal(np.load("placed.npy"), np.load("fitted.npy"))
    assert "6 column(s) of numbers, but the model needs 3" in run("transform model wider.npy -o no.csv", 2)


def test_precomputed_distances(run):
    np.save("distances.npy", cdist(ROWS, ROWS))
    run("embed distances.npy --metric precomputed -o fitted.npy --save model")
    np.save("some.npy", cdist(ROWS[:5], ROWS))
    run("transform model some.npy -o placed.npy")
    np.testing.assert_array_equal(np.load("placed.npy"), np.load("fitted.npy")[:5])


def test_bad_input_is_named_and_writes_nothing(run, table):
    run(f"embed {TRAINING} --method kpca -o fitted.csv --save model")
    table.drop(columns="y").to_csv("lacking.csv", index=False)
    table.assign(y="none given").to_csv("text.csv", index=False)
    table.assign(y=[*ROWS[:-1, 1], "oops"]).to_csv("cell.csv", index=False)
    table.rename(columns={"kind": "x"}).to_csv("twice.csv", index=False)
    before = set(Path().iterdir())
    for command, cause in [
        ("transform model lacking.csv -o out.csv", "needs the column(s) 'y'"),
        ("transform model text.csv -o out.csv", "needs numbers in the column(s) 'y'"),
        ("transform model cell.csv -o out.csv", "Line 61, column 'y'"),
        ("transform model twice.csv -o out.csv", "which column is 'x'"),
        ("transform model table.csv -o out.csv --ignore y", "'y', but they are ignored"),
        ("transform model table.csv -o out.csv --ignore yaer", "'yaer'"),
        ("transform model absent.csv -o out.csv", "no such file"),
        ("transform table.csv model -o out.csv", "is not a model"),
        ("transform model table.csv -o table.csv", "overwrite the input"),
        ("verify model", "holds no proof"),
        ("embed table.csv -o out.csv --save table.csv", "overwrite the input"),
        ("embed table.csv -o out.csv --save nowhere/model", "no folder"),
        ("embed table.csv -o out.csv --save other --method isomap", "--save does not apply to isomap"),
    ]:
        message = run(command, 2)
        assert cause in message
        assert message.count("\n") == 1
    assert set(Path().iterdir()) == before


def test_the_outputs_are_written_together_or_not_at_all(run, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    assert "No space left" in run(f"embed {TRAINING} -o out.csv --save model", 2)
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


def test_a_graph_is_verified_and_an_altered_one_fails(run):
    Path("path.edges").write_text("ann bob 1\ncy bob 2\n")
    run("embed path.edges -o out.csv --save model.npz")
    assert "Only sdpca verify applies" in run("transform model.npz table.csv -o no.csv", 2)
    found = run("verify model.npz --json")
    assert (found["passed"], found["faults"], found["tol"]) == (True, [], 1e-3)
    assert found["lower_bound"] <= 14 / 3 * (1 + 1e-12) <= found["upper_bound"]
    assert "The optimum lies between 4.66" in run("verify model.npz")
    assert "bounds hold, but the gap is not within 1e-12" in run("verify model.npz --tol 1e-12", 3)

    with np.load("model.npz") as archive:
        arrays = dict(archive)
    np.savez("model.npz", **arrays | {"proof.coordinates": 1.01 * arrays["proof.coordinates"]})
    assert "Nodes 'ann' and 'bob' lie 1.0" in run("verify model.npz", 3)
    assert run("verify model.npz --json", 3)["gap"] is None


def test_an_infeasible_model_fails_without_a_fault(run):
    Path("triangle.edges").write_text("a b 1\nb c 1\nc a 5\n")
    run("embed triangle.edges --constraints equality -o out.csv --save model", 3)
    assert "is what it states, but its embedding does not meet" in run("verify model", 3)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_columns_named_by_numbers_are_not_mistaken_for_positions(run, metric):
    points = swiss_roll(60)[0]
    pd.DataFrame(points if metric == "euclidean" else cdist(points, points)).to_csv("frame.csv")
    run(f"embed frame.csv -o flat.csv --metric {metric} --save model.npz")
    run("transform model.npz frame.csv -o placed.csv")
    pd.testing.assert_frame_equal(read("placed.csv"), read("flat.csv"))


def test_a_network_is_embedded_by_default_and_either_proof_can_be_demanded(run):
    nx.write_edgelist(nx.barabasi_albert_graph(300, 3, seed=0), "friends.edges", data=False)
    summary = run("embed friends.edges -o flat.csv --save model.npz --certificate randomised --json")
    assert [summary[key] for key in ("status", "solver", "certificate")] == ["solved", "alm", "randomised"]
    assert sdpca.load("model.npz").certificate == "randomised"
    assert run("verify model.npz --certificate factorised --json")["certificate"] == "factorised"
    assert "chance of error" in run("verify model.npz --certificate randomised")


def test_a_row_that_overflows_when_standardised_is_named(run, table):
    run(f"embed {TRAINING} -o out.csv --save model")
    table.loc[1, "z"] = 1e308
    table.to_csv("new.csv", index=False)
    assert "Point 2 is too far" in run("transform model new.csv -o placed.csv", expected_code=2)
