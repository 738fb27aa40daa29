"""Who speaks in each utterance."""

from collections.abc import Sequence

from sdpca.speech.corpus.contents import UNKNOWN_SPEAKER, Utterance
from sdpca.speech.corpus.files import is_generic
from sdpca.speech.corpus.findings import Findings
from sdpca.speech.corpus.lookup import has_own_file
from sdpca.speech.corpus.patterns import NamePattern

NO_SPEAKERS = (
    "Nothing says who speaks, so all utterances count as one speaker's. "
    "If there are several, give a speaker pattern or a manifest."
)


def find_speakers(
    utterances: Sequence[Utterance], pattern: NamePattern | None, listed: dict[int, str], findings: Findings
) -> list[str]:
    """From one source for the whole corpus, since two sources would name one person differently."""
    if pattern is not None:
        source, speakers = "the pattern", pattern.values(utterances, findings)
    elif listed:
        source, speakers = "the manifest or utt2spk", [listed.get(index) for index in range(len(utterances))]
    else:
        source, speakers = "the folders' names", [_folder_name(each, findings) for each in utterances]
    if not any(speakers):
        findings.note(NO_SPEAKERS)
        return [findings.name(findings.folder.name) or UNKNOWN_SPEAKER] * len(utterances)
    for name in sorted(set(filter(None, speakers))):
        findings.note(f"Speakers, from {source}", name)
    findings.note_case_twins("Speakers", filter(None, speakers))
    for utterance, speaker in zip(utterances, speakers, strict=True):
        if not speaker:
            findings.note(f"Utterances with no speaker, which all count as {UNKNOWN_SPEAKER}", utterance.name)
    return [speaker or UNKNOWN_SPEAKER for speaker in speakers]


def _folder_name(utterance: Utterance, findings: Findings) -> str | None:
    if not has_own_file(utterance) or not utterance.path.is_relative_to(findings.folder):
        return None
    folders = utterance.path.relative_to(findings.folder).parts[:-1]
    return next((findings.name(name) for name in reversed(folders) if not is_generic(name)), None)
