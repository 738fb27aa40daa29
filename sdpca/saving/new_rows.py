"""`transform`: a file's rows, read as a saved model's training rows were, and placed by it."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sdpca.io import Points, ReadOptions
from sdpca.io.cells import listed, matching, quoted
from sdpca.io.points import Name, as_options, as_path, warnings_at_caller
from sdpca.io.reading import column_names, points_of_file
from sdpca.saving.files import read_model
from sdpca.saving.preparation import Preparation
from sdpca.spelling import either, option


class Placed(NamedTuple):
    estimator: Any
    points: Points  # as the estimator took them
    places: np.ndarray


def transform(
    model: str | PathLike[str],
    path: str | PathLike[str],
    *,
    ignore: Name | Iterable[Name] = (),
    header: bool | None = None,
    array: str | None = None,
    transpose: bool | None = None,
    booleans: bool | None = None,
) -> np.ndarray:
    """Place the rows of a file in a saved embedding. This interpolates, and proves nothing.

    The file is read and standardised as the training file was. Named columns may come in any order, and
    among others. For points in memory, use ``load(model).transform(X)``.

    Parameters
    ----------
    model : path
        A file that `save` or a command wrote.
    path : path
        The new points.
    ignore, header, array, transpose, booleans : optional
        As for `read_points`, where the file differs from that of the training.

    Returns
    -------
    array of shape (n_points, n_components)
    """
    if not (isinstance(model, str | PathLike) and isinstance(path, str | PathLike)):
        raise TypeError(
            "transform takes the paths of a saved model and of a file of points. For a model or points in "
            "memory, call the model's own transform."
        )
    switches = {"header": header, "transpose": transpose, "booleans": booleans}
    options = ReadOptions(**as_options(ignore, switches, array=array))
    with warnings_at_caller():
        return place_rows(as_path(model), as_path(path), options).places


def place_rows(model: Path, path: Path, options: ReadOptions) -> Placed:
    estimator, preparation = read_model(model)
    if not hasattr(estimator, "n_features_in_"):
        raise ValueError(
            f"{model}: The model is of a graph, so it cannot place new points. "
            f"Only {either('sdpca verify', 'verify')} applies."
        )
    points = _read_new_rows(path, preparation, estimator.n_features_in_, options)
    return Placed(estimator, points, _finite(estimator.transform(points.values), path))


def _finite(rows: np.ndarray, path: Path) -> np.ndarray:
    if not (is_finite := np.isfinite(rows).all(axis=1)).all():
        raise ValueError(f"{path}: Point {np.argmin(is_finite) + 1} is too far from the training points.")
    return rows


def _read_new_rows(path: Path, preparation: Preparation, n_features: int, given: ReadOptions) -> Points:
    """The model's columns in its order and on its scales, and the others to carry along.

    What is `given` replaces the options of the training.
    """
    # The model has settled which way the file lies and how its columns weigh, so neither is in doubt.
    transpose = preparation.options.transpose if given.transpose is None else given.transpose
    given = replace(given, transpose=bool(transpose), any_scales=True)
    chosen = {name: value for name, value in vars(given).items() if value not in (None, ())}
    options = replace(preparation.options, **chosen)
    # Which columns to set aside must be known beforehand, since they may have gaps.
    names = column_names(path, replace(options, ignore=())) if preparation.names else []
    if any(names):
        points = _by_name(path, names, preparation.names, replace(options, ignore=given.ignore))
    else:
        attempts = [options, replace(options, label=None, ignore=given.ignore), given]
        points = _by_position(path, n_features, list(dict.fromkeys(attempts)))
        if preparation.names:
            warnings.warn(
                f"{path} has no column names, so its columns are taken as {_list(preparation.names)}.",
                stacklevel=2,
            )
    if preparation.standardizer is None:
        return points
    with np.errstate(over="ignore"):
        scaled = preparation.standardizer.transform(points.values)
    return replace(points, values=_finite(scaled, path))


def _by_name(path: Path, names: list[str], wanted: tuple[str, ...], options: ReadOptions) -> Points:
    found = {name: matching(names, name) for name in wanted}
    if missing := [name for name in wanted if not found[name]]:
        raise ValueError(
            f"{path}: The model needs the column(s) {_list(missing)}, but the file has {_list(names)}. "
            "Add or rename them."
        )
    columns = [column for name in wanted for column in found[name]]
    if len(set(columns)) != len(columns) or len(columns) != len(wanted):
        unclear = [name for name in wanted if len(found[name]) > 1 or columns.count(found[name][0]) > 1]
        raise ValueError(f"{path}: It is not clear which column is {_list(unclear)}. Give each its own name.")
    options = replace(options, kind="points", array=None, label=None, only=tuple(columns))
    points = points_of_file(path, options, _points_only())
    if unused := [names[column] for column in columns if names[column] not in points.names]:
        raise ValueError(
            f"{path}: The model needs numbers in the column(s) {_list(unused)}, but they are ignored, empty, "
            "or read as text, ids or labels."
        )
    return replace(points, values=points.values[:, [points.names.index(names[column]) for column in columns]])


def _by_position(path: Path, n_features: int, attempts: list[ReadOptions]) -> Points:
    """New rows may have the label and the ignored columns of the training, or only the coordinates."""
    refusals, width = [], None
    for options in attempts:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                points = points_of_file(path, options, _points_only())
            except ValueError as error:
                refusals.append(error)
                continue
        if points.values.shape[1] == n_features:
            for warning in caught:
                warnings.warn(warning.message, stacklevel=3)
            return points
        width = points.values.shape[1]
    if width is None:
        raise refusals[-1]
    raise ValueError(
        f"{path}: The file has {width:,} column(s) of numbers, but the model needs {n_features:,}. "
        f"Give it the columns of the training file, or set others aside with {option('ignore')}."
    )


def _points_only() -> str:
    return f"only points can be placed. Use {either('sdpca embed', 'unfold')}"


def _list(names: list[str] | tuple[str, ...]) -> str:
    return listed(quoted(name) for name in names if name)
