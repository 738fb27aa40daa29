"""Rules for numbers wherever they come in, and leaving an estimator as it was when a call fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

Values = TypeVar("Values")

# 1 − similarity, in single precision over many columns, is wrong by up to this much whatever its own size.
_ROUNDING_OF_ONE = 1e-4
_ROUNDING_SHARE = 1e-6
# Rounding is small against the data, and never reaches −1, which marks a missing value.
_MOST_ROUNDING_SHARE, _MOST_ROUNDING = 1e-2, 0.5


def is_anndata(values: Any) -> bool:
    """Without importing anndata, which whoever holds one has done."""
    return isinstance(values, getattr(sys.modules.get("anndata"), "AnnData", ()))


def unmasked(values: Values, name: str = "X", first_row: int = 0) -> Values:
    """The same values, unless some are masked. NumPy and scikit-learn would use what lies under the mask.

    An AnnData is refused too: each of its rows is another, so NumPy would descend into it without end.
    """
    if is_anndata(values):
        raise TypeError(
            f"{name} is an AnnData, which only neighbor_graph, embedding_quality, and the fit and transform "
            "of MVU and SDPCA take. Pass one of its matrices, such as adata.obsm['X_pca'] or adata.X."
        )
    parts: Any = values if isinstance(values, list | tuple) else [values]
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        row = first_row + np.argwhere(np.atleast_1d(np.ma.getmaskarray(np.ma.array(values))))[0, 0]
        raise ValueError(f"{name} has masked values, the first in row {row}. Remove or fill them first.")
    return values


def validate_data(estimator: Any, X: Any, y: Any = "no_validation", **options: Any) -> Any:
    """scikit-learn's own, which would drop a mask and keep padding. Every estimator calls this one."""
    from sklearn.utils import validation

    return validation.validate_data(estimator, without_padding(unmasked(X)), unmasked(y, "y"), **options)


def without_padding(matrix: Any) -> Any:
    """Sparse matrices in blocks or bands fill them up with zeros, which would pass for distances."""
    if getattr(matrix, "format", None) in ("bsr", "dia"):
        matrix = matrix.tocsr(copy=True)
        matrix.eliminate_zeros()
    return matrix


def without_rounding_below_zero(distances: Any) -> Any:
    """Dense or sparse, with 0 where rounding made one negative. Other faults are the caller's to name."""
    is_dense = isinstance(distances, np.ndarray)
    values = distances if is_dense else distances.data
    if not values.min(initial=0) < 0:
        return distances
    largest = float(values.max())
    rounding = max(_ROUNDING_OF_ONE, _ROUNDING_SHARE * largest)
    is_rounded = (values < 0) & (values >= -min(rounding, _MOST_ROUNDING_SHARE * largest, _MOST_ROUNDING))
    distances = distances.copy()
    (distances if is_dense else distances.data)[is_rounded] = 0
    return distances


@contextmanager
def unchanged_on_failure(model: object) -> Iterator[None]:
    """Within it, attributes must be replaced and never changed in place: only a shallow copy is kept."""
    before = dict(vars(model))
    try:
        yield
    except BaseException:
        model.__dict__ = before
        raise
