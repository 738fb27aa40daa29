"""Where recognised labels go: one CTM file, one TextGrid, or a folder of TextGrids."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from sdpca.io import check_outputs
from sdpca.speech.corpus import Segment, Utterance, write_ctm, write_textgrid
from sdpca.speech.corpus.contents import disjoint

_CTM, _TEXTGRID = ".ctm", ".textgrid"


def check_label_output(output: Path, utterances: Sequence[Utterance], inputs: Sequence[Path]) -> None:
    """Raise ``ValueError`` now for whatever would spoil `write_labels`, or destroy labels of the `inputs`."""
    names = list(_recordings(utterances))
    if output.suffix.lower() == _TEXTGRID and len(names) > 1:
        raise ValueError(
            f"{output}: A TextGrid holds one recording, not {len(names):,}. Name a folder or a .ctm file."
        )
    if output.suffix.lower() in (_CTM, _TEXTGRID):
        files = [output]
    elif output.is_dir() or not (output.suffix or output.exists()):
        files = [_textgrid_in(output, name) for name in names]
    else:
        raise ValueError(f"{output}: The output must be a .ctm file, a .TextGrid file or a folder.")
    if not output.is_dir():
        check_outputs([output], inputs)
    for file in filter(Path.exists, files):
        check_outputs([file], inputs)
        if any(_may_label(file.resolve(), place.resolve()) for place in inputs):
            raise ValueError(f"{file}: The output would overwrite labels that lie with the input.")


def write_labels(output: Path, utterances: Sequence[Utterance]) -> None:
    recordings = _recordings(utterances)
    if output.suffix.lower() == _CTM:
        write_ctm(output, recordings)
        return
    for name, segments in recordings.items():
        file = output if output.suffix.lower() == _TEXTGRID else _textgrid_in(output, name)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ValueError(f"{file.parent}: The folder cannot be made ({error.strerror}).") from error
        write_textgrid(file, segments)


def _recordings(utterances: Sequence[Utterance]) -> dict[str, list[Segment]]:
    """Label files are timed from the start of the recording, which may hold several utterances."""
    recordings: dict[str, list[Segment]] = {}
    n_channels = Counter(name for name, _ in {(each.recording, each.channel) for each in utterances})
    for utterance in utterances:
        name, offset = utterance.recording or utterance.name, utterance.start
        # Two sides of a conversation overlap in time, so each has labels of its own.
        if utterance.recording and utterance.channel and n_channels[name] > 1:
            name = f"{name}-{utterance.channel}"
        recordings.setdefault(name, []).extend(
            Segment(offset + start, offset + end, label) for start, end, label in utterance.segments
        )
    return {name: disjoint(segments) for name, segments in recordings.items()}


def _textgrid_in(folder: Path, name: str) -> Path:
    # A Kaldi key is any text. Windows' rules cover both kinds of slash, and drives.
    as_path = PureWindowsPath(name)
    if as_path.anchor or ".." in as_path.parts:
        raise ValueError(f"The recording {name!r} cannot name a file inside {folder}. Write a .ctm file.")
    return folder / f"{name}.TextGrid"


def _may_label(file: Path, place: Path) -> bool:
    return file.is_relative_to(place) or file.with_suffix("") == place.with_suffix("")
