"""The data of the demo. Nothing is downloaded."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sdpca.datasets.manifolds import swiss_roll

# Dense enough that no point has one of its ten nearest neighbours on another turn of the roll.
_ROLL_POINTS = 2000


class Example(NamedTuple):
    title: str
    points: np.ndarray
    label_name: str
    labels: np.ndarray


def demo_examples() -> Iterator[Example]:
    points, position = swiss_roll(_ROLL_POINTS)
    yield Example("Swiss roll", points, "distance along the roll", position[:, 0])

    from sklearn.datasets import load_digits

    images, digits = load_digits(return_X_y=True)
    yield Example("Handwritten digits", images, "digit", digits)
