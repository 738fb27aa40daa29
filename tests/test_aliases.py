import numpy as np
import pytest

from sdpca import LandmarkMVU
from sdpca.datasets import swiss_roll
from sdpca.kernels import HebbianPCA, NystromKPCA

X = swiss_roll(120)[0]
ALIASES = [
    (HebbianPCA, "centers", {"kernel": "gaussian"}),
    (NystromKPCA, "n_landmarks", {}),
    (LandmarkMVU, "n_landmarks", {}),
]


@pytest.mark.parametrize(("estimator", "alias", "options"), ALIASES)
def test_n_centers_and_its_released_name_give_the_same_model(estimator, alias, options):
    embedding = estimator(n_centers=12, **options).fit_transform(X)

    assert np.allclose(embedding, estimator(**{alias: 12}, **options).fit_transform(X))
    assert not np.allclose(embedding, estimator(**options).fit_transform(X))


@pytest.mark.parametrize(("estimator", "alias", "options"), ALIASES)
def test_two_different_numbers_of_centres_are_refused(estimator, alias, options):
    with pytest.raises(ValueError, match=f"n_centers and {alias} set the same thing"):
        estimator(n_centers=12, **{alias: 13}, **options).fit(X)
