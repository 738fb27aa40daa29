"""``sdpca speech``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sdpca.cli import speech_options as shared
from sdpca.cli.monitor import monitoring
from sdpca.cli.options import AsJson, Jobs, Quick, Report, Scheduler, split_names, try_cluster
from sdpca.cli.printing import TOLERANCE_NOT_REACHED, print_json, print_lines


@shared.reads_corpus
def speech(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="Audio (WAV, FLAC, SPHERE) or features (Kaldi, HTK, .npy).")
    ],
    reading: shared.CorpusOptions,
    report: Report = None,
    as_json: AsJson = False,
    features: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Any of mfcc, nraf, logmel, lpc, fft. [default: mfcc,nraf]"),
    ] = None,
    normalize_speakers: shared.NormalizeSpeakers = False,
    sample_rate: shared.SampleRate = None,
    snr: Annotated[
        float | None, Option(metavar="DB", help="Also measure the speech with white noise at this SNR.")
    ] = None,
    telephone: Annotated[
        bool, Option("--telephone", help="Also measure the speech through a telephone band.")
    ] = False,
    queries: Annotated[int, Option(metavar="N", min=1, help="Frames to classify.")] = 10_000,
    classifiers: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Also cross-validate parzen, pnn, rce, edited, fuzzy, or all."),
    ] = None,
    max_parts: Annotated[
        int, Option(metavar="N", min=0, help="Speakers, and classes, to measure one by one.")
    ] = 24,
    by: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Also compare by phone, or by a column of the manifest. Repeatable."),
    ] = None,
    groups: Annotated[
        list[str] | None, Option(metavar="NAMES", help="The groups that --by compares, as in aa,ih,sh.")
    ] = None,
    against: Annotated[
        Path | None, Option(metavar="FOLDER", help="A second corpus, whose dimension is compared.")
    ] = None,
    against_manifest: Annotated[
        Path | None, Option(metavar="FILE", help="The manifest of the second corpus.")
    ] = None,
    levels: Annotated[int, Option(metavar="N", min=0, help="Time spans: of 1, 2, 4, ... frames.")] = 5,
    reducer: Annotated[
        Literal["pca", "kpca", "mvu"], Option(case_sensitive=False, help="Reduces each span before joining.")
    ] = "pca",
    quick: Quick = False,
    keep_copies: Annotated[
        bool, Option("--keep-copies", help="Keep utterances that are near-copies of others.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the samples and the noise.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> int:
    """Measure how many dimensions speech features have, and which separate the labels better."""
    from sdpca.cores import limited_cores
    from sdpca.io import check_outputs, write_files

    outputs = [report] if report else []
    check_outputs(outputs, [folder, *reading.files, *filter(None, (against, against_manifest))])
    if against_manifest and not against:
        raise ValueError("--against-manifest describes a second corpus. Name its folder with --against.")
    try_cluster(scheduler)

    with monitoring() as monitor, limited_cores(jobs):
        monitor.show_stage("Reading")

        from sdpca.report.speech import render_speech, summarize_speech
        from sdpca.report.speech_words import describe_speech, is_unfinished
        from sdpca.speech import read_corpus, study_speech

        corpus = read_corpus(folder, **vars(reading))
        # The first corpus's labels and manifest are not the second's.
        pattern = () if against_manifest else ("speaker_pattern",)
        alike = reading.only("channel", "stored", "stored_hop", "transpose", *pattern)
        study = study_speech(
            corpus,
            features and split_names(features),
            normalize_speakers=normalize_speakers,
            snr=snr,
            telephone=telephone,
            sample_rate=sample_rate,
            n_queries=queries,
            classifiers=split_names(classifiers or []),
            max_parts=max_parts,
            by=split_names(by or []),
            groups=[name for text in groups or [] for name in text.split(",")],
            against=read_corpus(against, manifest=against_manifest, **alike) if against else None,
            n_levels=levels,
            reducer=reducer,
            quick=quick,
            keep_copies=keep_copies,
            random_state=seed,
            callback=monitor.show_step,
            n_jobs=jobs,
            scheduler=scheduler,
        )
        shared.warn_of_skipped(study.skipped)
        # A report is passed on, so it names files without their folders.
        settings = {
            name: value.name if isinstance(value, Path) else value
            for name, value in vars(reading).items()
            if name not in ("stored", "stored_hop", "feature_sets")
        }
        warnings = monitor.show_warnings()
        write_files(
            {out: lambda stream: stream.write(render_speech(study, settings, warnings)) for out in outputs}
        )

    if as_json:
        print_json(summarize_speech(study, settings, warnings) | {"report": report})
    else:
        print_lines(describe_speech(study), outputs)
    return TOLERANCE_NOT_REACHED if is_unfinished(study) else 0
