from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ortho_group

from sdpca import neighbor_graph
from sdpca.datasets import swiss_roll
from sdpca.unfolding.pieces import repair
from sdpca.unfolding.pieces.alignment import aligned
from sdpca.unfolding.pieces.cloud import Cloud
from sdpca.unfolding.pieces.coarse import coarse_graph
from sdpca.unfolding.pieces.domains import domains_of, kd_leaves, random_leaves
from sdpca.unfolding.pieces.gluing import Atlas, glued

pytestmark = pytest.mark.filterwarnings("ignore:The neighbour graph has", "ignore:n_neighbors is")


def cloud_of(points, n_neighbors=10, metric="euclidean"):
    return Cloud.of(points, n_neighbors, metric, None, 1)


def edges_of(cloud):
    arcs = np.concatenate(list(cloud.adjacency.all_arcs()))
    return arcs[arcs[:, 0] < arcs[:, 1]]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32), st.integers(2, 400), st.integers(1, 6), st.sampled_from(["euclidean", "manhattan"])
)
def test_the_graph_is_that_of_neighbor_graph(seed, n_points, n_neighbors, metric):
    # Whole numbers bring ties, copies and several components.
    points = np.random.default_rng(seed).integers(30, size=(n_points, 2)).astype(float)
    cloud, graph = cloud_of(points, n_neighbors, metric), neighbor_graph(points, n_neighbors, metric=metric)
    edges = edges_of(cloud)
    rows = np.sort(cloud.first_rows()[edges], axis=1)
    order = np.lexsort(rows.T[::-1])
    np.testing.assert_array_equal(rows[order], graph.edges[graph.lengths > 0])
    np.testing.assert_allclose(cloud.lengths(edges)[order] * cloud.unit, graph.lengths[graph.lengths > 0])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32), st.integers(1, 8), st.integers(5, 150), st.sampled_from(["kd", "spill", "random"])
)
def test_domains_are_connected_and_hold_every_edge(seed, n_features, leaf_size, tree):
    rng = np.random.default_rng(seed)
    cloud = cloud_of(rng.normal(size=(300, n_features)), 3)
    if tree == "random":
        leaves = list(random_leaves(cloud.points, leaf_size, rng))
    else:
        leaves = list(kd_leaves(cloud.points, leaf_size, 2 * cloud.radii if tree == "spill" else None))
    assert sorted(np.concatenate([leaf.core for leaf in leaves])) == list(range(300))
    assert max(len(leaf.core) for leaf in leaves) <= leaf_size
    graph = nx.Graph(edges_of(cloud).tolist())
    parts = [graph.subgraph(domain.nodes.tolist()) for domain in domains_of(cloud, leaves, 1)]
    assert all(map(nx.is_connected, parts))
    assert nx.compose_all(parts).number_of_edges() == graph.number_of_edges()


def test_points_near_a_cut_spill_to_the_other_side():
    low, high = kd_leaves(np.arange(20.0)[:, None], 10, np.full(20, 2.5))
    assert (sorted(low.core), sorted(low.spilled)) == (list(range(10)), [10, 11, 12])
    assert sorted(high.spilled) == [8, 9]


def test_sheets_in_one_leaf_are_parted_and_fragments_join_a_neighbour():
    points, sheet = swiss_roll(3000)
    cloud = cloud_of(points)
    along = sheet[cloud.first_rows(), 0]
    leaves = list(kd_leaves(cloud.points, 400))
    domains = domains_of(cloud, leaves, 1)
    assert max(np.diff(np.sort(along[leaf.core])).max() for leaf in leaves) > 20
    assert max(np.diff(np.sort(along[domain.nodes])).max() for domain in domains) < 2
    assert min(len(domain.nodes) for domain in domains) > 375 / 8


def test_the_coarse_graph_takes_no_shortcut_between_sheets():
    points, sheet = swiss_roll(4000)
    cloud = cloud_of(points)
    sample = np.sort(np.random.default_rng(0).choice(4000, 200, replace=False))
    along = sheet[cloud.first_rows()[sample], 0]
    graph, mass = coarse_graph(cloud, sample, 10)
    assert np.ptp(along[neighbor_graph(cloud.points[sample]).edges], axis=1).max() > 40
    assert np.ptp(along[graph.edges], axis=1).max() < 20
    assert nx.is_connected(graph.to_networkx())
    assert mass.min() >= 1


