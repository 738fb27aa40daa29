"""Ordering neighbours by distance, and equally distant ones by index."""

import numpy as np

from sdpca.neighbors.compilation import inline, kernel, subroutine


@inline
def precedes(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return distance < other_distance or (distance == other_distance and index < other_index)


@inline
def insert_sorted(
    distances: np.ndarray, indices: np.ndarray, start: int, slot: int, distance: float, index: int
) -> None:
    """Put a neighbour in its place among `start..slot`, overwriting `slot`."""
    # Unsigned, to spare the innermost loop Numba's test for negative subscripts.
    place, first, one = np.uint64(slot), np.uint64(start), np.uint64(1)
    while place > first and precedes(distance, index, distances[place - one], indices[place - one]):
        distances[place], indices[place] = distances[place - one], indices[place - one]
        place -= one
    distances[place], indices[place] = distance, index


@subroutine
def sift_down(
    distances: np.ndarray, indices: np.ndarray, start: int, size: int, slot: int, distance: float, index: int
) -> None:
    """Overwrite a slot of the max-heap that begins at `start`, and restore the order below it."""
    while 2 * slot + 1 < size:
        child = start + 2 * slot + 1
        if child + 1 < start + size and precedes(
            distances[child], indices[child], distances[child + 1], indices[child + 1]
        ):
            child += 1
        if precedes(distances[child], indices[child], distance, index):
            break
        distances[start + slot], indices[start + slot] = distances[child], indices[child]
        slot = child - start
    distances[start + slot], indices[start + slot] = distance, index


@subroutine
def heapify(distances: np.ndarray, indices: np.ndarray, start: int, size: int) -> None:
    for slot in range(size // 2 - 1, -1, -1):
        sift_down(distances, indices, start, size, slot, distances[start + slot], indices[start + slot])


@kernel
def sort_rows(distances: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> None:
    """Heapsort the neighbours between each offset and the next."""
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        heapify(distances, indices, start, stop - start)
        for last in range(stop - 1, start, -1):
            distance, index = distances[last], indices[last]
            distances[last], indices[last] = distances[start], indices[start]
            sift_down(distances, indices, start, last - start, np.int64(0), distance, index)
