import json
import math
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from sdpca import intrinsic_dimension
from sdpca.compare import Comparison, Limits, Trial
from sdpca.compare.fits import Fit
from sdpca.compare.method_trials import MethodTrial
from sdpca.compare.records import Bounds
from sdpca.graph import Graph
from sdpca.io import Column
from sdpca.report.comparison import ComparisonView, gap_figure, render_comparison
from sdpca.report.dimension import render_dimension
from sdpca.report.methods import MethodRuns, render_methods
from sdpca.report.quality import Scores
from sdpca.report.run import Run
from sdpca.report.run_page import convergence_figure, edge_shrinkage, render_report, spectrum_figure
from sdpca.report.scatter import MAX_DRAWN_POINTS, embedding_figure, quality_figure
from sdpca.report.summary import summarize, verdict
from sdpca.unfolding.shortcuts import Shortcut
from sdpca_solvers import Progress, Solution, Status

MARKUP = '</script><a href="x">b</a> &amp; %{x}'


def step(iteration, upper_bound, certified=False):
    return Progress(
        iteration=iteration,
        seconds=0.0,
        lower_bound=100.0,
        upper_bound=upper_bound,
        rank=2,
        certified=certified,
    )


def chain_run(labels=None, n_points=4, **changes):
    """A zigzag chain, with bounds and a spectrum chosen for easy sums."""
    n_points = len(labels) if labels else n_points
    along = np.arange(n_points)
    coordinates = np.column_stack([3.0 * along, 4.0 * (along % 2)])
    solution = Solution(
        coordinates=coordinates,
        multipliers=np.ones(n_points - 1),
        eigenvalues=np.array([75.0, 25.0]),
        lower_bound=100.0,
        upper_bound=100.0512,
        status=Status.SOLVED,
        certificate="factorised",
        merged=along,
        solver="lowrank",
        seconds=0.5,
        history=(step(0, math.inf), step(1, 200.0), step(2, 125.0, certified=True)),
    )
    return Run(
        title="chain.csv",
        n_features=3,
        graph=Graph(n_points, np.column_stack([along[:-1], along[1:]]), np.full(n_points - 1, 10.0)),
        tol=1e-3,
        solution=replace(solution, **changes),
        embedding=coordinates[:, :1],
        label=labels and Column("tag", labels),
    )


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.text.append(data)

    def count(self, css_class):
        return sum(css_class in attributes.get("class", "").split() for _, attributes in self.tags)


def test_the_verdict_gives_the_bounds_and_rounds_the_gap_up():
    headline, details, is_proven = verdict(chain_run())

    assert is_proven
    assert headline == "Solved: the variance is proven to be within 0.052% of the optimum."
    assert "variance of 100, and no unfolding can exceed 100.0512" in details[0]
    assert details[-1] == "The first axis holds 75.0% of that variance."


def test_printed_bounds_are_rounded_outwards():
    details = verdict(chain_run(lower_bound=12_345_678.9, upper_bound=12_350_001.0)).details
    assert "variance of 12,345,670, and no unfolding can exceed 12,350,010:" in details[0]


def test_an_estimated_certificate_is_never_called_a_proof():
    run = chain_run(certificate="estimated")

    assert not verdict(run).is_proven
    assert "estimated to be within" in verdict(run).headline
    assert "estimated, not proven" in "".join(Page(render_report([run]).decode()).text)
    assert summarize(run)["certificate"] == "estimated"
    assert convergence_figure(run).traces[2]["x"] == []


@pytest.mark.parametrize("status", sorted(set(Status) - {Status.SOLVED, Status.INFEASIBLE}))
def test_unfinished_runs_say_so_even_without_a_bound(status):
    run = chain_run(status=status, upper_bound=math.inf)

    assert verdict(run).headline.startswith("Tolerance not reached")
    assert "No upper bound" in verdict(run).details[0]
    assert json.loads(json.dumps(summarize(run), allow_nan=False))["upper_bound"] is None


@pytest.mark.parametrize(
    ("status", "upper_bound", "words"),
    [
        (Status.INFEASIBLE, -math.inf, "it is proven that no embedding meets the constraints"),
        (Status.STALLED, 120.0, "no lower bound and no gap. If there is one, no unfolding can exceed 120."),
        (Status.TIME_LIMIT, math.inf, "No embedding was found that keeps every edge within 1% of its length"),
    ],
)
def test_a_run_with_no_feasible_point_claims_none(status, upper_bound, words):
    run = replace(
        chain_run(status=status, lower_bound=-math.inf, upper_bound=upper_bound), constraints="equality"
    )
    text, facts = "".join(Page(render_report([run]).decode()).text), summarize(run)

    assert words in text
    assert "some are too short" in text
    assert "Edges may shrink by 1% at most, and the worst loses 50%." in text
    assert "total variance" not in text
    assert (facts["feasible"], facts["lower_bound"], facts["gap"]) == (False, None, None)


