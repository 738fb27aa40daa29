"""The posterior of a Gaussian process on a changing set of centres, kept as triangular factors.

The model is Csató and Opper's sparse online process, in square-root form. With ``K = UᵀU`` the centres'
kernel matrix, the function's values there are ``Uᵀv``, and ``v`` is standard normal beforehand. Its posterior
density is proportional to ``exp(−|Gv − b|²/2)``. A sample is one more row of that least-squares problem, and
is rotated into ``G``. A centre leaves by rotating ``v`` until only the last entry depends on it, which is
then integrated out. No update subtracts one covariance from another, so none can become indefinite.
"""

from typing import NamedTuple

import numpy as np

from sdpca.kernels.sums.functions import dot
from sdpca.neighbors.compilation import inline, kernel, subroutine

# So much of the noise is counted in K's diagonal instead, which leaves the posterior as it was. A novelty
# test bounds only K's pivots: along a trajectory, its eigenvalues would still sink below rounding error.
JITTER = 1e-11


class Posterior(NamedTuple):
    """With m centres, oldest first, only the leading m rows and columns count. The rest is room to grow."""

    centers: np.ndarray
    upper: np.ndarray  # U
    precision_root: np.ndarray  # G, lower triangular
    # b, a column a target, and a last one for the constant 1. The posterior is linear in the targets, so
    # that column lets their mean be taken off afterwards.
    evidence: np.ndarray
    # U⁻ᵀ and GU⁻ᵀ, roots of the precision of the values at the centres. They only rank the centres, so their
    # rounding errors do not reach the posterior.
    prior_root: np.ndarray
    posterior_root: np.ndarray
    target_mean: np.ndarray
    target_scatter: np.ndarray  # summed squares about the mean
    # Derived by `_expand`.
    target_scale: np.ndarray
    coefficients: np.ndarray  # α, a row a target: the centres' weights in the posterior mean

    @classmethod
    def empty(cls, n_features: int, n_targets: int, room: int = 0) -> "Posterior":
        return cls(
            np.zeros((room, n_features)),
            np.zeros((room, room)),
            np.zeros((room, room)),
            np.zeros((room, n_targets + 1)),
            np.zeros((room, room)),
            np.zeros((room, room)),
            np.zeros(n_targets),
            np.zeros(n_targets),
            np.ones(n_targets),
            np.zeros((n_targets, room)),
        )

    def copy(self, room: int) -> "Posterior":
        """With room for at least so many centres."""
        if room <= len(self.centers):
            return Posterior(*[np.array(array) for array in self])
        grown = Posterior.empty(self.centers.shape[1], len(self.target_mean), room)
        for old, new in zip(self, grown, strict=True):
            new[tuple(map(slice, old.shape))] = old
        return grown


class Rules(NamedTuple):
    bandwidth: float
    noise: float
    normalize: bool
    budget: int
    tol: float
    remove_oldest: bool


def learn(
    posterior: Posterior, size: int, n_seen: int, rows: np.ndarray, targets: np.ndarray, rules: Rules
) -> int:
    """Update in place, and return the new number of centres. There must be room for one above the budget."""
    scratch, observed = np.empty((2, len(posterior.centers))), np.empty(targets.shape[1] + 1)
    return _learn(posterior, size, n_seen, rows, targets, rules, scratch, observed)


@kernel
def _learn(
    posterior: Posterior,
    size: int,
    n_seen: int,
    rows: np.ndarray,
    targets: np.ndarray,
    rules: Rules,
    scratch: np.ndarray,
    observed: np.ndarray,
) -> int:
    centers, upper, features, spare = posterior.centers, posterior.upper, scratch[0], scratch[1]
    for row in range(len(rows)):
        for target in range(targets.shape[1]):
            observed[target] = targets[row, target]
            if rules.normalize:
                step = observed[target] - posterior.target_mean[target]
                posterior.target_mean[target] += step / (n_seen + row + 1)
                posterior.target_scatter[target] += step * (observed[target] - posterior.target_mean[target])
        observed[-1] = 1.0

        for center in range(size):
            square = 0.0
            for axis in range(rows.shape[1]):
                square += (rows[row, axis] - centers[center, axis]) ** 2
            features[center] = np.exp(-0.5 * square / rules.bandwidth**2)
        for center in range(size):
            features[center] /= upper[center, center]
            _add(features[center + 1 : size], -features[center], upper[center, center + 1 : size])
        novelty = max(1.0 - dot(features[:size], features[:size]), 0.0)

        if novelty >= rules.tol:
            features[size] = np.sqrt(novelty + JITTER)
            _append(posterior, size, rows[row], features)
            size += 1
            variance = rules.noise - JITTER
        else:
            # What the centres cannot express of this sample counts as noise.
            variance = rules.noise + novelty
        _observe(posterior, features[:size], spare[:size], observed, variance)
        while size > rules.budget:
            leaving = 0
            if not rules.remove_oldest:
                _expand(posterior, size, n_seen + row + 1)
                leaving = _least_informative(posterior, features[:size], spare[:size])
            _remove(posterior, size, leaving)
            size -= 1
    _expand(posterior, size, n_seen + len(rows))
    return size


