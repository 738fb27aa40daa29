"""What the commands on speech share: how to read a corpus, and what was skipped."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sdpca.cli.options import gathers, positive
from sdpca.cli.printing import print_note

_MOST_NAMED = 10


@dataclass(frozen=True)
class CorpusOptions:
    """The keyword arguments of `read_corpus`."""

    speaker_pattern: Annotated[
        str | None,
        Option(
            metavar="PATTERN",
            help="The speaker in a file's name, as in '*_{speaker}_*'. [default: its folder]",
        ),
    ] = None
    label_pattern: Annotated[
        str | None,
        Option(metavar="PATTERN", help="A label for the whole file in its name, as in '{label}_*'."),
    ] = None
    manifest: Annotated[
        Path | None, Option(metavar="FILE", help="A table of path and speaker or label, or an utt2spk file.")
    ] = None
    labels: Annotated[
        Path | None, Option(metavar="PATH", help="The labels, if they are not with the audio.")
    ] = None
    label_format: Annotated[
        str | None,
        Option(metavar="NAME", help="phn, lab, textgrid, ctm or wrd. [default: the first there is]"),
    ] = None
    tier: Annotated[str | None, Option(metavar="NAME", help="The TextGrid tier. [default: the phones]")] = (
        None
    )
    fold_phones: Annotated[bool, Option("--fold-phones", help="Fold TIMIT's 61 phones to 39.")] = False
    channel: Annotated[
        int | None, Option(metavar="N", min=1, help="The channel to read. [default: their mean]")
    ] = None
    stored: Annotated[
        bool, Option("--stored", help="Read ready-made features even though there is audio.")
    ] = False
    stored_hop: Annotated[
        float, Option(metavar="SECONDS", callback=positive, help="The frame step of Kaldi and .npy features.")
    ] = 0.01
    transpose: Annotated[
        bool, Option("--transpose", help="The Kaldi or .npy features have a column for each frame.")
    ] = False
    feature_sets: Annotated[
        list[Path] | None,
        Option(
            "--feature-set", metavar="FOLDER", help="Ready-made features of the same utterances. Repeatable."
        ),
    ] = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.manifest, self.labels, *(self.feature_sets or ())) if path]

    def only(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


reads_corpus = gathers("reading", CorpusOptions)

NormalizeSpeakers = Annotated[
    bool, Option("--normalize-speakers", help="Give each feature mean 0 and variance 1 for each speaker.")
]
SampleRate = Annotated[
    int | None, Option(metavar="HZ", help="The rate of the features. [default: the lowest, at most 16000]")
]
MODEL_HELP = "A Hugging Face speech model, by name or folder. Needs the extra 'models'."
Revision = Annotated[str | None, Option(metavar="NAME", help="The model's branch, tag or commit.")]
Cache = Annotated[
    Path | None, Option(metavar="FOLDER", help="Where the layers are kept. [default: ~/.cache/sdpca/layers]")
]


def warn_of_skipped(skipped: Sequence[tuple[str, str]]) -> None:
    for name, reason in skipped[:_MOST_NAMED]:
        print_note("warning", f"Skipped {name}: {reason}")
    if len(skipped) > _MOST_NAMED:
        print_note("warning", f"Skipped {len(skipped) - _MOST_NAMED:,} more. --json lists them all.")
