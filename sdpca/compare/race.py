"""`compare_solvers`: every solver in turn, with repeats, and results that outlast the process."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from sdpca.compare.contenders import Contender, OwnSolver, Task
from sdpca.compare.isolation import Limits, Worker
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
from sdpca.unfolding.options import (
    DEFAULT_PENALTY,
    check_callback,
    check_constraints,
    check_resources,
    check_tol,
)
from sdpca_solvers import Progress, Status

# As a share of the tightest gap.
_REFERENCE_GAP = 0.1
_NOT_RUN = ("missing", "cancelled", "skipped")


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
    check_resources("auto", None, memory_limit, None)
    check_callback(callback)
    if not (isinstance(time_limit, Real) and time_limit > 0):
        raise ValueError(f"time_limit must be a positive number of seconds, not {time_limit!r}.")
    if not (isinstance(random_state, Integral) and random_state >= 0):
        raise ValueError(f"random_state must be an integer from 0 up, not {random_state!r}.")
    repeats, contenders = as_count("repeats", repeats), contenders_of(solvers)
    limits = Limits(float(time_limit), threads=count_cores(n_jobs))
    limits = limits if memory_limit is None else replace(limits, memory_bytes=float(memory_limit))
    task = Task(graph, float(min(tols)), constraints, float(max_shrink), int(random_state), float(penalty))
    race = Race(
        task, limits, str(title), None if results is None else Path(results), memory_limit is not None
    )
    return race.run(contenders, sorted(set(map(float, tols)), reverse=True), repeats, callback)


class Race:
    """The trials of one problem under one set of limits, kept in step with a results file."""

    def __init__(
        self, task: Task, limits: Limits, title: str, path: Path | None = None, is_memory_fixed: bool = False
    ) -> None:
        self._task, self._limits, self._path, self._is_memory_fixed = task, limits, path, is_memory_fixed
        # A graph that no solver could take is bad input, not a refusal by each.
        self._merged = task.merged()
        self.record = Comparison(
            title=title,
            n_nodes=task.graph.n_nodes,
            n_edges=len(task.graph.edges),
            constraints=task.constraints,
            max_shrink=task.max_shrink if task.constraints == "equality" else None,
            penalty=task.penalty if task.constraints == "soft" else None,
            time_limit=limits.seconds,
            memory_limit=limits.memory_bytes,
            threads=limits.threads,
            random_state=task.random_state,
            date=datetime.now(UTC).date().isoformat(),
            machine=describe_machine(),
            problem=identity_of(self._merged),
        )
        check_outputs([path] if path else [])
        self.record = replace(next(filter(self._is_this, self._stored()), self.record), title=title)

    def run(
        self,
        contenders: Iterable[Contender],
        tols: list[float],
        repeats: int = 1,
        callback: Callable[[str, Progress | None], object] | None = None,
        longest_repeated: float = math.inf,
    ) -> Comparison:
        """One after another, so that each has the machine. Ctrl-C cancels one and skips the rest."""
        names, unfinished, is_cancelled = [], {}, False
        for contender in contenders:
            names.append(contender.name)
            ending = ("skipped", "Not started.")
            if isinstance(contender, Missing):
                ending = ("missing", contender.remedy)
            elif not is_cancelled:
                try:
                    self._run_one(contender, tols, repeats, callback or (lambda *_: None), longest_repeated)
                    continue
                except KeyboardInterrupt:
                    ending, is_cancelled = ("cancelled", "Interrupted."), True
            for tol in tols:
                if ending[0] == "cancelled" or not self.found(contender.name, tol):
                    trial = Trial(solver=contender.name, tol=tol, status=ending[0], message=ending[1])
                    unfinished[contender.name, tol] = self._unfinished(trial, repeats)
        trials = (
            unfinished.get((name, tol)) or self.record.trial(name, tol) for name in names for tol in tols
        )
        return replace(self.record, trials=tuple(trials))

    def found(self, name: str, tol: float) -> Trial | None:
        """The trial, if it has been run."""
        is_it = (each for each in self.record.trials if (each.solver, each.tol) == (name, tol))
        return next((each for each in is_it if each.status not in _NOT_RUN), None)

    def keep(self, trial: Trial, is_reference: bool = False) -> None:
        """With ``is_reference``, its rank is taken for the optimum's if no tighter answer is known."""
        record = self.record
        trials = {(each.solver, each.tol): each for each in (*record.trials, trial)}
        if trial.upper_bound is not None and trial.certificate != "estimated":
            if is_reference and (record.rank is None or trial.upper_bound < record.upper_bound):
                record = replace(record, rank=trial.rank)
            record = replace(record, upper_bound=min(record.upper_bound, trial.upper_bound))
        standing = (record.upper_bound, record.time_limit)
        self.record = replace(
            record, trials=tuple(replace(each, **each.primal_standing(*standing)) for each in trials.values())
        )
        if self._path:
            stored = self._stored()
            place = next((place for place, each in enumerate(stored) if self._is_this(each)), len(stored))
            write_comparisons(self._path, [*stored[:place], self.record, *stored[place + 1 :]])

    def _run_one(
        self,
        contender: Contender,
        tols: list[float],
        repeats: int,
        callback: Callable[[str, Progress | None], object],
        longest_repeated: float,
    ) -> None:
        name, is_own = contender.name, isinstance(contender, OwnSolver)

        def is_due(tol: float, repeat: int) -> bool:
            if (trial := self.found(name, tol)) is None:
                return repeat == 0
            return (
                trial.status == "solved" and len(trial.times) == repeat and trial.times[0] <= longest_repeated
            )

        with Worker(self._limits) as worker:
            for repeat in range(repeats):
                if not (due := [tol for tol in tols if is_due(tol, repeat)]):
                    continue
                callback(name, None)
                if not is_own:
                    self._solve_for_reference(min(tols))
                if isinstance(contender, LowRankProgram):
                    contender = contender.suited_to(self.record.rank)
                task = replace(self._task, random_state=self._task.random_state + repeat)
                for trial in run_trials(
                    worker, contender, task, self._merged, due, lambda step: callback(name, step)
                ):
                    if trial.status == "cancelled":
                        raise KeyboardInterrupt
                    earlier = self.found(name, trial.tol)
                    is_reference = is_own and trial.status == "solved"
                    self.keep(with_repeat(earlier, trial) if earlier else trial, is_reference)

    def _solve_for_reference(self, tol: float) -> None:
        """Untimed. It gives a bound to hold embeddings against, and a rank for the solvers that need one."""
        if self.record.rank is not None:
            return
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            solution = unfold(
                **vars(replace(self._task, tol=_REFERENCE_GAP * tol)), time_limit=self._limits.seconds
            )
        if solution.status is Status.CANCELLED:
            raise KeyboardInterrupt
        proven = math.inf if solution.certificate == "estimated" else solution.upper_bound
        upper_bound = min(self.record.upper_bound, proven)
        self.record = replace(self.record, upper_bound=upper_bound, rank=notable_rank(solution, tol))

    def _unfinished(self, trial: Trial, repeats: int) -> Trial:
        """A cancelled solver keeps the gaps that it had finished."""
        done = self.found(trial.solver, trial.tol)
        if done is None:
            return trial
        is_whole = done.status != "solved" or len(done.times) >= repeats
        return done if is_whole else replace(done, status=trial.status, message=trial.message)

    def _stored(self) -> list[Comparison]:
        return read_comparisons(self._path) if self._path and self._path.exists() else []

    def _is_this(self, other: Comparison) -> bool:
        own = self.record
        settings = ["constraints", "time_limit", "threads", "random_state"] + [
            "memory_limit"
        ] * self._is_memory_fixed
        # The memory that a system reports changes from one start to the next.
        machines = [{**each.machine, "memory_bytes": None} for each in (own, other)]
        return (
            all(getattr(own, name) == getattr(other, name) for name in settings)
            and machines[0] == machines[1]
            and bool(own.problem and other.problem and not difference(own.problem, other.problem))
        )
