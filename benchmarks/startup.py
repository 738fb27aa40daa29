"""Whole-process time of `sdpca --help`, and of `sdpca embed` on 1,000 points with compilation cached.

python benchmarks/startup.py [--repeats N]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sdpca.datasets import swiss_roll

TARGET_SECONDS = {
    "--help": 0.3,
    "embed roll.csv -o out.csv": 3.0,
    "embed roll.npy -o out.npy": 3.0,
    "embed roll.csv -o out.csv --report out.html": 3.0,
}


def seconds_taken(arguments: str, folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "sdpca", *arguments.split()], cwd=folder, capture_output=True, check=True
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats

    with tempfile.TemporaryDirectory() as folder:
        points, _ = swiss_roll(1000)
        np.save(Path(folder, "roll.npy"), points)
        np.savetxt(Path(folder, "roll.csv"), points, delimiter=",", header="x,y,z", comments="")

        print(f"{'sdpca':<45}{'median':>8}{'slowest':>9}{'target':>8}")
        for arguments, target in TARGET_SECONDS.items():
            # The first run fills the caches of Numba, Python and the disk.
            times = [seconds_taken(arguments, folder) for _ in range(repeats + 1)][1:]
            median = statistics.median(times)
            outcome = "met" if median < target else "MISSED"
            print(f"{arguments:<45}{median:>7.2f}s{max(times):>8.2f}s{target:>7.1f}s  {outcome}")


if __name__ == "__main__":
    main()
