"""Ways to bring vectors down to a given number of columns."""

from typing import Any, NamedTuple

import numpy as np

REDUCERS = ("pca", "kpca", "mvu")
# The kernel methods are fitted to this many vectors, and place the rest.
N_FITTED = 1000


class Reduced(NamedTuple):
    values: np.ndarray
    variance_kept: float | None


def reduce(values: np.ndarray, n_components: int, reducer: str, rng: np.random.Generator) -> Reduced:
    if reducer == "pca":
        centred = values - values.mean(axis=0, dtype=float)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        kept = float(min(variances[-n_components:].sum() / variances.sum(), 1))
        return Reduced((centred @ axes[:, ::-1][:, :n_components]).astype(np.float32), kept)

    # These load the solvers and scikit-learn, which the default does without.
    from sdpca.kernels import KernelPCA
    from sdpca.unfolding.estimator import MVU

    model: Any = KernelPCA(n_components) if reducer == "kpca" else MVU(n_components, tol=1e-2)
    model.fit(values[rng.permutation(len(values))[:N_FITTED]].astype(float))
    return Reduced(model.transform(values).astype(np.float32), None)
