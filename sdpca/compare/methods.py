"""The embedding methods by name: which options each uses, and one way to run them all."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import ArpackError

from sdpca.compare import approximate_mvu, own_methods, peer_methods
from sdpca.compare.fits import PARAMETERS, Fit, MethodError, Request
from sdpca.kernels.validation import measurable
from sdpca.spelling import either, option

Options = Mapping[str, Any]

# An axis this much shorter than the first is rounding.
_NEGLIGIBLE_AXIS = 1e-12


class Method(NamedTuple):
    title: str
    run: Callable[[np.ndarray, Request], Fit]
    uses: Callable[[Options], set[str]]  # some options matter only with certain values of others


def _always(*names: str) -> Callable[[Options], set[str]]:
    return lambda _: set(names)


def _kernel_pca_uses(options: Options) -> set[str]:
    if options.get("kernel") == "knn":
        return {"kernel", "neighbors"}
    polynomial = {"degree", "coef0"} if options.get("kernel") == "polynomial" else set()
    return {"kernel", "bandwidth", "matrix"} | polynomial


def _eigenmap_uses(options: Options) -> set[str]:
    return {"kernel", "bandwidth", "neighbors" if _is_adaptive(options) else "matrix"}


def _diffusion_uses(options: Options) -> set[str]:
    return _eigenmap_uses(options) | {"alpha", "diffusion_time"}


def _reduction_uses(options: Options) -> set[str]:
    is_random = options.get("selection") in ("kmeans", "paring")
    return {"bandwidth", "selection", "centers", "ell"} | ({"seed"} if is_random else set())


def _reduced_diffusion_uses(options: Options) -> set[str]:
    unused = {"ell"} if _is_adaptive(options) else {"matrix"}
    return (_diffusion_uses(options) | _reduction_uses(options)) - unused


def _decomposition_uses(options: Options) -> set[str]:
    of_mvu = {"coarse", "tol", "certify"} if options.get("leaf_method", "mvu") == "mvu" else set()
    return {"leaf_method", "leaf_size", "overlap", "overlap_width", "gluing", *_FOR_PIECES} | of_mvu


def _is_adaptive(options: Options) -> bool:
    return options.get("bandwidth", "adaptive") == "adaptive"


_FOR_PIECES = ("neighbors", "seed", "jobs", "scheduler")
_ENSEMBLE_USES = _always("trees", "member_size", "coarse", "tol", *_FOR_PIECES)
_LANDMARK_USES = _always("landmarks", "neighbors", "tol", "certify", "seed", "jobs")
_MVU_USES = _always("neighbors", "cliques", "constraints", "max_shrink", "penalty", "refine", "tol", "seed")
_NYSTROM_USES = _always("bandwidth", "centers", "seed")
_LOCALLY_LINEAR_USES = _always("neighbors", "seed")

METHODS = {
    "mvu": Method("Maximum Variance Unfolding", own_methods.mvu, _MVU_USES),
    "decomposition": Method("Domain decomposition", approximate_mvu.decomposition, _decomposition_uses),
    "ensemble": Method("Subtree ensemble", approximate_mvu.ensemble, _ENSEMBLE_USES),
    "landmark": Method("Landmark MVU", approximate_mvu.landmark, _LANDMARK_USES),
    "kpca": Method("Kernel PCA", own_methods.kernel_pca, _kernel_pca_uses),
    "diffusion": Method("Diffusion map", own_methods.diffusion_map, _diffusion_uses),
    "laplacian": Method(
        "Laplacian eigenmaps", partial(own_methods.diffusion_map, alpha=0, diffusion_time=0), _eigenmap_uses
    ),
    "reduced-kpca": Method("Reduced-set kernel PCA", own_methods.reduced_kernel_pca, _reduction_uses),
    "reduced-diffusion": Method(
        "Reduced-set diffusion map", own_methods.reduced_diffusion_map, _reduced_diffusion_uses
    ),
    "nystrom": Method("Nyström kernel PCA", partial(own_methods.nystrom, weighting="uniform"), _NYSTROM_USES),
    "weighted-nystrom": Method(
        "Density-weighted Nyström kernel PCA",
        partial(own_methods.nystrom, weighting="density"),
        _NYSTROM_USES,
    ),
    "pca": Method("PCA (scikit-learn)", peer_methods.pca, _always("seed")),
    "isomap": Method("Isomap (scikit-learn)", peer_methods.isomap, _always("neighbors")),
    "lle": Method(
        "LLE (scikit-learn)", partial(peer_methods.locally_linear, variant="standard"), _LOCALLY_LINEAR_USES
    ),
    "ltsa": Method(
        "LTSA (scikit-learn)", partial(peer_methods.locally_linear, variant="ltsa"), _LOCALLY_LINEAR_USES
    ),
}


def method_of(estimator: Any) -> Method:
    return Method(type(estimator).__name__, partial(peer_methods.given_estimator, estimator), _always("seed"))


def parameter_of(name: str) -> str:
    """An option's name in `compare_methods`: the estimators', unless that is the ambiguous "method"."""
    return name if name == "matrix" else PARAMETERS.get(name, name)


def options_of(parameters: Options) -> dict[str, Any]:
    """From the names of `compare_methods` to those of a `Request`."""
    names = {parameter_of(name): name for name in PARAMETERS}
    for name in parameters:
        if parameter_of(name) != name:
            raise ValueError(f"There is no option {name}. Its name is {parameter_of(name)}.")
    return {names.get(name, name): value for name, value in parameters.items()}


def check_options(methods: Sequence[tuple[str, Options]], shared: Options) -> None:
    """Each method must use its own options, and some method each shared one."""
    used: set[str] = set()
    for name, own in methods:
        options = {**shared, **own}
        uses = METHODS[name].uses(options)
        used |= uses
        if options.get("neighbors") == "auto" and name != "mvu" and "neighbors" in uses:
            raise ValueError(f"{_spelled('neighbors')} auto does not apply to {name}. Give a number.")
        _refuse([each for each in own if each not in uses], f"{name} with these options")
    names = " or ".join(dict.fromkeys(name for name, _ in methods))
    what = f"{names} with these options" if names else "an estimator, which keeps its own parameters"
    _refuse([each for each in shared if each not in used], what)
    if any({"ell", "centers"} <= {*shared, *own} for _, own in methods):
        raise ValueError(f"Give either {_spelled('ell')} or {_spelled('centers')}, not both.")


def _refuse(names: Sequence[str], what: str) -> None:
    if names:
        raise ValueError(f"{_spelled(names[0])} does not apply to {what}. Leave it out.")


def _spelled(name: str) -> str:
    return either(option(name), parameter_of(name))


def fit_method(method: Method, points: np.ndarray, request: Request) -> Fit:
    """Exactly `n_components` finite axes. The method gets only the options that it uses."""
    n_axes, used = request.n_components, method.uses(request.options)
    options = {name: value for name, value in request.options.items() if name in used}
    try:
        fit = method.run(measurable(points), replace(request, options=options))
    except ArpackError as error:
        raise MethodError(f"The eigensolver failed: {error}") from error
    if not np.isfinite(fit.embedding).all() or not np.isfinite(fit.eigenvalues).all():
        raise MethodError("The result is not finite. Rescale the points.")

    embedding = np.zeros((len(points), n_axes))
    embedding[:, : fit.embedding.shape[1]] = fit.embedding[:, :n_axes]
    sizes = np.abs(embedding).max(axis=0)
    if n_empty := np.count_nonzero(sizes <= _NEGLIGIBLE_AXIS * sizes.max()):
        warnings.warn(
            f"Only {n_axes - n_empty} of the {n_axes} axes asked for have any variance; the rest are zero.",
            stacklevel=2,
        )
    return replace(fit, embedding=embedding)
