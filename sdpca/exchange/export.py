"""A graph's unfolding problem as a file for outside solvers, and what such a file records of itself."""

import json
import os
import textwrap
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple
from warnings import warn

import numpy as np
from scipy.sparse.csgraph import dijkstra

from sdpca.graph import Graph
from sdpca.graph.identity import difference, identity_of
from sdpca.graph.merging import MergedGraph, pose
from sdpca.io import write_files
from sdpca.io.faults import reading
from sdpca.unfolding.options import DEFAULT_PENALTY, check_constraints
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.options import check_choice
from sdpca_solvers.standard_form import Centring, Scaling, StandardForm, balanced_scaling

Form = Literal["sparse", "dense", "low-rank", "plain"]

_CENTRINGS: dict[str, Centring] = {
    "sparse": "penalised",
    "dense": "grounded",
    "low-rank": "constrained",
    "plain": "grounded",
}
_TITLE = "Maximum Variance Unfolding, sdpca export format"
# A JSON object follows the number. Format 1 is the plain form, which has at most its constraints there.
_FORMAT_VERSION = 2
_LONGEST_RECORD = 1000
_SAFE_RADII = (1e-2, 1e3)
_COMMENT_WIDTH = 200


class _Record(NamedTuple):
    centring: Centring
    scaling: Scaling
    posing: dict[str, Any]
    problem: dict[str, Any] | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Export:
    """What `export_problem` wrote.

    Attributes
    ----------
    form : str
    groups : (n_nodes,) array
        Each node's group, as in ``Solution.merged``. The Gram matrix is that of the groups.
    unit : float
        The length, in the graph's units, that is 1 in the file.
    objective_factor : float
        The file's objective times this is the variance, less any penalties. In SDPLR's format it is negative.
    """

    form: Form
    groups: np.ndarray = field(repr=False)
    unit: float
    objective_factor: float


def export_problem(
    graph: Graph,
    path: str | PathLike[str],
    *,
    form: Form | None = None,
    constraints: str = "inequality",
    max_shrink: float = 0.01,
    penalty: float = DEFAULT_PENALTY,
) -> Export:
    """Write the program that `unfold` solves, scaled for an outside solver. `judge` undoes the scaling.

    Parameters
    ----------
    graph : Graph
        Must be connected.
    path : path-like
    form : {"sparse", "dense", "low-rank", "plain"}, optional
        "sparse" is in the SDPA format, and grows with the edges. "dense" has a slightly smaller matrix, but
        about n²/2 lines. "low-rank" is in SDPLR's format, and grows with the edges. "plain" is "dense"
        without scaling, as `write_sdpa` writes it. By default it is "low-rank" for a path that ends in
        ``.sdplr``, and "sparse" for any other.
    constraints, max_shrink, penalty
        As for `unfold`.
    """
    path = Path(path)
    is_sdplr = path.suffix.lower() == ".sdplr"
    form = form or ("low-rank" if is_sdplr else "sparse")
    check_choice("form", form, list(_CENTRINGS))
    posing = {"constraints": constraints, "max_shrink": max_shrink, "penalty": penalty}
    merged = posed_for_export(graph, **posing)
    posing |= {"max_shrink": float(max_shrink), "penalty": float(penalty)}
    if form == "plain":
        program, comment = StandardForm(merged.problem, "grounded"), f"{_TITLE} 1"
        comment += "" if constraints == "inequality" else " " + json.dumps({"posing": posing})
        _warn_of_scale(merged.problem)
    else:
        program = StandardForm(merged.problem, _CENTRINGS[form], balanced_scaling(merged.problem))
        record = {"form": form, "scaling": asdict(program.scaling), "posing": posing}
        text = json.dumps(record | {"problem": identity_of(merged)})
        comment = f"{_TITLE} {_FORMAT_VERSION} {text}"
    write = write_sdplr if form == "low-rank" else write_sparse_sdpa
    write_files({path: lambda stream: write(stream, program, comment)})
    factor = program.scaling.to_variance * (-1 if form == "low-rank" else 1)
    return Export(form=form, groups=merged.problem_node, unit=program.scaling.unit, objective_factor=factor)


