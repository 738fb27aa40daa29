"""How a command made the training points of its input file, and the form of the model's output."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from sdpca.io import ReadOptions
from sdpca.io.scales import Scales
from sdpca.stored.fields import SMALLEST, Fields

_OUTPUTS = {None, "default", "pandas", "polars"}


@dataclass(frozen=True)
class Preparation:
    names: tuple[str, ...] = ()  # of the coordinates, if they all have one
    options: ReadOptions = field(default_factory=ReadOptions)
    standardizer: StandardScaler | None = None
    outputs: tuple[str | None, ...] = ()  # what `set_output` chose for any standardiser and the estimator


def preparation_fields(preparation: Preparation) -> dict[str, Any]:
    options, standardizer = preparation.options, preparation.standardizer
    return {
        "feature_names": list(preparation.names) or None,
        "reading": {
            "kind": options.kind,
            "array": options.array,
            "label": options.label,
            "ignore": list(options.ignore),
            "header": options.header,
            "transpose": bool(options.transpose),
            **({} if options.booleans is None else {"booleans": options.booleans}),
        },
        "standardize": standardizer and _scales_of(standardizer)._asdict(),
        "outputs": list(preparation.outputs),
    }


def read_preparation(fields: Fields) -> Preparation:
    reading = fields.group("reading")
    options = ReadOptions(
        kind=reading.optional(reading.choice, "kind", ("points", "edges")),
        array=reading.optional(reading.value, "array", str),
        label=reading.optional(reading.value, "label", str),
        ignore=tuple(reading.texts("ignore")),
        header=reading.optional(reading.value, "header", bool),
        transpose=reading.value("transpose", bool) if reading.has("transpose") else False,
        booleans=reading.value("booleans", bool) if reading.has("booleans") else None,
    )
    names = fields.optional(fields.texts, "feature_names", "features") or ()
    scales = fields.optional(fields.group, "standardize")
    standardizer = None if scales is None else _read_scales(scales).as_scaler()
    outputs = fields.value("outputs", list) if "outputs" in fields else []
    if len(outputs) not in (0, 1 if scales is None else 2) or not set(outputs) <= _OUTPUTS:
        raise fields.fault("outputs", "does not hold a choice of set_output for each step")
    return Preparation(tuple(names), options, standardizer, tuple(outputs))


def _scales_of(scaler: StandardScaler) -> Scales:
    zeros, ones = np.zeros(scaler.n_features_in_), np.ones(scaler.n_features_in_)
    return Scales(
        scaler.mean_ if scaler.with_mean else zeros, scaler.scale_ if scaler.with_std else ones, zeros, ones
    )


def _read_scales(fields: Fields) -> Scales:
    return Scales(
        origin=fields.numbers("origin", "features"),
        extent=fields.numbers("extent", "features", low=SMALLEST),
        mean=fields.numbers("mean", "features"),
        deviation=fields.numbers("deviation", "features", low=SMALLEST),
    )
