"""Outside solvers that are programs, each with the form and the settings that it does best with.

docs/suite.md says how those were found. Only the program's process is measured: writing its input and
reading its answer are free.
"""

import math
import os
import re
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_info

from sdpca.compare.contenders import Answer, Task
from sdpca.compare.worker import JobError, Meter, describe_death, last_words
from sdpca.exchange.answer_files import read_answer, write_sdplr_start
from sdpca.exchange.export import refuse_contradiction, write_sdplr_raw, write_sparse_sdpa
from sdpca.neighbors.validation import as_count
from sdpca_solvers import Status
from sdpca_solvers.available import available_bytes
from sdpca_solvers.linalg.threads import thread_count
from sdpca_solvers.memory import in_gigabytes
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.standard_form import Centring, StandardForm, balanced_scaling, radius_scaling

_PROBLEM, _ANSWER, _SETTINGS, _LOG = "problem.dat-s", "answer.txt", "settings.txt", "program.log"
_FINEST_ACCURACY = 1e-11
# An interior-point solver stops on its own measure of the gap. This much of the tolerance lets the
# certificate confirm it. Feasibility is a norm over all rows there, and the certificate goes by the worst.
_OWN_GAP, _OWN_INFEASIBILITY = 0.25, 0.01
# Up to this size the dense objective is quicker than the larger matrix of the sparse one.
_MOST_DENSE_NODES = 2000
_SPARE_AXES = 3
# Of the time limit, for a program that looks at its clock only now and then.
_OWN_TIME_SHARE = 0.95


@dataclass(frozen=True, kw_only=True)
class Program(ABC):
    """``accuracy`` is the tolerance of its last run, in its own terms. Each sequel asks for a tighter one."""

    commands: ClassVar[tuple[str, ...]]
    remedy: ClassVar[str]
    tightening: ClassVar[float] = 10.0
    heeds_limit: ClassVar[bool] = False

    name: str
    path: str | os.PathLike[str] | None = None
    accuracy: float = math.inf

    @cached_property
    def executable(self) -> str | None:
        found = next(
            filter(None, map(shutil.which, self.commands if self.path is None else [self.path])), None
        )
        return found and str(Path(found).absolute())

    @property
    def source(self) -> str:
        return str(self.path or self.commands[0])

    def describe_absence(self) -> str:
        absent = (
            f"{self.path} is no program"
            if self.path
            else f"The program {self.commands[0]} is not on the PATH"
        )
        return f"{absent}: {self.remedy}."

    def answer(self, task: Task, time_limit: float, meter: Meter) -> Answer:
        merged = task.merged()
        refuse_contradiction(merged)
        program, folder = self.formulate(merged.problem), Path(tempfile.gettempdir())
        if not (folder / _PROBLEM).exists():
            with (folder / _PROBLEM).open("wb") as stream:
                self.write(stream, program)
        accuracy = min(self.first_accuracy(program, task.tol), self.accuracy / self.tightening)
        sequel = replace(self, accuracy=accuracy).run(_Call(self, folder, meter), program, task, time_limit)
        try:
            coordinates, multipliers = read_answer(folder / _ANSWER, program, merged)
        except ValueError as error:
            raise self.failure(folder) from error
        if self.heeds_limit and meter.seconds >= _OWN_TIME_SHARE * time_limit:
            return Answer(coordinates, multipliers, Status.TIME_LIMIT)
        return Answer(coordinates, multipliers, sequel=sequel if sequel.is_worth_a_run(task.tol) else None)

    def write(self, stream: IO[bytes], program: StandardForm) -> None:
        write_sparse_sdpa(stream, program, "Maximum Variance Unfolding")

    def failure(self, folder: Path) -> JobError:
        return JobError(f"It left no usable answer. {last_words(folder / _LOG)}", "no_answer")

    def is_worth_a_run(self, tol: float) -> bool:
        return self.accuracy / self.tightening >= _FINEST_ACCURACY

    @abstractmethod
    def formulate(self, problem: Problem) -> StandardForm: ...

    @abstractmethod
    def first_accuracy(self, program: StandardForm, tol: float) -> float: ...

    @abstractmethod
    def run(self, call: "_Call", program: StandardForm, task: Task, time_limit: float) -> Self:
        """Have the program write its answer, and return what would go on from there."""


