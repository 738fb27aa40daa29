import gzip

import numpy as np
import pytest

from sdpca.io import limits
from sdpca.io.faults import refuse_if_trial_crashes
from sdpca_solvers import available


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(limits, "available_bytes", lambda: 10**7)


def test_small_files_that_unpack_past_free_memory_are_refused(read, little_memory):
    with pytest.raises(ValueError, match=r"text needs 0\.02 GB .* 0\.01 GB are free"):
        read(gzip.compress(b"1,2\n" * 100_000), "points.csv.gz")
    np.savez_compressed(read.folder / "points.npz", X=np.zeros((2000, 2000), np.uint8))
    with pytest.raises(ValueError, match=r"'X' needs 0\.03 GB"):
        read.file("points.npz")


def test_an_endless_line_is_refused(read):
    with pytest.raises(ValueError, match="line has more than 16,777,216 characters"):
        read(b"1," * 2**23 + b"1")


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/job",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_free_memory_is_what_a_container_leaves(tmp_path, monkeypatch, line, folder, names):
    limit, use, idle = names
    active = idle.replace("inactive", "active")
    (tmp_path / "own").write_text(line)
    (tmp_path / folder).mkdir()
    for name, text in {
        limit: "1000\n",
        use: "700\n",
        "memory.stat": f"{idle} 20\n{active} 30\nshmem 9\n",
    }.items():
        (tmp_path / folder / name).write_text(text)
    monkeypatch.setattr(available, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(available, "_GROUPS", tmp_path)

    assert available.available_bytes() == 350


@pytest.mark.parametrize(
    ("script", "seconds", "message"),
    [("import os; os._exit(139)", None, "it crashes a library"), ("while True: pass", 0.2, "not through it")],
)
def test_a_library_that_dies_or_loops_on_a_file_does_so_elsewhere(script, seconds, message):
    with pytest.raises(ValueError, match=message):
        refuse_if_trial_crashes("a library", script, [], seconds)
