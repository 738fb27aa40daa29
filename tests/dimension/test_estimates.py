import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sdpca import intrinsic_dimension
from sdpca.datasets import swiss_roll
from sdpca.dimension.estimators import Resampler
from sdpca.report.dimension import dimension_headline


def quick(*arguments, **options):
    return intrinsic_dimension(*arguments, **{"quick": True, "n_queries": 400} | options)


def kinds(result):
    return {finding.kind for finding in result.findings}


def sphere(rng, n_points, dimension):
    points = rng.normal(size=(n_points, dimension + 1))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def bent(rng, points):
    """A smooth embedding in 80 features, so that the linear rank gives nothing away."""
    weights = rng.normal(size=(points.shape[1], 80)) / np.sqrt(points.shape[1])
    return np.sin(points @ weights + rng.uniform(0, 2 * np.pi, 80))


@pytest.mark.parametrize("dimension", [1, 2, 3, 6, 12])
def test_a_bent_cube_has_its_own_dimension(dimension):
    rng = np.random.default_rng(dimension)
    result = quick(bent(rng, rng.random((1000, dimension))))
    assert result.dimension == pytest.approx(dimension, rel=0.1)
    assert result.interval[0] <= result.dimension <= result.interval[1]


def test_the_correction_recovers_what_distances_lose_in_high_dimensions():
    rng = np.random.default_rng(0)
    flat = quick(rng.random((600, 40)))
    assert flat.dimension == pytest.approx(40, rel=0.1)
    assert flat.estimates["mle"].dimension < 28
    assert flat.range[0] <= 40 <= flat.range[1]


def test_curvature_is_not_counted_as_dimensions():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (1500, 4))
    assert quick(np.c_[np.cos(angles), np.sin(angles)], n_queries=1500).dimension == pytest.approx(4, abs=0.3)


def rotations(rng, n_points, size):
    q, r = np.linalg.qr(rng.normal(size=(n_points, size, size)))
    return (q * np.sign(np.einsum("nii->ni", r))[:, None]).reshape(n_points, -1)


def test_equations_settle_a_matrix_group_however_it_is_turned():
    rng = np.random.default_rng(0)
    result = quick(rotations(rng, 500, 5) @ np.linalg.qr(rng.normal(size=(30, 25)))[0].T + 7)
    assert result.dimension == result.range[1] == 10 and result.by_equations
    assert kinds(result) == {"equations"} and result.curves["corrected"][0].dimension != 10


@pytest.mark.parametrize("dimension", [28, 63])
def test_a_sample_that_cannot_tell_two_shapes_apart_says_so(dimension):
    rng = np.random.default_rng(0)
    result = quick(rotations(rng, 500, 8) if dimension == 28 else sphere(rng, 500, 63))
    assert result.range[0] <= dimension <= result.range[1]
    assert "cannot settle" in dimension_headline(result)


@pytest.mark.parametrize(("n_points", "n_columns"), [(600, 40), (150, 300)])
def test_noise_in_many_columns_is_measured_and_not_counted(n_points, n_columns):
    rng = np.random.default_rng(0)
    cube = np.pad(rng.random((n_points, 5)), ((0, 0), (0, n_columns - 5)))
    result = quick(cube + rng.normal(0, 0.03, cube.shape))
    assert result.noise == pytest.approx(0.03, rel=0.05)
    assert result.dimension == pytest.approx(5, rel=0.1) and result.range[1] >= 5


@pytest.mark.parametrize("shape", [(100, 5000), (100, 500), (30, 1000)])
def test_a_full_rank_gaussian_with_few_rows_is_not_taken_for_noise(shape):
    result = quick(np.random.default_rng(0).normal(size=shape))
    assert result.noise == 0 and result.dimension > shape[0] / 2


def test_a_few_axes_are_found_above_noise_with_few_rows():
    rng = np.random.default_rng(0)
    signal = 0.15 * rng.normal(size=(100, 5)) @ rng.normal(size=(5, 5000))
    result = quick(signal + rng.normal(size=signal.shape))
    assert result.noise == pytest.approx(1, rel=0.05) and result.dimension == pytest.approx(5, rel=0.2)


