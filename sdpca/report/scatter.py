"""The picture of the embedding, coloured by a label."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sdpca.io import Column
from sdpca.io.cells import is_missing, is_number
from sdpca.report.page import ACCENT, ALARM, MUTED, PALETTE, Figure, layout, literal, titled
from sdpca.report.run import Run
from sdpca.unfolding.shortcuts import Shortcut

# More SVG markers than this make a browser slow.
MAX_DRAWN_POINTS = 10_000
_MAX_DRAWN_SCORES = 5000
_SYMBOLS = ("circle", "diamond", "cross")
_MAX_GROUPS = len(PALETTE) * len(_SYMBOLS)

# The rows to draw, and what sets their trace apart.
Layer = tuple[np.ndarray, dict[str, Any]]


class Cloud(NamedTuple):
    coordinates: np.ndarray
    label: Column | None
    name_of: Callable[[int], str] = lambda row: f"Row {row + 1}"


def embedding_figure(run: Run) -> Figure:
    caption = "The two leading axes of the unfolding, on one scale."
    if not run.is_feasible:
        caption = "The two leading axes of the nearest attempt, which does not meet the constraints."
    if run.refine:
        caption = f"The picture that refining by {run.refine} made of the unfolding, on one scale."
    cloud = Cloud(_drawn_coordinates(run), run.label, run.name_of)
    if run.n_connected_components > 1:
        caption += " Each component is unfolded alone, and then moved to its place."
    figure = points_figure("Embedding", caption, cloud, MAX_DRAWN_POINTS)
    if run.suspects:
        bold = {"color": ALARM, "width": 2}
        figure.traces.append(_edge_trace(cloud, "Suspected shortcuts", run.suspects, bold))
    if run.removed:
        faint = {"color": ALARM, "width": 1, "dash": "dot"}
        figure.traces.append(_edge_trace(cloud, "Removed shortcuts", run.removed, faint))
    return figure


def quality_figure(run: Run) -> Figure | None:
    if run.scores is None or not run.scores.own.n_scored:
        return None
    scored = run.scores.own.per_point
    label = Column("trustworthiness", [f"{value:.3f}" for value in scored.trustworthiness])
    cloud = Cloud(_drawn_coordinates(run)[scored.rows], label, lambda row: run.name_of(scored.rows[row]))
    caption = f"The {len(scored.rows):,} scored points. A low score means that false neighbours lie close by."
    return points_figure("Where to trust it", caption, cloud, _MAX_DRAWN_SCORES, marker_size=4)


def _drawn_coordinates(run: Run) -> np.ndarray:
    """A plain embedding of one axis is drawn with the unfolding's second."""
    is_plain = not run.refine and run.n_connected_components == 1
    return run.solution.coordinates if is_plain else run.embedding


def points_figure(
    title: str, caption: str, cloud: Cloud, max_drawn: int, marker_size: float | None = None
) -> Figure:
    n_points, label = len(cloud.coordinates), cloud.label
    drawn = np.arange(n_points)
    if n_points > max_drawn:
        drawn = np.sort(np.random.default_rng(0).choice(n_points, max_drawn, replace=False))
        caption += f" A random {max_drawn:,} of the {n_points:,} points are drawn."

    layers: list[Layer] = [(drawn, {"marker": {"color": ACCENT}, "showlegend": False})]
    if label is not None:
        caption += f" Colour shows “{label.name}”." if label.name else ""
        layers = _scale_layers(label, drawn) if _is_measure(label) else _group_layers(label, drawn)

    size = marker_size or float(np.clip(300 / np.sqrt(len(drawn)), 4, 10))
    return Figure(
        title,
        caption,
        [_trace(cloud, rows, style, size) for rows, style in layers if len(rows)],
        layout(titled("Axis 1"), titled("Axis 2", scaleanchor="x"), legend=_legend(layers)),
    )


