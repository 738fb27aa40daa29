"""Time the solver, at a proven gap of 1e-3, against CSDP and scikit-learn's Isomap.

    SDPCA_DATA=folder python benchmarks/unfolding.py

Each case runs in a process of its own, with every core, after a small run that loads the compiled code.
The speech case reads `instances/an4_20000.npz` from beside the folder named by SDPCA_DATA.
"""

import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

import sdpca
from sdpca.datasets import swiss_roll

TOL = 1e-3


class Measurement(NamedTuple):
    seconds: float
    gigabytes: float
    solution: str


def time_calls(call: Callable[[], Any], repeats: int) -> Measurement:
    times = []
    for _ in range(repeats):
        started = perf_counter()
        solution = call()
        times.append(perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measurement(median(times), peak / 1e9, describe(solution))


def describe(solution: Any) -> str:
    if not isinstance(solution, sdpca.Solution):
        return ""
    return f"{solution.status}, gap {solution.gap:.1e} ({solution.certificate})"


def isomap_fit(n_points: int) -> Measurement:
    from sklearn.manifold import Isomap

    points = swiss_roll(n_points)[0]
    return time_calls(lambda: Isomap(n_neighbors=10, n_jobs=-1).fit(points), repeats=1)


def mvu_fit(n_points: int, repeats: int) -> Measurement:
    points = swiss_roll(n_points)[0]
    sdpca.MVU().fit(swiss_roll(2000)[0])
    return time_calls(lambda: sdpca.MVU(tol=TOL).fit(points).solution_, repeats)


def lowrank_solve(graph: sdpca.Graph, repeats: int) -> Measurement:
    for backend in ("direct", "matrix-free"):
        sdpca.unfold(sdpca.neighbor_graph(swiss_roll(300)[0]), solver_options={"backend": backend})
    return time_calls(lambda: sdpca.unfold(graph, tol=TOL), repeats)


def csdp_solve(graph: sdpca.Graph) -> Measurement:
    from peers import solve_with_peer

    solution = solve_with_peer("csdp", graph, TOL)
    return Measurement(solution.seconds, np.nan, describe(solution))


def measure(title: str, case: Callable[..., Measurement], *arguments: Any) -> Measurement:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        result = pool.submit(case, *arguments).result()
    print(f"{title:<34}{result.seconds:>9.3f} s{result.gigabytes:>7.2f} GB  {result.solution}", flush=True)
    return result


def judge(ours: Measurement, figure: str, target: str, is_met: bool) -> None:
    is_met = is_met and ours.solution.startswith("solved")
    print(f"    {figure}; target {target}: {'met' if is_met else 'MISSED'}", flush=True)


def main() -> None:
    from peers import PEERS

    if PEERS["csdp"].is_installed:
        graph = sdpca.neighbor_graph(swiss_roll(1000)[0])
        csdp = measure("CSDP, roll of 1,000", csdp_solve, graph)
        ours = measure("unfold, roll of 1,000", lowrank_solve, graph, 9)
        ratio = csdp.seconds / ours.seconds
        judge(ours, f"{ratio:.0f} times faster", "300", ratio >= 300)
    else:
        print("CSDP skipped: the program csdp is not installed.")

    isomap = measure("Isomap.fit, roll of 10,000", isomap_fit, 10_000)
    ours = measure("MVU.fit, roll of 10,000", mvu_fit, 10_000, 3)
    ratio = isomap.seconds / ours.seconds
    judge(ours, f"{ratio:.0f} times faster", "15", ratio >= 15)
    ours = measure("MVU.fit, roll of 100,000", mvu_fit, 100_000, 1)
    ratio = ours.seconds / isomap.seconds
    judge(ours, f"{ratio:.2f} of Isomap's time", "under 1, in 1.5 GB", ratio < 1 and ours.gigabytes < 1.5)

    if "SDPCA_DATA" not in os.environ:
        print("Speech skipped: SDPCA_DATA is not set.")
        return
    stored = np.load(Path(os.environ["SDPCA_DATA"]).resolve().parent / "instances" / "an4_20000.npz")
    graph = sdpca.Graph(int(stored["n_nodes"]), stored["edges"], stored["lengths"])
    ours = measure("unfold, 20,000 speech frames", lowrank_solve, graph, 1)
    ratio = ours.seconds / isomap.seconds
    judge(ours, f"{ratio:.2f} of Isomap's time", "1.5", ratio <= 1.5)


if __name__ == "__main__":
    main()
