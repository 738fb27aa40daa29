"""Dividing the frames by phone class, label, speaker or a column of the manifest."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sdpca.io.cells import listed, quoted, tidy
from sdpca.speech.corpus import phone_classes
from sdpca.speech.corpus.contents import Findings
from sdpca.speech.corpus.listings import plain_name
from sdpca.speech.features import Frames
from sdpca.speech.study.matching import Group
from sdpca.speech.study.results import NO_LABELS, NOT_ASKED_FOR, ONE_SPEAKER, Unsupported

_BUILT_IN = ("class", "label", "phone", "speaker")


class Division(NamedTuple):
    by: str
    groups: dict[str, Group]  # those to measure
    notes: tuple[str, ...] = ()


def has_phones(frames: Frames) -> bool:
    return any(phone_classes(frames.labels).values())


def divide(
    frames: Frames, by: str, max_groups: int, rng: np.random.Generator, only: Sequence[str] = ()
) -> Division | Unsupported:
    """The groups named in `only`, or else the largest; but speakers at random."""
    by, values, codes = _values(frames, by)
    names = sorted(set(filter(None, values)))
    number = {name: index for index, name in enumerate(names)}
    # The extra entry is for the code -1.
    part = np.array([*(number[name] if name else -1 for name in values), -1])[codes]
    part[frames.floored] = -1
    sizes = np.bincount(part[part >= 0], minlength=len(names))
    if by == "speaker" and len(names) == 1:
        return ONE_SPEAKER
    if not sizes.any():
        return NO_LABELS if not names else Unsupported("There are no frames but digital silence.")
    if max_groups == 0 and not only:
        return NOT_ASKED_FOR

    findings = Findings(frames.utterances[0].path.parent)
    if only:
        chosen = np.unique([_find(name, names, by) for name in only])
    else:
        order = rng.permutation(len(names)) if by == "speaker" else np.argsort(-sizes, kind="stable")
        chosen = np.sort(order[sizes[order] > 0][:max_groups])
        if len(chosen) < (n_groups := np.count_nonzero(sizes)):
            how = "at random" if by == "speaker" else "the largest"
            findings.note(f"Of {n_groups:,} groups, {len(chosen)} were measured, {how}.")
    if codes is frames.utterance:
        findings.note_case_twins("Groups", names)
        for utterance, value in zip(frames.utterances, values, strict=True):
            if not value:
                findings.note("Utterances with no value, which are in no group", utterance.name)
    groups = {names[index]: Group(frames, np.flatnonzero(part == index)) for index in chosen}
    return Division(by, groups, findings.notes)


def _values(frames: Frames, by: str) -> tuple[str, Sequence[str | None], np.ndarray]:
    """The name of the division, some values, and each frame's index into them."""
    wanted = plain_name(by)
    columns = {plain_name(name): name for each in frames.utterances for name, _ in each.columns}
    # A column named "phone" is more likely about handsets, and the phones are the labels too.
    if wanted in columns and wanted not in ("class", "label", "speaker"):
        values = [
            next((value for name, value in each.columns if plain_name(name) == wanted), None)
            for each in frames.utterances
        ]
        return columns[wanted], _in_one_case(values), frames.utterance
    if wanted not in _BUILT_IN:
        others = f"the manifest has {listed(map(quoted, columns.values()))}" if columns else "there is none"
        raise ValueError(
            f"Frames cannot be grouped by {quoted(by)}. Choose {', '.join(_BUILT_IN)}, or a further column "
            f"of a manifest: {others}."
        )
    if wanted == "speaker":
        return wanted, frames.speakers, frames.speaker
    if wanted == "class" and has_phones(frames):
        return wanted, list(phone_classes(frames.labels).values()), frames.label
    return wanted, frames.labels, frames.label


def _in_one_case(values: Sequence[str | None]) -> list[str | None]:
    """Each word in its commonest spelling. Not short symbols, since case tells SAMPA's phones apart."""
    spellings: dict[str, str] = {}
    for value, _ in Counter(filter(None, values)).most_common():
        spellings.setdefault(value.casefold(), value)
    return [spellings[value.casefold()] if value and len(value) > 2 else value for value in values]


def _find(name: str, names: Sequence[str], by: str) -> int:
    """Letter case counts only where it tells two groups apart."""
    name = tidy(name)
    alike = [name] if name in names else [each for each in names if each.casefold() == name.casefold()]
    if len(alike) != 1:
        raise ValueError(
            f"By {by}, there is no group {quoted(name)}. There are {listed(map(quoted, names))}."
        )
    return names.index(alike[0])
