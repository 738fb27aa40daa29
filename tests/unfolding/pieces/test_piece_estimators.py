import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.spatial import procrustes
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from sdpca import MVU, KernelPCA, Status, neighbor_graph, unfold
from sdpca.datasets import curved_cube, swiss_roll
from sdpca.unfolding.pieces import charts
from sdpca.unfolding.pieces.decomposition import DomainDecomposition
from sdpca.unfolding.pieces.ensemble import SubtreeEnsemble

POINTS, SHEET = swiss_roll(2000)
BOTH = pytest.mark.parametrize(
    "model",
    [DomainDecomposition(leaf_size=150, n_jobs=1), SubtreeEnsemble(member_size=150, n_trees=2, n_jobs=1)],
    ids=["decomposition", "ensemble"],
)


def error(embedding, reference):
    """After the best rigid motion, as a share of the reference's radius."""
    embedding, reference = embedding - embedding.mean(axis=0), reference - reference.mean(axis=0)
    rotation = orthogonal_procrustes(embedding, reference)[0]
    return np.linalg.norm(embedding @ rotation - reference) / np.linalg.norm(reference)


def is_feasible(embedding, graph):
    return np.all(np.linalg.norm(np.diff(embedding[graph.edges], axis=1)[:, 0], axis=1) <= graph.lengths)


def decomposed(points, **options):
    return DomainDecomposition(**{"leaf_size": 300, "n_jobs": 1} | options).fit(points)


@pytest.fixture(scope="module")
def exact():
    return MVU().fit(POINTS)


@pytest.fixture(scope="module")
def decomposition():
    return decomposed(POINTS, certify=True)


@pytest.fixture(scope="module")
def ensemble():
    return SubtreeEnsemble(member_size=400, n_trees=2, n_jobs=1).fit(POINTS)


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [DomainDecomposition(leaf_size=40, n_jobs=1), SubtreeEnsemble(member_size=40, n_trees=1, n_jobs=1)]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_both_come_near_the_exact_embedding(exact, decomposition, ensemble):
    assert max(decomposition.disagreement_, ensemble.disagreement_) < 0.05
    assert min(decomposition.n_domains_, ensemble.n_members_) >= 8
    assert error(decomposition.embedding_, exact.embedding_) < 0.04
    assert error(ensemble.embedding_, exact.embedding_) < 0.05


def test_the_gap_is_proven_on_the_neighbour_graph(exact, decomposition):
    solution = decomposition.solution_
    assert is_feasible(decomposition.embedding_, exact.graph_)
    assert solution.gap < 0.08
    assert solution.lower_bound < exact.solution_.lower_bound < solution.upper_bound
    assert (solution.status, solution.solver) == (Status.MAX_ITER, "decomposition")
    np.testing.assert_allclose(solution.coordinates[:, :2], decomposition.embedding_, atol=1e-3)


def test_the_proof_holds_with_copies(verified_gap):
    points = curved_cube(300, 2)[0][np.arange(360) % 300]
    solution = decomposed(points, leaf_size=100, certify=True).solution_
    assert verified_gap(neighbor_graph(points), solution) <= solution.gap + 1e-6 < 0.1


def test_a_decomposition_starts_the_exact_solver(exact, decomposition):
    warm = unfold(exact.graph_, warm_start=decomposition.embedding_)
    assert warm.status is Status.SOLVED
    assert warm.history[-1].iteration < exact.solution_.history[-1].iteration
    assert warm.history[0].lower_bound >= 0.99 * decomposition.solution_.lower_bound
    assert warm.lower_bound == pytest.approx(exact.solution_.lower_bound, rel=1e-3)


@pytest.mark.parametrize(
    "options", [{"overlap": "spill", "gluing": "rigid", "n_coarse": 0}, {"gluing": "rigid", "align": False}]
)
def test_every_way_of_gluing_is_feasible_and_near(exact, options):
    embedding = decomposed(POINTS, tol=1e-2, **options).embedding_
    assert is_feasible(embedding, exact.graph_)
    assert error(embedding, exact.embedding_) < 0.1


def test_ltsa_on_the_leaves_recovers_the_sheet_at_its_true_size():
    inner = SHEET[:, 0] < 25
    ltsa = LocallyLinearEmbedding(n_neighbors=14, method="ltsa", eigen_solver="dense")
    assert error(decomposed(POINTS[inner], embedder=ltsa, leaf_size=200).embedding_, SHEET[inner]) < 0.02


@pytest.mark.parametrize("embedder", [KernelPCA(bandwidth=100.0), PCA(2, whiten=True)])
@pytest.mark.parametrize("gluing", ["affine", "rigid"])
def test_linear_embedders_recover_a_plane(embedder, gluing):
    plane = np.random.default_rng(0).random((600, 2)) * [3, 1]
    model = decomposed(plane @ [[0.6, 0, 0.8], [0, 1, 0]], embedder=embedder, gluing=gluing, leaf_size=100)
    assert error(model.embedding_, plane) < 1e-3


