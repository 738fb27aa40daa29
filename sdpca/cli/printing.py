"""Messages on standard error, and results on standard output."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sdpca.report import Run


def print_note(kind: str, message: str) -> None:
    sys.stderr.write(f"{kind}: {_one_line(message)}\n")


def print_json(values: Mapping[str, Any]) -> None:
    sys.stdout.write(json.dumps(values, allow_nan=False) + "\n")


def print_verdicts(runs: Sequence["Run"], written: Iterable[Path]) -> None:
    from sdpca.report import verdict

    lines = []
    for run in runs:
        headline, details, _ = verdict(run)
        features = "" if run.n_features is None else f", {run.n_features:,} features"
        lines.append(f"{run.title}: {run.graph.n_nodes:,} points{features}, {len(run.graph.edges):,} edges")
        lines += [headline, *details]
    lines += [f"Wrote {path}" for path in written]
    text = "".join(_one_line(line) + "\n" for line in lines)
    # The work is done by now, and a name that the terminal cannot show must not spoil it.
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))


def _one_line(text: str) -> str:
    """Text from files may hold line breaks and terminal codes."""
    flat = " ".join(part.strip() for part in text.splitlines())
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in flat)
