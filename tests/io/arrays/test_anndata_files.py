""".h5ad files, as anndata writes and reads them."""

import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

from sdpca import read_graph, read_points
from sdpca.graph.from_file import keep_largest
from sdpca.io import write_files
from sdpca.io.writing import check_embedding_format, embedding_writer

RNG = np.random.default_rng(0)
COUNTS, PCA = RNG.poisson(0.7, (12, 12)).astype(np.float32), RNG.normal(size=(12, 3))
NAMES, TYPES = [f"cell{row}" for row in range(12)], ["B", "T", None] * 4
DISTANCES = kneighbors_graph(PCA, 4, mode="distance")


@pytest.fixture
def cells():
    data = anndata.AnnData(
        sparse.csr_matrix(np.log1p(COUNTS)),
        pd.DataFrame({"cell_type": pd.Categorical(TYPES), "depth": np.arange(12) / 2}, NAMES),
        pd.DataFrame(index=[f"gene{column}" for column in range(12)]),
        obsm={"X_pca": PCA, "scores": pd.DataFrame(2 * PCA, NAMES, list("abc"))},
        layers={"counts": sparse.csc_matrix(COUNTS)},
        obsp={"distances": DISTANCES},
    )
    data.raw = anndata.AnnData(2 * COUNTS)
    return data


@pytest.fixture(params=["current", "before 0.8"])
def path(request, cells, tmp_path):
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    if request.param != "current":
        with h5py.File(path, "r+") as file:
            file.attrs.clear()
    return path


def test_the_default_is_scanpys_and_is_named(read, path):
    points = read.file(path.name)
    np.testing.assert_array_equal(points.values, PCA)
    assert "obsm['X_pca']" in read.warned
    assert [column.values for column in points.carried] == [NAMES, ["B", "T", ""] * 4]


@pytest.mark.parametrize(
    ("array", "expected", "is_sparse"),
    [
        ("X", np.log1p(COUNTS), True),
        ("counts", COUNTS, True),
        ("layers/counts", COUNTS, True),
        ("raw", 2 * COUNTS, False),
        ("scores", 2 * PCA, False),
    ],
)
def test_any_matrix_can_be_chosen(path, array, expected, is_sparse):
    X, depths = read_points(path, array=array, label="depth", return_labels=True)
    assert sparse.issparse(X) == is_sparse
    np.testing.assert_array_equal(X.toarray() if is_sparse else X, expected)
    np.testing.assert_array_equal(depths, np.arange(12) / 2)


def test_without_pca_x_is_read_and_genes_are_ignored_by_name(read, cells, tmp_path):
    del cells.obsm["X_pca"]
    cells.write_h5ad(tmp_path / "cells.h5ad")
    points = read.file("cells.h5ad", ignore=("gene0",))
    np.testing.assert_array_equal(points.values, np.log1p(COUNTS)[:, 1:])
    assert "read from X" in points.note


@pytest.mark.filterwarnings("error")
def test_the_graph_is_scanpys_distances(path):
    graph, types = read_graph(path, label="cell_type", return_labels=True)
    expected = np.triu(DISTANCES.maximum(DISTANCES.T).toarray())
    np.testing.assert_array_equal(graph.edges, np.argwhere(expected))
    np.testing.assert_allclose(graph.lengths, expected[expected > 0])
    assert (graph.node_names, types[:2].tolist()) == (tuple(NAMES), ["B", "T"])


@pytest.mark.parametrize(
    ("reader", "arguments", "message"),
    [
        (read_points, {"array": "X_umap"}, r"no array 'X_umap'.*obsm\['X_pca'\]"),
        (read_points, {"array": "X", "label": "leiden"}, "It has 'cell_type', 'depth'"),
        (read_points, {"array": "distances"}, "Use read_graph"),
        (read_points, {"transpose": True}, "a point in each row"),
        (read_graph, {"array": "X"}, "X is no graph.*use read_points"),
    ],
)
def test_a_wrong_choice_says_what_there_is(path, reader, arguments, message):
    with pytest.raises(ValueError, match=message):
        reader(path, **arguments)


def test_scanpys_settings_are_followed(cells, tmp_path):
    cells.obsp["distances"] = kneighbors_graph(PCA, 4, mode="distance", metric="cosine")
    cells.uns["neighbors"] = {"params": {"metric": "cosine", "use_rep": "scores"}}
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    with pytest.warns(UserWarning, match="scores"):
        np.testing.assert_array_equal(read_points(path), 2 * PCA)
    graph, directions = read_graph(path), PCA / np.linalg.norm(PCA, axis=1, keepdims=True)
    np.testing.assert_allclose(graph.lengths, np.linalg.norm(np.subtract(*directions[graph.edges.T]), axis=1))


def test_a_copy_gains_the_embedding(read, path, cells):
    before, output = path.read_bytes(), path.with_name("out.h5ad")
    check_embedding_format(output, path)
    write_files({output: embedding_writer(output, path, read.file(path.name), PCA[:, :2])})
    copy = anndata.read_h5ad(output)
    np.testing.assert_array_equal(copy.obsm["X_mvu"], PCA[:, :2])
    pd.testing.assert_frame_equal(copy.obs, cells.obs)
    assert ((copy.X != cells.X).nnz, path.read_bytes()) == (0, before)
    with pytest.raises(ValueError, match=r"copy of an \.h5ad input"):
        check_embedding_format(output, path.with_suffix(".csv"))


def test_cells_on_islands_get_no_place(read, cells, tmp_path):
    cells.obsp["distances"] = sparse.csr_matrix(np.diag([0.0, 0.0, *[1.0] * 9], 1))
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    with pytest.warns(UserWarning, match="Only the largest"):
        kept = keep_largest(read.file(path.name, kind="edges"))
    output = tmp_path / "out.h5ad"
    write_files({output: embedding_writer(output, path, kept, PCA[2:])})
    np.testing.assert_array_equal(anndata.read_h5ad(output).obsm["X_mvu"], [*[[np.nan] * 3] * 2, *PCA[2:]])


def test_damage_and_a_missing_extra_are_plain_errors(path, monkeypatch):
    with h5py.File(path, "r+") as file:
        file["X/indices"][0] = 10**6
    with pytest.raises(ValueError, match="damaged"):
        read_points(path, array="X")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(ValueError, match="damaged"):
        read_points(path)
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(ValueError, match=r"need anndata.*\[anndata\]"):
        read_points(path)
