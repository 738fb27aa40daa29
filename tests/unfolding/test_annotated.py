"""AnnData, with graphs laid out as scanpy stores them."""

import anndata
import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

import sdpca
from sdpca import MVU, embedding_quality, neighbor_graph
from sdpca.datasets import swiss_roll

POINTS = (np.c_[swiss_roll(150)[0], np.random.default_rng(0).random(150)] + 30).astype(np.float32)
GENES = sparse.random_array((150, 60), density=0.3, format="csr", rng=0)


def cells(points=POINTS, n_neighbors=None, metric="euclidean", key="X_pca", **settings):
    adata = anndata.AnnData(GENES.copy(), obsm={key: points.copy()})
    if n_neighbors:
        searched = points[:, : settings.get("n_pcs")].astype(float)
        lists = kneighbors_graph(searched, n_neighbors, mode="distance", metric=metric, include_self=True)
        lists.data = lists.data.astype(np.float32)
        adata.obsp["distances"] = lists
        adata.uns["neighbors"] = {"params": {"n_neighbors": n_neighbors, "metric": metric, **settings}}
    return adata


def assert_same_graph(graph, expected):
    np.testing.assert_array_equal(graph.edges, expected.edges)
    np.testing.assert_allclose(graph.lengths, expected.lengths, rtol=1e-6, atol=1e-7)


def test_the_result_is_written_and_survives_a_file(tmp_path):
    adata, model = cells(), MVU(callback=lambda _: False, random_state=np.random.default_rng(0))
    np.testing.assert_array_equal(model.fit_transform(adata), adata.obsm["X_mvu"])
    assert_same_graph(model.graph_, neighbor_graph(POINTS))
    adata.write_h5ad(tmp_path / "cells.h5ad")
    facts = anndata.read_h5ad(tmp_path / "cells.h5ad").uns["mvu"]
    assert (facts["status"], facts["representation"], facts["neighbors"]) == ("solved", "X_pca", "searched")
    assert (facts["gap"], facts["params"]["n_neighbors"]) == (model.solution_.gap, 10)
    assert model.fit(POINTS).representation_ is None


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array.toarray])
def test_x_is_the_last_resort_and_may_be_backed(form, tmp_path):
    anndata.AnnData(form(GENES)).write_h5ad(tmp_path / "cells.h5ad")
    adata = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    model = MVU(tol=0.1).fit(adata)
    assert_same_graph(model.graph_, neighbor_graph(GENES))
    np.testing.assert_allclose(model.transform(adata[:5]), adata.obsm["X_mvu"][:5])
    with pytest.raises(ValueError, match="var_names"):
        model.transform(adata.to_memory()[:, ::-1])
    with pytest.warns(UserWarning, match="view of a backed"):
        model.fit(adata[:40])
    adata.file.close()


@pytest.mark.parametrize(
    "settings", [{}, {"metric": "cosine"}, {"n_pcs": 3}, {"key": "X_scvi", "use_rep": "X_scvi"}], ids=str
)
def test_scanpys_graph_is_reused_with_its_metric_and_points(settings, tmp_path):
    adata, metric = cells(n_neighbors=9, **settings), settings.get("metric", "euclidean")
    points = POINTS[:, : settings.get("n_pcs")]
    model = MVU().fit(adata)
    assert (model.neighbor_source_, model.n_neighbors_) == ("reused", 8)
    assert_same_graph(model.graph_, neighbor_graph(points, 8, metric=metric))
    assert_same_graph(neighbor_graph(adata), model.graph_)
    Y = model.embedding_
    assert embedding_quality(adata, Y).continuity == embedding_quality(points, Y, metric=metric).continuity
    sdpca.save(model, tmp_path / "model.npz")
    assert sdpca.verify(tmp_path / "model.npz").passed
    np.testing.assert_allclose(sdpca.load(tmp_path / "model.npz").transform(adata[:9]), Y[:9])
    model.partial_fit(points[:3] + 1)
    assert_same_graph(model.graph_, neighbor_graph(np.r_[points, points[:3] + 1], metric=metric))


