"""Compare the decomposition and the ensemble with the exact embedding of a Swiss roll.

    python benchmarks/decomposition.py [N_POINTS]

Each case runs in a process of its own, after a small fit that loads the compiled code and starts the workers.
The error is the root mean square distance after the best rigid motion, as a share of the exact embedding's
radius. Nothing is rescaled. Memory is that of the fitting process, so it is judged with one worker.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from joblib.externals.loky import get_reusable_executor
from measuring import Measurement, measure, report, time_calls
from scipy.linalg import orthogonal_procrustes

import sdpca
from sdpca.datasets import swiss_roll

SMALL_PIECES = {"DomainDecomposition": {"leaf_size": 300}, "SubtreeEnsemble": {"member_size": 300}}


def timed_fit(name: str, options: dict[str, Any], n_points: int, output: Path) -> Measurement:
    estimator = getattr(sdpca, name)
    estimator(**options, **SMALL_PIECES.get(name, {})).fit(swiss_roll(2000)[0])
    model, points = estimator(**options), swiss_roll(n_points)[0]
    result = time_calls(lambda: getattr(model.fit(points), "solution_", None), repeats=1)
    np.save(output, model.embedding_)
    # Idle workers would keep this process from ending.
    get_reusable_executor(reuse=True).shutdown()
    return result


def error(embedding: np.ndarray, exact: np.ndarray) -> float:
    rotation = orthogonal_procrustes(embedding, exact)[0]
    return float(np.linalg.norm(embedding @ rotation - exact) / np.linalg.norm(exact))


def fit(title: str, name: str, n_points: int, **options: Any) -> tuple[Measurement, np.ndarray]:
    with TemporaryDirectory() as folder:
        output = Path(folder, "embedding.npy")
        return measure(title, timed_fit, name, options, n_points, output), np.load(output)


def main(n_points: int = 200_000) -> None:
    # The compiler's memory must not count, and it runs only once.
    fit("Compiling, if need be", "DomainDecomposition", 100, n_jobs=1)
    floor, _ = fit("The libraries alone", "DomainDecomposition", 100, n_jobs=1)
    exact, reference = fit(f"MVU, roll of {n_points:,}", "MVU", n_points)

    one, embedding = fit("DomainDecomposition, 1 worker", "DomainDecomposition", n_points, n_jobs=1)
    miss, share = error(embedding, reference), one.gigabytes / exact.gigabytes
    report(f"Procrustes error {miss:.2%}", "2%", miss <= 0.02 and exact.is_solved)
    net = (one.gigabytes - floor.gigabytes) / (exact.gigabytes - floor.gigabytes)
    report(f"{share:.1%} of the exact fit's memory ({net:.0%} without the libraries)", "25%", share <= 0.25)

    # Workers keep their allocator's pages. One process must too, or that would pass for a parallel gain.
    with patch.dict(os.environ, MIMALLOC_PURGE_DELAY="-1"):
        one, _ = fit("The same, keeping its pages", "DomainDecomposition", n_points, n_jobs=1)
    two, again = fit("DomainDecomposition, 2 workers", "DomainDecomposition", n_points, n_jobs=2)
    speedup, is_same = one.seconds / two.seconds, np.array_equal(embedding, again)
    outcome = "the same result" if is_same else "ANOTHER result"
    report(f"{speedup:.2f} times faster, with {outcome}", "1.6", speedup >= 1.6 and is_same)

    _, embedding = fit("SubtreeEnsemble, 2 workers", "SubtreeEnsemble", n_points, n_jobs=2)
    miss = error(embedding, reference)
    report(f"Procrustes error {miss:.2%}", "5%", miss <= 0.05 and exact.is_solved)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