def write_sdpa(
    graph: Graph,
    path: str | PathLike[str],
    *,
    constraints: str = "inequality",
    max_shrink: float = 0.01,
    penalty: float = DEFAULT_PENALTY,
) -> np.ndarray:
    """Write the program that `unfold` solves, in the graph's own units, in the sparse SDPA format.

    Its optimum is the largest variance, less any penalties. Its first block is the Gram matrix of the groups
    of merged nodes from 1 on, with group 0 at the origin. `export_problem` writes forms that are scaled, and
    that grow only with the edges.

    Parameters
    ----------
    graph : Graph
        Must be connected.
    path : path-like
    constraints, max_shrink, penalty
        As for `unfold`.

    Returns
    -------
    (n_nodes,) array
        Each node's group, as in ``Solution.merged``. Without duplicates it is the node's own number.
    """
    posing: dict[str, Any] = {"constraints": constraints, "max_shrink": max_shrink, "penalty": penalty}
    return export_problem(graph, path, form="plain", **posing).groups


def posed_for_export(graph: Graph, **posing: Any) -> MergedGraph:
    if not isinstance(graph, Graph):
        raise TypeError(f"An export is of an sdpca.Graph, not {type(graph)}.")
    check_constraints(**posing)
    merged = pose(graph, **posing, renumber=False)
    refuse_contradiction(merged)
    return merged


def refuse_contradiction(merged: MergedGraph) -> None:
    if merged.contradiction is not None:
        raise ValueError(
            "No embedding meets the constraints: the graph has a loop with a least length, or parallel edges "
            "whose intervals do not meet, as when their lengths differ by more than max_shrink."
        )


def exported_program(
    graph: Graph, path: Path | None, posing: dict[str, Any], given: dict[str, Any]
) -> tuple[MergedGraph, StandardForm]:
    """What was written to ``path``. Without one, it is the plain form.

    The options of `pose` are the file's, which must agree with those ``given``, or else ``posing``.
    """
    record = None if path is None else _read_record(path)
    if path is None or record is None:
        merged = posed_for_export(graph, **posing)
        return merged, StandardForm(merged.problem, "grounded")
    for name, value in given.items():
        if value != record.posing.get(name):
            raise ValueError(
                f"{path}: It was exported with {name}={record.posing.get(name)!r}, not {value!r}."
            )
    merged = posed_for_export(graph, **record.posing)
    if other := record.problem and difference(record.problem, identity_of(merged)):
        raise ValueError(
            f"{path}: It is the export of a graph with other {other}. Give the same input and options."
        )
    return merged, StandardForm(merged.problem, record.centring, record.scaling)


def recorded_constraints(path: Path) -> str | None:
    """The ``constraints`` of an export, if it records them."""
    record = _read_record(path)
    return None if record is None else record.posing["constraints"]


