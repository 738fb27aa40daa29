import struct

import kaldi_native_io as kaldi
import numpy as np
import pytest
from scipy.signal import lfilter

from sdpca.speech.corpus import read_corpus
from sdpca.speech.corpus.stored import read_values
from sdpca.speech.features import extract_frames

MATRIX = np.random.default_rng(0).normal(size=(40, 5)).astype(np.float32)
BINARY = b"a \0BFM " + struct.pack("<bibi", 4, 40, 4, 5) + MATRIX.astype("<f4").tobytes()
HTK = struct.pack(">iihH", 40, 50_000, 20, 9) + MATRIX.astype(">f4").tobytes()


def values(path, **options):
    return {each.name: read_values(each) for each in read_corpus(path, **options).utterances}


def assert_read_as_kaldi_does(path):
    with kaldi.SequentialFloatMatrixReader(f"ark:{path}") as reader:
        expected = {key: matrix.copy() for key, matrix in reader}
    found = values(path)
    assert list(found) == list(expected)
    for key, matrix in expected.items():
        np.testing.assert_allclose(found[key], matrix, atol=1e-4)


@pytest.mark.parametrize("method", ["kSpeechFeature", "kTwoByteAuto", "kOneByteAuto"])
def test_compressed_archives(folder, method):
    with kaldi.CompressedMatrixWriter(f"ark:{folder.path}/f.ark") as writer:
        for key in "ab":
            writer.write(key, MATRIX, getattr(kaldi.CompressionMethod, method))
    assert_read_as_kaldi_does(folder.path / "f.ark")


@pytest.mark.parametrize(("mode", "dtype"), [("ark", np.float32), ("ark,t", np.float32), ("ark", np.float64)])
def test_plain_archives(folder, mode, dtype):
    writer_class = kaldi.FloatMatrixWriter if dtype is np.float32 else kaldi.DoubleMatrixWriter
    with writer_class(f"{mode}:{folder.path}/f.ark") as writer:
        for key in "ab":
            writer.write(key, MATRIX.astype(dtype))
    assert_read_as_kaldi_does(folder.path / "f.ark")


def test_scripts_find_moved_archives_take_ranges_and_run_nothing(folder):
    folder.file("f.ark", BINARY)
    marker = folder.path / "ran"
    folder.file("feats.scp", f"all /old/place/f.ark:2\npart f.ark:2[3:5,0:4]\npiped touch {marker} |\n")
    found = values(folder.path)
    assert list(found) == ["all", "part"]
    np.testing.assert_array_equal(found["part"], MATRIX[3:6])
    assert "pipe" in dict(read_corpus(folder.path).skipped)["feats.scp: piped"]
    assert not marker.exists()


def test_htk_files_plain_and_compressed(folder):
    folder.file("a.mfc", HTK)
    # The HTK Book's compression: A x - B, with A and B chosen to fill 16 bits.
    span = np.ptp(MATRIX, axis=0)
    scale, offset = 2 * 32767 / span, (MATRIX.max(axis=0) + MATRIX.min(axis=0)) * 32767 / span
    header = struct.pack(">iihH", 44, 50_000, 10, 9 | 0o2000 | 0o10000)
    codes = np.round(scale * MATRIX - offset).astype(">i2")
    folder.file("b.htk", header + np.array([scale, offset], ">f4").tobytes() + codes.tobytes() + b"ck")
    found = values(folder.path)
    np.testing.assert_array_equal(found["a"], MATRIX)
    np.testing.assert_allclose(found["b"], MATRIX, atol=1e-4)
    assert extract_frames(read_corpus(folder.path)).hop == 0.005


def test_arrays_take_speakers_and_labels_as_audio_does(folder):
    for speaker in ("anna", "bob"):
        np.save(folder.file(f"{speaker}/a.npy", b""), MATRIX)
    folder.file("bob/a.lab", "#\n0.2 125 s\n0.8 125 z\n")
    corpus = read_corpus(folder.path, stored_hop=0.02)
    frames = extract_frames(corpus)
    np.testing.assert_array_equal(frames.features["stored"], np.vstack([MATRIX, MATRIX]))
    assert frames.speakers == ("anna", "bob")
    assert frames.label.tolist() == [-1] * 40 + [0] * 10 + [1] * 30
    with pytest.raises(ValueError, match="no audio"):
        extract_frames(corpus, "mfcc")
    with pytest.raises(ValueError, match="need audio"):
        extract_frames(corpus, snr=10)


def drifting(n_frames, seed):
    return lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=(n_frames, 13)), axis=0).astype(
        "f4"
    )


