"""Draw a network by unfolding it, and find the edge weights that connect it best.

The gallery uses the power grid of the western United States (D. Watts and S. Strogatz), which is published
in datasets/ of the GitHub repository gephi/gephi.github.io. Any graph file will do. If it gives lengths,
the weights are the best for a budget in which a unit of weight costs its edge's squared length.
"""

import argparse

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.sparse import coo_array
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import eigsh

import sdpca

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("network", help="A graph file, such as GML or a list of edges.")
parser.add_argument("--output", default="network.png")
options = parser.parse_args()

graph = sdpca.read_graph(options.network, largest_component=True)
solution = sdpca.unfold(graph)
weights = solution.multipliers / solution.multipliers.mean()


def connectivity(weights):
    """The second smallest eigenvalue of the weighted Laplacian."""
    matrix = coo_array((weights, graph.edges.T), shape=(graph.n_nodes, graph.n_nodes))
    return eigsh(laplacian(matrix + matrix.T).tocsc(), k=2, sigma=-1e-6)[0].max()


equal, best = connectivity(np.ones_like(weights)), connectivity(weights)
print(f"{solution.status}. Connectivity: {equal:.4g} with equal weights, {best:.4g} with the multipliers.")

figure = Figure(figsize=(9, 5.5), layout="constrained")
axes = figure.add_subplot(aspect="equal")
segments = solution.coordinates[:, :2][graph.edges]
axes.add_collection(LineCollection(segments, color="0.55", linewidths=0.3))
axes.add_collection(LineCollection(segments, color="crimson", linewidths=5 * weights / weights.max()))
axes.autoscale()
axes.set_title(f"{graph.n_nodes:,} nodes. The red weights multiply the connectivity by {best / equal:.1f}")
axes.set_axis_off()
figure.savefig(options.output, bbox_inches="tight")
