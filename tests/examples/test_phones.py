import os
import re
import runpy
import sys
import tarfile
from pathlib import Path

import pytest
from matplotlib.image import imread

pytestmark = pytest.mark.slow


@pytest.mark.skipif("SDPCA_DATA" not in os.environ, reason="SDPCA_DATA does not name a folder of real data")
def test_the_short_form_separates_the_phones(tmp_path, monkeypatch, capsys):
    with tarfile.open(Path(os.environ["SDPCA_DATA"], "speech", "arctic_slt.tar.gz")) as archive:
        archive.extractall(tmp_path, [each for each in archive if "_a00" in each.name], filter="data")
    picture = tmp_path / "phones.png"
    monkeypatch.setattr(sys, "argv", ["phones.py", str(tmp_path), "--short", "--output", str(picture)])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "phones.py", run_name="__main__")

    local, _, narrow = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert local > 75 and local > narrow
    assert imread(picture)[..., :3].std() > 0.05
