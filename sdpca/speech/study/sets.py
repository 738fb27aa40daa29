"""Feature sets measured on the same frames, with the neighbours in time left out."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sdpca.dimension import intrinsic_dimension
from sdpca.dimension.cleaning import TooFewPointsError
from sdpca.speech.features import Frames
from sdpca.speech.study.accuracy import Exam
from sdpca.speech.study.results import Accuracies, Dimension, Unsupported

# With fewer, the interval would rest on next to nothing.
_FEWEST_UTTERANCES = 5


def measure(frames: Frames, rows: np.ndarray, points: np.ndarray, **options: Any) -> Dimension:
    """`points` stand for the given rows of the frames. Options go to `intrinsic_dimension`."""
    utterances = frames.utterance[rows]
    sizes = np.bincount(utterances)
    if np.count_nonzero(sizes) >= _FEWEST_UTTERANCES and 2 * sizes.max() <= len(rows):
        return measure_groups(points, utterances, **options)
    # A few long recordings: a window in time takes the place of the utterance.
    return measure_groups(points, None, times=rows * frames.hop, **options)


def measure_groups(
    points: np.ndarray, groups: np.ndarray | None, *, by_size: bool = False, **options: Any
) -> Dimension:
    """Without the costly estimates from smaller samples, unless `by_size` asks for them."""
    if len(points) == 0:
        return Unsupported("There are no frames but digital silence.")
    try:
        return intrinsic_dimension(points, groups, by_size=by_size, **options)
    except TooFewPointsError as error:
        return Unsupported(str(error))


# The frames whose neighbourhoods give the dimension. In hundreds of columns, that search is most of the time.
_N_MEASURED = 500


class Measured(NamedTuple):
    name: str
    n_columns: int
    dimension: Dimension
    accuracy: Accuracies


def measure_sets(
    frames: Frames, sets: Iterable[tuple[str, np.ndarray]], *, n_queries: int = 10_000, random_state: int = 0
) -> Iterator[Measured]:
    """The dimension, without controls, and the accuracy of each named array with a row for every frame.

    All sets get the same `n_queries` frames to classify, and the same seed. Only one is held at a time.
    """
    exam = Exam(frames, n_queries, np.random.default_rng(random_state))
    rows = np.flatnonzero(~frames.floored)
    options = {"quick": True, "by_size": False, "n_queries": _N_MEASURED, "random_state": random_state}
    for name, values in sets:
        dimension = measure(frames, rows, values[rows], **options)
        yield Measured(name, values.shape[1], dimension, exam.score(values))
