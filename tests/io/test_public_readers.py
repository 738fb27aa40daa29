"""`read_points` and `read_graph`, and messages that speak their reader's language."""

import ast
import re
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import sdpca.io
from sdpca import read_graph, read_points
from sdpca.cli.exits import main
from sdpca.spelling import for_command_line, option

FLOWERS = "a,b,c,kind\n1.5,2,7,rose\n2.5,1,3,iris\n0.5,4,1,rose\n3.5,0,2,iris\n"
VALUES = np.array([[1.5, 2, 7], [2.5, 1, 3], [0.5, 4, 1], [3.5, 0, 2]])
RING = nx.to_numpy_array(nx.cycle_graph(5))
RING_EDGES = [[0, 1], [0, 4], [1, 2], [2, 3], [3, 4]]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="table.csv"):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize("label", ["kind", 4, -1, np.int64(4)])
def test_points_and_labels_are_plain_arrays(label):
    X, labels = read_points(Path(saved(FLOWERS)), label=label, return_labels=True)
    assert (type(X), X.dtype, X.tolist()) == (np.ndarray, np.float64, VALUES.tolist())
    assert labels.tolist() == ["rose", "iris", "rose", "iris"]


@pytest.mark.parametrize(
    ("ignore", "kept"), [("a", [1, 2]), (1, [1, 2]), (["a", 3], [1]), (range(2, 4), [0]), (None, [0, 1, 2])]
)
def test_ignore_takes_names_and_numbers_from_one(ignore, kept):
    np.testing.assert_array_equal(read_points(saved(FLOWERS), label="kind", ignore=ignore), VALUES[:, kept])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"ignore": 0}, ValueError, "a number from 1 to 4"),
        ({"header": 0}, TypeError, "True, False or None"),
        ({"label": np.arange(4)}, TypeError, "label takes a name"),
    ],
)
def test_habits_from_pandas_are_refused_not_misread(arguments, error, message):
    with pytest.raises(error, match=message):
        read_points(saved(FLOWERS), **arguments)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["3", "-1"], [3, -1]), (["0.5", "NA"], [0.5, np.nan]), (["007", "12"], ["007", "12"])],
)
def test_labels_are_numbers_only_if_nothing_is_lost(cells, expected):
    name = saved("x,y,tag\n" + "".join(f"1.5,{row}.5,{cell}\n" for row, cell in enumerate(cells)))
    labels = read_points(name, label="tag", return_labels=True)[1]
    np.testing.assert_array_equal(labels, np.array(expected), strict=True)


def test_warnings_point_at_the_call():
    with pytest.warns(UserWarning, match="not used as coordinates") as caught:
        read_points(saved(FLOWERS))
    assert [warning.filename for warning in caught] == [__file__]


def test_a_bare_table_is_what_the_function_says():
    name = saved("0 1 2.5\n1 2 1.5\n2 3 1\n", "bare.txt")
    graph = read_graph(name)
    assert (graph.edges.tolist(), graph.lengths.tolist()) == ([[0, 1], [1, 2], [2, 3]], [2.5, 1.5, 1])
    assert read_points(name).shape == (3, 3)


