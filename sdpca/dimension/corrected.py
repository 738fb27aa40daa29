"""The bias-corrected estimator."""

import numpy as np
from scipy.special import betaincinv, digamma

from sdpca.dimension.estimators import log_ratios
from sdpca.dimension.resampling import Resampler
from sdpca.dimension.result import Estimate

N_NEIGHBORS = 10
_DIMENSIONS = np.geomspace(0.25, 4096, 100)


def corrected(
    points: np.ndarray,
    distances: np.ndarray,
    neighbors: np.ndarray,
    n_choices: float,
    rank: int,
    resampler: Resampler,
    unit: float,
) -> Estimate:
    """The dimension of the sphere on which as many points would have the same ratios of distances."""
    shares = np.exp(digamma(np.arange(1, distances.shape[1] + 1)) - digamma(n_choices + 1))
    half = _DIMENSIONS[:, None] / 2
    expected = log_ratios(np.sqrt(betaincinv(half, half, shares)))[:, 0]

    def estimator(means: np.ndarray) -> np.ndarray:
        return np.minimum(
            np.exp(np.interp(-np.log(means[..., 0]), -np.log(expected), np.log(_DIMENSIONS))), rank
        )

    return resampler.estimate(estimator, log_ratios(distances), unit * float(np.median(distances[:, -1])))
