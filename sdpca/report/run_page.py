"""The page of one or more unfoldings."""

from collections.abc import Sequence

from sdpca.report.diagnostics import convergence_figure, shrinkage_figure, spectrum_figure
from sdpca.report.figure import Figure
from sdpca.report.page import render_page
from sdpca.report.run import Run
from sdpca.report.scatter import embedding_figure, quality_figure
from sdpca.report.summary import summarize, verdict
from sdpca.report.sweep import sweep_figure

_FIGURES = (
    embedding_figure,
    quality_figure,
    spectrum_figure,
    convergence_figure,
    shrinkage_figure,
    sweep_figure,
)


def run_figures(run: Run) -> list[Figure]:
    return [figure for draw in _FIGURES if (figure := draw(run))]


def render_report(runs: Sequence[Run]) -> bytes:
    """The page, with a section for each run."""
    sections = [
        {
            "facts": summarize(run),
            "verdict": verdict(run),
            "scores": run.scores,
            "figures": run_figures(run),
        }
        for run in runs
    ]
    return render_page("report.html", sections=sections)
