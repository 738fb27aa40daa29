"""The utterances that a name refers to, and the speakers and labels that their names hold."""

import re
from collections.abc import Sequence
from pathlib import Path

from sdpca.io.cells import quoted, tidy
from sdpca.speech.corpus.contents import Findings, Utterance
from sdpca.speech.corpus.files import bare


class Lookup:
    """Knows an utterance by its name, its recording's, any end of its path, or ``folder_file``."""

    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self._utterances = utterances
        self._by_name: dict[str, list[int]] = {}
        self._by_folded_name: dict[str, list[int]] = {}
        self._by_alias: dict[str, list[int]] = {}
        for index, utterance in enumerate(utterances):
            for name in {utterance.name, utterance.recording or utterance.name}:
                self._by_name.setdefault(name, []).append(index)
                self._by_folded_name.setdefault(name.casefold(), []).append(index)
            for alias in _aliases(utterance):
                self._by_alias.setdefault(alias, []).append(index)

    def find(self, name: str, listed_in: Path) -> list[int]:
        """The indices of the utterances of one recording. Empty if the name fits several, or nothing."""
        as_given, name = name, bare(name.replace("\\", "/")).removeprefix("./")
        beside = self._by_alias.get(tidy((listed_in.parent / name).as_posix()).casefold(), [])
        if self._n_recordings(beside) == 1 and not self._utterances[beside[0]].recording:
            return beside
        found = self._by_name.get(as_given) or self._by_name.get(name) or self._by_alias.get(name.casefold())
        if not found:
            # The path may be from where the corpus lay before.
            moved = (
                self._by_name.get(end) or self._by_folded_name.get(end.casefold()) for end in _ends(name)
            )
            found = next(filter(None, moved), [])
        if self._n_recordings(found) > 1:
            found = [
                index for index in found if self._utterances[index].path.is_relative_to(listed_in.parent)
            ]
        return found if self._n_recordings(found) == 1 else []

    def _n_recordings(self, indices: list[int]) -> int:
        return len({self._utterances[index].recording or self._utterances[index].name for index in indices})


def has_own_file(utterance: Utterance) -> bool:
    """False for an entry of an archive, whose path says nothing about it."""
    return utterance.stored is None or utterance.stored.kind != "kaldi"


def _aliases(utterance: Utterance) -> set[str]:
    aliases = [utterance.name, "_".join(utterance.name.split())]
    if has_own_file(utterance):
        folder, stem = utterance.path.parent.name, bare(utterance.path.name)
        aliases += [*_ends(bare(utterance.path.as_posix())), f"{folder}_{stem}", f"{folder}-{stem}"]
    return {alias.casefold() for alias in aliases}


def _ends(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


_PLACEHOLDER = re.compile(r"(\{[A-Za-z_]*\}|\*)")


class NamePattern:
    """A template such as ``{label}_{speaker}_*``, or a regular expression with a group."""

    def __init__(self, text: str, field: str) -> None:
        self._field = field
        self._title = f"The {field} pattern {text!r}"
        text = tidy(text)
        try:
            self._regex = re.compile(self._from_template(text) if f"{{{field}}}" in text else text)
        except re.error as error:
            raise ValueError(
                f"{self._title} is not a template with one {{{field}}} or a regular expression ({error})."
            ) from None
        groups = self._regex.groupindex
        unnamed = [number for number in range(1, self._regex.groups + 1) if number not in groups.values()]
        if field not in groups and not unnamed and self._regex.groups != 1:
            raise ValueError(
                f"{self._title} does not mark the {field}. Write {{{field}}} in its place, as in "
                f"'*_{{{field}}}_*', or put a regular expression's group around it."
            )
        self._group = groups.get(field) or next(iter(unnamed), 1)

    def values(self, utterances: Sequence[Utterance], findings: Findings) -> list[str | None]:
        """What the pattern picks from each name. It is an error if no name fits."""
        values = [self._value(utterance, findings) for utterance in utterances]
        if not any(values):
            raise ValueError(f"{self._title} fits no name. One of them is {quoted(utterances[0].name)}.")
        return values

    def _value(self, utterance: Utterance, findings: Findings) -> str | None:
        names = [utterance.name.rpartition("/")[2], utterance.name]
        if has_own_file(utterance):
            in_folder = f"{findings.folder.name}/{findings.name(utterance.path)}"
            names += [
                findings.name(utterance.path.name),
                findings.name(utterance.path),
                findings.name(in_folder),
            ]
        # Only a pattern with a slash sees folders, whose names could otherwise fit by accident.
        sees_folders = "/" in self._regex.pattern.replace("[^/]", "")
        matches = (self._regex.search(name) for name in names if sees_folders or "/" not in name)
        return next((match[self._group] for match in matches if match and match[self._group]), None)

    def _from_template(self, template: str) -> str:
        known = {f"{{{self._field}}}": f"(?P<{self._field}>[^/]+?)", "*": "[^/]*?"}
        pieces = [
            known.get(piece, "[^/]+?") if position % 2 else re.escape(piece)
            for position, piece in enumerate(_PLACEHOLDER.split(template))
        ]
        return f"(?<![^/]){''.join(pieces)}$"