def side_by_side(pictures: Sequence[Figure]) -> Figure:
    """Pictures of the same points in a grid, where the first one's legend serves all."""
    n_rows = -(-len(pictures) // 3)
    n_columns = -(-len(pictures) // n_rows)
    traces, titles = [], []
    axes: dict[str, Any] = {}
    for number, picture in enumerate(pictures, start=1):
        suffix = str(number) if number > 1 else ""
        x, y, bare = f"x{suffix}", f"y{suffix}", {"visible": False}
        traces += [
            trace | {"xaxis": x, "yaxis": y, "legendgroup": trace.get("name")} for trace in picture.traces
        ]
        axes |= {f"xaxis{suffix}": bare, f"yaxis{suffix}": bare | {"scaleanchor": x}}
        place = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0.5, "y": 1, "yanchor": "bottom"}
        titles.append({"text": literal(picture.title), "showarrow": False, **place})
    grid = {"rows": n_rows, "columns": n_columns, "pattern": "independent", "xgap": 0.08, "ygap": 0.15}
    settings = {
        "grid": grid,
        "annotations": titles,
        "height": 50 + 280 * n_rows,
        "legend": {"itemsizing": "constant"},
    }
    return Figure("Side by side", pictures[0].caption, traces, layout({}, {}, **settings, **axes))


def _is_measure(label: Column) -> bool:
    """Whether the label is a quantity. A few whole numbers are taken for classes."""
    distinct = [value for value in set(label.values) if not is_missing(value)]
    if label.is_classes or not distinct or not all(map(_is_drawable_number, distinct)):
        return False
    return len(distinct) > _MAX_GROUPS or not all(float(value).is_integer() for value in distinct)


def _is_drawable_number(value: str) -> bool:
    return is_number(value) and "," not in value and bool(np.isfinite(float(value)))


def _scale_layers(label: Column, drawn: np.ndarray) -> list[Layer]:
    is_absent = np.array([is_missing(label.values[row]) for row in drawn])
    marker = {
        "color": [float(label.values[row]) for row in drawn[~is_absent]],
        "colorscale": "Viridis",
        "colorbar": {"title": {"text": literal(label.name), "side": "right"}, "thickness": 14, "len": 0.8},
    }
    return [
        (drawn[is_absent], {"name": "(no value)", "marker": {"color": MUTED}}),
        (drawn[~is_absent], {"marker": marker, "showlegend": False}),
    ]


def _group_layers(label: Column, drawn: np.ndarray) -> list[Layer]:
    values = [label.values[row] for row in drawn]
    counts = Counter(values)
    groups = sorted((value for value, _ in counts.most_common(_MAX_GROUPS)), key=_reading_order)
    position = {group: index for index, group in enumerate(groups)}
    codes = np.array([position.get(value, -1) for value in values])

    rest = {"name": f"({len(counts) - len(groups):,} rarer values)", "marker": {"color": MUTED}}
    layers: list[Layer] = [(drawn[codes < 0], rest)]
    for index, group in enumerate(groups):
        symbol, colour = divmod(index, len(PALETTE))
        marker = {"color": PALETTE[colour], "symbol": _SYMBOLS[symbol]}
        style = {"name": literal(group) or "(no value)", "marker": marker, "showlegend": True}
        layers.append((drawn[codes == index], style))
    return layers


def _reading_order(value: str) -> tuple[float, str]:
    return (float(value) if _is_drawable_number(value) else np.inf, value.casefold())


def _legend(layers: list[Layer]) -> dict[str, Any]:
    # A colour bar takes the right-hand side.
    if any("colorbar" in style["marker"] for _, style in layers):
        return {"x": 0, "y": 1}
    return {"itemsizing": "constant"}


def _plane(cloud: Cloud, rows: np.ndarray) -> list[list[float]]:
    plane = np.zeros((len(rows), 2))
    leading = cloud.coordinates[rows, :2]
    plane[:, : leading.shape[1]] = leading
    return [[float(f"{value:.6g}") for value in axis] for axis in plane.T]


def _edge_trace(cloud: Cloud, name: str, edges: Sequence[Shortcut], line: dict[str, Any]) -> dict[str, Any]:
    ends = [_plane(cloud, np.array(edge.nodes)) for edge in edges]
    # None lifts the pen between edges.
    x, y = ([value for edge in ends for value in (*edge[axis], None)] for axis in (0, 1))
    return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, "line": line} | {
        "hoverinfo": "name",
        "showlegend": True,
    }


def _trace(cloud: Cloud, rows: np.ndarray, style: dict[str, Any], size: float) -> dict[str, Any]:
    x, y = _plane(cloud, rows)
    return style | {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "text": [_describe(cloud, row) for row in rows],
        "hoverinfo": "text",
        "marker": style["marker"] | {"size": size, "opacity": 0.85},
    }


def _describe(cloud: Cloud, row: int) -> str:
    name = literal(cloud.name_of(row))
    return name if cloud.label is None else f"{name}<br>{literal(cloud.label.values[row])}"
