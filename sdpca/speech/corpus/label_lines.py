"""Label files with one segment a line: TIMIT's .phn and .wrd, HTK's and xwaves' .lab, and NIST's CTM.

A line of CTM is ``recording channel start duration label [confidence]``. It is written as well as read.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from sdpca.io import write_files
from sdpca.io.cells import is_number, is_whole, quoted
from sdpca.speech.corpus.contents import Segment, check_writable, overruns
from sdpca.speech.corpus.files import numbered_lines, parse_time
from sdpca.speech.corpus.phones import without_contexts

HTK_UNITS_PER_SECOND = 10_000_000
_TIMIT_RATE = 16_000
# Read in too fine a unit, segments come out shorter than any sound of speech.
_SHORTEST_MEAN_SECONDS = 0.002
_USUAL_PHONE_SECONDS = 0.05


def read_label_lines(path: Path, duration: float, sample_rate: int | None) -> list[Segment]:
    """The segments in seconds. The audio's length and rate settle the unit of whole-number times."""
    segments = _timed(path, duration, sample_rate)
    if path.suffix.lower() == ".wrd":
        return segments
    phones = without_contexts([segment.label for segment in segments])
    return [segment._replace(label=phone) for segment, phone in zip(segments, phones, strict=True)]


def _timed(path: Path, duration: float, sample_rate: int | None) -> list[Segment]:
    lines = list(numbered_lines(path))
    header_end = _header_end(lines)
    body = [(number, text) for number, text in lines[(header_end or 0) :] if not text.startswith("#")]
    if not body:
        raise ValueError("The file has no labels.")
    if header_end is not None or _has_one_colour(body):
        return _from_ends(body)
    segments = _from_spans(body)
    if not all(segment.start.is_integer() and segment.end.is_integer() for segment in segments):
        return segments
    units = [sample_rate or _TIMIT_RATE, HTK_UNITS_PER_SECOND]
    if path.suffix.lower() == ".lab":
        units.reverse()
    last = max(segment.end for segment in segments)
    mean = sum(segment.end - segment.start for segment in segments) / len(segments)
    if _looks_like_milliseconds(last, mean, duration, min(units)):
        raise ValueError(
            f"The labels end at {last:.0f} and the audio at {duration:.2f} s, so they seem to be in "
            "milliseconds. Convert the times to seconds."
        )
    for unit in (*units, 1):
        if mean / unit >= _SHORTEST_MEAN_SECONDS and not overruns(last / unit, duration):
            return [Segment(start / unit, end / unit, label) for start, end, label in segments]
    raise ValueError(
        f"The labels end at {last:.0f}, which fits the {duration:.2f} s of audio neither as samples at "
        f"{sample_rate or _TIMIT_RATE:,} Hz, nor as 100 ns, nor as seconds. Was the audio resampled or cut?"
    )


def _looks_like_milliseconds(last: float, mean: float, duration: float, rate: int) -> bool:
    """Such times also fit the audio as samples, which would squeeze all the labels into its start."""
    fills_audio = last / 1000 > duration / 2 and not overruns(last / 1000, duration)
    return fills_audio and mean / rate < _USUAL_PHONE_SECONDS


def _header_end(lines: list[tuple[int, str]]) -> int | None:
    """Where a lone ``#`` closes xwaves' header. Among spans that follow on, it is an empty comment."""
    rows = [text.split() for _, text in lines if not text.startswith("#")]
    if len(rows) > 1 and all(is_number(row[0]) and row[1:2] == later[:1] for row, later in pairwise(rows)):
        return None
    return next((position for position, (_, text) in enumerate(lines) if text == "#"), None)


def _has_one_colour(lines: list[tuple[int, str]]) -> bool:
    """xwaves labels that have lost their header repeat one whole number where others have their ends."""
    seconds = {"".join(text.split()[1:2]) for _, text in lines}
    return len(lines) > 2 and len(seconds) == 1 and is_whole(seconds.pop())