def test_a_short_floor_is_found_below_many_equal_axes():
    rng = np.random.default_rng(0)
    signal = np.c_[rng.normal(size=(3000, 40)), np.zeros((3000, 6))]
    result = quick(signal + 0.05 * rng.normal(size=signal.shape))
    assert result.noise == pytest.approx(0.05, rel=0.05) and result.dimension == pytest.approx(40, rel=0.05)


def test_distant_clusters_are_not_taken_for_noise_around_their_centres():
    rng = np.random.default_rng(0)
    result = quick(rng.normal(size=(600, 20)) + 10 * rng.normal(size=(4, 20))[np.arange(600) % 4])
    assert result.noise == 0 and result.dimension == pytest.approx(20, rel=0.1)


def test_the_answer_is_taken_above_the_noise():
    noise = np.random.default_rng(0).normal(scale=0.2, size=(6000, 10))
    result = quick(np.pad(swiss_roll(6000)[0], ((0, 0), (0, 7))) + noise)
    finest = result.curves["mle"][0]
    assert result.dimension == pytest.approx(2, abs=0.4)
    assert finest.dimension > result.dimension and finest.scale < result.scale
    assert result.noise == pytest.approx(0.2, rel=0.05)
    assert "noise" in kinds(result)


@pytest.mark.parametrize(("n_clusters", "dimension"), [(8, 10), (15, 3), (50, 3)])
def test_gaps_between_clusters_are_not_read_as_few_dimensions(n_clusters, dimension):
    rng = np.random.default_rng(0)
    centres = 30 * rng.normal(size=(n_clusters, dimension))
    points = rng.normal(size=(1000, dimension)) + centres[rng.integers(n_clusters, size=1000)]
    assert quick(points).dimension == pytest.approx(dimension, rel=0.2)


@pytest.mark.parametrize("n_points", [1400, 2000])
def test_a_long_thin_cone_is_not_taken_for_a_noisy_line(n_points):
    rng = np.random.default_rng(0)
    result = quick(np.exp(0.2 * rng.normal(size=(n_points, 8)) + 1.5 * rng.normal(size=(n_points, 1))))
    assert result.dimension == pytest.approx(8, rel=0.2)
    assert "noise" not in kinds(result) and kinds(result) & {"scale_dependent", "size_dependent"}


def test_a_grid_has_an_answer_although_twonn_has_none():
    result = quick(np.indices((25, 25)).reshape(2, -1).T)
    assert result.dimension == pytest.approx(2, abs=0.2)
    assert np.isnan(result.estimates["twonn"].dimension) and "ties" in kinds(result)


@pytest.mark.parametrize("rule", ["self", "groups", "window", "window in groups"])
def test_twonn_and_likelihood_match_brute_force(rule):
    rng = np.random.default_rng(0)
    points, groups, times = rng.normal(size=(300, 4)).cumsum(axis=0), np.arange(300) // 100, np.arange(300)
    same, close = groups[:, None] == groups, abs(times[:, None] - times) <= 45
    options, left_out = {
        "self": ({}, np.eye(300, dtype=bool)),
        "groups": ({"groups": groups.astype(str)}, same),
        "window": ({"times": times, "time_window": 45}, close),
        "window in groups": ({"groups": groups, "times": times % 100, "time_window": 45}, same & close),
    }[rule]
    r = np.sort(np.where(left_out, np.inf, cdist(points, points)), axis=1)
    curves = quick(points, **options).curves
    assert curves["twonn"][0].dimension == pytest.approx(1 / np.mean(np.log(r[:, 1] / r[:, 0])))
    assert curves["mle"][0].dimension == pytest.approx(1 / np.mean(np.log(r[:, 9:10] / r[:, :9])))
    assert curves["mle"][0].scale == pytest.approx(np.median(r[:, 9]))


