"""The utterances of a folder of audio."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sdpca.speech.corpus import limits
from sdpca.speech.corpus.audio import AudioHeader, read_header
from sdpca.speech.corpus.contents import Findings, Utterance
from sdpca.speech.corpus.files import AUDIO_SUFFIXES, UNREAD_AUDIO_SUFFIXES, bare
from sdpca.speech.corpus.kaldi import Stretch, locate, read_list, read_stretches

_SUFFIXES = (*AUDIO_SUFFIXES, *UNREAD_AUDIO_SUFFIXES)


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_recordings(files: list[Path], channel: int | None, findings: Findings) -> Iterator[Utterance]:
    """Those that a wav.scp lists, under its keys, and then the other audio files."""
    listed: set[Path] = set()
    for script in (path for path in files if path.name == "wav.scp"):
        with findings.skipping(script):
            yield from _listed_in(script, listed, channel, findings)

    copies: dict[str, list[Path]] = {}
    for path in filter(is_audio, files):
        copies.setdefault(bare(findings.name(path)), []).append(path)
    for name, paths in copies.items():
        if not listed or not any(path.resolve() in listed for path in paths):
            yield from _first_readable(name, paths, channel, findings)


def check_length(utterance: Utterance) -> Utterance:
    if utterance.duration > 3600 * limits.MAX_UTTERANCE_HOURS:
        raise ValueError(f"It lasts over {limits.MAX_UTTERANCE_HOURS} hours, the limit. Cut it into parts.")
    return utterance


def _first_readable(name: str, paths: list[Path], channel: int | None, findings: Findings) -> list[Utterance]:
    paths = sorted(paths, key=lambda path: (len(path.suffixes), _SUFFIXES.index(path.suffix.lower())))
    for position, path in enumerate(paths):
        with findings.skipping(path):
            utterance = check_length(_recording(name, path, _header(path, findings), channel, findings))
            for copy in paths[position + 1 :]:
                findings.note("Left out as copies of a recording with the same name", copy)
            return [utterance]
    return []


def _header(path: Path, findings: Findings) -> AudioHeader:
    header = read_header(path)
    if header.remark:
        findings.note(header.remark, path)
    return header


def _recording(
    name: str, path: Path, header: AudioHeader, channel: int | None, findings: Findings
) -> Utterance:
    if header.n_channels > 1 and channel is None:
        findings.note("The channels are averaged in some recordings", path)
    elif channel is not None and 1 < header.n_channels < channel:
        raise ValueError(f"The file has {header.n_channels} channels, so there is no channel {channel}.")
    return Utterance(name, path, header.n_samples / header.sample_rate, header.sample_rate, channel=channel)


def _listed_in(
    script: Path, listed: set[Path], channel: int | None, findings: Findings
) -> Iterator[Utterance]:
    stretches = None
    if (segments := script.with_name("segments")).exists():
        with findings.skipping(segments):
            stretches = read_stretches(segments)
    # Recipes keep subsets of a data folder beside it, which list the same files again.
    listed_before = set(listed)
    for key, target in read_list(script):
        with findings.skipping(f"{findings.name(script)}: {key}"):
            path = locate(target, script)
            if path.resolve() in listed_before:
                continue
            listed.add(path.resolve())
            header = _header(path, findings)
            if stretches is None:
                yield check_length(_recording(key, path, header, channel, findings))
                continue
            if key not in stretches:
                raise ValueError("The segments file has no utterance from this recording.")
            # A stretch's own channel holds its speaker, so it outranks the channel that was asked for.
            named = [stretch.channel for stretch in stretches[key] if stretch.channel]
            whole = _recording(
                key, path, header, 1 if len(named) == len(stretches[key]) else channel, findings
            )
            if named:
                findings.note("Utterances are read from the channel that the segments file gives them.")
            for stretch in stretches[key]:
                with findings.skipping(f"{findings.name(segments)}: {stretch.name}"):
                    yield check_length(_cut(whole, stretch, header.n_channels))


def _cut(whole: Utterance, stretch: Stretch, n_channels: int) -> Utterance:
    if stretch.channel and stretch.channel > n_channels:
        raise ValueError(
            f"It is on channel {stretch.channel - 1}, but Kaldi counts channels from 0 and the recording "
            f"has {n_channels}."
        )
    end = whole.duration if stretch.end is None else min(stretch.end, whole.duration)
    if end <= stretch.start:
        raise ValueError(f"It starts at {stretch.start:g} s, but it or its recording ends at {end:g} s.")
    whole, duration = replace(whole, channel=stretch.channel or whole.channel), end - stretch.start
    return replace(whole, name=stretch.name, recording=whole.name, start=stretch.start, duration=duration)
