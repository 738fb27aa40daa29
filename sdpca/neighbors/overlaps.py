"""The Tanimoto and Hamming distances between dense rows.

Tanimoto's is Σ|xᵢ − yᵢ| / Σmax(xᵢ, yᵢ): for sets, the share of their union that they do not share. This
extension to amounts obeys the triangle inequality. The one by inner products does not. Hamming's is the share
of the columns that differ.
"""

from typing import NamedTuple, Self

import numpy as np

from sdpca.neighbors.compilation import count_bits, kernel
from sdpca.neighbors.distances import rounding_error


def are_sets(points: np.ndarray) -> bool:
    return bool(np.all((points == 0) | (points == 1)))


class Sets(NamedTuple):
    """The `Rows` of zeros and ones, 64 to a word. Their distances are those of `Amounts` or `Symbols`."""

    words: np.ndarray
    sizes: np.ndarray
    wholes: np.ndarray  # what a difference is a share of: the number of columns, or 0 for the union

    @classmethod
    def of(cls, points: np.ndarray, is_hamming: bool = False) -> Self:
        packed = np.packbits(points != 0, axis=1)
        words = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
        return cls(words, points.sum(axis=1), np.full(len(points), float(points.shape[1] * is_hamming)))

    def floors(self, others: Self) -> np.ndarray:
        distances = np.zeros((len(self.words), len(others.words)))
        counts = np.empty(len(others.words), dtype=np.int64)
        _compare_sets(self, np.ascontiguousarray(others.words.T), others.sizes, counts, distances)
        return distances

    def measure(self, row: int, others: Self, other: int, scratch: np.ndarray) -> float:
        shared = 0
        for word in range(self.words.shape[1]):
            shared += count_bits(self.words[row, word] & others.words[other, word])
        union = self.sizes[row] + others.sizes[other] - shared
        return (union - shared) / (self.wholes[row] or union) if union else 0.0


class Amounts(NamedTuple):
    """The `Rows` of any values that are not negative."""

    values: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        return cls(np.array(points), points.sum(axis=1))

    def floors(self, others: Self) -> np.ndarray:
        floors = np.zeros((len(self.values), len(others.values)))
        margin = 4 * rounding_error(self.values.shape[1])
        _bound_amounts(self, np.ascontiguousarray(others.values.T), others.sizes, margin, floors)
        return floors

    def measure(self, row: int, others: Self, other: int, scratch: np.ndarray) -> float:
        apart = union = 0.0
        for axis in range(self.values.shape[1]):
            a, b = self.values[row, axis], others.values[other, axis]
            apart += abs(a - b)
            union += a if a > b else b
        return apart / union if union else 0.0


class Symbols(NamedTuple):
    """The `Rows` of any values, for the Hamming distance. Its floors are the distances themselves."""

    values: np.ndarray

    def floors(self, others: Self) -> np.ndarray:
        counts = np.zeros((len(self.values), len(others.values)))
        _count_differences(self.values, np.ascontiguousarray(others.values.T), counts)
        return counts / self.values.shape[1]

    def measure(self, row: int, others: Self, other: int, scratch: np.ndarray) -> float:
        count = 0
        for axis in range(self.values.shape[1]):
            count += self.values[row, axis] != others.values[other, axis]
        return count / self.values.shape[1]


@kernel
def _count_differences(rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        for axis in range(len(columns)):
            value = rows[row, axis]
            for other in range(out.shape[1]):
                out[row, other] += 1.0 if value != columns[axis, other] else 0.0


@kernel
def _compare_sets(
    sets: Sets, columns: np.ndarray, sizes: np.ndarray, shared: np.ndarray, out: np.ndarray
) -> None:
    # With the other sets as columns, every inner loop vectorises.
    for row in range(len(out)):
        for other in range(len(sizes)):
            shared[other] = 0
        for word in range(len(columns)):
            bits = sets.words[row, word]
            if bits:
                for other in range(len(sizes)):
                    shared[other] += count_bits(bits & columns[word, other])
        size, whole = sets.sizes[row], sets.wholes[row]
        for other in range(len(sizes)):
            union = size + sizes[other] - shared[other]
            out[row, other] = (union - shared[other]) / (whole if whole > 0 else union if union > 0 else 1.0)


@kernel
def _bound_amounts(
    amounts: Amounts, columns: np.ndarray, sizes: np.ndarray, margin: float, out: np.ndarray
) -> None:
    """From Σmin(xᵢ, yᵢ), to which a row's zeros add nothing, so that sparse rows cost little."""
    for row in range(len(out)):
        for axis in range(len(columns)):
            value = amounts.values[row, axis]
            if value > 0:
                for other in range(len(sizes)):
                    out[row, other] += value if value < columns[axis, other] else columns[axis, other]
        size = amounts.sizes[row]
        for other in range(len(sizes)):
            shared, total = out[row, other], size + sizes[other]
            floor = 1 - shared / (total - shared) - margin if shared > 0 else (1.0 if total > 0 else 0.0)
            out[row, other] = floor if floor > 0 else 0.0
