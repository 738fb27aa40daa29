"""`compare_solvers`: every solver in turn, with repeats, and results that outlast the process."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from sdpca.compare.contenders import Contender, OwnSolver, Task
from sdpca.compare.isolation import Limits, Worker, checked_limits
from sdpca.compare.programs import LowRankProgram
from sdpca.compare.records import Comparison, Trial, describe_machine
from sdpca.compare.results_file import read_comparisons, write_comparisons
from sdpca.compare.roster import Entry, Missing, contenders_of
from sdpca.compare.trials import run_trials, with_repeat
from sdpca.cores import count_cores
from sdpca.exchange.judging import notable_rank
from sdpca.graph import Graph
from sdpca.graph.identity import difference, identity_of
from sdpca.io import check_outputs
from sdpca.neighbors.validation import as_count
from sdpca.unfolding import unfold
from sdpca.unfolding.options import DEFAULT_PENALTY, check_callback, check_constraints, check_tol
from sdpca_solvers import Progress, Status

# The reference solve goes to this share of the tightest gap, unless that is tight already.
_REFERENCE_GAP, _TIGHT_GAP = 0.1, 1e-6
_MORE_MEMORY = 1.1


def compare_solvers(
    graph: Graph,
    solvers: Entry | Iterable[Entry] | Mapping[str, Entry] = "all",
    *,
    tol: float | Iterable[float] = 1e-3,
    constraints: str = "inequality",
    max_shrink: float = 0.01,
    penalty: float = DEFAULT_PENALTY,
    time_limit: float = 60.0,
    memory_limit: float | None = None,
    repeats: int = 1,
    n_jobs: int | None = None,
    random_state: int = 0,
    results: str | PathLike[str] | None = None,
    title: str = "graph",
    callback: Callable[[str, Progress | None], object] | None = None,
) -> Comparison:
    """Run solvers on one problem, each in a process of its own, and judge all by the same certificate.

    A solver that crashes, hangs or is not installed keeps its row. Ctrl-C returns what has finished.

    Parameters
    ----------
    graph : Graph
    solvers : list, or mapping from labels
        Each is a name from `available_solvers`, a function, the place of one as ``"module:name"`` or
        ``"file.py:name"``, or a pair of any of these and its options. "all" stands for the solvers of
        `unfold`, and "installed" for every one that is found.

        A function is called with the graph, and with those of ``tol``, ``time_limit``, ``constraints``,
        ``max_shrink``, ``penalty`` and ``random_state`` that it takes. It returns coordinates; a pair of
        coordinates and multipliers; or a mapping or object with ``coordinates`` or ``gram``, and
        ``multipliers``. Any bounds that it claims are ignored.
    tol : float, or several
        The gaps to time.
    constraints, max_shrink, penalty
        As for `unfold`.
    time_limit : float
        Seconds for each run. An answer that comes later is judged, but never counts as solved.
    memory_limit : float, optional
        Bytes for each run; by default, 80% of what is free.
    repeats : int
        Runs of each solver at each gap that it reaches. Each has the next seed.
    n_jobs : int, optional
        The threads of every solver; by default, all cores.
    random_state : int
    results : path, optional
        A JSON file that gets each trial as it ends. What it already holds of this problem, with these limits
        and on this machine, is not run again. It keeps its other comparisons.
    title : str
        The problem's name in results and reports.
    callback : callable, optional
        Called with a solver's name and None when it starts, and then with each `Progress` that it reports.
    """
    if not isinstance(graph, Graph):
        raise TypeError(
            f"compare_solvers takes an sdpca.Graph, not {type(graph)}. Make one with neighbor_graph."
        )
    tols: list[Any] = list(tol) if isinstance(tol, Iterable) and not isinstance(tol, str) else [tol]
    for each in tols or [tol]:
        check_tol(each)
    check_constraints(constraints, max_shrink, penalty)
    limits = checked_limits(time_limit, memory_limit, count_cores(n_jobs))
    check_callback(callback)
    if not (isinstance(random_state, Integral) and random_state >= 0):
        raise ValueError(f"random_state must be an integer from 0 up, not {random_state!r}.")
    repeats, contenders = as_count("repeats", repeats), contenders_of(solvers)
    task = Task(graph, float(min(tols)), constraints, float(max_shrink), int(random_state), float(penalty))
    race = Race(task, limits, str(title), None if results is None else Path(results))
    return race.run(contenders, sorted(set(map(float, tols)), reverse=True), repeats, callback)


class Race:
    """The trials of one problem under one set of limits, kept in step with a results file."""

    def __init__(self, task: Task, limits: Limits, title: str, path: Path | None = None) -> None:
        self._task, self._limits, self._path = task, limits, path
        # A graph that no solver could take is bad input, not a refusal by each.
        self._merged = task.merged()
        self._reference_tol = math.inf
        self._fresh: set[tuple[str, float]] = set()
        self.record = Comparison(
            title=title,
            n_nodes=task.graph.n_nodes,
            n_edges=len(task.graph.edges),
            constraints=task.constraints,
            max_shrink=task.max_shrink if task.constraints == "equality" else None,
            penalty=task.penalty if task.constraints == "soft" else None,
            time_limit=limits.seconds,
            threads=limits.threads,
            random_state=task.random_state,
            date=datetime.now(UTC).date().isoformat(),
            machine=describe_machine(),
            problem=identity_of(self._merged),
        )
        check_outputs([path] if path else [])
        stored = next(filter(self._is_this, self._stored()), self.record)
        self.record = replace(stored, title=title, memory_limit=limits.memory_bytes)

    def run(
        self,
        contenders: Iterable[Contender],
        tols: list[float],
        repeats: int = 1,
        callback: Callable[[str, Progress | None], object] | None = None,
        longest_repeated: float = math.inf,
    ) -> Comparison:
        """One after another, so that each has the machine. Ctrl-C cancels one and skips the rest."""
        trials: list[Trial] = []
        is_cancelled = False
        for contender in contenders:
            status, message = "skipped", "Not started."
            if isinstance(contender, Missing):
                status, message = "missing", contender.remedy
            elif not is_cancelled:
                try:
                    self._run_one(contender, tols, repeats, callback or (lambda *_: None), longest_repeated)
                except KeyboardInterrupt:
                    status, message, is_cancelled = "cancelled", "Interrupted.", True
            for tol in tols:
                trial = self._found(contender, tol)
                if trial is None:
                    trial = Trial(solver=contender.name, tol=tol, status=status, message=message)
                elif status == "cancelled" and trial.status == "solved" and len(trial.times) < repeats:
                    trial = replace(trial, status=status, message=message)
                trials.append(trial)
        return self._with_trials(trials)

    def keep(self, trial: Trial) -> None:
        if trial.upper_bound is not None and trial.certificate != "estimated":
            self.record = replace(self.record, upper_bound=min(self.record.upper_bound, trial.upper_bound))
        self.record = self._with_trials(
            {(each.solver, each.tol): each for each in (*self.record.trials, trial)}.values()
        )
        if self._path:
            stored = self._stored()
            place = next((place for place, each in enumerate(stored) if self._is_this(each)), len(stored))
            write_comparisons(self._path, [*stored[:place], self.record, *stored[place + 1 :]])

    def _with_trials(self, trials: Iterable[Trial]) -> Comparison:
        standing = (self.record.upper_bound, self.record.time_limit)
        return replace(
            self.record, trials=tuple(replace(each, **each.primal_standing(*standing)) for each in trials)
        )

    def _found(self, contender: Contender, tol: float) -> Trial | None:
        """The stored trial, unless other code ran under its name, or this memory limit would change it."""
        for trial in self.record.trials:
            if (trial.solver, trial.source, trial.tol) == (contender.name, contender.source, tol):
                peak, limit = trial.peak_bytes or 0, self._limits.memory_bytes
                # Free memory, and so the default limit, varies a little.
                ends_alike = limit < _MORE_MEMORY * peak if trial.status == "out_of_memory" else peak <= limit
                return trial if ends_alike or (trial.solver, tol) in self._fresh else None
        return None

    def _run_one(
        self,
        contender: Contender,
        tols: list[float],
        repeats: int,
        callback: Callable[[str, Progress | None], object],
        longest_repeated: float,
    ) -> None:
        def is_due(tol: float, repeat: int) -> bool:
            if (trial := self._found(contender, tol)) is None:
                return repeat == 0
            return (
                trial.status == "solved" and len(trial.times) == repeat and trial.times[0] <= longest_repeated
            )

        with Worker(self._limits) as worker:
            for repeat in range(repeats):
                if not (due := [tol for tol in tols if is_due(tol, repeat)]):
                    continue
                callback(contender.name, None)
                if not isinstance(contender, OwnSolver):
                    self._solve_for_reference(min(tols))
                runner = (
                    contender.suited_to(self.record.rank)
                    if isinstance(contender, LowRankProgram)
                    else contender
                )
                task = replace(self._task, random_state=self._task.random_state + repeat)
                for trial in run_trials(
                    worker, runner, task, self._merged, due, partial(callback, contender.name)
                ):
                    if trial.status == "cancelled":
                        raise KeyboardInterrupt
                    earlier = self._found(contender, trial.tol)
                    trial = replace(trial, source=contender.source)
                    self._fresh.add((contender.name, trial.tol))
                    self.keep(with_repeat(earlier, trial) if earlier else trial)

    def _solve_for_reference(self, tol: float) -> None:
        """Untimed. It gives a bound to hold embeddings against, and a rank for the solvers that need one."""
        tol = max(_REFERENCE_GAP * tol, min(tol, _TIGHT_GAP))
        if self._reference_tol <= tol:
            return
        is_as_good = (
            each for each in self.record.trials if each.source == "auto" and each.tol <= tol and each.rank
        )
        if own := next(is_as_good, None):
            self.record = replace(self.record, rank=own.rank)
        else:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                solution = unfold(**vars(replace(self._task, tol=tol)), time_limit=self._limits.seconds)
            if solution.status is Status.CANCELLED:
                raise KeyboardInterrupt
            proven = math.inf if solution.certificate == "estimated" else solution.upper_bound
            upper_bound = min(self.record.upper_bound, proven)
            self.record = replace(self.record, upper_bound=upper_bound, rank=notable_rank(solution, tol))
        self._reference_tol = tol

    def _stored(self) -> list[Comparison]:
        return read_comparisons(self._path) if self._path and self._path.exists() else []

    def _is_this(self, other: Comparison) -> bool:
        own, settings = self.record, ("constraints", "time_limit", "threads", "random_state")
        # The memory that a system reports changes from one start to the next.
        machines = [{**each.machine, "memory_bytes": None} for each in (own, other)]
        return (
            all(getattr(own, name) == getattr(other, name) for name in settings)
            and machines[0] == machines[1]
            and bool(own.problem and other.problem and not difference(own.problem, other.problem))
        )
