"""Lower bounds on the distances between sparse rows, from an inverted index in single precision.

A sum over the columns, such as Σ(xᵢ − yᵢ)², is the two rows' own sums, their *sizes*, less an *overlap* in
each column that both store. A query therefore visits only the rows that share a column with it. The
difference cancels, but its error is below (m + 4)·2⁻²³ times the sizes for m shared columns, and each size is
lowered by more than that. The result, a *score*, only decides which pairs are measured.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sdpca.neighbors.compilation import inline, kernel, prefetch, subroutine
from sdpca.neighbors.ranking import insert_in_heap, precedes
from sdpca.neighbors.sparse_points import (
    EUCLIDEAN,
    HAMMING,
    MANHATTAN,
    MINKOWSKI,
    TANIMOTO,
    Entries,
    SparsePoints,
    by_entry,
    with_values,
)

# A column that this share of the rows store, as common words are, is kept whole: vector instructions then
# pass over its zeros faster than single ones skip them.
_FREQUENT = 0.2
_ROUNDOFF, _UNDERFLOW, _LARGEST_SIZE = 2.0**-22, 2.0**-120, 2.0**120
_TERM_EXPONENT = 80
_RUN = 64
# Lists are short and scattered, so each is asked for this many columns before it is read.
_AHEAD = 2


class Terms(NamedTuple):
    """Rows in single precision, with their columns numbered as the screen does: the frequent ones first."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    sizes: np.ndarray
    extras: np.ndarray  # √width times the fill, or for Tanimoto the sum of the values


class Postings(NamedTuple):
    """A block of the references, by column."""

    first: int
    frequent: np.ndarray  # (n_frequent, n_rows)
    starts: np.ndarray  # of each other column's entries
    rows: np.ndarray
    values: np.ndarray
    sizes: np.ndarray
    extras: np.ndarray
    kind: int
    p: float


class Shortlists(NamedTuple):
    """For each row, a heap of the lowest scores so far."""

    scores: np.ndarray
    indices: np.ndarray
    worst: np.ndarray  # the top of each heap, side by side
    groups: np.ndarray


