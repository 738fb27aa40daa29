"""Map a set of grey images, and show some of them at their places.

The gallery uses Brendan Frey's 1,965 faces of 28 by 20 pixels, which are published in the CRAN package
RnavGraphImageData (A. Waddell and R. W. Oldford). Save them in any file of points, one image to a row.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

import sdpca

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("images", help="A file with one image in each row.")
parser.add_argument("--shape", type=int, nargs=2, default=(28, 20), metavar=("HEIGHT", "WIDTH"))
parser.add_argument("--output", default="images.png")
options = parser.parse_args()

X = sdpca.read_points(options.images)
model = sdpca.MVU(n_neighbors=6).fit(X)
places = model.embedding_
share = model.eigenvalues_[:2].sum() / model.eigenvalues_.sum()
print(f"{model.solution_.status}. Two axes hold {share:.0%} of the variance.")

figure = Figure(figsize=(9, 6), layout="constrained")
axes = figure.add_subplot(aspect="equal")
axes.scatter(*places.T, s=6, linewidths=0)
shown = []
for row, place in enumerate(places):
    if all(np.abs(place - other).max() > np.ptp(places[:, 0]) / 15 for other in shown):
        shown.append(place)
        thumbnail = OffsetImage(X[row].reshape(options.shape), cmap="gray", zoom=1.1)
        axes.add_artist(AnnotationBbox(thumbnail, place, frameon=False))
axes.set_axis_off()
figure.savefig(options.output, bbox_inches="tight")
