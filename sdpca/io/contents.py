"""What a reader is asked for, and what it returns."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sdpca.io.limits import check_array_size
from sdpca.io.scales import fitted_scaler
from sdpca.spelling import either, option

_LATITUDE = re.compile(r"(?<![a-z])lat(?![a-z])|latitude")
_LONGITUDE = re.compile(r"(?<![a-z])(lon|long|lng)(?![a-z])|longitude")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Choices that a file may leave open. ``None`` lets the file decide.

    Attributes
    ----------
    kind : {"points", "edges"}
    array : str
        The array to read from an archive.
    label : str
        A column, by name or by number from 1, or an array of the same archive.
    ignore : tuple of str
        Columns to leave out. An item may list several, separated by commas.
    header : bool
        Whether a table starts with column names.
    only : tuple of int
        In a table of points, the positions of the columns that may be coordinates. By default, all.
    transpose : bool
        Whether each column is a point. `label` and `ignore` then name rows. ``None`` is as ``False``, with
        a warning if the file seems to be the other way round.
    booleans : bool
        Whether columns of true and false are coordinates. In text they are by default only if no column of
        numbers is, since beside numbers they are mostly labels. A format that has the type takes them.
    any_scales : bool
        Whether the columns' scales are of no account, as when they will be standardised. Otherwise a column
        that holds nearly all the variance is pointed out.
    lengths, min_lengths, weights : str
        In a graph, the columns or the attributes that hold these values of the edges. The last two are read
        only on request.
    keep_repeats : bool
        Whether each edge that a file lists is a measurement of its own, unless it only mirrors another.
        Otherwise a pair keeps its shortest length, which as a hard limit implies the others.
    prefers_points : bool
        Whether a file that could hold either is read as points. Unlike `kind`, this leaves the warnings that
        it may hold edges.
    keep_sparse : bool
        Whether the points of a sparse matrix stay sparse. Otherwise they must fit in memory as a dense one.
    """

    kind: Literal["points", "edges"] | None = None
    array: str | None = None
    label: str | None = None
    ignore: tuple[str, ...] = ()
    header: bool | None = None
    only: tuple[int, ...] = ()
    transpose: bool | None = None
    booleans: bool | None = None
    any_scales: bool = False
    lengths: str | None = None
    min_lengths: str | None = None
    weights: str | None = None
    keep_repeats: bool = False
    prefers_points: bool = False
    keep_sparse: bool = False

    @property
    def edge_values(self) -> dict[str, str]:
        """Where the optional values of `Edges` are, for those that are asked for."""
        names = {"min_lengths": self.min_lengths, "weights": self.weights}
        return {value: name for value, name in names.items() if name is not None}


@dataclass(frozen=True)
class Column:
    """Text that goes with each point or node, and takes no part in the distances."""

    name: str
    values: list[str]
    is_classes: bool = False  # even if the values look like numbers


