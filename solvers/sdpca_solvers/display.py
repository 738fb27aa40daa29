"""The short HTML by which a notebook shows a result."""

from collections.abc import Iterable, Sequence
from html import escape

_MOST_ROWS = 30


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
