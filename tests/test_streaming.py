import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import sdpca
from sdpca.datasets import swiss_roll

ROLL = swiss_roll(120)[0]
LINE = np.outer(np.arange(30.0), [0.6, 0.8])


def test_each_update_proves_the_variance_of_the_line_in_the_window():
    told, model = [], sdpca.MVU(1, n_neighbors=3, window=16)
    result = sdpca.fit_stream(model, LINE, batch_size=12, callback=lambda *counts: told.append(counts))

    assert told == [(0, 3), (1, 3), (2, 3), (3, 3)]
    assert (result.rows, result.is_interrupted) == (slice(14, 30), False)
    assert [(update.n_seen, update.status) for update in result.updates] == [
        (n_seen, "solved") for n_seen in (12, 24, 30)
    ]
    for update, n in zip(result.updates, (12, 16, 16), strict=True):
        assert update.lower_bound == pytest.approx(n * (n**2 - 1) / 12, rel=1e-3)
    np.testing.assert_array_equal(result.embedding, model.embedding_)

    further = sdpca.fit_stream(model, [LINE[:2] + 30 * LINE[1], LINE[2:5] + 30 * LINE[1]])
    assert further.rows == slice(0, 5)
    np.testing.assert_array_equal(further.embedding, model.embedding_[-5:])


@pytest.mark.parametrize("seed", range(3))
def test_hebbian_components_do_not_depend_on_how_the_rows_are_cut(seed):
    model = sdpca.HebbianPCA(kernel="gaussian", n_centers=30, random_state=seed)
    given, cuts = model.get_params(), np.sort(np.random.default_rng(seed).choice(range(2, 20), 3, False))
    result = sdpca.fit_stream(model, np.split(ROLL, cuts))

    assert [update.n_seen for update in result.updates] == [*cuts, 120]
    assert model.get_params() == given and result.updates[-1].gap is None
    np.testing.assert_allclose(result.embedding, sdpca.HebbianPCA(**given).partial_fit(ROLL).transform(ROLL))


def test_sparse_parts_reach_the_variance_of_the_line():
    parts = [sparse.coo_array(LINE[:20]), sparse.csr_matrix(LINE[20:])]
    result = sdpca.fit_stream(sdpca.MVU(1, n_neighbors=3), parts)
    assert np.sum(result.embedding**2) == pytest.approx(30 * (30**2 - 1) / 12, rel=1e-3)


def test_later_frames_take_the_models_order_and_may_come_from_a_generator():
    frame = pd.DataFrame(ROLL, columns=list("xyz"))
    plain, shuffled = (sdpca.HebbianPCA().partial_fit(frame[:60]) for _ in range(2))
    expected = sdpca.fit_stream(plain, [frame[60:90], frame[90:]])
    found = sdpca.fit_stream(shuffled, (frame[start : start + 30][list("zxy")] for start in (60, 90)))

    np.testing.assert_allclose(found.embedding, expected.embedding)


def test_frames_are_matched_by_name():
    frame, model = pd.DataFrame(ROLL, columns=list("xyz")), sdpca.HebbianPCA()
    whole = sdpca.fit_stream(model, frame)
    parts = sdpca.fit_stream(sdpca.HebbianPCA(), [frame[:50], frame[50:][list("zxy")]])

    assert (list(model.feature_names_in_), len(whole.updates)) == (list("xyz"), 10)
    np.testing.assert_allclose(parts.embedding, whole.embedding)
    with pytest.raises(ValueError, match=r"X\[1\] has the columns"):
        sdpca.fit_stream(model, [frame, frame.rename(columns={"z": "w"})])


def test_ctrl_c_keeps_the_updates_so_far_if_there_are_any():
    def stop_after(count):
        def callback(n_done, _):
            if n_done == count:
                raise KeyboardInterrupt

        return callback

    result = sdpca.fit_stream(sdpca.HebbianPCA(), ROLL, callback=stop_after(2))
    assert (result.is_interrupted, result.rows, len(result.embedding)) == (True, slice(0, 24), 24)
    with pytest.raises(KeyboardInterrupt):
        sdpca.fit_stream(sdpca.HebbianPCA(), ROLL, callback=stop_after(0))


@pytest.mark.parametrize(
    ("model", "X", "options", "cause"),
    [
        (sdpca.KernelPCA(), ROLL, {}, "MVU or a HebbianPCA"),
        (sdpca.MVU(metric="precomputed"), ROLL, {}, "needs coordinates"),
        (sdpca.MVU(metric="cosine"), [ROLL, 0 * ROLL], {}, "all zeros"),
        (sdpca.MVU(), [ROLL, np.nan * ROLL], {}, r"X\[1\] contains NaN"),
        (sdpca.MVU(), [ROLL, sparse.csr_array(np.nan * ROLL)], {}, r"X\[1\] contains NaN"),
        (sdpca.MVU(), [ROLL, ROLL[:, :2]], {}, "has 2 columns"),
        (sdpca.MVU(), [ROLL, ROLL[:0]], {}, "no rows"),
        (sdpca.MVU(), ROLL, {"batch_size": 0}, "batch_size"),
    ],
)
def test_bad_input_is_refused_before_any_update(model, X, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        sdpca.fit_stream(model, X, **options)
    assert not hasattr(model, "n_samples_seen_")
