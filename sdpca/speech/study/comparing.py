"""Whether groups of frames differ in dimension, when they are measured on samples of one shape."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import t

from sdpca.dimension.cleaning import FEWEST_POINTS
from sdpca.io.cells import listed, quoted
from sdpca.speech.features import Frames
from sdpca.speech.study.matching import Group, match
from sdpca.speech.study.parts import Division, divide
from sdpca.speech.study.results import Difference, Dimension, GroupComparison, Part, Unsupported
from sdpca.speech.study.sets import measure
from sdpca_solvers.options import check_count

MOST_GROUPS, MOST_FRAMES, N_QUERIES = 24, 20_000, 2000
_ALPHA = 0.05
_MOST_SECTIONS = 10
_SECTION_FRAMES = 100
_TOO_SMALL = Unsupported("It has too few frames or speakers to be matched with the other groups.")


def compare_dimensions(
    frames: Frames | Mapping[str, Frames],
    by: str | None = None,
    *,
    groups: str | Sequence[str] = (),
    max_groups: int = MOST_GROUPS,
    max_frames: int = MOST_FRAMES,
    n_queries: int = N_QUERIES,
    random_state: int = 0,
    callback: Callable[[str], object] | None = None,
) -> dict[str, GroupComparison]:
    """Compare the dimensions of groups of frames, or of corpora, on samples of the same shape.

    An estimate grows with the frames, utterances and speakers behind it, so every group gives equally many.

    Parameters
    ----------
    frames : Frames, or dict of Frames
        One corpus to divide, or several by name. Several must have the same features at one sample rate.
    by : str
        For one corpus: "class", "label" (or "phone"), "speaker", or a column of its manifest.
    groups : str or list of str
        The groups to compare. By default the `max_groups` largest, or as many speakers at random.
    max_groups : int
    max_frames : int
        The most frames in a group's sample.
    n_queries : int
        The most of those whose neighbours are measured.
    random_state : int
    callback : callable, optional
        Called with a few words as each group starts.

    Returns
    -------
    dict
        For each feature set, a record with a ``dimension`` and an ``interval`` in each of its ``parts``, and
        the ``differences`` of all pairs. Their intervals hold together with 95% confidence.
    """
    check_count("max_groups", max_groups, 2)
    check_count("max_frames", max_frames, FEWEST_POINTS)
    check_count("n_queries", n_queries, FEWEST_POINTS)
    rng = np.random.default_rng(random_state)
    if isinstance(frames, Frames) and by is not None:
        division = requested(frames, by, max_groups, rng, groups)
    elif isinstance(frames, Mapping) and by is None and not groups:
        division = side_by_side(frames)
    else:
        raise ValueError(
            "Give the frames of one corpus and `by`, or only a dict of several corpora's frames."
        )
    design = Design(division, n_queries, random_state, max_frames)
    names = next(iter(division.groups.values())).frames.features
    return {name: design.compare(name, callback or (lambda step: None)) for name in names}


def requested(
    frames: Frames, by: str, max_groups: int, rng: np.random.Generator, only: str | Sequence[str]
) -> Division:
    """A division that was asked for by name, so that it is an error if there is nothing to compare."""
    division = divide(frames, by, max_groups, rng, [only] if isinstance(only, str) else only)
    if isinstance(division, Unsupported):
        raise ValueError(f"Frames cannot be compared by {by}. {division.reason}")
    if len(found := [name for name, group in division.groups.items() if len(group.rows)]) < 2:
        raise ValueError(
            f"A comparison by {by} needs two groups, and there is only {listed(found) or 'silence'}."
        )
    return division


def side_by_side(corpora: Mapping[str, Frames]) -> Division:
    if len(corpora) < 2:
        raise ValueError(f"A comparison needs two corpora, not {len(corpora)}.")
    (first, model), *others = corpora.items()
    for name, frames in corpora.items():
        if frames.floored.all():
            raise ValueError(f"{quoted(name)} has no frames but digital silence.")
    for name, frames in others:
        for what, ours, theirs in (
            ("feature sets", sorted(model.features), sorted(frames.features)),
            *(
                (key, model.settings[key], frames.settings[key])
                for key in ("sample_rate", "normalize_speakers")
            ),
        ):
            if ours != theirs:
                raise ValueError(
                    f"{quoted(first)} and {quoted(name)} differ in {what}: {ours} and {theirs}. "
                    "Extract both alike."
                )
    return Division(
        "corpus", {name: Group(each, np.flatnonzero(~each.floored)) for name, each in corpora.items()}
    )


class _Error(NamedTuple):
    """The variance of a log dimension, or of a difference of two, and its degrees of freedom."""

    variance: float
    freedom: float

    def margin(self, alpha: float) -> float:
        return float(t.isf(alpha / 2, self.freedom) * np.sqrt(self.variance))


class _Reading(NamedTuple):
    result: Dimension
    sections: np.ndarray  # the log dimension of each


class Design:
    """The matched samples of a division, which serve every feature set.

    With one speaker to a group, the error is the estimator's, over utterances. With more, the speakers
    are dealt into sections. These share no speaker, so their estimates are independent, and their spread
    shows how far other speakers would move the result.
    """

    def __init__(self, division: Division, n_queries: int, seed: int, max_frames: int = MOST_FRAMES) -> None:
        self.division, self._n_queries, self._seed = division, n_queries, seed
        self._match = match(division.groups, max_frames, np.random.default_rng(seed))
        self._n_speakers = int(self._match.speaker.max()) + 1
        self._sections = _sections(self._match.speaker)
        # Else chance would have picked the one speaker who stands for a group.
        self._is_by_utterance = self._match.most_speakers == 1 or (
            self._n_speakers == 1 and self._match.has_same_speakers
        )

    def compare(self, feature: str, announce: Callable[[str], object]) -> GroupComparison:
        readings, parts = {}, []
        for number, (name, group) in enumerate(self.division.groups.items(), 1):
            announce(f"Measuring by {self.division.by}: {number} of {len(self.division.groups)}")
            reading, interval = self._read(name, feature), None
            if not isinstance(result := reading.result, Unsupported) and np.isfinite(result.dimension):
                readings[name] = result.dimension, reading
                if error := self._error(reading):
                    factor = float(np.exp(error.margin(_ALPHA)))
                    interval = result.dimension / factor, result.dimension * factor
            parts.append(Part(name, len(group.rows), result, interval))
        pairs, differences = list(combinations(readings, 2)), []
        for names in pairs:
            (first, one), (second, other) = (readings[name] for name in names)
            interval = p_value = None
            if error := self._error(one, other):
                # Errors are in proportion to the dimension. The logarithmic mean turns them into dimensions.
                log_ratio = np.log(first / second)
                mean = (first - second) / log_ratio if log_ratio else first
                margin = float(mean * error.margin(_ALPHA / len(pairs)))
                interval = first - second - margin, first - second + margin
                p_value = float(2 * t.sf(abs(log_ratio) / np.sqrt(error.variance), error.freedom))
            differences.append(Difference(*names, first - second, interval, p_value))
        return GroupComparison(
            by=self.division.by,
            parts=tuple(parts),
            differences=tuple(differences),
            n_frames=len(self._match.speaker),
            n_utterances=self._match.n_utterances,
            n_speakers=self._n_speakers,
            notes=(*self._notes(), *self.division.notes),
        )

    def _read(self, name: str, feature: str) -> _Reading:
        if name not in self._match.rows:
            return _Reading(_TOO_SMALL, np.empty(0))
        frames, rows = self.division.groups[name].frames, self._match.rows[name]

        def measured(part: np.ndarray) -> Dimension:
            # The sections share the queries out, so that their spread has the luck of that draw in it too.
            n_queries = max(FEWEST_POINTS, self._n_queries * len(part) // len(rows))
            points = frames.features[feature][part]
            result = measure(frames, part, points, quick=True, n_queries=n_queries, random_state=self._seed)
            if isinstance(result, Unsupported):
                return result
            # Over all the frames: the answer for a mixture is one part's, which hides how the voices differ.
            return replace(result, **vars(result.estimates["corrected"]))

        sections = (measured(rows[places]) for places in self._sections)
        logs = np.log([np.nan if isinstance(each, Unsupported) else each.dimension for each in sections])
        return _Reading(measured(rows), logs)

    def _error(self, first: _Reading, second: _Reading | None = None) -> _Error | None:
        error = least = _over_utterances([first.result, *([second.result] if second else [])])
        if not self._is_by_utterance:
            # Sections of one number have one shape, and the same speakers if the groups do.
            logs = first.sections - (second.sections if second else 0)
            error = _over_sections(logs, np.array(list(map(len, self._sections))))
        if error is None or least is None or not np.isfinite(least.variance):
            return None
        # A few sections can agree by chance, but speakers only ever add to the error over utterances.
        return error._replace(variance=max(error.variance, least.variance))

    def _notes(self) -> Iterator[str]:
        if self._is_by_utterance:
            yield "Each group has one speaker, so the intervals hold for these voices only."
        elif self._sections:
            same = " The groups have the same speakers." if self._match.has_same_speakers else ""
            yield f"The intervals come from {len(self._sections)} separate sets of speakers.{same}"
        else:
            yield "There are no intervals: too few speakers, or too few frames, to tell a group from a voice."


def _sections(speaker: np.ndarray) -> list[np.ndarray]:
    """The places of each section, with about equally many frames in each. Empty if there cannot be two."""
    sizes = np.bincount(speaker)
    totals = np.zeros(min(len(sizes), _MOST_SECTIONS, len(speaker) // _SECTION_FRAMES))
    if len(totals) < 2:
        return []
    section = np.empty_like(sizes)
    for each in np.argsort(-sizes, kind="stable"):
        section[each] = totals.argmin()
        totals[section[each]] += sizes[each]
    return [np.flatnonzero(section[speaker] == number) for number in range(len(totals))]


def _over_sections(logs: np.ndarray, sizes: np.ndarray) -> _Error | None:
    known = np.isfinite(logs)
    if known.sum() < 2:
        return None
    shares = sizes[known] / sizes[known].sum()
    return _Error(logs[known].var(ddof=1) * np.sum(shares**2), known.sum() - 1)


def _over_utterances(results: Sequence[Dimension]) -> _Error | None:
    """Of a sum of independent estimates, with Welch's degrees of freedom."""
    errors = []
    for result in results:
        if isinstance(result, Unsupported) or (freedom := result.sample.n_resampled - 1) < 1:
            return None
        low, high = result.interval
        errors.append(((np.log(high / low) / (2 * t.isf(0.025, freedom))) ** 2 + 1e-12, freedom))
    variances, freedoms = np.transpose(errors)
    return _Error(variances.sum(), variances.sum() ** 2 / np.sum(variances**2 / freedoms))