class Screen:
    """The references' `terms` and `postings`, block by block. A block has at most 2¹⁶ rows."""

    def __init__(self, points: SparsePoints, kind: int, p: float, block_size: int) -> None:
        matrix, self.kind, self.width = points.matrix, kind, points.shape[1]
        self.p = 1.0 if kind in (TANIMOTO, HAMMING) else p
        counts = np.bincount(matrix.indices, minlength=self.width)
        self._n_used = int(np.count_nonzero(counts))
        self._n_frequent = int(np.count_nonzero(counts > _FREQUENT * len(points)))
        # The columns that no reference stores share one number, whose list is empty.
        self._numbers = np.full(self.width, self._n_used, dtype=np.int32)
        used = np.flatnonzero(counts)
        self._numbers[used[np.argsort(-counts[used], kind="stable")]] = np.arange(self._n_used)
        largest = max(matrix.data.max(initial=0), -matrix.data.min(initial=0)) + np.abs(points.fill).max()
        self._exponent = int(_TERM_EXPONENT / self.p) - int(np.frexp(largest)[1]) - 1
        self._origin = None if kind == HAMMING else _origin(points[:: 1 + len(points) // 64])
        firsts = range(0, len(points), block_size)
        self.terms = [self.terms_of(Entries.of(points[at : at + block_size], kind, p)) for at in firsts]
        self.postings = [
            self._inverted(terms, first) for terms, first in zip(self.terms, firsts, strict=True)
        ]

    @np.errstate(over="ignore", invalid="ignore", under="ignore")
    def terms_of(self, rows: Entries) -> Terms:
        n_rows = len(rows.fill)
        matrix = sparse.csr_array((rows.values, rows.columns, rows.starts), shape=(n_rows, self.width))
        if self.kind == HAMMING:
            # Rounding may make two values equal, which only lowers a score. It must not make one vanish.
            values = matrix.data.astype(np.float32)
            values[values == 0] = 1
            sizes, extras = np.diff(matrix.indptr), np.zeros(n_rows)
        else:
            extras = matrix.sum(axis=1) if self.kind == TANIMOTO else rows.fill * np.sqrt(self.width)
            extras = np.ldexp(extras, self._exponent)
            matrix = _without_fill(matrix, rows.fill)
            if self._origin is not None:
                matrix = matrix - sparse.csr_array(np.ones((n_rows, 1))) @ self._origin
            values = np.ldexp(matrix.data, self._exponent)
            sizes = with_values(matrix, np.abs(values) ** self.p).sum(axis=1)
            # For centred rows x + a and y + b, the squared distance is |x − y|² − width·(a − b)².
            of_fill = extras**2 if self.kind == EUCLIDEAN else 0.0
            n_terms = np.diff(matrix.indptr) + 8 + 2 * self.p
            fits = (sizes + of_fill < _LARGEST_SIZE) & (np.abs(extras) < _LARGEST_SIZE)
            sizes = sizes - of_fill - n_terms * (_ROUNDOFF * (sizes + of_fill) + _UNDERFLOW)
            if not fits.all():
                # A query that dwarfs the references is measured against them all.
                sizes[~fits], extras[~fits], values[by_entry(matrix, ~fits)] = -np.inf, 0, 0
        singles = (each.astype(np.float32, copy=False) for each in (values, sizes, extras))
        return Terms(matrix.indptr.astype(np.int64), self._numbers[matrix.indices], *singles)

    def scores(self, terms: Terms, postings: Postings) -> np.ndarray:
        scores = np.empty((len(terms.sizes), len(postings.sizes)), dtype=np.float32)
        _score_all(terms, postings, scores)
        return scores

    @np.errstate(over="ignore")
    def floors(self, scores: np.ndarray) -> np.ndarray:
        """At most the distances that would be measured."""
        sums = np.maximum(scores, 0, dtype=np.float64)
        if self.kind in (TANIMOTO, HAMMING):
            return sums / self.width if self.kind == HAMMING else sums
        return np.ldexp(sums ** (1 / self.p), -self._exponent)

    def _inverted(self, terms: Terms, first: int) -> Postings:
        shape, n_frequent = (len(terms.sizes), self._n_used + 1), self._n_frequent
        by_column = sparse.csr_array((terms.values, terms.columns, terms.starts), shape=shape).tocsc()
        frequent, rest = by_column[:, :n_frequent].T.toarray(order="C"), by_column[:, n_frequent:]
        lists = rest.indptr.astype(np.uint32), rest.indices.astype(np.uint16), rest.data
        return Postings(first, frequent, *lists, terms.sizes, terms.extras, self.kind, self.p)


def _without_fill(matrix: sparse.csr_array, fill: np.ndarray) -> sparse.csr_array:
    return with_values(matrix, matrix.data - by_entry(matrix, fill)) if fill.any() else matrix


def _origin(sample: SparsePoints) -> sparse.csr_array | None:
    """The medians of columns that lie far from 0, such as years. They would swamp the sizes."""
    matrix = _without_fill(sample.matrix, sample.fill)
    columns, counts = np.unique(matrix.indices, return_counts=True)
    columns = columns[counts > len(sample) / 2]
    values = matrix[:, columns].toarray()
    medians = np.median(values, axis=0)
    is_far = np.abs(medians) > 4 * np.median(np.abs(values - medians), axis=0)
    if not is_far.any():
        return None
    return sparse.csr_array((medians[is_far], columns[is_far], [0, is_far.sum()]), shape=(1, sample.shape[1]))


@kernel
def _score_all(terms: Terms, postings: Postings, out: np.ndarray) -> None:
    for row in range(len(out)):
        _score(terms, row, postings, out[row])


@subroutine
def _score(terms: Terms, row: int, postings: Postings, scores: np.ndarray) -> None:
    size, extra, kind = terms.sizes[row], terms.extras[row], postings.kind
    pull = extra + extra if kind == EUCLIDEAN else np.float32(0)
    for other in range(len(scores)):
        scores[other] = size + postings.sizes[other] + pull * postings.extras[other]
    # Each call is compiled for its own constant.
    if kind == EUCLIDEAN:
        _subtract_overlaps(terms, row, postings, scores, EUCLIDEAN)
    elif kind == HAMMING:
        _subtract_overlaps(terms, row, postings, scores, HAMMING)
    elif kind == MINKOWSKI:
        _subtract_overlaps(terms, row, postings, scores, MINKOWSKI)
    else:
        _subtract_overlaps(terms, row, postings, scores, MANHATTAN)
    if kind == TANIMOTO:
        # Σmax(x, y) is half of Σx + Σy + Σ|x − y|.
        for other in range(len(scores)):
            apart = scores[other] if scores[other] > 0 else np.float32(0)
            doubled_union = extra + postings.extras[other] + apart + np.float32(_UNDERFLOW)
            scores[other] = apart * np.float32(2 - 8 * _ROUNDOFF) / doubled_union


@inline
def _subtract_overlaps(terms: Terms, row: int, postings: Postings, scores: np.ndarray, kind: int) -> None:
    n_frequent, p = len(postings.frequent), postings.p
    for entry in range(terms.starts[row], terms.starts[row + 1]):
        if entry + _AHEAD < len(terms.columns) and terms.columns[entry + _AHEAD] >= n_frequent:
            ahead = np.int64(postings.starts[terms.columns[entry + _AHEAD] - n_frequent])
            for step in 0, 32:
                prefetch(postings.rows, ahead + step)
                prefetch(postings.values, ahead + step)
                prefetch(postings.values, ahead + step + 16)
        column, value = terms.columns[entry], terms.values[entry]
        if column < n_frequent:
            whole = postings.frequent[column]
            for other in range(len(scores)):
                scores[other] -= _overlap(value, whole[other], kind, p)
        else:
            start, stop = postings.starts[column - n_frequent], postings.starts[column - n_frequent + 1]
            for place in range(np.uint64(start), np.uint64(stop)):
                scores[postings.rows[place]] -= _overlap(value, postings.values[place], kind, p)


@inline
def _overlap(a: np.float32, b: np.float32, kind: int, p: float) -> np.float32:
    if kind == EUCLIDEAN:
        return (a + a) * b
    if kind == HAMMING:
        return np.float32(b != 0) + np.float32(a == b)
    if kind == MANHATTAN:
        return abs(a) + abs(b) - abs(a - b)
    if b == 0 or (a < 0) != (b < 0):
        # With opposite signs it is negative, and may be too large for the bound on the error.
        return np.float32(0)
    x, y = np.float64(a), np.float64(b)
    return np.float32(abs(x) ** p + abs(y) ** p - abs(x - y) ** p)


@kernel
def shortlist(
    terms: Terms,
    first: int,
    postings: Postings,
    lists: Shortlists,
    reference_groups: np.ndarray,
    is_mutual: bool,
    scores: np.ndarray,
) -> None:
    """Offer a block of references to the queries from `first` on, and if `is_mutual`, those to them."""
    n_others = len(scores)
    theirs = lists.worst[postings.first :]
    for row in range(len(terms.sizes)):
        _score(terms, row, postings, scores)
        query = first + row
        for start in range(0, n_others, _RUN):
            # Nearly all runs hold nothing of interest. Testing one without a branch lets it vectorise.
            run, worst, found = scores[start : start + _RUN], lists.worst[query], False
            if is_mutual:
                limits = theirs[start:]
                for step in range(len(run)):
                    found |= (run[step] <= worst) | (run[step] <= limits[step])
            else:
                for step in range(len(run)):
                    found |= run[step] <= worst
            for step in range(len(run) if found else 0):
                other = postings.first + start + step
                if run[step] <= lists.worst[query] and lists.groups[query] != reference_groups[other]:
                    _offer(lists, query, run[step], other)
                if (
                    is_mutual
                    and run[step] <= lists.worst[other]
                    and lists.groups[other] != reference_groups[query]
                ):
                    _offer(lists, other, run[step], query)


@subroutine
def _offer(lists: Shortlists, row: int, score: float, index: int) -> None:
    size = len(lists.scores) // len(lists.worst)
    top = row * size
    if precedes(score, index, lists.scores[top], lists.indices[top]):
        insert_in_heap(lists.scores, lists.indices, top, size, size, score, index)
        lists.worst[row] = lists.scores[top]
