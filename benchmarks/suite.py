"""Race the solvers on generated and real graphs, and rewrite the results that docs/suite.md shows.

    SDPCA_DATA=folder python benchmarks/suite.py

Use an idle machine. The real graphs are read from `instances/` beside the folder named by SDPCA_DATA.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from data_folder import instances_folder, stored_graph
from measuring import report
from suite_pages import write_pages

from sdpca import Comparison, Trial, available_solvers, read_comparisons
from sdpca.compare import Limits
from sdpca.compare.contenders import Task
from sdpca.compare.race import Race
from sdpca.compare.results_file import write_comparisons
from sdpca.compare.roster import contenders_of
from sdpca.datasets import make_instance

DOCS_FOLDER = Path(__file__).resolve().parent.parent / "docs" / "suite"
TOLS = (1e-2, 1e-3, 1e-6)
SIZES = (100, 1000, 10_000, 100_000)
FAMILIES = ("roll", "curved-cube", "gaussian-30", "scale-free", "uneven-density", "band", "soft-ranges")
STORED = {
    "real": ("pbmc", "an4_1000", "frey", "minnesota"),
    "networks": ("polblogs", "chameleon", "power", "twitch", "facebook", "internet"),
}
SOLVERS = (
    "auto",
    "sdplr",
    "lorads",
    "csdp",
    "dsdp",
    "sdpa",
    "lowrank",
    "alm",
    "barrier",
    "barrier-cg",
    "scs",
    "clarabel",
)
# These run only on the first sizes of the families that are named, or of all.
NARROWER = {
    **dict.fromkeys(("lowrank", "alm"), (1000, FAMILIES)),
    **dict.fromkeys(("barrier", "barrier-cg", "scs", "clarabel"), (1000, ("roll",))),
}
# Their time is set by the numbers of nodes and constraints, whatever the graph.
DENSE = ("csdp", "dsdp", "sdpa")
OUT_OF_REACH = ("time_limit", "timed_out", "max_iter", "out_of_memory", "refused", "skipped")
REPEATS, LONGEST_REPEATED = 3, 2.0


class Case(NamedTuple):
    family: str
    title: str
    task: Task

    @property
    def sizes(self) -> tuple[int, int]:
        """Its constraints and nodes."""
        graph = self.task.graph
        return len(graph.edges) * (2 if self.task.constraints == "equality" else 1), graph.n_nodes


def cases_of(families: Sequence[str], sizes: Sequence[int]) -> Iterator[Case]:
    for family in families:
        if family not in STORED:
            for instance in (make_instance(family, size) for size in sizes):
                yield Case(family, family, Task(instance.graph, **instance.options))
        elif instances_folder() is None:
            print(f"The family {family} is left out: SDPCA_DATA names no folder with instances/ beside it.")
        else:
            for name in STORED[family]:
                yield Case(family, name, Task(stored_graph(name if family == "real" else f"networks/{name}")))


def is_harder(solver: str, case: Case, other: Case) -> bool:
    """Whether a solver that could not finish the other case would do no better on this one."""
    is_larger = all(mine >= theirs for mine, theirs in zip(case.sizes, other.sizes, strict=True))
    return is_larger and (solver in DENSE or case.title == other.title)


def run_solver(solver: str, cases: Sequence[Case], race_of: Callable[[Case], Race]) -> None:
    most_nodes, families = NARROWER.get(solver, (math.inf, (*FAMILIES, *STORED)))
    missed: list[tuple[Case, float]] = []
    for case in sorted(cases, key=lambda case: case.sizes):
        if case.task.graph.n_nodes > most_nodes or case.family not in families:
            continue
        race, tols = race_of(case), []
        for tol in TOLS:
            easier = next(
                (other for other, at in missed if tol <= at and is_harder(solver, case, other)), None
            )
            if easier is None:
                tols.append(tol)
            else:
                why = f"It missed this gap on {easier.title} with {easier.task.graph.n_nodes:,} nodes."
                race.keep(Trial(solver=solver, tol=tol, status="skipped", message=why))
        if not tols:
            continue
        trials = race.run(contenders_of(solver), tols, REPEATS, longest_repeated=LONGEST_REPEATED).trials
        if any(trial.status == "cancelled" for trial in trials):
            raise SystemExit("Interrupted. --resume goes on from here.")
        missed += [(case, trial.tol) for trial in trials if trial.status in OUT_OF_REACH]
        cells = [f"{trial.status} {trial.seconds or 0:.2f} s".ljust(22) for trial in trials]
        print(f"{solver:<11}{case.title:<15}{case.task.graph.n_nodes:>8,}  {''.join(cells)}", flush=True)


def report_targets(comparisons: Sequence[Comparison], tol: float = 1e-3) -> None:
    def seconds(comparison: Comparison) -> dict[str, float]:
        solved = (each for each in comparison.trials if (each.tol, each.status) == (tol, "solved"))
        return {trial.solver: trial.seconds or 0.0 for trial in solved}

    large = [each for each in comparisons if each.n_nodes >= 500 and seconds(each)]
    losses, ratios, censored = [], [], []
    for comparison in large:
        times = seconds(comparison)
        own = times.get("auto", math.inf)
        # "auto" is one of these two, and so ties with it within the spread of repeats.
        slack = {name: 1.25 if name in ("lowrank", "alm") else 1.0 for name in times}
        if faster := [name for name, time in times.items() if slack[name] * time < own]:
            losses.append(f"{comparison.title} with {comparison.n_nodes:,} nodes, to {', '.join(faster)}")
        if own < math.inf and "sdplr" in comparison.solvers:
            (ratios if "sdplr" in times else censored).append(times.get("sdplr", comparison.time_limit) / own)
    report(f"auto is fastest on {len(large) - len(losses)} of {len(large)} {losses or ''}", "all", not losses)
    if ratios:
        figure = (
            f"{geometric_mean(ratios):.0f} times SDPLR's speed on the {len(ratios)} that both solve, and "
            f"over {geometric_mean(ratios + censored):.0f} with {len(censored)} misses at the limit"
        )
        report(figure, "100", geometric_mean(ratios) >= 100)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--time-limit", type=float, default=60.0, help="seconds a run (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=1, help="of every solver (default: %(default)s)")
    parser.add_argument("--families", nargs="+", choices=[*FAMILIES, *STORED], default=[*FAMILIES, *STORED])
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--solvers", nargs="+", default=SOLVERS)
    parser.add_argument("--output", type=Path, default=DOCS_FOLDER, help="a folder (default: docs/suite)")
    parser.add_argument("--resume", action="store_true", help="keep the trials that the folder has")
    options = parser.parse_args(arguments)

    path, limits = options.output / "results.json", Limits(options.time_limit, threads=options.threads)
    options.output.mkdir(parents=True, exist_ok=True)
    if not options.resume:
        path.unlink(missing_ok=True)
    cases = list(cases_of(options.families, options.sizes))
    race_of = cache(lambda case: Race(case.task, limits, case.title, path))
    for solver in options.solvers:
        if remedy := available_solvers().get(solver):
            print(f"{solver} is left out. {remedy}")
        else:
            run_solver(solver, cases, race_of)

    # In the order of the families, and without the running estimates, which are most of the bytes.
    titles = [*FAMILIES, *STORED["real"], *STORED["networks"]]
    comparisons = [
        replace(each, trials=tuple(replace(trial, history=()) for trial in each.trials))
        for each in sorted(read_comparisons(path), key=lambda each: (titles.index(each.title), each.n_nodes))
    ]
    write_comparisons(path, comparisons)
    write_pages(comparisons, options.output)
    report_targets(comparisons)


if __name__ == "__main__":
    main()
