"""What is skipped or worth telling while a corpus is read."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sdpca.io.cells import listed, tidy
from sdpca.speech.corpus.contents import Skipped


class Findings:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.skipped: list[Skipped] = []
        self._notes: dict[str, list[str]] = {}

    def name(self, item: Path | str) -> str:
        """A path as seen from the corpus's folder, in text that can be printed and stored."""
        if isinstance(item, Path):
            near = item.is_relative_to(self.folder.parent)
            item = (Path(os.path.relpath(item, self.folder)) if near else item).as_posix()
        return tidy(item.encode(errors="surrogateescape").decode(errors="backslashreplace"))

    def skip(self, item: Path | str, reason: str) -> None:
        self.skipped.append(Skipped(self.name(item), reason))

    @contextmanager
    def skipping(self, item: Path | str) -> Iterator[None]:
        """Leave the block at the first fault of the item, and record it."""
        try:
            yield
        except OSError as error:
            self.skip(item, f"The file cannot be read ({error.strerror or error}).")
        except ValueError as error:
            self.skip(item, str(error))

    def note(self, text: str, item: Path | str | None = None) -> None:
        """A sentence or, with items, the start of one that goes on to count and name them."""
        items = self._notes.setdefault(text, [])
        if item is not None:
            items.append(self.name(item))

    def note_case_twins(self, what: str, names: Iterable[str]) -> None:
        """They are not merged, since case tells SAMPA's phones apart and may tell identifiers apart."""
        distinct = sorted(set(names), key=lambda name: (name.casefold(), name))
        counts = Counter(name.casefold() for name in distinct)
        for name in distinct:
            if counts[name.casefold()] > 1:
                self.note(f"{what} that differ only in letter case, and count as different", name)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"{text} ({len(items):,}): {listed(items)}." if items else text
            for text, items in self._notes.items()
        )

    def nothing_usable(self, what: str) -> ValueError:
        cause = "".join(f" {name}: {reason}" for name, reason in self.skipped[:1])
        others = f" {len(self.skipped) - 1:,} more were skipped." if len(self.skipped) > 1 else ""
        return ValueError(f"{self.folder}: {what}{cause}{others}")
