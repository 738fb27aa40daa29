"""The approximations to MVU, each as a function from points and a `Request` to a `Fit`."""

from typing import Any

import numpy as np
from sklearn.manifold import LocallyLinearEmbedding

from sdpca.compare.fits import PARAMETERS, Fit, Request, bounds_of
from sdpca.kernels import KernelPCA
from sdpca.unfolding.landmarks.estimator import LandmarkMVU
from sdpca.unfolding.pieces.decomposition import DomainDecomposition
from sdpca.unfolding.pieces.ensemble import SubtreeEnsemble


def decomposition_of(request: Request, **fixed: Any) -> DomainDecomposition:
    parameters = request.parameters
    n_axes = request.n_components
    embedder = {
        "mvu": None,
        "kpca": KernelPCA(n_axes),
        # ARPACK often fails on LTSA's singular matrix, and a domain is small.
        "ltsa": LocallyLinearEmbedding(
            n_neighbors=request.n_neighbors, n_components=n_axes, method="ltsa", eigen_solver="dense"
        ),
    }[parameters.pop("leaf_method", "mvu")]
    model = DomainDecomposition(n_axes, embedder=embedder, callback=_piece_counter(request), **parameters)
    return model.set_params(**fixed)


def decomposition(points: np.ndarray, request: Request) -> Fit:
    model = decomposition_of(request).fit(points)
    leaf_method = request.options.get("leaf_method", "mvu")
    settings = _settings(model, "neighbors", "leaf_size", "overlap", "overlap_width", "gluing")
    findings = {"domains": model.n_domains_, "disagreement": model.disagreement_}
    if leaf_method == "mvu":
        settings |= _settings(model, "coarse", "tol")
        findings |= _bounds(model)
    how = f"glued from {model.n_domains_:,} overlapping domains, each embedded by {leaf_method.upper()}"
    if model.n_domains_ == 1:
        how = f"that of a single domain, by {leaf_method.upper()}"
    return _fit(model, request, {"leaf_method": leaf_method} | settings, findings, f"The embedding is {how}.")


def ensemble(points: np.ndarray, request: Request) -> Fit:
    model = SubtreeEnsemble(request.n_components, callback=_piece_counter(request), **request.parameters)
    spread = model.fit(points).spread_
    findings = {
        "members": model.n_members_,
        "disagreement": model.disagreement_,
        "median_spread": float(np.median(spread)),
        "largest_spread": float(spread.max()),
    }
    settings = _settings(model, "neighbors", "trees", "member_size", "coarse", "tol")
    how = f"The embedding averages the unfoldings of random subtrees ({model.n_members_:,} in all)"
    return _fit(model, request, settings, findings, f"{how}, and may stretch edges.", spread)


def landmark(points: np.ndarray, request: Request) -> Fit:
    def report(number: int, gap: float) -> None:
        request.announce(f"Round {number} of the landmarks' program: its gap is {gap:.1e}")

    model = LandmarkMVU(request.n_components, callback=report, **request.parameters).fit(points)
    size = len(model.landmarks_)
    settings = _settings(model, "neighbors", "tol") | {"landmarks": size}
    how = f"Every point is a fixed linear function of the landmarks ({size:,} in all)."
    return _fit(model, request, settings, _bounds(model), how)


def fits_one_piece(name: str | None, n_points: int, request: Request) -> bool:
    """Whether the method would only repeat MVU."""
    options = request.options
    if name == "decomposition" and options.get("leaf_method", "mvu") == "mvu":
        return n_points <= options.get("leaf_size", DomainDecomposition().leaf_size)
    return name == "ensemble" and n_points <= options.get("member_size", SubtreeEnsemble().member_size)


def _settings(model: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(model, PARAMETERS.get(name, name)) for name in names}


def _piece_counter(request: Request) -> Any:
    return lambda n_done, n_pieces: request.announce(f"Embedded {n_done:,} of {n_pieces:,} pieces")


def _bounds(model: DomainDecomposition | LandmarkMVU) -> dict[str, Any]:
    if model.solution_ is None:
        # No edge is stretched, so the variance in all axes is a lower bound.
        return {"lower_bound": float(model.eigenvalues_.sum())}
    return bounds_of(model.solution_)


def _fit(
    model: Any,
    request: Request,
    settings: dict[str, Any],
    findings: dict[str, Any],
    approximation: str,
    spread: np.ndarray | None = None,
) -> Fit:
    return Fit(
        embedding=model.embedding_,
        eigenvalues=model.eigenvalues_[: request.n_eigenvalues],
        spectrum="variance",
        settings=settings,
        findings=findings,
        approximation=approximation,
        spread=spread,
        model=request.kept(model),
    )
