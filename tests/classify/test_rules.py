import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from sdpca import nearest_neighbors
from sdpca.classify import (
    EditedNNClassifier,
    FuzzyClassifier,
    KNNClassifier,
    ParzenClassifier,
    PNNClassifier,
    RCEClassifier,
    base,
)

RULES = [
    KNNClassifier(),
    EditedNNClassifier(),
    ParzenClassifier(),
    ParzenClassifier(kernel="hypercube"),
    PNNClassifier(),
    RCEClassifier(),
    FuzzyClassifier(),
]
# Each of RULES, fitted to `blobs(0, 24, 2)`.
FORMAT_1 = Path(__file__).with_name("classifiers_format_1.pickle")
SCIPY_NAMES = {"manhattan": "cityblock"}


def blobs(seed, n=150, dimension=3):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    return rng.standard_normal((n, dimension)) + y[:, None], y, 1 + 2 * rng.standard_normal((60, dimension))


def distances(queries, X, metric):
    options = {"VI": np.linalg.inv(np.cov(X.T))} if metric == "mahalanobis" else {}
    return cdist(queries, X, SCIPY_NAMES.get(metric, metric), **options)


@pytest.mark.filterwarnings("ignore:Exact editing", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_scikit_learns_checks(rule):
    check_estimator(rule)


def test_format_1_pickles_still_predict():
    X, y, queries = blobs(0, 24, 2)
    for stored, rule in zip(pickle.loads(FORMAT_1.read_bytes()), RULES, strict=True):
        np.testing.assert_array_equal(stored.predict(queries), clone(rule).fit(X, y).predict(queries))
    with pytest.raises(ValueError, match="Upgrade"):
        KNNClassifier().__setstate__({"format_version": 2})


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("k", [1, 4, 7])
def test_knn_is_scikit_learns_but_for_ties(k, metric):
    X, y, queries = blobs(k)
    ours, peer = KNNClassifier(k, metric=metric).fit(X, y), KNeighborsClassifier(k, metric=metric).fit(X, y)
    shares, votes = peer.predict_proba(queries), y[peer.kneighbors(queries)[1]]
    np.testing.assert_allclose(ours.predict_proba(queries), shares, rtol=1e-15)
    nearest_leader = [next(c for c in row if p[c] == p.max()) for row, p in zip(votes, shares, strict=True)]
    assert (
        ours.predict(queries).tolist()
        == ours.predict_proba(queries).argmax(axis=1).tolist()
        == nearest_leader
    )
    is_clear = np.sort(shares)[:, -1] > np.sort(shares)[:, -2]
    assert is_clear.sum() > 40
    np.testing.assert_array_equal(ours.predict(queries)[is_clear], peer.predict(queries)[is_clear])


@pytest.mark.parametrize("k", [1, 2, 5])
def test_of_equally_distant_rows_the_earlier_votes(k):
    X, y, queries = blobs(k, 60, 2)
    X, queries = np.round(X), np.round(queries)
    lengths = cdist(queries, X)
    order = np.argsort(lengths, kind="stable")
    shares = KNNClassifier(k).fit(X, y).predict_proba(queries)
    np.testing.assert_allclose(shares, np.eye(3)[y[order[:, :k]]].mean(axis=1))
    is_tie = np.sort(lengths)[:, k - 1] == np.sort(lengths)[:, k]
    assert 0 < is_tie.sum() < len(queries)
    np.testing.assert_allclose(
        shares[~is_tie], KNeighborsClassifier(k).fit(X, y).predict_proba(queries)[~is_tie]
    )


def test_a_tied_vote_goes_to_the_nearest_row_and_not_the_lowest_label():
    X, y = [[0], [3]], ["a", "b"]
    assert KNNClassifier(2).fit(X, y).predict([[2], [1.5]]).tolist() == ["b", "a"]
    assert KNeighborsClassifier(2).fit(X, y).predict([[2]]).tolist() == ["a"]


@pytest.mark.parametrize("priors", [None, [0.1, 0.2, 0.7], [0.5, 0, 0.5]])
@pytest.mark.parametrize(
    ("kernel", "metric"),
    [
        ("gaussian", "euclidean"),
        ("gaussian", "mahalanobis"),
        ("epanechnikov", "euclidean"),
        ("epanechnikov", "manhattan"),
        ("hypercube", "chebyshev"),
    ],
)
def test_parzen_posteriors_follow_bayess_rule(kernel, metric, priors, monkeypatch):
    monkeypatch.setattr(base, "_MOST_PAIRS", 4000)
    X, y, queries = blobs(1)
    model = ParzenClassifier(1.5, kernel=kernel, metric=metric, priors=priors).fit(X, y)
    u = distances(queries, X, metric) / 1.5
    values = {"gaussian": np.exp(-(u**2) / 2), "epanechnikov": np.maximum(1 - u**2, 0), "hypercube": u <= 0.5}
    weights = np.bincount(y) / len(y) if priors is None else np.array(priors)
    joint = np.column_stack([values[kernel][:, y == c].mean(axis=1) for c in range(3)]) * weights
    is_empty = ~joint.any(axis=1)
    assert is_empty.any() == (kernel != "gaussian")
    joint[is_empty, y[np.where(weights[y] > 0, u, np.inf).argmin(axis=1)[is_empty]]] = 1
    np.testing.assert_allclose(model.predict_proba(queries), joint / joint.sum(axis=1)[:, None], atol=1e-7)


def test_a_hypercube_includes_its_faces():
    model = ParzenClassifier(2, kernel="hypercube").fit([[0, 0], [2, 2], [2, 0], [2.01, 0]], list("abbb"))
    np.testing.assert_allclose(model.predict_proba([[1, 1]]), [[1 / 3, 2 / 3]])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("dimension", "spread"), [(2, 1e4), (2000, 1)])
