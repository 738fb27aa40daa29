"""Redraw the manual's pictures by running the examples, and write tutorial.md from the tutorial's notebook.

Examples on published data read the folder named by SDPCA_DATA. One that lacks its data or its tools is
skipped, and keeps its picture.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tarfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import nbformat
import numpy as np
import plotly.io
from nbclient import NotebookClient
from PIL import Image

DOCS = Path(__file__).resolve().parent
EXAMPLES = DOCS.parent / "examples"
GENERATED = ("overview", "choosing", "noisy_sheet", "sensors", "solver_race")
PUBLISHED = {
    "images": "points/frey_faces.npz",
    "cells": "points/pbmc700_pca.npz",
    "network": "../instances/networks/power.npz",
    "phones": "speech/arctic_slt.tar.gz",
    "speech_layers": "speech/arctic_slt.tar.gz",
}
PLOTLY = "application/vnd.plotly.v1+json"
PREFACE = "<!-- Generated. Edit examples/tutorial.ipynb, then run `make gallery ONLY=tutorial`. -->\n"
INVITATION = "To run it yourself, open the notebook [`examples/tutorial.ipynb`](../examples/tutorial.ipynb)."
WIDTH = 860


class Missing(Exception):
    """An example's data or tool is not here."""


def keep(picture: Path, folder: Path) -> None:
    """A palette makes the file about a third of the size."""
    folder.mkdir(exist_ok=True)
    colours = Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
    colours.save(folder / picture.name, optimize=True)


def published_input(name: str, scratch: Path) -> Path:
    path = Path(os.environ.get("SDPCA_DATA", ""), PUBLISHED[name]).resolve()
    if not path.exists():
        raise Missing(f"SDPCA_DATA names no folder with {PUBLISHED[name]}")
    if path.suffix == ".gz":
        with tarfile.open(path) as archive:
            archive.extractall(scratch / "corpus", filter="data")
        return scratch / "corpus"
    if name == "cells":
        # These are the principal components and the labels of scanpy's pbmc68k_reduced.
        arrays = np.load(path)
        labels = {"bulk_labels": arrays["label_names"][arrays["y"]]}
        anndata.AnnData(obs=labels, obsm={"X_pca": arrays["X"]}).write_h5ad(scratch / "cells.h5ad")
        return scratch / "cells.h5ad"
    return path


def run_example(name: str, scratch: Path) -> None:
    if name == "speech_layers" and not importlib.util.find_spec("transformers"):
        raise Missing("it needs the extra 'models'")
    if name == "solver_race" and not all(map(shutil.which, ("csdp", "dsdp5", "sdpa"))):
        raise Missing("it needs csdp, dsdp5 and sdpa")
    inputs = [published_input(name, scratch)] if name in PUBLISHED else []
    subprocess.run([sys.executable, EXAMPLES / f"{name}.py", *inputs], cwd=scratch, check=True)
    for picture in scratch.glob("*.png"):
        keep(picture, DOCS if name == "phones" else DOCS / "gallery")


def photograph(figure: dict, picture: Path) -> None:
    """Only a browser can draw a plotly figure."""
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        raise Missing("it needs Chromium")
    page, height = picture.with_suffix(".html"), figure["layout"]["height"]
    plot = plotly.io.to_html(
        figure, {"staticPlot": True}, full_html=False, default_width=WIDTH, validate=False
    )
    page.write_text(f'<meta charset="utf-8"><body style="margin: 0">{plot}', encoding="utf-8")
    # The page is our own, and the sandbox cannot start in a container.
    flags = "--headless --no-sandbox --no-first-run --hide-scrollbars --enable-unsafe-swiftshader"
    offline = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
    size = f"--window-size={WIDTH},{height + 200} --virtual-time-budget=4000"
    files = [f"--user-data-dir={picture.parent / 'profile'}", f"--screenshot={picture}", page.as_uri()]
    subprocess.run([browser, *f"{flags} {offline} {size}".split(), *files], check=True, capture_output=True)
    Image.open(picture).crop((0, 0, WIDTH, height)).save(picture)


def shown_outputs(cell: nbformat.NotebookNode, scratch: Path) -> Iterator[str]:
    for output in cell.outputs:
        if output.output_type == "stream":
            # A warning comes with the path and the line that raised it.
            text = re.sub(r"^\S+:\d+: (\w*Warning: .*)\n  .*", r"\1", output.text, flags=re.M)
            lines = [textwrap.fill(line, 90) for line in text.splitlines()]
            yield "\n".join(["```text", *lines, "```"])
        elif PLOTLY in output.data:
            picture = scratch / f"{cell.metadata.picture}.png"
            photograph(output.data[PLOTLY], picture)
            keep(picture, DOCS / "tutorial")
            yield f"![{cell.metadata.alt}](tutorial/{picture.name})"
        elif output.output_type == "execute_result":
            yield output.data.get("text/html") or f"```text\n{output.data['text/plain']}\n```"


def write_tutorial(scratch: Path) -> None:
    notebook = nbformat.read(EXAMPLES / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, coalesce_streams=True).execute(cwd=scratch)
    parts = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            parts.append(cell.source.replace("](../docs/", "]("))
        else:
            parts += [f"```python\n{cell.source}\n```", *shown_outputs(cell, scratch)]
    parts[0] += f"\n\n{INVITATION}\n\n{PREFACE}".rstrip()
    (DOCS / "tutorial.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def main() -> None:
    every = ["tutorial", *GENERATED, *PUBLISHED]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"Some of {', '.join(every)}. By default, all.")
    names = parser.parse_args().names
    if unknown := set(names) - set(every):
        parser.error(f"There is no example {min(unknown)!r}. Choose from {', '.join(every)}.")
    for name in names or every:
        sys.stderr.write(f"== {name}\n")
        with TemporaryDirectory() as scratch:
            try:
                write_tutorial(Path(scratch)) if name == "tutorial" else run_example(name, Path(scratch))
            except Missing as reason:
                sys.stderr.write(f"Skipped: {reason}.\n")


if __name__ == "__main__":
    main()
