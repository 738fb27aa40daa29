"""Speech frames for benchmarks: 39-dimensional MFCCs of the AN4 corpus."""

import io
import tarfile
from pathlib import Path

import kaldi_native_fbank as knf
import numpy as np
import soundfile


def mfcc_frames(archive: Path, n_frames: int | None = None, random_state: int = 0) -> np.ndarray:
    """Cepstra with their deltas and accelerations as float32 rows: all frames, or a random sample."""
    utterances = []
    with tarfile.open(archive) as corpus:
        for member in corpus:
            if member.name.endswith(".wav"):
                samples, rate = soundfile.read(io.BytesIO(corpus.extractfile(member).read()), dtype="int16")
                cepstra = _cepstra(samples, rate)
                deltas = _deltas(cepstra)
                utterances.append(np.hstack([cepstra, deltas, _deltas(deltas)]))
    frames = np.vstack(utterances).astype(np.float32)
    if n_frames is None:
        return frames
    return frames[np.random.default_rng(random_state).choice(len(frames), n_frames, replace=False)]


def _cepstra(samples: np.ndarray, rate: int) -> np.ndarray:
    """13 coefficients with c0, from 27 filters over half-overlapping 25 ms windows."""
    options = knf.MfccOptions()
    options.frame_opts.samp_freq = rate
    options.frame_opts.frame_shift_ms = 12.5
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 27
    options.use_energy = False
    extractor = knf.OnlineMfcc(options)
    extractor.accept_waveform(rate, samples.astype(np.float32).tolist())
    extractor.input_finished()
    return np.array([extractor.get_frame(frame) for frame in range(extractor.num_frames_ready)])


def _deltas(frames: np.ndarray) -> np.ndarray:
    """The slope of a line fitted over five frames."""
    padded = np.pad(frames, ((2, 2), (0, 0)), mode="edge")
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
