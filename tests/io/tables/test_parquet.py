"""Parquet files, as pandas and pyarrow write them."""

import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sdpca import read_graph, read_points
from sdpca.io import Column, write_embedding
from sdpca.io.contents import ReadOptions
from sdpca.io.reading import column_names

VALUES = np.random.default_rng(0).normal(size=(6, 4))
FRAME = pd.DataFrame(VALUES, columns=list("abcd"))
KINDS = ["rose", "iris"] * 3


@pytest.fixture
def stored(read, tmp_path):
    def save_and_read(table, **options):
        if isinstance(table, pd.DataFrame):
            table.to_parquet(tmp_path / "table.parquet", row_group_size=4)
        else:
            pq.write_table(pa.table(table), tmp_path / "table.parquet", row_group_size=4)
        return read.file("table.parquet", **options)

    return save_and_read


def carried(points):
    return {column.name: column.values for column in points.carried}


def test_types_decide_what_is_a_coordinate(stored, read, tmp_path):
    frame = FRAME.assign(
        kind=KINDS,
        zip=["01067", None, "3", "4", "5", "6"],
        batch=pd.Categorical([1, 2, 3] * 2),
        day=pd.date_range("2024-01-30", periods=6).date,
        wait=pd.to_timedelta(range(6), "min"),
        photo=[b"\xff"] * 6,
        price=[Decimal("1.25")] * 6,
        count=pd.array([3, 1, 1, 2, 0, 1], "Int64"),
    )
    points = stored(frame)
    np.testing.assert_array_equal(points.values, np.column_stack([VALUES, [1.25] * 6, frame["count"]]))
    firsts = {name: cells[:2] for name, cells in carried(points).items()}
    assert firsts.pop("wait")[1].endswith("01:00")
    assert firsts == {
        "kind": KINDS[:2],
        "zip": ["01067", ""],
        "batch": ["1", "2"],
        "day": ["2024-01-30", "2024-01-31"],
    }
    assert points.label.values == KINDS
    assert "'day' (dates)" in read.warned
    assert column_names(tmp_path / "table.parquet", ReadOptions()) == list(frame.columns)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([9, 4, 7, 1, 3, 8]),
        pd.RangeIndex(6, name="year"),
        pd.RangeIndex(0, 12, 2),
        pd.Index(KINDS, name="k"),
    ],
)
def test_an_index_goes_along_and_is_not_numbered(stored, read, index):
    points = stored(FRAME.set_axis(index), ignore=("-1",))
    np.testing.assert_array_equal(points.values, VALUES[:, :3])
    assert carried(points)[index.name or "index"] == list(map(str, index))
    assert not read.warned
    assert stored(FRAME.set_axis(index), label=index.name or "index").label.values == list(map(str, index))


def test_booleans_are_coordinates_unless_declined(stored, read):
    frame = FRAME.assign(sick=VALUES[:, 0] > 0)
    np.testing.assert_array_equal(stored(frame).values, frame.to_numpy(float))
    assert "--no-booleans" in read.warned
    assert stored(frame, booleans=False).names == stored(frame, label="sick").names == tuple("abcd")


@pytest.mark.parametrize(
    "vectors",
    [
        pa.array(VALUES.tolist()),
        pa.array(VALUES.tolist(), pa.list_(pa.float64(), 4)),
        pa.array(VALUES.reshape(6, 2, 2).tolist()),
        pa.FixedShapeTensorArray.from_numpy_ndarray(VALUES.reshape(6, 2, 2)),
    ],
    ids=["list", "fixed", "nested", "tensor"],
)
def test_a_column_of_vectors_is_the_points(stored, read, vectors):
    points = stored({"year": range(2000, 2006), "embedding": vectors, "kind": KINDS, "tags": [["a"]] * 6})
    np.testing.assert_array_equal(points.values, VALUES)
    assert (list(carried(points)), points.label.name) == (["year", "kind"], "kind")
    assert points.values.flags.writeable
    assert "vectors in 'embedding'" in read.warned


def test_one_of_several_columns_of_vectors_is_chosen(stored):
    table = {"image": VALUES.tolist(), "text": (2 * VALUES).tolist()}
    with pytest.raises(ValueError, match="Choose one with --array"):
        stored(table)
    np.testing.assert_array_equal(stored(table, array="text").values, 2 * VALUES)


def test_a_table_may_be_transposed(stored):
    points = stored(FRAME.set_axis(list("uvwxyz")).T, transpose=True)
    np.testing.assert_array_equal(points.values, VALUES)
    assert carried(points) == {"name": list("uvwxyz")}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [1.0, None, 2.0]}, "Row 2, column 'x': the cell is empty"),
        ({"x": [1.0, 2.0, np.inf]}, "Row 3, column 'x': inf is not a finite"),
        ({"x": [True, None]}, "Row 2, column 'x': the cell is empty"),
        ({"v": [[1.0, 2.0], None]}, "Row 2, column 'v': the cell is empty"),
        ({"v": [[1.0, 2.0], [1.0]]}, "Row 2, column 'v': the list has 1 values"),
        ({"v": [[1.0, 2.0], [1.0, None]]}, "row 2, column 2 .* not a finite"),
        ({"x": pa.array([], pa.float64())}, "no data"),
        ({"source": ["a", None], "target": ["b", "c"]}, "Row 2, column 'source': the cell is empty"),
    ],
)
def test_gaps_are_named(stored, table, message):
    with pytest.raises(ValueError, match=message):
        stored(table)


@pytest.mark.parametrize("nodes", [list("abc"), [1, 2, 3], [1.0, 2.0, 3.0], pd.Categorical(list("abc"))])
def test_edges_are_those_of_the_same_table_in_text(tmp_path, nodes):
    frame = pd.DataFrame(
        {"source": nodes[:2], "target": nodes[1:], "km": [0.1, 2.5], "trust": [np.inf, 2]}, [7, 3]
    )
    frame.to_parquet(tmp_path / "roads.pq")
    frame.to_csv(tmp_path / "roads.csv")
    typed, text = (
        read_graph(tmp_path / name, lengths="km", weights="trust", ignore=())
        for name in ("roads.pq", "roads.csv")
    )
    for graph in (typed, text):
        assert (graph.edges.tolist(), graph.lengths.tolist()) == ([[0, 1], [1, 2]], [0.1, 2.5])
        assert (graph.node_names, graph.weights.tolist()) == (text.node_names, [np.inf, 2])


def test_an_embedding_is_written_as_it_is(tmp_path):
    with (tmp_path / "out.parquet").open("wb") as stream:
        write_embedding(stream, ".parquet", VALUES[:, :2], [Column("axis_1", ["=1"] * 6)])
    frame = pd.read_parquet(tmp_path / "out.parquet")
    np.testing.assert_array_equal(frame[["axis_1", "axis_2"]], VALUES[:, :2])
    assert frame["axis_1_input"].tolist() == ["=1"] * 6


def test_damage_and_a_missing_extra_are_plain_errors(tmp_path, monkeypatch):
    FRAME.to_parquet(path := tmp_path / "table.parquet")
    whole = path.read_bytes()
    for content in (whole[:-20], whole[:4] + bytes(200) + whole[204:], b"x,y\n1,2\n"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            read_points(path)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ValueError, match=r"need pyarrow.*\[parquet\]"):
        read_points(path)
