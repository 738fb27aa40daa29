"""How results are shown: bounds and sizes as JSON values and as text, and short HTML for a notebook."""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from html import escape
from typing import Any


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def rounded(value: float, digits: int, direction: str) -> str:
    """Rounded in one direction, so that the words never claim more than the bounds do."""
    return f"{float(Context(digits, direction).create_decimal(str(value))):,.12g}"


def gigabytes(n_bytes: int | None) -> str:
    return "-" if n_bytes is None else f"{n_bytes / 1e9:.2f} GB"


_MOST_ROWS = 30


def proof_facts(found: Any) -> dict[str, Any]:
    """Of anything with the bounds, the gap and the certificate of a `Solution`."""
    low, high = rounded(found.lower_bound, 7, ROUND_FLOOR), rounded(found.upper_bound, 7, ROUND_CEILING)
    gap = None if finite(found.gap) is None else rounded(found.gap, 2, ROUND_CEILING)
    return {"Gap": gap, "Bounds": f"{low} to {high}", "Certificate": found.certificate}


def html_summary(
    title: str, rows: Iterable[Sequence[object]], *, columns: Sequence[str] = (), notes: Iterable[str] = ()
) -> str:
    """A table whose first column names the rows. It takes its colours from the notebook's theme."""

    def line(cells: Sequence[object], tag: str) -> str:
        return "".join(f'<{tag} style="text-align: left">{escape(_shown(cell))}</{tag}>' for cell in cells)

    every = list(rows)
    head = f"<thead><tr>{line(columns, 'th')}</tr></thead>" if columns else ""
    body = "".join(f"<tr>{line(row[:1], 'th')}{line(row[1:], 'td')}</tr>" for row in every[:_MOST_ROWS])
    more = [f"There are {len(every) - _MOST_ROWS:,} more rows."] * (len(every) > _MOST_ROWS)
    below = "".join(f"<p>{escape(note)}</p>" for note in (*more, *notes))
    return (
        f"<div><p><strong>{escape(title)}</strong></p><table>{head}<tbody>{body}</tbody></table>{below}</div>"
    )


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.4g}"
    return "-" if cell is None else f"{cell:,}" if type(cell) is int else str(cell)
