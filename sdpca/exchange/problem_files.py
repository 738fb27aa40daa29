"""A program in standard form, in the formats that outside solvers read."""

import textwrap
from typing import IO

import numpy as np

from sdpca_solvers.standard_form import StandardForm

_COMMENT_WIDTH = 200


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
