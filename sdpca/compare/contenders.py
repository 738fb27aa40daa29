"""What is compared: a task, and contenders that each give an answer to it."""

import inspect
import pkgutil
import runpy
import sys
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from sdpca.compare.worker import JobError, Meter
from sdpca.exchange.judging import checked_answer
from sdpca.graph import Graph
from sdpca.graph.merging import MergedGraph, pose
from sdpca.unfolding import unfold
from sdpca.unfolding.options import DEFAULT_PENALTY
from sdpca.unfolding.registry import SOLVERS
from sdpca_solvers import Status
from sdpca_solvers.solver import Solver

# The only claims of a contender that are believed.
REASONS_TO_FALL_SHORT = (Status.TIME_LIMIT, Status.MAX_ITER)
_REHEARSAL_NODES = 24
_REHEARSAL_ITERATIONS = 20
_PARTS = ("coordinates", "multipliers", "gram")
_REHEARSED: set[str] = set()


@dataclass(frozen=True, eq=False)
class Task:
    """A graph, and the options of `unfold` that every contender gets."""

    graph: Graph
    tol: float = 1e-3
    constraints: str = "inequality"
    max_shrink: float = 0.01
    random_state: int = 0
    penalty: float = DEFAULT_PENALTY

    def merged(self) -> MergedGraph:
        return pose(self.graph, self.constraints, self.max_shrink, self.penalty)


class Answer(NamedTuple):
    """Finite, and in the numbering of the task's graph. It holds no bounds: those are for the judge to find.

    ``status`` counts only as a reason for falling short. ``sequel`` is the contender that would try harder.
    """

    coordinates: np.ndarray | None
    multipliers: np.ndarray | None
    status: Status = Status.STALLED
    sequel: "Contender | None" = None


class Contender(Protocol):
    """Must be picklable, since it runs in another process."""

    @property
    def name(self) -> str: ...

    @property
    def source(self) -> str:
        """What runs under the name. Stored trials are its own only if this is the same."""

    def answer(self, task: Task, time_limit: float, meter: Meter) -> Answer: ...


@dataclass(frozen=True)
class OwnSolver:
    """One of the solvers of `unfold`: by name, or a class that the other process does not know yet."""

    name: str
    solver: str | type[Solver]
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def source(self) -> str:
        return _with_options(getattr(self.solver, "name", self.solver), self.options)

    def answer(self, task: Task, time_limit: float, meter: Meter) -> Answer:
        solver = self.solver if isinstance(self.solver, str) else self.solver.name
        if not isinstance(self.solver, str):
            SOLVERS[solver] = self.solver
        settings: dict[str, Any] = vars(task) | {"solver": solver, "solver_options": self.options}
        if self.name not in _REHEARSED:
            _REHEARSED.add(self.name)
            _rehearse(settings)
        with meter.measuring():
            solution = unfold(**settings, time_limit=time_limit, callback=meter.note)
        return Answer(solution.coordinates, solution.multipliers, solution.status)


def _small_graph() -> Graph:
    points = np.random.default_rng(0).random((_REHEARSAL_NODES, 3))
    edges = np.array([(i, i + step) for step in (1, 2, 3) for i in range(_REHEARSAL_NODES - step)])
    return Graph(_REHEARSAL_NODES, edges, np.linalg.norm(np.subtract(*points[edges.T]), axis=1))


def _rehearse(settings: dict[str, Any]) -> None:
    """Import and compile on a small graph, before the clock starts."""
    graph = _small_graph()
    options = dict(settings["solver_options"])
    solvers = (
        ["auto", "lowrank", "alm"] if settings["solver"] == "auto" and not options else [settings["solver"]]
    )
    for solver in solvers:
        # Which back end, precision and proof the real graph will get is not known yet.
        backends = [{"backend": "direct"}, {"backend": "matrix-free"}] if solver == "lowrank" else [{}]
        variants: list[dict[str, Any]] = [{"solver_options": each | options} for each in backends]
        if solver == "alm":
            variants += [{"tol": 1e-8, "certificate": "randomised"}]
        for variant in variants:
            small: dict[str, Any] = settings | {"graph": graph, "tol": 1e-2, "solver": solver} | variant
            unfold(**small, callback=lambda progress: progress.iteration >= _REHEARSAL_ITERATIONS)


