"""Timing one case in a process of its own, and the cases that several benchmarks share."""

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


class Measurement(NamedTuple):
    seconds: float
    gigabytes: float
    solution: str
    bounds: tuple[float, float] = (np.nan, np.nan)

    @property
    def is_solved(self) -> bool:
        return self.solution.startswith("solved")


def time_calls(call: Callable[[], Any], repeats: int) -> Measurement:
    times = []
    for _ in range(repeats):
        started = perf_counter()
        solution = call()
        times.append(perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    bounds = getattr(solution, "lower_bound", np.nan), getattr(solution, "upper_bound", np.nan)
    return Measurement(median(times), peak / 1e9, describe(solution), bounds)


def describe(solution: Any) -> str:
    if not isinstance(solution, sdpca.Solution):
        return ""
    return f"{solution.status}, gap {solution.gap:.1e} ({solution.certificate})"


def measure(title: str, case: Callable[..., Measurement], *arguments: Any) -> Measurement:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        result = pool.submit(case, *arguments).result()
    print(f"{title:<34}{result.seconds:>9.3f} s{result.gigabytes:>7.2f} GB  {result.solution}", flush=True)
    return result


def judge(ours: Measurement, figure: str, target: str, is_met: bool) -> None:
    report(figure, target, is_met and ours.is_solved)


def report(figure: str, target: str, is_met: bool) -> None:
    print(f"    {figure}; target {target}: {'met' if is_met else 'MISSED'}", flush=True)


def timed_unfold(graph: sdpca.Graph, options: dict[str, Any], repeats: int = 1) -> Measurement:
    """A short run on a small graph first loads the compiled code."""
    small = sdpca.neighbor_graph(swiss_roll(100)[0])
    sdpca.unfold(small, **options)
    sdpca.unfold(small, solver_options={"backend": "matrix-free"})
    return time_calls(lambda: sdpca.unfold(graph, **options), repeats)


def timed_csdp(graph: sdpca.Graph, tol: float) -> Measurement:
    from peers import solve_with_peer

    solution = solve_with_peer("csdp", graph, tol)
    return Measurement(solution.seconds, np.nan, describe(solution))


def race_csdp(ours: Measurement, name: str, graph: sdpca.Graph, tol: float, speedup: float) -> None:
    """Judge ``ours`` by CSDP's time to the same gap."""
    from peers import PEERS

    if not PEERS["csdp"].is_installed:
        print("CSDP skipped: the program csdp is not installed.")
        return
    peer = measure(f"CSDP, {name}", timed_csdp, graph, tol)
    if not peer.is_solved:
        print("    CSDP missed the tolerance, so the times are not at equal accuracy.")
        return
    ratio = peer.seconds / ours.seconds
    judge(ours, f"{ratio:.1f} times faster", f"{speedup:g}", ratio >= speedup)


def instances_folder() -> Path | None:
    """The stored graphs lie beside the folder named by SDPCA_DATA."""
    data = os.environ.get("SDPCA_DATA")
    folder = Path(data).resolve().parent / "instances" if data else None
    return folder if folder and folder.is_dir() else None


def stored_graph(name: str) -> sdpca.Graph:
    with np.load(instances_folder() / f"{name}.npz") as stored:
        return sdpca.Graph(int(stored["n_nodes"]), stored["edges"], stored["lengths"])
