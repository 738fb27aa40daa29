"""Draw what the number of neighbours, refine="distances" and disconnected="separate" do to a picture."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import make_blobs

import sdpca
from sdpca.datasets import swiss_roll

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--points", type=int, default=1500)
parser.add_argument("--output", type=Path, default=Path(), help="The folder for the three pictures.")
options = parser.parse_args()


def draw(X, option, values, **colours):
    figure = Figure(figsize=(9, 2.4), layout="constrained")
    for axes, value in zip(figure.subplots(1, len(values)), values, strict=True):
        picture = sdpca.MVU(**{option: value}).fit_transform(X)
        axes.scatter(*picture.T, s=4, linewidths=0, **colours)
        axes.set(title=f"{option}={value!r}", xticks=[], yticks=[])
        axes.axis("equal")
    figure.savefig(options.output / f"{option}.png")


roll, sheet = swiss_roll(options.points)
draw(roll, "n_neighbors", [4, 10, 40], c=sheet[:, 0])
draw(roll, "refine", [None, "distances"], c=sheet[:, 0])
blobs, members = make_blobs(options.points, n_features=3, centers=6, center_box=(-30, 30), random_state=0)
draw(blobs, "disconnected", ["bridge", "separate"], c=members, cmap="tab10")
