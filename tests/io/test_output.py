import csv
import errno
import io
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sdpca.io import Column, check_outputs, write_embedding, write_files


def written(suffix, embedding, *carried):
    stream = io.BytesIO()
    write_embedding(stream, suffix, np.asarray(embedding), carried)
    return stream.getvalue()


def table_rows(data, delimiter=","):
    return list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=delimiter))


def test_a_table_has_the_axes_and_then_the_carried_columns():
    data = written(".CSV", [[1.5, -2], [0.1, 4]], Column("axis_1", ["é", "-3.5"]))
    assert data.decode() == "axis_1,axis_2,axis_1_input\n1.5,-2.0,é\n0.1,4.0,-3.5\n"


@settings(derandomize=True, deadline=None, max_examples=50)
@given(arrays(float, (3, 2), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_coordinates_survive_exactly(embedding):
    np.testing.assert_array_equal(np.load(io.BytesIO(written(".npy", embedding))), embedding)
    np.testing.assert_array_equal(np.loadtxt(io.BytesIO(written(".tsv", embedding)), skiprows=1), embedding)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "＝1"])
def test_formulas_become_text(text):
    assert table_rows(written(".csv", [[1.0]], Column(text, [text]))) == [
        ["axis_1", f"'{text}"],
        ["1.0", f"'{text}"],
    ]


def test_text_that_another_separator_would_cut_is_quoted():
    assert written(".csv", [[1.0]], Column("a", ["x;=1"])) == b'axis_1,a\n1.0,"x;=1"\n'


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text("a,;\t\r\n\"' ", max_size=8), st.sampled_from([(".csv", ","), (".tsv", "\t")]))
def test_other_text_survives_exactly(text, form):
    suffix, delimiter = form
    assert table_rows(written(suffix, [[1.0]], Column("a", [text])), delimiter)[1:] == [["1.0", text]]


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), ValueError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_fault_in_any_writer_leaves_every_file_as_it_was(tmp_path, fault, raised):
    def fail(stream):
        stream.write(b"half")
        raise fault

    (tmp_path / "a").write_text("old")
    with pytest.raises(raised):
        write_files({tmp_path / "a": lambda stream: stream.write(b"new"), tmp_path / "b": fail})

    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_links_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    write_files({link: lambda stream: stream.write(b"new")})

    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)


def test_outputs_are_checked_without_leaving_a_trace(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    os.link(source, tmp_path / "alias.csv")
    check_outputs([tmp_path / "out.csv"], [source])

    for outputs, message in [
        (["in.csv"], "overwrite the input"),
        (["alias.csv"], "overwrite the input"),
        (["a.csv", "a.csv"], "same file"),
        (["missing/a.csv"], "no folder"),
        (["."], "must be a file"),
        (["a" * 300], "cannot be written"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_outputs([tmp_path / name for name in outputs], [source])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alias.csv", "in.csv"]
