import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdpca import Graph, export_problem, write_sdpa

# Nodes 1 and 2 are copies at the right angle of a triangle.
TRIANGLE = Graph(4, [(0, 1), (1, 2), (2, 3), (0, 3)], [3.0, 0.0, 4.0, 5.0])


@pytest.mark.skipif(not shutil.which("csdp"), reason="CSDP is not installed")
@pytest.mark.parametrize(
    ("graph", "options", "points"),
    [
        (TRIANGLE, {}, [(3, 0), (0, 0), (0, 0), (0, 4)]),
        (Graph(3, [(0, 1), (1, 2), (0, 2)], [1, 1, 2.1]), {}, [(0, 0), (1, 0), (2, 0)]),
        (Graph(3, [(0, 1), (1, 2), (0, 2)], [1, 1, 2.1]), {"constraints": "equality"}, None),
        (TRIANGLE, {"constraints": "equality", "max_shrink": 0.1}, [(3, 0), (0, 0), (0, 0), (0, 4)]),
    ],
)
def test_csdp_solves_the_file_to_the_known_optimum(tmp_path, graph, options, points):
    groups = write_sdpa(graph, tmp_path / "p.dat-s", **options)
    log = subprocess.run(["csdp", "p.dat-s", "p.sol"], cwd=tmp_path, capture_output=True, text=True).stdout
    if points is None:
        assert "primal infeasib" in log
        return

    points = np.array(points, dtype=float)
    entries = np.loadtxt(tmp_path / "p.sol", skiprows=1)
    sq_norms = [0, *(value for matrix, block, i, j, value in entries if (matrix, block, i) == (2, 1, j))]
    variance = float(re.search(r"Primal objective value: (\S+)", log)[1])
    assert variance == pytest.approx(points.var(axis=0).sum() * len(points), rel=1e-6)
    np.testing.assert_allclose(
        np.array(sq_norms)[groups], np.sum((points - points[0]) ** 2, axis=1), atol=1e-4
    )


@pytest.mark.parametrize(
    ("graph", "options", "cause"),
    [
        (Graph(3, [(0, 1)], [1]), {}, "components"),
        (Graph(1, [], []), {}, "one place"),
        (TRIANGLE, {"constraints": "exact"}, "constraints"),
        (Graph(2, [(0, 1), (0, 1)], [1, 2]), {"constraints": "equality"}, "No embedding"),
    ],
)
def test_a_refused_graph_leaves_no_file(tmp_path, graph, options, cause):
    with pytest.raises(ValueError, match=cause):
        write_sdpa(graph, tmp_path / "p.dat-s", **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_scale_that_misleads_outside_solvers_is_named(scale, tmp_path):
    with pytest.warns(UserWarning, match="Rescale"):
        write_sdpa(Graph(4, TRIANGLE.edges, scale * TRIANGLE.lengths), tmp_path / "problem.dat-s")


def read_sdpa(path):
    """Dense matrices of both blocks together, the objective first, and the right sides."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith('"')]
    size, n_slacks = (abs(int(word)) for word in lines[2].split())
    matrices = np.zeros((int(lines[0]) + 1, size + n_slacks, size + n_slacks))
    for line in lines[4:]:
        matrix, block, i, j = map(int, line.split()[:4])
        i, j = (index - 1 + size * (block - 1) for index in (i, j))
        matrices[matrix, i, j] = matrices[matrix, j, i] = float(line.split()[4])
    return matrices, np.array(lines[3].split(), dtype=float), size


@settings(max_examples=15, deadline=None, derandomize=True)
@given(n_nodes=st.integers(2, 70), seed=st.integers(0, 99), scale=st.sampled_from([1e-8, 1.0, 1e7]))
def test_the_sparse_objective_is_the_variance_at_its_best_extra_points(
    tmp_path_factory, n_nodes, seed, scale
):
    points = scale * np.random.default_rng(seed).normal(size=(n_nodes, 2))
    points = np.r_[points, points[:1]] - np.r_[points, points[:1]].mean(axis=0)
    edges = np.array([*((i, i + 1) for i in range(n_nodes - 1)), (0, n_nodes)])
    graph = Graph(n_nodes + 1, edges, np.linalg.norm(np.subtract(*points[edges.T]), axis=1))
    path = tmp_path_factory.mktemp("export") / "p.dat-s"
    export = export_problem(graph, path)
    matrices, right_sides, size = read_sdpa(path)

    def objective(y):
        C = matrices[0, :size, :size]
        z = -np.linalg.solve(C[n_nodes:, n_nodes:], C[n_nodes:, :n_nodes] @ y)
        return export.objective_factor * np.trace(np.r_[y, z].T @ C @ np.r_[y, z])

    y = points[:n_nodes] / export.unit
    assert objective(y) == pytest.approx(np.sum(points**2), rel=1e-9)
    assert objective(y + 1) == pytest.approx(np.sum(points**2) - 2 * len(points) * export.unit**2, rel=1e-7)
    rows = np.einsum("kij,ia,ja->k", matrices[1:, :n_nodes, :n_nodes], y, y)
    np.testing.assert_allclose(rows, right_sides, rtol=1e-8)
    assert 0.1 < right_sides.max() < 10


def test_the_low_rank_form_states_a_chain_as_sdplr_reads_it(tmp_path):
    export = export_problem(Graph(3, [(0, 1), (1, 2)], [5, 5]), tmp_path / "p.sdplr")
    words = (tmp_path / "p.sdplr").read_text().partition('"')[0].split()
    c, third = 25 / export.objective_factor, 3**-0.5
    expected = f"""3 2 3 -2  1 1 0  -1
        0 1 s 3  1 1 {c}  2 2 {c}  3 3 {c}  0 2 s 0
        1 1 s 3  1 1 1  2 2 1  1 2 -1  1 2 s 1  1 1 1
        2 1 s 3  2 2 1  3 3 1  2 3 -1  2 2 s 1  2 2 1
        3 1 l 1  1  {third} {third} {third}  3 2 s 0""".split()

    assert (export.form, export.unit, c < 0) == ("low-rank", 5, True)
    assert [word if word.isalpha() else pytest.approx(float(word)) for word in words] == [
        word if word.isalpha() else float(word) for word in expected
    ]


@pytest.mark.parametrize("name", ["p.dat-s", "p.sdplr"])
def test_a_large_graph_is_exported_in_lines_that_grow_with_its_edges(tmp_path, name):
    n_nodes = 10_001
    chain = Graph(n_nodes, np.c_[: n_nodes - 1, 1:n_nodes], np.ones(n_nodes - 1))
    export_problem(chain, tmp_path / name)
    assert (tmp_path / name).read_bytes().count(b"\n") < 20 * n_nodes
    with pytest.raises(ValueError, match="sparse form"):
        write_sdpa(chain, tmp_path / "plain.dat-s")


def test_the_plain_form_stays_as_released(tmp_path):
    write_sdpa(Graph(2, [(0, 1)], [3]), tmp_path / "p.dat-s")
    assert (tmp_path / "p.dat-s").read_text().splitlines() == [
        '"Maximum Variance Unfolding, sdpca export format 1',
        *("1", "2", "1 -1", "9", "0 1 1 1 0.5", "1 1 1 1 1", "1 2 1 1 1"),
    ]
