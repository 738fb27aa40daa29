"""The layers of a model for a corpus, on the same frames as its MFCCs."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sdpca.speech.corpus import Corpus, Utterance
from sdpca.speech.corpus.audio import read_samples
from sdpca.speech.corpus.contents import Findings
from sdpca.speech.features import Frames, extract_frames
from sdpca.speech.features.alignment import shared_frames
from sdpca.speech.features.extraction import frame_labels, standardise
from sdpca.speech.features.utterance import resampled
from sdpca.speech.layers.cache import LayerCache, UnusableOutputError, layer_name, read_layer
from sdpca.speech.layers.model import SpeechModel, load_model
from sdpca.speech.study.analysis import near_copies, noting_copies
from sdpca_solvers.options import check_count

# As shares of the model's longest input: a part, and what it hears to either side of it.
_PART, _CONTEXT = 0.8, 0.08


class Stretch(NamedTuple):
    part: int
    n_parts: int

    def frames(self, n_frames: int) -> range:
        """Its own, among those of the whole utterance."""
        return range(n_frames * self.part // self.n_parts, n_frames * (self.part + 1) // self.n_parts)

    def samples(self, model: SpeechModel, n_samples: int) -> slice:
        """They start on a whole hop, so the frames lie where those of the whole utterance would."""
        own, context = self.frames(model.n_frames(n_samples)), int(_CONTEXT * model.longest / model.hop)
        start = max(own.start - context, 0) * model.hop
        return slice(start, n_samples if self.part + 1 == self.n_parts else (own.stop + context) * model.hop)


def choose_stretches(
    utterances: Sequence[Utterance], model: SpeechModel, max_seconds: float, rng: np.random.Generator
) -> dict[str, list[Stretch]]:
    """By the utterance's name, and in order. They are drawn at random until they fill `max_seconds`."""
    longest = model.longest / model.sample_rate
    every = []
    for utterance in utterances:
        n_parts = 1 if utterance.duration <= longest else math.ceil(utterance.duration / (_PART * longest))
        every += [(utterance, Stretch(part, n_parts)) for part in range(n_parts)]
    order = rng.permutation(len(every))
    seconds = np.array([utterance.duration / stretch.n_parts for utterance, stretch in every])[order]
    chosen: dict[str, list[Stretch]] = {}
    for index in np.sort(order[np.cumsum(seconds) - seconds < max_seconds]):
        chosen.setdefault(every[index][0].name, []).append(every[index][1])
    return chosen


# Beyond this, a file of floats holds whole numbers that were never scaled.
_LOUDEST = 2.0


class _Piece(NamedTuple):
    """The frames that come from one file of the cache."""

    path: Path
    rows: np.ndarray  # in that file
    plain_rows: np.ndarray  # among the frames of the other feature sets
    time: np.ndarray


@dataclass(frozen=True, eq=False)
class _Features(Mapping[str, np.ndarray]):
    """A layer is read from the cache each time that it is asked for, so only one need be in memory."""

    plain: dict[str, np.ndarray]
    layers: tuple[str, ...]
    pieces: list[_Piece]
    normalized_by: tuple[np.ndarray, np.ndarray] | None  # the speakers, and the digital silence

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.layers:
            values = np.concatenate([read_layer(piece.path, name)[piece.rows] for piece in self.pieces])
        else:
            values = self.plain[name].copy()
        if self.normalized_by:
            standardise(values, *self.normalized_by)
        return values

    def __contains__(self, name: object) -> bool:
        return name in self.plain or name in self.layers

    def __iter__(self) -> Iterator[str]:
        return iter((*self.plain, *self.layers))

    def __len__(self) -> int:
        return len(self.plain) + len(self.layers)