def test_parzen_is_right_where_densities_underflow(dimension, spread, metric):
    X, y, queries = blobs(2, 40, dimension)
    logs = -(distances(spread * queries, X, metric) ** 2) / 2
    assert not np.exp(logs).any()
    expected = softmax(np.column_stack([logsumexp(logs[:, y == c], axis=1) for c in range(3)]), axis=1)
    found = ParzenClassifier(1, metric=metric).fit(X, y).predict_proba(spread * queries)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "hypercube"])
def test_the_automatic_bandwidth_finds_the_true_posterior_in_any_unit(kernel):
    rng = np.random.default_rng(0)
    y, grid = rng.integers(2, size=900), np.linspace(-1, 3, 41)[:, None]
    X = rng.standard_normal((900, 1)) + 2 * y[:, None]
    model = ParzenClassifier(kernel=kernel).fit(X, y)
    truth = norm.pdf(grid, 2) / (norm.pdf(grid, 2) + norm.pdf(grid))
    assert np.abs(model.predict_proba(grid)[:, 1:] - truth).mean() < 0.04
    assert clone(model).fit(1e-9 * X, y).bandwidth_ == pytest.approx(1e-9 * model.bandwidth_)


def test_groups_keep_near_copies_from_narrowing_the_window():
    X, y, _ = blobs(3, 80)
    repeated = X.repeat(3, axis=0) + 1e-3 * np.random.default_rng(0).standard_normal((240, 3)), y.repeat(3)
    alone = ParzenClassifier().fit(X, y).bandwidth_
    assert ParzenClassifier().fit(*repeated).bandwidth_ < alone / 5
    grouped = ParzenClassifier().fit(*repeated, groups=np.arange(240) // 3)
    assert grouped.bandwidth_ == pytest.approx(alone, rel=0.2)


def test_a_few_values_repeated_very_often_keep_their_own_frequencies():
    X, y = np.repeat([[0.0], [1e-3]], 600, axis=0), np.repeat([0, 1, 0, 1], [450, 150, 60, 540])
    found = ParzenClassifier().fit(X, y).predict_proba([[0], [1e-3]])
    np.testing.assert_allclose(found[:, 1], [0.25, 0.9], atol=1e-6)


def test_the_pnn_sums_activations_of_unit_patterns():
    X, y, queries = blobs(4)
    X[0] = 0
    patterns, inputs = (
        each / np.maximum(np.linalg.norm(each, axis=1), 1e-9)[:, None] for each in (X, queries)
    )
    sums = np.exp((inputs @ patterns.T - 1) / 0.6**2) @ np.eye(3)[y]
    found = PNNClassifier(0.6).fit(1e200 * X, y).predict_proba(1e-200 * queries)
    np.testing.assert_allclose(found, sums / sums.sum(axis=1)[:, None], atol=1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "mahalanobis"])
