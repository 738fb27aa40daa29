"""Locate simulated sensors from noisy ranges, of which some are echoes, and from a few known places."""

import argparse

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.spatial import KDTree

import sdpca

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", default="sensors.png")
options = parser.parse_args()

# Sensors lie on three sides of a yard. Each measures its range to those within 14 m, with 3% of noise.
rng = np.random.default_rng(0)
truth = 100 * rng.random((350, 2))
truth = truth[(truth[:, 0] < 35) | (np.abs(truth[:, 1] - 50) > 20)]
pairs = KDTree(truth).query_pairs(14, output_type="ndarray")
ranges = np.linalg.norm(truth[pairs[:, 0]] - truth[pairs[:, 1]], axis=1) * rng.normal(1, 0.03, len(pairs))
echoes = rng.random(len(pairs)) < 0.02
ranges[echoes] *= 2

anchors = {node: truth[node] for node in range(8)}
result = sdpca.localize(sdpca.Graph(len(truth), pairs, ranges), anchors=anchors)
errors = np.linalg.norm(result.positions - truth, axis=1)
print(
    f"Median error {np.median(errors):.2f} m. {result.pinned.sum()} of {len(truth)} sensors are pinned down."
)
print(f"{result.wrong.sum()} ranges are judged wrong: {result.wrong[echoes].sum()} of {echoes.sum()} echoes.")

figure = Figure(figsize=(9, 4.9), layout="constrained")
left, right = figure.subplots(1, 2, subplot_kw={"aspect": "equal"}, sharex=True, sharey=True)
left.add_collection(LineCollection(truth[pairs], color="0.75", linewidths=0.5))
left.add_collection(LineCollection(truth[pairs[result.wrong]], color="red", label="judged wrong"))
left.set(title=f"{len(pairs):,} ranges", xlabel="metres")
right.scatter(*truth.T, s=36, facecolors="none", edgecolors="0.6", label="true place")
right.scatter(*result.positions[result.pinned].T, s=7, label="found")
right.scatter(*result.positions[~result.pinned].T, marker="x", color="darkorange", label="not pinned down")
right.scatter(*truth[list(anchors)].T, marker="^", s=60, color="black", label="anchor")
right.set(title=f"Median error {np.median(errors):.2f} m", xlabel="metres")
for axes in left, right:
    axes.legend(loc="center right", frameon=False)
figure.savefig(options.output)