@dataclass(frozen=True, eq=False)
class Points:
    """Finite coordinates, one row a point, with the columns to copy to the output and one to colour by."""

    values: Any  # an ndarray, or CSR under `ReadOptions.keep_sparse`
    carried: tuple[Column, ...] = ()
    label: Column | None = None
    names: tuple[str, ...] = ()  # of the coordinates, if a table names them all
    note: str = ""  # worth knowing about the columns, though no sign of a mistake
    empty_lines: tuple[int, ...] = ()  # of a table's rows without values, which later points follow

    def in_order_of(self, other: "Points", title: str, other_title: str) -> "Points":
        """With the coordinates matched to another table's: by name if they have the same, else by place."""
        own, wanted = ([name.casefold() for name in points.names] for points in (self, other))
        if own == wanted or len(own) != len(wanted):
            return self
        if sorted(own) == sorted(set(wanted)):
            order = [own.index(name) for name in wanted]
            return replace(self, values=self.values[:, order], names=other.names)
        first = next(column for column, name in enumerate(own) if name != wanted[column])
        warnings.warn(
            f"{title} has the column {self.names[first]!r} where {other_title} has {other.names[first]!r}. "
            "Their columns are matched by position. To match them by name, give them the same names.",
            stacklevel=2,
        )
        return self

    def densified(self, most_values: float) -> "Points":
        """Dense, if that takes no more than so many values, or if a third of them are stored anyway."""
        if isinstance(self.values, np.ndarray):
            return self
        if math.prod(self.values.shape) > max(most_values, 3 * self.values.nnz):
            return self
        check_array_size("The dense matrix", self.values.shape)
        return replace(self, values=dense(self.values))

    def latitude_first(self) -> "Points":
        """Maps put the longitude first, as x, but the haversine formula does not."""
        names = [name.casefold() for name in self.names]
        if len(names) != 2 or not (_LONGITUDE.search(names[0]) and _LATITUDE.search(names[1])):
            return self
        return replace(self, values=self.values[:, [1, 0]], names=self.names[::-1])

    def standardized(self) -> Any:
        """Each column with variance 1 and, unless the values are sparse, mean 0."""
        return fitted_scaler(self.values).transform(self.values)

    def warn_if_distances(self) -> None:
        """A matrix of distances is also a valid set of points, so the mistake would pass unseen."""
        values = self.values
        is_square = values.shape[0] == values.shape[1] > 2
        if is_square and not values.diagonal().any() and _starts_symmetric(values):
            advice = either(
                "pass --metric precomputed", 'fit with metric="precomputed". For adjacency, use read_graph'
            )
            warnings.warn(
                "The rows are read as points, but look like a matrix of distances or of adjacency. "
                f"For distances, {advice}.",
                stacklevel=2,
            )


@dataclass(frozen=True, eq=False)
class Edges:
    """A graph on the nodes ``0 … n_nodes - 1``. ``node_names`` are the file's own names for them."""

    n_nodes: int
    edges: np.ndarray
    lengths: np.ndarray
    node_names: list[str] | None = None
    label: Column | None = None
    lengths_from: str | None = None  # such as "column 3"; None if the file gave none, and all are 1
    left_out: tuple[str, ...] = ()  # the names of the file's other nodes
    min_lengths: np.ndarray | None = None
    weights: np.ndarray | None = None
    is_kept: np.ndarray | None = None  # for each of the file's nodes, if some are left out

    @property
    def carried(self) -> tuple[Column, ...]:
        names = None if self.node_names is None else Column("node", self.node_names)
        return tuple(column for column in (names, self.label) if column is not None)


def dense(values: Any) -> np.ndarray:
    """For a part of the points that is known to be small."""
    return values if isinstance(values, np.ndarray) else values.toarray()


def _starts_symmetric(values: Any) -> bool:
    return bool(np.allclose(dense(values[0]), dense(values[:, 0])))


def join_points(paths: Sequence[Path], files: Sequence[Points]) -> Points:
    """Their rows in order, with the coordinates in the order of the first file that names them."""
    named = next((number for number, file in enumerate(files) if file.names), 0)
    values = []
    for path, file in zip(paths, files, strict=True):
        if file.values.shape[1] != files[0].values.shape[1]:
            raise ValueError(
                f"{path} has {file.values.shape[1]} features, but {paths[0]} has {files[0].values.shape[1]}. "
                "The files of a stream need the same coordinates. "
                f"Set other columns aside with {option('ignore')}."
            )
        values.append(file.in_order_of(files[named], str(path), str(paths[named])).values)
    return Points(np.concatenate(values), _join_carried(files), names=files[named].names)


def _join_carried(files: Sequence[Points]) -> tuple[Column, ...]:
    """Matched by name, and by order among those of one name. A file that lacks one gets empty cells."""
    joined: dict[tuple[str, int], Column] = {}
    n_rows, start = sum(len(file.values) for file in files), 0
    for file in files:
        seen: Counter[str] = Counter()
        for column in file.carried:
            seen[key := column.name.casefold()] += 1
            whole = joined.setdefault((key, seen[key]), Column(column.name, [""] * n_rows))
            whole.values[start : start + len(file.values)] = column.values
        start += len(file.values)
    return tuple(joined.values())
