"""Praat's TextGrids, in and out."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from praatio.textgrid import IntervalTier, Textgrid, openTextgrid
from praatio.utilities.errors import PraatioException

from sdpca.io import write_files
from sdpca.io.cells import listed, quoted, tidy
from sdpca.io.names import matching
from sdpca.speech.corpus.contents import Segment
from sdpca.speech.corpus.findings import Findings
from sdpca.speech.corpus.lines import check_text_file
from sdpca.speech.corpus.segments import check_writable

# Tiers that are read unasked, best first. MAU is the phone tier of the MAUS aligner.
_USUAL_TIERS = (r"\bphone?s?\b", r"\bphonetic\b|^mau$", r"\bphonemes?\b|\bsegments?\b", r"\bwords?\b|^ort$")
_TIME_WITH_EXPONENT = re.compile(rb"(\b(?:xmin|xmax|number) = )(-?\d+(?:\.\d+)?[eE][-+]?\d\d?)\b")
# A closing quote, and the line end to match it: in UTF-16 of either byte order, then in UTF-8.
_LINE_ENDS = ((b'"\0', b"\n\0"), (b'\0"', b"\0\n"), (b'"', b"\n"))


def read_textgrid(path: Path, tier_name: str | None, findings: Findings) -> list[Segment]:
    """The intervals of the named tier, or else of the phone tier, the word tier or the only tier."""
    check_text_file(path)
    try:
        grid = _open(path)
    except UnicodeError:
        raise ValueError(
            "The file is not text in UTF-8 or UTF-16. Save it from Praat as a text file."
        ) from None
    # praatio lets out whatever a malformed file causes.
    except (PraatioException, ValueError, LookupError, AttributeError, TypeError) as error:
        cause = " ".join(str(error).split())[:120]
        raise ValueError(
            f"The file is not a well-formed TextGrid ({cause}). Save it again from Praat."
        ) from error
    tiers = [tier for tier in grid.tiers if isinstance(tier, IntervalTier)]
    tier = tiers[_choose([tidy(tier.name) for tier in tiers], tier_name)]
    findings.note(f"TextGrids read from their tier {quoted(tier.name)}", path)
    # praatio stops without a word where a short TextGrid breaks off.
    if tier is grid.tiers[-1] and tier.entries and tier.entries[-1].end < tier.maxTimestamp - 1e-6:
        findings.note("TextGrids that may be cut short, as the intervals end before their tier does", path)
    return [Segment(start, end, tidy(" ".join(label.split()))) for start, end, label in tier.entries]


def write_textgrid(
    path: str | Path, segments: Sequence[Segment], duration: float | None = None, *, tier: str = "phones"
) -> None:
    """Write segments, in order, as one tier of a long TextGrid in UTF-8. The file is whole or untouched.

    Gaps, and the time from the last segment to ``duration``, become empty intervals.
    """
    check_writable(segments)
    intervals: list[Segment] = []
    reached = 0.0
    closing = Segment(duration or 0.0, duration or 0.0, "")
    for start, end, label in (*segments, closing):
        for stop, text in ((round(start, 6), ""), (round(end, 6), label)):
            if stop > reached:
                intervals.append(Segment(reached, stop, text))
                reached = stop
    if not intervals:
        raise ValueError("A TextGrid needs a segment or a positive duration.")
    span = ["xmin = 0", f"xmax = {reached:.6f}"]
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        *span,
        "tiers? <exists>",
        "size = 1",
    ]
    lines += ["item []:", "    item [1]:"]
    body = [
        'class = "IntervalTier"',
        f"name = {_literal(tier)}",
        *span,
        f"intervals: size = {len(intervals)}",
    ]
    for number, (start, end, label) in enumerate(intervals, 1):
        body += [f"intervals [{number}]:", f"    xmin = {start:.6f}", f"    xmax = {end:.6f}"]
        body.append(f"    text = {_literal(label)}")
    lines += (" " * 8 + line for line in body)
    write_files({Path(path): lambda stream: stream.write("\n".join([*lines, ""]).encode())})


def _open(path: Path) -> Textgrid:
    data = path.read_bytes()
    # Praat writes small times as 2.5e-05, which praatio cannot read in a long TextGrid.
    mended = _TIME_WITH_EXPONENT.sub(lambda time: b"%s%.20f" % (time[1], float(time[2])), data)
    # praatio drops the last interval of a short TextGrid whose last line has no end.
    mended += next((end for quote, end in _LINE_ENDS if data.rstrip(b" \t").endswith(quote)), b"")
    if mended == data:
        return openTextgrid(str(path), True, reportingMode="silence", duplicateNamesMode="rename")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mended").write_bytes(mended)
        return _open(Path(folder, "mended"))


def _choose(names: list[str], wanted: str | None) -> int:
    if not names:
        raise ValueError("The TextGrid has no interval tier.")
    choices = f"The interval tiers are {listed(map(quoted, names))}."
    if wanted is not None:
        if not (found := matching(names, wanted)):
            raise ValueError(f"There is no tier {quoted(wanted)}. {choices}")
        return found[0]
    for usual in (*_USUAL_TIERS, ""):
        found = [
            index for index, name in enumerate(names) if re.search(usual, name.lower().replace("_", " "))
        ]
        if found:
            break
    if len(found) > 1:
        raise ValueError(f"Several tiers could hold the labels, so name one. {choices}")
    return found[0]


def _literal(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
