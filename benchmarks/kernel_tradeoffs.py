"""Speed-up against error for reduced sets: the experiments of Kingravi's slides on reduced-set models.

    SDPCA_DATA=folder python benchmarks/kernel_tradeoffs.py [german] [usps] [concrete] [roll]

Speed-ups are over this package's own full method, and include choosing the centres.
"""

import sys
from functools import partial
from typing import Any

import numpy as np
from kernel_data import knn_accuracy, load
from measuring import fastest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sdpca import DiffusionMap, KernelPCA, ReducedSetDiffusionMap, ReducedSetGPR, ReducedSetKPCA
from sdpca.datasets import swiss_roll
from sdpca.kernels import NystromKPCA, median_bandwidth, reduce_set


class Table:
    """Prints a row for each model, against the first."""

    def __init__(
        self, title: str, errors: list[str], train: tuple[np.ndarray, ...], test: np.ndarray
    ) -> None:
        self._train, self._test = train, test
        self._full: tuple[float, float] | None = None
        print(f"\n{title}\n\n| Method | Kept | Fit | Apply | {' | '.join(errors)} |")
        print("|---" * (4 + len(errors)) + "|")

    def run(self, name: str, model: Any, repeats: int = 7) -> np.ndarray:
        fitting = fastest(partial(model.fit, *self._train), repeats)[0]
        applying, result = fastest(partial(getattr(model, "predict", None) or model.transform, self._test))
        n_points = len(self._train[0])
        share = count_kept(model, n_points) / n_points
        if self._full is None:
            self._full, times = (fitting, applying), f"{fitting:.3f} s | {applying:.4f} s"
        else:
            times = f"{self._full[0] / fitting:.1f}× | {self._full[1] / applying:.1f}×"
        print(f"| {name} | {share:.1%} | {times} | ", end="")
        return result

    def score(self, *values: float) -> None:
        print(" | ".join(f"{value:.3g}" for value in values), "|", flush=True)


def count_kept(model: Any, n_points: int) -> int:
    if isinstance(model, Pipeline):
        return model[0].n_components
    return len(model.centers_) if hasattr(model, "centers_") else getattr(model, "n_centers", n_points)


def standardized(name: str) -> list[np.ndarray]:
    train, test, *targets = load(name)
    scaler = StandardScaler().fit(train)
    return [scaler.transform(train), scaler.transform(test), *targets]


def misalignment(embedding: np.ndarray, exact: np.ndarray) -> float:
    """The relative error that the best affine map leaves, since close eigenvalues may swap or mix axes."""
    embedding, exact = embedding - embedding.mean(axis=0), exact - exact.mean(axis=0)
    return np.linalg.norm(embedding @ np.linalg.lstsq(embedding, exact)[0] - exact) / np.linalg.norm(exact)


class SubsampledKPCA:
    """The slides' "uniform KPCA": exact on random rows, with the eigenvalues scaled to all the rows."""

    def __init__(self, n_centers: int, **options: Any) -> None:
        self.n_centers, self._model = n_centers, KernelPCA(**options)

    def fit(self, X: np.ndarray) -> None:
        self._model.fit(X[np.random.default_rng(0).choice(len(X), self.n_centers, replace=False)])
        self.eigenvalues_ = self._model.eigenvalues_ * len(X) / self.n_centers

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self._model.transform(X)


def german() -> None:
    train, test, *_ = standardized("german_credit")
    options = {"n_components": 5, "bandwidth": median_bandwidth(train)}
    table = Table("German credit", ["Eigenvalue error", "Embedding error"], (train,), test)
    full = KernelPCA(**options)
    exact = table.run("full", full)
    table.score(0, 0)
    for ell in (1.25, 1.5, 2, 3):
        size = len(reduce_set(train, options["bandwidth"], ell=ell).centers)
        for name, model in {
            f"shadow, ℓ={ell}": ReducedSetKPCA(ell=ell, **options),
            "subsample": SubsampledKPCA(size, **options),
            "Nyström": NystromKPCA(n_centers=size, **options),
            "weighted Nyström": NystromKPCA(n_centers=size, weighting="density", **options),
        }.items():
            embedding = table.run(name, model)
            deviation = np.linalg.norm(model.eigenvalues_ - full.eigenvalues_) / np.linalg.norm(
                full.eigenvalues_
            )
            table.score(deviation, misalignment(embedding, exact))


def usps() -> None:
    train, test, y_train, y_test = load("usps")
    options = {"n_components": 15, "bandwidth": median_bandwidth(train)}
    models = [("full", KernelPCA(method="dense", **options))]
    for ell in (1.3, 1.6, 2):
        models.append((f"shadow, ℓ={ell}", ReducedSetKPCA(ell=ell, **options)))
        size = len(reduce_set(train, options["bandwidth"], ell=ell).centers)
        for selection in ("kmeans", "herding", "paring") if ell < 2 else ():
            models.append((selection, ReducedSetKPCA(selection=selection, n_centers=size, **options)))
    table = Table("USPS", ["3-NN accuracy, %"], (train,), test)
    for name, model in models:
        embedding = table.run(name, model, 1 if name == "kmeans" else 3)
        table.score(knn_accuracy(model.transform(train), y_train, embedding, y_test))


def concrete() -> None:
    train, test, y_train, y_test = standardized("concrete")
    bandwidth = median_bandwidth(train)
    noise = ReducedSetGPR(bandwidth=bandwidth, ell=np.inf).fit(train, y_train).noise_
    table = Table("Concrete", ["RMSE, MPa"], (train, y_train), test)
    models = [("full", ReducedSetGPR(bandwidth=bandwidth, noise=noise, ell=np.inf))]
    for ell in (2, 3, 5, 10):
        size = len(reduce_set(train, bandwidth, ell=ell).centers)
        features = Nystroem(gamma=0.5 / bandwidth**2, n_components=size, random_state=0)
        models.append((f"shadow, ℓ={ell}", ReducedSetGPR(bandwidth=bandwidth, noise=noise, ell=ell)))
        models.append(("Nyström", make_pipeline(features, Ridge(alpha=noise))))
    for name, model in models:
        table.score(np.sqrt(np.mean((table.run(name, model) - y_test) ** 2)))


def roll() -> None:
    train, test = np.split(swiss_roll(5000)[0], [4000])
    # A quarter of the distance between the roll's sheets, 2π.
    bandwidth = np.pi / 2
    table = Table("Swiss roll", ["Error in 1 − λ", "Embedding error"], (train,), test)
    full = DiffusionMap(bandwidth=bandwidth)
    exact = table.run("full", full, 2)
    table.score(0, 0)
    for ell in (0.75, 1, 2, 3):
        model = ReducedSetDiffusionMap(bandwidth=bandwidth, ell=ell)
        embedding = table.run(f"shadow, ℓ={ell}", model, 2)
        table.score(
            np.abs((1 - model.eigenvalues_) / (1 - full.eigenvalues_) - 1).max(),
            misalignment(embedding, exact),
        )


if __name__ == "__main__":
    cases = {case.__name__: case for case in (german, usps, concrete, roll)}
    for name in sys.argv[1:] or cases:
        cases[name]()
