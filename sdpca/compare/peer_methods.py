"""Others' methods and estimators, each as a function from points and a `Request` to a `Fit`."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, LocallyLinearEmbedding

from sdpca.compare.fits import Fit, MethodError, Request, bounds_of
from sdpca.kernels.sums.matrices import MAX_DENSE
from sdpca.unfolding.estimator import MVU
from sdpca_solvers import Solution

# Isomap holds the geodesic distances, their squares and a centred copy of those.
_ISOMAP_BYTES_A_PAIR = 3 * 8
# Up to here, scikit-learn itself prefers a full decomposition.
_SMALL = 200


def pca(points: np.ndarray, request: Request) -> Fit:
    # scikit-learn's fastest solver forms the covariance before it centres, which loses points far from 0.
    centred = points - points[0]
    if not centred.any():
        return Fit(embedding=centred[:, :1], eigenvalues=np.zeros(1), spectrum="variance")
    model = PCA(min(request.n_eigenvalues, *points.shape), random_state=request.seed)
    embedding = model.fit_transform(centred)
    return Fit(embedding=embedding, eigenvalues=model.singular_values_**2, spectrum="variance")


def isomap(points: np.ndarray, request: Request) -> Fit:
    n_points, k = len(points), _neighbors(points, request)
    if (needed := _ISOMAP_BYTES_A_PAIR * n_points**2) > request.memory_bytes:
        raise ValueError(
            f"Isomap would need about {needed / 1e9:,.3g} GB for {n_points:,} points, and "
            f"{request.memory_bytes / 1e9:,.3g} GB are allowed. Use fewer points or another method."
        )
    n_axes = min(request.n_eigenvalues, n_points)
    is_small = n_points <= max(_SMALL, n_axes)
    model = Isomap(n_neighbors=k, n_components=n_axes, eigen_solver="dense" if is_small else "arpack")
    try:
        embedding = model.fit_transform(points)
    except ValueError as error:
        # Geodesic distances give an indefinite kernel, which matters once the spectrum runs out.
        if "negative eigenvalues" not in str(error):
            raise
        embedding = model.set_params(n_components=min(request.n_components, n_points)).fit_transform(points)
    eigenvalues = model.kernel_pca_.eigenvalues_
    return Fit(embedding=embedding, eigenvalues=eigenvalues, spectrum="variance", settings={"neighbors": k})


def locally_linear(points: np.ndarray, request: Request, variant: str) -> Fit:
    k = _neighbors(points, request)
    if request.n_components > min(points.shape[1], k):
        raise ValueError(
            f"LLE and LTSA give no more axes than there are features ({points.shape[1]}) or neighbours ({k})."
        )
    model = LocallyLinearEmbedding(
        n_neighbors=k,
        n_components=request.n_components,
        method=variant,
        eigen_solver="dense" if len(points) <= max(_SMALL, request.n_components + 1) else "arpack",
        random_state=request.seed,
    )
    try:
        embedding = model.fit_transform(points)
    except ValueError as error:
        if "ARPACK" not in str(error):
            raise
        if len(points) > MAX_DENSE:
            raise MethodError(
                "The sparse eigensolver failed on a singular matrix. Try more neighbours."
            ) from error
        warnings.warn("The sparse eigensolver failed, so the slower dense one was used.", stacklevel=2)
        embedding = model.set_params(eigen_solver="dense").fit_transform(points)
    findings = {"reconstruction_error": float(model.reconstruction_error_)}
    return Fit(embedding=embedding, settings={"neighbors": k}, findings=findings)


def given_estimator(estimator: Any, points: np.ndarray, request: Request) -> Fit:
    model, n_axes = clone(estimator, safe=False), request.n_components
    parameters = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    if "n_components" in parameters:
        model.set_params(n_components=n_axes)
    if parameters.get("random_state", 0) is None:
        model.set_params(random_state=request.seed)
    if isinstance(model, MVU) and model.time_limit is None:
        # It then ends with its best answer, rather than being stopped from outside with none.
        model.set_params(time_limit=request.time_limit)
    embedding = np.asarray(model.fit_transform(points), dtype=np.float64)
    # The axes of t-SNE or UMAP come in no order, so cutting some off would misjudge the method.
    if embedding.ndim != 2 or len(embedding) != len(points) or embedding.shape[1] > n_axes:
        raise ValueError(
            f"Its fit_transform gave the shape {embedding.shape}, not {(len(points), n_axes)}. Make it give "
            "n_components axes."
        )
    if isinstance(solution := getattr(model, "solution_", None), Solution):
        status = solution.status.value if isinstance(model, MVU) else "done"
        return Fit(embedding=embedding, findings=bounds_of(solution), status=status)
    return Fit(embedding=embedding)


def _neighbors(points: np.ndarray, request: Request) -> int:
    if request.n_neighbors >= len(points):
        raise ValueError(
            f"{request.n_neighbors} neighbours are too many for {len(points)} points. Ask for fewer."
        )
    return request.n_neighbors
