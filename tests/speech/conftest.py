import numpy as np
import pytest

from sdpca.speech import read_corpus


@pytest.fixture
def stored_corpus(tmp_path):
    """Makes a corpus of ready-made features from ``{"speaker/name": (values, a label for each frame)}``."""

    def make(utterances, folder="stored"):
        for name, (values, labels) in utterances.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path.with_suffix(".npy"), np.asarray(values, np.float32))
            if labels is not None:
                lines = [f"{i / 100:.2f} {(i + 1) / 100:.2f} {x}\n" for i, x in enumerate(labels) if x]
                path.with_suffix(".phn").write_text("".join(lines))
        return read_corpus(tmp_path / folder)

    return make
