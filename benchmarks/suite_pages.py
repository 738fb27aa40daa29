"""The suite's results as a table and two images. To redraw them from stored results:

python benchmarks/suite_pages.py docs/suite/results.json
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

Results = dict[str, Any]

_PANELS_A_ROW = 3
_MARKERS = "osD^v<>PX"
_DOTS_AN_INCH = 90


def write_pages(results: Results, folder: Path) -> None:
    (folder / "results.md").write_text(results_page(results), encoding="utf-8")
    for name, draw in (("scaling", scaling_figure), ("profile", profile_figure)):
        draw(results).savefig(folder / f"{name}.png", dpi=_DOTS_AN_INCH)


def distinct(runs: list[dict[str, Any]], *keys: str) -> list[Any]:
    return list(dict.fromkeys(tuple(run[key] for key in keys) if keys[1:] else run[keys[0]] for run in runs))


def time_ratios(runs: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    """Each solver's time on each graph, over the best time there. Infinite where it did not solve it."""
    solvers, graphs = distinct(runs, "solver"), distinct(runs, "family", "graph")
    seconds = np.full((len(solvers), len(graphs)), np.inf)
    for run in runs:
        if run["status"] == "solved":
            seconds[solvers.index(run["solver"]), graphs.index((run["family"], run["graph"]))] = run[
                "seconds"
            ]
    best = seconds.min(axis=0)
    return dict(zip(solvers, seconds / np.where(np.isfinite(best), best, 1.0), strict=True))


def results_page(results: Results) -> str:
    runs, machine = results["runs"], results["machine"]
    solvers = distinct(runs, "solver")
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    lines = [
        "# Suite results",
        "",
        f"Written by `benchmarks/suite.py` on {results['date']}: {machine['cores']} cores of "
        f"{machine['processor']}, {machine['memory_bytes'] / 1e9:.0f} GB, {machine['system']}, {versions}.",
        "",
        f"Seconds to a gap of {results['tol']:g}, with a limit of {results['time_limit']:g} s. Other cells "
        "give the [status](../comparing.md#statuses), and the gap if there was an answer. An empty cell was "
        "skipped.",
        "",
        f"| Graph | Nodes | Edges | {' | '.join(solvers)} |",
        "|---" * (3 + len(solvers)) + "|",
    ]
    for family, graph, n_nodes, n_edges in distinct(runs, "family", "graph", "n_nodes", "n_edges"):
        cells = [_cell(run) for run in runs if (run["family"], run["graph"]) == (family, graph)]
        title = graph if family == "real" else family
        lines.append(f"| {title} | {n_nodes:,} | {n_edges:,} | {' | '.join(cells)} |")
    lines += [f"\nLeft out: {name}. {reason}" for name, reason in results["left_out"].items()]
    return "\n".join(lines) + "\n"


def scaling_figure(results: Results) -> Any:
    runs = results["runs"]
    families, solvers = distinct(runs, "family"), distinct(runs, "solver")
    n_rows = -(-len(families) // _PANELS_A_ROW)
    figure = _figure(height=1 + 2.8 * n_rows)
    panels = figure.subplots(n_rows, min(len(families), _PANELS_A_ROW), sharey=True, squeeze=False)
    for panel in panels.flat[len(families) :]:
        panel.set_visible(False)
    for family, panel in zip(families, panels.flat, strict=False):
        for position, solver in enumerate(solvers):
            ran = [
                run for run in runs if (run["family"], run["solver"]) == (family, solver) and run["seconds"]
            ]
            solved = [run for run in ran if run["status"] == "solved"]
            style = {"color": f"C{position}", "marker": _MARKERS[position], "markersize": 5}
            # The real graphs are not one curve.
            panel.plot(*_points(solved), linestyle="" if family == "real" else "-", label=solver, **style)
            panel.plot(*_points([run for run in ran if run not in solved]), ls="", fillstyle="none", **style)
        panel.axhline(results["time_limit"], color="0.6", linestyle="--", linewidth=1)
        panel.set(title=family, xscale="log", yscale="log", xlabel="Nodes")
        sizes = distinct([run for run in runs if run["family"] == family], "n_nodes")
        ticks = [sizes[0], sizes[-1]] if family == "real" else sizes
        panel.set_xticks(ticks, [f"{size:,}" for size in ticks])
        panel.set_xticks([], minor=True)
    for panel in panels[:, 0]:
        panel.set_ylabel("Seconds")
    figure.suptitle(
        f"Time to a gap of {results['tol']:g}. Hollow marks did not reach it; dashes are the limit."
    )
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return figure


def profile_figure(results: Results) -> Any:
    ratios = time_ratios(results["runs"])
    largest = max(values[np.isfinite(values)].max(initial=1.0) for values in ratios.values())
    figure = _figure(height=4.2)
    panel = figure.subplots()
    for position, (solver, values) in enumerate(ratios.items()):
        factors = np.r_[1.0, np.sort(values[np.isfinite(values)]), 2 * largest]
        shares = np.mean(values <= factors[:, None], axis=1)
        style = {"color": f"C{position}", "marker": _MARKERS[position], "markevery": [-1]}
        panel.step(factors, shares, where="post", label=solver, **style)
    panel.set(
        xscale="log", ylim=(-0.03, 1.03), xlabel="Factor of the best time", ylabel="Share of graphs solved"
    )
    panel.set_title(f"Performance profile: a gap of {results['tol']:g} within {results['time_limit']:g} s")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _figure(height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(10, height), layout="constrained")


def _points(runs: list[dict[str, Any]]) -> tuple[list[int], list[float]]:
    return [run["n_nodes"] for run in runs], [run["seconds"] for run in runs]


def _cell(run: dict[str, Any]) -> str:
    if run["status"] == "solved":
        return f"{run['seconds']:.3g}"
    if run["status"] == "skipped":
        return ""
    return run["status"] if run["gap"] is None else f"{run['status']}, {run['gap']:.2g}"


if __name__ == "__main__":
    stored = Path(sys.argv[1])
    write_pages(json.loads(stored.read_text()), stored.parent)
