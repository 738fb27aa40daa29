"""This package's embedding methods, each as a function from points and a `Request` to a `Fit`."""

import warnings
from typing import Any

import numpy as np

from sdpca.compare.fits import Fit, Request, bounds_of
from sdpca.kernels import DiffusionMap, KernelPCA, NystromKPCA, ReducedSetDiffusionMap, ReducedSetKPCA
from sdpca.kernels.stored import with_leading_axes
from sdpca.kernels.validation import ComponentWarning
from sdpca.unfolding.estimator import MVU, UnsolvedWarning


def mvu(points: np.ndarray, request: Request) -> Fit:
    model = MVU(request.n_components, time_limit=request.time_limit, **request.parameters)
    with warnings.catch_warnings(action="ignore", category=UnsolvedWarning):
        solution = model.fit(points).solution_
    if solution.lower_bound == -np.inf:
        warnings.warn("No embedding was found that meets the constraints. This is the nearest.", stacklevel=2)
    return Fit(
        embedding=model.embedding_,
        eigenvalues=solution.eigenvalues[: request.n_eigenvalues],
        spectrum="variance",
        settings={"neighbors": None, **request.options} | {"neighbors": model.n_neighbors_},
        findings=bounds_of(solution),
        approximation=model.refinement_ and "The picture is refined by a local step, which no bound covers.",
        status=solution.status.value,
        model=request.kept(model),
    )


def kernel_pca(points: np.ndarray, request: Request) -> Fit:
    model = KernelPCA(request.n_eigenvalues, **request.parameters)
    embedding = _embed(model, points)
    settings: dict[str, Any] = {"kernel": model.kernel}
    settings |= {"neighbors": model.n_neighbors} if model.kernel == "knn" else {"bandwidth": model.bandwidth_}
    if model.kernel == "polynomial":
        settings |= {"degree": model.degree, "coef0": model.coef0}
    findings = {"eigenvalue_error": model.eigenvalue_error_}
    if model.negative_eigenvalue_:
        findings["negative_eigenvalue"] = model.negative_eigenvalue_
        if -model.negative_eigenvalue_ > model.eigenvalues_[request.n_components - 1]:
            warnings.warn(
                f"The {model.kernel} kernel is indefinite on this data, and its eigenvalue "
                f"{model.negative_eigenvalue_:.3g} outweighs an axis that is kept.",
                stacklevel=2,
            )
    return _fit(
        model,
        embedding,
        request,
        settings=settings | {"matrix": model.method_},
        findings=findings,
        approximation=_inexact_entries(model) if model.eigenvalue_error_ else None,
    )


def reduced_kernel_pca(points: np.ndarray, request: Request) -> Fit:
    model = ReducedSetKPCA(request.n_eigenvalues, **request.parameters)
    return _fit(
        model,
        _embed(model, points),
        request,
        settings={"kernel": "gaussian", "bandwidth": model.bandwidth_, **_reduction(model)},
        findings={
            "eigenvalue_error": model.eigenvalue_error_,
            "mmd_bound": model.mmd_bound_,
            "hilbert_schmidt_bound": model.hilbert_schmidt_bound_,
        },
        approximation=_centres_stand_in(model, points),
    )


def nystrom(points: np.ndarray, request: Request, weighting: str) -> Fit:
    model = NystromKPCA(request.n_eigenvalues, weighting=weighting, **request.parameters)
    size = min(model.n_centers or model.n_landmarks, len(points))
    return _fit(
        model,
        _embed(model, points),
        request,
        settings={"kernel": "gaussian", "bandwidth": model.bandwidth_, "centers": size},
        approximation=f"The eigenvectors are found on {size:,} landmarks." if size < len(points) else None,
    )


def diffusion_map(points: np.ndarray, request: Request, **fixed: Any) -> Fit:
    model = DiffusionMap(request.n_eigenvalues, **request.parameters, **fixed)
    embedding = _embed(model, points)
    is_truncated = model.method_ == "sparse" and model.kernel == "gaussian" and model.bandwidth != "adaptive"
    return _fit(
        model,
        embedding,
        request,
        settings=_walk(model) | {"matrix": model.method_},
        findings={"connected_components": model.n_connected_components_},
        approximation=_inexact_entries(model) if is_truncated or model.method_ == "matrix-free" else None,
    )


def reduced_diffusion_map(points: np.ndarray, request: Request) -> Fit:
    model = ReducedSetDiffusionMap(request.n_eigenvalues, **request.parameters)
    return _fit(
        model,
        _embed(model, points),
        request,
        settings=_walk(model) | _reduction(model),
        findings={"connected_components": model.n_connected_components_},
        approximation=_centres_stand_in(model, points),
    )


def _embed(model: Any, points: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings():
        # These would count the axes that are fitted only for the spectrum.
        warnings.simplefilter("ignore", ComponentWarning)
        return model.fit_transform(points)


def _fit(model: Any, embedding: np.ndarray, request: Request, **facts: Any) -> Fit:
    return Fit(
        embedding=embedding,
        eigenvalues=model.eigenvalues_,
        spectrum="markov" if isinstance(model, DiffusionMap | ReducedSetDiffusionMap) else "variance",
        # Without the axes that are fitted only for the spectrum.
        model=request.kept(with_leading_axes(model, request.n_components)),
        **facts,
    )


def _walk(model: DiffusionMap | ReducedSetDiffusionMap) -> dict[str, Any]:
    width: dict[str, Any] = {"bandwidth": model.bandwidth_}
    if model.bandwidth == "adaptive":
        width = {"bandwidth": "adaptive", "neighbors": model.n_neighbors}
    return {"kernel": model.kernel, **width, "alpha": model.alpha, "diffusion_time": model.diffusion_time}


def _reduction(model: ReducedSetKPCA | ReducedSetDiffusionMap) -> dict[str, Any]:
    return {"selection": model.selection, "centers": len(model.centers_)}


def _centres_stand_in(model: ReducedSetKPCA | ReducedSetDiffusionMap, points: np.ndarray) -> str | None:
    if len(model.centers_) == len(points):
        return None
    return f"The {len(points):,} points are represented by {len(model.centers_):,} weighted centres."


def _inexact_entries(model: KernelPCA | DiffusionMap) -> str:
    return f"Each entry of the kernel matrix may be off by {model.tol:g}."
