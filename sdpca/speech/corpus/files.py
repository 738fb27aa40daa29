"""Finding a corpus's files, what their names say, and their lines of fields."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from sdpca.io.cells import is_number, quoted, tidy
from sdpca.io.text import read_lines
from sdpca.speech.corpus import limits
from sdpca.speech.corpus.contents import Findings

# In order of preference among copies of one recording.
AUDIO_SUFFIXES = (".wav", ".sph", ".flac", ".nist", ".wv1", ".aiff", ".aif", ".au", ".ogg", ".opus", ".mp3")
UNREAD_AUDIO_SUFFIXES = (".shn", ".m4a", ".aac", ".wma", ".webm", ".raw", ".pcm")
HTK_SUFFIXES = (".htk", ".mfc", ".mfcc", ".plp", ".fbank", ".fbk", ".fea")
LABEL_FORMATS = ("phn", "lab", "textgrid", "ctm", "wrd")

_SUFFIXES = (*AUDIO_SUFFIXES, *UNREAD_AUDIO_SUFFIXES, *HTK_SUFFIXES, ".npy")
_KNOWN_ENDING = re.compile(
    rf"(?<=[^/])(\.({'|'.join([*(suffix[1:] for suffix in _SUFFIXES), *LABEL_FORMATS])}))+$", re.IGNORECASE
)
_GENERIC_FOLDER = re.compile(
    r"(wav|wave|flac|sph|mp3|audio|sound|speech|recording|clip|data|feat|feature|mfcc?|npy|htk|raw"
    r"|train|training|test|testing|dev|eval|val|valid|validation)s?([-_]?(\d+k(hz)?|files))?|wav\d\d"
    r"|session[-_]?\d*|(chapter|book|take|day|mic|channel|dis[ck]|dr)[-_ ]?\d+",
    re.IGNORECASE,
)


def list_files(folder: Path, findings: Findings) -> list[Path]:
    """Every file below the folder that is not hidden, in order. A linked folder is entered once."""
    files: list[Path] = []
    entered: set[str] = set()

    def refused(error: OSError) -> None:
        findings.skip(Path(error.filename), f"The folder cannot be read ({error.strerror}).")

    for parent, folders, names in os.walk(folder, onerror=refused, followlinks=True):
        if (real := os.path.realpath(parent)) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        if len(files) > limits.MAX_FILES:
            raise ValueError(f"{folder}: The limit is {limits.MAX_FILES:,} files. Give a part of the corpus.")
    return files


def check_regular(path: Path) -> None:
    """Reading a named pipe or a device could wait for ever."""
    if not path.is_file():
        raise ValueError("It is not a regular file." if path.exists() else "The file does not exist.")
    if path.stat().st_size == 0:
        raise ValueError("The file is empty.")


def bare(name: str) -> str:
    """A name or path without its extensions: ``SA1.WAV.wav`` and ``SA1.PHN`` both give ``SA1``."""
    return _KNOWN_ENDING.sub("", tidy(name))


def is_generic(folder_name: str) -> bool:
    """Whether a folder is named for a kind of file, a split or a sitting, and so not for a speaker."""
    return _GENERIC_FOLDER.fullmatch(folder_name) is not None


def check_text_file(path: Path) -> None:
    check_regular(path)
    if path.stat().st_size > limits.MAX_LABEL_BYTES:
        raise ValueError(f"The file has more than {limits.MAX_LABEL_BYTES:,} bytes, which is the limit.")


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, trimmed, each with its number."""
    check_text_file(path)
    for number, line in enumerate(read_lines(path), 1):
        if "\0" in line:
            raise ValueError("The file is not UTF-8 text. Save it with the UTF-8 encoding.")
        # Joining files leaves their byte order marks inside, and DOS ends a file with Ctrl-Z.
        if text := tidy(line.strip("\ufeff\x1a\n")):
            yield number, text


def parse_time(field: str, line: int) -> float:
    """No label format groups thousands, so a comma marks decimals."""
    if not is_number(field) or not 0 <= (time := float(field.replace(",", "."))) < math.inf:
        raise ValueError(f"Line {line}: {quoted(field)} is not a time.")
    return time
