"""Tables, arrays and edge lists in; embeddings out, atomically.

Readers raise ``ValueError`` for a file they cannot read with certainty, and announce by ``UserWarning``
whatever they skip or set aside.
"""

from sdpca.io.contents import Column, Edges, Points, ReadOptions
from sdpca.io.points import read_points
from sdpca.io.reading import read_input
from sdpca.io.storage.atomic import check_outputs, write_files
from sdpca.io.writing import write_embedding

__all__ = [
    "Column",
    "Edges",
    "Points",
    "ReadOptions",
    "check_outputs",
    "read_input",
    "read_points",
    "write_embedding",
    "write_files",
]
