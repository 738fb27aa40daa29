import pytest

from sdpca.neighbors.stored import layout, sources


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch, tmp_path):
    """A few thousand points then make dozens of blocks, in several rounds of dividing."""
    monkeypatch.setattr(layout, "_MOST_IN_A_BLOCK", 200)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def limit_for(monkeypatch):
    """The memory limit that leaves room for so many bytes of arrays, whatever this process holds."""
    monkeypatch.setattr(sources, "resident_bytes", lambda: 0)
    return lambda room: sources._RESERVE + sources._SLACK * room
