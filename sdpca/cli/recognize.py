"""``sdpca recognize``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sdpca.cli import speech_options as shared
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import AsJson, Jobs, Scheduler, try_cluster, with_suffix_among
from sdpca.cli.printing import print_json, print_lines

if TYPE_CHECKING:
    from sdpca.speech import Recognition, SpeechIndex

_INDEX_SUFFIX = ".npz"


@shared.reads_corpus
def recognize(
    known: Annotated[
        Path, Argument(metavar="KNOWN", help="A folder of labelled speech, or an index saved as .npz.")
    ],
    reading: shared.CorpusOptions,
    audio: Annotated[Path | None, Argument(metavar="AUDIO", help="The file or folder to label.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PATH", help="A .ctm, a .TextGrid, or a folder for TextGrids."),
    ] = None,
    save_index: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the index of KNOWN, as .npz.")
    ] = None,
    edit: Annotated[
        bool, Option("--edit", help="Shrink the index to the frames near a boundary. May cost accuracy.")
    ] = False,
    as_json: AsJson = False,
    score: Annotated[
        bool, Option("--score", help="Read AUDIO's own labels with the same options, and compare.")
    ] = False,
    neighbors: Annotated[
        int, Option("--neighbors", "-k", metavar="N", min=1, help="Known frames that vote on each new one.")
    ] = 10,
    smoothing: Annotated[
        float, Option(metavar="FACTOR", min=0, help="Scales the cost of a change of label. 0 turns it off.")
    ] = 1.0,
    features: Annotated[
        str | None, Option(metavar="NAME", help="mfcc, nraf, logmel or lpc. [default: mfcc]")
    ] = None,
    normalize_speakers: shared.NormalizeSpeakers = False,
    sample_rate: shared.SampleRate = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> int:
    """Label new audio from its nearest frames in labelled speech.

    The options on labels and speakers describe KNOWN, and with --score also AUDIO.
    """
    from sdpca.cores import limited_cores
    from sdpca.io import check_outputs

    is_saved = known.suffix.lower() == _INDEX_SUFFIX and not known.is_dir()
    if audio is None and (output or score or not save_index):
        raise ValueError("Give AUDIO to label, or only --save-index to keep the index of KNOWN.")
    if audio is not None and not (output or score):
        raise ValueError("Say where the labels go with --output, or give --score.")
    if is_saved and (features or normalize_speakers or sample_rate or (save_index and not edit)):
        raise ValueError(
            "KNOWN is a saved index, so leave out --features, --normalize-speakers, --sample-rate and, "
            "unless you --edit it, --save-index."
        )
    inputs = [known, *([audio] if audio else []), *reading.files]
    check_outputs([with_suffix_among(save_index, (_INDEX_SUFFIX,))] if save_index else [], inputs)
    try_cluster(scheduler)

    with monitoring() as monitor, limited_cores(jobs):
        monitor.show_stage("Reading")

        from sdpca.speech import SpeechIndex, read_corpus
        from sdpca.speech.recognition.output import check_label_output

        running: dict[str, Any] = {"callback": monitor.show_step, "n_jobs": jobs, "scheduler": scheduler}
        recognition = None
        if is_saved:
            index = SpeechIndex.load(known)
        else:
            index = SpeechIndex.from_corpus(
                read_corpus(known, **vars(reading)),
                features and features.lower(),
                normalize_speakers=normalize_speakers,
                sample_rate=sample_rate,
                **running,
            )
        if edit:
            monitor.show_step(f"Editing {index.n_frames:,} frames")
            index = index.edit()
        if audio is not None:
            # New audio need not be named like the known, unless something is to be read from its names.
            names = ["speaker_pattern"] if index.normalizes_speakers else []
            options = reading.only("channel", "stored_hop", "transpose", "feature_sets", *names) | (
                vars(reading) if score else {}
            )
            options["stored"] = index.feature == "stored"
            new = read_corpus(audio, **options)
            if score and not new.labels:
                raise ValueError(f"{audio}: There are no labels to score against. Leave out --score.")
            if output:
                check_label_output(output, new.utterances, inputs)
            recognition = index.recognize(new, n_neighbors=neighbors, smoothing=smoothing, **running)
            if output:
                recognition.write_labels(output)
        if save_index:
            index.save(save_index)
        skipped = [*index.skipped, *(recognition.skipped if recognition else ())]
        shared.warn_of_skipped(skipped)
        facts = _summarize(index, recognition, score) | {
            "skipped": [each._asdict() for each in skipped],
            "warnings": list(monitor.show_warnings()),
        }

    if as_json:
        print_json(facts | {"output": output, "saved_index": save_index})
    else:
        print_lines(_describe(facts), filter(None, (output, save_index)))
    return 0


def _summarize(index: "SpeechIndex", recognition: "Recognition | None", is_scored: bool) -> dict[str, Any]:
    utterances = recognition.utterances if recognition else ()
    was = index.unedited
    return {
        "index": {"features": index.feature, "n_frames": index.n_frames, "n_labels": len(index.labels)},
        "editing": was
        and {"n_frames_before": was.n_frames, "n_frames_after": index.n_frames, "is_exact": was.is_exact},
        "n_utterances": len(utterances),
        "n_frames": recognition.n_frames if recognition else 0,
        "n_segments": sum(len(utterance.segments) for utterance in utterances),
        "n_scored": recognition.n_scored if recognition and is_scored else 0,
        "accuracy": recognition.accuracy if recognition and is_scored else None,
        "notes": [*(f"Index: {note}" for note in index.notes), *(recognition.notes if recognition else ())],
    }


def _describe(facts: dict[str, Any]) -> list[str]:
    lines = ["Index: {n_frames:,} frames of {features}, with {n_labels:,} labels".format_map(facts["index"])]
    if editing := facts["editing"]:
        before, after = editing["n_frames_before"], editing["n_frames_after"]
        promise = (
            "Every new frame's nearest neighbour has the same label as before"
            if editing["is_exact"]
            else "That is approximate: a new frame's nearest neighbour may have another label than before"
        )
        lines += [
            f"Editing kept {after:,} of {before:,} frames ({after / before:.1%}).",
            f"{promise}. The vote of several neighbours may change.",
        ]
    if facts["n_utterances"]:
        counts = "Utterances labelled: {n_utterances:,}, with {n_frames:,} frames in {n_segments:,} segments"
        lines.append(counts.format_map(facts))
    if facts["accuracy"] is not None:
        lines.append("Frame accuracy: {accuracy:.1%} of {n_scored:,} labelled frames".format_map(facts))
    return [*lines, *facts["notes"]]