def test_approximate_lists_are_taken_as_they_are():
    adata = cells(n_neighbors=12)
    lists = adata.obsp["distances"]
    lists.data[lists.indptr[:-1] + 1] = 0
    lists.eliminate_zeros()
    expected = sdpca.Graph.from_sparse(lists)
    assert len(expected.edges) != len(neighbor_graph(POINTS).edges)
    assert_same_graph(neighbor_graph(adata), expected)


def test_other_options_ask_for_a_search():
    adata = cells(n_neighbors=6)
    for options in {"n_neighbors": 12}, {"metric": "manhattan"}:
        model = MVU(**options).fit(adata)
        assert model.neighbor_source_ == "searched"
        assert_same_graph(model.graph_, neighbor_graph(POINTS, **options))
    assert MVU(n_neighbors="auto").fit(adata).n_neighbors_ == adata.uns["mvu"]["params"]["n_neighbors"]


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
def test_a_subset_has_its_lists_completed():
    whole = cells(n_neighbors=15)
    kept = np.arange(150) % 3 > 0
    view = whole[kept]
    model = MVU().fit(view)
    assert model.neighbor_source_ == "completed"
    assert_same_graph(model.graph_, neighbor_graph(POINTS[kept]))
    assert "X_mvu" in view.obsm
    assert "X_mvu" not in whole.obsm
    assert "mvu" not in whole.uns


def test_copies_and_separate_clusters_are_handled_as_for_points():
    points = POINTS.copy()
    points[100:] += 500
    points[:20] = points[20]
    with pytest.warns(UserWarning, match="joined by their shortest links"):
        assert_same_graph(MVU().fit(cells(points, 15)).graph_, neighbor_graph(points))


def test_a_graph_without_its_points_stands_alone(tmp_path):
    adata = cells(n_neighbors=11, metric="cosine")
    adata.obsm["X_pca"] = POINTS[::-1]
    model = MVU().fit(adata)
    assert (model.representation_, adata.uns["mvu"]["representation"]) == (None, "distances")
    assert_same_graph(model.graph_, neighbor_graph(POINTS, metric="cosine"))
    assert_same_graph(MVU(metric="precomputed").fit(adata).graph_, model.graph_)
    assert embedding_quality(adata, model.embedding_).trustworthiness > 0.9
    sdpca.save(model, tmp_path / "model.npz")
    with pytest.raises(ValueError, match="fitted to a graph"):
        sdpca.load(tmp_path / "model.npz").transform(adata)
    with pytest.warns(UserWarning, match="after subsetting"):
        neighbor_graph(adata[:120])


def test_what_is_missing_is_named():
    with pytest.raises(ValueError, match="no X"):
        MVU().fit(anndata.AnnData(shape=(5, 3)))
    with pytest.raises(ValueError, match=r"scanpy\.pp\.neighbors"):
        MVU(metric="precomputed").fit(cells())
    with pytest.raises(ValueError, match="lacks"):
        MVU().fit(cells()).transform(anndata.AnnData(GENES))
    with pytest.raises(ValueError, match="not fitted to an AnnData"):
        MVU().fit(POINTS).transform(cells())


@pytest.mark.parametrize(
    "call",
    [
        *(
            getattr(sdpca, name)().fit
            for name in ("KernelPCA", "DiffusionMap", "LandmarkMVU", "DomainDecomposition", "SubtreeEnsemble")
        ),
        MVU().partial_fit,
        sdpca.intrinsic_dimension,
        sdpca.local_dimension,
        sdpca.unfold,
        lambda adata: sdpca.nearest_neighbors(adata, 3),
        lambda adata: embedding_quality(POINTS, adata),
    ],
)
def test_the_rest_refuse_it_at_once(call):
    with pytest.raises(TypeError, match="AnnData"):
        call(cells())