def ring_of_charts(rng, n_charts, distort, noise):
    """Overlapping arcs of an annulus, each in a frame of its own."""
    angles = np.linspace(0, 2 * np.pi, 40 * n_charts, endpoint=False)
    truth = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(1, 1.3, (len(angles), 1))
    nodes = [np.sort(np.arange(40 * chart, 40 * chart + 60) % len(truth)) for chart in range(n_charts)]
    charts = [
        (truth[held] - truth[held].mean(axis=0) + noise * rng.normal(size=(60, 2)))
        @ (ortho_group.rvs(2, random_state=rng) + distort * rng.normal(size=(2, 2)))
        for held in nodes
    ]
    return truth, Atlas(len(truth), 2, nodes, charts, [np.ones(60)] * n_charts)


@pytest.mark.parametrize(("is_rigid", "distort", "limit"), [(True, 0, 1e-9), (False, 0.2, 0.02)])
def test_gluing_undoes_maps_of_its_kind(is_rigid, distort, limit):
    truth, atlas = ring_of_charts(np.random.default_rng(0), 8, distort, 0)
    places, spread = atlas.blended(glued(atlas.overlaps(), list(range(8, 16)), 2, is_rigid))
    lifted = np.c_[places, np.ones(len(places))]
    assert np.abs(lifted @ np.linalg.lstsq(lifted, truth)[0] - truth).max() < limit
    assert spread.max() < limit


@pytest.mark.parametrize("is_rigid", [True, False])
def test_alignment_shares_out_the_error_that_gluing_leaves_at_one_seam(is_rigid):
    worst = []
    for seed in range(4):
        _, atlas = ring_of_charts(np.random.default_rng(seed), 32, 0, 0.01)
        overlaps = atlas.overlaps()
        before = glued(overlaps, list(range(32, 64)), 2, is_rigid)
        after = aligned(atlas, overlaps, before, None, is_rigid)
        worst.append([atlas.blended(maps)[1].max() for maps in (before, after)])
        scales = np.linalg.svd(after[:, :2], compute_uv=False)
        np.testing.assert_allclose(scales, 1, atol=1e-9 if is_rigid else 0.1)
    # The noise alone leaves up to three times its deviation.
    glued_only, with_alignment = np.max(worst, axis=0)
    assert with_alignment < 0.03 < glued_only


def test_overlaps_are_blended_by_trust():
    nodes = [np.arange(*ends) for ends in [(0, 2), (1, 3)]]
    charts, trust = [np.array([[0.0], [1]]), np.array([[5.0], [7]])], [np.array([1, 3.0]), np.array([1, 9.0])]
    places, spread = Atlas(3, 1, nodes, charts, trust).blended(np.tile([[1.0], [0]], (2, 1, 1)))
    np.testing.assert_allclose(places[:, 0], [0, 2, 7])
    np.testing.assert_allclose(spread, [0, np.sqrt(3), 0])


def test_one_seam_does_not_shrink_everything_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(repair, "_BLOCK", 512)
    cloud = cloud_of(np.random.default_rng(0).random((2000, 2)))
    edges, results = edges_of(cloud), []
    for n_threads in (1, 2, 3):
        places = cloud.points / cloud.unit
        places[cloud.points[:, 0] > 0.5, 0] += 0.2
        assert (
            np.max(np.linalg.norm(np.diff(places[edges], axis=1)[:, 0], axis=1) / cloud.lengths(edges)) > 1.5
        )
        assert repair.make_feasible(cloud, places, n_threads) < 0.015
        assert np.all(np.linalg.norm(np.diff(places[edges], axis=1)[:, 0], axis=1) <= cloud.lengths(edges))
        results.append(places)
    assert all(np.array_equal(first, second) for first, second in pairwise(results))


def test_nodes_that_share_a_place_keep_all_their_edges_short():
    rng = np.random.default_rng(0)
    points = rng.random((1500, 2))
    cloud = cloud_of(np.r_[points, points[:500] + 1e-13 * rng.standard_normal((500, 2))])
    edges, places = edges_of(cloud), cloud.points / cloud.unit
    places[cloud.points[:, 0] > 0.5, 0] += 0.2
    places += 1e-3 * rng.standard_normal(places.shape)
    assert repair.make_feasible(cloud, places, 1) < 0.015
    assert np.all(np.linalg.norm(np.diff(places[edges], axis=1)[:, 0], axis=1) <= cloud.lengths(edges))