def _from_ends(lines: list[tuple[int, str]]) -> list[Segment]:
    """xwaves gives each segment's end in seconds, then a colour, then the label."""
    segments: list[Segment] = []
    start = 0.0
    for number, text in lines:
        time, *rest = text.split(maxsplit=2)
        if not rest or not is_whole(rest[0]):
            raise ValueError(f"Line {number} is not 'end colour label': {quoted(text)}.")
        if (end := parse_time(time, number)) < start:
            raise ValueError(f"Line {number} ends before the line above it.")
        # Further fields follow a semicolon.
        segments.append(Segment(start, end, "".join(rest[1:]).partition(";")[0].strip()))
        start = end
    return segments


def _from_spans(lines: list[tuple[int, str]]) -> list[Segment]:
    segments = []
    for number, text in lines:
        # HTK puts alternative transcriptions below this mark.
        if text == "///":
            break
        fields = text.split()
        if len(fields) < 2 or not is_number(fields[0]):
            raise ValueError(
                f"Line {number} is not 'start end label': {quoted(text)}. "
                "Labels need times, separated by spaces or tabs, and no header."
            )
        start, end = parse_time(fields[0], number), parse_time(fields[1], number)
        if end < start:
            raise ValueError(f"Line {number} ends before it starts. Each line must be 'start end label'.")
        segments.append(Segment(start, end, _label(fields[2:])))
    if not segments:
        raise ValueError("The file has no labels.")
    return segments


def _label(fields: list[str]) -> str:
    # HTK follows a label with its score, and that with labels of higher levels.
    scored = len(fields) > 1 and is_number(fields[1])
    label = fields[0] if scored else " ".join(fields)
    if len(label) > 2 and label[0] == label[-1] == '"':
        label = label[1:-1]
    return label


_TAGS = re.compile(r"(?<!\\);.*")


def read_ctm(path: Path) -> dict[str, dict[str, list[Segment]]]:
    """The segments of each channel of each recording. Of alternatives, the first is kept."""
    recordings: dict[str, dict[str, list[Segment]]] = {}
    in_alternative = False
    for number, text in numbered_lines(path):
        if text.startswith((";;", "# ")):
            continue
        if len(fields := text.split()) < 5:
            raise ValueError(
                f"Line {number} is not 'recording channel start duration label': {quoted(text)}."
            )
        label = _TAGS.sub("", fields[4]).replace("\\;", ";")
        if label.upper() in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            in_alternative = label.upper() == "<ALT>"
        elif not in_alternative and fields[2] != "*":
            start = parse_time(fields[2], number)
            segment = Segment(start, round(start + parse_time(fields[3], number), 9), label)
            recordings.setdefault(fields[0], {}).setdefault(fields[1], []).append(segment)
    if not recordings:
        raise ValueError("The file has no labels.")
    return recordings


def of_channel(channels: dict[str, list[Segment]], channel: int | None) -> list[Segment]:
    if len(channels) == 1:
        return next(iter(channels.values()))
    if channel is None:
        raise ValueError(f"It has labels for {len(channels)} channels. Choose one channel.")
    if (name := channel_name(channels, channel)) is None:
        raise ValueError(f"It has no labels for channel {channel}.")
    return channels[name]


def channel_name(names: Collection[str], channel: int | None) -> str | None:
    """Channels are named A and B, or counted from 1, or from 0."""
    if channel is None:
        return None
    forms = (str(channel - ("0" in names)), chr(ord("A") + channel - 1), chr(ord("a") + channel - 1))
    return next((name for name in forms if name in names), None)


def write_ctm(path: str | Path, recordings: Mapping[str, Sequence[Segment]]) -> None:
    """Write the segments of each named recording, in order, as channel 1. The file is whole or untouched.

    Spaces separate a CTM's fields, so those in names and labels become underscores.
    """
    lines = []
    for name, segments in recordings.items():
        check_writable(segments)
        for start, end, label in segments:
            if word := _one_word(label).replace(";", "\\;"):
                duration = round(end, 6) - round(start, 6)
                lines.append(f"{_one_word(name) or '_'} 1 {start:.6f} {duration:.6f} {word}\n")
    write_files({Path(path): lambda stream: stream.write("".join(lines).encode())})


def _one_word(text: str) -> str:
    return "_".join(text.split())
