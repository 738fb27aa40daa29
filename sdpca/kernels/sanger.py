"""Sanger's rule, the generalised Hebbian algorithm, with steps that do not depend on the data's scale.

Neuron ``k`` sees what the earlier ones leave of a centred row, ``x``. It answers ``y = w·x`` and moves by
``η y (x − y w)``. The step ``η`` is a slowly falling gain over the neuron's own variance. Such large steps
separate close eigenvalues, and averaging the weights over time removes their noise (Polyak and Ruppert).
"""

from typing import NamedTuple

import numpy as np

from sdpca.neighbors.compilation import kernel

_GAIN_DECAY = 0.6
# Averages weigh row t by about t to this power, so that they forget the untrained start.
_RECENCY = 2.0


class Neurons(NamedTuple):
    weights: np.ndarray  # a unit row a neuron
    averaged: np.ndarray
    variances: np.ndarray
    mean: np.ndarray
    n_updates: np.ndarray  # of one entry, so that compiled code can raise it

    def components(self) -> np.ndarray:
        """The averaged weights, made orthonormal without a change of sign."""
        basis, triangle = np.linalg.qr(self.averaged.T)
        return np.ascontiguousarray((basis * np.where(np.diagonal(triangle) < 0, -1.0, 1.0)).T)


def untrained(n_components: int, n_features: int, rng: np.random.Generator) -> Neurons:
    weights = np.ascontiguousarray(np.linalg.qr(rng.standard_normal((n_features, n_components)))[0].T)
    return Neurons(weights, weights.copy(), np.zeros(n_components), np.zeros(n_features), np.zeros(1))


@kernel
def learn(neurons: Neurons, rows: np.ndarray, memory: float) -> None:
    """Update the neurons from each row, which is overwritten. Rows older than ``memory`` fade."""
    weights, averaged, variances, mean, n_updates = neurons
    for row in rows:
        n_updates[0] += 1
        age = min(n_updates[0], memory)
        share, gain = (1 + _RECENCY) / (age + _RECENCY), age**-_GAIN_DECAY
        mean_share = max(1 / n_updates[0], 2 / (1 + memory))
        for axis in range(len(row)):
            mean[axis] += mean_share * (row[axis] - mean[axis])
            row[axis] -= mean[axis]
        for neuron in range(len(weights)):
            weight = weights[neuron]
            answer = steady_answer = sq_length = 0.0
            for axis in range(len(row)):
                answer += weight[axis] * row[axis]
                steady_answer += averaged[neuron, axis] * row[axis]
                sq_length += averaged[neuron, axis] ** 2
            variances[neuron] += share * (steady_answer**2 / sq_length - variances[neuron])
            # The second term keeps a step from passing the row, however far out that lies.
            scale = variances[neuron] + gain * answer**2
            step = gain * answer / scale if scale > 0 else 0.0
            sq_norm = 0.0
            for axis in range(len(row)):
                weight[axis] += step * (row[axis] - answer * weight[axis])
                sq_norm += weight[axis] ** 2
            for axis in range(len(row)):
                weight[axis] /= np.sqrt(sq_norm)
                row[axis] -= steady_answer / sq_length * averaged[neuron, axis]
                averaged[neuron, axis] += share * (weight[axis] - averaged[neuron, axis])
