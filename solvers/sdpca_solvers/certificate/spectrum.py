"""The low end of the spectrum of ``L(w)``, on centred vectors and relative to the nodes' mass.

The randomised proof that ``λ₂ > level`` is Lanczos's process, in the form of conjugate gradients.
Solve ``A x = b`` on centred vectors, with ``A = L(w) − level·mass``, a Gaussian ``b``, and a fixed positive
definite preconditioner ``P``. While every step meets positive curvature, the residual is ``p(AP) b`` for a
polynomial with ``p(0) = 1`` and positive roots. If the claim is false, ``PA`` has an eigenvector ``v`` at or
below 0, where ``|p| ≥ 1``. So ``|v·residual| ≥ |v·b|``, which is a standard normal number's size, and the
residual's norm falls to ``δ`` with a chance below ``δ``. The argument assumes exact arithmetic.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sdpca_solvers.linalg.complete import CompleteFactor
from sdpca_solvers.linalg.elimination import Elimination, eliminate
from sdpca_solvers.linalg.laplacian import scalar_laplacian, scalar_product
from sdpca_solvers.memory import in_gigabytes, working_bytes
from sdpca_solvers.model.problem import Problem
from sdpca_solvers.solution import Certificate, CertificateChoice

_MAX_STEPS = 5000


def lanczos_proves(
    problem: Problem,
    weights: np.ndarray,
    level: float,
    preconditioner: Elimination,
    chance: float,
    must_stop: Callable[[], object],
) -> bool:
    """True is wrong with at most this ``chance``. False is a refutation, unless steps or time ran out."""
    # From the system's entropy: whoever chose the weights may know a seed. Only the verdict is kept, so
    # results still repeat.
    residual = np.sqrt(problem.mass) * np.random.default_rng().standard_normal(problem.n_nodes)
    direction, previous_slope = np.zeros(problem.n_nodes), np.inf
    shift = level * problem.mass
    for _ in range(_MAX_STEPS):
        residual -= residual.sum() * problem.mass_share
        if residual @ (residual / problem.mass) <= chance**2:
            return True
        preconditioned = problem.centred(preconditioner.solve(residual))
        slope = residual @ preconditioned
        direction *= slope / previous_slope
        direction += preconditioned
        product = scalar_product(problem.edges, weights, direction[:, None])[:, 0] - shift * direction
        curvature = direction @ product
        if not (curvature > 0 and slope > 0) or must_stop():
            break
        residual -= slope / curvature * product
        previous_slope = slope
    return False


# The chance that any of one run's randomised proofs is wrong.
CHANCE_OF_ERROR = 1e-9
# Above this, and a tenth of a second, a few factorisations cost more than the solve that they would prove.
_CHEAP_FLOPS_AN_EDGE = 5e4
_TRIVIAL_FLOPS = 1e9
# Up to here, predicting a factorisation's cost takes a few hundredths of a second.
_QUICKLY_ANALYSED_EDGES = 30_000
# Rounding moves a factorisation's eigenvalues by up to about 1e-15 of the largest weight.
_HEAVY_WEIGHT = 1e8

# A tiny pivot is a coincidence of the level. A higher level avoids it, and is a stronger claim.
_LEVEL_RISES = (0.0, 1e-7, 7e-7)

_PRECONDITIONER_SHIFT = 0.01
_LIGHT_WEIGHT = 0.1
_DEPENDENT = 1e-12
_FAINT_SHIFT = 1e-9
_WATCHED_MODES = 3


class Modes(NamedTuple):
    """Approximate eigenpairs, ascending. No value is below the eigenvalue of the same position."""

    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray  # Each value has an eigenvalue within this distance.

    def first(self, count: int) -> "Modes":
        return Modes(self.values[:count], self.vectors[:, :count], self.residuals[:count])


class Spectrum:
    """Answers questions about ``L(w)`` for any weights ``w`` on one problem's edges."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        memory_limit: float = np.inf,
        certificate: CertificateChoice = "auto",
    ) -> None:
        self.memory_limit = memory_limit
        self.reserved_bytes = working_bytes(problem, 2)  # What the solver holds while this object works.
        self.is_out_of_time: Callable[[], bool] = lambda: False
        self.certificate = certificate
        self._problem = problem
        self._rng = rng
        self._n_randomised_proofs = 0
        if certificate == "factorised" and problem.n_edges and not self._factor_fits:
            raise ValueError(
                f"A factorised certificate would need {in_gigabytes(self._factor_bytes)}, and there is "
                f"{in_gigabytes(memory_limit)}. Allow more memory, or use the certificate 'auto'."
            )

    @cached_property
    def complete_factor(self) -> CompleteFactor:
        return CompleteFactor(self._problem.n_nodes, self._problem.edges, rank=1)

    @property
    def _factor_bytes(self) -> int:
        return self.reserved_bytes + self.complete_factor.peak_bytes

    @property
    def _factor_fits(self) -> bool:
        return self._factor_bytes <= self.memory_limit

    @property
    def factorises_cheaply(self) -> bool:
        problem = self._problem
        cheap = max(_CHEAP_FLOPS_AN_EDGE * problem.n_edges, _TRIVIAL_FLOPS)
        # Where a factor would fill in, even the prediction can take minutes. A separator becomes dense.
        is_quick = problem.n_edges <= _QUICKLY_ANALYSED_EDGES or "complete_factor" in vars(self)
        if not is_quick and float(problem.level_sizes.max()) ** 3 > cheap:
            return False
        return self._factor_fits and self.complete_factor.flops <= cheap

    @property
    def usual_proof(self) -> Certificate:
        if self.certificate != "auto":
            return self.certificate
        return "factorised" if self.factorises_cheaply else "randomised"

    @property
    def is_demanding(self) -> bool:
        """Whether each proof is a costly factorisation, which a guess should not waste."""
        return self.certificate == "factorised" and not self.factorises_cheaply

    def prove(self, weights: np.ndarray, level: float) -> Certificate | None:
        """How ``λ₂ > level > 0`` was proven, if it was."""
        if self.usual_proof == "factorised":
            if self._inertia_proves(weights, level):
                return "factorised"
            # Lanczos's process takes differences before it weights them, and so loses far less.
            if self.certificate == "factorised" or np.abs(weights).max() < _HEAVY_WEIGHT * level:
                return None
        self._n_randomised_proofs += 1
        # These chances sum to less than the whole, however many proofs are tried.
        chance = CHANCE_OF_ERROR / (self._n_randomised_proofs * (self._n_randomised_proofs + 1))
        factor = self._approximate_factor(weights / level)
        holds = lanczos_proves(self._problem, weights / level, 1.0, factor, chance, self.is_out_of_time)
        return "randomised" if holds else None

    def _inertia_proves(self, weights: np.ndarray, level: float) -> bool:
        """By Sylvester's law: only the constant vector may lie below the level."""
        edges, mass = self._problem.edges, self._problem.mass
        for rise in _LEVEL_RISES:
            answer = self.complete_factor.has_one_nonpositive(edges, weights, -level * (1 + rise) * mass)
            if answer is not None:
                return answer
        return False

    def preconditioner(self, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Roughly the inverse of ``L(|weights|)``, for columns. It lasts until this object's next call."""
        problem = self._problem
        if not self.factorises_cheaply:
            return self._approximate_factor(weights).solve
        factor = self.complete_factor
        factor.update(scalar_laplacian(problem.edges, np.abs(weights)), _PRECONDITIONER_SHIFT * problem.mass)
        return factor.solve_columns

    def _approximate_factor(self, weights: np.ndarray) -> Elimination:
        problem = self._problem
        return eliminate(problem.edges, np.abs(weights), _PRECONDITIONER_SHIFT * problem.mass, _LIGHT_WEIGHT)

    def algebraic_connectivity(self, weights: np.ndarray) -> float:
        """``λ₂`` of positive weights at any scale, from just above."""
        problem = self._problem
        # Inverse iteration finds the scale that the eigensolver wants.
        factor = eliminate(problem.edges, weights, _FAINT_SHIFT * weights.min() * problem.mass_share)
        columns = self._rng.standard_normal((problem.n_nodes, _WATCHED_MODES))
        for _ in range(2):
            columns = problem.centred(factor.solve(problem.mass[:, None] * problem.centred(columns)))
            columns /= np.abs(columns).max()
        rough = self.rayleigh_ritz(weights, columns)
        scaled = weights / rough.values[0]
        modes = self.lowest(scaled, rough.vectors, n_random=1, tolerance=1e-3, max_steps=200)
        return float(rough.values[0] * modes.values[0])

    def rayleigh_ritz(self, weights: np.ndarray, columns: np.ndarray, n_modes: int | None = None) -> Modes:
        """The best approximations to the lowest modes in the span of ``columns``."""
        return self._ritz_pairs(weights, self._orthonormal(columns), n_modes)[0]

    def lowest(
        self,
        weights: np.ndarray,
        guess: np.ndarray,
        *,
        n_random: int,
        tolerance: float,
        max_steps: int,
        excluded: np.ndarray | None = None,
    ) -> Modes:
        """The lowest modes orthogonal to ``excluded``, from ``guess`` and random vectors (LOBPCG).

        Steps end when the lowest mode's relative residual, and every value's relative change, are within
        ``tolerance``. The weights should be scaled so that the lowest value is of order 1.
        """
        problem = self._problem
        precondition = self.preconditioner(weights)
        fixed = guess[:, :0] if excluded is None else self._orthonormal(excluded)
        start = np.c_[guess, self._rng.standard_normal((problem.n_nodes, n_random))]
        modes, residuals = self._ritz_pairs(weights, self._orthonormal(start, fixed), None, fixed)
        previous = modes.vectors[:, :0]
        for _ in range(max_steps if len(modes.values) else 0):
            fresh = self._orthonormal(np.c_[precondition(residuals), previous], np.c_[fixed, modes.vectors])
            previous, values = modes.vectors, modes.values
            modes, residuals = self._ritz_pairs(weights, np.c_[previous, fresh], len(values), fixed)
            settled = np.all(values - modes.values <= tolerance * values)
            if (settled and modes.residuals[0] <= tolerance * modes.values[0]) or self.is_out_of_time():
                break
        return modes

    def _ritz_pairs(
        self, weights: np.ndarray, basis: np.ndarray, n_modes: int | None, fixed: np.ndarray | None = None
    ) -> tuple[Modes, np.ndarray]:
        mass = self._problem.mass[:, None]
        image = scalar_product(self._problem.edges, weights, basis)
        values, rotation = np.linalg.eigh(basis.T @ image)
        values, rotation = values[:n_modes], rotation[:, :n_modes]
        vectors = basis @ rotation
        residuals = image @ rotation - mass * vectors * values
        if fixed is not None:
            residuals -= mass * (fixed @ (fixed.T @ residuals))
        return Modes(values, vectors, np.sqrt(np.sum(residuals**2 / mass, axis=0))), residuals

    def _orthonormal(self, columns: np.ndarray, against: np.ndarray | None = None) -> np.ndarray:
        """A centred basis of what ``columns`` add to the orthonormal ``against``."""
        problem = self._problem
        # The second pass removes what rounding left in the first.
        for _ in range(2):
            norms = np.sqrt(problem.mass @ columns**2)
            columns = problem.centred(columns[:, norms > 0] / norms[norms > 0])
            if against is not None:
                columns -= against @ ((against.T * problem.mass) @ columns)
            sq_norms, rotation = np.linalg.eigh(problem.gram(columns))
            independent = sq_norms > _DEPENDENT
            columns = columns @ (rotation[:, independent] / np.sqrt(sq_norms[independent]))
        return columns
