"""Maximum Variance Unfolding at scale, with a proof of how near the optimum each answer is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sdpca.compare import Comparison, Trial, available_solvers, compare_solvers, read_comparisons
    from sdpca.dimension import IntrinsicDimension, intrinsic_dimension, local_dimension
    from sdpca.exchange import Export, Judgement, export_problem, judge, write_sdpa
    from sdpca.graph import Graph, largest_component, neighbor_graph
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
    from sdpca.saving import Verification, load, save, verify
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
    "NeighborTrial",
    "Progress",
    "ReducedSetDiffusionMap",
    "ReducedSetGPR",
    "ReducedSetKPCA",
    "Shortcut",
    "Solution",
    "Status",
    "StoredTree",
    "SubtreeEnsemble",
    "Trial",
    "Verification",
    "available_solvers",
    "compare_solvers",
    "embedding_quality",
    "export_problem",
    "intrinsic_dimension",
    "judge",
    "largest_component",
    "load",
    "local_dimension",
    "localize",
    "nearest_neighbors",
    "neighbor_graph",
    "radius_neighbors",
    "read_comparisons",
    "save",
    "unfold",
    "verify",
    "write_sdpa",
]

# Names load on first use: Numba and scikit-learn take seconds to import, and `sdpca --help` needs neither.
_HOMES = {
    "MVU": "sdpca.unfolding.estimator",
    "SDPCA": "sdpca.unfolding.estimator",
    "DiffusionMap": "sdpca.kernels",
    "DomainDecomposition": "sdpca.unfolding.pieces.decomposition",
    "EmbeddingQuality": "sdpca.quality",
    "Graph": "sdpca.graph",
    "HebbianPCA": "sdpca.kernels",
    "IntrinsicDimension": "sdpca.dimension",
    "KernelPCA": "sdpca.kernels",
    "LandmarkMVU": "sdpca.unfolding.landmarks.estimator",
    "Localization": "sdpca.localization",
    "Progress": "sdpca_solvers",
    "ReducedSetDiffusionMap": "sdpca.kernels",
    "ReducedSetGPR": "sdpca.kernels",
    "ReducedSetKPCA": "sdpca.kernels",
    "FoldWarning": "sdpca.unfolding.shortcuts",
    "NeighborTrial": "sdpca.unfolding.sweep",
    "Shortcut": "sdpca.unfolding.shortcuts",
    "Solution": "sdpca_solvers",
    "Status": "sdpca_solvers",
    "StoredTree": "sdpca.neighbors.stored",
    "SubtreeEnsemble": "sdpca.unfolding.pieces.ensemble",
    "Verification": "sdpca.saving",
    "embedding_quality": "sdpca.quality",
    "intrinsic_dimension": "sdpca.dimension",
    "local_dimension": "sdpca.dimension",
    "largest_component": "sdpca.graph",
    "load": "sdpca.saving",
    "localize": "sdpca.localization",
    "nearest_neighbors": "sdpca.neighbors",
    "neighbor_graph": "sdpca.graph",
    "radius_neighbors": "sdpca.neighbors",
    "save": "sdpca.saving",
    "unfold": "sdpca.unfolding",
    "verify": "sdpca.saving",
    "write_sdpa": "sdpca.exchange",
    "Export": "sdpca.exchange",
    "Judgement": "sdpca.exchange",
    "export_problem": "sdpca.exchange",
    "judge": "sdpca.exchange",
    "Comparison": "sdpca.compare",
    "Trial": "sdpca.compare",
    "available_solvers": "sdpca.compare",
    "compare_solvers": "sdpca.compare",
    "read_comparisons": "sdpca.compare",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sdpca' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