@dataclass(frozen=True)
class _Call:
    """Runs a program once, under the meter."""

    program: Program
    folder: Path
    meter: Meter

    def __call__(self, *arguments: Any, spent: float = 0.0, **variables: str) -> float:
        """Returns its seconds, with those already ``spent``."""
        # A distribution's OpenBLAS may not know a new processor. Give it the kernels that NumPy's copy chose.
        chosen = [info["architecture"] for info in threadpool_info() if info["internal_api"] == "openblas"]
        environment = ({"OPENBLAS_CORETYPE": chosen[0]} if chosen else {}) | dict(os.environ) | variables
        command = [str(word) for word in (self.program.executable, *arguments)]
        (self.folder / _ANSWER).unlink(missing_ok=True)
        with (
            (self.folder / _LOG).open("wb") as log,
            self.meter.measuring(programs_only=True, spent=spent, heeds_limit=self.program.heeds_limit),
        ):
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            code = subprocess.call(command, cwd=self.folder, env=environment, **streams)
        # Beside an answer, the exit code is the program's own verdict. The certificate gives ours.
        if code and not (self.folder / _ANSWER).exists():
            raise JobError(describe_death("program", code, self.folder / _LOG))
        return self.meter.seconds


class InteriorPointProgram(Program):
    scaling_of = staticmethod(balanced_scaling)

    def formulate(self, problem: Problem) -> StandardForm:
        needed = 8 * (len(problem.term.sides) * problem.n_edges) ** 2
        if needed > available_bytes():
            raise ValueError(f"Its matrix of all pairs of constraints would take {in_gigabytes(needed)}.")
        centring: Centring = "grounded" if problem.n_nodes <= _MOST_DENSE_NODES else "penalised"
        return StandardForm(problem, centring, self.scaling_of(problem))

    def first_accuracy(self, program: StandardForm, tol: float) -> float:
        return _OWN_GAP * tol

    def is_worth_a_run(self, tol: float) -> bool:
        """Twice more. If that does not prove the gap, rounding stands in the way."""
        return self.accuracy > 2 * _OWN_GAP * tol / self.tightening**2 and super().is_worth_a_run(tol)

    @property
    def infeasibility(self) -> float:
        return self.accuracy * _OWN_INFEASIBILITY / _OWN_GAP


class Csdp(InteriorPointProgram):
    commands = ("csdp",)
    remedy = "install the package coinor-csdp of Debian or Ubuntu, or build github.com/coin-or/Csdp"
    scaling_of = staticmethod(radius_scaling)

    def run(self, call: _Call, program: StandardForm, task: Task, time_limit: float) -> Self:
        settings = {"axtol": self.infeasibility, "atytol": self.infeasibility, "objtol": self.accuracy}
        (call.folder / "param.csdp").write_text(
            "".join(f"{name}={value}\n" for name, value in settings.items())
        )
        call(_PROBLEM, _ANSWER)
        return self


class Dsdp(InteriorPointProgram):
    commands = ("dsdp5",)
    remedy = "install the package dsdp of Debian or Ubuntu"

    def run(self, call: _Call, program: StandardForm, task: Task, time_limit: float) -> Self:
        # Its default bound on the multipliers must stay: without it they diverge, and it reports success.
        call(_PROBLEM, "-gaptol", self.accuracy, "-save", _ANSWER)
        return self


class Sdpa(InteriorPointProgram):
    commands = ("sdpa",)
    remedy = "install the package sdpa of Debian or Ubuntu"

    def run(self, call: _Call, program: StandardForm, task: Task, time_limit: float) -> Self:
        # By default it prints four digits, which ruins the answer, and gives up on objectives above 1e5.
        # From a start smaller than 1e4 it often stops short of feasibility.
        settings = {
            "maxIteration": 100,
            "epsilonStar": self.accuracy,
            "lambdaStar": 1e4,
            "omegaStar": 2.0,
            "lowerBound": -1e30,
            "upperBound": 1e30,
            "betaStar": 0.1,
            "betaBar": 0.2,
            "gammaStar": 0.9,
            "epsilonDash": min(self.infeasibility, 1e-6),
            "xPrint": "%+.16e",
            "XPrint": "NOPRINT",
            "YPrint": "%+.16e",
            "infPrint": "%+.16e",
        }
        (call.folder / _SETTINGS).write_text("".join(f"{value} {name}\n" for name, value in settings.items()))
        call("-ds", _PROBLEM, "-o", _ANSWER, "-p", _SETTINGS, "-numThreads", thread_count())
        return self


