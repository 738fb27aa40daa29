"""`plot` and `write_report`: the figures and the page of any result."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from html import escape
from os import PathLike
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from sdpca.compare import Comparison
from sdpca.compare.method_trials import MethodComparison, MethodTrial
from sdpca.dimension import IntrinsicDimension
from sdpca.graph import Graph
from sdpca.io import Column, check_outputs, write_files
from sdpca.localization.locating import Localization, describe_localization
from sdpca.report import speech_figures
from sdpca.report.comparison import ComparisonView, cost_figures, gap_figure, render_comparison
from sdpca.report.dimension import render_dimension
from sdpca.report.dimension_figures import dimension_figures
from sdpca.report.layers import layer_figures, render_layers
from sdpca.report.methods import method_figures, render_methods, spectrum_figures
from sdpca.report.page import Figure, render_page
from sdpca.report.quality import Scores
from sdpca.report.run import Run
from sdpca.report.run_page import render_report, run_figures
from sdpca.report.scatter import MAX_DRAWN_POINTS, Cloud, points_figure, quality_figure, side_by_side
from sdpca.report.speech import render_speech
from sdpca.report.standings import Standings, profile_figure, render_standings
from sdpca.speech.layers.study import LayerStudy
from sdpca.speech.study.results import SpeechStudy
from sdpca.unfolding.estimator import MVU
from sdpca_solvers import Solution

if TYPE_CHECKING:
    import plotly.graph_objects as go

_CAPTION_WIDTH = 100


def plot(result: Any, color: Any = None, *, figure: str | None = None, data: Any = None) -> "go.Figure":
    """Draw a result as a plotly figure, which a notebook shows and ``.show()`` opens anywhere else.

    Parameters
    ----------
    result
        A fitted `MVU`, an AnnData that one was fitted to, any other estimator with an ``embedding_``, a
        `Solution`, a `Localization` or an array of coordinates: their two leading axes are drawn, for at most
        10,000 points. Or an `IntrinsicDimension`, a `Comparison` or a list of them, a `MethodComparison`, or
        a study of speech or of a model's layers.
    color : (n_points,) array, mapping or str, optional
        A value for each point, in order or by the names of the nodes. Text and a few whole numbers are
        classes, and other numbers lie on a scale. With an AnnData, it may name a column of ``obs``.
    figure : str, optional
        Another figure of the result's report, by a part of its title, such as "spectrum", "convergence",
        "shrinkage" or "trust". By default, the first.
    data : array, Graph or AnnData, optional
        What was embedded, for the figures that need it. `MVU` holds its own.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    titles = []
    for drawn in _page_of(result, _Asked(color, data)).figures:
        if figure is None or figure.casefold() in drawn.title.casefold():
            return _in_plotly(drawn)
        titles.append(drawn.title)
    if not titles:
        raise ValueError("Nothing was measured that could be drawn. write_report says why.")
    raise ValueError(f"This result has no figure {figure!r}. It has {', '.join(map(repr, titles))}.")


