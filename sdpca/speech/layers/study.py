"""`study_layers`: the dimension and the accuracy of each layer of a model, beside MFCC's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sdpca.cores import limited_cores
from sdpca.speech.corpus import Corpus, Skipped
from sdpca.speech.features import FEATURE_TITLES
from sdpca.speech.layers.extraction import extract_layers
from sdpca.speech.study.results import dimensions_in_html
from sdpca.speech.study.sets import Measured, measure_sets
from sdpca_solvers.options import check_count


@dataclass(frozen=True)
class LayerStudy:
    """``layers`` is by number, and ``references`` by name: MFCC, and any feature sets of the corpus.

    Each of their records has ``n_columns``, a ``dimension``, and an ``accuracy`` by what was left out.
    """

    title: str
    model: dict[str, Any]  # its name, revision and fingerprint
    n_utterances: int
    n_frames: int
    n_silent_frames: int
    n_labelled_frames: int
    hop: float
    speakers: tuple[str, ...]
    labels: tuple[str, ...]
    majority_share: float | None  # the accuracy of always answering the commonest label
    layers: dict[int, Measured]
    references: dict[str, Measured]
    settings: dict[str, Any]
    notes: tuple[str, ...]
    skipped: tuple[Skipped, ...]

    def _repr_html_(self) -> str:
        sets = self.references | {f"layer {number}": each for number, each in self.layers.items()}
        rows = {name: (each.n_columns, each.dimension) for name, each in sets.items()}
        return dimensions_in_html(f"{self.model['name']} on {self.title}: {self.n_frames:,} frames", rows)


def study_layers(
    corpus: Corpus,
    model: str | Path,
    layers: int | Sequence[int] | None = None,
    *,
    revision: str | None = None,
    max_minutes: float | None = 10.0,
    normalize_speakers: bool = False,
    keep_copies: bool = False,
    n_queries: int = 2000,
    cache: str | Path | None = None,
    random_state: int = 0,
    callback: Callable[[str], object] | None = None,
    n_jobs: int | None = None,
) -> LayerStudy:
    """Measure how many dimensions each layer of a speech model has, and how well it separates the labels.

    MFCC is measured on the same frames. One layer is in memory at a time.

    Parameters
    ----------
    n_queries : int
        The most frames that are classified. Their neighbours are sought among all labelled frames.
    corpus, model, layers, revision, max_minutes, normalize_speakers, keep_copies, cache, random_state,
    callback, n_jobs
        As for `extract_layers`.

    Returns
    -------
    LayerStudy
        With a record for each of its ``layers`` and ``references``. Whatever the corpus cannot support is a
        record with only a ``reason``.
    """
    check_count("n_queries", n_queries, 1)
    announce = callback or (lambda step: None)
    frames = extract_layers(
        corpus,
        model,
        layers,
        revision=revision,
        max_minutes=max_minutes,
        normalize_speakers=normalize_speakers,
        keep_copies=keep_copies,
        cache=cache,
        random_state=random_state,
        callback=callback,
        n_jobs=n_jobs,
    )

    def sets() -> Iterator[tuple[str, np.ndarray]]:
        for number, name in enumerate(frames.features, 1):
            announce(f"Measuring {FEATURE_TITLES[name]}: {number} of {len(frames.features)}")
            yield name, frames.features[name]

    with limited_cores(n_jobs):
        measured = list(measure_sets(frames, sets(), n_queries=n_queries, random_state=random_state))
    n_references = 1 + len(corpus.feature_sets)
    labelled = frames.label[(frames.label >= 0) & ~frames.floored]
    return LayerStudy(
        title=corpus.folder.name,
        model=frames.settings["model"],
        n_utterances=len(frames.utterances),
        n_frames=frames.n_frames,
        n_silent_frames=frames.n_floored,
        n_labelled_frames=len(labelled),
        hop=frames.hop,
        speakers=frames.speakers,
        labels=frames.labels,
        majority_share=float(np.bincount(labelled).max() / len(labelled)) if len(labelled) else None,
        layers={int(each.name.removeprefix("layer_")): each for each in measured[n_references:]},
        references={each.name: each for each in measured[:n_references]},
        settings={
            "max_minutes": max_minutes if max_minutes != np.inf else None,
            "normalize_speakers": normalize_speakers,
            "keep_copies": keep_copies,
            "n_queries": n_queries,
            "seed": random_state,
        },
        notes=(*corpus.notes, *frames.notes),
        skipped=(*corpus.skipped, *frames.skipped),
    )
