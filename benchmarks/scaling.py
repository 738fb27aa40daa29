"""Time and memory from a thousand points to a million, exactly and by each approximation.

    SDPCA_DATA=folder python benchmarks/scaling.py [N_POINTS ...]

The speech case needs `speech/an4.tar.gz`.
"""

import sys
from pathlib import Path

import numpy as np
from data_folder import AN4, data_file
from decomposition import error, fit
from measuring import Measurement, judge, measure, time_calls
from mfcc_frames import mfcc_frames
from shared_cases import isomap_fit

import sdpca

SIZES = (1_000, 10_000, 100_000, 1_000_000)
APPROXIMATIONS = ("DomainDecomposition", "SubtreeEnsemble", "LandmarkMVU")


def measure_size(n_points: int) -> dict[str, Measurement]:
    exact, reference = fit(f"MVU, {n_points:,}", "MVU", n_points)
    results = {"MVU": exact}
    for name in APPROXIMATIONS:
        results[name], embedding = fit(f"{name}, {n_points:,}", name, n_points)
        # The ensemble stretches edges, so its variance bounds nothing.
        gap = f"{1 - np.sum(embedding**2) / exact.bounds[1]:.1%}" if name != "SubtreeEnsemble" else "none"
        print(f"    Procrustes error {error(embedding, reference):.1%}; gap to MVU's bound {gap}", flush=True)
    return results


def speech_fit(archive: Path) -> Measurement:
    frames = mfcc_frames(archive)
    sdpca.MVU().fit(frames[::100])
    return time_calls(lambda: sdpca.MVU().fit(frames).solution_, repeats=1)


def main() -> None:
    sizes = [int(word) for word in sys.argv[1:]]
    isomap = measure("Isomap, 10,000", isomap_fit, 10_000)
    fit("Compiling, if need be", "MVU", 20_000)
    results = {n_points: measure_size(n_points) for n_points in sizes or SIZES}
    if 1_000_000 in results:
        ours = results[1_000_000]["MVU"]
        ratio = ours.seconds / isomap.seconds
        figure = f"A million points exactly: {ratio:.1f} times Isomap, {ours.gigabytes:.1f} GB"
        judge(ours, figure, "10, in 8 GB", ratio <= 10 and ours.gigabytes < 8)
    if not (archive := data_file(AN4)):
        return
    ours = measure("MVU, all AN4 frames", speech_fit, archive)
    ratio = ours.seconds / isomap.seconds
    judge(ours, f"{ratio:.1f} times Isomap", "8", ratio <= 8)


if __name__ == "__main__":
    main()