@dataclass(frozen=True, kw_only=True)
class LowRankProgram(Program):
    """Both stop when the norm of the rows' errors is within their tolerance, and know no gap."""

    heeds_limit = True

    rank: int | None = None

    def __post_init__(self) -> None:
        if self.rank is not None:
            as_count("rank", self.rank)

    @property
    def source(self) -> str:
        return super().source + (f" rank={self.rank}" if self.rank else "")

    def suited_to(self, rank_of_optimum: int | None) -> Self:
        if self.rank or not rank_of_optimum:
            return self
        return replace(self, rank=rank_of_optimum + _SPARE_AXES)


@dataclass(frozen=True, kw_only=True)
class Sdplr(LowRankProgram):
    """It can go on from an answer, so it is run in stages, and judged between them with the clock stopped.

    ``spent`` is the time of the stages so far, less the ``setup`` that each new one would repeat.
    """

    commands = ("sdplr",)
    remedy = "build github.com/sburer/sdplr"
    tightening = 3.0

    spent: float = 0.0
    setup: float | None = None

    def formulate(self, problem: Problem) -> StandardForm:
        return StandardForm(problem, "constrained", balanced_scaling(problem))

    def write(self, stream: IO[bytes], program: StandardForm) -> None:
        write_sdplr_raw(stream, program)

    def first_accuracy(self, program: StandardForm, tol: float) -> float:
        return 0.005 * math.sqrt(len(program.right_sides))

    def run(self, call: _Call, program: StandardForm, task: Task, time_limit: float) -> Self:
        def stage(accuracy: float, spent: float) -> float:
            settings = {
                "Input type": 1000,
                "Feasibility tolerance": accuracy,
                "Centrality tolerance": 0.05,
                "Time limit": max(1, int(min(time_limit - spent, 1e9))),
                # At level 1 it ends with a dense eigendecomposition.
                "Print level": 0,
                "Rank reduction": 0,
            }
            (call.folder / _SETTINGS).write_text(
                "".join(f"{name} : {value}\n" for name, value in settings.items())
            )
            return call(_PROBLEM, _SETTINGS, start.name, _ANSWER, spent=spent)

        start, setup = call.folder / "start.txt", self.setup
        if setup is None:
            with start.open("wb") as stream:
                write_sdplr_start(stream, program, self.rank, np.random.default_rng(task.random_state))
            # This ends after one step.
            setup = stage(1e300, 0.0)
        else:
            # Its clock is in the file too, and each stage's limit is for that stage.
            start.write_text(re.sub(r"totaltime \S+", "totaltime 0", (call.folder / _ANSWER).read_text()))
        return replace(self, spent=max(stage(self.accuracy, self.spent) - setup, self.spent), setup=setup)


class Lorads(LowRankProgram):
    commands = ("lorads", "LoRADS", "LoRADS_v_2_0_1-alpha")
    remedy = "build github.com/COPT-Public/LoRADS, with the change that sdpca's guide to comparing describes"
    tightening = 5.0

    def formulate(self, problem: Problem) -> StandardForm:
        return StandardForm(problem, "penalised", balanced_scaling(problem))

    def first_accuracy(self, program: StandardForm, tol: float) -> float:
        return 0.1 * tol * math.sqrt(len(program.right_sides))

    def run(self, call: _Call, program: StandardForm, task: Task, time_limit: float) -> Self:
        settings = {
            "phase1Tol": self.accuracy,
            "phase2Tol": self.accuracy,
            "reoptLevel": 0,
            "timeSecLimit": min(_OWN_TIME_SHARE * time_limit, 1e9),
        }
        if self.rank:
            settings |= {"timesLogRank": (self.rank - 0.5) / math.log(program.gram_size), "dyrankLevel": 0}
        call(_PROBLEM, *(f"--{name}={value}" for name, value in settings.items()), LORADS_ANSWER=_ANSWER)
        return self

    def failure(self, folder: Path) -> JobError:
        if (folder / _ANSWER).exists():
            return super().failure(folder)
        # Nothing tells a published build from a changed one that gave up before its last step.
        return JobError(
            "It left no answer. Either it ended before writing one, or it is built as published, and so "
            f"writes no answer at all: then {self.remedy}. {last_words(folder / _LOG)}".rstrip(),
            "no_answer",
        )


PROGRAMS: dict[str, Program] = {
    program.name: program
    for program in (
        Csdp(name="csdp"),
        Dsdp(name="dsdp"),
        Sdpa(name="sdpa"),
        Sdplr(name="sdplr"),
        Lorads(name="lorads"),
    )
}