def _read_record(path: Path) -> _Record | None:
    """The comment, of several lines, opens an SDPA file, and ends one of SDPLR."""
    with reading(path), path.open("rb") as stream:
        first = stream.read(_LONGEST_RECORD)
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - _LONGEST_RECORD))
        _, is_found, rest = (first + b"\n" + stream.read()).partition(_TITLE.encode())
        if not is_found:
            raise ValueError("This is no problem that sdpca exported, or its comment was removed.")
        opening, *lines = rest.splitlines() or [b""]
        more = (line[1:] for line in takewhile(lambda line: line.startswith(b'"'), lines))
        version, _, text = b" ".join([opening, *more]).strip().partition(b" ")
        if version not in (b"1", b"%d" % _FORMAT_VERSION):
            raise ValueError(f"The export is in format {version.decode(errors='replace')}. Upgrade sdpca.")
        if not text and version == b"1":
            return None
        try:
            record = json.loads(text)
            check_constraints(**record["posing"])
            if version == b"1":
                return _Record("grounded", Scaling(), record["posing"], None)
            check_choice("form", record["form"], list(_CENTRINGS))
            scaling = Scaling(**{name: float(value) for name, value in record["scaling"].items()})
            difference(record["problem"], record["problem"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The record of its scaling is damaged ({error!r}).") from error
    return _Record(_CENTRINGS[record["form"]], scaling, record["posing"], record["problem"])


def _warn_of_scale(problem: Problem) -> None:
    radius = dijkstra(problem.adjacency(), indices=0).mean()
    if not _SAFE_RADII[0] <= radius <= _SAFE_RADII[1]:
        warn(
            f"The data's radius is about {radius:.0e}. Outside solvers work to absolute tolerances and may "
            "report a wrong optimum at this scale. Rescale the data to a radius near 1, or export the sparse "
            "form, which is scaled.",
            stacklevel=4,
        )


def write_sparse_sdpa(stream: IO[bytes], program: StandardForm, comment: str) -> None:
    sizes = f"{len(program.right_sides)}\n2\n{program.gram_size} {-program.n_slacks}\n"
    stream.write(f"{_as_comments(comment)}{sizes}".encode())
    np.savetxt(stream, [program.right_sides], fmt="%.17g")
    for entries in program.entries():
        np.savetxt(stream, entries, fmt="%d %d %d %d %.17g")


def write_sdplr(stream: IO[bytes], program: StandardForm, comment: str) -> None:
    """SDPLR's own format, which minimises. It has no comments, but nothing after the last matrix is read."""
    n_rows = len(program.right_sides)
    stream.write(f"{n_rows}\n2\n{program.gram_size}\n{-program.n_slacks}\n".encode())
    np.savetxt(stream, [program.right_sides], fmt="%.17g")
    stream.write(b"-1.0\n")
    entries, starts = _blocks_to_minimise(program)
    lines = [f"{int(i)} {int(j)} {value!r}\n" for i, j, value in entries.tolist()]
    for block in range(2 * n_rows):
        part = lines[starts[block] : starts[block + 1]]
        stream.write(f"{block // 2} {block % 2 + 1} s {len(part)}\n{''.join(part)}".encode())
    stream.write(f"{n_rows} 1 l 1\n1.0\n".encode())
    np.savetxt(stream, program.centring_vector, fmt="%.17g")
    stream.write(f"{n_rows} 2 s 0\n{_as_comments(comment)}".encode())


def write_sdplr_raw(stream: IO[bytes], program: StandardForm) -> None:
    """The same, as SDPLR holds it in memory: its input type 1000.

    In its published source, this is the only reader that takes both a low-rank term and a diagonal block.
    """
    entries, starts = _blocks_to_minimise(program)
    kinds = ["s s", "d s"] * (len(program.right_sides) + 1)
    nodes = np.arange(1, program.gram_size + 1)
    entries = np.vstack([entries, [1, 1, 1], np.c_[nodes, np.ones_like(nodes), program.centring_vector]])
    starts[-2:], kinds[-2] = len(entries), "l d"
    stream.write(f"{len(program.right_sides)}\n2\n{program.gram_size} s\n{program.n_slacks} d\n".encode())
    np.savetxt(stream, program.right_sides, fmt="%.17g")
    blocks = zip(starts.tolist(), [*kinds, ""], strict=True)
    stream.write("".join(f"{start} {start} {kind}\n" for start, kind in blocks).encode())
    np.savetxt(stream, entries[:, [1, 0]], fmt="%d")
    np.savetxt(stream, entries[:, 2], fmt="%.17g")


def _as_comments(text: str) -> str:
    """Short lines, since SDPA takes the rest of a long one for data."""
    return "".join(f'"{line}\n' for line in textwrap.wrap(text, _COMMENT_WIDTH, break_on_hyphens=False))


def _blocks_to_minimise(program: StandardForm) -> tuple[np.ndarray, np.ndarray]:
    """Row, column and value in the order of matrices and blocks, and where each block starts."""
    entries = np.vstack(list(program.entries()))
    entries[entries[:, 0] == 0, 4] *= -1
    blocks = 2 * entries[:, 0] + entries[:, 1] - 1
    order = np.argsort(blocks, kind="stable")
    return entries[order, 2:], np.searchsorted(blocks[order], np.arange(2 * len(program.right_sides) + 3))
