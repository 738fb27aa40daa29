"""Race solvers on one problem. One certificate judges them all, so no bound is a solver's own word.

csdp, dsdp and sdpa are outside programs. Debian has them as coinor-csdp, dsdp and sdpa.
"""

import argparse

from matplotlib.figure import Figure

import sdpca
from sdpca.datasets import swiss_roll

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--points", type=int, default=300)
parser.add_argument("--solvers", default="lowrank,alm,barrier,csdp,dsdp,sdpa")
parser.add_argument("--output", default="solver_race.png")
options = parser.parse_args()

graph = sdpca.neighbor_graph(swiss_roll(options.points)[0], n_neighbors=6)
race = sdpca.compare_solvers(graph, options.solvers.split(","), tol=1e-3, time_limit=60, n_jobs=1)

figure = Figure(figsize=(8, 3), layout="constrained")
axes = figure.add_subplot(xscale="log", xlabel="Seconds on one thread")
for trial in race.trials:
    print(trial.solver, trial.status, trial.seconds, trial.gap)
    if trial.gap is not None:  # A solver that is missing, or that crashed, has no answer to judge.
        axes.scatter(trial.seconds, trial.solver, color="C0" if trial.status == "solved" else "0.7")
        verdict = f"{trial.status}, gap {trial.gap:.1e}"
        axes.annotate(verdict, (trial.seconds, trial.solver), (8, 0), textcoords="offset points", va="center")
axes.invert_yaxis()
axes.margins(x=0.4, y=0.1)
axes.xaxis.set_major_formatter("{x:g}")
axes.set_title(f"A roll of {graph.n_nodes} points and {len(graph.edges):,} edges, to a proven gap of 0.001")
figure.savefig(options.output)
