"""The timed cases that several benchmarks share."""

from typing import Any

from measuring import Measurement, judge, time_calls

import sdpca
from sdpca.datasets import swiss_roll

_PEER_SECONDS = 3600.0


def isomap_fit(n_points: int) -> Measurement:
    from sklearn.manifold import Isomap

    points = swiss_roll(n_points)[0]
    return time_calls(lambda: Isomap(n_neighbors=10, n_jobs=-1).fit(points), repeats=1)


def timed_unfold(graph: sdpca.Graph, options: dict[str, Any], repeats: int = 1) -> Measurement:
    """A short run on a small graph first loads the compiled code."""
    small = sdpca.neighbor_graph(swiss_roll(100)[0])
    sdpca.unfold(small, **options)
    sdpca.unfold(small, solver_options={"backend": "matrix-free"})
    for tol in (1e-2, 1e-5):  # Single and double precision.
        sdpca.unfold(small, solver="alm", tol=tol, certificate="randomised")
    return time_calls(lambda: sdpca.unfold(graph, **options), repeats)


def race_csdp(ours: Measurement, name: str, graph: sdpca.Graph, tol: float, speedup: float) -> None:
    """Judge ``ours`` by CSDP's time to the same gap."""
    if remedy := sdpca.available_solvers()["csdp"]:
        print(f"CSDP skipped. {remedy}")
        return
    peer = sdpca.compare_solvers(graph, "csdp", tol=tol, time_limit=_PEER_SECONDS).trial("csdp")
    print(f"{f'CSDP, {name}':<34}{peer.seconds or 0:>9.3f} s  {peer.status}", flush=True)
    if peer.status != "solved":
        print("    CSDP missed the tolerance, so the times are not at equal accuracy.")
        return
    ratio = peer.seconds / ours.seconds
    judge(ours, f"{ratio:.1f} times faster", f"{speedup:g}", ratio >= speedup)
