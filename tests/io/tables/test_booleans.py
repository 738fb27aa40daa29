"""Columns of true and false."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

BITS = np.random.default_rng(0).random((12, 4)) < 0.5
FRAME = pd.DataFrame(BITS, columns=list("abcd"))
MIXED = "x,y,sick\n1.5,2,TRUE\n2.5,3,FALSE\n4.5,1,TRUE\n5.5,5,TRUE\n"


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.to_csv(index=False),
        FRAME.to_csv(index=False, header=False),
        FRAME.to_csv(index=False, sep=";"),
        FRAME.to_csv(sep=" ", index_label=False),
        FRAME.to_string(),
        "Answers of 2024\n\n" + FRAME.to_csv(index=False),
        pd.DataFrame(BITS).to_csv(),
        pd.DataFrame(BITS).to_csv(index=False),
        FRAME.set_axis([f"animal{row}" for row in range(12)]).to_csv(index_label="name"),
    ],
    ids=range(10),
)
def test_a_table_of_booleans_is_zeros_and_ones(read, text, case):
    np.testing.assert_array_equal(read(case(text)).values, BITS)
    assert "edges" not in read.warned


def test_they_may_be_transposed_or_few_or_in_arrays(read, tmp_path):
    for text in (FRAME.T.to_csv(), FRAME.T.to_csv(header=False, index=False)):
        np.testing.assert_array_equal(read(text, transpose=True).values, BITS)
    np.testing.assert_array_equal(read(FRAME[["a", "b"]].to_csv(index=False)).values, BITS[:, :2])
    assert not read.warned
    np.save(tmp_path / "bits.npy", BITS)
    savemat(tmp_path / "bits.mat", {"X": BITS})
    for name in ("bits.npy", "bits.mat"):
        np.testing.assert_array_equal(read.file(name).values, BITS.astype(float), strict=True)


def test_beside_numbers_they_are_a_label_unless_asked_for(read):
    points = read(MIXED)
    assert (points.names, points.label.values) == (("x", "y"), ["TRUE", "FALSE", "TRUE", "TRUE"])
    assert "pass --booleans" in read.warned
    assert read(MIXED, booleans=True).values[:, 2].tolist() == [1, 0, 1, 1]
    assert not read.warned
    assert read(MIXED, booleans=True, label="sick").names == ("x", "y")
    assert read(MIXED, only=(0, 2)).names == ("x", "sick")


@pytest.mark.parametrize(("cell", "fault"), [("", "the cell is empty"), ("maybe", "'maybe' is neither")])
def test_another_cell_among_them_is_an_error(read, cell, fault):
    with pytest.raises(ValueError, match=f"Line 3, column 'b': {fault}"):
        read(f"a,b\ntrue,false\nfalse,{cell}\ntrue,true\nfalse,true\n")