def test_matrices_of_one_height_and_many_widths_need_the_transpose(folder):
    matrices = {str(n_frames): drifting(n_frames, n_frames) for n_frames in (50, 60, 61)}
    for name, matrix in matrices.items():
        np.save(folder.path / name, matrix.T)
    folder.file("50.lab", "#\n0.5 125 s")
    with pytest.raises(ValueError, match=r"a column for each frame.*transpose=True"):
        read_corpus(folder.path)
    corpus = read_corpus(folder.path, transpose=True)
    frames = extract_frames(corpus)
    np.testing.assert_array_equal(frames.features["stored"], np.vstack(list(matrices.values())))
    assert frames.label.tolist() == [0] * 50 + [-1] * 121
    assert not any("wrong way" in note for note in corpus.notes)


@pytest.mark.parametrize("n_frames", [12, 200])
@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize("transpose", [False, True])
def test_the_values_tell_which_way_round_matrices_of_one_shape_are(folder, n_frames, is_turned, transpose):
    for seed in range(3):
        np.save(
            folder.path / str(seed), drifting(n_frames, seed).T if is_turned else drifting(n_frames, seed)
        )
    notes = read_corpus(folder.path, transpose=transpose).notes
    assert any("wrong way round" in note and "transpose" in note for note in notes) == (
        is_turned != transpose
    )


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.array([[{}]]), "not a .npy array of numbers"),
        (MATRIX[0], "not a matrix"),
        (MATRIX.T, "Each row must be one frame"),
        (MATRIX[:0], "empty"),
        (MATRIX * np.inf, "not finite"),
    ],
)
def test_unusable_arrays_are_skipped(folder, array, reason):
    for name, content in {"a": MATRIX, "b": MATRIX, "c": array}.items():
        np.save(folder.path / name, content)
    corpus = read_corpus(folder.path)
    frames = extract_frames(corpus)
    (skipped,) = corpus.skipped + frames.skipped
    assert reason in skipped.reason
    assert frames.n_frames == 80


@pytest.mark.parametrize("name", ["b.ark", "b.htk", "b.npy", "b.wav", "a.TextGrid", "a.lab"])
def test_a_damaged_file_never_ends_the_run(folder, name):
    if is_audio := not name.endswith((".ark", ".htk", ".npy")):
        intact = folder.audio("a.wav", samples=MATRIX.ravel().repeat(4) / 9)
    else:
        np.save(intact := folder.path / "good.npy", MATRIX)
    grid = b'F\nO\n\n0\n1\n<exists>\n1\n"IntervalTier"\n"phone"\n0\n1\n1\n0\n0.05\n"s"\n'
    contents = {"b.ark": BINARY, "b.htk": HTK, "a.TextGrid": grid, "a.lab": b"0 400 s\n400 800 z\n"}
    whole = contents.get(name, intact.read_bytes())
    generator = np.random.default_rng(0)
    for trial in range(30):
        damaged = bytearray(whole[: generator.integers(1, len(whole))] if trial % 2 else whole)
        damaged[generator.integers(min(len(damaged), 70))] = generator.integers(256)
        folder.file(name, bytes(damaged))
        frames = extract_frames(read_corpus(folder.path), "logmel" if is_audio else None)
        assert all(np.isfinite(matrix).all() and len(matrix) for matrix in frames.features.values())


@pytest.mark.parametrize(
    "name",
    [
        "feats.ark",
        "feats_ascii.ark",
        "feats_compressed.ark",
        "mini_librispeech/data/raw_mfcc_mini_librispeech2.1.ark",
    ],
)
def test_real_archives(formats, name):
    assert_read_as_kaldi_does(formats / "kaldi" / name)


def test_real_kaldi_folders(formats):
    frames = extract_frames(read_corpus(formats / "kaldi/mini_librispeech"))
    assert frames.features["stored"].shape == (3649, 13)
    assert frames.speakers == ("lbi-3536-23268", "lbi-6241-61943", "lbi-8842-304647")
    assert len(values(formats / "kaldi/feats_ascii.scp")) == 4
    with pytest.raises(ValueError, match="alignments"):
        read_corpus(formats / "kaldi/ali.ark")


def test_real_htk_files(formats):
    assert read_corpus(formats / "htk").has_audio
    assert [matrix.shape for matrix in values(formats / "htk", stored=True).values()] == [(142, 39)] * 7
    assert [matrix.shape for matrix in values(formats / "htk/test.wav.fbank_htk.1").values()] == [(142, 23)]
