"""Embed the single cells of an AnnData, and colour them by type. This needs the extra "anndata".

The gallery uses 700 blood cells from 10x Genomics and Zheng et al. (2017). They are published with scanpy:
scanpy.datasets.pbmc68k_reduced().write_h5ad("pbmc.h5ad") makes the file.
"""

import argparse

import anndata
from matplotlib.figure import Figure

import sdpca

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cells", help="An .h5ad file.")
parser.add_argument("--label", default="bulk_labels", help="The column of obs with the cell types.")
parser.add_argument("--output", default="cells.png")
options = parser.parse_args()

adata = anndata.read_h5ad(options.cells)
model = sdpca.MVU(refine="neighbors").fit(adata)
print(f"{model.solution_.status}, with a gap of {model.solution_.gap:.1e}.")

figure = Figure(figsize=(9, 4.8), layout="constrained")
axes = figure.add_subplot(aspect="equal")
types = adata.obs[options.label]
for name in sorted(types.dropna().unique()):
    axes.scatter(*adata.obsm["X_mvu"][types == name].T, s=14, linewidths=0, label=name)
axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, markerscale=2)
axes.set_axis_off()
figure.savefig(options.output, bbox_inches="tight")
