"""Praat's TextGrids, in and out."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from sdpca.io import write_files
from sdpca.io.cells import listed, matching, quoted, tidy
from sdpca.speech.corpus.contents import Findings, Segment, check_writable
from sdpca.speech.corpus.files import check_text_file
from sdpca.speech.corpus.textgrid_syntax import Tier, interval_tiers

# Tiers that are read unasked, best first. MAU is the phone tier of the MAUS aligner.
_USUAL_TIERS = (r"\bphone?s?\b", r"\bphonetic\b|^mau$", r"\bphonemes?\b|\bsegments?\b", r"\bwords?\b|^ort$")
# Times that were rounded to hundredths differ by no more.
_ROUNDING_SECONDS = 0.0101
# Unicode, and the one code page that Praat writes: Latin-1, of which Windows-1252 is a superset.
_CODE_PAGE = "cp1252"
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", _CODE_PAGE)
_NO_TEXT = "The file is not text in Unicode or Latin-1. Save it again from Praat, as a text file in UTF-8."


def read_textgrid(path: Path, tier_name: str | None, findings: Findings) -> list[Segment]:
    """The intervals of the named tier, or else of the phone tier, the word tier or the only tier."""
    tiers = interval_tiers(_read_text(path, findings))
    tier = tiers[_choose(_distinct_names(tiers), tier_name)]
    for start, end, label in tier.entries:
        if end < start - _ROUNDING_SECONDS:
            raise ValueError(f"The interval {quoted(label)} starts at {start:g} s but ends at {end:g} s.")
    findings.note(f"TextGrids read from their tier {quoted(tier.name)}", path)
    if len(tier.entries) < (tier.n_stated or 0):
        findings.note(
            "TextGrids that may be cut short, as their tier has fewer intervals than it states", path
        )
    segments = [Segment(start, end, tidy(" ".join(label.split()))) for start, end, label in tier.entries]
    labelled = sorted(each for each in segments if each.label and each.start < each.end)
    if any(later.start < earlier.end - _ROUNDING_SECONDS for earlier, later in pairwise(labelled)):
        findings.note("TextGrids whose intervals overlap, so that the later cuts the earlier short", path)
    return segments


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


def _read_text(path: Path, findings: Findings) -> str:
    import chardet

    check_text_file(path)
    data = path.read_bytes()
    # Shown the whole file, chardet takes any valid UTF-8 for that.
    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False)
    if (encoding := found["encoding"]) is None:
        raise ValueError(_NO_TEXT)
    try:
        text = path.read_text(encoding)
    except UnicodeDecodeError:
        raise ValueError(_NO_TEXT) from None
    if encoding == _CODE_PAGE:
        findings.note("TextGrids read as Latin-1. If their letters come out wrong, save them as UTF-8", path)
    return text


def _distinct_names(tiers: list[Tier]) -> list[str]:
    """Praat lets tiers share a name. The second ``phones`` is ``phones_2``."""
    names, seen = [], Counter[str]()
    for name in (tidy(tier.name) for tier in tiers):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return names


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
