"""Signs that numbers are no measurements of points. The rules are the same in every format.

None of them changes what is read. Each says what was read, and which option reads it otherwise.
"""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from sdpca.io.cells import ignoring, listed, reading_as_edges
from sdpca.io.contents import ReadOptions, dense
from sdpca.spelling import either, option

Title = Callable[[int], str]  # of a column: its name in quotes, or its number in the file
Place = Callable[[int, int], str]  # of a cell, from its row and column

# In fewer rows than this, a count or a sum may be chance.
TELLING_ROWS = 5
# Likewise for numbers that never repeat or never fall, and for edges without a loop.
_MANY_ROWS = 20
_SAMPLE_VALUES = 2**21
# What programs write for a missing value: nines, the ends of 16-bit integers, and anything huge.
_NINES = re.compile(r"-99(\.9+)?|-?9{3,}(\.9+)?|-3276[678]|32767|65535")
_HUGE = 1e9
# Ratios of variance. Beside a thousand times their spread, other columns do not even break near ties.
_OVERWHELMING, _DOMINANT, _DOMINANT_FOR_AN_ID = 1e6, 19, 25
_MOST_IDS = 3
_MOST_EDGE_COLUMNS = 5
_FEW_FEATURES = 40
_MOSTLY = 0.85


def check_points(values: Any, options: ReadOptions, title: Title, place: Place) -> str:
    """Warn of what is probably a mistake. Return a note on what may as well be meant, or an empty string."""
    # Sparse points stay sparse, and are mostly looked at a column at a time.
    values = values if isinstance(values, np.ndarray) else values.tocsc()
    if options.transpose is None and _look_like_features(values):
        warn_of_transposition(values.shape, "but look like features")
    if values.shape[0] < TELLING_ROWS:
        return ""
    with np.errstate(all="ignore"):
        lows, highs = dense(values.min(axis=0)), dense(values.max(axis=0))
        if _warn_of_fill_value(values, lows, highs, place):
            return ""
        if not options.only and _warn_of_count(values, highs - lows, title):
            return ""
        return "" if options.any_scales else _weigh_columns(values, title)


def warn_of_transposition(shape: tuple[int, ...], sign: str) -> None:
    warnings.warn(
        f"The {shape[0]:,} rows are read as points, {sign}. If the {shape[1]:,} columns are the points, pass "
        f"{option('transpose', True)}. If not, {option('transpose', False)} ends this warning.",
        stacklevel=2,
    )


def warn_of_edges(advice: str = "") -> None:
    warnings.warn(
        f"The rows are read as points. If they are edges, {reading_as_edges()}.{advice}", stacklevel=2
    )


def look_like_edges(values: Any) -> bool:
    """Whether the first two columns number the same nodes, often enough to connect them."""
    if not 2 <= values.shape[1] <= _MOST_EDGE_COLUMNS:
        return False
    if not _are_whole(ends := dense(values[:, :2])) or ends.min() < 0:
        return False
    nodes, numbers = np.unique(ends.ravel(), return_inverse=True)
    firsts, seconds = (np.bincount(numbers[end::2], minlength=len(nodes)) for end in (0, 1))
    is_numbering = nodes[0] <= 1 and nodes[-1] - nodes[0] == len(nodes) - 1
    are_shared = np.count_nonzero(firsts * seconds) > len(nodes) / 4
    if not (_MANY_ROWS <= len(nodes) <= len(ends) + 1 and (is_numbering or are_shared)):
        return False
    # Two measurements agree as often as chance has it. An edge's ends never do, or loops are a habit.
    n_loops = np.count_nonzero(ends[:, 0] == ends[:, 1])
    return bool(n_loops == 0 or 3 * (1 + firsts @ seconds / len(ends)) < n_loops < len(ends) / 20)


def _look_like_features(values: Any) -> bool:
    """Wide data is common, so it takes very few rows, or rows with a level or a spread of their own."""
    n_rows, n_columns = values.shape
    if n_columns < 2 * max(n_rows, _MANY_ROWS):
        return False
    is_very_wide = n_columns >= 10 * n_rows
    if is_very_wide and n_rows <= _FEW_FEATURES:
        return True
    sample = _sample(values.T)
    levels, variances = _moments(sample)
    # Principal components share one level, but each is narrower than the one before.
    if n_rows >= _MANY_ROWS and np.mean(np.diff(variances) < 0) > _MOSTLY:
        return True
    of_rows, of_columns = levels.var(), sample.mean(axis=1).var()
    least = of_columns if is_very_wide else max(4 * of_columns, (variances.mean() + of_rows) / 4)
    # Centring leaves all columns at one level, and shows that they were taken for the features.
    return bool(least < of_rows < 1e9 * of_columns)


