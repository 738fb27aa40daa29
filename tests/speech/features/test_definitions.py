import os
import re
from pathlib import Path

import kaldi_native_fbank as knf
import numpy as np
import pytest
import soundfile
from scipy import linalg, signal

from sdpca.speech.features.sets import EXTRACTORS, auditory_spectrum, centre_frequencies
from sdpca.speech.features.spectra import MelAnalysis, cepstra_with_deltas, lpc
from sdpca.speech.features.utterance import resampled, telephone_band, with_noise

NOISE = np.random.default_rng(0).normal(0, 1000, 8000).astype(np.float32)


def tone(hertz, rate):
    return (1000 * np.sin(2 * np.pi * hertz * np.arange(rate // 2) / rate)).astype(np.float32)


@pytest.mark.parametrize(("rate", "n_fft"), [(8000, 256), (16_000, 512)])
def test_fft_features_are_the_log_power_of_a_fourier_sum(rate, n_fft):
    length = rate // 40
    window = NOISE[length // 2 :][:length].astype(float)
    window -= window.mean()
    window = (window - 0.97 * np.r_[window[0], window[:-1]]) * np.hamming(length)
    sums = np.exp(-2j * np.pi * np.outer(range(n_fft // 2 + 1), range(length)) / n_fft) @ window

    assert EXTRACTORS["fft"](NOISE, rate)[1] == pytest.approx(np.log(np.abs(sums) ** 2))


# The fifth reference warps the frequency axis, which the features do not offer.
@pytest.mark.skipif("SDPCA_DATA" not in os.environ, reason="SDPCA_DATA does not name a folder of real data")
@pytest.mark.parametrize("number", [1, 2, 3, 4, 6])
def test_mfcc_against_htk(number):
    folder = Path(os.environ["SDPCA_DATA"]) / "formats" / "htk"
    conf = dict(re.findall(r"^(\w+) *= *(\S+)", (folder / f"hcopy{number}.conf").read_text(), re.MULTILINE))
    low, high, preemphasis = (float(conf[key]) for key in ("LOFREQ", "HIFREQ", "PREEMCOEF"))
    samples, rate = soundfile.read(folder / "test.wav", dtype="int16")
    analysis = MelAnalysis(rate, 400, 160, int(conf["NUMCHANS"]), low, high, preemphasis, remove_mean=False)
    ours = cepstra_with_deltas(analysis.log_energies(samples)).reshape(-1, 3, 13)
    htk = np.fromfile(folder / f"test.wav.fea_htk.{number}", ">f4", offset=12).reshape(-1, 3, 13)
    lifter = 1 + int(conf["CEPLIFTER"]) / 2 * np.sin(np.pi * np.arange(13) / int(conf["CEPLIFTER"]))
    ours *= lifter
    if number == 3:
        # HTK leaves out an FFT bin that is within half a bin of the bank's edge: here 31 Hz, with the edge
        # at 20. So the lowest filter's energy may differ, and nothing else.
        lowest = cepstra_with_deltas(np.eye(1, 23))[0, 1:13] * lifter[1:]
        ours[..., 1:] -= ((ours[..., 1:] - htk[..., :12]) @ lowest)[..., None] * lowest / (lowest @ lowest)
    np.testing.assert_allclose(ours[..., 1:], htk[..., :12], atol=1e-3)
    if conf["TARGETKIND"].endswith("_0"):
        # HTK puts c0 last, and its DCT is not orthonormal in that row.
        np.testing.assert_allclose(np.sqrt(2) * ours[..., 0], htk[..., 12], atol=1e-3)


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_mfcc_against_kaldi(rate):
    options = knf.MfccOptions()
    options.use_energy, options.cepstral_lifter = False, 0
    frame, mel = options.frame_opts, options.mel_opts
    frame.samp_freq, frame.frame_shift_ms, frame.dither, frame.window_type = rate, 12.5, 0, "hamming"
    mel.num_bins, mel.low_freq, mel.high_freq = 27, 20, 0.475 * rate
    kaldi = knf.OnlineMfcc(options)
    kaldi.accept_waveform(rate, NOISE.tolist())
    expected = [kaldi.get_frame(index) for index in range(kaldi.num_frames_ready)]
    np.testing.assert_allclose(EXTRACTORS["mfcc"](NOISE, rate)[:, :13], expected, atol=2e-3)


def test_deltas_of_a_parabola():
    time = np.arange(20.0)
    c0, delta, acceleration = cepstra_with_deltas(np.outer(time**2, np.ones(25)) / 5)[4:-4, ::13].T
    np.testing.assert_allclose(c0, time[4:-4] ** 2)
    np.testing.assert_allclose(delta, 2 * time[4:-4])
    np.testing.assert_allclose(acceleration, 2)


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_auditory_spectrum_against_its_steps_one_by_one(rate):
    centres = centre_frequencies(rate)
    widths = centres * ((centres[1] / centres[0]) ** 0.5 - (centres[0] / centres[1]) ** 0.5)
    samples = NOISE - NOISE[0]
    bands = [
        signal.lfilter(*signal.iirpeak(f, f / w, rate), samples) for f, w in zip(centres, widths, strict=True)
    ]
    rectified = np.maximum(np.diff(bands, axis=0), 0)
    taper = np.hamming(rate // 40)
    smoothed = [np.convolve(channel, taper / taper.sum(), "valid")[:: rate // 80] for channel in rectified]
    np.testing.assert_allclose(auditory_spectrum(samples, rate), 2 * np.log(smoothed).T, atol=1e-5)


def test_auditory_filters_are_the_published_ones_and_stay_below_nyquist():
    np.testing.assert_allclose(centre_frequencies(16_000), 76 * 2 ** (np.arange(27) / 4), rtol=2e-3)
    assert all(centre_frequencies(rate).max() < 0.45 * rate for rate in (4000, 8000, 11_025, 48_000))


def test_lpc_against_levinsons_recursion():
    window = NOISE[200:600] - NOISE[200:600].mean(dtype=float)
    window = np.hamming(400) * np.r_[0.03 * window[0], window[1:] - 0.97 * window[:-1]]
    lags = np.correlate(window, window, "full")[399:412]
    np.testing.assert_allclose(lpc(NOISE, 16_000)[1], linalg.solve_toeplitz(lags[:-1], lags[1:]), atol=1e-5)


@pytest.mark.parametrize("name", ["mfcc", "nraf"])
def test_gain_moves_only_c0(name):
    change = EXTRACTORS[name](4 * NOISE, 16_000) - EXTRACTORS[name](NOISE, 16_000)
    n_channels = 27 if name == "mfcc" else 26
    np.testing.assert_allclose(change[:, 0], np.log(16) * np.sqrt(n_channels))
    np.testing.assert_allclose(change[:, 1:], 0, atol=1e-8)


@pytest.mark.parametrize(("hertz", "gain"), [(100, 0), (600, 1), (2500, 1), (6000, 0)])
def test_telephone_band_keeps_its_tones_in_phase(hertz, gain):
    samples = tone(hertz, 16_000)
    np.testing.assert_allclose(telephone_band(samples, 16_000)[900:-900], gain * samples[900:-900], atol=40)


@pytest.mark.parametrize(("hertz", "gain"), [(3790, 1), (4210, 0)])
def test_resampling_is_flat_over_the_usable_band_and_does_not_alias(hertz, gain):
    found = resampled(tone(hertz, 44_100), 44_100, 8000)
    np.testing.assert_allclose(found[100:-100], gain * tone(hertz, 8000)[100:-100], atol=1)


@pytest.mark.parametrize("snr", [-5, 0, 20])
def test_noise_has_the_chosen_level(snr):
    clean = tone(440, 16_000)
    added = with_noise(clean, NOISE, snr) - clean
    assert 10 * np.log10(np.mean(clean**2) / np.mean(added**2)) == pytest.approx(snr, abs=0.01)
