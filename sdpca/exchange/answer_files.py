"""The answer files of CSDP, DSDP, SDPA and SDPLR, which are told apart by their contents."""

import re
from pathlib import Path
from typing import IO, NamedTuple
from warnings import warn

import numpy as np

from sdpca.graph.merging import MergedGraph
from sdpca.io.faults import reading
from sdpca.io.text import read_lines
from sdpca_solvers.standard_form import StandardForm

_CUT_SHORT = "The answer is cut short, or damaged."
_FEW_DIGITS = re.compile(r"\s*[-+]?\d\.\d{1,5}e")


class _Contents(NamedTuple):
    multipliers: np.ndarray
    block: np.ndarray
    is_factor: bool = False


def read_answer(path: Path, program: StandardForm, merged: MergedGraph) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates of the graph's nodes, and multipliers of its edges, with the scaling undone."""
    with reading(path):
        lines = [line for line in read_lines(path) if line.strip()]
        if not lines:
            raise ValueError("The file is empty.")
        if lines[0].startswith("dual variable"):
            multipliers, block, is_factor = _read_sdplr(lines)
        elif any(line.startswith("xVec") for line in lines):
            multipliers, block, is_factor = _read_sdpa("".join(lines))
        else:
            multipliers, block, is_factor = _read_csdp(lines, program.gram_size)
        found, wanted = (len(multipliers), len(block)), (len(program.right_sides), program.gram_size)
        if found != wanted:
            raise ValueError(
                "The answer has {:,} multipliers and a matrix of {:,} rows, but the problem has {:,} and "
                "{:,}. Is it the answer to another export?".format(*found, *wanted)
            )
        if not (np.isfinite(block).all() and np.isfinite(multipliers).all()):
            raise ValueError("The answer holds NaN or inf, so the solver has failed.")
    coordinates = program.coordinates(block if is_factor else gram_factor(block))
    return coordinates[merged.problem_node], merged.graph_multipliers(program.weights(multipliers))


def gram_factor(gram: np.ndarray) -> np.ndarray:
    """Of the positive part. Tiny negative eigenvalues could hide large violations."""
    values, vectors = np.linalg.eigh(gram)
    kept = values >= min(np.finfo(np.float64).eps * values[-1], values[-1])
    return vectors[:, kept] * np.sqrt(np.maximum(values[kept], 0.0))


def _numbers(words: list[str]) -> np.ndarray:
    try:
        return np.array(words, dtype=np.float64)
    except ValueError as error:
        raise ValueError(f"This is no answer file of CSDP, DSDP, SDPA or SDPLR ({error}).") from None


def _read_csdp(lines: list[str], size: int) -> _Contents:
    """DSDP's too. After the multipliers, a line is matrix, block, row, column, value. ``X`` is matrix 2."""
    multipliers, numbers = _numbers(lines[0].split()), _numbers("".join(lines[1:]).split())
    if len(numbers) % 5:
        raise ValueError(_CUT_SHORT)
    entries = numbers.reshape(-1, 5)
    primal = entries[entries[:, 0] == 2]
    # The slacks come last.
    if not np.any(primal[:, 1] == 2):
        raise ValueError(f"{_CUT_SHORT} It lacks all or part of the primal matrix.")
    _, _, i, j, values = primal[primal[:, 1] == 1].T
    places = np.array([i, j])
    if not (places.size and np.all((places >= 1) & (places <= size) & (places == np.floor(places)))):
        raise ValueError(
            f"Its matrix does not fit the problem's {size:,} rows. Is it the answer to another export?"
        )
    rows, columns = places.astype(np.int64) - 1
    gram = np.zeros((max(rows.max(), columns.max()) + 1,) * 2)
    gram[rows, columns] = gram[columns, rows] = values
    return _Contents(multipliers, gram)


def _read_sdpa(text: str) -> _Contents:
    """What the other solvers call the primal matrix is SDPA's ``yMat``."""
    vector = re.search(r"xVec =\s*\{([^{}]*)\}", text)
    if re.search(r"(xVec|yMat) =\s*NOPRINT", text):
        raise ValueError("SDPA was told not to print xVec or yMat. Give both a format in its parameter file.")
    block = re.search(r"yMat =\s*\{\s*(\{\s*\{.*?\}\s*\}|\{[^{}]*\})", text, re.DOTALL)
    if not (vector and block):
        raise ValueError(_CUT_SHORT)
    if _FEW_DIGITS.match(vector[1]):
        warn(
            "SDPA printed only a few digits, which costs most of what its answer could prove. Set xPrint and "
            "YPrint to %+.16e in its parameter file.",
            stacklevel=2,
        )
    multipliers, values = (_numbers(re.sub(r"[{},]", " ", each[1]).split()) for each in (vector, block))
    size = int(np.sqrt(len(values)))
    if size**2 != len(values):
        raise ValueError(_CUT_SHORT)
    return _Contents(multipliers, values.reshape(size, size))


def _read_sdplr(lines: list[str]) -> _Contents:
    """The multipliers, then for each block its number, kind, size, largest rank, rank and factor."""
    try:
        n_rows = int(lines[0].split()[2])
        size, _, rank = map(int, lines[n_rows + 1].split()[4:])
    except (IndexError, ValueError):
        raise ValueError(_CUT_SHORT) from None
    factor = lines[n_rows + 2 : n_rows + 2 + size * rank]
    if min(size, rank) < 1 or len(factor) < size * rank:
        raise ValueError(_CUT_SHORT)
    # The factor is stored by columns. SDPLR minimises, which turns the multipliers' sign.
    return _Contents(-_numbers(lines[1 : n_rows + 1]), _numbers(factor).reshape(rank, size).T, True)


def write_sdplr_start(
    stream: IO[bytes], program: StandardForm, rank: int | None, rng: np.random.Generator
) -> None:
    """A random start like its own, as an answer file. Only so can SDPLR be told a rank and a penalty."""
    n_rows, size = len(program.right_sides), program.gram_size
    # It must be the largest rank that SDPLR works out, which may pass the size.
    most = int(np.sqrt(2 * n_rows)) + 1
    stream.write(f"dual variable {n_rows}\n".encode() + b"0\n" * n_rows)
    rank = min(rank or most, most, size)
    blocks = {f"1 s {size} {most} {rank}": size * rank, f"2 d {program.n_slacks} 1 1": program.n_slacks}
    for block, n_numbers in blocks.items():
        stream.write(f"primal variable {block}\n".encode())
        np.savetxt(stream, rng.triangular(-1, 0, 1, n_numbers), fmt="%.6f")
    state = dict.fromkeys(["majiter", "iter", "lambdaupdate", "CG", "curr_CG", "totaltime"], 0)
    for name, value in (state | {"sigma": 1, "scale": 1}).items():
        stream.write(f"special {name} {value}\n".encode())
