"""Sparse points stay sparse, and are read and checked as their dense copies are."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite, savemat
from scipy.spatial.distance import pdist

from sdpca import read_points

SAVERS = {
    "points.npz": sparse.save_npz,
    "points.mtx": mmwrite,
    "points.mat": lambda path, matrix: savemat(path, {"X": matrix}),
}


def counts(seed, shape=(40, 8)):
    return np.random.default_rng(seed).poisson(0.5, shape).astype(float)


def with_column(values, column):
    return np.column_stack([values, column])


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("shape", [(40, 8), (9, 9)])
def test_every_format_gives_csr(tmp_path, name, shape):
    values = counts(0, shape)
    SAVERS[name](tmp_path / name, sparse.coo_array(values.T))
    X, labels = read_points(tmp_path / name, transpose=True, label=-1, ignore=1, return_labels=True)
    assert (type(X), X.dtype) == (sparse.csr_array, np.float64)
    np.testing.assert_array_equal(X.toarray(), values[:, 1:-1])
    np.testing.assert_array_equal(labels, values[:, -1])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda values: values, ""),
        (lambda values: with_column(values, np.arange(40)), "counts the rows"),
        (lambda values: with_column(values, [-999] + [0] * 39), "fill value"),
        (lambda values: with_column(values, np.arange(40) * 77), "of the variance"),
        (lambda values: np.tile(values.T, 3), "look like features"),
    ],
)
def test_the_checks_find_the_same(read, tmp_path, seed, change, finding):
    sparse.save_npz(tmp_path / "points.npz", sparse.csr_array(change(counts(seed))))
    dense = read.file("points.npz")
    warned = read.warned
    points = read.file("points.npz", keep_sparse=True)
    assert (read.warned, points.note) == (warned, dense.note)
    assert finding in warned if finding else not warned
    scaled = points.standardized()
    np.testing.assert_allclose(pdist(scaled.toarray()), pdist(dense.standardized()), atol=1e-12)


def test_a_bad_entry_is_placed(tmp_path):
    values = counts(0)
    values[:3], values[3, 5] = 0, np.nan
    sparse.save_npz(tmp_path / "points.npz", sparse.csc_array(values))
    with pytest.raises(ValueError, match=r"row 4, column 6 .*nan"):
        read_points(tmp_path / "points.npz", ignore=1)


@pytest.mark.parametrize("shape", [(50_000, 20_000), (20_000, 50_000), (30_000, 30_000)])
def test_memory_follows_the_entries(read, tmp_path, shape):
    sparse.save_npz(tmp_path / "small.npz", sparse.csr_array(counts(0)))
    read.file("small.npz", keep_sparse=True).standardized()  # Imports would count too.
    matrix = sparse.random_array(shape, density=1e-4, format="csr", rng=0)
    sparse.save_npz(tmp_path / "points.npz", matrix, compressed=False)
    tracemalloc.start()
    try:
        points = read.file("points.npz", keep_sparse=True, kind="points")
        points.warn_if_distances()
        assert points.densified(2**24).standardized().nnz == matrix.nnz
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
