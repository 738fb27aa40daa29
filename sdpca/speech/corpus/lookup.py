"""Finding the utterances that a name in a manifest, an utt2spk or a CTM file stands for."""

from collections.abc import Sequence
from pathlib import Path

from sdpca.io.cells import tidy
from sdpca.speech.corpus.contents import Utterance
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
