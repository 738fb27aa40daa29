"""The lines of a text file, plain or gzipped."""

import gzip
import zlib
from pathlib import Path

from sdpca.io import limits


def read_lines(path: Path) -> list[str]:
    """Every line of a UTF-8 file, ending in ``\\n`` whatever the file's own line ends are."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        # Seeking measures a compressed file too, without holding it in memory.
        with opener(path, "rb") as raw:
            raw.seek(limits.MAX_TEXT_BYTES)
            if raw.read(1):
                raise ValueError(
                    f"The file holds more than {limits.MAX_TEXT_BYTES:,} bytes of text, which is the limit. "
                    "Save the numbers as .npy."
                )
        with opener(path, "rt", encoding="utf-8-sig") as text:
            return text.readlines()
    except UnicodeDecodeError:
        raise ValueError("The file is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"The file is damaged, or is not gzipped ({error}).") from error
