"""The container of sdpca's own files: a NumPy .npz archive, uncompressed and without pickles.

Its array ``header`` is UTF-8 JSON as bytes, with the file's ``kind``, its ``format`` and any plain values.
"""

import json
import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sdpca.io.atomic import write_files


class BundleFormat(NamedTuple):
    """One kind of file, such as a "speech index", at the version that this release writes."""

    name: str
    version: int

    def save(self, path: Path, plain: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        text = json.dumps({"kind": f"sdpca {self.name}", "format": self.version, **plain})
        header = np.frombuffer(text.encode(), np.uint8)
        write_files({path: lambda stream: np.savez(stream, header=header, **arrays)})

    def load(self, path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The header and the other arrays."""
        try:
            with zipfile.ZipFile(path) as archive:
                header = json.loads(_read_array(archive, "header.npy", path).tobytes())
                if header["kind"] != f"sdpca {self.name}":
                    raise ValueError(header["kind"])
                version = header["format"]
                names = set(archive.namelist()) - {"header.npy"} if version == self.version else ()
                arrays = {name.removesuffix(".npy"): _read_array(archive, name, path) for name in names}
        except OSError as error:
            raise ValueError(f"{path}: The file cannot be read ({error.strerror or error}).") from error
        except (zipfile.BadZipFile, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(f"{self._unusable(path)}.") from error
        if version != self.version:
            raise ValueError(
                f"{path}: The {self.name} has format {version}, and this release reads format "
                f"{self.version}. Upgrade sdpca."
            )
        return header, arrays

    @contextmanager
    def checking(self, path: Path) -> Iterator[None]:
        """Report what goes wrong with the loaded contents as damage to the file."""
        try:
            yield
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{self._unusable(path)} ({str(error).rstrip('.')}).") from error

    def _unusable(self, path: Path) -> str:
        return f"{path}: The file is damaged, or is not a {self.name} saved by sdpca"


def _read_array(archive: zipfile.ZipFile, name: str, path: Path) -> np.ndarray:
    """Arrays are stored plainly, so one that claims to be larger than the file is refused unread."""
    with archive.open(name) as stream:
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if math.prod(shape) * dtype.itemsize > path.stat().st_size:
            raise ValueError(f"{name} is larger than the file")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)