def write_report(
    result: Any, path: str | PathLike[str], color: Any = None, *, title: str | None = None, data: Any = None
) -> Path:
    """Write a result's verdict, tables and figures as one HTML file, which needs no network.

    It is the page that a command's ``--report`` writes. The path is returned.

    Parameters
    ----------
    result, color, data
        As for `plot`. A `Solution` does not hold its graph, so give that as ``data`` to have the picture's
        quality, the edges' shrinkage and any shortcuts.
    path : str or Path
        It must end in .html or .htm.
    title : str, optional
        Names the input. By default, the result's own title, or else the name of the file.
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{path}: A report must end in .html or .htm.")
    check_outputs([path])
    # Not getattr, which would find a DataFrame's column of that name.
    own_title = vars(result).get("title") if hasattr(result, "__dict__") else None
    page = _page_of(result, _Asked(color, data, title or own_title or path.stem))
    write_files({path: lambda stream: stream.write(page.render())})
    return path


class _Page(NamedTuple):
    figures: Iterable[Figure]  # lazily, where one is costly
    render: Callable[[], bytes]


@dataclass(frozen=True)
class _Asked:
    color: Any
    data: Any
    title: str = ""

    def label(self, n_points: int, node_names: Sequence[Any] | None = None) -> Column | None:
        color = self.color
        if color is None:
            return None
        if isinstance(color, str):
            if not hasattr(self.data, "obs"):
                raise ValueError(
                    f"color needs a value for each point. {color!r} could only name a column of an AnnData."
                )
            if color not in self.data.obs:
                raise ValueError(
                    f"obs has no column {color!r}. It has {', '.join(map(repr, self.data.obs))}."
                )
            color = self.data.obs[color]
        name, is_categorical = getattr(color, "name", None), str(getattr(color, "dtype", "")) == "category"
        # A Series whose index holds the names of the nodes is no list.
        if node_names and hasattr(color, "to_dict") and set(node_names) <= set(getattr(color, "index", ())):
            color = color.to_dict()
        if isinstance(color, Mapping):
            if not any(node in color for node in node_names or range(n_points)):
                raise ValueError("No key of color names a node.")
            color = [color.get(node) for node in node_names or range(n_points)]
        values: Any = np.ma.asarray(color.toarray() if issparse(color) else color, dtype=object)
        if values.shape not in ((n_points,), (n_points, 1)):
            raise ValueError(
                f"color needs one value for each of the {n_points:,} points, not the shape {values.shape}."
            )
        each = np.array(values.tolist(), dtype=object).ravel()
        is_classes = is_categorical or any(isinstance(value, str) for value in each)
        return Column("" if name is None else str(name), list(map(_as_text, each)), is_classes)

    def refuse_points(self, result: Any) -> None:
        for name in ("color", "data"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is for embedded points, and a {type(result).__name__} has none.")

    def check_size(self, n_points: int) -> None:
        if self.data is not None:
            size = self.data.n_nodes if isinstance(self.data, Graph) else np.shape(self.data)[0]
            if size != n_points:
                raise ValueError(f"data has {size:,} points, but the result has {n_points:,}.")


def _as_text(value: Any) -> str:
    if isinstance(value, str | bytes):
        return value if isinstance(value, str) else value.decode(errors="replace")
    if str(value) in ("None", "nan", "<NA>", "NaT"):
        return ""
    return str(value).removesuffix(".0")


def _in_plotly(drawn: Figure) -> "go.Figure":
    import plotly.graph_objects as go

    lines = [escape(line, quote=False) for line in wrap(drawn.caption, _CAPTION_WIDTH)]
    heading = {
        "text": escape(drawn.title, quote=False),
        "subtitle": {"text": "<br>".join(lines), "font": {"size": 12}},
        **{"x": 0, "xref": "paper", "y": 1, "yanchor": "top", "pad": {"t": 24}},
    }
    top = 85 + 17 * len(lines)
    room = {"height": drawn.layout.get("height", 440) + top, "margin": drawn.layout["margin"] | {"t": top}}
    return go.Figure(drawn.traces, drawn.layout | room | {"title": heading, "template": "none"})


@singledispatch
def _page_of(result: Any, asked: _Asked) -> _Page:
    """For what is known by its attributes: an AnnData, another library's estimator, or plain coordinates."""
    if hasattr(result, "obsm"):
        if "X_mvu" not in result.obsm:
            raise ValueError("The AnnData has no obsm['X_mvu']. Fit it first, with MVU().fit(adata).")
        return _picture_page(result.obsm["X_mvu"], replace(asked, data=result))
    if callable(getattr(result, "fit", None)):
        check_is_fitted(result)
        if not hasattr(result, "embedding_"):
            raise ValueError(f"{type(result).__name__} keeps no embedding. Give the result of its transform.")
        return _picture_page(result.embedding_, asked, f"The embedding by {type(result).__name__}")
    if isinstance(result, list | tuple) and result and all(isinstance(each, Comparison) for each in result):
        asked.refuse_points(result[0])
        standings = Standings({asked.title: result})
        return _Page(
            (profile_figure(standings, tol) for tol in standings.tols), lambda: render_standings(standings)
        )
    if isinstance(result, list | tuple) or hasattr(result, "__array__"):
        return _picture_page(result, asked)
    remedy = " Unfold it first." if isinstance(result, Graph) else ""
    raise TypeError(f"A {type(result).__name__} is not a result that can be drawn or reported.{remedy}")


def _picture_page(coordinates: Any, asked: _Asked, headline: str = "An embedding") -> _Page:
    Y = np.asarray(coordinates, dtype=float)
    if Y.ndim != 2 or not Y.size or not np.isfinite(Y).all():
        raise ValueError("An embedding needs a row of finite coordinates for each point.")
    asked.check_size(len(Y))
    cloud = Cloud(Y, asked.label(len(Y)))
    figures = [points_figure("Embedding", "The leading axes, on one scale.", cloud, MAX_DRAWN_POINTS)]

    def render() -> bytes:
        return render_page(
            "picture.html",
            title=asked.title,
            headline=headline,
            details="This page shows the picture alone, and proves nothing of the optimum.",
            facts={"Points": f"{len(Y):,}", "Axes": Y.shape[1]},
            scores=None if asked.data is None else Scores.of(asked.data, Y),
            n_axes=Y.shape[1],
            figures=figures,
        )

    return _Page(figures, render)


