"""Comparisons as JSON.

A results file has ``format_version`` 2 and a list of ``comparisons``, each as ``sdpca compare --json`` prints
it. Format 1 has one list of ``runs`` at one gap. A printed comparison is read too, with or without a version.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from sdpca.compare.records import Bounds, Comparison, Trial
from sdpca.io import write_files
from sdpca.io.faults import reading

FORMAT_VERSION = 2
_KEYS = {"title": "input", "n_nodes": "n_points", "memory_limit": "memory_limit_bytes"}
_NUMBERS = (
    "tol",
    "seconds",
    "lower_bound",
    "upper_bound",
    "gap",
    "primal_gap",
    "primal_seconds",
    "time_limit",
)


def read_comparisons(path: str | PathLike[str]) -> list[Comparison]:
    """Those in a results file of `compare_solvers`, or in the saved output of ``sdpca compare --json``."""
    path = Path(path)
    with reading(path):
        try:
            stored = json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"The file is not JSON ({error}).") from error
        if not (isinstance(stored, dict) and stored.keys() & {"comparisons", "solvers", "runs"}):
            raise ValueError("The file holds no comparison of solvers.")
        if stored.get("format_version", 1) not in (1, FORMAT_VERSION):
            raise ValueError(f"The results are in format {stored['format_version']}. Upgrade sdpca.")
        try:
            records = _from_format_1(stored) if "runs" in stored else stored.get("comparisons", [stored])
            return [_comparison(record) for record in records]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The results are damaged ({type(error).__name__}: {error}).") from error


def write_comparisons(path: Path, comparisons: Sequence[Comparison]) -> None:
    """A line for each comparison."""
    lines = ",\n".join(json.dumps(as_json(each), allow_nan=False) for each in comparisons)
    text = f'{{"format_version": {FORMAT_VERSION}, "comparisons": [\n{lines}\n]}}\n'
    write_files({path: lambda stream: stream.write(text.encode())})


def as_json(comparison: Comparison) -> dict[str, Any]:
    """Values that strict JSON can hold. One that is not finite is null."""
    values = {_KEYS.get(name, name): value for name, value in vars(comparison).items() if name != "trials"}
    trials = [
        vars(trial)
        | {"judged": [each._asdict() for each in trial.judged]}
        | {"history": [{"seconds": seconds, "gap": gap} for seconds, gap in trial.history]}
        for trial in comparison.trials
    ]
    gaps = {"tol": min(comparison.tols, default=None), "tols": comparison.tols}
    return _strict({"format_version": FORMAT_VERSION} | values | gaps | {"solvers": trials})


def _strict(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _strict(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _comparison(record: dict[str, Any]) -> Comparison:
    values = _present(Comparison, {name: record.get(key) for name, key in _KEYS.items()} | record)
    values = {"time_limit": math.inf} | values | {name: int(values[name]) for name in ("n_nodes", "n_edges")}
    trials = tuple(_trial({"tol": record["tol"]} | each) for each in record["solvers"])
    values |= {"trials": trials, "machine": dict(values.get("machine", {}))}
    return Comparison(**values)


def _trial(record: dict[str, Any]) -> Trial:
    values = _present(Trial, record)
    if "certificate" in values:
        upper_bound = -math.inf if record["status"] == "infeasible" else math.inf
        values = {"lower_bound": -math.inf, "upper_bound": upper_bound, "gap": math.inf} | values
    times = record.get("times", [values["seconds"]] if record["status"] == "solved" else [])
    judged = (
        Bounds(**{"lower_bound": -math.inf, "upper_bound": math.inf} | _present(Bounds, each))
        for each in record.get("judged", ())
    )
    history = ((each["seconds"], each["gap"]) for each in record.get("history", ()))
    values |= {"times": tuple(map(float, times)), "judged": tuple(judged), "history": tuple(history)}
    return Trial(**values)


def _present(kind: Any, record: Mapping[str, Any]) -> dict[str, Any]:
    names = getattr(kind, "_fields", None) or [field.name for field in fields(kind)]
    present = {name: record[name] for name in names if record.get(name) is not None}
    return present | {name: float(present[name]) for name in _NUMBERS if name in present}


def _from_format_1(stored: dict[str, Any]) -> list[dict[str, Any]]:
    shared = {name: stored[name] for name in ("date", "machine", "tol", "time_limit", "memory_limit_bytes")}
    records = []
    for (family, graph), group in groupby(stored["runs"], lambda run: (run["family"], run["graph"])):
        runs = list(group)
        sizes = {"n_points": runs[0]["n_nodes"], "n_edges": runs[0]["n_edges"]}
        records.append(
            shared | sizes | {"input": graph if family == "real" else f"{family} {graph}", "solvers": runs}
        )
    return records
