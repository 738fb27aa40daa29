"""Speech corpora as they come: recordings or ready-made features, with their labels and speakers."""

from sdpca.speech.corpus.contents import Corpus, Segment, Skipped, Utterance
from sdpca.speech.corpus.label_lines import write_ctm
from sdpca.speech.corpus.phones import phone_class, phone_classes
from sdpca.speech.corpus.reading import read_corpus
from sdpca.speech.corpus.textgrid import write_textgrid

__all__ = [
    "Corpus",
    "Segment",
    "Skipped",
    "Utterance",
    "phone_class",
    "phone_classes",
    "read_corpus",
    "write_ctm",
    "write_textgrid",
]