def test_shortcuts_are_drawn_and_listed_by_name():
    run, edge = chain_run(), Shortcut(nodes=(0, 3), length=1.0, detour=30.0, share=0.25)
    named = Graph(4, run.graph.edges, run.graph.lengths, [MARKUP, "b", "c", "d"])
    run = replace(run, graph=named, suspects=(edge,))
    lines = embedding_figure(run).traces[-1]

    assert (lines["x"], lines["y"]) == ([0, 9, None], [0, 4, None])
    assert {MARKUP, "d", "30", "25.00%"} <= set(Page(render_report([run]).decode()).text)
    assert summarize(run)["suspected_shortcuts"][0]["names"] == [MARKUP, "d"]


def test_a_comparison_shows_every_ending_and_keeps_markup_as_text():
    answer = {"lower_bound": 99.99999999, "upper_bound": 100.01, "gap": 1e-4, "rank": 2, "tol": 1e-3}
    quick = {
        "times": (1.5, 2.0, 2.1),
        "history": ((0.0, None), (1.0, 0.5)),
        "judged": (Bounds(2.0, 3.0, 4.0),),
    }
    trials = (
        Trial(
            solver="slow",
            status="stalled",
            seconds=9.0,
            certificate="estimated",
            primal_seconds=4.0,
            **answer,
        ),
        Trial(
            solver="quick",
            status="solved",
            seconds=2.0,
            peak_bytes=3 * 10**8,
            primal_gap=5e-5,
            **quick,
            **answer,
        ),
        Trial(solver=MARKUP, tol=1e-3, status="crashed", seconds=0.1, message=MARKUP),
    )
    view = ComparisonView(Comparison(title=MARKUP, n_nodes=4, n_edges=3, time_limit=10.0, trials=trials))
    text = Page(render_comparison(view).decode()).text

    assert view.headlines == [
        "1 of 3 solvers reached a gap of 0.001; the fastest was quick, in 2.00 ± 0.30 s."
    ]
    assert (
        " | ".join(view.table[2])
        == "quick | solved | 2.00 ± 0.30 s | 0.30 GB | 99.99999 | 100.01 | 1.00e-04 | 5.00e-05 | 2"
    )
    assert {MARKUP, f"{MARKUP}: {MARKUP}", "slow: The upper bound is estimated, not proven."} <= set(text)
    assert any(
        line.startswith("slow: Its embedding was within 0.001 of the optimum after 4 s") for line in text
    )
    assert [trace["y"] for trace in gap_figure(view.comparison).traces[1:]] == [[0.5], [0.25]]


def test_coincident_points_have_a_report():
    run = chain_run(
        coordinates=np.zeros((4, 0)), eigenvalues=np.zeros(0), lower_bound=0.0, upper_bound=0.0, history=()
    )
    assert "within 0% of" in "".join(Page(render_report([run]).decode()).text)


def test_diagnostics_show_the_solution():
    run = chain_run()
    _, estimated, proven = convergence_figure(run).traces

    assert spectrum_figure(run).traces[0]["y"] == [0.75, 0.25]
    assert (estimated["x"], estimated["y"]) == ([1], [0.5])
    assert (proven["x"], proven["y"]) == ([2], [pytest.approx(0.2)])
    np.testing.assert_allclose(edge_shrinkage(run.graph, run.solution.coordinates), [0.5] * 3)
    np.testing.assert_allclose(edge_shrinkage(run.graph, run.embedding), [0.7] * 3)


def test_classes_get_a_trace_each_in_numeric_order():
    traces = embedding_figure(chain_run(["10", "9", "10", ""])).traces
    assert [(trace["name"], trace["x"]) for trace in traces] == [
        ("9", [3]),
        ("10", [0, 6]),
        ("(no value)", [9]),
    ]


def test_measures_get_a_colour_scale():
    absent, measured = embedding_figure(chain_run(["1.5", "NA", "-2", "4"])).traces
    assert (absent["x"], measured["marker"]["color"]) == ([3], [1.5, -2, 4])


def test_rare_classes_share_a_trace_and_no_point_is_lost():
    traces = embedding_figure(chain_run([f"name {row}" for row in range(100)])).traces

    assert traces[0]["name"] == "(70 rarer values)"
    assert sum(len(trace["x"]) for trace in traces) == 100


