"""Count the near-copies that a speech study finds in AN4: as it is, and with altered copies planted.

SDPCA_DATA=folder python benchmarks/speech_copies.py
"""

import io
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import soundfile
from data_folder import AN4, data_file
from scipy.signal import fftconvolve, lfilter

from sdpca.speech import extract_frames, read_corpus
from sdpca.speech.features.copies import find_copies
from sdpca.speech.features.sets import EXTRACTORS
from sdpca.speech.features.utterance import telephone_band, with_noise

RATE = 16_000
N_PLANTED = 30


def altered(sound: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    def noisy(samples: np.ndarray, snr: float) -> np.ndarray:
        return with_noise(samples, rng.standard_normal(len(samples)), snr)

    def in_room(seconds: float, direct_db: float) -> np.ndarray:
        echoes = rng.standard_normal(round(seconds * RATE)) * np.logspace(0, -3, round(seconds * RATE))
        echoes *= 10 ** (-direct_db / 20) / np.linalg.norm(echoes)
        return fftconvolve(sound, [1, *echoes])[: len(sound)]

    soundfile.write(mp3 := io.BytesIO(), sound, RATE, format="MP3", compression_level=0.9)
    return {
        "a near microphone": noisy(lfilter([1, -0.7], 1, in_room(0.15, 12)), 35),
        "MP3": soundfile.read(io.BytesIO(mp3.getvalue()))[0],
        "a telephone band": noisy(telephone_band(sound, RATE), 40),
        "noise at 20 dB": noisy(sound, 20),
        "a far microphone": noisy(in_room(0.4, 3), 30),
        "noise at 10 dB": noisy(sound, 10),
    }


def main() -> None:
    if not (path := data_file(AN4)):
        return
    rng, planted = np.random.default_rng(1), []
    with TemporaryDirectory() as scratch:
        with tarfile.open(path) as archive:
            archive.extractall(scratch, filter="data")
        frames = extract_frames(read_corpus(Path(scratch) / "an4"), "mfcc")
        for turn, index in enumerate(rng.permutation(len(frames.utterances))[: 6 * N_PLANTED]):
            ways = list(altered(soundfile.read(frames.utterances[index].path)[0], rng).items())
            way, sound = ways[turn % len(ways)]
            # The copy starts at any point of a frame.
            planted.append((way, index, EXTRACTORS["mfcc"](32768 * sound[rng.integers(RATE // 80) :], RATE)))
    takes = frames.by_utterance(frames.features["mfcc"])
    started = process_time()
    print(f"As it is: {len(find_copies(takes))} of {len(takes):,}, in {process_time() - started:.1f} s")
    found = find_copies([*takes, *(values for _, _, values in planted)])
    hits = [way for place, (way, index, _) in enumerate(planted, len(takes)) if found.get(place) == index]
    for way in dict.fromkeys(way for way, _, _ in planted):
        print(f"With {way}: {hits.count(way)} of {N_PLANTED}")
    print(f"Wrongly found: {len(found) - len(hits)}")


if __name__ == "__main__":
    main()
