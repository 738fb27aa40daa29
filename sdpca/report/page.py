"""Plotly figures as plain data with one look, and the HTML file that shows them without a network."""

import html
from dataclasses import dataclass
from typing import Any

ACCENT = "#2563a8"
SECOND = "#e08214"
MUTED = "#b4bcc6"
ALARM = "#d11f3a"
PALETTE = "#1f77b4 #ff7f0e #2ca02c #d62728 #9467bd #8c564b #e377c2 #222222 #bcbd22 #17becf".split()  # noqa: SIM905
_LONGEST_TEXT = 60


@dataclass(frozen=True)
class Figure:
    """Traces are SVG ones only: WebGL is missing on many remote desktops and locked-down browsers."""

    title: str
    caption: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]


def layout(x_axis: dict[str, Any], y_axis: dict[str, Any], **settings: Any) -> dict[str, Any]:
    axis = {"gridcolor": "#e9ecf0", "zeroline": False, "automargin": True}
    return {
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#2a323c"},
        "margin": {"l": 60, "r": 16, "t": 30, "b": 50},
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": axis | x_axis,
        "yaxis": axis | y_axis,
    } | settings


def titled(text: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": text, "standoff": 10}, **settings}


def gap_axis() -> dict[str, Any]:
    return titled("Gap", type="log", exponentformat="power", dtick=1)


def tolerance_line(tol: float, start: float, end: float) -> dict[str, Any]:
    return {
        "type": "scatter",
        "name": "Tolerance",
        "mode": "lines",
        "x": [start, end],
        "y": [tol, tol],
        "line": {"color": MUTED, "dash": "dash"},
        "hoverinfo": "y",
    }


def literal(text: str) -> str:
    """A user's text for plotly, which would otherwise act on tags, entities and ``%{...}`` fields."""
    short = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
    return html.escape(" ".join(short.split()), quote=False).replace("%", "&#37;")


def render_page(template: str, **values: Any) -> bytes:
    """In UTF-8. The template extends ``page.html``."""
    # Only a run that writes a report pays for these imports.
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from plotly.offline import get_plotlyjs

    environment = Environment(
        loader=PackageLoader("sdpca.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    page = environment.get_template(template).render(**values, plotly=get_plotlyjs())
    # A file name need not be valid Unicode.
    return page.encode(errors="replace")
