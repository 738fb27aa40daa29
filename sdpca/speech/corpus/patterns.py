"""Speakers and labels taken from the names of files."""

import re
from collections.abc import Sequence

from sdpca.io.cells import quoted, tidy
from sdpca.speech.corpus.contents import Utterance
from sdpca.speech.corpus.findings import Findings
from sdpca.speech.corpus.lookup import has_own_file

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
