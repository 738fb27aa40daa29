"""Landmark MVU on Swiss rolls, against the exact embedding.

Usage: python benchmarks/landmarks.py [N_POINTS ...]
"""

import sys

import numpy as np
from measuring import Measurement, describe, measure, time_calls
from scipy.spatial import procrustes

import sdpca
from sdpca.datasets import swiss_roll

SIZES = (2_000, 20_000, 200_000)
# The exact solver takes minutes on more.
MOST_COMPARED = 20_000


def timed_landmarks(n_points: int, certify: bool = True) -> Measurement:
    """The time and memory of a fit, neighbour search included. A second fit, not counted, proves the gap."""
    points = swiss_roll(n_points)[0]
    sdpca.LandmarkMVU(n_landmarks=5).fit(points[:500])
    model = sdpca.LandmarkMVU()
    cost = time_calls(lambda: model.fit(points), 1)
    if not certify:
        return cost._replace(bounds=(model.lower_bound_, np.inf))
    solution = model.set_params(certify=True).fit(points).solution_
    return cost._replace(solution=describe(solution), bounds=(solution.lower_bound, solution.upper_bound))


def compare_with_exact(n_points: int) -> None:
    points = swiss_roll(n_points)[0]
    exact, model = sdpca.MVU().fit(points), sdpca.LandmarkMVU().fit(points)
    error = np.sqrt(procrustes(exact.embedding_, model.embedding_)[2])
    share = model.lower_bound_ / exact.solution_.lower_bound
    print(f"    {share:.1%} of the exact variance, at a Procrustes error of {error:.1%}", flush=True)


if __name__ == "__main__":
    for size in [int(word) for word in sys.argv[1:]] or SIZES:
        measure(f"Landmark MVU, {size:,} points", timed_landmarks, size)
        if size <= MOST_COMPARED:
            compare_with_exact(size)
