"""Ordering neighbours by distance, and equally distant ones by index."""

import numpy as np

from sdpca.neighbors.compilation import BATCH_SIZE, count_below, inline, kernel, new_batch, subroutine

_LAST_KEY = 2**31 - 1


@inline
def precedes(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return distance < other_distance or (distance == other_distance and index < other_index)


@inline
def order_roughly(distances: np.ndarray, size: int, order: np.ndarray) -> None:
    """Fill `order` with the first `size` slots of a batch, by distance to about five digits.

    Counting ranks takes no branches, and mispredicted branches are most of the cost of a short sort.
    """
    keys = new_batch(np.int32)
    for slot in range(BATCH_SIZE):
        # The bits of a distance sort as it does. With the slot in the lowest, no two keys are equal.
        leading_bits = np.float64(distances[slot]).view(np.int64) >> 32
        keys[slot] = (leading_bits & -BATCH_SIZE) | slot if slot < size else _LAST_KEY
    for slot in range(size):
        order[count_below(keys, keys[slot])] = slot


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


@inline
def insert_in_heap(
    distances: np.ndarray,
    indices: np.ndarray,
    start: int,
    size: int,
    capacity: int,
    distance: float,
    index: int,
) -> None:
    """Add a neighbour, displacing the worst if there is no room. The heap is ordered only once it is full."""
    if size == capacity:
        _sift_down(distances, indices, start, size, 0, distance, index)
    else:
        distances[start + size], indices[start + size] = distance, index
        if size + 1 == capacity:
            _heapify(distances, indices, start, capacity)


@subroutine
def _sift_down(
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
def _heapify(distances: np.ndarray, indices: np.ndarray, start: int, size: int) -> None:
    for slot in range(size // 2 - 1, -1, -1):
        _sift_down(distances, indices, start, size, slot, distances[start + slot], indices[start + slot])


@kernel
def sort_rows(distances: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> None:
    """Heapsort the neighbours between each offset and the next."""
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        _heapify(distances, indices, start, stop - start)
        for last in range(stop - 1, start, -1):
            distance, index = distances[last], indices[last]
            distances[last], indices[last] = distances[start], indices[start]
            _sift_down(distances, indices, start, last - start, 0, distance, index)
