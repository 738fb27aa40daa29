"""The suite's results as tables and two images. To redraw them from stored results:

python benchmarks/suite_pages.py docs/suite/results.json
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sdpca import Comparison, read_comparisons
from sdpca.datasets import INSTANCE_FAMILIES
from sdpca.report.standings import Standings

_MARKERS = "osD^v<>PX*hd"
_DOTS_AN_INCH = 90
_SCALING_TOL = 1e-3
_STORED = "real graphs and networks"


def write_pages(comparisons: Sequence[Comparison], folder: Path) -> None:
    standings = Standings({"Machine": comparisons})
    (folder / "results.md").write_text(results_page(standings), encoding="utf-8")
    for name, draw in (("scaling", scaling_figure), ("profile", profile_figure)):
        draw(standings).savefig(folder / f"{name}.png", dpi=_DOTS_AN_INCH)


def everywhere(standings: Standings) -> list[Any]:
    """The columns of the solvers that were given every problem."""
    return [column for column in standings.columns if all(standings.trials(column, standings.tols[0]))]


def results_page(standings: Standings) -> str:
    lines = [
        "# Suite results",
        "",
        f"Written by `benchmarks/suite.py` on {standings.problems[0].date}.",
        *standings.source_lines,
        "",
        f"{standings.legend} [The suite](../suite.md) has the method, and "
        "[Comparing](../comparing.md#statuses) the statuses.",
    ]
    main = everywhere(standings)
    others = [column for column in standings.columns if column not in main]
    for title, columns in (("Seconds", main), ("Other solvers' seconds", others)):
        for tol in standings.tols if columns else ():
            header, *rows = standings.table(tol, columns)
            lines += ["", f"## {title} to a gap of {tol:g}", ""]
            lines += [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join(lines) + "\n"


def scaling_figure(standings: Standings) -> Any:
    groups = [each.title if each.title in INSTANCE_FAMILIES else _STORED for each in standings.problems]
    families, times = list(dict.fromkeys(groups)), standings.times(_SCALING_TOL)
    n_rows = -(-len(families) // 4)
    figure = _figure(height=1 + 2.8 * n_rows)
    panels = figure.subplots(n_rows, min(len(families), 4), sharey=True, squeeze=False)
    for panel in panels.flat[len(families) :]:
        panel.set_visible(False)
    for family, panel in zip(families, panels.flat, strict=False):
        rows = [row for row, group in enumerate(groups) if group == family]
        for position, column in enumerate(everywhere(standings)):
            nodes, seconds = (
                [standings.problems[row].n_nodes for row in rows],
                [times[column][row] for row in rows],
            )
            style = {"color": f"C{position}", "marker": _MARKERS[position], "markersize": 5}
            panel.plot(
                nodes, seconds, linestyle="" if family == _STORED else "-", label=column.solver, **style
            )
        panel.axhline(standings.problems[0].time_limit, color="0.6", linestyle="--", linewidth=1)
        panel.set(title=family, xscale="log", yscale="log", xlabel="Nodes")
        panel.set_xlim(
            0.7 * min(each.n_nodes for each in standings.problems),
            1.4 * max(each.n_nodes for each in standings.problems),
        )
    for panel in panels[:, 0]:
        panel.set_ylabel("Seconds")
    figure.suptitle(f"Time to a proven gap of {_SCALING_TOL:g}. The dashes are the limit.")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    return figure


def profile_figure(standings: Standings) -> Any:
    figure = _figure(height=3.8)
    panels = figure.subplots(1, len(standings.tols), sharey=True, squeeze=False)[0]
    for tol, panel in zip(standings.tols, panels, strict=True):
        profile = standings.profile(tol)
        for position, column in enumerate(everywhere(standings)):
            style = {"color": f"C{position}", "marker": _MARKERS[position], "markevery": [-1]}
            panel.step(*profile[column], where="post", label=column.solver, **style)
        panel.set(
            xscale="log", ylim=(-0.03, 1.03), xlabel="Factor of the best time", title=f"A gap of {tol:g}"
        )
    panels[0].set_ylabel("Share of problems solved")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return figure


def _figure(height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(11, height), layout="constrained")


if __name__ == "__main__":
    stored = Path(sys.argv[1])
    write_pages(read_comparisons(stored), stored.parent)
