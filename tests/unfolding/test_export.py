import re
import shutil
import subprocess

import numpy as np
import pytest

from sdpca import Graph, write_sdpa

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
