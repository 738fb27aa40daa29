"""From what a user calls a solver to the contender that runs it."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import cloudpickle

from sdpca.compare.contenders import Answer, Contender, OwnSolver, Task, UserSolver
from sdpca.compare.programs import PROGRAMS, Program
from sdpca.compare.worker import Meter
from sdpca.unfolding.registry import SOLVERS, make_solver

ENTRY_POINT_GROUP = "sdpca.solvers"
_PROGRAM_OPTIONS = ("path", "rank")
# For the solvers that CVXPY can use, but that do not come with it.
_CVXPY_PACKAGES = {
    "MOSEK": "pip install mosek, and get a licence from its makers",
    "COPT": "pip install coptpy, and get a licence from its makers",
    "CVXOPT": "pip install cvxopt",
    "SDPA": "pip install sdpa-python",
}

Entry = str | Callable[..., Any] | tuple[str | Callable[..., Any], Mapping[str, Any]]


@dataclass(frozen=True)
class Missing:
    """A solver that is known, but not installed."""

    name: str
    remedy: str
    source: str = ""

    def answer(self, task: Task, time_limit: float, meter: Meter) -> Answer:
        raise ValueError(self.remedy)


def available_solvers() -> dict[str, str | None]:
    """The names that `compare_solvers` knows, each with None if it is ready, or else with how to get it."""
    names = ["auto", *SOLVERS, *PROGRAMS, *_cvxpy_solvers(), *_entry_points()]
    found = {name: _named(name, {}) for name in names}
    return {name: each.remedy if isinstance(each, Missing) else None for name, each in found.items()}


def contenders_of(solvers: Entry | Iterable[Entry] | Mapping[str, Entry]) -> list[Contender]:
    """Each with a name of its own."""
    if isinstance(solvers, str) or callable(solvers) or has_options(solvers):
        solvers = [solvers]  # type: ignore[list-item]
    if isinstance(solvers, Mapping):
        contenders = [_renamed(_contender(entry), str(name)) for name, entry in solvers.items()]
    else:
        contenders = []
        for entry in (each for group in solvers for each in _members(group)):
            contender, known = _contender(entry), {(each.name, each.source) for each in contenders}
            taken = {name for name, _ in known}
            if not isinstance(entry, str) or (contender.name, contender.source) not in known:
                contenders.append(_renamed(contender, unused_name(contender.name, taken)))
    if not contenders:
        raise ValueError("Name at least one solver.")
    missing = [each.remedy for each in contenders if isinstance(each, Missing)]
    if len(missing) == len(contenders):
        raise ValueError(" ".join(missing))
    return contenders


def unused_name(name: str, taken: Collection[str]) -> str:
    names = [name, *(f"{name} #{n + 2}" for n in range(len(taken)))]
    return next(each for each in names if each not in taken)


def _members(entry: Any) -> list[Entry]:
    word = entry.lower() if isinstance(entry, str) else None
    if word == "installed":
        # "cvxpy" is "scs" under another name.
        return [name for name, remedy in available_solvers().items() if not remedy and name != "cvxpy"]
    return list(SOLVERS) if word == "all" else [entry]


def has_options(entry: Any) -> bool:
    return isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping)


def _renamed(contender: Any, name: str) -> Contender:
    return replace(contender, name=name)


def _contender(entry: Any) -> Contender:
    solver, options = entry if has_options(entry) else (entry, {})
    contender: Contender
    if isinstance(solver, str):
        contender = _named(solver, options)
    elif callable(solver):
        inner = getattr(solver, "func", solver)
        send_whole_if_unimportable(inner)
        contender = UserSolver(getattr(inner, "__name__", type(inner).__name__), solver, options)
    else:
        raise TypeError(
            f"A solver is a name or a function, alone or paired with its options, not {solver!r}."
        )
    settings = ", ".join(f"{name}={value}" for name, value in options.items())
    return _renamed(contender, f"{contender.name}({settings})") if settings else contender


def _named(text: str, options: Mapping[str, Any]) -> Contender:
    name = text if text in SOLVERS else text.lower()
    if name == "auto" or name in SOLVERS:
        make_solver(name, options)
        if name != "auto":
            send_whole_if_unimportable(SOLVERS[name])
        return OwnSolver(name, SOLVERS.get(name, name), options)
    if name in PROGRAMS:
        return _program(PROGRAMS[name], options)
    if ":" in text:
        place = text.rpartition(":")[0]
        if place.endswith(".py") and not Path(place).is_file():
            raise ValueError(f"{place}: There is no such file.")
        return UserSolver(text, text, options)
    if name in (points := _entry_points()):
        return UserSolver(name, points[name], options)
    if name in _cvxpy_solvers():
        inner_solver, is_installed = _cvxpy_solvers()[name]
        if is_installed:
            if options:
                raise ValueError(f"The solver {name!r} has no options.")
            return OwnSolver(name, "cvxpy", {"inner_solver": inner_solver})
        remedy = _CVXPY_PACKAGES.get(inner_solver, "see CVXPY's guide to installing solvers")
        return Missing(name, f"CVXPY does not find {inner_solver}: {remedy}.")
    raise ValueError(
        f"There is no solver {text!r}. Name any of {', '.join(available_solvers())}; all or installed; or a "
        "function of your own, as module:name or file.py:name."
    )


def _program(program: Program, options: Mapping[str, Any]) -> Contender:
    known = [field.name for field in fields(program) if field.name in _PROGRAM_OPTIONS]
    for option in options.keys() - known:
        raise ValueError(f"The solver {program.name!r} has no option {option!r}. It has {', '.join(known)}.")
    program = replace(program, **options)
    return program if program.executable else Missing(program.name, program.describe_absence())


def _entry_points() -> dict[str, str]:
    return {each.name.lower(): f"{each.module}:{each.attr}" for each in entry_points(group=ENTRY_POINT_GROUP)}


@cache
def _cvxpy_solvers() -> dict[str, tuple[str, bool]]:
    """CVXPY's name for each that takes semidefinite programs, and whether it is installed."""
    import cvxpy
    from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC

    installed, found = cvxpy.installed_solvers(), {}
    for name, solver in SOLVER_MAP_CONIC.items():
        takes_sdp = any("PSD" in cone.__name__ for cone in solver.SUPPORTED_CONSTRAINTS)
        if takes_sdp and (name in installed or name in _CVXPY_PACKAGES):
            found[("cvxpy-" if name.lower() in PROGRAMS else "") + name.lower()] = name, name in installed
    return found


def send_whole_if_unimportable(function: Any) -> None:
    """A module that was loaded from a path cannot be imported by name in the other process."""
    name = getattr(function, "__module__", None) or "__main__"
    module, package = sys.modules.get(name), name.partition(".")[0]
    if (
        module
        and hasattr(module, "__file__")
        and not any(finder.find_spec(package, None) for finder in sys.meta_path)
    ):
        cloudpickle.register_pickle_by_value(module)
