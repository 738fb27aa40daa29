import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from sdpca.cli import main

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture
def notebook():
    return nbformat.read(ROOT / "examples/tutorial.ipynb", as_version=4)


def test_the_notebook_runs_and_shows_what_its_text_says(notebook, tmp_path, monkeypatch):
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    bundles = [output.data for output in outputs if "data" in output]
    figures = [bundle[kind] for bundle in bundles for kind in bundle if "plotly" in kind]
    assert len(figures) == sum("picture" in cell.metadata for cell in notebook.cells)
    assert all(figure["data"] for figure in figures)
    pages = [bundle.get("text/html", "") for bundle in bundles]
    assert sum('<progress value="1.000"' in page for page in pages) == 1
    assert any("<table" in page and "solved" in page for page in pages)

    printed = "".join(output.text for output in outputs if output.output_type == "stream")
    assert re.findall(r"(\w+Warning):", printed) == ["FoldWarning"]
    plain, refined = map(float, re.findall(r"trustworthiness ([\d.]+)", printed))
    assert plain < 0.9 < 0.98 < refined
    low, high = map(float, re.search(r"views: .* range ([\d.]+) to ([\d.]+)", printed).groups())
    assert low < 2 < high

    monkeypatch.chdir(tmp_path)
    Path("digits.html").unlink()
    (command,) = re.findall(r"^sdpca (embed .*)", notebook.cells[-1].source, re.M)
    assert main(shlex.split(command)) == 0
    assert Path("digits.html").exists()


def test_the_notebook_is_committed_without_outputs(notebook):
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_the_page_has_the_cells_of_the_notebook(notebook):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    for cell in notebook.cells:
        _, found, page = page.partition(cell.source.replace("](../docs/", "]("))
        assert found, f"Run `make gallery ONLY=tutorial`. The page lacks:\n{cell.source}"
