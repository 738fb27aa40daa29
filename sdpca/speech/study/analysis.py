"""`study_speech`: every measurement, for every feature set."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sdpca.io.cells import listed
from sdpca.neighbors.validation import check_choice
from sdpca.speech.corpus import Corpus, Skipped
from sdpca.speech.features import Frames, extract_frames
from sdpca.speech.features.copies import find_copies
from sdpca.speech.study.accuracy import Exam, rankings
from sdpca.speech.study.classifiers import choose_classifiers
from sdpca.speech.study.comparing import MOST_GROUPS, N_QUERIES, Design, requested, side_by_side
from sdpca.speech.study.matching import Group
from sdpca.speech.study.multiscale import REDUCERS
from sdpca.speech.study.parts import Division, divide, has_phones
from sdpca.speech.study.plan import Plan
from sdpca.speech.study.results import NEAR_COPIES, SpeechStudy, Unsupported
from sdpca.spelling import either, option
from sdpca_solvers.options import check_count

# Fewer than for a comparison that is asked for, since a corpus has many classes and speakers.
_N_PART_QUERIES = 500


def study_speech(
    corpus: Corpus,
    features: str | Sequence[str] | None = None,
    *,
    normalize_speakers: bool = False,
    snr: float | None = None,
    telephone: bool = False,
    sample_rate: int | None = None,
    n_queries: int = 10_000,
    classifiers: str | Sequence[str] = (),
    max_parts: int = 24,
    by: str | Sequence[str] = (),
    groups: str | Sequence[str] = (),
    against: Corpus | None = None,
    n_levels: int = 5,
    reducer: str = "pca",
    quick: bool = False,
    keep_copies: bool = False,
    random_state: int = 0,
    callback: Callable[[str], object] | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> SpeechStudy:
    """Measure how many dimensions each feature set has, and how well it separates the labels.

    Parameters
    ----------
    corpus : Corpus
    features, normalize_speakers, sample_rate, n_jobs, scheduler
        As for `extract_frames`.
    snr, telephone
        With either, the speech is measured twice: as it is, and degraded in that way.
    n_queries : int
        The most frames that are classified. Their neighbours are sought among all labelled frames.
    classifiers : str or list of str
        Rules to cross-validate beside 1-NN and 10-NN: "parzen", "pnn", "rce", "edited", "fuzzy", or "all".
    max_parts : int
        The most speakers, and the most classes, whose dimensions are measured one by one.
    by, groups
        Further comparisons, as for `compare_dimensions`. Classes and speakers are always compared.
    against : Corpus, optional
        A second corpus whose dimension is compared with this one's, at the lower of their sample rates.
    n_levels, reducer
        As for `multiscale_features`.
    quick : bool
        Skip the spectra and the controls of the dimension.
    keep_copies : bool
        Keep the utterances that are near-copies of others, such as one take through two microphones. They
        flatter the accuracy and distort the dimension, so by default they are skipped.
    random_state : int
    callback : callable, optional
        Called with a few words as each step starts.

    Returns
    -------
    SpeechStudy
        Its ``features`` has a record for each set. Whatever the corpus cannot support is a record with
        only a ``reason``.
    """
    check_count("n_queries", n_queries, 1)
    check_count("max_parts", max_parts, 0)
    check_count("n_levels", n_levels, 0)
    check_choice("reducer", reducer, REDUCERS)
    rules = choose_classifiers(classifiers)
    by, groups = ([names] if isinstance(names, str) else list(dict.fromkeys(names)) for names in (by, groups))
    if groups and len(by) != 1:
        raise ValueError(f"Groups can be chosen for one division only. Give {option('by')} exactly once.")
    if against is not None:
        _check_comparable(corpus, against, features)
    announce = callback or (lambda step: None)

    def extract(corpus: Corpus, what: str, **options: Any) -> Frames:
        return extract_frames(
            corpus,
            features,
            normalize_speakers=normalize_speakers,
            random_state=random_state,
            callback=lambda done, total: announce(f"Making {what}: {done:,} of {total:,} utterances"),
            n_jobs=n_jobs,
            scheduler=scheduler,
            **options,
        )

    def extract_once_each(corpus: Corpus) -> tuple[Corpus, Frames]:
        frames = extract(corpus, "features", sample_rate=sample_rate)
        announce("Looking for near-copies")
        if copies := near_copies(frames):
            corpus = noting_copies(corpus, copies, keep_copies)
            if not keep_copies:
                frames = extract(corpus, "features without the copies", sample_rate=sample_rate)
        return corpus, frames

    (corpus, frames), degraded = extract_once_each(corpus), None
    most_groups = max_parts if max_parts > 1 else MOST_GROUPS
    asked = [requested(frames, name, most_groups, np.random.default_rng(random_state), groups) for name in by]
    if against is not None:
        asked.append(_beside((corpus, frames), extract_once_each(against), extract))
    if snr is not None or telephone:
        # At the clean rate, so that a frame is the same frame and a column the same band in both.
        rate = frames.settings["sample_rate"]
        degraded = extract(corpus, "degraded features", sample_rate=rate, snr=snr, telephone=telephone)
        if degraded.utterances != frames.utterances:
            raise ValueError(f"{corpus.folder}: The files changed while they were being read.")
        rows = np.flatnonzero(~frames.floored)
        if len(rows):
            asked.append(
                Division("condition", {"clean": Group(frames, rows), "degraded": Group(degraded, rows)})
            )

    exam = Exam(frames, n_queries, np.random.default_rng(random_state))
    classes, speakers, others = _designs(frames, asked, max_parts, random_state)
    plan = Plan(
        frames,
        degraded,
        exam,
        rules,
        classes,
        speakers,
        others,
        n_levels,
        reducer,
        quick,
        random_state,
        announce,
    )
    studies = {name: plan.study(name) for name in frames.features}
    return SpeechStudy(
        title=corpus.folder.name,
        n_files=len({utterance.path for utterance in frames.utterances}),
        n_utterances=len(frames.utterances),
        seconds=sum(utterance.duration for utterance in frames.utterances),
        n_frames=frames.n_frames,
        n_silent_frames=frames.n_floored,
        n_labelled_frames=len(exam.rows),
        speakers=frames.speakers,
        labels=frames.labels,
        majority_share=exam.majority_share,
        classes_are_phonetic=has_phones(frames),
        features=studies,
        rankings=rankings({name: study.accuracy for name, study in studies.items()}),
        settings={
            "features": list(frames.features),
            "sample_rate": frames.settings["sample_rate"],
            "hop_seconds": frames.hop,
            "normalize_speakers": normalize_speakers,
            "snr": snr,
            "telephone": telephone,
            "n_queries": n_queries,
            "classifiers": list(rules),
            "max_parts": max_parts,
            "by": by,
            "groups": groups,
            "against": against and against.folder.name,
            "n_levels": n_levels,
            "reducer": reducer,
            "quick": quick,
            "keep_copies": keep_copies,
            "seed": random_state,
        },
        sampling=tuple(plan.sampling()),
        notes=(*corpus.notes, *frames.notes),
        skipped=(*corpus.skipped, *frames.skipped),
    )


def _check_comparable(corpus: Corpus, against: Corpus, features: str | Sequence[str] | None) -> None:
    if against.has_audio != corpus.has_audio:
        raise ValueError("Audio cannot be compared with ready-made features. Give two corpora of one kind.")
    lacking = {each.name for each in corpus.feature_sets} - {each.name for each in against.feature_sets}
    if features is not None:
        lacking &= {features} if isinstance(features, str) else set(features)
    if lacking:
        remedy = either(
            "--feature-set describes the first only. Give the two folders of features as the corpora, as in "
            "FEATURES --against OTHER_FEATURES.",
            "read both corpora with feature_sets of the same names.",
        )
        raise ValueError(f"The second corpus has no feature set {min(lacking)!r}: {remedy}")


def _designs(
    frames: Frames, asked: list[Division], max_parts: int, seed: int
) -> tuple[Design | Unsupported, Design | Unsupported, tuple[Design, ...]]:
    """By class, by speaker, and the rest of what was asked for."""
    designs = [Design(division, N_QUERIES, seed) for division in asked]

    def usual(by: str, *synonyms: str) -> Design | Unsupported:
        for design in designs:
            if design.division.by in (by, *synonyms):
                designs.remove(design)
                return design
        division = divide(frames, by, max_parts, np.random.default_rng(seed))
        return division if isinstance(division, Unsupported) else Design(division, _N_PART_QUERIES, seed)

    classes, speakers = usual("class") if has_phones(frames) else usual("class", "label"), usual("speaker")
    return classes, speakers, tuple(designs)


def _beside(
    first: tuple[Corpus, Frames], second: tuple[Corpus, Frames], extract: Callable[..., Frames]
) -> Division:
    """Two corpora at one sample rate, so that a column is the same band in both."""
    names = [corpus.folder.name for corpus, _ in (first, second)]
    if names[0] == names[1]:
        names = [f"{names[0]} (first)", f"{names[1]} (second)"]
    rates = {frames.settings["sample_rate"] for _, frames in (first, second)}
    corpora = {
        name: frames
        if frames.settings["sample_rate"] == min(rates)
        else extract(corpus, "features at the lower rate", sample_rate=min(rates))
        for name, (corpus, frames) in zip(names, (first, second), strict=True)
    }
    notes = [f"Both corpora were compared at {min(rates):,} Hz."] if len(rates) > 1 else []
    # Nothing else in the study tells how the second corpus was read.
    corpus, frames = second
    notes += [f"{names[1]}: {note}" for note in (*corpus.notes, *frames.notes)]
    if skipped := [each.name for each in (*corpus.skipped, *frames.skipped)]:
        notes.append(f"{names[1]}: Skipped ({len(skipped):,}): {listed(skipped)}.")
    return side_by_side(corpora)._replace(notes=tuple(notes))


def near_copies(frames: Frames) -> dict[str, str]:
    """The name of each copy, with that of its original: the one with labels, and then the longer."""
    takes = frames.by_utterance(next(iter(frames.features.values())))
    # To the second, so that of two microphones the same one is nearly always kept.
    order = sorted(
        range(len(takes)),
        key=lambda index: (not frames.utterances[index].segments, -round(len(takes[index]) * frames.hop)),
    )
    names = [frames.utterances[index].name for index in order]
    found = find_copies([takes[index] for index in order])
    return dict(sorted((names[copy], names[original]) for copy, original in found.items()))


def noting_copies(corpus: Corpus, copies: dict[str, str], keep: bool) -> Corpus:
    """The corpus with a note on its copies and, unless they are kept, without them."""
    found = f"{NEAR_COPIES} ({len(copies):,}), as when a take is saved twice or has two microphones"
    if keep:
        note = (
            f"{found}: {listed(copies)}. They were kept, and flatter the accuracy and distort the dimension."
        )
        return replace(corpus, notes=(*corpus.notes, note))
    note = (
        f"{found}. They were skipped; {option('keep_copies', True)} keeps them. "
        "Very short or noisy copies may remain, and would flatter the results."
    )
    skipped = (Skipped(copy, f"It is a near-copy of {original}.") for copy, original in copies.items())
    return replace(
        corpus,
        utterances=tuple(each for each in corpus.utterances if each.name not in copies),
        skipped=(*corpus.skipped, *skipped),
        notes=(*corpus.notes, note),
    )
