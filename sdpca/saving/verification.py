"""`verify`: a model's bounds, proven again from its graph, coordinates and multipliers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sdpca.graph.edges import label_components
from sdpca.graph.feasibility import ROUNDING, hard_part, violations
from sdpca.graph.merging import MergedGraph, merge, relative_penalties
from sdpca.saving.consistency import inconsistencies, overlong_edges
from sdpca.saving.files import read_model, taken_apart
from sdpca.saving.proofs import Proof, component_proofs, proof_of
from sdpca.unfolding.estimator import MVU
from sdpca.unfolding.options import check_certificate, check_tol
from sdpca.unfolding.separating import total, weakest
from sdpca_solvers import Status
from sdpca_solvers.available import available_bytes
from sdpca_solvers.certificate.bounds import bound_at_unit_level, upper_bound
from sdpca_solvers.certificate.spectrum import Spectrum
from sdpca_solvers.display import html_summary, proof_facts
from sdpca_solvers.linalg.threads import sparse_threading
from sdpca_solvers.solution import Certificate, CertificateChoice, relative_gap

# An eigenvalue that must be found anew is sought to this accuracy, and may miss the stated one by the slack.
_EIGENVALUE_ACCURACY = 1e-6
_EIGENVALUE_SLACK = 1e-5
_SQ_STRETCH_ROUNDING = 1e-15


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What a recheck found. It is true if it has `passed`.

    Attributes
    ----------
    lower_bound, upper_bound : float
        As proven again, with the meaning that they have in a `Solution`.
    certificate : {"factorised", "randomised", "estimated"}
        Of this recheck, whatever the solver's was.
    tol : float or None
        The gap that is asked for. An approximation promises none.
    faults : tuple of str
        Each way in which the model is not what it states. Empty for an honest model, however large its gap.
    refinement : {None, "distances", "neighbors"}
        If not None, a local descent made the model's ``embedding_``. That picture is not checked or proven.
    is_penalised : bool
        Whether the constraints are soft, so that the bounds are of the variance less the penalties.
    """

    lower_bound: float
    upper_bound: float
    certificate: Certificate
    tol: float | None
    faults: tuple[str, ...]
    refinement: str | None = None
    is_penalised: bool = False

    @property
    def gap(self) -> float:
        return relative_gap(self.lower_bound, self.upper_bound)

    @property
    def passed(self) -> bool:
        """No fault, and a gap within ``tol``."""
        return not self.faults and (self.tol is None or self.gap <= self.tol)

    def __bool__(self) -> bool:
        return self.passed

    def _repr_html_(self) -> str:
        verdict = "passed" if self.passed else "failed"
        return html_summary(f"Verification: {verdict}", proof_facts(self).items(), notes=self.faults)


def verify(model: Any, tol: float | None = None, *, certificate: CertificateChoice = "auto") -> Verification:
    """Prove a model's bounds again without solving, and compare them with what it states.

    Parameters
    ----------
    model : estimator or path
        An `MVU`, an approximation that was fitted with ``certify=True``, or the file of one. Other models
        hold no proof, and raise ValueError.
    tol : float, optional
        The gap to ask for. By default, that to which an `MVU` was solved.
    certificate : {"auto", "factorised", "randomised"}
        How to prove the upper bound, as for `unfold`.
    """
    check_certificate(certificate)
    if tol is not None:
        check_tol(tol)
    if not isinstance(model, str | PathLike):
        return _recheck(taken_apart(model)[0], tol, certificate)
    estimator = read_model(Path(model))[0]
    try:
        return _recheck(estimator, tol, certificate)
    except ValueError as error:
        raise ValueError(f"{model}: {error}") from error


# A file's numbers may overflow. What is not finite fails its check.
@np.errstate(all="ignore")
def _recheck(model: Any, tol: float | None, certificate: CertificateChoice) -> Verification:
    check_is_fitted(model)
    if (proof := proof_of(model)) is None:
        raise ValueError(
            f"This {type(model).__name__} holds no proof to check. MVU has one, and a decomposition or "
            "landmark MVU has one if it was asked to certify."
        )
    solution, is_exact = proof.solution, isinstance(model, MVU)
    hard_edges = hard_part(proof.graph, solution.penalties)
    overlong = overlong_edges(hard_edges, solution.coordinates, "The coordinates stretch")
    if label_components(proof.graph.n_nodes, proof.graph.edges)[0] == 1:
        lower, stated, upper, how = _bounds(proof, solution.upper_bound, certificate)
    else:
        lower, stated, upper, how = _summed_bounds(proof, certificate)
    return Verification(
        lower_bound=lower,
        upper_bound=upper,
        certificate=how,
        tol=proof.tol if tol is None and is_exact else tol,
        faults=(*overlong, *_false_statements(proof, lower, stated, upper), *inconsistencies(model, proof)),
        refinement=getattr(model, "refinement_", None),
        is_penalised=solution.penalties is not None,
    )


def _bounds(
    proof: Proof, claimed: float | None, certificate: CertificateChoice
) -> tuple[float, float, float, Certificate]:
    """Of a connected graph: the lower bound, and then the `_upper_bounds`."""
    solution, merged = proof.solution, _merged_as_solved(proof)
    places, weights = merged.restrict(solution.coordinates, solution.multipliers)
    assert weights is not None
    is_stretched = overlong_edges(hard_part(proof.graph, merged.penalties), solution.coordinates, "")
    lower = -math.inf if is_stretched else _objective_if_feasible(merged, solution.coordinates)
    return lower, *_upper_bounds(merged, weights, places, claimed, certificate)


