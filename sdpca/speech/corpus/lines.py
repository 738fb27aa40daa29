"""Label files and Kaldi's lists as lines of fields."""

import math
from collections.abc import Iterator
from pathlib import Path

from sdpca.io.cells import is_number, quoted, tidy
from sdpca.io.text import read_lines
from sdpca.speech.corpus import limits
from sdpca.speech.corpus.files import check_regular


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
