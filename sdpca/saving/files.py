"""`save` and `load`. The manual defines the format.

Values are strict JSON and arrays. What JSON lacks is an object with one key: ``$tuple``, ``$float`` for a
number that is not finite, or ``$array`` with the name of an array of the archive.
"""

import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from sdpca.io.storage.atomic import Writer, check_outputs, write_files
from sdpca.io.storage.bundle import BundleFormat
from sdpca.kernels import (
    DiffusionMap,
    HebbianPCA,
    KernelPCA,
    NystromKPCA,
    ReducedSetDiffusionMap,
    ReducedSetKPCA,
)
from sdpca.saving.preparation import Preparation, preparation_fields, read_preparation
from sdpca.saving.proofs import proof_field, restore_proof
from sdpca.stored.fields import Fields
from sdpca.unfolding.estimator import MVU, SDPCA
from sdpca.unfolding.landmarks.estimator import LandmarkMVU
from sdpca.unfolding.pieces.decomposition import DomainDecomposition
from sdpca.unfolding.pieces.ensemble import SubtreeEnsemble

_FORMAT = BundleFormat("model", version=1)
_STEPS = ["standardize", "embed"]

# A file can name these, and nothing else.
_ESTIMATORS: dict[str, Any] = {
    estimator.__name__: estimator
    for estimator in (
        *(MVU, SDPCA, DomainDecomposition, SubtreeEnsemble, LandmarkMVU),
        *(KernelPCA, NystromKPCA, ReducedSetKPCA, DiffusionMap, ReducedSetDiffusionMap, HebbianPCA),
    )
}
# These belong to one run or one machine. From a file, they could also name a path to write or a host to call.
_NEVER_STORED = ("callback", "checkpoint", "memory_limit", "n_jobs", "scheduler")
Arrays = dict[str, np.ndarray]


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted embedding to a file that later releases can read. It is written whole or not at all.

    The file holds the training points. It does not hold ``callback``, ``checkpoint``, ``memory_limit``,
    ``n_jobs``, ``scheduler``, a ``random_state`` that is no seed or a ``warm_start`` that is an earlier
    answer: these load as None. Of an ``embedder`` it holds only the name.
    """
    write = model_writer(*taken_apart(model))
    check_outputs([Path(path)])
    write_files({Path(path): write})


def load(path: str | PathLike[str]) -> Any:
    """Read a model that `save` or ``--save`` wrote. Nothing in the file is run.

    A model that was fitted with ``--standardize`` comes as a `Pipeline` that takes the raw columns, with the
    estimator as its last step. Raises ValueError for a damaged or foreign file, or one of a later format.
    """
    model, preparation = read_model(Path(path))
    steps = [step for step in (preparation.standardizer, model) if step is not None]
    if preparation.names:
        steps[0].feature_names_in_ = np.array(preparation.names, dtype=object)
    for step, output in zip(steps, preparation.outputs, strict=False):
        step.set_output(transform=output)
    if preparation.standardizer is None:
        return model
    if _output_of(steps[0]) not in (None, "default"):
        model.feature_names_in_ = steps[0].get_feature_names_out()
    return Pipeline(list(zip(_STEPS, steps, strict=True)))


def taken_apart(model: Any) -> tuple[Any, Preparation]:
    """The estimator and its preparation, of anything that `load` returns."""
    steps = [model]
    if isinstance(model, Pipeline):
        steps = list(model.named_steps.values())
        if list(model.named_steps) != _STEPS or type(steps[0]) is not StandardScaler:
            raise TypeError(
                "A Pipeline of your own cannot be saved or verified whole. Pass its last step, model[-1]."
            )
    return steps[-1], Preparation(
        tuple(getattr(steps[0], "feature_names_in_", ())),
        standardizer=steps[0] if len(steps) > 1 else None,
        outputs=tuple(map(_output_of, steps)),
    )


def _output_of(step: Any) -> str | None:
    # `set_output` has no counterpart that reads the choice.
    return getattr(step, "_sklearn_output_config", {}).get("transform")


def model_writer(model: Any, preparation: Preparation) -> Writer:
    """For `write_files`. Whatever cannot be saved is refused here, before any file is touched."""
    name = type(model).__name__
    if _ESTIMATORS.get(name) is not type(model):
        raise TypeError(f"A {name} cannot be saved. These can: {', '.join(_ESTIMATORS)}.")
    check_is_fitted(model, "eigenvalues_", msg="This %(name)s is not fitted. Call fit before saving it.")
    values = {
        "estimator": name,
        "parameters": parameters_of(model),
        "n_features": getattr(model, "n_features_in_", None),
        **preparation_fields(preparation),
        **model._layout.values_of(model),
        **proof_field(model),
    }
    arrays: Arrays = {}
    return _FORMAT.writer(encoded(values, "", arrays), arrays)


def read_model(path: Path) -> tuple[Any, Preparation]:
    """The estimator takes plain arrays: the names of the features are left with the preparation."""
    header, arrays = _FORMAT.load(path)
    with _FORMAT.checking(path):
        fields = Fields({name: decoded(value, arrays) for name, value in header.items()})
        model = unfitted(_ESTIMATORS[fields.choice("estimator", _ESTIMATORS)], fields)
        if (n_features := fields.optional(fields.count, "n_features")) is not None:
            model.n_features_in_ = fields.sizes["features"] = n_features
        preparation = read_preparation(fields)
        model._layout.restore(model, fields)
        restore_proof(model, fields)
        # Only a graph has no features.
        if fields.sizes.get("features") != n_features:
            raise fields.fault("n_features", "is null")
    return model, preparation


def parameters_of(model: Any) -> dict[str, Any]:
    parameters = {
        name: value for name, value in model.get_params(deep=False).items() if name not in _NEVER_STORED
    }
    if isinstance(parameters.get("random_state"), np.random.Generator | np.random.RandomState):
        parameters["random_state"] = None
    if not isinstance(parameters.get("warm_start"), bool | np.bool_ | None):
        parameters["warm_start"] = None
    # Placing points does not need it. With its name there, `fit` refuses, where None would mean MVU.
    if not isinstance(parameters.get("embedder"), str | None):
        parameters["embedder"] = type(parameters["embedder"]).__name__
    return parameters


def unfitted(estimator: type, fields: Fields) -> Any:
    """Parameters that the file lacks keep their defaults. Their values are checked by the next `fit`."""
    parameters = fields.value("parameters", dict)
    if unknown := parameters.keys() - parameters_of(estimator()).keys():
        raise fields.fault("parameters", f"cannot hold {min(unknown)!r}")
    return estimator(**parameters)


def encoded(value: Any, name: str, arrays: Arrays) -> Any:
    """The value for JSON. Any arrays in it are added to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list | tuple):
        items = [encoded(item, f"{name}.{position}", arrays) for position, item in enumerate(value)]
        return items if isinstance(value, list) else {"$tuple": items}
    if isinstance(value, Mapping) and all(isinstance(key, str) and key.isidentifier() for key in value):
        return {key: encoded(item, f"{name}.{key}" if name else key, arrays) for key, item in value.items()}
    if hasattr(value, "__array__") and (array := np.asarray(value)).dtype.kind in "biuf":
        arrays[name] = array
        return {"$array": name}
    raise ValueError(
        f"The model cannot be saved, since {name} is of the type {type(value).__name__}. Only numbers, text, "
        "arrays of numbers, and lists, tuples and dicts of them can be stored."
    )


def decoded(stored: Any, arrays: Arrays) -> Any:
    """Takes the arrays that it uses out of `arrays`, so that none can stand for many."""
    match stored:
        case {"$array": name}:
            if name not in arrays:
                raise ValueError(f"the array {name!r} is missing")
            return arrays.pop(name)
        case {"$float": text}:
            return float(text)
        case {"$tuple": list(items)}:
            return tuple(decoded(items, arrays))
        case dict():
            return {key: decoded(item, arrays) for key, item in stored.items()}
        case list():
            return [decoded(item, arrays) for item in stored]
    return stored
