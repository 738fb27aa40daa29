"""Fit the constants of the bias-corrected estimator, and print them for `sdpca/dimension/corrected.py`.

    python benchmarks/dimension_calibration.py [--cache FOLDER] [--seeds N]

Only the calibration families take part. The cache keeps each case's readings, so that a second fit is quick.
"""

import argparse
from pathlib import Path

import numpy as np
from dimension_cases import CALIBRATION, cases
from scipy.optimize import differential_evolution, minimize

from sdpca.dimension.cleaning import clean
from sdpca.dimension.corrected import Calibration, Readings, blend, margins
from sdpca.dimension.equations import find_ceiling
from sdpca.dimension.neighborhoods import unrelated
from sdpca.dimension.scales import Survey

N_QUERIES = 600
# Cases that equations settle still show how neighbourhoods read, but matter less.
SETTLED_WEIGHT = 0.3
# The share of the cases that may fall outside the range, on each side.
MISSED = 0.025
# Errors below this count as squares, so that the loss is smooth.
SMALL = 0.03
RIDGE = 0.005


def read(seed: int) -> np.ndarray:
    """A row for each family: the truth, the rank, the noise's share, whether equations hold, the readings."""
    rows = []
    for case in cases(CALIBRATION, range(seed, seed + 1)):
        points = clean(case.points).points
        survey = Survey.start(points, unrelated(len(points)), N_QUERIES, 1, np.random.default_rng(0), None)
        level = survey.levels[survey.step if survey.flat.noise else 0]
        has_equations = find_ceiling(survey.gaps, float(level.readings.by_distances)) is not None
        rows.append([case.dimension, survey.rank, level.noise_share, has_equations, *level.readings])
    return np.array(rows)


def fit(table: np.ndarray) -> Calibration:
    truth, rank, noise, has_equations, *columns = table[table[:, 1] >= table[:, 0]].T
    readings, weights = Readings(*columns), np.where(has_equations, SETTLED_WEIGHT, 1)

    def loss(x: np.ndarray) -> float:
        errors = np.log(blend(readings, rank, noise, Calibration(tuple(x[:3]), tuple(x[3:]))) / truth)
        return weights @ np.hypot(errors, SMALL) + RIDGE * np.sum(x[1:3] ** 2)

    x = minimize(loss, [0, 0, 0, 0, 4, 1, 0], bounds=[(None, None)] * 3 + [(0, None)] * 4).x.round(2).tolist()
    constants = Calibration(tuple(x[:3]), tuple(x[3:]))
    found = blend(readings, rank, noise, constants)
    # Where equations hold, the range need not allow for noise.
    in_doubt = np.where((has_equations > 0) & (noise > 0), 0, weights)

    def fit_margin(side: int) -> tuple[float, ...]:
        errors = np.log(truth / found) * (-1, 1)[side]
        room = (np.inf, np.log(rank / found))[side]

        def pinball(x: np.ndarray) -> float:
            both = constants._replace(below=tuple(x), above=tuple(x))
            widths = np.minimum(np.log(margins(readings, found, rank, noise, both)[side]), room)
            return in_doubt @ (MISSED * widths + np.maximum(errors - widths, 0))

        best = differential_evolution(pinball, [(0, 2)] * 4, seed=0, tol=1e-3, polish=False)
        return tuple(best.x.round(2).tolist())

    return constants._replace(below=fit_margin(0), above=fit_margin(1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--seeds", type=int, default=24)
    arguments = parser.parse_args()
    tables = []
    for seed in range(arguments.seeds):
        file = arguments.cache and arguments.cache / f"{seed}.npy"
        tables.append(np.load(file) if file and file.exists() else read(seed))
        if file:
            file.parent.mkdir(exist_ok=True)
            np.save(file, tables[-1])
    for name, values in fit(np.vstack(tables))._asdict().items():
        print(f"    {name}: tuple[float, ...] = {values}")
