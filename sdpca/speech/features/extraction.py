"""The features of a whole corpus."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from sdpca.cores import count_cores
from sdpca.parallel import map_tasks
from sdpca.speech.corpus import Corpus, Segment, Utterance
from sdpca.speech.corpus.contents import Findings
from sdpca.speech.features.alignment import joined
from sdpca.speech.features.frames import Frames
from sdpca.speech.features.sets import STORED
from sdpca.speech.features.settings import Settings
from sdpca.speech.features.utterance import (
    TELEPHONE_RATE,
    Analysed,
    Sound,
    analyse,
    read_sound,
    read_stored_features,
)

# Of audio. A task costs some milliseconds to send, and a process a second or two to start.
_SECONDS_IN_A_BATCH = 60.0
_SECONDS_WORTH_PROCESSES = 2 * 3600.0


def analyse_corpus(
    corpus: Corpus, settings: Settings, findings: Findings, n_jobs: int | None, scheduler: str | None
) -> Iterator[Analysed | Exception]:
    """For each utterance in turn, its features or its fault."""
    is_small = corpus.duration < _SECONDS_WORTH_PROCESSES
    n_jobs = 1 if n_jobs is None and is_small else count_cores(n_jobs)
    if not corpus.has_audio:
        return (_attempt(read_stored_features, utterance) for utterance in corpus.utterances)
    tasks = ((batch, settings) for batch in _batches(corpus, settings, findings))
    return chain.from_iterable(map_tasks(_analyse_batch, tasks, n_jobs=n_jobs, scheduler=scheduler))


def _batches(corpus: Corpus, settings: Settings, findings: Findings) -> Iterator[list[Sound | Exception]]:
    batch, seconds = [], 0.0
    for utterance in corpus.utterances:
        batch.append(_attempt(read_sound, utterance, settings, findings))
        seconds += utterance.duration
        if seconds >= _SECONDS_IN_A_BATCH:
            yield batch
            batch, seconds = [], 0.0
    if batch:
        yield batch


def _analyse_batch(batch: list[Sound | Exception], settings: Settings) -> list[Analysed | Exception]:
    return [sound if isinstance(sound, Exception) else _attempt(analyse, sound, settings) for sound in batch]


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (OSError, ValueError) as fault:
        return fault


Progress = Callable[[int, int], object]

_HIGHEST_USUAL_RATE = 16_000


def extract_frames(
    corpus: Corpus,
    names: str | Sequence[str] | None = None,
    *,
    normalize_speakers: bool = False,
    snr: float | None = None,
    telephone: bool = False,
    sample_rate: int | None = None,
    random_state: int = 0,
    callback: Progress | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Frames:
    """Features for every 25 ms window of the corpus, 12.5 ms apart.

    An utterance that cannot be read, or is shorter than a window, is listed in ``Frames.skipped``.

    Parameters
    ----------
    names
        Any of ``"mfcc"``, ``"nraf"``, ``"logmel"``, ``"lpc"`` and ``"fft"``; by default the first two. A
        corpus of ready-made features has only ``"stored"``, which is then the default. A corpus's
        ``feature_sets`` go by their names, and by default take the place of ``"nraf"``. All then share the
        frames of the set with the longest hop.
    normalize_speakers
        Give each feature mean 0 and variance 1 within each speaker.
    snr
        Add white noise this many decibels below each utterance's mean power.
    telephone
        Keep only 300 to 3,400 Hz, of the speech and of the noise.
    sample_rate
        The rate to which all audio is brought. By default the corpus's lowest, but at most 16 kHz, or
        8 kHz with ``telephone``. Audio of a lower rate is skipped.
    random_state
        Seeds the noise.
    callback
        Called after each utterance with the number done and the total.
    n_jobs
        The number of processes, which does not change the result. By default one for each core, or only
        this one for under two hours of audio.
    scheduler
        The address of a Dask scheduler. The audio is read here, and its workers make the features.
    """
    sets = tuple(each.name for each in corpus.feature_sets)
    if names is None:
        names = ("mfcc", *(sets or ["nraf"])) if corpus.has_audio else (STORED, *sets)
    names = (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
    _check_source(corpus, names)
    if sample_rate is None and corpus.has_audio:
        sample_rate = min(*_rates(corpus), TELEPHONE_RATE if telephone else _HIGHEST_USUAL_RATE)
    settings = Settings(names, sample_rate, normalize_speakers, snr, telephone, random_state, sets)
    return _extract(corpus, settings, callback, n_jobs, scheduler)


def extract_like(
    corpus: Corpus,
    settings: Mapping[str, Any],
    *,
    callback: Progress | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Frames:
    """The features that an earlier ``Frames.settings`` describes, for other audio.

    That includes any noise: pass ``{**settings, "snr": None}`` for none. Speakers are normalised by their
    own frames in this corpus.
    """
    parsed = Settings.from_json(settings)
    _check_source(corpus, parsed.names)
    if lacking := set(parsed.names) & set(parsed.feature_sets) - {each.name for each in corpus.feature_sets}:
        raise ValueError(f"The corpus must be read with the feature set {min(lacking)!r}.")
    return _extract(corpus, parsed, callback, n_jobs, scheduler)


def _check_source(corpus: Corpus, names: tuple[str, ...]) -> None:
    if corpus.has_audio and STORED in names:
        raise ValueError(f"The corpus was read as audio, so it has no feature set {STORED!r}.")
    if not corpus.has_audio and not {STORED, *(each.name for each in corpus.feature_sets)} & set(names):
        raise ValueError(
            f"The corpus has ready-made features and no audio. Its one feature set is {STORED!r}."
        )


def _rates(corpus: Corpus) -> list[int]:
    return sorted({utterance.sample_rate for utterance in corpus.utterances if utterance.sample_rate})


def _extract(
    corpus: Corpus, settings: Settings, callback: Progress | None, n_jobs: int | None, scheduler: str | None
) -> Frames:
    findings = Findings(corpus.folder)
    parts: list[Analysed] = []
    utterances: list[Utterance] = []
    sets = [each for each in corpus.feature_sets if each.name in settings.names]
    for each in corpus.feature_sets:
        if each.name not in settings.names:
            findings.note("Feature sets that were read but not chosen", each.name)
    outcomes = analyse_corpus(corpus, settings, findings, n_jobs, scheduler)
    for n_done, (utterance, outcome) in enumerate(zip(corpus.utterances, outcomes, strict=True), 1):
        is_whole_file = utterance.stored is None and utterance.recording is None
        with findings.skipping(utterance.path if is_whole_file else utterance.name):
            if isinstance(outcome, Exception):
                raise outcome
            parts.append(joined(outcome, utterance, sets) if sets else outcome)
            utterances.append(utterance)
        if callback is not None:
            callback(n_done, len(corpus.utterances))
    if not parts:
        raise findings.nothing_usable("No utterance gave any frames.")
    _note_rates(corpus, settings.sample_rate, findings)

    counts = [len(part.time) for part in parts]
    speakers, speaker_of_part = np.unique([each.speaker for each in utterances], return_inverse=True)
    speaker = np.repeat(speaker_of_part.astype(np.int32), counts)
    floored = np.concatenate([part.floored for part in parts])
    # Popping frees each set's pieces before the next is joined.
    features = {name: np.concatenate([part.features.pop(name) for part in parts]) for name in settings.names}
    if settings.normalize_speakers:
        for values in features.values():
            standardise(values, speaker, floored)
    labels, label = frame_labels(utterances, [part.time for part in parts])
    return Frames(
        features=features,
        utterance=np.repeat(np.arange(len(parts), dtype=np.int32), counts),
        speaker=speaker,
        label=label,
        time=np.concatenate([part.time for part in parts]),
        floored=floored,
        utterances=tuple(utterances),
        speakers=tuple(speakers.tolist()),
        labels=labels,
        hop=parts[0].hop,
        skipped=tuple(findings.skipped),
        notes=findings.notes,
        settings=settings.to_json(),
    )


def _note_rates(corpus: Corpus, rate: int | None, findings: Findings) -> None:
    rates = _rates(corpus)
    if higher := [f"{other:,}" for other in rates if rate and other > rate]:
        findings.note(f"Audio at {', '.join(higher)} Hz was resampled to {rate:,} Hz.")
    if len(rates) > 1 and rate == rates[0] < _HIGHEST_USUAL_RATE:
        for utterance in corpus.utterances:
            if utterance.sample_rate == rate:
                findings.note(
                    "The band of all features is that of the utterances at the lowest rate", utterance.name
                )


def standardise(values: np.ndarray, speaker: np.ndarray, floored: np.ndarray) -> None:
    """In place. Digital silence is far from all speech, so it is kept out of the statistics."""
    for rows in np.split(np.argsort(speaker, kind="stable"), np.cumsum(np.bincount(speaker))[:-1]):
        sounding = values[rows if floored[rows].all() else rows[~floored[rows]]]
        spread = sounding.std(axis=0, dtype=float)
        values[rows] = (values[rows] - sounding.mean(axis=0, dtype=float)) / np.where(spread > 0, spread, 1)


def frame_labels(
    utterances: Sequence[Utterance], times: Sequence[np.ndarray]
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels that occur at each utterance's times, and an index into them for every time, or -1."""
    spans = [_spans(each.segments, time) for each, time in zip(utterances, times, strict=True)]
    names = sorted({label for of_part in spans for _, _, label in of_part})
    code = {name: index for index, name in enumerate(names)}
    labels = [np.full(len(time), -1, np.int32) for time in times]
    for codes, of_part in zip(labels, spans, strict=True):
        for first, stop, label in of_part:
            codes[first:stop] = code[label]
    return tuple(names), np.concatenate(labels)


def _spans(segments: tuple[Segment, ...], time: np.ndarray) -> list[tuple[int, int, str]]:
    """The frames of each segment that has any. A centre on a boundary goes to the later segment."""
    bounds = np.searchsorted(time + 1e-9, [segment[:2] for segment in segments]).tolist()
    return [
        (first, stop, each.label)
        for (first, stop), each in zip(bounds, segments, strict=True)
        if first < stop
    ]
