"""`HebbianPCA`: principal components of a stream, by the generalised Hebbian algorithm.

In Sanger's rule, neuron ``k`` sees what the earlier ones leave of a centred row, ``x``. It answers
``y = w·x`` and moves by ``η y (x − y w)``. The step ``η`` is a slowly falling gain over the neuron's own
variance, so the data's scale does not matter. Such large steps separate close eigenvalues, and averaging the
weights over time removes their noise (Polyak and Ruppert).
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from sdpca.kernels.base import KernelEmbedding
from sdpca.kernels.stored import HEBBIAN_LAYOUT
from sdpca.kernels.sums.bandwidth import global_bandwidth
from sdpca.kernels.sums.functions import Kernel, row_blocks
from sdpca.kernels.sums.matrices import MAX_DENSE
from sdpca.kernels.validation import LONGEST, Seed, as_generator, measurable, merge_copies
from sdpca.neighbors.compilation import kernel
from sdpca.neighbors.validation import as_count, as_matrix, check_choice
from sdpca.validation import unchanged_on_failure
from sdpca_solvers.options import under_either_name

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


# `fit` passes over its rows until it has made this many updates.
_UPDATES_OF_A_FIT = 50_000
_CENTERS = 200
# More rows than any stream has.
_FOREVER = 1e300
# Directions of the centres' kernel matrix below this share of the largest are rounding noise.
_NEGLIGIBLE_EIGENVALUE = 1e-10


def draw_centers(rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """So many of the distinct rows, or all if they are fewer."""
    rows = merge_copies(rows).points
    return rows[np.sort(rng.choice(len(rows), min(size, len(rows)), replace=False))]


class HebbianPCA(KernelEmbedding):
    """Approximate linear or kernel principal components, updated one row at a time in constant memory.

    Rows should come in no particular order: the latest count most, so sorted rows bias the components.
    There is no step size to set.

    Parameters
    ----------
    n_components : int
    kernel : {"linear", "gaussian"}
    n_centers : int, optional
        The Gaussian components lie in the span of this many points' features, 200 by default. They are drawn
        from the first batch, or are all its distinct rows if those are fewer.
    centers : (n_centers, n_features) array or int
        These points themselves. A number is another way to give ``n_centers``.
    bandwidth : float, "median" or "likelihood"
        Of the Gaussian kernel. A rule is applied to the centres.
    window : int, optional
        Forget rows after about this many, to follow a stream that drifts. `fit` counts all its rows alike.
    random_state : int, Generator, RandomState or None

    Attributes
    ----------
    components_ : (n_components, n_features) array
        Orthonormal. For the Gaussian kernel, the features are those of an orthonormal basis of the span.
    eigenvalues_ : (n_components,) array
        The variance along each component. Times the number of rows, they estimate `KernelPCA`'s.
    mean_ : (n_features,) array
    centers_, bandwidth_
        None for the linear kernel.
    n_samples_seen_ : int
    """

    _layout = HEBBIAN_LAYOUT

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: str = "linear",
        n_centers: int | None = None,
        centers: Any = _CENTERS,
        bandwidth: float | str = "median",
        window: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.n_centers = n_centers
        self.centers = centers
        self.bandwidth = bandwidth
        self.window = window
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start afresh, and pass over the rows in random order: several times, if they are few."""
        with unchanged_on_failure(self):
            rows, rng = self._training_points(X), as_generator(self.random_state)
            self._check_parameters()
            self._begin(rows, rng)
            n_passes = -(-_UPDATES_OF_A_FIT // len(rows))
            order = rng.permuted(np.tile(np.arange(len(rows)), (n_passes, 1)), axis=1).ravel()
            self._learn(rows, order, _FOREVER)
            self.n_samples_seen_ = len(rows)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from each row once, in order. A call that fails leaves the model as it was."""
        with unchanged_on_failure(self):
            self._check_parameters()
            if hasattr(self, "components_"):
                rows = self._new_points(X)
                if (self.n_components, self.kernel == "linear") != (
                    len(self.components_),
                    self.centers_ is None,
                ):
                    raise ValueError("n_components and kernel cannot change within a stream. Use fit.")
            else:
                rows = self._training_points(X)
                self._begin(rows, as_generator(self.random_state))
            self._learn(rows, np.arange(len(rows)), float(min(self.window or _FOREVER, _FOREVER)))
            self.n_samples_seen_ += len(rows)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Project points on the components as they are now."""
        blocks = self._features(self._new_points(X))
        return np.concatenate([(block - self.mean_) @ self.components_.T for block in blocks])

    def _check_parameters(self) -> None:
        check_choice("kernel", self.kernel, ("linear", "gaussian"))
        if self.window is not None and as_count("window", self.window) < 2:
            raise ValueError("window must be None or a number of rows, 2 or more, not 1.")

    def _begin(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        self.centers_: np.ndarray | None = None
        self.bandwidth_: float | None = None
        self._whitening: np.ndarray | None = None
        n_features, shortage = rows.shape[1], f"X has only {rows.shape[1]} feature(s). Ask for fewer."
        if self.kernel == "gaussian":
            self.centers_ = self._choose_centers(rows, rng)
            self.bandwidth_ = global_bandwidth(self.bandwidth, self.centers_, "gaussian", None)
            values, vectors = np.linalg.eigh(Kernel("gaussian", self.bandwidth_).matrix(self.centers_))
            kept = values > _NEGLIGIBLE_EIGENVALUE * values[-1]
            self._whitening = vectors[:, kept] / np.sqrt(values[kept])
            n_features = np.count_nonzero(kept)
            shortage = (
                f"the {len(self.centers_)} centre(s) span only {n_features} dimension(s). Give more centres "
                "or a larger first batch, or lower the bandwidth."
            )
        if self.n_components > n_features:
            raise ValueError(f"n_components is {self.n_components}, but {shortage}")
        self._neurons = untrained(self.n_components, n_features, rng)._asdict()
        self.n_samples_seen_ = 0

    def _choose_centers(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        asked = under_either_name("n_centers", self.n_centers, "centers", self.centers, _CENTERS)
        if np.ndim(self.centers) == 0:
            centers = draw_centers(rows, as_count("n_centers", asked), rng)
        else:
            centers = measurable(as_matrix(asked, "centers"), "centers").copy()
            if len(centers) == 0 or centers.shape[1] != rows.shape[1]:
                raise ValueError(
                    f"centers needs rows of {rows.shape[1]} columns, not the shape {centers.shape}."
                )
        if len(centers) > MAX_DENSE:
            raise ValueError(
                f"There are {len(centers):,} centres, above the limit of {MAX_DENSE:,}. Use fewer."
            )
        return centers

    def _features(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        if self.centers_ is None or self.bandwidth_ is None or self._whitening is None:
            return iter([rows])
        blocks = Kernel("gaussian", self.bandwidth_).blocks(rows, self.centers_)
        return (block @ self._whitening for _, block in blocks)

    def _learn(self, rows: np.ndarray, order: np.ndarray, memory: float) -> None:
        if self.centers_ is None and 0 < np.abs(rows).max() < 1 / LONGEST:
            raise ValueError(f"X has only values below {1 / LONGEST:g}, too small to square. Rescale them.")
        neurons = Neurons(**{name: array.copy() for name, array in self._neurons.items()})
        for block in row_blocks(len(order), rows.shape[1]):
            for features in self._features(rows[order[block]]):
                learn(neurons, features, memory)
        self._neurons = neurons._asdict()
        self.components_, self.eigenvalues_, self.mean_ = (
            neurons.components(),
            neurons.variances,
            neurons.mean,
        )