def test_the_correlation_dimension_of_a_sphere_is_two_at_every_scale():
    # By Archimedes, the share of a sphere within a chord r is exactly r² / 4.
    curve = quick(sphere(np.random.default_rng(0), 1000, 2)).curves["correlation"]
    assert len(curve) >= 3
    assert [slope.dimension for slope in curve] == pytest.approx([2] * len(curve), abs=0.2)


def test_intervals_resample_whole_groups():
    rng = np.random.default_rng(0)
    groups, of_group = np.arange(5000) // 100, rng.normal(10, 1, 50)
    queries = np.arange(0, 5000, 20)
    values = of_group[groups[queries], None]
    low, high = Resampler(groups, queries, rng).estimate(lambda means: means[:, 0], values, 1).interval
    # Student's interval for the mean of 50 values, however often each is repeated.
    assert (high - low) / 2 == pytest.approx(2.01 * of_group.std(ddof=1) / np.sqrt(50), rel=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_units_rotation_and_position_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    points, factor = sphere(rng, 150, rng.integers(1, 9)), 10.0 ** rng.integers(-200, 200)
    rotation = np.linalg.qr(rng.normal(size=(12, points.shape[1])))[0]
    plain, moved = quick(points), quick(factor * (points @ rotation.T + 100))
    for name, estimate in plain.estimates.items():
        assert moved.estimates[name].dimension == pytest.approx(estimate.dimension, rel=1e-6)
    assert moved.scale / factor == pytest.approx(plain.scale)


@pytest.mark.parametrize("seed", range(4))
def test_duplicates_and_an_outlier_do_not_move_the_answer(seed):
    rng = np.random.default_rng(seed)
    points = sphere(rng, 150, rng.integers(1, 9))
    outlier = np.full((1, points.shape[1]), [20, 1e6, 1e150, 1e308][seed])
    spoiled = np.vstack([outlier, points, np.repeat(points[:1], 500, axis=0), points * (1 + 1e-12)])
    plain, result = quick(points), quick(spoiled)
    assert (result.sample.n_duplicates, result.sample.n_outliers) == (650, 1)
    assert result.dimension == pytest.approx(plain.dimension)
    assert result.interval == pytest.approx(plain.interval)


@pytest.mark.parametrize("seed", range(12))
def test_awkward_small_inputs_get_a_possible_answer(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(40, 90), rng.integers(1, 60)
    points = [rng.standard_cauchy(shape), rng.integers(200, size=shape), rng.lognormal(0, 4, shape)][seed % 3]
    options = [{}, {"groups": np.arange(shape[0]) % 3}, {"times": rng.integers(9, size=shape[0])}][seed // 4]
    result = quick(points, **options)
    assert 1 - 1e-9 <= result.dimension <= shape[1]
    assert 0 < result.scale < np.inf and "few_points" in kinds(result)


POINTS = np.random.default_rng(0).random((40, 3))


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (POINTS[:19], {}, "^Too few points .*: 19, where at least 20"),
        (np.ones((50, 2)), {}, "^Too few points .*: 1 distinct among 50 rows"),
        (POINTS, {"groups": ["a"] * 40}, "^Too few points .* only 0 outside"),
        (POINTS, {"times": range(40), "time_window": 35}, "^Too few points .* only 0 outside"),
        (POINTS * [1, np.nan, 1], {}, "NaN in row 0, column 1"),
        (POINTS, {"groups": [1, 2]}, "one label for each of the 40 rows"),
        (POINTS, {"times": [1, 2]}, "one number for each of the 40 rows"),
        (POINTS, {"times": [np.nan] * 40}, "times contains NaN"),
        (POINTS, {"time_window": 1}, "time_window needs times"),
        (POINTS, {"times": range(40), "time_window": -1}, "not negative"),
        (POINTS, {"n_queries": 3}, "n_queries must be an integer of at least 20"),
    ],
)
def test_bad_input_is_named(points, options, message):
    with pytest.raises(ValueError, match=message):
        quick(points, **options)