def _warn_of_fill_value(values: Any, lows: np.ndarray, highs: np.ndarray, place: Place) -> bool:
    """Such a number is taken for one if it lies farther from the rest of its column than that is wide."""
    extremes = np.unique([lows, highs]).tolist()
    fills = [value for value in extremes if abs(value) >= _HUGE or _NINES.fullmatch(f"{value:.7g}")]
    at_low, at_high = np.isin(lows, fills), np.isin(highs, fills)
    for column in np.flatnonzero(at_low | at_high).tolist():
        cells = dense(values[:, column])
        is_fill = (at_low[column] & (cells == lows[column])) | (at_high[column] & (cells == highs[column]))
        if len(rest := cells[~is_fill]) == 0:
            continue
        gaps = np.where(is_fill, np.maximum(rest.min() - cells, cells - rest.max()), 0)
        row = int(gaps.argmax())
        # Among measurements that are huge themselves, the largest often stands well apart.
        if gaps[row] > np.ptp(rest) * (1e3 if abs(cells[row]) >= _HUGE else 1):
            warnings.warn(
                f"{place(row, column)}: {cells[row]:.7g} looks like a fill value for missing data, but is "
                f"used as a measurement for {np.count_nonzero(cells == cells[row]):,} point(s). The others "
                f"run from {rest.min():.4g} to {rest.max():.4g}. Correct or remove those points.",
                stacklevel=2,
            )
            return True
    return False


def _warn_of_count(values: Any, spans: np.ndarray, title: Title) -> bool:
    for column in np.flatnonzero(spans == values.shape[0] - 1).tolist():
        if np.all(np.diff(np.sort(dense(values[:, column]))) == 1):
            warnings.warn(
                f"Column {title(column)} counts the rows, but is used as a coordinate. "
                f"If it is an index, {ignoring(title(column))}.",
                stacklevel=2,
            )
            return True
    return False


def _weigh_columns(values: Any, title: Title) -> str:
    """Whether the widest column, or a few of whole numbers, leave the others no say in the distances."""
    sample = _sample(values)
    variances = _moments(sample)[1]
    order = np.argsort(-variances, kind="stable")
    note = ""
    for count in range(1, min(_MOST_IDS, len(order) - 1) + 1):
        wide, rest = order[:count], variances[order[count:]]
        columns = dense(values[:, wide])
        if np.ptp(dense(sample[:, order[count]])) == 0 or (count > 1 and not _are_whole(columns)):
            break
        least = variances[wide[-1]]
        finding = _describe([title(column) for column in sorted(wide.tolist())], rest.sum() / variances.sum())
        stands_out = least > max(_DOMINANT_FOR_AN_ID * rest[0], rest.sum())
        are_ids = stands_out and all(map(_could_be_id, columns.T))
        if are_ids or least > _OVERWHELMING * rest.sum():
            warnings.warn(finding, stacklevel=2)
            return ""
        if count == 1 and least > _DOMINANT * rest.sum():
            note = finding
    return note


def _describe(titles: list[str], share_of_rest: float) -> str:
    subject = f"Column {titles[0]} holds" if len(titles) == 1 else f"Columns {listed(titles)} hold"
    share = f"{1 - share_of_rest:.2%}" if share_of_rest > 1e-4 else "over 99.99%"
    return (
        f"{subject} {share} of the variance, so the others hardly count. Leave out an id or a time with "
        f"{option('ignore', titles)}, or weigh all columns alike, as "
        f"{either('--standardize', 'StandardScaler')} does."
    )


def _could_be_id(column: np.ndarray) -> bool:
    """Whole numbers that never repeat, or that are in order."""
    if len(column) < _MANY_ROWS or not _are_whole(column):
        return False
    steps = np.diff(column)
    return bool((steps >= 0).all() or (steps <= 0).all() or len(np.unique(column)) == len(column))


def _are_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def _moments(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of each column."""
    if isinstance(values, np.ndarray):
        return values.mean(axis=0), values.var(axis=0)
    from sklearn.utils.sparsefuncs import mean_variance_axis

    return mean_variance_axis(values, axis=0)


def _sample(values: Any) -> Any:
    """Rows spread evenly, and scaled so that their squares do not overflow."""
    if not isinstance(values, np.ndarray):
        # A few rows would miss most columns altogether.
        return values / (np.abs(values.data).max(initial=0) or 1.0)
    rows = values[:: max(1, len(values) // max(100, _SAMPLE_VALUES // values.shape[1]))]
    return rows / (np.abs(rows).max() or 1.0)
