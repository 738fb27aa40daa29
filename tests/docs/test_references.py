import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("examples/*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
PUBLIC_MODULES = ["sdpca", "sdpca.datasets", "sdpca.kernels", "sdpca.classify", "sdpca.speech"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("name", PUBLIC_MODULES)
def test_the_api_page_lists_exactly_the_public_names(name):
    module = importlib.import_module(name)
    section = prose(ROOT / "docs/api.md").split(f"## `{name}`\n")[1].split("\n## ")[0]
    first_cells = "".join(re.findall(r"^\| (.*?) \|", section, re.M))

    assert sorted(re.findall(r"`(\w+)", first_cells)) == sorted(module.__all__)
    assert all(getattr(module, public).__doc__ for public in module.__all__)


def test_the_readme_has_the_figures_of_the_benchmarks():
    rows = re.findall(r"^\|.*?\|(.*\d s\b.*)\|$", prose(ROOT / "README.md"), re.M)
    assert rows
    assert [row for row in rows if f"|{row}|" not in prose(ROOT / "docs/benchmarks.md")] == []


def test_every_picture_is_shown():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)]+\.png)\)", prose(page))]
    assert set(ROOT.glob("docs/**/*.png")) == {(page.parent / link).resolve() for page, link in links}
