"""Who speaks in each utterance."""

import re
from collections.abc import Sequence

from sdpca.io.cells import listed, quoted
from sdpca.speech.corpus.contents import UNKNOWN_SPEAKER, Findings, Utterance
from sdpca.speech.corpus.files import bare, is_generic
from sdpca.speech.corpus.names import NamePattern, has_own_file

NO_SPEAKERS = (
    "Nothing says who speaks, so all utterances count as one speaker's. "
    "If there are several, give a speaker pattern or a manifest."
)
DOUBTFUL_SPEAKERS = "The folders that count as speakers may not be different people"
SPEAKERS_ARE_LABELS = (
    f"{DOUBTFUL_SPEAKERS}, since they are also the labels. Give a speaker pattern or a manifest."
)
_OUTER_FOLDER = (
    "The speaker is the folder that a file's name begins with, and not the folder within it. "
    "If the inner one is the speaker, give the speaker pattern '{speaker}/*'."
)
_BETWEEN_WORDS = re.compile(r"[\W_]+")


def find_speakers(
    utterances: Sequence[Utterance], pattern: NamePattern | None, given: dict[int, str], findings: Findings
) -> list[str]:
    """From one source for the whole corpus, since two sources would name one person differently."""
    if pattern is not None:
        source, speakers = "the pattern", pattern.values(utterances, findings)
    elif given:
        source, speakers = "the manifest or utt2spk", [given.get(index) for index in range(len(utterances))]
    else:
        source, speakers = "the folders' names", _from_folders(utterances, findings)
    if not any(speakers):
        findings.note(NO_SPEAKERS)
        return [findings.name(findings.folder.name) or UNKNOWN_SPEAKER] * len(utterances)
    for name in sorted(set(filter(None, speakers))):
        findings.note(f"Speakers, from {source}", name)
    findings.note_case_twins("Speakers", filter(None, speakers))
    for utterance, speaker in zip(utterances, speakers, strict=True):
        if not speaker:
            findings.note(f"Utterances with no speaker, which all count as {UNKNOWN_SPEAKER}", utterance.name)
    return [speaker or UNKNOWN_SPEAKER for speaker in speakers]


def _from_folders(utterances: Sequence[Utterance], findings: Findings) -> list[str | None]:
    """The folder that the file's name begins with, or else the nearest one that not all the files share."""
    paths = [_folders(utterance, findings) for utterance in utterances]
    named = [[name for name in path if not is_generic(name)] for path in paths]
    shared = set.intersection(*map(set, filter(None, named))) if any(named) else set()
    speakers: list[str | None] = []
    # For each folder that could be the speaker instead: the speakers below it, and a pattern that picks it.
    rivals: dict[str, tuple[set[str], str]] = {}
    for utterance, path, names in zip(utterances, paths, named, strict=True):
        file, own = findings.name(utterance.path.name), [name for name in names if name not in shared]
        leading = [name for name in own if _place_in(file, name) == 0]
        speakers.append(speaker := next(iter(leading or own[::-1] or names[::-1]), None))
        if leading and speaker != own[-1]:
            findings.note(_OUTER_FOLDER)
            continue
        if speaker is None:
            continue
        tree = [findings.name(findings.folder.name), *path]
        for depth, outer in enumerate(tree[: tree.index(speaker, 1)]):
            if _is_rival(_place_in(file, outer), _place_in(file, speaker), outer in own):
                rivals.setdefault(outer, (set(), "{speaker}" + "/*" * (len(tree) - depth)))[0].add(speaker)
    for outer, (inner, pattern) in reversed(rivals.items()):
        if len(inner) > 1:
            findings.note(
                f"{DOUBTFUL_SPEAKERS}, but chapters or sittings: {quoted(outer)} holds "
                f"{listed(sorted(inner))}. That would flatter every result across speakers. "
                "Give the speaker pattern "
                f"'{pattern}' if the outer folder is the speaker, or '{{speaker}}/*' if the file's own is."
            )
            break
    return speakers


def _is_rival(outer_place: int, inner_place: int, does_outer_vary: bool) -> bool:
    """Whether an outer folder could be the speaker instead, given where a file's name has each folder's."""
    # Files are named after their book or chapter as often as after their speaker: emma_01, anna_01.
    if inner_place < 0 or (inner_place == 0 and outer_place < 0):
        return does_outer_vary
    return outer_place == 0 < inner_place


def _folders(utterance: Utterance, findings: Findings) -> list[str]:
    if not has_own_file(utterance) or not utterance.path.is_relative_to(findings.folder):
        return []
    return [findings.name(name) for name in utterance.path.relative_to(findings.folder).parts[:-1]]


def _place_in(file: str, folder: str) -> int:
    """Where a file's name has the folder's as a whole word, or -1. A number alone only counts the files."""
    stem = bare(file).casefold()
    if stem.isdecimal():
        return -1
    return f"-{_BETWEEN_WORDS.sub('-', stem)}-".find(f"-{_BETWEEN_WORDS.sub('-', folder.casefold())}-")