@pytest.mark.parametrize(("smallest", "largest"), [(0, None), (0.3, 0.5)])
def test_rce_agrees_with_brute_force(metric, smallest, largest, monkeypatch):
    monkeypatch.setattr(base, "_MOST_PAIRS", 8000)
    X, y, queries = blobs(5, 600)
    model = RCEClassifier(largest, min_radius=smallest, metric=metric).fit(X, y)
    radii = np.where(y[:, None] != y, distances(X, X, metric), np.inf).min(axis=1).clip(smallest, largest)
    counts = (distances(queries, X, metric) < radii) @ np.eye(3)[y]
    np.testing.assert_allclose(model.radii_, radii, atol=1e-12)
    np.testing.assert_array_equal(model.coverage(queries), counts)
    expected = np.where(np.count_nonzero(counts, axis=1) == 1, counts.argmax(axis=1), -1)
    np.testing.assert_array_equal(model.predict(queries), expected)
    assert (model.score(X, y) == 1) == (smallest == 0)


@pytest.mark.parametrize(
    ("labels", "given", "ambiguous", "kind"),
    [
        (["a", "b"], None, "ambiguous", "U"),
        (np.array(["a", "b"], dtype=object), None, "ambiguous", "U"),
        (np.array([0, 255], dtype=np.uint8), None, -1, "i"),
        ([-1, 1], None, -2, "i"),
        ([False, True], None, -1, "i"),
        ([1.0, 2.0], None, -1, "f"),
        ([1, 2], "ambiguous", "ambiguous", "O"),
        (["a", "b"], -1, -1, "O"),
        ([1, 2**60 + 1], 0.5, 0.5, "O"),
    ],
)
def test_ambiguous_is_an_answer_for_any_kind_of_label(labels, given, ambiguous, kind):
    model, (a, b) = RCEClassifier(ambiguous_label=given).fit([[0], [2]], labels), labels
    queries = [[-1], [3], [1], [9]]
    assert model.predict(queries).tolist() == [a, b, ambiguous, ambiguous]
    assert model.predict(queries).dtype.kind == kind
    assert model.coverage(queries).tolist() == [[1, 0], [0, 1], [1, 1], [0, 0]]
    assert model.score(queries, [a, b, b, b]) == 0.5
    assert model.score(queries, [a, a, a, a], sample_weight=[7, 1, 1, 1]) == 0.7


def test_fuzzy_conjunctions_by_hand():
    def rising(x):
        return np.interp(x, [0, 1], [0, 1])

    def falling(x):
        return 1 - rising(x)

    rules = {
        "salmon": {"light": rising, "long": falling},
        "bass": {0: lambda x: 0.3 * (x > 0) + 0.1 * (x > 0.55)},
    }
    fish = pd.DataFrame({"light": [0.5, 0.9, 0.0], "long": [0.5, 0.0, 0.5]})
    product, minimum = (FuzzyClassifier(rules, conjunction=name).fit(fish) for name in ("product", "minimum"))
    np.testing.assert_allclose(product.discriminants(fish), [[0.3, 0.25], [0.4, 0.9], [0, 0]])
    assert product.predict(fish).tolist() == ["bass", "salmon", "ambiguous"]
    assert minimum.predict(fish).tolist() == ["salmon", "salmon", "ambiguous"]

    faint = {label: dict.fromkeys(range(400), rising if label else falling) for label in (0, 1)}
    X = np.tile([[0.01, 0.999], [0.001, 0.99]], 200)
    assert FuzzyClassifier(faint).fit(X).predict(X).tolist() == [1, 0]
    with pytest.raises(ValueError, match="'a' in column 0 must return a number from 0 to 1"):
        FuzzyClassifier({"a": {0: np.exp}}).fit(X).predict(X)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_default_memberships_are_bells(unit):
    model = FuzzyClassifier().fit(unit * np.array([[-1, 7], [1, 7], [2, 7], [6, 7]]), [0, 0, 1, 1])
    np.testing.assert_allclose(model.discriminants([[2 * unit, 8 * unit]]), np.exp([[-2, -0.5]]))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_parzen_refuses_a_scale_that_no_bandwidth_fits(unit):
    X, y, _ = blobs(0, 30)
    with pytest.raises(ValueError, match="Rescale"):
        ParzenClassifier().fit(unit * X, y)


