"""Unfold a Swiss roll with a hole in it, and map scikit-learn's handwritten digits."""

import argparse

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import sdpca
from sdpca.datasets import holed_roll

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--points", type=int, default=20_000, help="The most points of either set.")
parser.add_argument("--output", default="overview.png")
options = parser.parse_args()

roll, sheet = holed_roll(options.points)
unrolled = sdpca.MVU().fit(roll)
images, digits = (array[: options.points] for array in load_digits(return_X_y=True))
mapped = sdpca.MVU(refine="neighbors").fit(images)
for name, model in ("Roll", unrolled), ("Digits", mapped):
    print(f"{name}: {model.solution_.status}, with a proven gap of {model.solution_.gap:.3%}")

figure = Figure(figsize=(10, 2.7), layout="constrained")
grid = figure.add_gridspec(1, 3, width_ratios=(1, 2, 1.1))
left = figure.add_subplot(
    grid[0], projection="3d", elev=10, azim=-72, title=f"A roll of {len(roll):,} points"
)
left.scatter(*roll.T, c=sheet[:, 0], s=2, linewidths=0, depthshade=False)
left.set_box_aspect((1, 1, 1), zoom=1.3)
middle = figure.add_subplot(grid[1], title="The same points, unfolded")
middle.scatter(*unrolled.embedding_.T, c=sheet[:, 0], s=2, linewidths=0)
right = figure.add_subplot(grid[2], title=f"{len(images):,} handwritten digits")
right.scatter(*mapped.embedding_.T, c=digits, cmap="tab10", s=4, linewidths=0)
badge = {"boxstyle": "circle,pad=0.1", "color": "white", "alpha": 0.8}
for digit in range(10):
    centre = np.median(mapped.embedding_[digits == digit], axis=0)
    right.text(*centre, digit, ha="center", va="center", bbox=badge)
for axes in middle, right:
    axes.axis("equal")
for axes in figure.axes:
    axes.set_axis_off()
figure.savefig(options.output)
