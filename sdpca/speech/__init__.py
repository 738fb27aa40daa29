"""Speech corpora and their features: how many dimensions they have, how well they separate, and search."""

from sdpca.speech.corpus import read_corpus
from sdpca.speech.export import write_frames
from sdpca.speech.features import extract_frames
from sdpca.speech.layers import extract_layers, study_layers
from sdpca.speech.recognition import Recognition, SpeechIndex
from sdpca.speech.study import compare_dimensions, multiscale_features, study_speech

__all__ = [
    "Recognition",
    "SpeechIndex",
    "compare_dimensions",
    "extract_frames",
    "extract_layers",
    "multiscale_features",
    "read_corpus",
    "study_layers",
    "study_speech",
    "write_frames",
]
