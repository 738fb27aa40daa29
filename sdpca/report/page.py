"""One HTML file that needs no network."""

from collections.abc import Sequence
from typing import Any

from sdpca.report.diagnostics import convergence_figure, shrinkage_figure, spectrum_figure
from sdpca.report.run import Run
from sdpca.report.scatter import embedding_figure
from sdpca.report.summary import summarize, verdict

_FIGURES = (embedding_figure, spectrum_figure, convergence_figure, shrinkage_figure)


def render_report(runs: Sequence[Run]) -> bytes:
    """The page, with a section for each run."""
    sections = [
        {"facts": summarize(run), "verdict": verdict(run), "figures": [draw(run) for draw in _FIGURES]}
        for run in runs
    ]
    return render_page("report.html", sections=sections)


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
