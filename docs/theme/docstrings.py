"""Prepares the NumPy docstrings for the reference."""

import re

import griffe

import sdpca


def link(match: re.Match) -> str:
    name = match[1]
    if name not in sdpca.__all__:
        return match[0]
    return f"[{match[0]}][{getattr(sdpca, name).__module__}.{name}]"


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if not obj.docstring:
            return
        # Griffe splits the entry "a, b" and gives b the default of a. A no-break space keeps it whole.
        text = re.sub(
            r"^\w+(, \w+)+(?= :|$)",
            lambda names: names[0].replace(" ", "\xa0"),
            obj.docstring.value,
            flags=re.M,
        )
        obj.docstring.value = re.sub(r"(?<!`)`(\w+)`(?!`)", link, text)
