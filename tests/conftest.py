import gc
import signal

import numpy as np
import pytest
import scipy.linalg

# Numba and the collected tests hold millions of objects, which every full collection walks.
gc.set_threshold(100_000, 20, 100)


def check_solution(graph, solution, max_shrink=1.0):
    """Recompute both bounds with dense algebra that shares nothing with the solvers. Returns the true gap."""
    edges, lengths, coordinates = graph.edges, graph.lengths, solution.coordinates
    embedded = np.linalg.norm(coordinates[edges[:, 0]] - coordinates[edges[:, 1]], axis=1)
    assert np.all(embedded <= lengths * (1 + 1e-9))
    assert np.all(embedded >= lengths * (1 - max_shrink - 1e-9))
    lower = np.sum((coordinates - coordinates.mean(axis=0)) ** 2)
    assert solution.lower_bound == pytest.approx(lower, rel=1e-9)

    assert max_shrink < 1 or np.all(solution.multipliers >= 0)
    connectivity, cost = measure_multipliers(graph, solution, max_shrink)
    upper = cost / connectivity if connectivity > 0 else np.inf
    assert solution.upper_bound >= upper * (1 - 1e-7)
    return 1 - lower / upper


def measure_multipliers(graph, solution, max_shrink):
    """Their Laplacian's lowest eigenvalue on centred vectors, and the most its quadratic form can be."""
    edges, groups, multipliers = graph.edges, solution.merged, solution.multipliers
    incidence = np.zeros((len(edges), groups.max() + 1))
    np.add.at(incidence, (np.arange(len(edges)), groups[edges[:, 0]]), 1)
    np.add.at(incidence, (np.arange(len(edges)), groups[edges[:, 1]]), -1)
    mass = np.bincount(groups)
    centred = scipy.linalg.null_space(mass[None])
    differences = incidence @ centred
    connectivity = scipy.linalg.eigvalsh(
        (differences.T * multipliers) @ differences, (centred.T * mass) @ centred
    )
    charged = graph.lengths * np.where(multipliers > 0, 1, 1 - max_shrink)
    return connectivity[0], multipliers @ charged**2


@pytest.fixture(scope="session")
def verified_gap():
    return check_solution


@pytest.fixture(scope="session")
def measured_multipliers():
    return measure_multipliers


@pytest.fixture
def ctrl_c_is_heard():
    """A shell starts its background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def stand_in_model(monkeypatch, tmp_path):
    """Takes the place of any speech model, with wav2vec2's frames. Returns the lengths that it was given.

    Layer 0 has each window's log spectrum, layer 1 its middle sample, and layer 2 noise.
    """
    from sdpca.speech.layers import extraction
    from sdpca.speech.layers.model import SpeechModel

    heard = []

    def run(samples):
        heard.append(len(samples))
        windows = np.lib.stride_tricks.sliding_window_view(samples, 400)[::320]
        powers = np.abs(np.fft.rfft(windows * np.hanning(400))[:, :100]) ** 2
        noise = np.random.default_rng(samples[:64].view(np.uint32)).random((len(windows), 3))
        return [np.log(powers.reshape(-1, 10, 10).sum(axis=2) + 1e-9), windows[:, 200:201], noise]

    def load(source, revision=None, n_jobs=None):
        fingerprint = f"{source}{revision}".encode().hex()[-32:]
        return SpeechModel(str(source), fingerprint, 3, 16_000, 320, 200.0, 400, 32_000, run)

    monkeypatch.setattr(extraction, "load_model", load)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    return heard
