"""From audio to a dimension that is known by construction."""

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from sdpca.speech import read_corpus, study_speech

pytestmark = pytest.mark.slow

RATE = 8000
LOWEST, HIGHEST, BANDWIDTHS = np.array([[300, 1000, 2300], [800, 2000, 3200], [90, 110, 150]], dtype=float)


def vowel(formants):
    """Pulses at 100 Hz through three resonators, once they have settled."""
    poles = np.exp((2j * formants - BANDWIDTHS) * np.pi / RATE)
    sound = lfilter([1], np.poly([*poles, *poles.conj()]), np.arange(1400) % 80 == 0)[600:]
    return 0.3 * sound / np.abs(sound).max()


@pytest.mark.parametrize("n_free", [1, 2, 3])
def test_vowels_have_as_many_dimensions_as_free_formants(tmp_path, n_free):
    # A vowel's first and last frames differ from the rest, so the vowels trace parallel copies of one shape.
    # They must lie closer together than the copies do, or the sample has one dimension more.
    n_vowels = 400
    places = np.full((n_vowels, 3), 0.5)
    places[:, :n_free] = np.random.default_rng(n_free).random((n_vowels, n_free))
    for number, place in enumerate(places):
        soundfile.write(tmp_path / f"{number}.wav", vowel(LOWEST + place * (HIGHEST - LOWEST)), RATE)
    study = study_speech(read_corpus(tmp_path), "mfcc", quick=True, n_levels=0)
    assert study.features["mfcc"].dimension.dimension == pytest.approx(n_free, abs=0.5)
