import pickle
from dataclasses import replace
from functools import partial

import numpy as np

import sdpca
from sdpca import intrinsic_dimension
from sdpca.dimension.result import SizedEstimate
from sdpca.report.speech import summarize_speech
from sdpca.report.speech_figures import size_figures
from sdpca.speech import extract_frames, study_speech
from sdpca.speech.study import sets


def test_the_headline_says_what_the_number_depends_on(stored_corpus, monkeypatch):
    # The spectra are slow, and no part of the headline.
    monkeypatch.setattr(sets, "intrinsic_dimension", partial(intrinsic_dimension, n_spectrum_points=40))
    # Two columns of the five are too faint to count until they are standardised.
    takes = np.random.default_rng(0).random((32, 50, 5)) * [1, 1, 1, 1e-3, 1e-3]
    corpus = stored_corpus({f"u{number}": (take, None) for number, take in enumerate(takes)})
    study = study_speech(corpus, n_levels=0)
    feature, facts = study.features["stored"], summarize_speech(study)
    standardized = feature.dimension.standardized.dimension
    assert (round(feature.dimension.dimension), round(standardized)) == (3, 5)
    assert "likely {:.1f} to {:.1f}".format(*facts["features"]["stored"]["range"]) in facts["answer"][0]
    assert f"scaling of the columns ({standardized:.1f} if" in facts["answer"][0]
    assert size_figures(study)[0].traces[0]["x"][-3:] == [400, 800, 1600]

    def headline(*dimensions):
        sizes = [SizedEstimate(100 * 2**step, d, (d - 0.3, d + 0.3)) for step, d in enumerate(dimensions)]
        altered = replace(
            feature, dimension=replace(feature.dimension, dimension=dimensions[-1], by_size=tuple(sizes))
        )
        return summarize_speech(replace(study, features={"stored": altered}))["answer"][0]

    assert "rises with the amount of speech (11.0 at 100 frames), with no plateau." in headline(
        11, 12, 13, 14
    )
    assert "11.0 at 100 frames, but there is no clear trend" in headline(11, 14, 14, 14)
    assert "no clear trend" in headline(14.2, 14, 14)
    assert "too little speech" in headline(14)

    # A study that was pickled before it had comparisons.
    del vars(feature)["comparisons"]
    assert summarize_speech(pickle.loads(pickle.dumps(study)))["answer"] == facts["answer"]


def test_a_study_is_drawn_reported_and_summed_up(stored_corpus, tmp_path):
    takes = np.random.default_rng(0).random((32, 50, 2))
    corpus = stored_corpus({f"u{number}": (take, None) for number, take in enumerate(takes)})
    study = study_speech(corpus, n_levels=0, quick=True)
    found = study.features["stored"].dimension

    assert sdpca.plot(study).data[0].y[-1] == found.dimension
    assert f"{found.dimension:.1f} dimensions" in sdpca.write_report(study, tmp_path / "r.html").read_text(
        "utf-8"
    )
    assert f">{found.dimension:.1f}<" in study._repr_html_()
    assert ">32<" in corpus._repr_html_() and "1,600 frames" in extract_frames(corpus)._repr_html_()