@BOTH
def test_a_knot_opens_to_a_circle(model):
    t = np.linspace(0, 2 * np.pi, 900, endpoint=False)
    knot = np.c_[np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)]
    length = np.linalg.norm(knot - np.roll(knot, 1, axis=0), axis=1).sum()
    embedding = clone(model).fit_transform(knot)
    radii = np.linalg.norm(embedding - (embedding.max(axis=0) + embedding.min(axis=0)) / 2, axis=1)
    np.testing.assert_allclose(radii.mean(), length / (2 * np.pi), rtol=0.05)
    assert radii.std() < 0.1 * radii.mean()


def test_fewer_components_are_the_leading_axes_of_the_whole():
    points, cube = curved_cube(500)
    whole = decomposed(points, n_components="auto", leaf_size=250)
    assert whole.n_components_ == 3
    assert error(whole.embedding_, cube) < 0.15
    np.testing.assert_allclose(decomposed(points, leaf_size=250).embedding_, whole.embedding_[:, :2])


@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_copies_near_copies_and_clusters_stay_feasible(scale):
    rng = np.random.default_rng(0)
    blobs = rng.random((300, 2)) + 4 * rng.integers(3, size=(300, 1))
    points = scale * np.r_[blobs, blobs[:50], blobs[:20] + 1e-14, blobs[20:40] + 1e-7, blobs[[9] * 100]]
    with pytest.warns(UserWarning) as caught:
        embedding, graph = decomposed(points, leaf_size=100).embedding_, neighbor_graph(points)
    # Only the advice differs, since a decomposition has no option `disconnected`.
    own, exact = (str(warning.message).split("Increase")[0] for warning in (caught[0], caught[-1]))
    assert own == exact and "3 components" in own
    assert is_feasible(embedding, graph)
    assert np.ptp(embedding[:, 0]) > 11 * scale
    np.testing.assert_allclose(embedding.mean(axis=0) / scale, 0, atol=1e-9)


@BOTH
def test_a_scale_beyond_the_solvers_is_refused_and_the_last_fit_is_kept(model):
    model = clone(model).fit(POINTS[:30])
    for points in (1e200 * SHEET, 1e-200 * SHEET, np.r_[SHEET, [[1e100, 0]]]):
        with pytest.raises(ValueError, match=r"Neighbours lie about .* Rescale"):
            model.fit(points)
    np.testing.assert_allclose(model.transform(POINTS[:30]), model.embedding_, atol=1e-9)


@BOTH
@pytest.mark.parametrize("points", [[[1.0, 2]], [[1.0, 2]] * 3, [[0.0, 0], [3, 4]]])
def test_tiny_inputs(model, points):
    with pytest.warns(UserWarning, match="n_neighbors is 10"):
        model = clone(model).fit(points)
    assert np.ptp(model.embedding_) == pytest.approx(np.linalg.norm(np.ptp(points, axis=0)), rel=1e-3)
    np.testing.assert_allclose(model.transform(points), model.embedding_)


def test_new_points_land_among_their_neighbours(exact, decomposition, ensemble):
    new = swiss_roll(300, random_state=1)[0]
    for model in (decomposition, ensemble):
        np.testing.assert_allclose(model.transform(POINTS), model.embedding_, atol=1e-9)
        assert error(model.transform(new), exact.transform(new)) < 0.05
    np.testing.assert_allclose(ensemble.spread(POINTS), ensemble.spread_, atol=1e-9)


def test_the_average_is_over_all_members_though_most_are_pruned(ensemble):
    starts, member, places, shares = ensemble._members.values()
    rows = ensemble._distinct_rows
    assert np.diff(starts).min() >= ensemble.n_trees
    point = POINTS[0] + 0.2
    distances = np.linalg.norm(POINTS[rows] - point, axis=1)
    nearest, node = np.argsort(distances)[:10], np.repeat(np.arange(len(rows)), np.diff(starts))
    weights, projections = [], []
    for number in range(ensemble.n_members_):
        if (held := (member == number) & np.isin(node, nearest)).any():
            offsets = POINTS[rows[node[held]]] - point
            mix = np.linalg.inv(offsets @ offsets.T + 0.01 * np.diag(distances[node[held]] ** 2)).sum(axis=1)
            projections.append(mix @ places[held] / mix.sum())
            weights.append(shares[held] @ distances[node[held]] ** -2)
    assert 2 <= len(weights) < ensemble.n_members_ / 2
    mean = np.average(projections, axis=0, weights=weights)
    sq_spread = np.average(np.sum((projections - mean) ** 2, axis=1), weights=weights)
    np.testing.assert_allclose(ensemble.transform([point])[0], mean)
    np.testing.assert_allclose(ensemble.spread([point])[0] ** 2, sq_spread)


