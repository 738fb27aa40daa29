"""What the site adds to the Markdown that GitHub shows: the reference, linked source files, and MathML."""

import html
import importlib
import inspect
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
PUBLIC_MODULES = ("sdpca", "sdpca.datasets", "sdpca.kernels", "sdpca.classify", "sdpca.speech")
# A fenced block is matched first, so that nothing inside it is taken for a link.
LINK = re.compile(r"^```.*?^```|\]\((?!\w+:)(?P<path>[^)#\s]+)", re.M | re.S)
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)
# Browsers would stretch an opening bar to the height of the whole formula, but not the closing one.
NORM_BAR = re.compile(r"<m[oi]>(&#x02016;|&#x0007C;)</m[oi]>")
# What the reference puts after a parameter that has a type and no description.
IDLE_DASH = re.compile(r'–\s*<div class="doc-md-description">\s*</div>')


def public_names() -> Iterator[tuple[str, str, str]]:
    """Each public name with its module and the place of its definition, which lazy loading hides."""
    for module_name in PUBLIC_MODULES:
        module = importlib.import_module(module_name)
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            is_defined = inspect.isclass(value) or inspect.isroutine(value)
            yield module_name, name, f"{value.__module__ if is_defined else module_name}.{name}"


def reference_pages() -> dict[str, str]:
    pages = {name: f"# {name}\n\n{importlib.import_module(name).__doc__}\n" for name in PUBLIC_MODULES}
    # A name that two modules offer is described under the more special one.
    owners = {home: module for module, _, home in public_names()}
    for module, name, home in public_names():
        if owners[home] == module:
            pages[module] += f"\n::: {home}\n"
        else:
            pages[module] += f"\n## `{name}`\n\nThe same as [`{owners[home]}.{name}`][{home}].\n"
    return pages


def link_names(index: str) -> str:
    """Makes each name in the first column of the API index a link to its entry."""
    homes = {name: home for _, name, home in public_names()}

    def link(match: re.Match) -> str:
        return f"[{match[0]}][{homes[match[1]]}]" if match[1] in homes else match[0]

    return re.sub(r"^\| .*? \|", lambda cell: re.sub(r"`(\w+)`", link, cell[0]), index, flags=re.M)


def site_path(path: str) -> str:
    """Where a file or folder of the repository lies in the site."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    is_download = Path(path).suffix in (".ipynb", ".png")
    # MkDocs would hide a name that starts with a dot, and would make a README its folder's index.
    name = re.sub(r"(^|/)\.", r"\1", path)
    return f"source/{name}" if is_download else f"source/{name.replace('.', '-')}.md"


def source_page(path: str) -> str:
    source = ROOT / path
    if source.is_dir():
        names = sorted(each.name for each in source.iterdir() if not each.name.startswith((".", "__")))
        return f"# {path}\n\n" + "".join(f"- [`{name}`]({source.name}/{name})\n" for name in names)
    text = source.read_text(encoding="utf-8")
    return text if source.suffix == ".md" else f"# `{path}`\n\n````{source.suffix[1:]}\n{text}````\n"


def relink(text: str, path: str, outside: list[str]) -> str:
    """Points the links of the repository's `path` into the site, and notes the targets outside docs/."""

    def replace(match: re.Match) -> str:
        if not match["path"]:
            return match[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), match["path"]))
        if target.startswith("..") or not (ROOT / target).exists():
            return match[0]  # MkDocs reports it.
        if not target.startswith("docs/"):
            outside.append(target)
        return "](" + posixpath.relpath(site_path(target), posixpath.dirname(site_path(path)) or ".")

    return LINK.sub(replace, text)


def on_config(config: MkDocsConfig) -> None:
    config.nav[-1]["Reference"] += [f"reference/{name}.md" for name in PUBLIC_MODULES]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    outside: list[str] = []
    for file in files.documentation_pages():
        text = relink(file.content_string, f"docs/{file.src_uri}", outside)
        file.content_string = link_names(text) if file.src_uri == "api.md" else text
    while outside:
        path = outside.pop()
        name = site_path(path)
        if files.get_file_from_path(name):
            continue
        if name.endswith(".md"):
            content = "---\nsearch: {exclude: true}\n---\n" + relink(source_page(path), path, outside)
        else:
            content = (ROOT / path).read_bytes()
        files.append(File.generated(config, name, content=content, inclusion=InclusionLevel.NOT_IN_NAV))
    for name, text in reference_pages().items():
        files.append(File.generated(config, f"reference/{name}.md", content=text))
    return files


def on_page_content(content: str, page: Page, **_: object) -> str:
    """Browsers draw MathML themselves, so formulas need no script."""

    def replace(match: re.Match) -> str:
        # The converter knows this environment only by its other name.
        latex = html.unescape(match[2]).replace("{aligned}", "{align*}")
        formula = convert(latex, display="block" if match[1] == "div" else "inline")
        formula = NORM_BAR.sub(r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>', formula)
        return f'<{match[1]} class="formula">{formula}</{match[1]}>'

    return FORMULA.sub(replace, IDLE_DASH.sub("", content))
