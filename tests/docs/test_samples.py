"""The manual's samples run as they are printed. A page's samples share a folder, and go in order."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from sdpca.cli import main
from sdpca.datasets import swiss_roll
from sdpca.unfolding import registry

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("examples/*.md"), *sorted(ROOT.glob("docs/*.md"))]
PAGES.remove(ROOT / "docs/tutorial.md")  # It is written from a notebook, which has its own test.
RATE, PHONE_SAMPLES = 8000, 1000
RESONANCES = {"aa": 700, "ih": 2200, "sh": 3400}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    lines = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    return [words for words in lines if words[:1] in (["sdpca"], ["csdp"])]


def pages_with(samples):
    pages = [page for page in PAGES if samples(page)]
    return pytest.mark.parametrize("page", pages, ids=[str(page.relative_to(ROOT)) for page in pages])


def write_recording(path, rng):
    phones = rng.permutation(2 * list(RESONANCES))
    poles = [0.97 * np.exp(2j * np.pi * RESONANCES[phone] / RATE) for phone in phones]
    sounds = [lfilter([1], np.poly([z, z.conjugate()]), rng.standard_normal(PHONE_SAMPLES)) for z in poles]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.concatenate([0.1 * sound / sound.std() for sound in sounds]), RATE)
    lines = [f"{i * PHONE_SAMPLES} {(i + 1) * PHONE_SAMPLES} {phone}\n" for i, phone in enumerate(phones)]
    path.with_suffix(".phn").write_text("".join(lines))


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch, stand_in_model):
    """Small stand-ins for the files that the samples name."""
    monkeypatch.chdir(tmp_path)
    points, rng = swiss_roll(60)[0], np.random.default_rng(0)
    for name in ("points", "new", "monday", "tuesday", "wednesday"):
        np.savetxt(
            f"{name}.csv", points + rng.normal(0, 0.1, points.shape), "%g", ",", header="x,y,z", comments=""
        )
    for name in ("points", "big", "frames", "video"):
        np.save(name, swiss_roll(300)[0])
    np.savez("frames", X=swiss_roll(300)[0], utterance=np.arange(300) // 30)
    wines = [
        f"{'red' if x > 0 else 'white'},{2000 + i % 9},{i},{x},{y},{z}" for i, (x, y, z) in enumerate(points)
    ]
    Path("wine.csv").write_text("\n".join(["variety,year,lot,acid,sugar,alcohol", *wines]))
    Path("roads.edges").write_text("ash birch 2\nbirch cedar 1\ncedar ash 2.5\ncedar elm 4\n")
    Path("ranges.csv").write_text("source,target,range\ne,a,5\ne,b,5\ne,c,5\n")
    Path("anchors.csv").write_text("node,x,y\na,0,0\nb,6,0\nc,0,8\n")
    write_recording(Path("new.wav"), rng)
    for corpus in ("arctic_slt", "an4", "fsdd", "TIMIT", "labelled", "new", "test", "clean", "telephone"):
        for speaker in ("ann", "bob"):
            for take in range(3):
                write_recording(Path(corpus, speaker, f"{take}_{speaker}_{corpus[0]}.wav"), rng)
    speakers = [
        f"{speaker}/{take}_{speaker}_a.wav,{speaker},{gender}"
        for speaker, gender in (("ann", "f"), ("bob", "m"))
        for take in range(3)
    ]
    Path("speakers.csv").write_text("\n".join(["path,speaker,gender", *speakers]))


@pages_with(lambda page: blocks(page, "python"))
def test_python_samples_run(page, monkeypatch):
    monkeypatch.setattr(registry, "SOLVERS", dict(registry.SOLVERS))  # A sample adds one.
    namespace = {"__name__": __name__}
    for number, block in enumerate(blocks(page, "python"), 1):
        exec(compile(block, f"{page.name}, sample {number}", "exec"), namespace)


@pages_with(commands)
def test_commands_run(page, capfd):
    for program, *words in commands(page):
        if program != "sdpca":
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")
            code = subprocess.run([program, *words]).returncode
        elif "--memory-limit" in words:  # It may count all that the process holds.
            code = subprocess.run([sys.executable, "-m", "sdpca", *words]).returncode
        else:
            # The sample's cluster is not ours to call. Help still refuses an unknown option.
            code = main([*words, "--help"] if "--scheduler" in words else words)
        assert code == 0, (words, capfd.readouterr().err)
