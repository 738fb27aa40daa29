"""What `sdpca speech` and `sdpca recognize` share: how to read a corpus, and what was skipped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from sdpca.cli.options import positive
from sdpca.cli.printing import print_note

_MOST_NAMED = 10

SpeakerPattern = Annotated[
    str | None,
    Option(
        metavar="PATTERN", help="The speaker in a file's name, as in '*_{speaker}_*'. [default: its folder]"
    ),
]
LabelPattern = Annotated[
    str | None, Option(metavar="PATTERN", help="A label for the whole file in its name, as in '{label}_*'.")
]
Manifest = Annotated[
    Path | None, Option(metavar="FILE", help="A table of path and speaker or label, or an utt2spk file.")
]
Labels = Annotated[Path | None, Option(metavar="PATH", help="The labels, if they are not with the audio.")]
LabelFormat = Annotated[
    str | None, Option(metavar="NAME", help="phn, lab, textgrid, ctm or wrd. [default: the first there is]")
]
Tier = Annotated[str | None, Option(metavar="NAME", help="The TextGrid tier. [default: the phones]")]
FoldPhones = Annotated[bool, Option("--fold-phones", help="Fold TIMIT's 61 phones to 39.")]
Channel = Annotated[int | None, Option(metavar="N", min=1, help="The channel to read. [default: their mean]")]
Stored = Annotated[bool, Option("--stored", help="Read ready-made features even though there is audio.")]
StoredHop = Annotated[
    float, Option(metavar="SECONDS", callback=positive, help="The frame step of Kaldi and .npy features.")
]
NormalizeSpeakers = Annotated[
    bool, Option("--normalize-speakers", help="Give each feature mean 0 and variance 1 for each speaker.")
]
SampleRate = Annotated[
    int | None, Option(metavar="HZ", help="The rate of the features. [default: the lowest, at most 16000]")
]


def warn_of_skipped(skipped: Sequence[tuple[str, str]]) -> None:
    for name, reason in skipped[:_MOST_NAMED]:
        print_note("warning", f"Skipped {name}: {reason}")
    if len(skipped) > _MOST_NAMED:
        print_note("warning", f"Skipped {len(skipped) - _MOST_NAMED:,} more. --json lists them all.")
