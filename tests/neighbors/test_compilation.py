"""What a fresh process imports and compiles."""

import json
import os
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest
from numba import njit

import sdpca
from sdpca.neighbors.scanning import Rows
from sdpca.neighbors.traversal import Rule

USE_EVERY_KERNEL = """
import numpy as np, scipy.sparse, sdpca
codes = np.arange(60).reshape(12, 5) % 7
sdpca.nearest_neighbors(codes, 2, metric="hamming")
sdpca.nearest_neighbors(scipy.sparse.csr_array(codes), 2)
sdpca.radius_neighbors(scipy.sparse.csr_array(codes), 3)
X = np.random.default_rng(0).random((60, 3))
for algorithm in ("single_tree", "dual_tree", "blocked"):
    distances, _ = sdpca.nearest_neighbors(X, 3, algorithm=algorithm, tree="ball", metric="mahalanobis")
    sdpca.radius_neighbors(X, 0.3, algorithm=algorithm)
graph = sdpca.neighbor_graph(X, 8)
result = [distances.sum(), graph.lengths.sum()]
images = X.reshape(20, 9)
for rows, metric in (images > 0.5, "tanimoto"), (images, "tanimoto"), (images, "tangent"):
    result.append(sdpca.neighbor_graph(rows, 8, metric=metric).lengths.sum())
"""
USE_ONE_KERNEL = """
import numpy as np
from sdpca.neighbors.distances import measure_pairs
measure_pairs(np.eye(2), np.array([[0, 1]]), 2.0, np.empty(1))
result = None
"""
REPORT = """
import json, sys
kernels = {
    name: value.stats
    for module in list(sys.modules) if module.startswith("sdpca.neighbors.")
    for name, value in vars(sys.modules[module]).items() if hasattr(value, "py_func")
}
print(json.dumps({
    "kernels": sorted(kernels),
    "loaded": sorted(name for name, stats in kernels.items() if stats.cache_hits),
    "compiled": sorted(name for name, stats in kernels.items() if stats.cache_misses),
    "heavy": sorted({"sklearn", "pandas", "networkx"} & set(sys.modules)),
    "result": result,
}))
"""


def in_new_process(script, folder=None, **environment):
    command = [sys.executable, "-c", script + REPORT]
    return json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | environment))


def in_this_process(script):
    variables = {}
    exec(script, variables)
    return variables["result"]


def test_a_second_process_compiles_nothing_and_imports_no_heavy_package():
    expected = in_this_process(USE_EVERY_KERNEL)
    report = in_new_process(USE_EVERY_KERNEL)
    assert report["loaded"] == report["kernels"] != []
    assert report["compiled"] == report["heavy"] == []
    assert report["result"] == expected


@pytest.mark.slow
def test_changing_any_file_of_the_folder_discards_the_cache(tmp_path):
    source = Path(sdpca.__file__).parent
    shutil.copytree(source, tmp_path / "sdpca", ignore=shutil.ignore_patterns("__pycache__"))
    assert in_new_process(USE_ONE_KERNEL, tmp_path)["compiled"] == ["measure_pairs"]
    with (tmp_path / "sdpca" / "neighbors" / "rules.py").open("a") as file:
        file.write("# changed\n")
    assert in_new_process(USE_ONE_KERNEL, tmp_path)["compiled"] == ["measure_pairs"]


def test_the_kernels_give_the_same_answers_uncompiled():
    report = in_new_process(USE_EVERY_KERNEL, NUMBA_DISABLE_JIT="1")
    assert report["kernels"] == []
    assert report["result"] == in_this_process(USE_EVERY_KERNEL)


def test_a_compiled_method_hides_no_field_of_another_named_tuple():
    other = namedtuple("Other", [Rows.floors.__name__, Rule.horizon.__name__])(2.0, 3.0)
    assert njit(lambda fields: fields.floors * fields.horizon)(other) == 6
