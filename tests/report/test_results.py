import json
import pickle
import re
from dataclasses import replace
from html import unescape

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.manifold import Isomap
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sdpca
from sdpca.cli import main
from sdpca.datasets import curved_cube

X = curved_cube(150, 2)[0]
HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def model():
    return sdpca.MVU().fit(X)


def drawn(figure):
    """The places of each trace's markers, by its name."""
    markers = [trace for trace in figure.data if trace.mode == "markers"]
    return {trace.name: np.column_stack([trace.x, trace.y]) for trace in markers}


def words(path):
    page = re.sub(r"<(script|style).*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.S)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_each_kind_of_embedding_is_drawn_at_its_coordinates(model):
    piped, peer = make_pipeline(StandardScaler(), sdpca.MVU()).fit(X), Isomap().fit(X)
    for result, expected in [
        (model, model.embedding_),
        (model.solution_, model.embedding_),
        (piped, piped[-1].embedding_),
        (peer, peer.embedding_),
        (X, X[:, :2]),
        (pd.DataFrame(X), X[:, :2]),
    ]:
        assert np.allclose(drawn(sdpca.plot(result))[None], expected, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize(
    "convert", [list, np.array, pd.Series, pd.Categorical, lambda names: dict(enumerate(names))]
)
def test_classes_get_a_trace_each(model, convert):
    names = np.where(X[:, 0] > np.median(X[:, 0]), "right", "left")
    traces = drawn(sdpca.plot(model, convert(names.tolist())))

    assert list(traces) == ["left", "right"]
    assert np.allclose(traces["left"], model.embedding_[names == "left"], rtol=1e-5)


def test_numbers_lie_on_a_scale_and_missing_ones_stand_apart(model):
    values = pd.Series([None, *X[1:, 0]], name="height", dtype="Float64")
    absent, present = sdpca.plot(model, color=values).data

    assert (absent.name, len(absent.x)) == ("(no value)", 1)
    assert np.allclose(present.marker.color, X[1:, 0])
    assert present.marker.colorbar.title.text == "height"


@pytest.mark.parametrize("convert", [dict, lambda values: pd.Series(values).sort_index()])
def test_nodes_are_coloured_by_their_names(convert):
    club = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"member {33 - node}")
    nx.set_edge_attributes(club, 1, "weight")
    fitted = sdpca.MVU().fit(sdpca.Graph.from_networkx(club))
    figure = sdpca.plot(fitted, color=convert(nx.get_node_attributes(club, "club")))

    for trace in (trace for trace in figure.data if trace.mode == "markers"):
        assert {club.nodes[text.split("<br>")[0]]["club"] for text in trace.text} == {trace.name}


def test_numbered_clusters_stay_classes_however_many(model):
    clusters = np.arange(len(X)) % 35
    for color in (clusters.astype(str), pd.Categorical(clusters)):
        assert {"0", "29", "(5 rarer values)"} <= drawn(sdpca.plot(model, color)).keys()
    assert len(sdpca.plot(model, clusters).data) == 1


def test_a_scale_takes_a_sparse_column_a_mask_and_every_digit(model):
    column = sparse.csr_matrix(1.7e9 + X[:, :1] / 100)
    for color in (column, column.todense(), np.ma.asarray(column.toarray())):
        assert sdpca.plot(model, color).data[0].marker.color == tuple(column.data)
    assert len(sdpca.plot(model, np.ma.masked_where(np.arange(len(X)) < 3, X[:, 0])).data[0].x) == 3


def test_data_in_any_form_gives_the_same_scores(tmp_path):
    anndata = pytest.importorskip("anndata")
    pixels = np.round(100 + 50 * X).astype(np.uint8)
    cells = anndata.AnnData(obsm={"X_pca": pixels * 1.0, "X_mvu": X[:, :2]})
    forms = [pixels * 1.0, pixels, pixels.tolist(), pd.DataFrame(pixels), sparse.lil_array(pixels), cells]
    pages = {words(sdpca.write_report(X[:, :2], tmp_path / "r.html", data=data)) for data in forms}

    assert pages == {words(sdpca.write_report(cells, tmp_path / "r.html"))}
    assert "PCA 2 0." in pages.pop()


def test_an_anndata_is_coloured_by_a_column():
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(X, obs={"kind": pd.Categorical(["a"] * 100 + ["b"] * 50)})
    with pytest.raises(ValueError, match="Fit it first"):
        sdpca.plot(cells)
    cells.obsm["X_mvu"] = X[:, 1:3]

    assert np.allclose(drawn(sdpca.plot(cells, "kind"))["b"], X[100:, 1:3], rtol=1e-5)
    with pytest.raises(ValueError, match=r"no column 'sort'. It has 'kind'"):
        sdpca.plot(cells, "sort")


def test_other_figures_are_chosen_by_title(model):
    shares = model.eigenvalues_ / model.eigenvalues_.sum()

    assert np.allclose(sdpca.plot(model, figure="Spectrum").data[0].y, shares)
    assert sdpca.plot(model, figure="trust").layout.title.text == "Where to trust it"
    with pytest.raises(ValueError, match=r"no figure 'pie'. It has 'Embedding', .*'Edge shrinkage'"):
        sdpca.plot(model, figure="pie")


def test_a_users_text_stays_text(model, tmp_path):
    color = pd.Series([HOSTILE] * len(X), name=HOSTILE)
    page = sdpca.write_report(model, tmp_path / "r.html", color, title=HOSTILE)

    assert HOSTILE not in json.dumps(sdpca.plot(model, color).to_plotly_json())
    assert HOSTILE not in page.read_text(encoding="utf-8")
    assert HOSTILE in words(page)


def test_the_report_is_the_commands(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("points.npy", X)
    assert main(["embed", "points.npy", "-o", "flat.npy", "--report", "command.html"]) == 0
    written = sdpca.write_report(model, "python.html", title="points.npy")

    pages = [re.sub(r"Solve time \S+", "", words(path)) for path in (written, tmp_path / "command.html")]
    assert pages[0] == pages[1]


def test_a_solution_is_reported_with_or_without_its_graph(tmp_path):
    graph = sdpca.Graph.from_networkx(nx.path_graph(12))
    solution = sdpca.unfold(graph, tol=1e-9)
    alone = words(sdpca.write_report(solution, tmp_path / "alone.html"))
    whole = words(sdpca.write_report(solution, tmp_path / "whole.html", data=graph))

    for page in (alone, whole):
        assert re.search(r"Solved.* variance of 14(3|2\.9999),.* Points 12 Edges 11", page)
        assert "tolerance of" not in page
    assert "Edge shrinkage" in whole and "Edge shrinkage" not in alone


def test_an_infeasible_solution_is_reported_as_such(tmp_path):
    graph = sdpca.Graph(3, [[0, 1], [1, 2], [0, 2]], [1, 1, 5])
    solution = sdpca.unfold(graph, constraints="equality")

    assert "No embedding keeps every hard edge" in words(sdpca.write_report(solution, tmp_path / "r.html"))


def test_another_methods_report_has_its_quality_and_claims_no_proof(tmp_path):
    fitted = sdpca.KernelPCA().fit(X)
    page = words(sdpca.write_report(fitted, tmp_path / "r.html", data=X))

    assert f"{sdpca.embedding_quality(X, fitted.embedding_).trustworthiness:.4f}" in page
    assert "proves nothing" in page


def test_a_dimension_is_drawn_reported_and_summed_up(tmp_path):
    result = sdpca.intrinsic_dimension(curved_cube(600, 2)[0], quick=True)
    headline = f"Intrinsic dimension {result.dimension:.1f}"

    assert headline in words(sdpca.write_report(result, tmp_path / "r.html"))
    assert headline in result._repr_html_()
    assert sdpca.plot(result).data
    with pytest.raises(ValueError, match="color is for embedded points"):
        sdpca.plot(result, color=[1])


def test_sensors_are_drawn_at_their_places(tmp_path):
    places = np.random.default_rng(0).random((30, 2))
    found = sdpca.localize(sdpca.neighbor_graph(places, 12), anchors=dict(enumerate(places[:4])))

    assert np.allclose(drawn(sdpca.plot(found))["pinned"], places, atol=1e-4)
    assert "30 of 30" in found._repr_html_()
    assert "30 of 30 nodes are pinned down" in words(sdpca.write_report(found, tmp_path / "r.html"))


def test_comparisons_are_reported_alone_or_together(tmp_path):
    trials = tuple(
        sdpca.Trial(solver=name, tol=1e-3, status="solved", seconds=seconds)
        for name, seconds in (("slow", 4.0), ("quick", 1.0))
    )
    race = sdpca.Comparison(title="mesh", n_nodes=5, n_edges=4, time_limit=9, trials=trials)

    assert re.search("mesh.*the fastest was quick", words(sdpca.write_report(race, tmp_path / "r.html")))
    assert re.search("quick.*0.001.*solved.*>1<", race._repr_html_())
    assert sdpca.plot(race, figure="peak memory").data[0].x == ("slow", "quick")
    assert "Performance profile" in words(sdpca.write_report([race], tmp_path / "r.html"))


@pytest.mark.slow
def test_methods_are_drawn_side_by_side(tmp_path):
    comparison = sdpca.compare_methods(X, ["pca", "kpca"])
    figure = sdpca.plot(comparison)

    assert [trace.xaxis for trace in figure.data] == ["x", "x2"]
    for trace, trial in zip(figure.data, comparison.trials, strict=True):
        assert np.allclose(trace.y, trial.embedding[:, 1], rtol=1e-5, atol=1e-9)
    assert sdpca.plot(trial).data[0].y == trace.y
    assert f"{trial.quality.continuity:.4g}" in comparison._repr_html_()
    assert "Kernel PCA" in words(sdpca.write_report(comparison, tmp_path / "r.html", X[:, 0]))


@pytest.mark.parametrize(
    ("result", "options", "error", "message"),
    [
        (sdpca.MVU(), {}, NotFittedError, "not fitted"),
        (sdpca.neighbor_graph(X), {}, TypeError, "Unfold it first"),
        ("flat.csv", {}, TypeError, "A str is not a result"),
        (X[:, 0], {}, ValueError, "a row of finite coordinates"),
        (X, {"color": [1, 2]}, ValueError, "each of the 150 points"),
        (X, {"color": "red"}, ValueError, "a value for each point"),
        (X, {"data": X[1:]}, ValueError, "data has 149 points"),
        (X, {"path": "r.pdf"}, ValueError, "must end in .html"),
        (X, {"path": "absent/r.html"}, ValueError, "no folder"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(result, options, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        sdpca.write_report(result, **{"path": "r.html"} | options)
    assert not list(tmp_path.iterdir())


def test_a_summary_rounds_the_bounds_outwards(model):
    solution = replace(model.solution_, lower_bound=1.23456789, upper_bound=1.23456711 + 1e-3)

    assert ">1.234567 to 1.235568<" in solution._repr_html_()
    assert ">0.00081<" in solution._repr_html_()
    assert ">-inf to inf<" in replace(solution, lower_bound=-np.inf, upper_bound=np.inf)._repr_html_()


def test_results_sum_themselves_up_briefly(model):
    for result, expected in [
        (model.solution_, "Solution: solved"),
        (model.graph_, f">{len(model.graph_.edges):,}<"),
        (sdpca.embedding_quality(X, X), 'Trustworthiness</th><td style="text-align: left">1<'),
        (sdpca.judge(model.graph_, X, np.ones(len(model.graph_.edges))), "Judgement: unsolved"),
        (sdpca.verify(model), "Verification: passed"),
    ]:
        assert expected in result._repr_html_() and len(result._repr_html_()) < 2000


@pytest.mark.parametrize("display", ["diagram", "text"])
def test_a_model_shows_its_proof_once_it_has_one(model, display):
    with config_context(display=display):
        fitted, unfitted = (each._repr_mimebundle_()["text/html"] for each in (model, sdpca.SDPCA()))

    assert "MVU" in fitted and "Solution: solved" in fitted
    assert "SDPCA" in unfitted and "Solution" not in unfitted


def test_sparse_points_are_scored_as_their_dense_copy(model, tmp_path):
    pages = [
        words(sdpca.write_report(fitted, tmp_path / "r.html"))
        for fitted in (model, sdpca.MVU().fit(sparse.csr_array(X)))
    ]
    dense_row, sparse_row = (re.search(r"PCA 2( [\d.]+){5}", page)[0] for page in pages)
    assert dense_row == sparse_row


def test_cells_are_scored_under_scanpys_metric(tmp_path):
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(
        X + 1, obsp={"distances": kneighbors_graph(X + 1, 10, mode="distance", metric="cosine")}
    )
    cells.uns["neighbors"] = {"params": {"metric": "cosine", "n_neighbors": 11}}
    fitted = sdpca.MVU().fit(cells)
    quality = sdpca.embedding_quality(X + 1, fitted.embedding_, metric="cosine")

    assert f"{quality.local_distance_error:.4f}" in words(sdpca.write_report(fitted, tmp_path / "r.html"))


def test_the_bar_fills_and_changes_no_result(model, capsys):
    watched = sdpca.MVU(callback=sdpca.ProgressBar()).fit(X)
    out, err = capsys.readouterr()

    assert np.array_equal(watched.embedding_, model.embedding_)
    assert not out
    assert re.match(r"\[#{20}\] iteration \d+: gap \S+e-0[4-9], ", err.splitlines()[-1])
    assert pickle.loads(pickle.dumps(watched)).callback.tol == clone(watched).callback.tol == 1e-3


@pytest.mark.parametrize(
    ("news", "line"),
    [
        (["Reading"], "Reading"),
        (["alm", None], "alm"),
        ([1, np.int64(4)], "[#####               ] 1 of 4"),
        (["Building", 1000, 2000], "[##########          ] Building: 1,000 of 2,000"),
        ([3, 0.01], "[#############       ] round 3: gap 1.00e-02"),
        (
            [sdpca.Progress(iteration=2, seconds=1, lower_bound=1, upper_bound=1, rank=3, certified=False)],
            "[################### ] iteration 2: gap 0.00e+00 (estimate), objective 1, rank 3, 1.0 s",
        ),
    ],
)
def test_the_bar_reads_every_kind_of_callback(news, line, capsys):
    assert sdpca.ProgressBar()(*news) is None
    assert capsys.readouterr().err == line + "\n"