def extract_layers(
    corpus: Corpus,
    model: str | Path,
    layers: int | Sequence[int] | None = None,
    *,
    revision: str | None = None,
    max_minutes: float | None = 10.0,
    normalize_speakers: bool = False,
    keep_copies: bool = False,
    cache: str | Path | None = None,
    random_state: int = 0,
    callback: Callable[[str], object] | None = None,
    n_jobs: int | None = None,
) -> Frames:
    """Run a Hugging Face speech model over a corpus. That needs the extra ``models``.

    Parameters
    ----------
    corpus : Corpus
        Of audio, at any rate.
    model : str or Path
        A name on the hub, such as ``"facebook/wav2vec2-base-960h"``, or a folder.
    layers : int or list of int, optional
        By default all. Layer 0 is the input of the first transformer block, and -1 is the last layer.
    revision : str, optional
        A branch, tag or commit of a model on the hub.
    max_minutes : float or None
        From a longer corpus, utterances and parts of long recordings are drawn at random. None takes all.
    normalize_speakers : bool
        Give each feature mean 0 and variance 1 within each speaker.
    keep_copies : bool
        Keep the utterances that are near-copies of others.
    cache : str or Path, optional
        The folder in which the layers are kept. By default ``sdpca/layers`` in the user's cache folder.
    random_state : int
    callback : callable, optional
        Called with a few words as each step starts.
    n_jobs : int, optional
        The most cores to use.

    Returns
    -------
    Frames
        At the model's frame rate. Its ``features`` are ``"mfcc"``, any feature sets of the corpus, and
        ``"layer_0"``, ``"layer_1"`` and so on. A layer is read from the cache each time that it is asked for.
    """
    if not corpus.has_audio:
        raise ValueError(f"{corpus.folder}: A model needs audio, and the corpus has ready-made features.")
    if max_minutes is not None and not (isinstance(max_minutes, Real) and max_minutes > 0):
        raise ValueError(f"max_minutes must be a positive number or None, not {max_minutes!r}.")
    check_count("random_state", random_state, 0)
    announce = callback or (lambda step: None)

    announce("Loading the model")
    network = load_model(model, revision, n_jobs)
    names, store = _layer_names(layers, network, corpus), LayerCache(network, cache)
    max_seconds = np.inf if max_minutes is None else 60 * max_minutes
    stretches = choose_stretches(corpus.utterances, network, max_seconds, np.random.default_rng(random_state))

    announce("Making MFCCs")
    sample = replace(corpus, utterances=tuple(each for each in corpus.utterances if each.name in stretches))
    plain = extract_frames(sample, ["mfcc", *(each.name for each in corpus.feature_sets)], n_jobs=n_jobs)
    copies = {} if keep_copies else near_copies(plain)
    sample = noting_copies(sample, copies, keep=False) if copies else sample

    findings = Findings(corpus.folder)
    if sum(len(own) == own[0].n_parts for own in stretches.values()) < len(corpus.utterances):
        findings.note(f"Of {corpus.duration / 60:,.1f} minutes, about {max_minutes:g} were drawn at random.")
    pieces: dict[Utterance, list[_Piece]] = {}
    hop = max(network.hop / network.sample_rate, plain.hop)
    n_done, n_stretches = 0, sum(len(stretches[each.name]) for each in sample.utterances)
    for utterance, rows in zip(plain.utterances, plain.by_utterance(np.arange(plain.n_frames)), strict=True):
        if utterance.name in copies:
            continue
        inputs = []
        with findings.skipping(utterance.name):
            inputs = _inputs(utterance, stretches[utterance.name], network, plain, rows, findings)
        for samples, *places in inputs:
            announce(f"Running the model: {(n_done := n_done + 1):,} of {n_stretches:,}")
            # A fault of the disk or of the model ends the run.
            try:
                pieces[utterance] = [*pieces.get(utterance, ()), _Piece(store.entry(samples), *places)]
            except UnusableOutputError as error:
                findings.skip(utterance.name, str(error))
    if not pieces:
        raise findings.nothing_usable("No utterance gave any frames.")

    frames = _assembled(plain, pieces, names, normalize_speakers)
    about = {"name": network.name, "revision": revision, "fingerprint": network.fingerprint}
    return replace(
        frames,
        hop=hop,
        skipped=(*sample.skipped[len(corpus.skipped) :], *plain.skipped, *findings.skipped),
        notes=(*sample.notes[len(corpus.notes) :], *plain.notes, *findings.notes),
        # To an index, a layer is one more set of ready-made features.
        settings=plain.settings
        | {
            "names": list(frames.features),
            "feature_sets": [*plain.settings.get("feature_sets", ()), *names],
            "normalize_speakers": bool(normalize_speakers),
            "model": about,
        },
    )


