"""Noise links the turns of a Swiss roll. robust=True finds the false edges and unfolds without them."""

import argparse

import numpy as np
from matplotlib.figure import Figure

import sdpca
from sdpca.datasets import swiss_roll

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--points", type=int, default=2000)
parser.add_argument("--output", default="noisy_sheet.png")
options = parser.parse_args()

roll, sheet = swiss_roll(options.points)
X = roll + np.random.default_rng(0).normal(0, 0.8, roll.shape)

plain = sdpca.MVU().fit(X)  # This raises a FoldWarning.
robust = sdpca.MVU(robust=True, refine="distances").fit(X)
shortcuts = [list(edge.nodes) for edge in robust.removed_shortcuts_]
print(f"Removed {len(shortcuts)} of {len(plain.graph_.edges):,} edges.")

figure = Figure(figsize=(9, 6), layout="constrained")
panels = figure.subplot_mosaic("ab;cc", width_ratios=(1, 1.6), height_ratios=(1.3, 1))
views = {
    "The roll from its end": X[:, [0, 2]],
    "The defaults leave it folded": plain.embedding_,
    'robust=True, refine="distances"': robust.embedding_,
}
for axes, (title, places) in zip(panels.values(), views.items(), strict=True):
    axes.scatter(*places.T, c=sheet[:, 0], s=7, linewidths=0)
    for ends in shortcuts:
        axes.plot(*places[ends].T, color="red", linewidth=0.7, alpha=0.7)
    axes.set_title(title)
    axes.axis("equal")
    axes.set_axis_off()
figure.savefig(options.output)
