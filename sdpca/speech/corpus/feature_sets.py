"""Folders of ready-made features that go with a corpus's utterances, and the times of their frames."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sdpca.speech.corpus.contents import FeatureSet, Findings, Utterance
from sdpca.speech.corpus.files import list_files
from sdpca.speech.corpus.names import Lookup
from sdpca.speech.corpus.stored import NO_STATED_HOP, read_stored

# The sets that the package makes itself.
OWN_NAMES = ("mfcc", "nraf", "logmel", "lpc", "fft", "stored")

_NOMINAL_HOP = 0.01
_USUAL_WINDOW = 0.025
_USUAL_HOPS = (
    *(milliseconds / 1000 for milliseconds in (5, 8, 10, 12.5, 15, 16, 20, 25, 30, 32, 40, 80)),
    *(n_samples / 22_050 for n_samples in (256, 512)),
)


def names_of(places: Sequence[Path]) -> list[str]:
    """In lower case, the shortest end of each path that is no other's, nor the name of a set of our own."""

    def ends(place: Path) -> list[str]:
        parts = (place.with_suffix("") if place.is_file() else place).parts
        return ["/".join(parts[first:]).lower() for first in reversed(range(len(parts)))]

    names = []
    for position, place in enumerate(places):
        taken = {end for other in (*places[:position], *places[position + 1 :]) for end in ends(other)}
        if not (free := [end for end in ends(place) if end not in taken and end not in OWN_NAMES]):
            raise ValueError(f"{place}: It is given twice as a feature set.")
        names.append(free[0])
    return names


def read_feature_set(
    name: str, place: Path, utterances: Sequence[Utterance], transpose: bool, findings: Findings
) -> FeatureSet:
    """The matrices in a folder or archive that are named for one utterance each, and fit its length."""
    if not isinstance(name, str) or not name.strip() or name in OWN_NAMES:
        raise ValueError(f"A feature set cannot be called {name!r}. Give it a name of its own.")
    if not place.exists():
        raise ValueError(f"{place}: There is no such folder or file of features.")
    own = Findings(place if place.is_dir() else place.parent)
    matrices = read_stored(
        list_files(place, own) if place.is_dir() else [place], _NOMINAL_HOP, transpose, own
    )
    if not matrices:
        raise own.nothing_usable("There is no usable file of features (Kaldi, HTK, .npy).")
    pairs = _paired(matrices, utterances, own)
    if not pairs:
        raise ValueError(
            f"{place}: No matrix is named for an utterance of the corpus. "
            f"The first is {matrices[0].name!r}, where a name such as {utterances[0].name!r} is needed."
        )
    stored = [matrix.stored for matrix in pairs.values() if matrix.stored]
    durations = np.array([utterance.duration for utterance in pairs])
    counts = np.array([len(each.rows) for each in stored])
    hop = stored[0].hop if stored[0].kind == "htk" else _fitting_hop(durations, counts)
    spare = _spare_seconds(durations, counts, hop)
    fits = np.abs(durations - counts * hop - spare) <= 2 * hop
    if 2 * fits.sum() <= len(fits):
        raise ValueError(
            f"{place}: The matrices' numbers of frames do not follow the lengths of the utterances, so the "
            "frames have no times. Save them without padding, and without removing silence."
        )
    for (utterance, matrix), count, does_fit in zip(list(pairs.items()), counts, fits, strict=True):
        if not does_fit:
            own.skip(
                matrix.name, f"Its {count:,} frames do not fit the utterance's {utterance.duration:.2f} s."
            )
            del pairs[utterance]

    # The spare time is a window less a hop, and half a hop on average that filled no frame.
    first = spare / 2 + hop / 4
    findings.note(
        f"The frames of {name} are taken as {1000 * hop:.4g} ms apart, the first centred at "
        f"{1000 * first:.0f} ms. That fits the lengths of the utterances."
    )
    for note in own.notes:
        if not note.startswith(NO_STATED_HOP):
            findings.note(f"{name}: {note}")
    for item, reason in own.skipped:
        findings.skip(f"{name}: {item}", reason)
    return FeatureSet(name, hop, first, {utterance.name: matrix for utterance, matrix in pairs.items()})


def _paired(
    matrices: Sequence[Utterance], utterances: Sequence[Utterance], findings: Findings
) -> dict[Utterance, Utterance]:
    lookup = Lookup(utterances)
    pairs: dict[Utterance, Utterance] = {}
    # The set may have outer folders that the corpus lacks.
    for n_outer in range(max(matrix.name.count("/") for matrix in matrices) + 1):
        finds = [lookup.find(matrix.name.split("/", n_outer)[-1], matrix.path) for matrix in matrices]
        if any(finds):
            break
    for matrix, found in zip(matrices, finds, strict=True):
        if len(found) != 1:
            findings.note("Matrices that are named for no single utterance", matrix.name)
        elif (earlier := pairs.setdefault(utterances[found[0]], matrix)) is not matrix:
            raise ValueError(
                f"{findings.folder}: Both {earlier.name!r} and {matrix.name!r} are named for the utterance "
                f"{utterances[found[0]].name!r}. Give each set's own folder."
            )
    return pairs


def _fitting_hop(durations: np.ndarray, counts: np.ndarray) -> float:
    """A usual hop, unless one that is measured fits clearly better."""

    def misfit(hop: float) -> float:
        residuals = durations - counts * hop - _spare_seconds(durations, counts, hop)
        return float(np.minimum(np.abs(residuals), 2 * ratio).mean())

    ratio = float(np.median(durations / counts))
    usual = min(sorted(_USUAL_HOPS, key=lambda hop: abs(hop - ratio)), key=misfit)
    # With the true hop, utterances differ only in the time that filled no frame, which is under one hop.
    if np.ptp(np.quantile(durations - counts * usual, [0.05, 0.95])) <= usual and misfit(usual) <= usual / 2:
        return usual
    # In short utterances the spare time sways the ratio by some per cent.
    measured = min((ratio, *(ratio * np.linspace(0.8, 1.1, 151)).tolist()), key=misfit)
    return usual if misfit(usual) <= misfit(measured) + ratio / 20 else measured


def _spare_seconds(durations: np.ndarray, counts: np.ndarray, hop: float) -> float:
    """By how much an utterance outlasts a hop for each frame, within what windows of usual lengths give."""
    longest_window = max(_USUAL_WINDOW, 4 * hop)
    return float(np.clip(np.median(durations - counts * hop), -hop / 2, longest_window))
