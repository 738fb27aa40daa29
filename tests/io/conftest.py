import warnings

import pytest

from sdpca.io import ReadOptions, read_input
from sdpca.spelling import for_command_line


class Reader:
    """Reads files as the commands do, and keeps the warnings of the last one as text."""

    def __init__(self, folder):
        self.folder = folder
        self.warned = ""

    def __call__(self, text, name="table.csv", **options):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.file(name, **options)

    def file(self, name, **options):
        with warnings.catch_warnings(record=True, action="always") as caught, for_command_line():
            contents = read_input(self.folder / name, ReadOptions(**options))
        self.warned = " ".join(str(warning.message) for warning in caught)
        return contents


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)