@subroutine
def _expand(posterior: Posterior, size: int, n_seen: int) -> None:
    """Solve ``GUα = b`` for each centred target."""
    for target in range(len(posterior.target_mean)):
        line = posterior.coefficients[target, :size]
        for center in range(size):
            evidence, root = posterior.evidence[center], posterior.precision_root[center]
            centered = evidence[target] - posterior.target_mean[target] * evidence[-1]
            line[center] = (centered - dot(root[:center], line[:center])) / root[center]
        _solve_upper(posterior.upper, line)
        variance = posterior.target_scatter[target] / n_seen
        posterior.target_scale[target] = np.sqrt(variance) if variance > 0 else 1.0


@subroutine
def _append(posterior: Posterior, size: int, point: np.ndarray, features: np.ndarray) -> None:
    """The new entry of v starts from its prior."""
    for axis in range(len(point)):
        posterior.centers[size, axis] = point[axis]
    for center in range(size + 1):
        posterior.upper[center, size] = features[center]
        posterior.prior_root[size, center] = posterior.precision_root[size, center] = center == size
    _solve_upper(posterior.upper, posterior.prior_root[size, : size + 1])
    for center in range(size + 1):
        posterior.posterior_root[size, center] = posterior.prior_root[size, center]
    for column in range(posterior.evidence.shape[1]):
        posterior.evidence[size, column] = 0.0


@subroutine
def _observe(
    posterior: Posterior, features: np.ndarray, spare: np.ndarray, observed: np.ndarray, variance: float
) -> None:
    """Condition on ``features·v = observed``, up to noise of this variance. All three are overwritten."""
    weight, root = 1 / np.sqrt(variance), posterior.precision_root
    for center in range(len(features)):
        features[center] = spare[center] = weight * features[center]
    _solve_upper(posterior.upper, spare)
    for column in range(len(observed)):
        observed[column] *= weight
    for center in range(len(features) - 1, -1, -1):
        cosine, sine = _rotation(root[center, center], features[center])
        _rotate(root[center, : center + 1], features, cosine, sine)
        _rotate(posterior.posterior_root[center, : center + 1], spare, cosine, sine)
        _rotate(posterior.evidence[center], observed, cosine, sine)


@subroutine
def _least_informative(posterior: Posterior, before: np.ndarray, after: np.ndarray) -> int:
    """The centre with the least αᵢ²/pᵢ + log(qᵢ/pᵢ), summed over the targets.

    pᵢ and qᵢ are the prior and posterior precisions of its value, given those at the other centres. Half the
    score bounds the KL divergence that its loss causes, and is at most ½ too high for each target. The usual
    score has no logarithm, so it trades well-measured centres for any noisy sample.
    """
    coefficients, scales = posterior.coefficients, posterior.target_scale
    _column_squares(posterior.prior_root, before)
    _column_squares(posterior.posterior_root, after)
    least, lowest = 0, np.inf
    for center in range(len(before)):
        score = len(scales) * np.log(after[center] / before[center])
        for target in range(len(scales)):
            score += (coefficients[target, center] / scales[target]) ** 2 / before[center]
        if score < lowest:
            least, lowest = center, score
    return least


@subroutine
def _remove(posterior: Posterior, size: int, leaving: int) -> None:
    centers, upper, root, evidence, prior_root, posterior_root = posterior[:6]
    for row in range(size):
        _drop_first(upper[row, max(leaving, row - 1) : size])
        _drop_first(prior_root[row, leaving : row + 1])
        _drop_first(posterior_root[row, leaving : row + 1])
    for row in range(leaving, size - 1):
        below = row + 1
        for axis in range(centers.shape[1]):
            centers[row, axis] = centers[below, axis]
        # Turn two entries of v so that U is triangular again,
        cosine, sine = _rotation(upper[row, row], upper[below, row])
        _rotate(upper[row, row : size - 1], upper[below, row : size - 1], cosine, sine)
        upper[below, row] = 0.0
        _rotate(prior_root[row, :below], prior_root[below], cosine, sine)
        for later in range(row, size):
            first, second = root[later, row], root[later, below]
            root[later, row] = cosine * first + sine * second
            root[later, below] = cosine * second - sine * first
        # and two rows of the least-squares problem so that G is.
        cosine, sine = _rotation(root[below, below], root[row, below])
        _rotate(root[below, : below + 1], root[row], cosine, sine)
        root[row, below] = 0.0
        _rotate(posterior_root[below, :below], posterior_root[row], cosine, sine)
        _rotate(evidence[below], evidence[row], cosine, sine)


@subroutine
def _column_squares(lower: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(sums)):
        line, sums[row] = lower[row], 0.0
        for column in range(row + 1):
            sums[column] += line[column] ** 2


@subroutine
def _drop_first(line: np.ndarray) -> None:
    for entry in range(len(line) - 1):
        line[entry] = line[entry + 1]
    if len(line):
        line[-1] = 0.0


@subroutine
def _solve_upper(upper: np.ndarray, line: np.ndarray) -> None:
    for row in range(len(line) - 1, -1, -1):
        line[row] = (line[row] - dot(upper[row, row + 1 : len(line)], line[row + 1 :])) / upper[row, row]


@inline
def _rotation(kept: float, zeroed: float) -> tuple[float, float]:
    length = np.sqrt(kept * kept + zeroed * zeroed)
    return kept / length, zeroed / length


@inline
def _rotate(first: np.ndarray, second: np.ndarray, cosine: float, sine: float) -> None:
    for entry in range(len(first)):
        a, b = first[entry], second[entry]
        first[entry], second[entry] = cosine * a + sine * b, cosine * b - sine * a


@inline
def _add(total: np.ndarray, factor: float, line: np.ndarray) -> None:
    for entry in range(len(total)):
        total[entry] += factor * line[entry]
