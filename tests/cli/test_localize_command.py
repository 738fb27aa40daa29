import csv
import json
from pathlib import Path

import pytest

import sdpca
from sdpca.cli import main

ANCHORS = "node,x,y\na,0,0\nb,6,0\nc,0,8\nd,6,8\n"
RANGES = "source,target,range\n=e,a,5\n=e,b,5\n=e,c,5\n=e,d,5\nf,a,2\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(ranges=RANGES, anchors=ANCHORS, options=("--json",)):
        Path("ranges.csv").write_text(ranges)
        Path("anchors.csv").write_text(anchors)
        files = ["ranges.csv", "--anchors", "anchors.csv", "-o", "out.csv", "--residuals", "misfit.csv"]
        return main(["localize", *files, *options]), *capfd.readouterr()

    return run


def rows(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


@pytest.mark.parametrize(
    "anchors",
    [ANCHORS, "a 0 0\nb 6 0\nc 0 8\nd 6 8\n", "\nx;y;Name\n0;0;a\n6,0;0;b\n0;8;c\n6;8;d\n6;8;d\n"],
)
def test_places_flags_and_residuals_are_written(run, anchors):
    code, out, _ = run(anchors=anchors)
    summary, (middle, *_, loose) = json.loads(out), rows("out.csv")
    assert (code, summary["n_pinned"], summary["flags"], summary["warnings"]) == (0, 5, {"few_ranges": 1}, [])
    assert (float(middle["x"]), float(middle["y"])) == pytest.approx((3, 4), abs=1e-4)
    assert summary["lengths_from"].startswith("column")
    assert (middle["node"], middle["pinned"], middle["flag"]) == ("'=e", "1", "")
    assert (loose["pinned"], loose["flag"], loose["standard_error"]) == ("0", "few_ranges", "")
    assert [row["target"] for row in rows("misfit.csv")] == list("abcda")


def test_x_comes_before_y_whatever_the_order_of_the_columns(run):
    run(anchors="y,x,node\n0,0,a\n0,6,b\n8,0,c\n8,6,d\n")
    name, value = next(iter(rows("out.csv")[0].items()))
    assert (name, float(value)) == ("x", pytest.approx(3, abs=1e-4))


def test_repeated_ranges_count_unless_the_file_only_mirrors_itself(run):
    _, out, err = run(RANGES.replace("f,a,2", "f,a,1.9\nf,a,2.1"), options=())
    assert "6 range(s)" in out and "local" in out and "shortest" not in err
    assert [float(row["residual"]) for row in rows("misfit.csv")[-2:]] == pytest.approx([-0.1, 0.1], abs=0.01)
    mirrored = RANGES + "a,=e,5\nb,=e,5\nc,=e,5\nd,=e,5\na,f,2\n"
    assert json.loads(run(mirrored)[1])["n_ranges"] == 5


def test_numbered_nodes_in_three_dimensions(run):
    ranges = "".join(f"5,{anchor},3\n" for anchor in range(1, 5))
    _, out, _ = run(ranges, "id,e,n,up\n1.0,3,0,0\n2,0,3,0\n3,0,0,3\n4,-1,-2,-2\n9,1,1,1\n")
    assert "'9'" in json.loads(out)["warnings"][0]
    assert [float(rows("out.csv")[4][axis]) for axis in ("e", "n", "up")] == pytest.approx([0] * 3, abs=1e-4)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"ranges": "source,target\na,b\nb,c\n"}, "No ranges"),
        ({"anchors": "node,x\na,1\nb,2\n"}, "2 or 3 coordinates"),
        ({"anchors": ANCHORS + ",1,1\n"}, "Anchor 5 names no node"),
        ({"anchors": ANCHORS + "e,1,inf\n"}, "Correct it, or remove the column"),
        ({"anchors": ANCHORS + "a,1,1\n"}, "two different places"),
        ({"anchors": "node,x,y\np,0,0\nq,1,1\n"}, "Name the nodes as the ranges do"),
        ({"anchors": ANCHORS.replace("x,y", "lat,lon")}, "Degrees"),
        ({"options": ["--components", "3"]}, "have 2 coordinates"),
    ],
)
def test_bad_input_is_refused_and_nothing_written(run, files, message):
    code, _, err = run(**files)
    assert code == 2 and message in err and not Path("out.csv").exists()


def test_python_reads_the_same_files_to_the_same_places(run):
    run(RANGES + "f,a,2.2\n")
    ranges = sdpca.read_graph("ranges.csv", keep_repeats=True)
    written, result = rows("out.csv"), sdpca.localize(ranges, Path("anchors.csv"))
    assert [row["node"].lstrip("'") for row in written] == list(ranges.node_names)
    assert [[float(row[axis]) for axis in "xy"] for row in written] == result.positions.tolist()

    Path("numbered.csv").write_text("node,x,y\n1,0,0\n2,6,0\n3,0,8\n4,6,8\n")
    star = sdpca.Graph(5, [(0, anchor) for anchor in range(1, 5)], [5] * 4)
    assert sdpca.localize(star, "numbered.csv").positions[0] == pytest.approx([3, 4], abs=1e-4)
