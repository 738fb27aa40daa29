"""Maximum Variance Unfolding at scale, with a proof of how near the optimum each answer is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sdpca.compare import Comparison, Trial, available_solvers, compare_solvers, read_comparisons
    from sdpca.compare.method_trials import MethodComparison, MethodTrial, compare_methods
    from sdpca.dimension import IntrinsicDimension, intrinsic_dimension, local_dimension
    from sdpca.exchange import Export, Judgement, export_problem, judge, write_sdpa
    from sdpca.graph import Graph, largest_component, neighbor_graph, read_graph
    from sdpca.io import read_points
    from sdpca.kernels import (
        DiffusionMap,
        HebbianPCA,
        KernelPCA,
        ReducedSetDiffusionMap,
        ReducedSetGPR,
        ReducedSetKPCA,
    )
    from sdpca.localization import Localization, localize
    from sdpca.neighbors import nearest_neighbors, radius_neighbors
    from sdpca.neighbors.stored import StoredTree
    from sdpca.quality import EmbeddingQuality, embedding_quality
    from sdpca.report.progress import ProgressBar
    from sdpca.report.results import plot, write_report
    from sdpca.saving import Verification, load, save, transform, verify
    from sdpca.streaming import StreamResult, StreamUpdate, fit_stream
    from sdpca.unfolding import unfold
    from sdpca.unfolding.estimator import MVU, SDPCA
    from sdpca.unfolding.landmarks.estimator import LandmarkMVU
    from sdpca.unfolding.pieces.decomposition import DomainDecomposition
    from sdpca.unfolding.pieces.ensemble import SubtreeEnsemble
    from sdpca.unfolding.shortcuts import FoldWarning, Shortcut
    from sdpca.unfolding.sweep import NeighborTrial
    from sdpca_solvers import Progress, Solution, Status

__all__ = [
    "MVU",
    "SDPCA",
    "Comparison",
    "DiffusionMap",
    "DomainDecomposition",
    "EmbeddingQuality",
    "Export",
    "FoldWarning",
    "Graph",
    "HebbianPCA",
    "IntrinsicDimension",
    "Judgement",
    "KernelPCA",
    "LandmarkMVU",
    "Localization",
    "MethodComparison",
    "MethodTrial",
    "NeighborTrial",
    "Progress",
    "ProgressBar",
    "ReducedSetDiffusionMap",
    "ReducedSetGPR",
    "ReducedSetKPCA",
    "Shortcut",
    "Solution",
    "Status",
    "StoredTree",
    "StreamResult",
    "StreamUpdate",
    "SubtreeEnsemble",
    "Trial",
    "Verification",
    "available_solvers",
    "compare_methods",
    "compare_solvers",
    "embedding_quality",
    "export_problem",
    "fit_stream",
    "intrinsic_dimension",
    "judge",
    "largest_component",
    "load",
    "local_dimension",
    "localize",
    "nearest_neighbors",
    "neighbor_graph",
    "plot",
    "radius_neighbors",
    "read_comparisons",
    "read_graph",
    "read_points",
    "save",
    "transform",
    "unfold",
    "verify",
    "write_report",
    "write_sdpa",
]

# Names load on first use: Numba and scikit-learn take seconds to import, and `sdpca --help` needs neither.
_NAMES = {
    "sdpca.compare": "Comparison Trial available_solvers compare_solvers read_comparisons",
    "sdpca.compare.method_trials": "MethodComparison MethodTrial compare_methods",
    "sdpca.dimension": "IntrinsicDimension intrinsic_dimension local_dimension",
    "sdpca.exchange": "Export Judgement export_problem judge write_sdpa",
    "sdpca.graph": "Graph largest_component neighbor_graph read_graph",
    "sdpca.io": "read_points",
    "sdpca.kernels": "DiffusionMap HebbianPCA KernelPCA ReducedSetDiffusionMap ReducedSetGPR ReducedSetKPCA",
    "sdpca.localization": "Localization localize",
    "sdpca.neighbors": "nearest_neighbors radius_neighbors",
    "sdpca.neighbors.stored": "StoredTree",
    "sdpca.quality": "EmbeddingQuality embedding_quality",
    "sdpca.report.progress": "ProgressBar",
    "sdpca.report.results": "plot write_report",
    "sdpca.saving": "Verification load save transform verify",
    "sdpca.streaming": "StreamResult StreamUpdate fit_stream",
    "sdpca.unfolding": "unfold",
    "sdpca.unfolding.estimator": "MVU SDPCA",
    "sdpca.unfolding.landmarks.estimator": "LandmarkMVU",
    "sdpca.unfolding.pieces.decomposition": "DomainDecomposition",
    "sdpca.unfolding.pieces.ensemble": "SubtreeEnsemble",
    "sdpca.unfolding.shortcuts": "FoldWarning Shortcut",
    "sdpca.unfolding.sweep": "NeighborTrial",
    "sdpca_solvers": "Progress Solution Status",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sdpca' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