@_page_of.register
def _(result: Pipeline, asked: _Asked) -> _Page:
    return _page_of(result[-1], asked)


@_page_of.register
def _(result: MVU, asked: _Asked) -> _Page:
    check_is_fitted(result, "embedding_")
    asked.check_size(len(result.embedding_))
    label = asked.label(len(result.embedding_), result.graph_.node_names)
    run = Run.of_model(result, asked.title, label).with_suspects()
    return _run_page(run, lambda: Scores.of_model(result))


@_page_of.register
def _(result: Solution, asked: _Asked) -> _Page:
    graph, n_points = asked.data, len(result.coordinates)
    if graph is not None and not (isinstance(graph, Graph) and len(graph.edges) == len(result.multipliers)):
        raise ValueError("For a Solution, data must be the Graph that was unfolded.")
    asked.check_size(n_points)
    label = asked.label(n_points, graph.node_names if graph else None)
    run = Run.of_solution(result, graph, asked.title, label).with_suspects()
    return _run_page(run, lambda: Scores.of(graph, run.embedding) if graph else None)


def _run_page(run: Run, score: Callable[[], Scores | None]) -> _Page:
    def figures() -> Iterator[Figure]:
        yield from run_figures(run)
        # Last, since only this one needs the picture to be scored.
        if trust := quality_figure(replace(run, scores=score())):
            yield trust

    return _Page(figures(), lambda: render_report([replace(run, scores=score())]))


@_page_of.register
def _(result: Localization, asked: _Asked) -> _Page:
    n_nodes, n_axes = result.positions.shape
    names = result.unfolded.node_names or (asked.data.node_names if isinstance(asked.data, Graph) else None)
    flags = Column("state", [flag or "pinned" for flag in result.flags])
    cloud = Cloud(result.positions, asked.label(n_nodes, names) or flags)
    if names:
        cloud = cloud._replace(name_of=lambda node: str(names[node]))
    errors = Column("standard error", [f"{error:.3g}" for error in result.standard_errors])
    figures = [
        points_figure("Positions", "In the anchors' frame.", cloud, MAX_DRAWN_POINTS),
        points_figure(
            "Standard errors",
            "How far fresh noise would move each node that is pinned down.",
            cloud._replace(label=errors),
            MAX_DRAWN_POINTS,
        ),
    ]
    headline, facts = describe_localization(result)
    details = "The positions are a local minimum of the misfit, and nothing is proven of them."
    values = {"headline": headline, "details": details, "facts": facts}
    return _Page(
        figures,
        lambda: render_page(
            "picture.html", title=asked.title, scores=None, n_axes=n_axes, figures=figures, **values
        ),
    )


@_page_of.register
def _(result: IntrinsicDimension, asked: _Asked) -> _Page:
    asked.refuse_points(result)
    return _Page(dimension_figures(result), lambda: render_dimension(asked.title, result))


@_page_of.register
def _(result: Comparison, asked: _Asked) -> _Page:
    asked.refuse_points(result)
    view = ComparisonView(replace(result, title=asked.title))
    return _Page([gap_figure(result), *cost_figures(result)], lambda: render_comparison(view))


@_page_of.register
def _(result: MethodComparison, asked: _Asked) -> _Page:
    label = asked.label(result.n_points)
    pictures = method_figures(result, label)
    figures = [*([side_by_side(pictures)] if pictures[1:] else []), *pictures, *spectrum_figures(result)]
    return _Page(figures, lambda: render_methods(replace(result, title=asked.title), label))


@_page_of.register
def _(result: MethodTrial, asked: _Asked) -> _Page:
    if result.embedding is None:
        raise ValueError(f"{result.method} gave no embedding. {result.message}")
    return _picture_page(result.embedding, asked, f"The embedding by {result.method}")


@_page_of.register
def _(result: SpeechStudy, asked: _Asked) -> _Page:
    asked.refuse_points(result)
    return _Page(
        speech_figures.study_figures(result), lambda: render_speech(replace(result, title=asked.title))
    )


@_page_of.register
def _(result: LayerStudy, asked: _Asked) -> _Page:
    asked.refuse_points(result)
    return _Page(layer_figures(result), lambda: render_layers(replace(result, title=asked.title)))