@pytest.mark.filterwarnings("ignore:The pieces disagree")
def test_the_spread_is_large_where_the_data_is_no_sheet():
    rng = np.random.default_rng(0)
    strip = rng.random((600, 2)) * [3, 1]
    is_rough = strip[:, 0] > 2
    points = np.c_[strip, 0.3 * is_rough[:, None] * rng.random((600, 4))]
    spread = SubtreeEnsemble(member_size=200, n_trees=2, n_jobs=1).fit(points).spread_
    assert spread[is_rough].mean() > 3 * spread[strip[:, 0] < 1].mean()


@BOTH
def test_pieces_of_noise_disagree_with_a_warning(model):
    with pytest.warns(UserWarning, match="pieces disagree"):
        clone(model).set_params(n_neighbors=4).fit(np.random.default_rng(0).normal(size=(400, 6)))


@pytest.mark.skipif("SDPCA_DATA" not in os.environ, reason="SDPCA_DATA is not set")
@pytest.mark.filterwarnings("ignore:The neighbour graph has")
def test_real_data_off_any_manifold_gets_a_warning_and_a_true_gap():
    points = np.loadtxt(Path(os.environ["SDPCA_DATA"], "points/concrete.csv"), delimiter=",", skiprows=1)[
        :, :8
    ]
    with pytest.warns(UserWarning, match="pieces disagree"):
        solution = decomposed(points, certify=True).solution_
    graph = neighbor_graph(points)
    assert is_feasible(solution.coordinates * (1 - 1e-12), graph)
    assert 0 < solution.lower_bound < unfold(graph).lower_bound < solution.upper_bound


@BOTH
def test_progress_counts_the_pieces_and_a_seed_fixes_the_result(model):
    calls, points = [], curved_cube(400, 1)[0]
    first = clone(model).set_params(callback=lambda *call: calls.append(call)).fit_transform(points)
    assert len(calls) > 4
    assert calls == [(done, len(calls) - 1) for done in range(len(calls))]
    np.testing.assert_array_equal(clone(model).fit_transform(points), first)


def test_trouble_in_a_piece_reaches_the_caller(monkeypatch):
    points = POINTS[:100]
    monkeypatch.setattr(charts, "unfold", lambda graph, **options: unfold(graph, time_limit=0))
    with pytest.warns(ConvergenceWarning, match="1 of 1 pieces were not solved"):
        decomposed(points)
    monkeypatch.setattr(charts, "unfold", lambda graph, **options: unfold(graph, callback=lambda _: True))
    with pytest.raises(KeyboardInterrupt):
        decomposed(points)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DomainDecomposition(leaf_size=10), "leaf_size must be an integer above n_neighbors=10"),
        (DomainDecomposition(overlap="wide"), "overlap must be one of"),
        (DomainDecomposition(overlap_width=0), "overlap_width must be"),
        (DomainDecomposition(gluing="soft"), "gluing must be one of"),
        (DomainDecomposition(certify="no"), "True or False"),
        (DomainDecomposition(metric="precomputed"), "metric must be one of"),
        (DomainDecomposition(embedder=PCA), "embedder must be an estimator"),
        (DomainDecomposition(embedder=PCA(), certify=True), "for MVU only"),
        (DomainDecomposition(embedder=PCA(1)), "the embedder gives 1"),
        (DomainDecomposition(embedder=PCA(4)), "PCA failed on a domain of 100 points"),
        (DomainDecomposition(embedder=FunctionTransformer(np.transpose)), "a row of finite numbers"),
        (SubtreeEnsemble(n_trees=0), "n_trees must be"),
        (SubtreeEnsemble(member_size=2.5), "member_size must be"),
        (SubtreeEnsemble(n_coarse=-1), "n_coarse must be"),
        (SubtreeEnsemble(tol=2), "tol must lie"),
        (SubtreeEnsemble(callback=3), "callback must be"),
    ],
)
def test_bad_options_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(POINTS[:100])


def test_pickles_of_format_1_load_and_later_ones_are_refused():
    models, points, placed = pickle.loads(Path(__file__).with_name("pieces_format_1.pickle").read_bytes())
    for model, expected in zip(models, placed, strict=True):
        np.testing.assert_allclose(model.transform(points), expected)
        with pytest.raises(ValueError, match="Upgrade sdpca"):
            model.__setstate__(model.__getstate__() | {"format_version": 2})


@pytest.mark.slow
def test_errors_do_not_compound_over_many_domains():
    flat = np.random.default_rng(0).uniform(size=(6000, 2)) * [3, 1]
    model = DomainDecomposition(leaf_size=50, overlap_width=2, n_coarse=0, tol=0.01, n_jobs=1).fit(flat)
    assert model.n_domains_ > 100
    assert np.sqrt(procrustes(flat, model.embedding_)[2]) < 0.03