@pytest.mark.parametrize("label", [None, 3])
def test_a_label_that_is_no_text_among_text_is_located(label):
    with pytest.raises(ValueError, match=f"{label} in row 1"):
        KNNClassifier(1).fit(np.eye(3), np.array(["a", label, "b"], dtype=object))


@pytest.mark.parametrize(
    ("rule", "options", "cause"),
    [
        (KNNClassifier(), {"n_neighbors": 99}, "fewer neighbours"),
        (KNNClassifier(), {"metric": "other"}, "metric must be"),
        (ParzenClassifier(), {"bandwidth": 0}, "bandwidth must be"),
        (ParzenClassifier(), {"bandwidth": "wide"}, "or 'auto'"),
        (ParzenClassifier(), {"priors": [0.5, 0.6]}, "sum to 1"),
        (ParzenClassifier(), {"priors": {0: 0.5, 1: 0.5}}, "sorted labels"),
        (ParzenClassifier(), {"kernel": "hypercube", "metric": "cosine"}, "no cosine form"),
        (RCEClassifier(), {"max_radius": 1, "min_radius": 2}, "min_radius"),
        (RCEClassifier(), {"ambiguous_label": 1}, "is a class"),
        (EditedNNClassifier(), {"method": "voronoi", "metric": "manhattan"}, "not exact"),
        (FuzzyClassifier(), {"memberships": {0: {0: abs}}}, "label 1, which memberships lacks"),
        (FuzzyClassifier(), {"memberships": {0: {0: abs}, 1: {5: abs}}}, "column 5"),
        (FuzzyClassifier(), {"memberships": {0: [abs]}}, "must be {label"),
    ],
)
def test_a_bad_option_is_named_and_the_earlier_fit_kept(rule, options, cause):
    X, y, queries = blobs(6, 30)
    earlier = rule.fit(X, y).predict(queries)
    defaults = rule.get_params()
    with pytest.raises(ValueError, match=cause):
        rule.set_params(**options).fit(X[:, :2], y % 2)
    np.testing.assert_array_equal(rule.set_params(**defaults).predict(queries), earlier)


@pytest.mark.parametrize(
    "options", [{"metric": "tanimoto"}, {"metric": "tangent", "metric_params": {"shape": (4, 5)}}], ids=str
)
def test_distances_that_no_tree_can_search(options):
    rng = np.random.default_rng(0)
    X, queries = rng.random((80, 20)), rng.random((30, 20))
    y = X[:, :3].argmax(axis=1)
    lengths, order = nearest_neighbors(X, len(X), queries=queries, **options)
    nearest = KNNClassifier(1, **options).fit(X, y).predict(queries)
    np.testing.assert_array_equal(nearest, y[order[:, 0]])
    assert np.any(nearest != KNNClassifier(1).fit(X, y).predict(queries))

    parzen, rce = (
        pickle.loads(pickle.dumps(rule(**options).fit(X, y))) for rule in (ParzenClassifier, RCEClassifier)
    )
    weights, votes = softmax(-((lengths / parzen.bandwidth_) ** 2) / 2, axis=1), np.eye(3)[y[order]]
    np.testing.assert_allclose(parzen.predict_proba(queries), np.einsum("qn,qnc->qc", weights, votes))
    np.testing.assert_array_equal(
        rce.coverage(queries), np.einsum("qn,qnc->qc", lengths < rce.radii_[order], votes)
    )
    with pytest.warns(UserWarning, match="approximate"):
        edited = EditedNNClassifier(**options).fit(X, y)
    assert edited.score(X, y) == rce.score(X, y) == 1
    assert not edited.is_exact_ and len(edited.prototype_indices_) < len(X)