def _layer_names(layers: int | Sequence[int] | None, model: SpeechModel, corpus: Corpus) -> tuple[str, ...]:
    n_layers = model.n_layers
    chosen = range(n_layers) if layers is None else np.atleast_1d(layers).tolist()
    if not chosen or not all(isinstance(each, int) and -n_layers <= each < n_layers for each in chosen):
        raise ValueError(f"{model.name} has the layers 0 to {n_layers - 1}. Choose from those, not {layers}.")
    names = tuple(map(layer_name, sorted({layer % n_layers for layer in chosen})))
    if taken := {each.name for each in corpus.feature_sets} & set(names):
        raise ValueError(f"The feature set {min(taken)!r} has the name of a layer. Give it another.")
    return names


def _inputs(
    utterance: Utterance,
    stretches: Sequence[Stretch],
    model: SpeechModel,
    plain: Frames,
    plain_rows: np.ndarray,
    findings: Findings,
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For each stretch that has frames, its samples and then the other fields of its `_Piece`."""
    assert utterance.sample_rate is not None
    rate = model.sample_rate
    samples = resampled(read_samples(utterance), utterance.sample_rate, rate)
    if (peak := max(samples.max(), -samples.min())) > _LOUDEST:
        samples /= peak
    if not (n_frames := model.n_frames(len(samples))):
        raise ValueError(f"It is shorter than the {1000 * model.shortest / rate:g} ms that the model needs.")
    if utterance.sample_rate < rate:
        findings.note(f"Sampled below the model's {rate:,} Hz, so it hears no upper band", utterance.name)
    if stretches[0].n_parts > 1:
        findings.note(
            f"Over {model.longest / rate:g} s long, and given to the model in parts", utterance.name
        )

    centres = (model.first + model.hop * np.arange(n_frames)) / rate
    time, _, (own, others) = shared_frames((centres, model.hop / rate), (plain.time[plain_rows], plain.hop))
    inputs = []
    for stretch in stretches:
        heard, frames = stretch.samples(model, len(samples)), stretch.frames(n_frames)
        if (is_in := (frames.start <= own) & (own < frames.stop)).any():
            rows = own[is_in] - heard.start // model.hop
            inputs.append((samples[heard], rows, plain_rows[others[is_in]], time[is_in]))
    return inputs


def _assembled(
    plain: Frames, pieces: Mapping[Utterance, list[_Piece]], layers: tuple[str, ...], normalize: bool
) -> Frames:
    utterances, every = tuple(pieces), [piece for own in pieces.values() for piece in own]
    times = [np.concatenate([piece.time for piece in own]) for own in pieces.values()]
    rows = np.concatenate([piece.plain_rows for piece in every])
    speakers, speaker = np.unique(plain.speaker[rows], return_inverse=True)
    labels, label = frame_labels(utterances, times)
    floored = plain.floored[rows]
    features = {name: values[rows] for name, values in plain.features.items()}
    return replace(
        plain,
        features=_Features(features, layers, every, (speaker, floored) if normalize else None),
        utterance=np.repeat(np.arange(len(times), dtype=np.int32), list(map(len, times))),
        speaker=speaker.astype(np.int32),
        label=label,
        time=np.concatenate(times),
        floored=floored,
        utterances=utterances,
        speakers=tuple(plain.speakers[index] for index in speakers),
        labels=labels,
    )
