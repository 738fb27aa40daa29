"""What manifests and utt2spk files say about each utterance."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sdpca.io.cells import is_missing, listed, quoted, tidy
from sdpca.io.tables.rows import Row, comment_text
from sdpca.io.tables.table import Sheet
from sdpca.io.text import read_lines
from sdpca.speech.corpus.contents import Findings
from sdpca.speech.corpus.files import check_text_file
from sdpca.speech.corpus.kaldi import read_list
from sdpca.speech.corpus.names import Lookup

MANIFEST_NAMES = ("manifest.csv", "manifest.tsv")

# In order of preference, and spelled without case or punctuation.
_FILE_COLUMNS = (
    *("path", "filepath", "audiofilepath", "audiopath", "wavpath", "file", "filename", "wavfilename"),
    *("audio", "wav", "utterance", "utteranceid", "utt", "uttid", "recording", "id", "name"),
)
_SPEAKER_COLUMNS = ("speaker", "speakerid", "speakername", "spk", "spkid", "clientid", "talker")
_LABEL_COLUMNS = ("label", "class", "target")
_QUOTED = re.compile(r' *"([^"]|"")*" *')


class Entry(NamedTuple):
    """``speaker`` and ``label`` are empty where the manifest gives none."""

    name: str
    speaker: str
    label: str
    columns: tuple[tuple[str, str], ...] = ()  # the other cells that are not empty, each with its heading


def read_manifest(path: Path) -> list[Entry]:
    check_text_file(path)
    rows = Sheet.from_lines(_with_literal_quotes(read_lines(path))).rows
    if (position := _header_position(rows)) is None:
        raise ValueError(
            "A manifest needs a header that names a 'path' column, and a 'speaker', a 'label' or another "
            f"column. Its first row has {listed(map(repr, rows[0].cells))}."
        )
    header = rows[position]
    columns = tuple(_column(header, names) for names in (_FILE_COLUMNS, _SPEAKER_COLUMNS, _LABEL_COLUMNS))
    body = (row for row in rows[position + 1 :] if comment_text(row.cell(0)) is None)
    return [_entry(row, header, columns) for row in body if row.cells != header.cells]


def plain_name(heading: str) -> str:
    """Without case or punctuation."""
    return re.sub(r"[\W_]", "", tidy(heading).casefold())


def _header_position(rows: list[Row]) -> int | None:
    """The first row that names files and speakers or labels, or else the widest that names files and more."""
    widths = {}
    for position, row in enumerate(rows):
        if _column(row, _FILE_COLUMNS) is not None:
            if _column(row, (*_SPEAKER_COLUMNS, *_LABEL_COLUMNS)) is not None:
                return position
            if (width := sum(bool(plain_name(cell)) for cell in row.cells)) > 1:
                widths[position] = width
    return max(widths, key=widths.__getitem__, default=None)


def _with_literal_quotes(lines: list[str]) -> list[str]:
    """Common Voice and other TSV writers never quote, so a sentence may open a quote that it never closes."""
    top = next((position for position, line in enumerate(lines) if "\t" in line), len(lines))
    # A quoted cell that holds a tab or a line break would make the lines uneven.
    if len({line.count("\t") for line in lines[top:] if line.strip()}) != 1:
        return lines
    rows = (line.rstrip("\n").split("\t") for line in lines[top:])
    return [*lines[:top], *("\t".join(map(_escaped, cells)) + "\n" for cells in rows)]


def _escaped(cell: str) -> str:
    if not cell.lstrip().startswith('"') or _QUOTED.fullmatch(cell):
        return cell
    return '"' + cell.replace('"', '""') + '"'


def _column(header: Row, wanted: tuple[str, ...]) -> int | None:
    names = list(map(plain_name, header.cells))
    return next((names.index(name) for name in wanted if name in names), None)


def _entry(row: Row, header: Row, columns: tuple[int | None, ...]) -> Entry:
    if row.reach > header.n_cells:
        raise ValueError(f"Line {row.line} has {row.reach} cells, but the header has {header.n_cells}.")
    cells = row.cells + [""] * header.n_cells
    name, speaker, label = ("" if column is None else tidy(cells[column]) for column in columns)
    others = tuple(
        (tidy(heading), value)
        for column, heading in enumerate(header.cells)
        if column not in columns and plain_name(heading) and (value := tidy(cells[column]))
    )
    # A label may well be 'na' or 'none'. A speaker is not.
    return Entry(name, "" if is_missing(speaker) and len(speaker) != 2 else speaker, label, others)


_UTT2SPK_NAMES = ("utt2spk", "utt2spk.txt")


@dataclass(frozen=True)
class Listing:
    """Speakers, whole-file labels and other columns, by the index of the utterance."""

    speakers: dict[int, str] = field(default_factory=dict)
    labels: dict[int, str] = field(default_factory=dict)
    columns: dict[int, tuple[tuple[str, str], ...]] = field(default_factory=dict)


def read_listings(files: list[Path], manifest: Path | None, lookup: Lookup, findings: Findings) -> Listing:
    """From the manifest that was asked for, whose faults are errors, or else from the folder's own."""
    if manifest is not None:
        try:
            return _read(manifest, lookup, findings)
        except (OSError, ValueError) as error:
            raise ValueError(f"{manifest}: {error}") from error
    merged = Listing()
    for path in files:
        if path.name.lower() in (*_UTT2SPK_NAMES, *MANIFEST_NAMES):
            with findings.skipping(path):
                listing = _read(path, lookup, findings)
                merged.speakers.update(listing.speakers)
                merged.labels.update(listing.labels)
                merged.columns.update({index: cells for index, cells in listing.columns.items() if cells})
    return merged


def _read(path: Path, lookup: Lookup, findings: Findings) -> Listing:
    entries = _read_utt2spk(path) if path.name.lower().endswith(_UTT2SPK_NAMES) else read_manifest(path)
    matched = [(entry, lookup.find(entry.name, path)) for entry in entries]
    if not any(indices for _, indices in matched):
        example = f" The first is {quoted(entries[0].name)}." if entries else ""
        raise ValueError(f"None of its entries names exactly one utterance of the corpus.{example}")
    listing = Listing()
    if not any(entry.speaker or entry.label for entry in entries):
        findings.note(
            f"{findings.name(path)} names no speaker and no label. Its columns only group the files."
        )
    for entry, indices in matched:
        if not indices:
            findings.note(f"Entries of {findings.name(path)} that fit no utterance, or several", entry.name)
        for index in indices:
            # A file with several rows, as for its sentences, keeps the cells on which they agree.
            earlier = listing.columns.get(index, entry.columns)
            listing.columns[index] = tuple(cell for cell in earlier if cell in entry.columns)
            for known, value in ((listing.speakers, entry.speaker), (listing.labels, entry.label)):
                if value and known.setdefault(index, value) != value:
                    raise ValueError(
                        f"{quoted(entry.name)} is given both {quoted(known[index])} and {quoted(value)}."
                    )
    return listing


def _read_utt2spk(path: Path) -> list[Entry]:
    entries = [Entry(name, speaker, "") for name, speaker in read_list(path)]
    for entry in entries:
        if len(entry.speaker.split()) > 1:
            raise ValueError(f"The line of {quoted(entry.name)} has more than an utterance and a speaker.")
    return entries
