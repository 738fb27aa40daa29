"""A folder read as a corpus."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sdpca.speech.corpus import limits
from sdpca.speech.corpus.contents import Corpus, Findings, Segment, Utterance
from sdpca.speech.corpus.feature_sets import names_of, read_feature_set
from sdpca.speech.corpus.files import LABEL_FORMATS, list_files
from sdpca.speech.corpus.labelling import Labeller, is_named_for, label_files, only_labels
from sdpca.speech.corpus.listings import read_listings
from sdpca.speech.corpus.names import Lookup, NamePattern
from sdpca.speech.corpus.phones import folding
from sdpca.speech.corpus.recordings import is_audio, read_recordings
from sdpca.speech.corpus.speakers import SPEAKERS_ARE_LABELS, find_speakers
from sdpca.speech.corpus.stored import is_stored, read_stored

_MOST_CHANNELS = 1024


def read_corpus(
    folder: str | Path,
    *,
    speaker_pattern: str | None = None,
    label_pattern: str | None = None,
    manifest: str | Path | None = None,
    labels: str | Path | None = None,
    label_format: str | None = None,
    tier: str | None = None,
    fold_phones: bool = False,
    channel: int | None = None,
    stored: bool = False,
    stored_hop: float = 0.01,
    transpose: bool = False,
    feature_sets: str | Path | Sequence[str | Path] | Mapping[str, str | Path] | None = None,
) -> Corpus:
    """Find the utterances below a folder, with their speakers and labels. No features are made.

    A file that cannot be used is listed in ``Corpus.skipped``. ``ValueError`` is raised for a wrong
    argument, a corpus past the limits, or one with nothing usable.

    Parameters
    ----------
    folder
        Searched at every depth. A single audio or feature file also serves.
    speaker_pattern, label_pattern
        Pick the speaker, or a label for the whole file, from the file's name: a template such as
        ``{label}_{speaker}_*``, or a regular expression with a group. With a ``/`` it sees the folders too.
        Without a pattern, speakers come from a manifest or utt2spk, or else from the parent folders.
    manifest
        A table with the columns ``path`` and ``speaker`` or ``label``, or an utt2spk file. Other
        columns are kept, for `compare_dimensions` to group by.
    labels
        The folder or file that holds the labels, if they are not with the audio.
    label_format
        Read only ``"phn"``, ``"lab"``, ``"textgrid"``, ``"ctm"`` or ``"wrd"``. By default the first there is.
    tier
        The TextGrid tier to read. By default the phone tier.
    fold_phones
        Fold TIMIT's 61 phones to 39.
    channel
        Which channel to read of files with several, from 1. By default their mean.
    stored
        Read the ready-made features (Kaldi, HTK, .npy) even though there is audio.
    stored_hop
        Seconds from frame to frame in Kaldi and .npy features, which do not state it.
    transpose
        The Kaldi or .npy features have a column for each frame, as librosa and torchaudio give them.
    feature_sets
        Folders or archives of ready-made features for the same utterances, to be measured beside the corpus's
        own. Each is named for its folder, in lower case, or by its key in a mapping.
    """
    speaker_from = None if speaker_pattern is None else NamePattern(speaker_pattern, "speaker")
    label_from = None if label_pattern is None else NamePattern(label_pattern, "label")
    label_format = _checked_format(label_format, tier)
    if channel is not None and channel not in range(1, _MOST_CHANNELS + 1):
        raise ValueError(f"Channels count from 1, so there is no channel {channel}.")
    if not 0 < stored_hop < math.inf:
        raise ValueError(f"The hop must be a positive number of seconds, not {stored_hop}.")

    files, findings = _files_of(_absolute(folder))
    places = _named(feature_sets or ())
    files = [
        path for path in files if not (is_stored(path) and any(map(path.is_relative_to, places.values())))
    ]
    utterances = _utterances(
        files, channel, stored, stored_hop, transpose and (stored or not places), findings
    )
    lookup = Lookup(utterances)
    listing = read_listings(files, None if manifest is None else _absolute(manifest), lookup, findings)
    speakers = find_speakers(utterances, speaker_from, listing.speakers, findings)

    if label_from is not None:
        whole_labels = label_from.values(utterances, findings)
        segments = _whole(utterances, dict(enumerate(whole_labels)))
        if whole_labels == speakers and speaker_from is None and not listing.speakers:
            findings.note(SPEAKERS_ARE_LABELS)
    elif listing.labels and labels is None and label_format is None:
        segments = _whole(utterances, listing.labels)
        findings.note("Each file has one label, from the manifest.")
    else:
        paths = label_files(files, None if labels is None else _absolute(labels), findings)
        if _absolute(folder).is_file() and labels is None:
            paths = [path for path in paths if is_named_for(path, files[0])]
        segments = Labeller(utterances, files, lookup, findings).read(paths, label_format, tier)
        if not segments and (labels is not None or label_format is not None):
            raise findings.nothing_usable("None of the labels that were asked for could be used.")
    if fold_phones:
        segments = _folded(segments)
    findings.note_case_twins("Labels", (part.label for parts in segments.values() for part in parts))
    for index, utterance in enumerate(utterances):
        if segments and not segments.get(index):
            findings.note("Utterances with no labels", utterance.name)
        utterances[index] = replace(
            utterance,
            speaker=speakers[index],
            segments=segments.get(index, ()),
            columns=listing.columns.get(index, ()),
        )
    sets = tuple(read_feature_set(*named, utterances, transpose, findings) for named in places.items())
    return Corpus(findings.folder, tuple(utterances), tuple(findings.skipped), findings.notes, sets)


def _named(sets: str | Path | Sequence[str | Path] | Mapping[str, str | Path]) -> dict[str, Path]:
    if isinstance(sets, Mapping):
        return {name: _absolute(place) for name, place in sets.items()}
    places = [_absolute(place) for place in ([sets] if isinstance(sets, str | Path) else sets)]
    return dict(zip(names_of(places), places, strict=True))


def _absolute(path: str | Path) -> Path:
    # Links stay as they are: a corpus of links has its speakers in the links' folders.
    return Path(os.path.normpath(Path(path).absolute()))


def _checked_format(label_format: str | None, tier: str | None) -> str | None:
    if label_format is None:
        return None if tier is None else "textgrid"
    if (name := label_format.lower().lstrip(".")) not in LABEL_FORMATS:
        raise ValueError(f"The label format must be one of {', '.join(LABEL_FORMATS)}, not {label_format!r}.")
    if tier is not None and name != "textgrid":
        raise ValueError(f"Only TextGrids have tiers, and the label format is {name}.")
    return name


def _files_of(place: Path) -> tuple[list[Path], Findings]:
    """For a single file: that first, then those beside it that could label it or name its speaker."""
    if place.is_dir():
        findings = Findings(place)
        return list_files(place, findings), findings
    if not place.exists():
        raise ValueError(f"{place}: There is no such folder or file.")
    beside = (path for path in sorted(place.parent.glob("*")) if not is_audio(path) and not is_stored(path))
    return [place, *(path for path in beside if path.name != "wav.scp")], Findings(place.parent)


def _utterances(
    files: list[Path], channel: int | None, stored: bool, hop: float, transpose: bool, findings: Findings
) -> list[Utterance]:
    utterances = [] if stored else _accepted(read_recordings(files, channel, findings), findings)
    if not utterances:
        utterances = _accepted(read_stored(files, hop, transpose, findings), findings)
    elif transpose:
        raise ValueError(f"{findings.folder}: Audio cannot be transposed. Ask for the stored features too.")
    elif any(map(is_stored, files)):
        findings.note("The folder also has ready-made features. They are not read, since there is audio.")
    if not utterances:
        audio = "" if stored else "audio (WAV, FLAC, SPHERE) or "
        fault = f"There is no usable {audio}file of features (Kaldi, HTK, .npy)."
        if only_labels(files) and not findings.skipped:
            fault += " There are only labels: give the folder that also holds their recordings."
        raise findings.nothing_usable(fault)
    return utterances


def _accepted(utterances: Iterable[Utterance], findings: Findings) -> list[Utterance]:
    """One for each name. Stops as soon as the corpus is too long."""
    named: dict[str, Utterance] = {}
    seconds = 0.0
    for utterance in utterances:
        if named.setdefault(utterance.name, utterance) is not utterance:
            findings.note("Left out because an earlier utterance has the same name", utterance.name)
        elif (seconds := seconds + utterance.duration) > 3600 * limits.MAX_CORPUS_HOURS:
            raise ValueError(
                f"{findings.folder}: The limit is {limits.MAX_CORPUS_HOURS} hours. Give a part of the corpus."
            )
    return list(named.values())


def _whole(utterances: list[Utterance], labels: Mapping[int, str | None]) -> dict[int, tuple[Segment, ...]]:
    return {
        index: (Segment(0.0, utterances[index].duration, label),) for index, label in labels.items() if label
    }


def _folded(segments: dict[int, tuple[Segment, ...]]) -> dict[int, tuple[Segment, ...]]:
    folded = folding({part.label for parts in segments.values() for part in parts})
    return {
        index: tuple(part._replace(label=folded[part.label]) for part in parts if folded[part.label])
        for index, parts in segments.items()
    }
