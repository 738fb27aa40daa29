"""The site builds strictly, has every public name, and asks nothing of the network."""

import html
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

pytest.importorskip("mkdocs", reason="The site needs the extra 'docs'")

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return {path.relative_to(site).as_posix(): path.read_text("utf-8") for path in site.rglob("*.html")}


def test_no_page_loads_anything_from_the_web(pages):
    remote = re.compile(r"""<(?:script|link|img|iframe)\b[^>]*\b(?:src|href)=["']?(?:https?:)?//[^>]*""")
    assert [tag for page in pages.values() for tag in remote.findall(page)] == []


@pytest.mark.parametrize("suffix", ["", ".datasets", ".kernels", ".classify", ".speech"])
def test_the_reference_has_a_heading_for_each_public_name(pages, suffix):
    headings = re.findall(r"<h2 .*?</h2>", pages[f"reference/sdpca{suffix}.html"], re.S)
    names = [re.search(r"\w+", html.unescape(re.sub(r"<.*?>", " ", heading)))[0] for heading in headings]
    assert sorted(names) == sorted(importlib.import_module(f"sdpca{suffix}").__all__)


def test_formulas_are_converted_whole(pages):
    formulas = [formula for page in pages.values() for formula in re.findall(r"<math.*?</math>", page, re.S)]
    assert len(formulas) > 50
    # The converter passes on any command or column mark that it does not know.
    assert [formula for formula in formulas if re.search(r"\\[a-zA-Z]|>&(amp;)?<", formula)] == []
    assert [name for name, page in pages.items() if 'class="arithmatex"' in page] == []