@dataclass(frozen=True)
class UserSolver:
    """A user's function, or where to find one: ``module:name`` or ``file.py:name``.

    The function gets the graph, and those of the task's options and ``time_limit`` that it takes.
    """

    name: str
    function: Callable[..., Any] | str
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def source(self) -> str:
        """With a checksum of the code, where that is at hand."""
        function, code = self.function, b""
        if isinstance(function, str):
            place, path = function, Path(function.rpartition(":")[0])
            code = path.read_bytes() if path.suffix == ".py" else code
        else:
            inner = getattr(function, "func", function)
            place = getattr(inner, "__qualname__", type(inner).__name__)
            with suppress(OSError, TypeError):
                code = inspect.getsource(inner).encode()
        options = {**getattr(function, "keywords", {}), **self.options}
        return _with_options(f"{place} {zlib.crc32(code):08x}" if code else place, options)

    def answer(self, task: Task, time_limit: float, meter: Meter) -> Answer:
        try:
            function = _load(self.function) if isinstance(self.function, str) else self.function
            if _is_solver_class(function):
                return OwnSolver(self.name, cast(type[Solver], function), self.options).answer(
                    task, time_limit, meter
                )
            offered = {name: value for name, value in vars(task).items() if name != "graph"}
            arguments = _taken_by(function, offered | {"time_limit": time_limit}) | dict(self.options)
            if self.name not in _REHEARSED:
                _REHEARSED.add(self.name)
                # Under the limits, in case it hangs. It need not suit any graph but the task's.
                with meter.measuring(), suppress(Exception):
                    function(_small_graph(), **arguments)
            with meter.measuring():
                result = function(task.graph, **arguments)
                # Lazy arrays do their work only now.
                parts = [None if part is None else np.asanyarray(part) for part in _parts_of(result)]
        except NotImplementedError as error:
            raise JobError(str(error) or "It does not take this problem.", "refused") from error
        except ValueError as error:
            raise JobError(f"{type(error).__name__}: {error}") from error
        try:
            return Answer(*checked_answer(task.graph, *parts), _reason_of(result))
        except (TypeError, ValueError) as error:
            raise JobError(str(error), "no_answer") from error


def _with_options(name: object, options: Mapping[str, Any]) -> str:
    return " ".join([str(name), *(f"{option}={value}" for option, value in options.items())])


def _is_solver_class(thing: object) -> bool:
    return isinstance(thing, type) and issubclass(thing, Solver)


@cache
def _load(address: str) -> Any:
    place, _, name = address.rpartition(":")
    if not place.endswith(".py"):
        sys.path.append(str(Path.cwd()))
        return pkgutil.resolve_name(address)
    sys.path.append(str(Path(place).parent))
    names = runpy.run_path(place)
    if name not in names:
        raise JobError(f"{place} defines no {name!r}.")
    return names[name]


def _taken_by(function: Callable[..., Any], offered: dict[str, Any]) -> dict[str, Any]:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    names = set(offered) if takes_any else {parameter.name for parameter in parameters}
    # What a partial has fixed stays.
    names -= set(getattr(function, "keywords", ()))
    return {name: value for name, value in offered.items() if name in names}


def _parts_of(result: Any) -> list[Any]:
    """Coordinates, multipliers and a Gram matrix, each or None."""
    if isinstance(result, Mapping):
        parts = [result.get(name) for name in _PARTS]
    elif any(hasattr(result, name) for name in _PARTS):
        parts = [getattr(result, name, None) for name in _PARTS]
    elif isinstance(result, tuple) and len(result) == 2:
        parts = [*result, None]
    else:
        parts = [result, None, None]
    if all(part is None for part in parts):
        raise JobError("It returned no coordinates, multipliers or Gram matrix.", "no_answer")
    return parts


def _reason_of(result: Any) -> Status:
    claim = result.get("status") if isinstance(result, Mapping) else getattr(result, "status", None)
    is_reason = isinstance(claim, str) and claim in REASONS_TO_FALL_SHORT
    return Status(str(claim)) if is_reason else Status.STALLED