@pytest.mark.parametrize(
    ("name", "save", "names"),
    [
        ("ring.npy", lambda name: np.save(name, RING.astype(bool)), None),
        ("ring.npz", lambda name: sparse.save_npz(name, sparse.csr_array(RING)), None),
        ("ring.txt", lambda name: np.savetxt(name, RING), None),
        ("ring.csv", pd.DataFrame(RING, list("vwxyz"), list("vwxyz")).to_csv, tuple("vwxyz")),
        ("ring.csv", pd.DataFrame(RING).to_csv, tuple("01234")),
        (
            "ring.csv",
            lambda n: pd.DataFrame(RING, columns=list("vwxyz")).to_csv(n, index=False),
            tuple("vwxyz"),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Line 1 is read as column names")
def test_adjacency_matrices_are_graphs(name, save, names):
    save(name)
    graph = read_graph(name)
    assert (graph.edges.tolist(), graph.node_names) == (RING_EDGES, names)


def test_a_named_matrix_may_have_a_title_and_its_columns_in_any_order():
    frame = pd.DataFrame(np.triu(RING), list("vwxyz"), list("VWXYZ"))[list("ZVXWY")]
    with pytest.warns(UserWarning, match="Skipped 1 line"):
        graph = read_graph(saved("Who knows whom\n" + frame.to_csv()))
    assert (graph.edges.tolist(), graph.node_names) == (RING_EDGES, tuple("vwxyz"))
    with pytest.raises(ValueError, match="Line 2, column 'W': the cell is empty"):
        read_graph(saved(frame.replace({"W": {1: None}}).to_csv()))


def test_a_graph_has_its_values_labels_and_largest_component():
    network = nx.Graph([("a", "b", {"km": 2.0, "trust": 3.0}), ("b", "c", {"km": 4.0, "trust": 1.0})])
    network.add_node("island")
    nx.set_node_attributes(network, {"a": 1, "b": 2, "c": 1, "island": 3}, "zone")
    nx.write_graphml(network, "roads.graphml")
    with pytest.warns(UserWarning, match="island"):
        graph, zones = read_graph(
            "roads.graphml",
            lengths="km",
            weights="trust",
            label="zone",
            largest_component=True,
            return_labels=True,
        )
    assert (graph.node_names, zones.tolist()) == (("a", "b", "c"), [1, 2, 1])
    assert (graph.lengths.tolist(), graph.weights.tolist()) == ([2, 4], [3, 1])


def test_each_function_names_the_other():
    with pytest.raises(ValueError, match="use read_points"):
        read_graph(saved("x,y\n0.5,1.5\n2.5,3.5\n"))
    with pytest.raises(ValueError, match="Use read_graph"):
        read_points(saved("0 1\n1 2\n", "chain.edges"))
    with pytest.raises(ValueError, match="use read_graph"):
        read_points(saved("source,target\na,b\nb,c\n"))
    with pytest.warns(UserWarning, match="use read_graph"):
        read_points(saved("from,to,km\n0,1,2.5\n1,2,3.5\n"))


@pytest.mark.parametrize(
    ("arguments", "python", "command"),
    [
        (("header", False), "header=False", "--no-header"),
        (("min_lengths",), "`min_lengths`", "--min-lengths"),
        (("metric", "cosine"), 'metric="cosine"', "--metric cosine"),
        (("ignore", ["'id'", "3"]), "ignore=['id', 3]", "--ignore 'id',3"),
    ],
)
def test_an_option_is_spelled_for_its_reader(arguments, python, command):
    with for_command_line():
        assert option(*arguments) == command
    assert option(*arguments) == python


def test_advice_can_be_pasted_and_leaves_names_alone(capsys):
    name = saved("--ignore,y\n" + "".join(f"{row},{row**2 % 7}.5\n" for row in range(9)), "--header.csv")
    with pytest.warns(UserWarning, match=re.escape("pass ignore=['--ignore'].")):
        read_points(name)
    with warnings.catch_warnings(action="error"):
        assert read_points(name, ignore=["--ignore"]).shape == (9, 1)
    assert main(["embed", saved("0,1\n0.1,0.9\n0.2,0.8\n"), "-o", "out.csv"]) == 2
    assert "Pass --header or --no-header." in capsys.readouterr().err
    with pytest.raises(ValueError, match="Pass header=True or header=False"):
        read_points("table.csv")


def test_no_reader_names_a_flag_to_python():
    """A flag may stand only in the command's half of `either`."""
    for file in Path(sdpca.io.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "either"]
        allowed = {part for call in calls for part in ast.walk(call.args[0])}
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in allowed]
        assert not [text for text in texts if re.search(r"--[a-z]", text)], file
