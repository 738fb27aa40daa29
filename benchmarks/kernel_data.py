"""Real point sets for the kernel benchmarks, and their accuracy."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier


def load(name: str) -> list[np.ndarray]:
    """Training points, test points and their targets: four fifths and one fifth, at random."""
    if "SDPCA_DATA" not in os.environ:
        sys.exit("Set SDPCA_DATA to the folder that holds points/. docs/kernels.md lists its files.")
    folder = Path(os.environ["SDPCA_DATA"]) / "points"
    if name == "usps":
        with np.load(folder / "usps_train.npz") as stored:
            X, y = stored["X"], stored["y"]
    else:
        table = pd.read_csv(folder / f"{name}.csv")
        y = table.pop("Class" if name == "german_credit" else table.columns[-1]).to_numpy()
        X = table.to_numpy(float)
    return train_test_split(X, y, test_size=0.2, random_state=0)


def knn_accuracy(train: np.ndarray, y_train: np.ndarray, test: np.ndarray, y_test: np.ndarray) -> float:
    return 100 * KNeighborsClassifier(3).fit(train, y_train).score(test, y_test)
