"""Recognition by search: new audio takes the labels of the nearest known frames."""

from sdpca.speech.recognition.index import Recognition, SpeechIndex

__all__ = ["Recognition", "SpeechIndex"]