def test_a_million_points_are_sampled_and_the_page_says_so():
    run = chain_run(n_points=10**6)
    page = render_report([run])

    assert len(set(embedding_figure(run).traces[0]["text"])) == MAX_DRAWN_POINTS
    assert b"A random 10,000 of the 1,000,000 points are drawn." in page
    assert len(page) < len(render_report([chain_run()])) + 10**6


def marked_up_run():
    run = chain_run([MARKUP, "b", "b", "b"])
    return replace(run, title=MARKUP, warnings=(MARKUP,), label=replace(run.label, name=MARKUP))


def test_the_page_loads_nothing_and_keeps_markup_as_text():
    html = render_report([marked_up_run()]).decode()
    page = Page(html)

    assert [value for _, names in page.tags for name, value in names.items() if name in ("src", "href")] == [
        "data:,"
    ]
    assert page.text.count(MARKUP) == 2
    assert "default-src 'none'" in html


@pytest.mark.parametrize("limits", [None, Limits(10.0)])
@pytest.mark.parametrize("labels", [[MARKUP, "b", "b"], ["0.5", "1", "2"]])
def test_a_page_of_methods_keeps_markup_as_text(labels, limits):
    trial = MethodTrial(method="pca", status="done", fit=Fit(embedding=np.eye(3)), warnings=(MARKUP,))
    sizes = {"n_points": 3, "n_features": 3, "n_components": 3}
    runs = MethodRuns(
        title=MARKUP, trials=(trial,), time_limit=limits and limits.seconds, warnings=(MARKUP,), **sizes
    )
    html = render_methods(runs, Column(MARKUP, labels)).decode()
    page = Page(html)
    (figure,) = re.findall('<script type="application/json">(.*?)</script>', html)
    drawn = str(json.loads(figure))

    assert "a" not in [tag for tag, _ in page.tags]
    # The title, the heading, the note, the warning and the caption.
    assert "".join(page.text).count(MARKUP) == 5
    assert "&lt;a href" in drawn and "<a " not in drawn and "%{x}" not in drawn


def test_a_page_of_a_dimension_keeps_markup_as_text():
    result = intrinsic_dimension(np.random.default_rng(0).random((40, 2)), quick=True)
    page = Page(render_dimension(MARKUP, result, [MARKUP]).decode())

    assert "a" not in [tag for tag, _ in page.tags]
    assert "".join(page.text).count(MARKUP) == 3


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.slow
def test_a_browser_without_webgl_draws_every_figure(tmp_path):
    (tmp_path / "report.html").write_bytes(render_report([marked_up_run()]))
    switches = (
        "--headless --no-sandbox --disable-gpu --disable-3d-apis --disable-quic --no-first-run "
        "--disable-sync --disable-background-networking --disable-component-update "
        "--virtual-time-budget=8000 --dump-dom"
    )
    command = ["chromium", *switches.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run(
        [*command, (tmp_path / "report.html").as_uri()], capture_output=True, encoding="utf-8", check=True
    ).stdout
    page = Page(dom)

    assert page.count("js-plotly-plot") == page.count("cartesianlayer") == 4
    assert len(re.findall('<path class="point"', dom)) >= 4
    # Once more than in the page's source: the legend.
    assert page.text.count(MARKUP) == 3
    assert "a" not in [tag for tag, _ in page.tags]


def test_the_page_shows_the_quality_beside_pcas_and_for_each_point():
    run, points = chain_run(n_points=40), np.random.default_rng(0).normal(size=(40, 3))
    run = replace(run, scores=Scores.of(points, run.embedding))
    text = " ".join("".join(f" {part}" for part in Page(render_report([run]).decode()).text).split())
    own, pca = run.scores

    assert f"This embedding 1 {own.trustworthiness:.4f}" in text
    assert f"PCA 1 {pca.trustworthiness:.4f}" in text
    colours = quality_figure(run).traces[0]["marker"]["color"]
    assert colours == pytest.approx(own.per_point.trustworthiness, abs=1e-3)


@pytest.mark.parametrize("points", [np.ones((5, 2)), 1e200 * np.eye(5), np.ones((1, 3))])
def test_degenerate_points_give_strict_json(points):
    run = replace(chain_run(), scores=Scores.of(points, np.zeros((len(points), 3))))
    assert json.loads(json.dumps(summarize(run), allow_nan=False))["quality"]["distance_correlation"] is None


def test_a_refined_picture_is_the_one_drawn_and_is_not_called_proven():
    run = replace(chain_run(), refine="neighbors", embedding=np.c_[[5.0, 6, 7, 8], np.zeros(4)])

    assert embedding_figure(run).traces[0]["x"] == [5, 6, 7, 8]
    assert "local step, which the bounds do not cover" in verdict(run).details[-1]
