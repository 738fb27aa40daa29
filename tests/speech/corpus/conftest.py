import os
from pathlib import Path

import numpy as np
import pytest
import soundfile


class Folder:
    """Builds a corpus in a temporary folder."""

    def __init__(self, path):
        self.path = path

    def file(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def audio(self, *names, rate=16_000, samples=None, format="WAV", subtype=None):
        """One second of silence, unless there are samples."""
        for name in names:
            with self.file(name, b"").open("wb") as stream:
                data = np.zeros(rate, np.int16) if samples is None else samples
                soundfile.write(stream, data, rate, subtype, format=format)
        return self.path / names[0]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "corpus").mkdir()
    return Folder(tmp_path / "corpus")


@pytest.fixture
def formats():
    if "SDPCA_DATA" not in os.environ:
        pytest.skip("SDPCA_DATA does not name a folder of real data")
    return Path(os.environ["SDPCA_DATA"]).resolve() / "formats"