def _summed_bounds(proof: Proof, certificate: CertificateChoice) -> tuple[float, float, float, Certificate]:
    """Of components that were unfolded separately. They state no bounds of their own."""
    found = [(weight, _bounds(part, None, certificate)) for part, weight in component_proofs(proof)]
    lower, stated, upper = map(total, np.array([weight * np.array(own[:3]) for weight, own in found]).T)
    return lower, stated, upper, weakest([own[3] for _, own in found])


def _merged_as_solved(proof: Proof) -> MergedGraph:
    """Older models let a few huge edges merge the bulk, and their multipliers need the same groups."""
    merged = merge(proof.graph, proof.max_shrink, penalties=proof.solution.penalties)
    if merged.penalties is not None or np.array_equal(merged.groups, proof.solution.merged):
        return merged
    return merge(proof.graph, proof.max_shrink, spare_bulk=False)


def _objective_if_feasible(merged: MergedGraph, coordinates: np.ndarray) -> float:
    """Of coordinates that stretch no hard edge."""
    if merged.contradiction is not None or merged.has_short_edges(coordinates):
        return -math.inf
    # Offsets from a row are exact for copies of it, as those from the mean are not.
    variance = float(len(coordinates) * np.var(coordinates - coordinates[0], axis=0).sum())
    if merged.penalties is None:
        return variance
    is_soft = np.isfinite(merged.penalties)
    return variance - float(merged.penalties[is_soft] @ violations(merged.graph, coordinates)[is_soft])


def _upper_bounds(
    merged: MergedGraph,
    weights: np.ndarray,
    guess: np.ndarray,
    claimed: float | None,
    certificate: CertificateChoice,
) -> tuple[float, float, Certificate]:
    """What the weights give if their λ₂ is 1, as a solver leaves it; what they prove; and how."""
    problem = merged.problem
    if merged.contradiction is not None:
        return -math.inf, -math.inf, "factorised"
    if problem.n_nodes == 1:
        return 0.0, 0.0, "factorised"
    stated = bound_at_unit_level(problem, weights)
    spectrum = Spectrum(problem, np.random.default_rng(0), available_bytes(), certificate)
    with sparse_threading():
        # One proof confirms an honest claim. Otherwise the eigenvalue must be found.
        is_consistent = claimed is None or math.isclose(claimed, stated, rel_tol=_EIGENVALUE_ACCURACY)
        if is_consistent and (proof := spectrum.prove(weights, 1.0)):
            return stated, stated, proof
        if not weights.any():
            return stated, math.inf, "estimated"
        unit = 1.0 if problem.term.is_soft else np.abs(weights).max()
        bound = upper_bound(problem, spectrum, weights / unit, guess, _EIGENVALUE_ACCURACY)
    return stated, bound.value, bound.certificate


def _false_statements(proof: Proof, lower: float, stated: float, upper: float) -> Iterator[str]:
    solution = proof.solution
    # Coordinates that miss a band by less than rounding were not claimed as feasible.
    is_modest = solution.lower_bound == -math.inf and solution.status is not Status.SOLVED
    if not (
        is_modest
        or math.isclose(solution.lower_bound, lower, rel_tol=ROUNDING, abs_tol=_charge_rounding(proof))
    ):
        reached = "are not feasible" if lower == -math.inf else f"reach {lower:.10g}"
        yield f"The lower bound is stated as {solution.lower_bound:.10g}, but the coordinates {reached}."
    claim = f"The upper bound is stated as {solution.upper_bound:.10g}, but the multipliers"
    if upper > solution.upper_bound * (1 + math.copysign(_EIGENVALUE_SLACK, solution.upper_bound)):
        yield f"{claim} prove {'nothing' if upper == math.inf else f'only {upper:.10g}'}."
    elif not (
        math.isclose(solution.upper_bound, stated, rel_tol=_EIGENVALUE_ACCURACY)
        or (solution.upper_bound == math.inf and solution.status is not Status.SOLVED)
    ):
        yield f"{claim} are those of the bound {stated:.10g}."
    gap = relative_gap(lower, upper)
    if solution.status is Status.SOLVED and gap > proof.tol + _EIGENVALUE_SLACK:
        yield f"The status is 'solved' to a gap of {proof.tol:g}, but the gap is {gap:.3g}."
    if solution.status is Status.INFEASIBLE and upper > -math.inf:
        yield "The status is 'infeasible', but the multipliers do not prove it."
    parts = () if solution.penalties is None else component_proofs(proof)
    if not all(_follows_weights(part) for part, _ in parts):
        yield "The penalties are not in proportion to the edges' weights over their squared lengths."


def _charge_rounding(proof: Proof) -> float:
    """A high penalty magnifies the rounding of an edge that is just taut."""
    if (penalties := proof.solution.penalties) is None:
        return 0.0
    caps = np.sum(penalties * proof.graph.lengths**2, where=np.isfinite(penalties))
    return ROUNDING * proof.solution.eigenvalues.sum() + _SQ_STRETCH_ROUNDING * caps


def _follows_weights(proof: Proof) -> bool:
    """Whether they are those of some ``penalty``, in the words of `unfold`."""
    penalties = proof.solution.penalties
    expected = merge(proof.graph, penalties=relative_penalties(proof.graph)).penalties
    assert expected is not None and penalties is not None
    is_soft = np.isfinite(expected) & (expected > 0)
    factor = np.median(penalties[is_soft] / expected[is_soft]) if is_soft.any() else 1.0
    return bool(np.allclose(penalties, factor * expected, rtol=ROUNDING, atol=0))
