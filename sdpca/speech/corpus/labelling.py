"""Giving utterances the labels of the label files."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from sdpca.speech.corpus.audio import read_header
from sdpca.speech.corpus.contents import Findings, Segment, Utterance, disjoint, overruns, within
from sdpca.speech.corpus.files import LABEL_FORMATS, bare, list_files
from sdpca.speech.corpus.label_lines import channel_name, of_channel, read_ctm, read_label_lines
from sdpca.speech.corpus.names import Lookup, has_own_file
from sdpca.speech.corpus.recordings import is_audio
from sdpca.speech.corpus.textgrid import read_textgrid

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


_AUDIO_FOLDER = re.compile(r"(wav|flac|sph|audio)s?", re.IGNORECASE)
_LABEL_FOLDER = re.compile(r"(lab|label|phn|textgrid|ctm|align|alignment)s?", re.IGNORECASE)


def label_files(files: list[Path], place: Path | None, findings: Findings) -> list[Path]:
    """Those at the place asked for, or in the corpus, or else in ``lab`` and the like beside ``wav``."""
    if place is not None:
        found = only_labels(list_files(place, findings) if place.is_dir() else [place])
        if not found or not place.exists():
            raise ValueError(f"{place}: There are no label files ({', '.join(LABEL_FORMATS)}).")
        return found
    found = only_labels(files)
    if not found and _AUDIO_FOLDER.fullmatch(findings.folder.name):
        for sibling in sorted(findings.folder.parent.glob("*")):
            if _LABEL_FOLDER.fullmatch(sibling.name) and sibling.is_dir():
                found += only_labels(list_files(sibling, findings))
    return found


class Labeller:
    """Collects segments for the utterances, by index. The first readable file for an utterance wins."""

    def __init__(
        self, utterances: Sequence[Utterance], files: list[Path], lookup: Lookup, findings: Findings
    ) -> None:
        self._utterances = utterances
        self._lookup = lookup
        self._findings = findings
        self._segments: dict[int, tuple[Segment, ...]] = {}
        self._of_recording: dict[Path, list[int]] = {}
        for index, utterance in enumerate(utterances):
            path = utterance.path if has_own_file(utterance) else findings.folder / utterance.name
            self._of_recording.setdefault(identity(path), []).append(index)
        # Unreadable audio still claims its labels, so that they do not go to a namesake.
        self._pairing = Pairing([*self._of_recording, *filter(is_audio, files)])

    def read(
        self, paths: list[Path], label_format: str | None, tier: str | None
    ) -> dict[int, tuple[Segment, ...]]:
        used: Counter[str] = Counter()
        for path in _in_order_of_preference(paths, label_format):
            n_before = len(self._segments)
            with self._findings.skipping(path):
                if _format(path) == "ctm":
                    self._read_ctm(path)
                else:
                    self._read_single(path, tier)
            used[_format(path)] += len(self._segments) - n_before
        if self._segments:
            sources = ", ".join(f"{count:,} from .{name} files" for name, count in used.items() if count)
            self._findings.note(f"Labelled utterances: {sources}.")
        return self._segments

    def _read_single(self, path: Path, tier: str | None) -> None:
        indices = self._of_recording.get(self._pairing.recording_of(path), [])
        if not indices:
            return
        if indices[0] in self._segments:
            self._findings.note("Label files not used, as their recordings have others", path)
            return
        parts = [self._utterances[index] for index in indices]
        if _format(path) == "textgrid":
            segments = read_textgrid(path, tier, self._findings)
        else:
            duration = _recording_duration(parts[0])
            segments = read_label_lines(path, duration, parts[0].sample_rate)
            if max(segment.end for segment in segments) < duration / 2:
                self._findings.note("Labels that end before half of their audio, so check their unit", path)
        self._give(indices, segments, of_recording=True)

    def _read_ctm(self, path: Path) -> None:
        recordings = read_ctm(path)
        found = {name: self._lookup.find(name, path) for name in recordings}
        if not any(found.values()):
            raise ValueError(f"It names no recording of the corpus. Its first is {next(iter(found))!r}.")
        for name, indices in found.items():
            if not indices:
                self._findings.note(
                    f"Names in {self._findings.name(path)} that fit no recording, or several", name
                )
            elif indices[0] not in self._segments:
                with self._findings.skipping(f"{self._findings.name(path)}: {name}"):
                    of_recording = name != self._utterances[indices[0]].name
                    self._give_by_channel(indices, recordings[name], of_recording=of_recording)

    def _give_by_channel(
        self, indices: list[int], channels: dict[str, list[Segment]], *, of_recording: bool
    ) -> None:
        on_channel: dict[int | None, list[int]] = {}
        for index in indices:
            on_channel.setdefault(self._utterances[index].channel, []).append(index)
        for channel, own in on_channel.items():
            # The labels of one side of a conversation say nothing about the other.
            if len(on_channel) == 1 or channel_name(channels, channel):
                self._give(own, of_channel(channels, channel), of_recording=of_recording)

    def _give(self, indices: list[int], segments: list[Segment], *, of_recording: bool) -> None:
        """``of_recording`` says that times count from the start of the file, not of the utterance."""
        first = self._utterances[indices[0]]
        duration = _recording_duration(first) if of_recording else first.duration
        if not (segments := disjoint(segments)):
            raise ValueError("All its labels are empty.")
        if overruns(last := segments[-1].end, duration):
            raise ValueError(f"The labels run to {last:.2f} s, but the recording ends at {duration:.2f} s.")
        for index in indices:
            utterance = self._utterances[index]
            self._segments[index] = within(segments, utterance.start * of_recording, utterance.duration)


def _recording_duration(utterance: Utterance) -> float:
    if utterance.recording is None:
        return utterance.duration
    header = read_header(utterance.path)
    return header.n_samples / header.sample_rate


def _in_order_of_preference(paths: list[Path], label_format: str | None) -> list[Path]:
    if label_format is not None:
        paths = [path for path in paths if _format(path) == label_format]
        if not paths:
            raise ValueError(f"The corpus has no .{label_format} label files.")
    # Words must not stand in for the phones of a few files.
    paths = [path for path in paths if _format(path) != "wrd"] or paths
    return sorted(paths, key=lambda path: (LABEL_FORMATS.index(_format(path)), "word" in path.name.lower()))


def only_labels(files: list[Path]) -> list[Path]:
    return [path for path in files if _format(path) in LABEL_FORMATS]


def _format(path: Path) -> str:
    # Kaldi's scripts call their output just 'ctm'.
    return path.name.rpartition(".")[2].lower()
