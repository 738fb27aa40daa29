"""Booleans, sparse files, Parquet, AnnData and their metrics, from a command's input to its output."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import kneighbors_graph

from sdpca.cli import inputs
from sdpca.cli.exits import main
from sdpca.unfolding.estimator import MVU

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(0.3, (30, 40)) * RNG.uniform(1, 2, (30, 40))
BITS = RNG.random((30, 12)) < 0.5
PLACES = RNG.uniform([40, -100], [41, 100], (30, 2))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edges(arguments):
    """The ends and the lengths of the edges that `embed` solved for."""
    assert main(["embed", *arguments.split(), "-o", "out.csv", "--multipliers", "edges.csv"]) == 0
    table = pd.read_csv("edges.csv")
    return (table["source"], table["target"]), table["length"].to_numpy()


def test_booleans_have_hamming_distances():
    pd.DataFrame(BITS).to_csv("bits.csv", index=False)
    ends, lengths = edges("bits.csv --metric hamming")
    np.testing.assert_allclose(lengths, cdist(BITS, BITS, "hamming")[ends])


def test_places_may_be_in_degrees_with_the_longitude_first(capsys):
    pd.DataFrame(PLACES[:, ::-1], columns=["pickup_lon", "pickup_lat"]).to_parquet("places.parquet")
    ends, lengths = edges("places.parquet --metric haversine --degrees")
    np.testing.assert_allclose(lengths, haversine_distances(np.radians(PLACES))[ends])
    assert "variance, so" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--degrees", "is for --metric haversine"),
        ("--metric haversine --standardize", "move the places"),
        ("--metric hamming --standardize", "change nothing"),
    ],
)
def test_options_that_do_not_go_together(capsys, options, message):
    assert main(["embed", "any.csv", "-o", "out.csv", *options.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("options", ["", "--metric correlation", "--standardize --save model.sdpca"])
def test_large_sparse_points_reach_the_fit_as_they_are(monkeypatch, options):
    sparse.save_npz("counts.npz", sparse.csr_array(COUNTS))
    _, expected = edges(f"counts.npz {options}")
    monkeypatch.setattr(inputs, "_FEW_VALUES", 0)
    fitted, fit = [], MVU.fit
    monkeypatch.setattr(MVU, "fit", lambda model, X: fit(model, fitted.append(X) or X))
    np.testing.assert_allclose(edges(f"counts.npz {options}")[1], expected)
    assert sparse.issparse(fitted[0])
    if "--save" in options:
        assert main(["transform", "model.sdpca", "counts.npz", "-o", "again.csv"]) == 0
        np.testing.assert_allclose(
            pd.read_csv("again.csv")["axis_1"], pd.read_csv("out.csv")["axis_1"], atol=1e-6
        )


def test_a_metric_that_depends_on_centring_gets_it_at_any_size(monkeypatch):
    sparse.save_npz("counts.npz", sparse.csr_array(COUNTS))
    np.save("counts.npy", COUNTS)
    monkeypatch.setattr(inputs, "_FEW_VALUES", 0)
    options = "--standardize --metric cosine"
    np.testing.assert_allclose(edges(f"counts.npz {options}")[1], edges(f"counts.npy {options}")[1])


@pytest.mark.parametrize(
    "command",
    [
        "embed -o out.csv --metric mahalanobis",
        "embed -o out.csv --method pca",
        "neighbors -o out.csv",
        "dimension",
    ],
)
def test_what_needs_dense_points_gets_them(monkeypatch, command):
    monkeypatch.setattr(inputs, "_FEW_VALUES", 0)
    sparse.save_npz("counts.npz", sparse.csr_array(sparse.random_array((120, 20), density=0.3, rng=0)))
    assert main([*command.split(), "counts.npz"]) == 0


@pytest.mark.parametrize(("options", "first"), [("", "obs_names"), ("--kind edges", "node")])
def test_cells_keep_their_names_and_labels(options, first):
    obs = pd.DataFrame({"stage": list("abc") * 10}, [f"cell{row}" for row in range(30)])
    distances = kneighbors_graph(COUNTS, 5, mode="distance")
    anndata.AnnData(sparse.csr_matrix(COUNTS), obs, obsp={"distances": distances}).write_h5ad(
        Path("cells.h5ad")
    )
    assert main(["embed", "cells.h5ad", "-o", "out.csv", "--label", "stage", *options.split()]) == 0
    table = pd.read_csv("out.csv")
    assert (table[first].tolist(), table["stage"].tolist()) == (obs.index.tolist(), list("abc") * 10)


@pytest.mark.parametrize("method", ["mvu", "pca"])
def test_every_output_holds_the_same_embedding(capsys, method):
    anndata.AnnData(COUNTS).write_h5ad(Path("cells.h5ad"))
    for suffix in ("npy", "parquet", "h5ad"):
        assert main(["embed", "cells.h5ad", "-o", f"out.{suffix}", "--method", method]) == 0
    np.testing.assert_array_equal(anndata.read_h5ad("out.h5ad").obsm[f"X_{method}"], np.load("out.npy"))
    np.testing.assert_array_equal(pd.read_parquet("out.parquet")[["axis_1", "axis_2"]], np.load("out.npy"))
    assert main(["embed", "out.npy", "-o", "other.h5ad"]) == 2
    assert "copy of an .h5ad input" in capsys.readouterr().err


def test_a_warm_start_gets_dense_points(monkeypatch):
    monkeypatch.setattr(inputs, "_FEW_VALUES", 0)
    sparse.save_npz("counts.npz", sparse.csr_array(COUNTS))
    ends, lengths = edges("counts.npz --warm-start decomposition")
    np.testing.assert_allclose(lengths, cdist(COUNTS, COUNTS)[ends])


def test_a_model_remembers_its_booleans_and_finds_parquet_columns_by_name():
    frame = pd.DataFrame({"x": PLACES[:, 0], "y": PLACES[:, 1] / 100, "sick": BITS[:, 0]})
    frame.to_csv("named.csv", index=False)
    frame.to_csv("bare.csv", index=False, header=False)
    frame[["sick", "y", "x"]].to_parquet("new.parquet")
    for training, new in (("named.csv", "new.parquet"), ("bare.csv", "bare.csv")):
        assert main(["embed", training, "-o", "out.npy", "--booleans", "--save", "model.sdpca"]) == 0
        assert main(["transform", "model.sdpca", new, "-o", "again.npy"]) == 0
        np.testing.assert_allclose(np.load("again.npy"), np.load("out.npy"), atol=1e-6)
