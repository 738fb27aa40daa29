"""Which recording each label file belongs to."""

import re
from collections.abc import Iterable
from pathlib import Path

from sdpca.speech.corpus.files import bare

# As in bobby_phones.TextGrid for bobby.wav.
_KIND_OF_LABELS = re.compile(r"[-_.](phon|word|state|align|label|mono|full)[a-z_]*$", re.IGNORECASE)


class Pairing:
    """Pairs by name, and by folder where names repeat, as they do from speaker to speaker in TIMIT."""

    def __init__(self, recordings: Iterable[Path]) -> None:
        self._by_name: dict[str, dict[Path, set[str]]] = {}
        self._audio_folders: set[str] = set()
        for path in recordings:
            self._by_name.setdefault(bare(path.name).casefold(), {})[identity(path)] = _folders(path)
            self._audio_folders |= _folders(path)
        self._known = {path for paths in self._by_name.values() for path in paths}

    def recording_of(self, labels: Path) -> Path:
        """The recording's ``identity``."""
        if identity(labels) in self._known:
            return identity(labels)
        name = bare(labels.name).casefold()
        named = self._by_name.get(name) or self._by_name.get(_KIND_OF_LABELS.sub("", name), {})
        # A folder's name that the audio also uses, such as a speaker's, rules out the audio in other folders.
        required = _folders(labels) & self._audio_folders
        found = [path for path, folders in named.items() if required <= folders]
        found = [path for path in found if path.parent == labels.parent] or found
        if not found:
            raise ValueError("No recording has this name.")
        if len(found) > 1:
            raise ValueError(f"{len(found)} recordings have this name. Put the labels beside their audio.")
        return found[0]


def is_named_for(labels: Path, recording: Path) -> bool:
    name = bare(labels.name).casefold()
    return bare(recording.name).casefold() in (name, _KIND_OF_LABELS.sub("", name))


def identity(path: Path) -> Path:
    """What a recording, its copies in other formats and the labels beside it have in common."""
    return path.parent / bare(path.name)


def _folders(path: Path) -> set[str]:
    return {name.casefold() for name in path.parent.parts}
