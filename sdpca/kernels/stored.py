"""What the kernel embeddings store."""

from copy import copy
from typing import Any

import numpy as np

from sdpca.kernels.sums.functions import RADIAL_KERNELS, Kernel
from sdpca.kernels.sums.matrices import choose_method
from sdpca.kernels.validation import LONGEST, SHORTEST
from sdpca.stored.fields import SMALLEST, Fields
from sdpca.stored.layout import Layout, Stored, checked, optional

# The polynomial kernel takes a pass over the matrix for each degree.
_HIGHEST_DEGREE = 10**6
_WITH_AN_AXIS_LAST = ("eigenvalues_", "embedding_", "_coefficients", "_offset", "_coordinates")


def with_leading_axes(model: Any, n_axes: int) -> Any:
    """A copy of a kernel PCA or diffusion map that keeps only its first axes."""
    model = copy(model).set_params(n_components=n_axes)
    for name in vars(model).keys() & _WITH_AN_AXIS_LAST:
        setattr(model, name, getattr(model, name)[..., :n_axes].copy())
    return model


def _read_points(fields: Fields, name: str) -> np.ndarray:
    return np.ascontiguousarray(fields.numbers(name, "points", "features", low=-LONGEST, high=LONGEST))


def _read_walk_bandwidth(fields: Fields, name: str) -> float:
    return _BANDWIDTH(fields, name) if fields.is_null("bandwidth_factor") else fields.number(name, SMALLEST)


def _check_kernel_pca(model: Any, fields: Fields) -> None:
    model.method_ = choose_method(model.method_, Kernel(**model._kernel), model._points, model._tol)


def _check_hebbian(model: Any, fields: Fields) -> None:
    if len({part is None for part in (model.centers_, model.bandwidth_, model._whitening)}) > 1:
        raise fields.fault("basis", "is incomplete")
    if model.centers_ is None:
        fields.numbers("mean", "features")


_BANDWIDTH = checked(Fields.number, SHORTEST, LONGEST)
_NOT_NEGATIVE = checked(Fields.number, 0)
_NEURONS = checked(Fields.numbers, "axes", "span")

_EIGENVALUES = Stored("eigenvalues_", checked(Fields.numbers, "axes"))
_EMBEDDING = Stored("embedding_", checked(Fields.numbers, "rows", "axes"))
_POINTS = Stored("_points", _read_points)
_CENTERS = (Stored("centers_", _read_points), Stored("weights_", checked(Fields.numbers, "points", low=0)))
_MATRIX = (
    Stored("method_", checked(Fields.choice, ("dense", "sparse", "matrix-free")), key="matrix"),
    Stored("_tol", checked(Fields.number, SMALLEST, 0.5)),
)
_EXPANSION = (
    _EIGENVALUES,
    Stored("bandwidth_", _BANDWIDTH),
    Stored("_coefficients", checked(Fields.numbers, "points", "axes")),
    Stored("_offset", checked(Fields.numbers, "axes")),
)
_WALK = (
    _POINTS,
    _EIGENVALUES,
    *_MATRIX,
    Stored("_coordinates", checked(Fields.numbers, "points", "axes")),
    Stored("_attraction", checked(Fields.numbers, "points", low=0)),
    Stored("_kernel", checked(Fields.choice, RADIAL_KERNELS)),
    Stored("_factor", optional(checked(Fields.number, SMALLEST)), key="bandwidth_factor"),
    Stored("bandwidth_", _read_walk_bandwidth),
    Stored("_bandwidths", checked(Fields.numbers, "points", low=SMALLEST)),
    Stored("_n_neighbors", lambda fields, name: fields.count(name, fields.sizes["points"])),
    Stored("n_connected_components_", Fields.count),
)

KERNEL_PCA_LAYOUT = Layout(
    (
        *_EXPANSION,
        *_MATRIX,
        _POINTS,
        _EMBEDDING,
        Stored(
            "_first_rows", lambda fields, name: fields.indices(name, "points", below=fields.sizes["rows"])
        ),
        Stored("_kernel.name", checked(Fields.choice, (*RADIAL_KERNELS, "polynomial", "knn")), key="kernel"),
        Stored("_kernel.bandwidth", default=lambda model: model.bandwidth_),
        Stored("_kernel.degree", checked(Fields.count, _HIGHEST_DEGREE)),
        Stored("_kernel.coef0", checked(Fields.number, -LONGEST, LONGEST)),
        Stored("_kernel.n_neighbors", Fields.count),
        Stored("eigenvalue_error_", _NOT_NEGATIVE),
        Stored("negative_eigenvalue_", checked(Fields.number, high=0)),
    ),
    check=_check_kernel_pca,
)
NYSTROM_LAYOUT = Layout((*_EXPANSION, _POINTS))
REDUCED_PCA_LAYOUT = Layout(
    (
        *_EXPANSION,
        *_CENTERS,
        Stored("eigenvalue_error_", _NOT_NEGATIVE),
        Stored("mmd_bound_", _NOT_NEGATIVE),
        Stored("hilbert_schmidt_bound_", _NOT_NEGATIVE),
    )
)
DIFFUSION_LAYOUT = Layout(
    (
        *_WALK,
        _EMBEDDING,
        Stored("bandwidths_", checked(Fields.numbers, "rows", low=SMALLEST), key="row_bandwidths"),
    )
)
REDUCED_DIFFUSION_LAYOUT = Layout((*_WALK, *_CENTERS))
HEBBIAN_LAYOUT = Layout(
    (
        Stored("centers_", optional(_read_points), key="basis.centers"),
        Stored("bandwidth_", optional(_BANDWIDTH), key="basis.bandwidth"),
        Stored(
            "_whitening",
            optional(checked(Fields.numbers, "points", "span")),
            key="basis.whitening",
            default=lambda _: None,
        ),
        _EIGENVALUES,
        Stored("components_", _NEURONS),
        Stored("mean_", checked(Fields.numbers, "span")),
        Stored("n_samples_seen_", Fields.count),
        Stored("_neurons.weights", _NEURONS),
        Stored("_neurons.averaged", _NEURONS, key="averaged_weights"),
        Stored("_neurons.variances", default=lambda model: model.eigenvalues_),
        Stored("_neurons.mean", default=lambda model: model.mean_),
        Stored(
            "_neurons.n_updates",
            lambda fields, name: np.array([float(fields.count(name))]),
            write=lambda count: int(count[0]),
        ),
    ),
    check=_check_hebbian,
)
